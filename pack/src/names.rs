//! Types and methods as text that is the same in every assembly: for comparing signatures, and for messages.

use cilica_metadata::{
    Assembly, Element, Error, Handle, MAX_SIGNATURE_DEPTH, MethodDef, MethodHeader, Result, Signature, Token,
};

/// Such as `System.Collections.Generic.List`1+Enumerator`.
pub fn full_name(assembly: &Assembly<'_>, mut ty: Token) -> Result<String> {
    let mut names = Vec::new();
    for _ in 0..MAX_SIGNATURE_DEPTH {
        names.insert(0, assembly.type_name(ty)?.to_string());
        let enclosing = match ty.handle() {
            Handle::TypeDef(id) => assembly.enclosing_type(id).map(Token::from),
            Handle::TypeRef(id) => assembly.row(id)?.scope()?.to::<cilica_metadata::TypeRef>().map(Token::from),
            _ => None,
        };
        match enclosing {
            Some(enclosing) => ty = enclosing,
            None => return Ok(names.join("+")),
        }
    }
    Err(Error::SignatureTooDeep)
}

/// Reads one type, less its modifiers.
fn read_type(assembly: &Assembly<'_>, signature: &mut Signature<'_>) -> Result<String> {
    // This bounds the recursion below.
    { *signature }.skip_type()?;
    let element = signature.plain_element()?;
    let mut next = || read_type(assembly, signature);
    let mut list = |count: u32| (0..count).map(|_| next()).collect::<Result<Vec<_>>>().map(|types| types.join(", "));
    Ok(match element {
        Element::Primitive(primitive) => format!("System.{}", primitive.name()),
        Element::Named { ty, .. } => full_name(assembly, ty)?,
        Element::Instance { definition, arity, .. } => {
            format!("{}<{}>", full_name(assembly, definition)?, list(arity)?)
        }
        Element::TypeParameter(index) => format!("!{index}"),
        Element::MethodParameter(index) => format!("!!{index}"),
        Element::Pointer => list(1)? + "*",
        Element::ByRef => list(1)? + "&",
        Element::Vector => list(1)? + "[]",
        Element::Array => format!("{}[rank {}]", list(1)?, signature.array_shape()?.rank),
        Element::FunctionPointer(header) => format!("method({})", list(header.param_count + 1)?),
        Element::Modifier { .. } | Element::Pinned | Element::Sentinel => unreachable!("plain_element skips these"),
    })
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct MethodType {
    pub header: MethodHeader,
    pub result: String,
    pub parameters: Vec<String>,
}

impl MethodType {
    pub fn read(assembly: &Assembly<'_>, mut signature: Signature<'_>) -> Result<Self> {
        let header = signature.method_header()?;
        let mut next = || read_type(assembly, &mut signature);
        let result = next()?;
        Ok(Self { header, result, parameters: (0..header.param_count).map(|_| next()).collect::<Result<_>>()? })
    }

    pub fn of(assembly: &Assembly<'_>, method: MethodDef) -> Result<Self> {
        Self::read(assembly, assembly.row(method)?.signature()?)
    }
}

/// Such as `static System.Int32 System.Math::Abs(System.Int32)`.
pub fn describe_method(assembly: &Assembly<'_>, method: MethodDef) -> Result<String> {
    let MethodType { header, result, parameters } = MethodType::of(assembly, method)?;
    let kind = if header.has_this() { "" } else { "static " };
    let (owner, name) = (full_name(assembly, assembly.method_owner(method)?.into())?, assembly.row(method)?.name()?);
    let arity = if header.generic_arity == 0 { String::new() } else { format!("`{}", header.generic_arity) };
    Ok(format!("{kind}{result} {owner}::{name}{arity}({})", parameters.join(", ")))
}
