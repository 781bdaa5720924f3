//! Where the search starts: the entry point, what the runtime calls, and what the user names.

use cilica_interface::hooks::DYNAMIC_CODE_HOOKS;
use cilica_metadata::Table;
use cilica_types::{Context, Definition, Known, Loaded, Module, Ty, Universe};

use crate::reach::Reach;

/// How deeply a root's type arguments may nest.
const MAX_NESTING: usize = 64;

pub fn add(reach: &mut Reach, universe: &'static Universe, named: &[String]) -> Result<(), String> {
    add_own(reach, universe).map_err(|error| error.to_string())?;
    named
        .iter()
        .try_for_each(|root| add_named(reach, universe, root).map_err(|cause| format!("root `{root}`: {cause}")))
}

fn add_own(reach: &mut Reach, universe: &'static Universe) -> Loaded<()> {
    let main = universe.module(universe.image.main())?;
    match main.assembly.entry_point() {
        Some(row) => reach.add_method(main.resolve_method(row.into(), Context::EMPTY)?),
        // A host may call anything in a library.
        None => reach.add_whole_program()?,
    }
    reach.add_module_initializers()?;
    let hooks = universe.overlay()?.find_definition("Cilica", "Hooks")?;
    for row in hooks.module.assembly.methods_of(hooks.row)? {
        let hook = hooks.ty()?.method(row)?;
        if !DYNAMIC_CODE_HOOKS.contains(&hook.name) {
            reach.add_callable(hook)?;
        }
    }
    if main.assembly.row_count(Table::ImplMap) > 0 {
        [main, universe.core_library()?].into_iter().try_for_each(|module| add_exceptions(reach, module))?;
    }
    let string = universe.known(Known::String)?;
    for made_by_runtime in [string, string.vector()?, universe.known(Known::RuntimeType)?] {
        reach.add_instances(made_by_runtime);
    }
    Ok(())
}

/// Those that a host function may throw by name: the program's own, and the common ones.
fn add_exceptions(reach: &mut Reach, module: Module) -> Loaded<()> {
    for definition in module.definitions() {
        let is_common = matches!(definition.namespace, "System" | "System.IO" | "System.Runtime.InteropServices");
        if definition.name.ends_with("Exception") && (is_common || !module.is_core_library()) {
            let ty = definition.ty()?;
            reach.add_instances(ty);
            ty.exception_constructor()?.into_iter().for_each(|constructor| reach.add_method(constructor));
        }
    }
    Ok(())
}

/// `Type::Method`, `Type::Method[Argument,...]` or `Type::*`, with types as `Type.ToString` writes them.
fn add_named(reach: &mut Reach, universe: &'static Universe, root: &str) -> Result<(), String> {
    let (owner, member) = root.split_once("::").ok_or("expected `Type::Method` or `Type::*`")?;
    let owner = Names { universe, rest: owner.trim() }.whole(|names| names.ty(0))?;
    if owner.is_open {
        return Err(format!("{owner} lacks its type arguments"));
    }
    let (name, arguments) = member.split_at(member.find('[').unwrap_or(member.len()));
    let arguments = Names { universe, rest: arguments.trim() }.whole(|names| names.arguments(0))?;
    let mut add = || -> Loaded<bool> {
        reach.add_instances(owner);
        reach.add_initializer(owner);
        if name.trim() == "*" {
            return reach.add_members(owner).map(|()| true);
        }
        let mut is_found = false;
        for row in owner.definition().map(|it| it.module.assembly.methods_of(it.row)).transpose()?.into_iter().flatten()
        {
            let method = owner.method(row)?;
            if method.name == name.trim() && usize::from(method.arity) == arguments.len() {
                reach.add_callable(method.instantiate(&arguments)?)?;
                is_found = true;
            }
        }
        Ok(is_found)
    };
    match add().map_err(|error| error.to_string())? {
        true => Ok(()),
        false => Err(format!("{owner} has no method `{name}` with {} type arguments", arguments.len())),
    }
}

struct Names<'t> {
    universe: &'static Universe,
    rest: &'t str,
}

impl Names<'_> {
    fn whole<T>(mut self, read: impl FnOnce(&mut Self) -> Result<T, String>) -> Result<T, String> {
        let value = read(&mut self)?;
        if self.rest.is_empty() { Ok(value) } else { Err(format!("unexpected `{}`", self.rest)) }
    }

    fn take(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).inspect(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn ty(&mut self, depth: usize) -> Result<Ty, String> {
        let name;
        (name, self.rest) = self.rest.split_at(self.rest.find(['[', ']', ',']).unwrap_or(self.rest.len()));
        let definition = self.definition(name.trim()).ok_or_else(|| format!("the image has no type `{name}`"))?;
        let arguments = if self.rest.starts_with("[]") { Vec::new() } else { self.arguments(depth + 1)? };
        let mut ty = if arguments.is_empty() { definition.ty() } else { definition.instantiate(&arguments) };
        while self.take("[]") {
            ty = ty.and_then(|element| element.vector());
        }
        ty.map_err(|error| error.to_string())
    }

    fn arguments(&mut self, depth: usize) -> Result<Vec<Ty>, String> {
        if depth > MAX_NESTING {
            return Err(format!("its types nest more than {MAX_NESTING} deep"));
        }
        let mut list = Vec::new();
        while self.take(if list.is_empty() { "[" } else { "," }) {
            list.push(self.ty(depth)?);
        }
        if list.is_empty() || self.take("]") { Ok(list) } else { Err("a `]` is missing".into()) }
    }

    /// The user's assemblies come last in the image, and are searched first.
    fn definition(&self, name: &str) -> Option<&'static Definition> {
        let mut parts = name.split('+');
        let outer = parts.next()?;
        let (namespace, outer) = outer.rsplit_once('.').unwrap_or(("", outer));
        let mut modules =
            (0..self.universe.image.assembly_count()).rev().filter_map(|index| self.universe.module(index).ok());
        let found = modules.find_map(|module| module.find_definition(namespace, outer).ok())?;
        parts.try_fold(found, |enclosing, name| {
            let module = enclosing.module;
            let mut nested = module.assembly.nested_types(enclosing.row).filter_map(|row| module.definition(row).ok());
            nested.find(|definition| definition.name == name)
        })
    }
}
