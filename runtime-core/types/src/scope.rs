//! What the tokens in a method's IL stand for: rows of a module, or what a dynamic method was given.

use crate::{
    Context, DynamicBody, Fault, Field, Literal, LoadError, Loaded, Loader, Method, MethodData, Module, Resolved,
    Signature, Ty,
};
use cilica_metadata::{Body, Handle, MethodHeader, StandAloneSig, Token};

const BAD_TOKEN: LoadError = LoadError::Described(
    Fault::InvalidProgram,
    &"Common Language Runtime detected an invalid program. A token does not suit its instruction.",
);

#[derive(Clone, Copy)]
pub struct Scope {
    /// Its attributes apply to the IL.
    pub module: Module,
    pub dynamic: Option<&'static DynamicBody>,
    /// It outlives all code that is lowered from the IL.
    loader: Loader,
}

impl MethodData {
    /// The method's IL, if it has any. It reads in this method's context.
    pub fn body(&'static self) -> Loaded<Option<(Scope, Body<'static>)>> {
        if let Some(dynamic) = self.dynamic() {
            let dynamic = dynamic.body(self)?;
            return Ok(Some((
                Scope { module: self.module, dynamic: Some(dynamic), loader: self.loader },
                dynamic.body,
            )));
        }
        let (module, row) = self.source()?;
        Ok(module.assembly.body(row)?.map(|body| (Scope::of(module), body)))
    }
}

impl DynamicBody {
    fn resolve(&self, token: Token) -> Resolved {
        self.tokens.get(token.row() as usize).copied().unwrap_or(Resolved::Nothing)
    }
}

impl Scope {
    pub fn of(module: Module) -> Self {
        Self { module, dynamic: None, loader: module.loader }
    }

    #[inline]
    pub fn resolve_type(&self, token: Token, context: Context<'_>) -> Loaded<Ty> {
        let Some(dynamic) = self.dynamic else { return self.module.resolve_type(token, context) };
        if let Resolved::Type(ty) = dynamic.resolve(token) { Ok(ty) } else { Err(BAD_TOKEN) }
    }

    #[inline]
    pub fn resolve_method(&self, token: Token, context: Context<'_>) -> Loaded<Method> {
        let Some(dynamic) = self.dynamic else { return self.module.resolve_method(token, context) };
        if let Resolved::Method(method) = dynamic.resolve(token) { Ok(method) } else { Err(BAD_TOKEN) }
    }

    #[inline]
    pub fn resolve_field(&self, token: Token, context: Context<'_>) -> Loaded<Field> {
        let Some(dynamic) = self.dynamic else { return self.module.resolve_field(token, context) };
        if let Resolved::Field(field) = dynamic.resolve(token) { Ok(field) } else { Err(BAD_TOKEN) }
    }

    pub fn names_field(&self, token: Token) -> Loaded<bool> {
        Ok(match token.handle() {
            Handle::MemberRef(row) if self.dynamic.is_none() => self.module.assembly.row(row)?.signature()?.is_field(),
            handle => matches!(handle, Handle::FieldDef(_)),
        })
    }

    /// `offset` is the number in an `ldstr`'s token.
    pub fn literal(&self, offset: u32) -> Loaded<Literal> {
        let text = match self.dynamic.map(|dynamic| dynamic.resolve(Token(offset))) {
            None => self.module.assembly.user_string(offset)?,
            Some(Resolved::Text(text)) => text,
            Some(_) => return Err(BAD_TOKEN),
        };
        self.module.universe.literal_in(self.loader, text)
    }

    /// The signature of a `calli` in `caller`. If it has an implicit `this`, that is of type `this`.
    pub fn call_signature(
        &self,
        row: StandAloneSig,
        caller: Method,
        this: Ty,
    ) -> Loaded<(MethodHeader, &'static Signature)> {
        let memory = caller.loader.memory;
        match self.dynamic.map(|dynamic| dynamic.resolve(row.into())) {
            None => {
                let mut blob = self.module.assembly.row(row)?.signature()?;
                let signature = self.module.read_signature(memory, blob, caller.context(), this)?;
                Ok((blob.method_header()?, signature))
            }
            Some(Resolved::Signature(header, types)) => Ok((header, Signature::of_types(memory, header, types, this)?)),
            Some(_) => Err(BAD_TOKEN),
        }
    }
}
