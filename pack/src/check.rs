//! Finds the unsupported APIs that a program can reach.
//!
//! The search is the AOT compiler's, over the code that lowering gives the runtime, so it folds what the runtime folds.
//! Calls that only reflection makes are not seen.

mod cause;
mod paths;
mod search;

use std::collections::{BTreeMap, HashMap};
use std::{fmt, thread};

use cilica_metadata::image::SectionKind;
use cilica_metadata::{SourceLine, Symbols};
use cilica_types::{Method, Ty};

use crate::reach::{self, Graph, LOADER_STACK, Node};
use cause::Cause;
use paths::Paths;
use search::Search;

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

/// The paths by which the library's nodes reach a cause. One of plain calls is the most certain, so it is preferred.
fn paths_to_causes(graph: &Graph, causes: &[(Method, Cause)]) -> Paths {
    let mut callers = HashMap::<Node, Vec<Node>>::new();
    for (from, to) in graph.edges.iter().filter(|(from, _)| !from.node.is_users()) {
        callers.entry(*to).or_default().push(from.node);
    }
    let callers_of = |node| callers.get(&node).into_iter().flatten().copied();
    Paths::starting_at(causes.iter().map(|&(method, _)| Node::Method(method)))
        .extend(|node| callers_of(node).filter(|caller| matches!(caller, Node::Method(_))))
        .extend(callers_of)
}

/// Without generic arguments, so that one finding stands for every instantiation.
fn type_name(ty: Ty) -> String {
    ty.definition().map_or_else(|| ty.to_string(), |definition| definition.to_string())
}

/// Such as `System.IO.File.Open`.
fn method_name(method: Method) -> String {
    // A `LibraryImport` method hides its import in a local function, which goes by the method's name here.
    let importer = method.name.split_once(">g____PInvoke|").and_then(|(outer, _)| outer.strip_prefix('<'));
    format!("{}.{}", type_name(method.owner), importer.unwrap_or(method.name))
}

fn name(node: Node) -> String {
    match node {
        Node::Method(method) => method_name(method),
        Node::Created(ty) => format!("new {}", type_name(ty)),
    }
}

fn call_site(method: Method, il_offset: u32) -> CallSite {
    let source = || {
        let section = method.owner.universe.image.find_section(SectionKind::SYMBOLS, method.module.index)?;
        let symbols = Symbols::parse(section).ok()?;
        let SourceLine { file, line } = symbols.locate(method.row, il_offset)?;
        Some(format!("{file}:line {line}"))
    };
    CallSite { method: method_name(method), source: source() }
}

/// One finding for each API, sorted by its name.
pub fn check(image: Vec<u8>) -> Result<Vec<Unsupported>, String> {
    let work = || {
        let universe = reach::load(image)?;
        universe.set_dynamic_code(cilica_types::DynamicCode::Compiled);
        Ok(findings(&Search::of_program(universe).map_err(|error| error.to_string())?))
    };
    let worker = thread::Builder::new().stack_size(LOADER_STACK).spawn(work).map_err(|error| error.to_string())?;
    worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn findings(Search { graph, causes, refused_calls }: &Search) -> Vec<Unsupported> {
    let successors = graph.successors();
    let edges_of = |node| successors.get(&node).into_iter().flatten().copied();
    let from_roots = Paths::starting_at(graph.roots.iter().copied()).extend(|node| edges_of(node).map(|(to, _)| to));
    let to_causes = paths_to_causes(graph, causes);
    let cause_of: HashMap<_, _> = causes.iter().map(|(method, cause)| (Node::Method(method), cause)).collect();

    // From an operation of `caller` back to a root.
    let callers = |caller: Node, il_offset: u32| {
        let path: Vec<_> = from_roots.back_from(caller).collect();
        let offset_to = |pair: &[Node]| edges_of(pair[1]).find(|&(to, _)| to == pair[0]).map_or(0, |(_, at)| at);
        let places = path.iter().zip([il_offset].into_iter().chain(path.windows(2).map(offset_to)));
        let sites = places
            .filter_map(|(node, at)| if let Node::Method(method) = node { Some(call_site(method, at)) } else { None });
        sites.collect()
    };

    let mut findings = BTreeMap::new();
    for &caller in from_roots.order.iter().filter(|node| node.is_users()) {
        for (callee, il_offset) in edges_of(caller).filter(|&(callee, _)| to_causes.contains(callee)) {
            findings.entry(name(callee)).or_insert_with(|| {
                let path: Vec<_> = to_causes.back_from(callee).collect();
                let cause = cause_of[path.last().expect("a path has its start")].to_string();
                let mut callees: Vec<_> = path.into_iter().map(name).collect();
                callees.dedup();
                let (api, culprit) = (callees.remove(0), callees.pop());
                Unsupported { api, cause, culprit, callers: callers(caller, il_offset), callees }
            });
        }
    }
    for call in refused_calls.iter().filter(|call| from_roots.contains(call.place.node)) {
        findings.entry(call.api.clone()).or_insert_with(|| Unsupported {
            api: call.api.clone(),
            cause: call.cause.to_string(),
            culprit: None,
            callers: callers(call.place.node, call.place.il_offset),
            callees: Vec::new(),
        });
    }
    findings.into_values().collect()
}
