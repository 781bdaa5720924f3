//! Compiling one method, knowing nothing that only a running program would.

use std::collections::{HashMap, HashSet};
use std::sync::RwLock;

use cilica_aot::Settings;
use cilica_base::{Arena, HostPages};
use cilica_codegen::{Frame, LiveRange, Relocation, Site};
use cilica_jit::ir::{Address, GuardKind, ScopeData};
use cilica_jit::{Effort, Request, Runtime, Speculation};
use cilica_lower::{Code, Label, Symbol};
use cilica_types::{Dispatch, Loaded, Method, Scalar, Ty};

use super::receivers::Receivers;
use crate::reach::has_code;

/// One function, with its symbols still descriptors.
pub struct Unit {
    pub method: Method,
    pub words: Vec<u32>,
    pub relocations: Vec<Relocation>,
    pub frame: Frame,
    pub sites: Vec<Site>,
    pub live_ranges: Vec<LiveRange>,
    pub scopes: Vec<ScopeData>,
}

pub enum Failure {
    /// The program goes without this method's code.
    Gap(String),
    /// The verifier or the allocator's checker found a fault in the compiler.
    Invalid(String),
}

impl Failure {
    fn gap(cause: impl ToString) -> Self {
        Self::Gap(cause.to_string())
    }
}

pub struct Compiler {
    settings: Settings,
    /// Absent where the JIT comes later: to it, a class that precompiled code names has instances.
    receivers: Option<Receivers>,
    verify: bool,
    lowered: RwLock<HashMap<Method, Loaded<&'static Code>>>,
    /// The methods of a trial run.
    profiled: HashSet<Method>,
}

impl Compiler {
    pub fn new(settings: Settings, receivers: Option<Receivers>, verify: bool) -> Self {
        Self { settings, receivers, verify, lowered: RwLock::default(), profiled: HashSet::new() }
    }

    /// Notes that a trial ran the method, whose code `restore` gives its profile.
    pub fn note_trial(&mut self, method: Method, restore: impl FnOnce(&'static Code)) {
        if let Some(code) = self.code(method) {
            restore(code);
            self.profiled.insert(method);
        }
    }

    fn lower(&self, method: Method) -> Loaded<&'static Code> {
        let known = self.lowered.read().expect("no holder panics").get(method).copied();
        known.unwrap_or_else(|| {
            let code = cilica_lower::lower(method);
            *self.lowered.write().expect("no holder panics").entry(method).or_insert(code)
        })
    }

    pub fn compile(&self, method: Method, pages: &HostPages) -> Result<Unit, Failure> {
        let code = self.lower(method).map_err(Failure::gap)?;
        let request = Request { code, osr_entry: None, effort: Effort::Full, speculation: Speculation::Off };
        let (graph_arena, code_arena) = (Arena::new(pages), Arena::new(pages));
        let graph = cilica_jit::optimize(&request, self, &graph_arena).map_err(|error| match error {
            cilica_jit::Error::OutOfMemory => Failure::gap(cilica_base::OutOfMemory),
            cilica_jit::Error::Invalid { .. } => Failure::Invalid(format!("{error:?}")),
        })?;
        let settings = cilica_codegen::Settings {
            resolve: None,
            // A hot method's own recursion must notice that it has been compiled again.
            method: (!self.settings.counts).then_some(method),
            direct_calls: false,
            shared_deopt_entries: 0,
            verify: self.verifies(),
        };
        let compiled = cilica_codegen::compile(&graph, &code_arena, &settings).map_err(|error| match error {
            cilica_codegen::Error::Misallocated { .. } => Failure::Invalid(error.to_string()),
            _ => Failure::gap(error),
        })?;
        for relocation in compiled.relocations {
            if let cilica_codegen::Target::Table(Address::Symbol(Symbol::Class(ty))) = relocation.target {
                ty.class().map_err(Failure::gap)?;
            }
        }
        Ok(Unit {
            method,
            words: compiled.words.to_vec(),
            relocations: compiled.relocations.to_vec(),
            frame: compiled.frame,
            sites: compiled.sites.to_vec(),
            live_ranges: compiled.live_ranges.to_vec(),
            scopes: graph.scopes.rows().to_vec(),
        })
    }
}

impl Runtime for Compiler {
    fn code(&self, method: Method) -> Option<&'static Code> {
        has_code(method).then(|| self.lower(method).ok())?
    }

    fn interpreted_code(&self, method: Method) -> Option<&'static Code> {
        self.profiled.contains(method).then(|| self.code(method))?
    }

    fn is_initialized(&self, _: Ty) -> bool {
        false
    }

    fn read_static(&self, _: Ty, _: u32, _: Scalar) -> Option<u64> {
        None
    }

    fn describe_object(&self, _: usize) -> (Ty, Option<u32>) {
        unreachable!("no static was read")
    }

    fn sole_target(&self, _: Dispatch) -> Option<Method> {
        None
    }

    fn has_guard_failed(&self, _: &'static Code, _: Label, _: GuardKind) -> bool {
        true
    }

    fn likely_receivers(&self, dispatch: Dispatch) -> [Option<Ty>; 2] {
        self.receivers.as_ref().map_or([None; 2], |receivers| receivers.likely(dispatch.method.owner))
    }

    fn counts_heat(&self) -> bool {
        self.settings.counts
    }

    fn verifies(&self) -> bool {
        self.verify
    }

    fn jmp_keeps_frame(&self) -> bool {
        self.settings.jmp_calls
    }
}
