//! Matches the overlay's overrides with the class library's methods, by name and signature.

use std::collections::BTreeMap;

use cilica_metadata::flags::method;
use cilica_metadata::{Assembly, Handle, MethodDef, Part, Reader, Result, Token, TypeDef};

use super::Binding;
use crate::names::{MethodType, describe_method, full_name};

/// A type as `[Overrides]` names it. A bare name means that type in every assembly.
struct TargetType {
    full_name: String,
    assembly: Option<String>,
}

struct Override {
    method: MethodDef,
    /// The names of its targets.
    names: Vec<String>,
    ty: MethodType,
    is_bound: bool,
    /// The methods that have the right name and the wrong signature.
    near_misses: Vec<String>,
}

struct OverrideClass {
    targets: Vec<TargetType>,
    generic_arity: usize,
    overrides: Vec<Override>,
}

pub struct Binder<'s, 'a> {
    overlay: &'s Assembly<'a>,
    classes: Vec<OverrideClass>,
    conflicts: Vec<String>,
}

/// The argument of each `[Overrides]` on `parent`. A type is serialized as its name, so both forms read alike.
fn attribute_arguments(overlay: &Assembly<'_>, parent: Token) -> Result<Vec<String>> {
    let mut arguments = Vec::new();
    for attribute in overlay.attributes_of(parent) {
        if overlay.type_is(overlay.attribute_type(attribute.id)?, "Cilica", "OverridesAttribute") {
            arguments
                .push(String::from_utf8_lossy(Reader::at(attribute.value()?, 2, Part::Blob)?.blob()?).into_owned());
        }
    }
    Ok(arguments)
}

impl Override {
    fn read(overlay: &Assembly<'_>, method: MethodDef) -> Result<Self> {
        let mut names = attribute_arguments(overlay, method.into())?;
        if names.is_empty() {
            names.push(match overlay.row(method)?.name()? {
                "Constructor" => ".ctor".to_owned(),
                "StaticConstructor" => ".cctor".to_owned(),
                name => name.to_owned(),
            });
        }
        Ok(Self { method, names, ty: MethodType::of(overlay, method)?, is_bound: false, near_misses: Vec::new() })
    }

    fn fits(&self, target: &MethodType, receivers: &[String]) -> bool {
        let parameters = match self.ty.parameters.split_first() {
            _ if !target.header.has_this() => &self.ty.parameters,
            Some((receiver, rest)) if receivers.contains(receiver) => rest,
            _ => return false,
        };
        self.ty.header.generic_arity == target.header.generic_arity
            && self.ty.result == target.result
            && parameters == target.parameters
    }
}

/// The types that an override may give its `this`.
fn receivers(assembly: &Assembly<'_>, ty: TypeDef) -> Result<Vec<String>> {
    let mut name = full_name(assembly, ty.into())?;
    let parameters: Vec<_> = assembly.generic_params_of(ty.into()).map(|row| format!("!{}", row.position())).collect();
    if !parameters.is_empty() {
        name += &format!("<{}>", parameters.join(", "));
    }
    let mut base = assembly.row(ty)?.extends()?;
    if assembly.type_is(base, "System", "ValueType") && name != "System.Enum" {
        return Ok(vec![name + "&"]);
    }
    let mut receivers = vec![name, "System.Object".to_owned()];
    while !base.is_nil() {
        receivers.push(full_name(assembly, base)?);
        base = if let Handle::TypeDef(base) = base.handle() { assembly.row(base)?.extends()? } else { Token::NIL };
    }
    Ok(receivers)
}

impl<'s, 'a> Binder<'s, 'a> {
    pub fn new(overlay: &'s Assembly<'a>) -> Result<Self> {
        let mut classes = Vec::new();
        for class in overlay.ids::<TypeDef>() {
            let parse = |text: &String| {
                let mut parts = text.split(", ").map(str::to_owned);
                TargetType { full_name: parts.next().unwrap_or_default(), assembly: parts.next() }
            };
            let targets: Vec<_> = attribute_arguments(overlay, class.into())?.iter().map(parse).collect();
            if targets.is_empty() {
                continue;
            }
            let mut overrides = Vec::new();
            for method in overlay.methods_of(class)? {
                if overlay.row(method)?.flags() & method::ACCESS_MASK == method::PUBLIC {
                    overrides.push(Override::read(overlay, method)?);
                }
            }
            let generic_arity = overlay.generic_params_of(class.into()).count();
            classes.push(OverrideClass { targets, generic_arity, overrides });
        }
        Ok(Self { overlay, classes, conflicts: Vec::new() })
    }

    /// The bindings of one library assembly, sorted.
    pub fn bind(&mut self, assembly: &Assembly<'_>) -> Result<Vec<Binding>> {
        let assembly_name = assembly.name()?;
        let mut bindings = BTreeMap::new();
        for ty in assembly.ids::<TypeDef>() {
            let name = full_name(assembly, ty.into())?;
            let names_it = |target: &TargetType| {
                target.full_name == name && target.assembly.as_ref().is_none_or(|wanted| wanted == assembly_name)
            };
            for class in self.classes.iter_mut().filter(|class| class.targets.iter().any(names_it)) {
                for [target, replacement] in class.bind(assembly, ty)? {
                    if let Some(rival) = bindings.insert(target.0, replacement.0) {
                        let [first, second] = [MethodDef(rival), replacement].map(|m| describe_method(self.overlay, m));
                        let target = describe_method(assembly, target)?;
                        self.conflicts.push(format!("`{}` and `{}` both override `{target}`", first?, second?));
                    }
                }
            }
        }
        Ok(bindings.into_iter().map(Binding::from).collect())
    }

    /// What is wrong, once every assembly is bound.
    pub fn faults(self) -> Result<Vec<String>> {
        let mut faults = self.conflicts;
        for unbound in self.classes.iter().flat_map(|class| &class.overrides).filter(|entry| !entry.is_bound) {
            faults.push(format!("`{}` overrides nothing", describe_method(self.overlay, unbound.method)?));
            faults.extend(unbound.near_misses.iter().map(|near_miss| format!("    the library has `{near_miss}`")));
        }
        Ok(faults)
    }
}

impl OverrideClass {
    /// Pairs of a method of `ty` and its replacement.
    fn bind(&mut self, assembly: &Assembly<'_>, ty: TypeDef) -> Result<Vec<[MethodDef; 2]>> {
        let receivers = receivers(assembly, ty)?;
        let same_arity = assembly.generic_params_of(ty.into()).count() == self.generic_arity;
        let mut pairs = Vec::new();
        for target in assembly.methods_of(ty)? {
            let row = assembly.row(target)?;
            let name = row.name()?;
            for entry in self.overrides.iter_mut().filter(|entry| entry.names.iter().any(|wanted| wanted == name)) {
                let is_abstract = row.flags() & method::ABSTRACT != 0;
                if same_arity && !is_abstract && entry.fits(&MethodType::of(assembly, target)?, &receivers) {
                    entry.is_bound = true;
                    pairs.push([target, entry.method]);
                } else {
                    let kind = if is_abstract { "abstract " } else { "" };
                    entry.near_misses.push(format!("{kind}{}", describe_method(assembly, target)?));
                }
            }
        }
        Ok(pairs)
    }
}
