//! Finds the unsupported APIs that a program can reach.
//!
//! The analysis is of definitions, not instantiations: a virtual call reaches the overrides in every type that
//! reachable code creates. Calls that only reflection makes are not seen.

mod cause;
mod flow;
mod graph;
mod world;

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use cilica_metadata::image::Image;
use graph::{Graph, Node};
use world::World;

/// An API that would throw on Cilica. It prints with the cause and the chain of calls that reaches it.
#[derive(Clone, Debug)]
pub struct Unsupported {
    api: String,
    cause: String,
    /// The method that `cause` is about, unless that is the API itself.
    culprit: Option<String>,
    /// From the API's caller back to the entry point.
    callers: Vec<CallSite>,
    /// From the API's callee to the culprit's caller.
    callees: Vec<String>,
}

#[derive(Clone, Debug)]
struct CallSite {
    method: String,
    /// The file and the line, if the assembly has symbols.
    source: Option<String>,
}

impl Unsupported {
    /// The method that the user's code calls, such as `System.IO.File.ReadAllText`; or `new` and a type, where it is
    /// a virtual method of the instance that would throw.
    pub fn api(&self) -> &str {
        &self.api
    }

    /// One line with the API, the nearest line of source that reaches it, and the cause.
    pub fn summary(&self) -> String {
        let Self { api, cause, .. } = self;
        // A package has no symbols, so its calls are put down to the line that calls the package.
        let source = self.callers.iter().find_map(|caller| caller.source.as_ref());
        let place = source.or(self.callers.first().map(|caller| &caller.method));
        match place {
            Some(place) => format!("{api}, reached from {place}, {cause}"),
            None => format!("{api} {cause}"),
        }
    }
}

impl fmt::Display for Unsupported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.culprit {
            Some(culprit) => write!(f, "{} can reach {culprit}, which {}", self.api, self.cause)?,
            None => write!(f, "{} {}", self.api, self.cause)?,
        }
        for CallSite { method, source } in &self.callers {
            write!(f, "\n   called by {method}")?;
            source.iter().try_for_each(|source| write!(f, " in {source}"))?;
        }
        self.callees.iter().try_for_each(|callee| write!(f, "\n   through {callee}"))
    }
}

/// For each node that a search reached, the one that it came from.
struct Paths {
    order: Vec<Node>,
    previous: HashMap<Node, Option<Node>>,
}

impl Paths {
    fn starting_at(starts: impl IntoIterator<Item = Node>) -> Self {
        let order: Vec<_> = starts.into_iter().collect();
        Self { previous: order.iter().map(|&start| (start, None)).collect(), order }
    }

    /// Adds the shortest paths from the nodes so far.
    fn extend<Edges: Iterator<Item = Node>>(mut self, edges: impl Fn(Node) -> Edges) -> Self {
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

    fn back_from(&self, node: Node) -> impl Iterator<Item = Node> {
        std::iter::successors(Some(node), |node| self.previous[node])
    }
}

/// The paths by which the library's nodes reach a cause. One of plain calls is the most certain, so it is preferred.
fn paths_to_causes(world: &World<'_>, graph: &Graph) -> Paths {
    let mut callers = HashMap::<Node, Vec<Node>>::new();
    for (&caller, edges) in graph.edges.iter().filter(|(caller, _)| !world.is_user(caller.assembly())) {
        edges.keys().for_each(|&callee| callers.entry(callee).or_default().push(caller));
    }
    let callers_of = |node| callers.get(&node).into_iter().flatten().copied();
    Paths::starting_at(graph.causes.keys().map(|&method| Node::Method(method)))
        .extend(|node| callers_of(node).filter(|caller| caller.method().is_some()))
        .extend(callers_of)
}

fn name(world: &World<'_>, node: Node) -> String {
    match node {
        Node::Method(method) => world.name(method),
        Node::Created(ty) => format!("new {}", world.type_name(ty)),
    }
}

/// `to_root` leads from the user's calling method back to a root, and `to_cause` on from its callee.
fn finding(world: &World<'_>, graph: &Graph, to_root: &[Node], to_cause: &[Node]) -> Unsupported {
    let callees = [&to_cause[0]].into_iter().chain(to_root);
    let sites = to_root
        .iter()
        .zip(callees)
        .filter_map(|(caller, callee)| Some((caller.method()?, graph.edges[caller][callee])));
    let mut names: Vec<_> = to_cause.iter().map(|&node| name(world, node)).collect();
    names.dedup();
    let (api, culprit) = (names.remove(0), names.pop());
    let cause = &graph.causes[&to_cause.last().and_then(|node| node.method()).expect("a cause is a method")];
    let call_site =
        |(method, offset)| CallSite { method: world.name(method), source: world.source_line(method, offset) };
    Unsupported { api, cause: cause.to_string(), culprit, callers: sites.map(call_site).collect(), callees: names }
}

/// One finding for each API, sorted by its name.
pub fn check(image: &Image<'_>) -> Result<Vec<Unsupported>, Box<dyn std::error::Error>> {
    let world = &World::open(image)?;
    let graph = Graph::explore(world);
    let callees_of = |node| graph.edges.get(&node).into_iter().flat_map(|edges| edges.keys().copied());
    let from_roots = Paths::starting_at(graph.roots.iter().copied()).extend(callees_of);
    let to_causes = paths_to_causes(world, &graph);

    let mut findings = BTreeMap::new();
    for &caller in from_roots.order.iter().filter(|node| world.is_user(node.assembly())) {
        for callee in callees_of(caller).filter(|callee| to_causes.previous.contains_key(callee)) {
            findings.entry(name(world, callee)).or_insert_with(|| {
                let to_root: Vec<_> = from_roots.back_from(caller).collect();
                finding(world, &graph, &to_root, &to_causes.back_from(callee).collect::<Vec<_>>())
            });
        }
    }
    Ok(findings.into_values().collect())
}
