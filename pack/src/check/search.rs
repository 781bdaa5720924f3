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
            let object = universe.known(Known::Object)?;
            main.definitions().for_each(|definition| _ = add_public_methods(reach, definition, object));
        }
    }
    reach.add_module_initializers()
}

/// Only an instantiation can be lowered, so `argument` stands for every generic parameter.
fn add_public_methods(reach: &mut Reach, definition: &'static Definition, argument: Ty) -> Loaded<()> {
    let ty = match definition.arity() {
        0 => definition.ty(),
        arity => definition.instantiate(&vec![argument; arity]),
    }?;
    for row in definition.module.assembly.methods_of(definition.row)? {
        let method = ty.method(row)?;
        if method.flags & method::ACCESS_MASK == method::PUBLIC {
            reach.add_method(method.instantiate(&vec![argument; method.arity.into()])?);
        }
    }
    Ok(())
}
