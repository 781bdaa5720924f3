//! Types and methods by name, as roots and records write them.

use cilica_metadata::MethodDef;
use cilica_types::{Definition, Method, Role, Ty, Universe};

/// How deeply type arguments may nest.
const MAX_NESTING: usize = 64;

/// Where a type is looked for if its name has no `Assembly!` before it.
#[derive(Clone, Copy)]
pub enum Unqualified {
    Anywhere,
    CoreLibrary,
}

pub struct Names<'t> {
    pub universe: &'static Universe,
    pub unqualified: Unqualified,
    pub rest: &'t str,
}

impl Names<'_> {
    pub fn whole<T>(mut self, read: impl FnOnce(&mut Self) -> Result<T, String>) -> Result<T, String> {
        let value = read(&mut self)?;
        if self.rest.is_empty() { Ok(value) } else { Err(format!("unexpected `{}`", self.rest)) }
    }

    fn take(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).inspect(|rest| self.rest = rest.trim_start()).is_some()
    }

    /// Up to the next mark that has no backslash before it.
    fn name(&mut self) -> String {
        let (mut name, mut letters) = (String::new(), self.rest.chars());
        while let Some(letter) = letters.next().filter(|&letter| !"[],+!:#@*".contains(letter)) {
            name.extend(if letter == '\\' { letters.next() } else { Some(letter) });
            self.rest = letters.as_str();
        }
        name.trim_end().to_owned()
    }

    pub fn ty(&mut self) -> Result<Ty, String> {
        self.ty_within(0)
    }

    fn ty_within(&mut self, depth: usize) -> Result<Ty, String> {
        let definition = self.definition()?;
        let is_array = |rest: &str| rest.starts_with("[]") || rest.starts_with("[,");
        let arguments = if is_array(self.rest) { Vec::new() } else { self.arguments_within(depth + 1)? };
        let mut ty = if arguments.is_empty() { definition.ty() } else { definition.instantiate(&arguments) };
        loop {
            ty = if self.take("*") {
                ty.and_then(|element| element.pointer())
            } else if self.take("[]") {
                ty.and_then(|element| element.vector())
            } else if is_array(self.rest) && self.take("[") {
                let rank =
                    (1..u8::MAX).find(|_| !self.take(",")).filter(|_| self.take("]")).ok_or("a `]` is missing")?;
                ty.and_then(|element| element.array(rank))
            } else {
                return ty.map_err(|error| error.to_string());
            };
        }
    }

    pub fn arguments(&mut self) -> Result<Vec<Ty>, String> {
        self.arguments_within(0)
    }

    fn arguments_within(&mut self, depth: usize) -> Result<Vec<Ty>, String> {
        if depth > MAX_NESTING {
            return Err(format!("its types nest more than {MAX_NESTING} deep"));
        }
        let mut list = Vec::new();
        while self.take(if list.is_empty() { "[" } else { "," }) {
            list.push(self.ty_within(depth)?);
        }
        if list.is_empty() || self.take("]") { Ok(list) } else { Err("a `]` is missing".into()) }
    }

    fn definition(&mut self) -> Result<&'static Definition, String> {
        let (universe, start, mut outer) = (self.universe, self.rest, self.name());
        let assemblies = match (self.take("!"), self.unqualified) {
            (true, _) => {
                let index = universe.find_assembly(&std::mem::replace(&mut outer, self.name()));
                index.map_or(0..0, |index| index..index + 1)
            }
            (_, Unqualified::CoreLibrary) => 0..1,
            (_, Unqualified::Anywhere) => 0..universe.image.assembly_count(),
        };
        let (namespace, outer) = outer.rsplit_once('.').unwrap_or(("", &outer));
        // The user's assemblies come last in the image, and are searched first.
        let mut modules = assemblies.rev().filter_map(|index| universe.module(index).ok());
        let mut found = modules.find_map(|module| module.find_definition(namespace, outer).ok());
        while self.take("+") {
            let name = self.name();
            found = found.and_then(|&Definition { module, row, .. }| {
                let mut nested = module.assembly.nested_types(row).filter_map(|row| module.definition(row).ok());
                nested.find(|definition| definition.name == name)
            });
        }
        found.ok_or_else(|| format!("the image has no type `{}`", start[..start.len() - self.rest.len()].trim()))
    }

    /// `Name#earlier[Argument,...]@Role`, where `earlier` counts the type's methods of that name before it.
    pub fn method_of(&mut self, owner: Ty) -> Result<Method, String> {
        let name = self.name();
        let earlier = if self.take("#") { self.name().parse().map_err(|_| "expected a number after `#`")? } else { 0 };
        if owner.is_array() {
            return owner.array_accessor(&name, earlier as u32).map_err(|error| error.to_string());
        }
        let arguments = self.arguments()?;
        let role = if self.take("@") { role(&self.name())? } else { Role::Declared };
        let row = owner.definition().and_then(|&Definition { module, row, .. }| {
            let is_named = |&id: &_| module.assembly.row(id).is_ok_and(|row| row.holds(MethodDef::name, &name));
            module.assembly.methods_of(row).ok()?.filter(is_named).nth(earlier)
        });
        let method = owner.method(row.ok_or_else(|| format!("{owner} has no such method `{name}`"))?);
        method.and_then(|method| method.instantiate(&arguments)?.in_role(role)).map_err(|error| error.to_string())
    }
}

fn role(name: &str) -> Result<Role, String> {
    let roles = [Role::Unbox, Role::DropTarget, Role::Multicast, Role::Boxing, Role::Unmanaged];
    roles.into_iter().find(|role| format!("{role:?}") == name).ok_or_else(|| format!("`{name}` is not a role"))
}
