//! Where the search starts: the entry point, what the runtime calls, and what the user names.

use cilica_interface::hooks::DYNAMIC_CODE_HOOKS;
use cilica_metadata::Table;
use cilica_types::{Context, Known, Loaded, Module, Universe};

use super::compile::Compiler;
use super::names::{Names, Unqualified};
use super::record::{self, Line};
use crate::reach::Reach;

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
    let names = |rest| Names { universe, unqualified: Unqualified::Anywhere, rest };
    let owner = names(owner.trim()).whole(Names::ty)?;
    if owner.is_open {
        return Err(format!("{owner} lacks its type arguments"));
    }
    let (name, arguments) = member.split_at(member.find('[').unwrap_or(member.len()));
    let arguments = names(arguments.trim()).whole(Names::arguments)?;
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

/// Gives the recorded methods their profiles, and tells how many of them the image no longer has.
pub fn add_recorded(reach: &mut Reach, universe: &'static Universe, text: &str, compiler: &mut Compiler) -> usize {
    let mut add = |line: Line<'_>| {
        let method = line.method(universe).ok()?;
        if method.name == ".ctor" {
            reach.add_instances(method.owner);
        }
        reach.add_method(method);
        compiler.note_trial(method, |code| line.restore_profile(code));
        Some(())
    };
    record::lines(text).flatten().filter(|&line| add(line).is_none()).count()
}
