//! The optimizer on real CIL. `INSTA_UPDATE=always` refreshes the snapshots.

mod host;
mod library;
mod memory;

use cilica_base::{ArenaKind, Budget, HostPages};
use cilica_jit::{Error, Request, Speculation};
use host::{Host, request, sample, with_graph};

const SAMPLES: [&str; 12] = [
    "SumArray",
    "SumSpan",
    "AddInto",
    "Distance",
    "BoxAndBack",
    "KeepsNothing",
    "Larger",
    "Guarded",
    "CountInterfaces",
    "CallOverride",
    "Bits",
    "SumList",
];

#[test]
fn samples_give_their_graphs() {
    for name in SAMPLES {
        let text = with_graph(&request(sample(name)), &Host { warm: true }, |graph, _, _| graph.to_string());
        insta::assert_snapshot!(name, text.unwrap());
    }
}

#[test]
fn any_allocation_may_fail() {
    for name in SAMPLES {
        let (request, pages) =
            (Request { speculation: Speculation::Stress, ..request(sample(name)) }, HostPages::new());
        let refused = (0..).take_while(|&allocation| {
            let budget = Budget::new(&pages, None).failing_at(allocation);
            let outcome = cilica_jit::optimize(&request, &Host { warm: true }, &budget.arena(ArenaKind::Ir)).map(drop);
            assert_eq!(outcome.err(), budget.refusal().map(|_| Error::OutOfMemory), "{name}, allocation {allocation}");
            outcome.is_err()
        });
        assert!(refused.count() > 1, "{name}");
        assert_eq!(pages.outstanding_bytes(), 0, "{name}");
    }
}
