//! Counts sampled stacks in fixed memory, as a tree in which each path from the root is one stack.

/// The parent of the outermost frames.
pub const ROOT: u32 = u32::MAX;
/// A table that is this crowded counts as full.
const MAX_PROBES: usize = 32;

/// A slot of an open hash table, keyed by `parent` and `address`. All zeros is a vacant one.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Node {
    pub address: usize,
    pub parent: u32,
    /// The samples that ended here.
    pub samples: u32,
}

/// Counts a stack of addresses that are not zero, outermost first. In a full table only its innermost frame is kept, in a
/// part that is set aside for those, since a sample that was charged to a caller would mislead.
pub fn add(nodes: &mut [Node], mut stack: impl DoubleEndedIterator<Item = usize> + Clone) {
    let (whole_stacks, lone_frames) = nodes.split_at_mut(nodes.len() / 4 * 3);
    let end = stack.clone().try_fold(ROOT, |parent, address| place(whole_stacks, parent, address));
    let node = match end {
        Some(slot) => whole_stacks.get_mut(slot as usize),
        None => stack
            .next_back()
            .and_then(|address| place(lone_frames, ROOT, address))
            .map(|slot| &mut lone_frames[slot as usize]),
    };
    node.into_iter().for_each(|node| node.samples += 1);
}

fn place(nodes: &mut [Node], parent: u32, address: usize) -> Option<u32> {
    let hash = (address ^ (parent as usize) << 40).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
    let fits =
        |&slot: &usize| nodes[slot].address == 0 || (nodes[slot].address, nodes[slot].parent) == (address, parent);
    let slot = (hash..hash + MAX_PROBES).filter_map(|probe| probe.checked_rem(nodes.len())).find(fits)?;
    (nodes[slot].address, nodes[slot].parent) = (address, parent);
    Some(slot as u32)
}

#[cfg(test)]
mod tests {
    use super::*;
    use alloc::vec::Vec;

    fn stacks(nodes: &[Node]) -> Vec<(Vec<usize>, u32)> {
        let path = |node| core::iter::successors(Some(node), |node: &&Node| nodes.get(node.parent as usize));
        let sampled = nodes.iter().filter(|node| node.samples > 0);
        let mut stacks: Vec<_> =
            sampled.map(|node| (path(node).map(|node| node.address).collect(), node.samples)).collect();
        stacks.sort();
        stacks
    }

    #[test]
    fn equal_stacks_share_a_path_and_a_full_table_keeps_the_innermost_frame() {
        let mut nodes = [Node::default(); 4];
        for stack in [&[1, 2][..], &[1, 2], &[1], &[1, 3], &[1, 3, 4], &[5, 4]] {
            add(&mut nodes, stack.iter().copied());
        }
        let expected = [(&[1][..], 1), (&[2, 1], 2), (&[3, 1], 1), (&[4], 2)];
        assert_eq!(stacks(&nodes), expected.map(|(stack, samples)| (stack.to_vec(), samples)));
    }
}
