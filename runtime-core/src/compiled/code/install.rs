//! Publishing code, and patching the branches between functions.
//!
//! Code is written whole, and every core has synchronized, before any entry or branch leads to it. After that only
//! single `b` and `bl` instructions change, which the architecture allows while other cores run them.

use super::address::CodeAddress;
use super::function::{Function, Link, LinkKind, Status};
use super::hierarchy;
use super::records::{RecordWriter, Records};
use crate::compiled::Jit;
use crate::compiled::calls::helpers::{Request, address_for};
use crate::compiled::calls::stubs::first_entry;
use crate::compiled::calls::to_runtime::native_entry;
use crate::compiled::tiering::compiler::Bailout;
use crate::exec::MethodState;
use crate::state::{Thread, Vm};
use crate::{seam, threads};
use cilica_a64::Reg;
use cilica_a64::inst::{self, with_offset};
use cilica_base::CodeMemory;
use cilica_codegen::{Compiled, Site, Target};
use cilica_jit::ir::{Graph, ScopeData};
use cilica_lower::Label;
use cilica_types::{Loader, Method};
use core::cell::Cell;
use core::sync::atomic::Ordering::Release;

const LINK_BUCKETS: usize = 1024;
/// `ldr x17, pc + 16` and `ldr x16, pc + 20`.
const LOAD_REQUEST: u32 = 0x5800_0091;
const LOAD_TARGET: u32 = 0x5800_00B0;

/// Code that takes a `bl` to the runtime, which may lie out of its reach.
struct Veneer {
    request: Request,
    address: usize,
    next: Option<&'static Veneer>,
}

/// What is installed, what depends on what, and what waits to be freed.
pub(crate) struct CodeRegistry {
    /// The most code memory to reserve.
    limit: usize,
    pub records: Records,
    veneers: Option<&'static Veneer>,
    /// Chains of links, by their method's hash. Empty until there is code.
    links: &'static mut [Option<&'static Link>],
    pub retired: Option<&'static Function>,
    pub retired_count: usize,
    /// Some function has become invalid, and its frames are not patched yet.
    pub has_unpatched_frames: bool,
    pub interface_facts: hierarchy::InterfaceFacts,
}

impl CodeRegistry {
    pub fn new(limit: usize) -> Self {
        let (records, links) = (Records::new(), &mut [][..]);
        Self {
            limit,
            records,
            veneers: None,
            links,
            retired: None,
            retired_count: 0,
            has_unpatched_frames: false,
            interface_facts: hierarchy::InterfaceFacts::new(),
        }
    }

    pub fn links_to(&self, method: Method) -> impl Iterator<Item = &'static Link> + use<> {
        let first = self.links.get(method.hash as usize % LINK_BUCKETS).copied().flatten();
        core::iter::successors(first, |link| link.next.get()).filter(move |link| link.method == method)
    }

    pub fn unlink(&mut self, link: &'static Link) {
        let head = &mut self.links[link.method.hash as usize % LINK_BUCKETS];
        let is_it = |other: Option<&Link>| other.is_some_and(|other| core::ptr::eq(other, link));
        match core::iter::successors(*head, |other| other.next.get()).find(|other| is_it(other.next.get())) {
            Some(previous) => previous.next.set(link.next.get()),
            None => *head = link.next.get(),
        }
    }

    /// Space for code that is no function's, or none's yet.
    pub fn take_space(&mut self, vm: &Vm, size: usize) -> Result<usize, Bailout> {
        let chunks = &vm.jit.chunks;
        let grow = || chunks.grow(vm.jit.code_memory(), vm.memory, size, self.limit).and_then(|()| chunks.take(size));
        chunks.take(size).or_else(grow).ok_or(Bailout::CodeCacheFull)
    }

    /// The branch `word`, which is to stand at `address`, retargeted to a veneer for the request.
    pub fn retarget_to_runtime(
        &mut self,
        vm: &Vm,
        word: u32,
        address: usize,
        request: Request,
    ) -> Result<u32, Bailout> {
        let mut known =
            core::iter::successors(self.veneers, |veneer| veneer.next).filter(|veneer| veneer.request == request);
        if let Some(retargeted) = known.find_map(|veneer| retarget(word, address, veneer.address)) {
            return Ok(retargeted);
        }
        let veneer = &*vm.memory.alloc(Veneer { request, address: self.take_space(vm, 32)?, next: self.veneers })?;
        let (request, target) = (&raw const veneer.request as u64, address_for(request) as u64);
        let halves = [request as u32, (request >> 32) as u32, target as u32, (target >> 32) as u32];
        let words = [[LOAD_REQUEST, LOAD_TARGET, inst::br(Reg::x(16)), inst::NOP], halves];
        // SAFETY: the space was just taken, and these words go to the runtime as its stubs expect.
        unsafe { vm.jit.code_memory().publish(veneer.address, words.as_flattened()) };
        self.veneers = Some(veneer);
        retarget(word, address, veneer.address).ok_or(Bailout::Unsupported("code memory that spans more than a branch"))
    }

    /// Makes calls to the method go to `entry`.
    pub fn set_entry(&self, vm: &Vm, method: Method, entry: CodeAddress) {
        method.entry.store(entry.get(), Release);
        for link in self.links_to(method) {
            if let LinkKind::Calls { offset, veneer } = link.kind {
                let address = link.function.start.offset(offset).get();
                // SAFETY: the function is not freed while it is linked, and its branch may go to either place.
                unsafe {
                    let word = retarget_call(
                        (address as *const u32).read(),
                        address,
                        method,
                        link.function.start.offset(veneer).get(),
                    );
                    vm.jit.code_memory().publish(address, &[word]);
                }
            }
        }
    }
}

fn retarget(word: u32, address: usize, destination: usize) -> Option<u32> {
    with_offset(word, (destination as i64 - address as i64) / 4)
}

/// Straight to the method's code if it has any within reach, and otherwise to the veneer that asks its descriptor.
fn retarget_call(word: u32, address: usize, method: Method, veneer: usize) -> u32 {
    let needs_descriptor = |entry: &CodeAddress| [first_entry(), native_entry()].contains(entry);
    let entry = Some(CodeAddress::entry_of(method)).filter(|entry| !needs_descriptor(entry));
    entry
        .and_then(|entry| retarget(word, address, entry.get()))
        .or_else(|| retarget(word, address, veneer))
        .unwrap_or(word)
}

impl Jit {
    pub(in crate::compiled) fn code_memory(&self) -> &'static dyn CodeMemory {
        self.memory.expect("only a runtime with code memory compiles")
    }
}

/// A compilation's result, on its way into the cache.
pub(crate) struct Candidate<'c, 'a> {
    pub graph: &'c Graph<'a>,
    pub compiled: &'c mut Compiled<'a>,
    pub method_state: &'static MethodState,
    pub osr_entry: Option<Label>,
}

/// Either the function becomes its method's, or nothing of it remains.
pub(crate) fn install(thread: &Thread, mut candidate: Candidate<'_, '_>) -> Result<(), Bailout> {
    let (vm, size) = (thread.vm, size_of_val(candidate.compiled.words));
    let mut registry = vm.jit.registry.lock();
    if registry.links.is_empty() {
        registry.links = vm.memory.slice_with(LINK_BUCKETS, |_| None)?;
    }
    if !candidate.graph.assumptions.iter().all(|assumption| hierarchy::holds(&registry, assumption)) {
        return Err(Bailout::StaleAssumption);
    }
    if candidate.graph.scopes.rows().iter().any(|scope| seam::is_watched(vm, scope.code.method)) {
        return Err(Bailout::StaleAssumption);
    }
    if let (Some(slot), None) = (candidate.compiled.frame.original_pc, candidate.compiled.deopt_stub) {
        vm.jit.blob.add(vm, &mut registry, slot)?;
    }
    let start = registry.take_space(vm, size)?;
    let function =
        candidate.relocate(vm, &mut registry, start).and_then(|()| candidate.record(vm, &mut registry, start));
    vm.jit.chunks.assign(start, size, function.ok());
    let function = function?;
    // SAFETY: the space is the function's, and nothing leads there yet.
    unsafe { vm.jit.code_memory().publish(start, candidate.compiled.words) };
    threads::synchronize_cores(thread);
    vm.platform.name_code(start..start + size, function.code().method);

    for link in function.links.get() {
        link.next.set(registry.links[link.method.hash as usize % LINK_BUCKETS].replace(link));
    }
    candidate.method_state.tier.add(&registry, function);
    if candidate.osr_entry.is_none() {
        registry.set_entry(vm, function.code().method, function.start);
    }
    vm.counters.jit_methods.increment();
    vm.counters.jit_code_bytes.add(size as u64);
    vm.counters.jit_code_cache_bytes.raise_to(vm.jit.chunks.size() as u64);
    vm.counters.deopt_methods_with_stub.add(function.deopt_stub.is_some().into());
    Ok(())
}

impl Candidate<'_, '_> {
    fn relocate(&mut self, vm: &Vm, registry: &mut CodeRegistry, start: usize) -> Result<(), Bailout> {
        for relocation in self.compiled.relocations {
            let (words, address) =
                (&mut self.compiled.words[relocation.offset as usize / 4..], start + relocation.offset as usize);
            match relocation.target {
                Target::Stub(stub) => {
                    words[0] = registry.retarget_to_runtime(vm, words[0], address, Request::Stub(stub))?
                }
                Target::Method { method, veneer } => {
                    words[0] = retarget_call(words[0], address, method, start + veneer as usize)
                }
                Target::JumpTable { length } => {
                    for entry in &mut words.as_chunks_mut().0[..length as usize] {
                        let case = start as u64 + u64::from(entry[0]);
                        *entry = [case as u32, (case >> 32) as u32];
                    }
                }
                Target::Table(_) => return Err(Bailout::Unsupported("a table of addresses at run time")),
            }
        }
        Ok(())
    }

    fn record(&self, vm: &Vm, registry: &mut CodeRegistry, start: usize) -> Result<&'static Function, Bailout> {
        let (compiled, scopes) = (&self.compiled, self.graph.scopes.rows());
        let calls = compiled.relocations.iter().filter_map(|relocation| match relocation.target {
            Target::Method { method, veneer } => Some((method, LinkKind::Calls { offset: relocation.offset, veneer })),
            _ => None,
        });
        let links = calls
            .chain(self.graph.assumptions.iter().map(|assumption| (assumption.dispatch.method, LinkKind::Assumes)));
        let link_count = links.clone().count();
        let own_loader = Some(scopes[0].code.method.loader).filter(|loader| loader.is_collectible());
        let loaders = self.graph.weak_loaders.iter().copied().chain(own_loader);
        let loader_count = loaders.clone().count();
        let record_size = RecordWriter::size_of::<Function>(1)
            + RecordWriter::size_of::<Site>(compiled.sites.len())
            + RecordWriter::size_of::<cilica_codegen::LiveRange>(compiled.live_ranges.len())
            + RecordWriter::size_of::<u8>(compiled.states.len())
            + RecordWriter::size_of::<ScopeData>(scopes.len())
            + RecordWriter::size_of::<Loader>(loader_count)
            + RecordWriter::size_of::<Link>(link_count);

        let mut writer = registry.records.take(vm.memory, record_size)?;
        let place = &mut writer.uninit(1)[0];
        let function = &*place.write(Function {
            start: CodeAddress::new(start),
            size: size_of_val(compiled.words),
            frame: compiled.frame,
            sites: writer.copy(compiled.sites),
            live_ranges: writer.copy(compiled.live_ranges),
            states: writer.copy(compiled.states),
            scopes: writer.copy(scopes),
            deopt_stub: compiled.deopt_stub,
            osr_entry: self.osr_entry,
            method_state: self.method_state,
            links: Cell::new(&[]),
            loaders: writer.collect(loader_count, loaders),
            has_lost_loader: Cell::new(false),
            record_size,
            status: Cell::new(Status::Live),
            next: Cell::new(None),
            is_on_stack: Cell::new(false),
        });
        function.links.set(
            writer.collect(
                link_count,
                links.map(|(method, kind)| Link { method, kind, function, next: Cell::new(None) }),
            ),
        );
        Ok(function)
    }
}
