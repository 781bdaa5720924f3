//! Why each thing is reachable.
//!
//! A virtual call has no edge to its targets. They hang from the node of the class that implements them, and that from
//! whoever creates the class, so a chain of calls blames the code that chose the class.

use std::collections::{HashMap, HashSet};

use cilica_types::{Method, Ty};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Node {
    Method(Method),
    /// The instances of a type.
    Created(Ty),
}

impl Node {
    /// Whether one of the user's assemblies declares it.
    pub fn is_users(self) -> bool {
        match self {
            Self::Method(method) => method.module.packed.is_user(),
            Self::Created(ty) => ty.definition().is_some_and(|definition| definition.module.packed.is_user()),
        }
    }
}

/// A node, and for a method the IL offset of one of its operations.
#[derive(Clone, Copy)]
pub struct Place {
    pub node: Node,
    pub il_offset: u32,
}

/// Everything is listed in the order in which the search found it, which is the same in every run.
#[derive(Default)]
pub struct Graph {
    pub roots: Vec<Node>,
    /// The first place in each node that leads to another.
    pub edges: Vec<(Place, Node)>,
    known: HashSet<(Node, Node)>,
}

impl Graph {
    pub(super) fn link(&mut self, from: Option<Place>, to: Node) {
        match from {
            None => self.roots.push(to),
            Some(from) if self.known.insert((from.node, to)) => self.edges.push((from, to)),
            Some(_) => {}
        }
    }

    /// For each node, where it leads and from which IL offset.
    pub fn successors(&self) -> HashMap<Node, Vec<(Node, u32)>> {
        let mut successors = HashMap::<_, Vec<_>>::new();
        self.edges.iter().for_each(|(from, to)| successors.entry(from.node).or_default().push((*to, from.il_offset)));
        successors
    }
}
