//! Lowers all that a program can reach, and notes what cannot run.

use std::collections::HashSet;

use cilica_metadata::flags::method;
use cilica_types::{Context, Definition, Known, Loaded, Method, Ty, Universe};

use super::cause::{self, Cause, RefusedCall};
use crate::reach::{Graph, Node, Reach};

pub struct Search {
    pub graph: Graph,
    /// The methods that cannot run.
    pub causes: Vec<(Method, Cause)>,
    pub refused_calls: Vec<RefusedCall>,
}

impl Search {
    pub fn of_program(universe: &'static Universe) -> Loaded<Self> {
        let mut reach = Reach::new(universe).only_named_code();
        add_roots(&mut reach, universe)?;
        let (mut causes, mut refused_calls) = (Vec::new(), Vec::new());
        while let wave @ [_, ..] = &reach.take_wave()[..] {
            // A method whose signature does not load fails wherever it is called, on stock .NET too.
            for code in wave.iter().filter_map(|method| cilica_lower::lower(method).ok()) {
                match cause::of_code(code) {
                    Some(cause) => causes.push((code.method, cause)),
                    None => {
                        refused_calls.extend(cause::refused_calls(code));
                        reach.follow_lowered(code);
                    }
                }
            }
        }

        // An import has no code, and so was in no wave.
        let (graph, mut seen) = (reach.into_graph(), HashSet::new());
        for &(_, node) in &graph.edges {
            if let Node::Method(method) = node
                && let Some(cause) = cause::of_import(method).filter(|_| seen.insert(method))
            {
                causes.push((method, cause));
            }
        }
        Ok(Self { graph, causes, refused_calls })
    }
}

fn add_roots(reach: &mut Reach, universe: &'static Universe) -> Loaded<()> {
    let main = universe.module(universe.image.main())?;
    match main.assembly.entry_point() {
        Some(row) => reach.add_method(main.resolve_method(row.into(), Context::EMPTY)?),
        None => {
            let common = [Known::Object, Known::Int32, Known::Double, Known::String].map(|known| universe.known(known));
            let own = main.definitions().map(|definition| definition.ty());
            let candidates: Vec<_> = common.into_iter().chain(own).flatten().filter(|ty| !ty.is_open).collect();
            main.definitions().for_each(|definition| _ = add_public_methods(reach, definition, &candidates));
        }
    }
    reach.add_module_initializers()
}

/// Only an instantiation can be lowered, so each generic parameter gets one of the candidates.
fn add_public_methods(reach: &mut Reach, definition: &'static Definition, candidates: &[Ty]) -> Loaded<()> {
    let module = definition.module;
    let violation = |types: &[Ty]| module.violated_constraint(definition.row.into(), Context { types, methods: &[] });
    let types = choose_arguments(definition.arity(), candidates, violation);
    let ty = if types.is_empty() { definition.ty() } else { definition.instantiate(&types) }?;
    let methods = module.assembly.methods_of(definition.row)?.filter_map(|row| ty.method(row).ok());
    for method in methods.filter(|method| method.flags & method::ACCESS_MASK == method::PUBLIC) {
        let violation =
            |methods: &[Ty]| module.violated_constraint(method.row.into(), Context { types: &types, methods });
        let arguments = choose_arguments(method.arity.into(), candidates, violation);
        method.instantiate(&arguments).into_iter().for_each(|instance| reach.add_method(instance));
    }
    Ok(())
}

/// For each parameter, the first candidate that meets its constraints. If one has none, all get the first candidate.
fn choose_arguments(count: usize, candidates: &[Ty], violation: impl Fn(&[Ty]) -> Loaded<Option<usize>>) -> Vec<Ty> {
    let (mut choices, mut arguments) = (vec![0; count], vec![candidates[0]; count]);
    while let Ok(Some(position)) = violation(&arguments) {
        choices[position] += 1;
        match candidates.get(choices[position]) {
            Some(&next) => arguments[position] = next,
            None => return vec![candidates[0]; count],
        }
    }
    arguments
}
