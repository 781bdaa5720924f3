//! From the names that a host writes to types and methods.

use crate::support::{Error, ErrorKind};
use cilica_metadata::MethodDef;
use cilica_types::{Context, Fault, Loaded, Method, Scalar, Signature, Storage, Ty, Typed, Universe};
use core::fmt;

/// How a call reaches a method.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    /// Static, or with a pointer to a struct for `this`.
    Direct,
    /// The first argument is an object, whose class may override the method.
    OnObject,
    Constructor,
}

/// A method as a host calls it.
#[derive(Clone, Copy)]
pub(super) struct Callee {
    pub method: Method,
    pub style: Style,
    /// Those that the host supplies.
    pub parameters: &'static [Typed],
}

/// What the host asked for.
pub(super) struct Wanted {
    pub fits: fn(&[Typed], Option<Ty>) -> bool,
    /// Its Rust types, for the error.
    pub parameters: &'static str,
    pub result: &'static str,
}

pub(super) fn split(name: &str) -> Result<(&str, &str), Error> {
    name.rsplit_once("::")
        .ok_or_else(|| Error::of(ErrorKind::NotFound, format_args!("`{name}` is not of the form Type::Method")))
}

/// Looks in the main assembly, the user's others and the core library.
pub(super) fn find_type(universe: &'static Universe, name: &str) -> Loaded<Ty> {
    let outermost = name.split(['+', '[', ',', '&', '*']).next().unwrap_or_default().trim();
    let (namespace, simple) = outermost.rsplit_once('.').unwrap_or(("", outermost));
    let defines = |&index: &u32| {
        universe
            .packed(index)
            .is_ok_and(|assembly| assembly.is_user() && assembly.find_type(namespace, simple).is_some())
    };
    let main = universe.image.main();
    let home = [main].into_iter().chain(0..universe.module_count()).find(defines).unwrap_or(main);
    universe.module(home)?.type_named(name, Context::EMPTY)
}

fn declared_methods(ty: Ty, name: &str) -> Loaded<impl Iterator<Item = Loaded<Method>>> {
    let rows = ty.definition().map(|definition| {
        let assembly = &definition.module.assembly;
        let is_named = move |&id: &MethodDef| assembly.row(id).is_ok_and(|row| row.holds(MethodDef::name, name));
        assembly.methods_of(definition.row).map(|rows| rows.filter(is_named))
    });
    Ok(rows.transpose()?.into_iter().flatten().map(move |row| ty.method(row)))
}

/// The methods of this name that can be called, the type's own first. Constructors are not inherited.
fn overloads(ty: Ty, name: &str) -> Loaded<impl Iterator<Item = Loaded<Method>>> {
    let owners = ty.ancestors()?.iter().rev().take(if name == ".ctor" { 1 } else { usize::MAX });
    let methods = owners.flat_map(move |&owner| declared_methods(owner, name).into_iter().flatten());
    Ok(methods.filter(|method| !method.is_ok_and(|method| method.is_open() || method.name == ".cctor")))
}

/// The method as a callee, if it has the wanted types.
fn consider(method: Method, wanted: &Wanted) -> Loaded<Option<Callee>> {
    let (owner, &Signature { parameters, result, has_this }) = (method.owner, method.signature()?);
    let result = result.map(|result| result.ty);
    if method.name == ".ctor" && has_this {
        let is_ordinary = owner.is_reference_type() && !owner.is_abstract() && !owner.is_delegate();
        let is_ordinary = is_ordinary && !owner.is(cilica_types::Known::String);
        let callee = Callee { method, style: Style::Constructor, parameters: &parameters[1..] };
        return Ok(Some(callee).filter(|_| is_ordinary && (wanted.fits)(callee.parameters, Some(owner))));
    }
    if (wanted.fits)(parameters, result) {
        let is_on_object = has_this && matches!(parameters[0].storage, Storage::Scalar(Scalar::Object));
        return Ok(Some(Callee {
            method,
            style: if is_on_object { Style::OnObject } else { Style::Direct },
            parameters,
        }));
    }
    match method.for_boxed_receiver()? {
        boxed if boxed == method => Ok(None),
        boxed => consider(boxed, wanted),
    }
}

pub(super) fn find_method(ty: Ty, name: &str, wanted: &Wanted) -> Result<Callee, Error> {
    let mut exists = false;
    for method in overloads(ty, name).map_err(Error::loading)? {
        exists = true;
        match method.and_then(|method| consider(method, wanted)) {
            Ok(Some(callee)) => return Ok(callee),
            Err(error) if error.fault() == Fault::OutOfMemory => return Err(Error::loading(error)),
            // An overload may mention a type that the image lacks.
            Ok(None) | Err(_) => {}
        }
    }
    if !exists {
        return Err(Error::of(ErrorKind::NotFound, format_args!("{ty} has no method `{name}` that is not generic")));
    }
    let list = fmt::from_fn(|f| {
        overloads(ty, name).into_iter().flatten().flatten().try_for_each(|method| write!(f, "\n  {}", Declared(method)))
    });
    let Wanted { parameters, result, .. } = wanted;
    let message = format_args!("no {ty}::{name} takes `{parameters}` and returns `{result}`. There is:{list}");
    Err(Error::of(ErrorKind::WrongSignature, message))
}

/// Prints a method with its managed types.
pub(super) struct Declared(pub Method);

impl fmt::Display for Declared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let signature = match self.0.signature() {
            Ok(signature) => signature,
            Err(error) => return write!(f, "{}, which does not load: {error}", self.0),
        };
        match signature.result {
            Some(result) => write!(f, "{} {}(", result.ty, self.0),
            None => write!(f, "void {}(", self.0),
        }?;
        for (index, parameter) in signature.parameters.iter().enumerate() {
            let prefix = if index > 0 { ", " } else { ["", "this "][usize::from(signature.has_this)] };
            write!(f, "{prefix}{}", parameter.ty)?;
        }
        f.write_str(")")
    }
}
