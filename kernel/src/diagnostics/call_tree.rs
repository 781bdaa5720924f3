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

/// Counts a stack of addresses that are not zero, outermost first. In a full table its innermost frames are dropped.
pub fn add(nodes: &mut [Node], stack: impl Iterator<Item = usize>) {
    let mut parent = ROOT;
    for address in stack {
        let hash = (address ^ (parent as usize) << 40).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
        let fits =
            |&slot: &usize| nodes[slot].address == 0 || (nodes[slot].address, nodes[slot].parent) == (address, parent);
        let Some(slot) = (hash..hash + MAX_PROBES).map(|probe| probe % nodes.len()).find(fits) else { break };
        (nodes[slot].address, nodes[slot].parent) = (address, parent);
        parent = slot as u32;
    }
    if let Some(node) = nodes.get_mut(parent as usize) {
        node.samples += 1;
    }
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
    fn equal_stacks_share_a_path_and_a_full_table_keeps_the_outer_frames() {
        let mut nodes = [Node::default(); 4];
        for stack in [&[1, 2][..], &[1, 2], &[1], &[1, 3, 2], &[1, 3, 4]] {
            add(&mut nodes, stack.iter().copied());
        }
        let expected = [(&[1][..], 1), (&[2, 1], 2), (&[2, 3, 1], 1), (&[3, 1], 1)];
        assert_eq!(stacks(&nodes), expected.map(|(stack, samples)| (stack.to_vec(), samples)));
    }
}
