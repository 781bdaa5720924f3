//! `DynamicMethod`: a static method that has no metadata, and a loader to itself.

use crate::{Field, LoadError, Loaded, Loader, Method, MethodData, Module, Role, Ty};
use cilica_base::OnceRef;
use cilica_metadata::{Body, MethodHeader, UserString};

pub struct DynamicMethod {
    pub(crate) name: &'static str,
    /// The result, then the parameters.
    pub signature: &'static [Ty],
    body: OnceRef<DynamicBody>,
}

/// It is given when the method is first lowered, since the methods that it calls may be made after it.
pub struct DynamicBody {
    pub body: Body<'static>,
    pub locals: &'static [Local],
    /// What each token stands for, by its row number.
    pub tokens: &'static [Resolved],
}

#[derive(Clone, Copy)]
pub struct Local {
    pub ty: Ty,
    pub is_pinned: bool,
}

#[derive(Clone, Copy)]
pub enum Resolved {
    Nothing,
    Type(Ty),
    Method(Method),
    Field(Field),
    Text(UserString<'static>),
    /// Of a `calli`: the result, then the parameters.
    Signature(MethodHeader, &'static [Ty]),
}

impl DynamicMethod {
    /// Makes the method of a new collectible loader. It counts as a global method of `module`.
    pub fn create(loader: Loader, module: Module, name: &str, signature: &[Ty]) -> Loaded<Method> {
        let memory = loader.memory;
        signature.iter().map(|ty| ty.loader).chain([module.loader]).try_for_each(|other| loader.depend_on(other))?;
        let (name, signature) = (memory.format(format_args!("{name}"))?, memory.copy(signature)?);
        let dynamic = loader.dynamic_method.set(memory.alloc(Self { name, signature, body: OnceRef::new() })?);
        dynamic.in_role(loader, module.global_type()?, Role::Declared)
    }

    pub(crate) fn body(&self, method: Method) -> Loaded<&'static DynamicBody> {
        self.body.get().ok_or(LoadError::BodyWanted(method))
    }

    /// The body's parts lie in the memory of `loader`, which is the method's.
    pub fn set_body(&self, loader: Loader, body: DynamicBody) -> Loaded<()> {
        body.locals.iter().try_for_each(|local| loader.depend_on(local.ty.loader))?;
        body.tokens.iter().try_for_each(|&token| match token {
            Resolved::Nothing | Resolved::Text(_) => Ok(()),
            Resolved::Type(ty) => loader.depend_on(ty.loader),
            Resolved::Method(method) => loader.depend_on(method.loader),
            Resolved::Field(field) => loader.depend_on(field.owner.loader),
            Resolved::Signature(_, types) => types.iter().try_for_each(|ty| loader.depend_on(ty.loader)),
        })?;
        self.body.set(loader.memory.alloc(body)?);
        Ok(())
    }
}

impl MethodData {
    /// Set for a dynamic method in any of its roles.
    #[inline]
    pub fn dynamic(&self) -> Option<&'static DynamicMethod> {
        self.loader.is_collectible().then(|| self.loader.dynamic_method.get())?
    }
}
