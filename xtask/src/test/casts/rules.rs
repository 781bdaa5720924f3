//! ECMA-335's rules for casts (I.8.7.1), stated plainly and with no thought for speed.

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Type {
    /// A definition, by its index, and its arguments.
    Named(usize, Vec<Type>),
    /// With a rank of 1 it is a vector.
    Array(Box<Type>, usize),
    /// In a definition's list of bases.
    Parameter(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variance {
    None,
    Out,
    In,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Class,
    Sealed,
    Abstract,
    Interface,
    Delegate,
    Struct,
    /// A primitive or an enum, with its reduced type: enums count as their integers, and those as signed.
    Scalar(&'static str),
}

pub struct Definition {
    pub name: String,
    pub kind: Kind,
    pub parameters: Vec<Variance>,
    /// The base class, if there is one, and then the interfaces that it lists.
    pub bases: Vec<Type>,
}

pub const OBJECT: usize = 0;
pub const ARRAY: usize = 1;

pub struct Hierarchy {
    pub definitions: Vec<Definition>,
    /// The generic interfaces that vectors have.
    pub collections: Vec<usize>,
}

impl Type {
    pub fn plain(definition: usize) -> Self {
        Self::Named(definition, Vec::new())
    }

    fn with_arguments(&self, actual: &[Type]) -> Self {
        match self {
            Self::Named(definition, own) => {
                Self::Named(*definition, own.iter().map(|argument| argument.with_arguments(actual)).collect())
            }
            Self::Array(element, rank) => Self::Array(element.with_arguments(actual).into(), *rank),
            Self::Parameter(index) => actual[*index].clone(),
        }
    }
}

impl Hierarchy {
    pub fn kind(&self, ty: &Type) -> Kind {
        if let Type::Named(definition, _) = ty { self.definitions[*definition].kind } else { Kind::Sealed }
    }

    pub fn is_reference(&self, ty: &Type) -> bool {
        !matches!(self.kind(ty), Kind::Struct | Kind::Scalar(_))
    }

    /// The type, and all that it is declared to be.
    pub fn supertypes(&self, ty: &Type) -> Vec<Type> {
        let (mut all, mut next) = (vec![ty.clone()], 0);
        while let Some(ty) = all.get(next) {
            let mut bases = match ty {
                Type::Named(definition, arguments) => {
                    self.definitions[*definition].bases.iter().map(|base| base.with_arguments(arguments)).collect()
                }
                _ => vec![Type::plain(ARRAY)],
            };
            bases.push(Type::plain(OBJECT));
            for base in bases {
                if !all.contains(&base) {
                    all.push(base);
                }
            }
            next += 1;
        }
        all
    }

    /// Whether an object or box of type `from` is an instance of `to`.
    pub fn is_compatible(&self, from: &Type, to: &Type) -> bool {
        self.supertypes(from).iter().any(|from| match (from, to) {
            (Type::Array(from, rank), Type::Array(to, other)) => rank == other && self.element_fits(from, to),
            (Type::Array(from, 1), Type::Named(interface, arguments)) if self.collections.contains(interface) => {
                self.element_fits(from, &arguments[0])
            }
            (Type::Named(definition, from), Type::Named(other, to)) if definition == other => {
                let variances = &self.definitions[*definition].parameters;
                variances.iter().zip(from.iter().zip(to)).all(|(variance, (from, to))| match variance {
                    Variance::None => from == to,
                    Variance::Out => self.reference_fits(from, to),
                    Variance::In => self.reference_fits(to, from),
                })
            }
            _ => false,
        })
    }

    fn reference_fits(&self, from: &Type, to: &Type) -> bool {
        from == to || self.is_reference(from) && self.is_compatible(from, to)
    }

    fn element_fits(&self, from: &Type, to: &Type) -> bool {
        self.reference_fits(from, to) || matches!(self.kind(from), Kind::Scalar(_)) && self.kind(from) == self.kind(to)
    }
}
