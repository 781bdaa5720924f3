//! The class library as input: every graph must pass the verifier after each pass, and the back end's checker.

use crate::host::{Host, request, universe, with_graph};
use cilica_codegen::Settings;
use cilica_jit::{Effort, Request, Speculation};
use cilica_lower::{Code, Label, Op};
use cilica_metadata::MethodDef;
use cilica_types::{Known, Method, Universe};

/// Generic parameters are filled alternately with a number and a class.
fn instance(universe: &'static Universe, row: MethodDef) -> Option<Method> {
    let module = universe.core_library().unwrap();
    let arguments = |count: usize| {
        let kinds = [Known::Int32, Known::String].into_iter().cycle().skip(row.0 as usize / 7 % 2);
        kinds.take(count).map(|known| universe.known(known).unwrap()).collect::<Vec<_>>()
    };
    let definition = module.definition(module.assembly.method_owner(row).ok()?).ok()?;
    let method = definition.instantiate(&arguments(definition.arity())).ok()?.method(row).ok()?;
    method
        .instantiate(&arguments(method.arity.into()))
        .ok()
        .filter(|method| !method.is_abstract() && !cilica_lower::is_native(method))
}

fn requests(code: &'static Code) -> impl Iterator<Item = (Request, Host)> {
    let plain = request(code);
    let loops = code.ops.iter().zip(0..).filter(|(op, _)| matches!(op, Op::LoopHead { .. })).take(3);
    let entries = loops.map(move |(_, at)| (Request { osr_entry: Some(Label(at)), ..plain }, Host { warm: true }));
    let calls = [
        (plain, Host { warm: false }),
        (Request { speculation: Speculation::Stress, ..plain }, Host { warm: true }),
        (Request { effort: Effort::Cheap, speculation: Speculation::Off, ..plain }, Host { warm: false }),
    ];
    calls.into_iter().chain(entries)
}

fn compile_every(stride: usize) {
    let universe = universe();
    let rows = universe.core_library().unwrap().assembly.ids::<MethodDef>().step_by(stride);
    let settings = Settings {
        resolve: Some(&|_| Ok(0x1234_5678)),
        method: None,
        direct_calls: true,
        shared_deopt_entries: 256,
        verify: true,
    };
    let (mut compiled, mut failures) = (0, Vec::new());
    for code in rows.filter_map(|row| cilica_lower::lower(instance(universe, row)?).ok()) {
        for (request, host) in requests(code) {
            let compile = || {
                with_graph(&request, &host, |graph, arena, _| {
                    cilica_codegen::compile(graph, arena, &settings).map(drop)
                })
            };
            match std::panic::catch_unwind(std::panic::AssertUnwindSafe(compile)) {
                Ok(Ok(Ok(()))) => compiled += 1,
                failure => {
                    let Request { osr_entry, effort, speculation, .. } = request;
                    failures.push(format!(
                        "{} {} ({osr_entry:?}, {effort:?}, {speculation:?}): {failure:?}",
                        code.method.row.0, code.method
                    ));
                }
            }
        }
    }
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures[..failures.len().min(30)].join("\n"));
    assert!(compiled > 60_000 / stride, "only {compiled} compilations were tried");
}

#[test]
fn a_sample_of_the_core_library_compiles() {
    compile_every(61);
}

#[test]
#[ignore = "takes minutes"]
fn all_of_the_core_library_compiles() {
    compile_every(1);
}
