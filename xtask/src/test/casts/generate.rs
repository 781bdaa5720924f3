//! A random hierarchy, objects of it, and types to test them against that pass or nearly do.

use super::rules::{Definition, Hierarchy, Kind, OBJECT, Type, Variance};
use cilica_types::{Class, SecondarySupers};
use fastrand::Rng;
use std::collections::HashMap;

const INTERFACES: usize = 16;
const CLASSES: usize = 14;
/// More than a table's starts can index.
const MARKERS: usize = 300;
const OBJECTS: usize = 44;
const TARGETS: usize = 150;

pub struct Sample {
    pub hierarchy: Hierarchy,
    /// How many of its definitions are the library's, or the program's fixed enums.
    pub predefined: usize,
    pub objects: Vec<Type>,
    pub targets: Vec<Type>,
}

struct Generator {
    random: Rng,
    hierarchy: Hierarchy,
    /// The definitions that random types are made of.
    common: Vec<usize>,
}

impl Sample {
    pub fn generate(seed: u64) -> Self {
        let hierarchy = Hierarchy { definitions: Vec::new(), collections: Vec::new() };
        let mut generator = Generator { random: Rng::with_seed(seed), hierarchy, common: Vec::new() };
        let [value_type, delegate] = generator.predefine();
        let predefined = generator.hierarchy.definitions.len();
        let deepest = generator.define_ordinary(value_type, delegate);
        generator.common = (0..generator.hierarchy.definitions.len()).collect();
        let (mut objects, mut targets) = generator.define_colliding(&deepest);
        objects.push(deepest.clone());
        targets.extend(generator.hierarchy.supertypes(&deepest).into_iter().take(24));

        while objects.len() < OBJECTS {
            let ty = generator.any_type(2);
            if !matches!(generator.hierarchy.kind(&ty), Kind::Interface | Kind::Abstract) && !objects.contains(&ty) {
                objects.push(ty);
            }
        }
        while targets.len() < TARGETS {
            let object = generator.pick(&objects);
            let ty = generator.relative_of(&object);
            if !targets.contains(&ty) {
                targets.push(ty);
            }
        }
        Self { hierarchy: generator.hierarchy, predefined, objects, targets }
    }

    /// Each object with each target, in the order of the program's output.
    pub fn pairs(&self) -> impl Iterator<Item = (&Type, &Type)> {
        self.targets.iter().flat_map(|target| self.objects.iter().map(move |object| (object, target)))
    }
}

impl Generator {
    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.random.usize(..items.len())].clone()
    }

    fn define(&mut self, name: impl Into<String>, kind: Kind, parameters: &[Variance], bases: Vec<Type>) -> usize {
        self.hierarchy.definitions.push(Definition { name: name.into(), kind, parameters: parameters.into(), bases });
        self.hierarchy.definitions.len() - 1
    }

    fn predefine(&mut self) -> [Type; 2] {
        self.define("object", Kind::Class, &[], vec![]);
        let [_, value_type, delegate] =
            ["Array", "ValueType", "Delegate"].map(|name| Type::plain(self.define(name, Kind::Abstract, &[], vec![])));
        let enum_type = Type::plain(self.define("Enum", Kind::Abstract, &[], vec![value_type.clone()]));
        let primitives = [("int", "int"), ("uint", "int"), ("byte", "sbyte"), ("bool", "bool"), ("float", "float")];
        for (name, reduced) in primitives {
            self.define(name, Kind::Scalar(reduced), &[], vec![value_type.clone()]);
        }
        for (name, reduced) in [("IntEnum", "int"), ("SByteEnum", "sbyte")] {
            self.define(name, Kind::Scalar(reduced), &[], vec![enum_type.clone()]);
        }
        let sequence = self.define("IEnumerable", Kind::Interface, &[Variance::Out], vec![]);
        self.hierarchy.collections.push(sequence);
        for (name, variance) in [("IList", Variance::None), ("IReadOnlyList", Variance::Out)] {
            let list =
                self.define(name, Kind::Interface, &[variance], vec![Type::Named(sequence, vec![Type::Parameter(0)])]);
            self.hierarchy.collections.push(list);
        }
        self.common = (0..self.hierarchy.definitions.len()).collect();
        [value_type, delegate]
    }

    /// Gives a class that lies deeper than a display reaches.
    fn define_ordinary(&mut self, value_type: Type, delegate: Type) -> Type {
        let mut interfaces = Vec::new();
        for index in 0..INTERFACES {
            let count = self.pick(&[0, 1, 1, 2]);
            let variances = [Variance::Out, Variance::Out, Variance::In, Variance::None];
            let parameters: Vec<_> = (0..count).map(|_| self.pick(&variances)).collect();
            let bases = self.some_interfaces(&interfaces, &parameters);
            interfaces.push(self.define(format!("I{index}"), Kind::Interface, &parameters, bases));
            self.common.push(interfaces[index]);
        }
        let mut classes = vec![OBJECT];
        for index in 0..CLASSES {
            let is_in_chain = index < Class::DISPLAY_SIZE + 2;
            let parameters = vec![Variance::None; usize::from(index % 3 == 2)];
            let base = if is_in_chain { classes[index] } else { self.pick(&classes) };
            let bases = [vec![self.instance_of(base, &parameters)], self.some_interfaces(&interfaces, &parameters)];
            let kind = if is_in_chain { Kind::Class } else { Kind::Sealed };
            let class = self.define(format!("C{index}"), kind, &parameters, bases.concat());
            classes.extend(is_in_chain.then_some(class));
            self.common.push(class);
        }
        for (index, parameters) in [&[][..], &[Variance::None]].into_iter().enumerate() {
            let bases = [vec![value_type.clone()], self.some_interfaces(&interfaces, parameters)].concat();
            self.define(format!("S{index}"), Kind::Struct, parameters, bases);
        }
        for (index, parameters) in [&[Variance::Out][..], &[Variance::In, Variance::Out]].into_iter().enumerate() {
            self.define(format!("D{index}"), Kind::Delegate, parameters, vec![delegate.clone()]);
        }
        self.instance_of(classes[classes.len() - 1], &[])
    }

    /// Interfaces with equal hashes, with equal slots, and in great number: gives classes that have some, and some of them.
    fn define_colliding(&mut self, base: &Type) -> (Vec<Type>, Vec<Type>) {
        let hash = |name: &String| cilica_types::Definition::hash_of("", name);
        let mut names = std::iter::repeat_with(|| format!("M{:x}", self.random.u64(..)));
        let mut seen = HashMap::new();
        let twins = names.by_ref().filter_map(|name| Some([seen.insert(hash(&name), name.clone())?, name]));
        let mut chosen: Vec<_> = twins.take(2).flatten().collect();
        let (first, last) = (SecondarySupers::slot_for(0), SecondarySupers::slot_for(u32::MAX));
        for slot in [SecondarySupers::slot_for(hash(&chosen[0])), first, last] {
            chosen.extend(names.by_ref().filter(|name| SecondarySupers::slot_for(hash(name)) == slot).take(6));
        }
        let colliding = chosen.len();
        chosen.extend(names.take(MARKERS));

        let markers: Vec<_> =
            chosen.into_iter().map(|name| Type::plain(self.define(name, Kind::Interface, &[], vec![]))).collect();
        let classes = (0..6).map(|index| {
            let (offered, odds) = if index < 4 { (colliding, 0.5) } else { (markers.len(), 0.9) };
            let base = if index % 2 == 0 { Type::plain(OBJECT) } else { base.clone() };
            let listed = markers[..offered].iter().filter(|_| self.random.f32() < odds).cloned();
            let bases = [base].into_iter().chain(listed).collect();
            Type::plain(self.define(format!("Marked{index}"), Kind::Class, &[], bases))
        });
        (classes.collect(), markers[..colliding + 12].to_vec())
    }

    /// A generic type lists only one, since C# refuses two that might turn out the same.
    fn some_interfaces(&mut self, interfaces: &[usize], parameters: &[Variance]) -> Vec<Type> {
        let mut listed = Vec::new();
        for _ in 0..interfaces.len().min(if parameters.is_empty() { self.random.usize(..4) } else { 1 }) {
            let interface = self.pick(interfaces);
            let interface = self.instance_of(interface, parameters);
            if !listed.contains(&interface) {
                listed.push(interface);
            }
        }
        listed
    }

    /// Passes on the `outer` parameters wherever their variance allows.
    fn instance_of(&mut self, definition: usize, outer: &[Variance]) -> Type {
        let variances = self.hierarchy.definitions[definition].parameters.clone();
        let argument = |variance| match outer.iter().position(|&own| own == variance || own == Variance::None) {
            Some(index) => Type::Parameter(index),
            None => self.any_type(1),
        };
        Type::Named(definition, variances.into_iter().map(argument).collect())
    }

    fn any_type(&mut self, depth: u32) -> Type {
        if depth > 0 && self.random.u8(..4) == 0 {
            return Type::Array(self.any_type(depth - 1).into(), self.pick(&[1, 1, 1, 2]));
        }
        loop {
            let definition = self.common[self.random.usize(..self.common.len())];
            let arity = self.hierarchy.definitions[definition].parameters.len();
            if arity == 0 || depth > 0 {
                return Type::Named(definition, (0..arity).map(|_| self.any_type(depth - 1)).collect());
            }
        }
    }

    /// One of the type's supertypes, with its arguments or its element moved up or down.
    fn relative_of(&mut self, ty: &Type) -> Type {
        let mut supertypes = self.hierarchy.supertypes(ty);
        if supertypes.iter().any(|ty| !matches!(ty, Type::Named(_, arguments) if arguments.is_empty()))
            && self.random.bool()
        {
            supertypes.retain(|ty| !matches!(ty, Type::Named(_, arguments) if arguments.is_empty()));
        }
        match self.pick(&supertypes) {
            Type::Array(element, 1) if self.random.bool() => {
                Type::Named(self.pick(&self.hierarchy.collections.clone()), vec![self.neighbour_of(&element)])
            }
            Type::Array(element, rank) => Type::Array(self.neighbour_of(&element).into(), rank),
            Type::Named(definition, arguments) => {
                Type::Named(definition, arguments.iter().map(|argument| self.neighbour_of(argument)).collect())
            }
            parameter => parameter,
        }
    }

    fn neighbour_of(&mut self, ty: &Type) -> Type {
        match self.random.u8(..5) {
            0 => ty.clone(),
            1 | 2 => self.relative_of(ty),
            _ => {
                let candidates: Vec<_> = (0..100).map(|_| self.any_type(1)).collect();
                let as_vector = |element: &Type| Type::Array(element.clone().into(), 1);
                let is_below = |other: &Type| self.hierarchy.is_compatible(&as_vector(other), &as_vector(ty));
                candidates.iter().find(|other| *other != ty && is_below(other)).unwrap_or(&candidates[0]).clone()
            }
        }
    }
}
