//! Shortest paths in the graph of what is reachable.

use std::collections::HashMap;

use crate::reach::Node;

/// For each node that a search reached, the one that it came from.
pub struct Paths {
    /// Nearest first.
    pub order: Vec<Node>,
    previous: HashMap<Node, Option<Node>>,
}

impl Paths {
    pub fn starting_at(starts: impl IntoIterator<Item = Node>) -> Self {
        let order: Vec<_> = starts.into_iter().collect();
        Self { previous: order.iter().map(|&start| (start, None)).collect(), order }
    }

    /// Adds the shortest paths from the nodes so far.
    pub fn extend<Edges: Iterator<Item = Node>>(mut self, edges: impl Fn(Node) -> Edges) -> Self {
        let mut scanned = 0;
        while let Some(&node) = self.order.get(scanned) {
            for next in edges(node) {
                self.previous.entry(next).or_insert_with(|| {
                    self.order.push(next);
                    Some(node)
                });
            }
            scanned += 1;
        }
        self
    }

    pub fn contains(&self, node: Node) -> bool {
        self.previous.contains_key(&node)
    }

    pub fn back_from(&self, node: Node) -> impl Iterator<Item = Node> {
        std::iter::successors(Some(node), |node| self.previous[node])
    }
}
