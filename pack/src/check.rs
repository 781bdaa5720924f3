//! Finds the unsupported APIs that a program can reach.
//!
//! The analysis is of definitions, not instantiations: a virtual call reaches the overrides in every type that
//! reachable code creates. Calls that only reflection makes are not seen.

mod cause;
mod flow;
mod graph;
mod world;

use std::collections::{HashMap, VecDeque};
use std::fmt;

use cilica_metadata::image::Image;
use graph::{Graph, Node};
use world::World;

/// An API that would throw on Cilica. It prints with the cause and the chain of calls that reaches it.
#[derive(Clone, Debug)]
pub struct Unsupported {
    api: String,
    cause: String,
    /// From the entry point to the API's caller.
    callers: Vec<String>,
    /// From the API's callee to the method that throws.
    callees: Vec<String>,
}

impl Unsupported {
    /// The method that the user's code calls, such as `System.IO.File.ReadAllText`.
    pub fn api(&self) -> &str {
        &self.api
    }
}

impl fmt::Display for Unsupported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.api, self.cause)?;
        self.callers.iter().rev().try_for_each(|caller| write!(f, "\n   called by {caller}"))?;
        self.callees.iter().try_for_each(|callee| write!(f, "\n   through {callee}"))
    }
}

/// For each node that can be reached from `starts` along `edges`, the one before it on a shortest path.
fn shortest_paths<Edges: IntoIterator<Item = Node>>(
    starts: impl IntoIterator<Item = Node>,
    mut edges: impl FnMut(Node) -> Edges,
) -> (Vec<Node>, HashMap<Node, Option<Node>>) {
    let mut queue: VecDeque<_> = starts.into_iter().collect();
    let mut previous: HashMap<_, _> = queue.iter().map(|&start| (start, None)).collect();
    let mut order = Vec::new();
    while let Some(node) = queue.pop_front() {
        order.push(node);
        for next in edges(node) {
            previous.entry(next).or_insert_with(|| {
                queue.push_back(next);
                Some(node)
            });
        }
    }
    (order, previous)
}

fn path_from(node: Node, links: &HashMap<Node, Option<Node>>) -> impl Iterator<Item = Node> {
    std::iter::successors(Some(node), |node| links[node])
}

/// One finding for each API, sorted by its name.
pub fn check(image: &Image<'_>) -> Result<Vec<Unsupported>, Box<dyn std::error::Error>> {
    let world = World::open(image)?;
    let graph = Graph::explore(&world);
    let is_user = |node: Node| world.is_user(node.assembly());

    let mut library_callers = HashMap::<Node, Vec<Node>>::new();
    for (&caller, edges) in graph.edges.iter().filter(|(caller, _)| !is_user(**caller)) {
        edges.keys().for_each(|&callee| library_callers.entry(callee).or_default().push(caller));
    }
    let causes = graph.causes.keys().map(|&method| Node::Method(method));
    let (_, towards_cause) = shortest_paths(causes, |node| library_callers.get(&node).cloned().unwrap_or_default());
    let (reached, towards_root) = shortest_paths(graph.roots.iter().copied(), |node| {
        graph.edges.get(&node).into_iter().flat_map(|it| it.keys().copied())
    });

    let mut findings = Vec::new();
    for caller in reached.into_iter().filter(|&node| is_user(node)) {
        let callees = graph.edges.get(&caller).into_iter().flat_map(|edges| edges.keys());
        for &callee in callees.filter(|callee| towards_cause.contains_key(callee)) {
            let methods: Vec<_> = path_from(callee, &towards_cause).filter_map(Node::method).collect();
            let (api, last) = (methods[0], methods[methods.len() - 1]);
            let subject = if api == last { String::new() } else { format!("can reach {}, which ", world.name(last)) };
            let between = path_from(callee, &towards_cause).skip_while(|node| node.method() != Some(api)).skip(1);
            let mut callees: Vec<_> = between
                .take_while(|node| node.method() != Some(last))
                .map(|node| match node {
                    Node::Method(method) => world.name(method),
                    Node::Created(ty) => format!("an instance of {}", world.type_name(ty)),
                })
                .collect();
            callees.dedup();
            let mut callers = Vec::new();
            let mut next = callee;
            for node in path_from(caller, &towards_root) {
                callers.extend(node.method().map(|method| world.name_at(method, graph.edges[&node][&next])));
                next = node;
            }
            callers.reverse();
            findings.push(Unsupported {
                api: world.name(api),
                cause: subject + &graph.causes[&last].to_string(),
                callers,
                callees,
            });
        }
    }
    findings.sort_by(|a, b| a.api.cmp(&b.api));
    findings.dedup_by(|a, b| a.api == b.api);
    Ok(findings)
}
