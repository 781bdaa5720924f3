//! Depth-first search, with its stack in the arena.

use cilica_base::{Arena, Fallible, Vec};

/// The nodes below `count` that `start` reaches. Of two successors, the earlier comes first where it can.
pub(crate) fn reverse_postorder<'s>(
    scratch: &'s Arena<'s>,
    count: usize,
    start: u32,
    degree: impl Fn(u32) -> usize,
    successor: impl Fn(u32, usize) -> u32,
) -> Fallible<&'s mut [u32]> {
    const UNSEEN: u32 = u32::MAX;
    let remaining = scratch.filled(count, UNSEEN)?;
    // The stack grows from the front and the result from the back, and a node is never in both.
    let nodes = Vec::collect(scratch, core::iter::repeat_n(start, count))?.into_slice();
    let (mut depth, mut first) = (1, count);
    remaining[start as usize] = degree(start) as u32;
    while depth > 0 {
        let node = nodes[depth - 1];
        if let Some(index) = remaining[node as usize].checked_sub(1) {
            remaining[node as usize] = index;
            let next = successor(node, index as usize);
            if remaining[next as usize] == UNSEEN {
                remaining[next as usize] = degree(next) as u32;
                nodes[depth] = next;
                depth += 1;
            }
        } else {
            depth -= 1;
            first -= 1;
            nodes[first] = node;
        }
    }
    Ok(&mut nodes[first..])
}
