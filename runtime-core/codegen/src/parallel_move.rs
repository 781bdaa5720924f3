//! Orders moves that are meant to happen at once.

use crate::machine::{Move, Place};
use crate::registers::{RELOADS, VECTOR_RELOADS, is_vector};

/// Gives `perform` moves which, done in turn, have the effect of `moves`, whose destinations differ. A cycle passes
/// through the first reload register of its kind.
pub fn sequence<E>(moves: &mut [Move], mut perform: impl FnMut(Move) -> Result<(), E>) -> Result<(), E> {
    // `moves[..waiting]` is a chain in which each move waits for the next to read its destination.
    let (mut waiting, mut left) = (0, moves.len());
    while left > 0 {
        waiting = waiting.max(1);
        let current = moves[waiting - 1];
        if current.from != current.to {
            if let Some(reader) = (waiting..left).find(|&index| moves[index].from == current.to) {
                moves.swap(waiting, reader);
                waiting += 1;
                continue;
            }
            // Each place is written once, so only the chain's first move can close a cycle.
            if moves[0].from == current.to {
                let Move { from, ty, .. } = moves[0];
                let spare = Place::Register(if is_vector(ty) { VECTOR_RELOADS[0] } else { RELOADS[0] });
                perform(Move { from, to: spare, ty })?;
                moves[0].from = spare;
            }
            perform(current)?;
        }
        (waiting, left) = (waiting - 1, left - 1);
        moves.swap(waiting, left);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use cilica_jit::ir::Type;
    use proptest::prelude::*;
    use std::vec::Vec;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

        #[test]
        fn every_destination_gets_what_its_source_held(
            sources in prop::collection::vec(0..8u32, 0..8),
            destinations in Just((0..8).collect::<Vec<u32>>()).prop_shuffle(),
        ) {
            let pairs = || sources.iter().copied().zip(destinations.iter().copied());
            let mut moves: Vec<_> =
                pairs().map(|(from, to)| Move { from: Place::Spill(from), to: Place::Spill(to), ty: Type::I64 }).collect();
            let mut held: Vec<u32> = (0..9).collect();
            let index = |place| if let Place::Spill(word) = place { word as usize } else { 8 };
            sequence(&mut moves, |step| {
                held[index(step.to)] = held[index(step.from)];
                Ok::<_, ()>(())
            })
            .unwrap();
            for place in 0..8 {
                prop_assert_eq!(held[place as usize], pairs().find(|&(_, to)| to == place).map_or(place, |(from, _)| from));
            }
        }
    }
}
