//! The image's precompiled code, and this runtime's table of the addresses that it reads.
//!
//! Generated code reads a method's entry and then the table with plain loads, which a core may reorder. So every core
//! passes a barrier after a function's words are filled and before its entry is set: one that has read the new entry did
//! so after its barrier, and sees the words and all that they point at.

use super::address::CodeAddress;
use super::hierarchy::admit_class;
use crate::compiled::calls::helpers::{Request, address_for};
use crate::compiled::calls::stubs;
use crate::compiled::{HAS_AOT, Jit};
use crate::exec::{self, Body, MethodState};
use crate::stack::ManagedFrame;
use crate::state::{Thread, Vm};
use crate::support::{Error, FromBits, Outcome, ToBits, Unwind};
use crate::{objects, threads};
use cilica_aot::{Entry, FINGERPRINT, Function, Part, Section, Site, Words, stub_from_word};
use cilica_base::{JmpLowering, Mode, OnceRef, Options, OutOfMemory, Permanent, Platform};
use cilica_lower::Symbol;
use cilica_metadata::image::{Image, SectionKind};
use cilica_metadata::{FieldDef, MethodDef, TypeDef, UserString};
use cilica_types::{Class, Fault, Field, LoadError, Loaded, Method, Role, Ty};
use core::ops::ControlFlow;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const DAMAGED: LoadError = LoadError::Described(Fault::BadImageFormat, &"The image's precompiled code is damaged.");
/// [`cilica_types::MethodData::heat`] of a method that will never ask to be compiled again.
const COLD: i32 = i32::MAX;
/// What a call from the interpreter counts for. Its caller is about to be compiled, and will want the callee's profile.
const INTERPRETED_CALL_WEIGHT: i32 = 250;
const CALL_CHAINS: usize = 256;

pub(crate) struct Precompiled {
    platform: &'static dyn Platform,
    section: Section<'static>,
    /// Where the code is executable.
    start: usize,
    /// It had to be copied there.
    is_copy: bool,
    /// A word is zero until its entry is resolved.
    table: &'static [AtomicUsize],
    /// Chains of the calls that walks have met, by their return addresses.
    calls: &'static [OnceRef<Call>],
}

/// What a return address stands for.
#[derive(Clone, Copy)]
pub(crate) struct Return {
    pub function: Function<'static>,
    pub site: Site,
    /// Where the function starts.
    pub start: CodeAddress,
}

struct Call {
    address: usize,
    found: Return,
    next: OnceRef<Call>,
}

impl Precompiled {
    pub fn open(
        platform: &'static dyn Platform,
        memory: &Permanent,
        image: &Image<'static>,
        options: &Options,
    ) -> Result<Option<Self>, Error> {
        if !matches!(options.mode, Mode::Aot | Mode::AotOnly) {
            return Ok(None);
        }
        if !HAS_AOT {
            return Err(Error::unsupported("the runtime was built without the feature `aot`"));
        }
        let bytes = image.find_section(SectionKind::PRECOMPILED, image.main());
        let bytes =
            bytes.ok_or(Error::unsupported("it holds no precompiled code: run `cilica pack IMAGE --mode aot`"))?;
        let section = Section::parse(bytes).ok_or(Error::unsupported("its precompiled code is damaged"))?;
        if section.fingerprint != FINGERPRINT {
            return Err(Error::unsupported("its precompiled code is for another release: run `cilica pack OLD_IMAGE`"));
        }
        if options.aot_jmp.is_some_and(|lowering| (lowering == JmpLowering::Call) != section.settings.jmp_calls) {
            return Err(Error::unsupported("its code was compiled with the other value of `aot.jmp`"));
        }
        let table = memory.slice_with(section.entry_count(), |_| AtomicUsize::new(0))?;
        let calls = memory.slice_with(CALL_CHAINS, |_| OnceRef::new())?;
        let code = section.bytes(Part::Code);
        let (start, is_copy) = match platform.map_code(code) {
            Some(start) => (start, false),
            None => (copy(platform, code)?, true),
        };
        Ok(Some(Self { platform, section, start, is_copy, table, calls }))
    }

    pub fn runs_alone(&self) -> bool {
        !self.section.settings.counts
    }

    pub fn table_address(&self) -> usize {
        self.table.as_ptr() as usize
    }

    /// The function that holds an address, and where it starts.
    #[inline]
    pub fn function_at(&self, address: usize) -> Option<(Function<'static>, usize)> {
        let offset =
            Some(address.wrapping_sub(self.start)).filter(|&offset| offset < self.section.bytes(Part::Code).len())?;
        self.section.function_at(offset as u32).map(|function| (function, self.start + function.offset as usize))
    }

    /// `None` for an address outside the code.
    #[inline]
    pub fn returning_to(&self, vm: &Vm, address: usize) -> Option<Return> {
        let mut link = &self.calls[address / 4 % CALL_CHAINS];
        while let Some(call) = link.get() {
            if call.address == address {
                return Some(call.found);
            }
            link = &call.next;
        }
        self.look_up_return(vm, address, link)
    }

    /// Searches the section, and keeps what it finds at `link`, the end of the address's chain.
    #[inline(never)]
    fn look_up_return(&self, vm: &Vm, address: usize, link: &OnceRef<Call>) -> Option<Return> {
        // A call may be a function's last instruction.
        let (function, start) = self.function_at(address - 4)?;
        let found = Return {
            function,
            site: function.site((address - start) as u32).expect("every call is a site"),
            start: CodeAddress::new(start),
        };
        // Without the memory, or after a lost race, it is looked up again.
        _ = vm.memory.alloc(Call { address, found, next: OnceRef::new() }).map(|call| link.set(call));
        Some(found)
    }

    /// The method of a function that has run.
    pub fn method_of(&self, function: &Function<'_>) -> Option<Method> {
        // SAFETY: the word is zero, or the entry's method.
        unsafe { FromBits::from_bits(self.table.get(function.method as usize)?.load(Acquire) as u64) }
    }

    #[inline]
    fn address(&self, vm: &Vm, index: u32) -> Loaded<usize> {
        match self.table.get(index as usize).ok_or(DAMAGED)?.load(Acquire) {
            0 => self.resolve(vm, index),
            address => Ok(address),
        }
    }

    /// # Safety
    /// The entry is a `T`'s. The packer's hashes vouch for that, as they do for the code.
    unsafe fn descriptor<T: FromBits>(&self, vm: &Vm, index: u32) -> Loaded<T> {
        // SAFETY: a resolved entry of a `T` holds the address of that descriptor.
        Ok(unsafe { T::from_bits(self.address(vm, index)? as u64) })
    }

    #[inline(never)]
    fn resolve(&self, vm: &Vm, index: u32) -> Loaded<usize> {
        let universe = vm.universe;
        let earlier = |part: u32| if part < index { Ok(part) } else { Err(DAMAGED) };
        // SAFETY: each entry says what its parts are.
        let (ty, field) = unsafe {
            (|part| self.descriptor::<Ty>(vm, earlier(part)?), |part| self.descriptor::<Field>(vm, earlier(part)?))
        };
        let types = |list: Words<'_>, finish: &dyn Fn(&[Ty]) -> Loaded<Symbol>| {
            universe.with_types(list.0.len(), |nth| ty(list.get(nth).ok_or(DAMAGED)?), finish)
        };
        let request = |stub| stub_from_word(stub).map(Request::Stub).ok_or(DAMAGED);
        let keep = |address| {
            self.table[index as usize].store(address, Release);
            Ok(address)
        };
        let symbol = match self.section.entry(index).ok_or(DAMAGED)? {
            Entry::Named { module, row, arguments } => {
                let definition = universe.module(module)?.definition(TypeDef(row))?;
                types(arguments, &|list| {
                    if list.is_empty() { definition.ty() } else { definition.instantiate(list) }.map(Symbol::Type)
                })?
            }
            Entry::Parameter { module, row } => Symbol::Type(universe.module(module)?.parameter(row)?),
            Entry::Vector(element) => Symbol::Type(ty(element)?.vector()?),
            Entry::Array { element, rank } => Symbol::Type(ty(element)?.array(rank)?),
            Entry::Pointer(element) => Symbol::Type(ty(element)?.pointer()?),
            Entry::ByRef(element) => Symbol::Type(ty(element)?.by_ref()?),
            Entry::FunctionPointer { unmanaged, signature } => {
                types(signature, &|list| universe.function_pointer(list, unmanaged).map(Symbol::Type))?
            }
            Entry::Class(part) => Symbol::Class(ty(part)?),
            Entry::TypeObject(part) => Symbol::TypeObject(ty(part)?),
            Entry::Statics(part) => Symbol::Statics(ty(part)?),
            Entry::Method { owner, row, role, arguments } => match (ty(owner)?, role.decode().ok_or(DAMAGED)?) {
                (owner, Role::Accessor(accessor)) => Symbol::Method(owner.accessor(accessor)?),
                (owner, role) => {
                    types(arguments, &|list| owner.method_instance(MethodDef(row), list, role).map(Symbol::Method))?
                }
            },
            Entry::Field { owner, row } => Symbol::Field(ty(owner)?.field(FieldDef(row))?),
            Entry::Data(part) => Symbol::Data(field(part)?),
            Entry::String(text) => Symbol::String(universe.literal(UserString(text.as_chunks().0))?),
            Entry::Error { fault, message } => {
                let error = match str::from_utf8(message).map_err(|_| DAMAGED)? {
                    "" => LoadError::Plain(fault),
                    message => LoadError::Described(fault, vm.memory.alloc(message)?),
                };
                return keep(core::ptr::from_ref(vm.memory.alloc(error)?) as usize);
            }
            Entry::StubRequest(stub) => return keep(core::ptr::from_ref(vm.memory.alloc(request(stub)?)?) as usize),
            Entry::StubTarget(stub) => return keep(address_for(request(stub)?)),
        };
        keep(objects::address_of(vm, symbol)?)
    }

    /// Visits the operation at a site, and then each call that was inlined to reach it.
    ///
    /// The image holds no register code. A method is lowered again when a walk first meets it, which gives the same labels.
    pub fn walk<B>(
        &self,
        vm: &Vm,
        function: &Function<'_>,
        site: Site,
        environment: usize,
        visit: &mut impl FnMut(ManagedFrame) -> ControlFlow<B>,
    ) -> Loaded<ControlFlow<B>> {
        let mut next = Some((site.scope, site.label));
        while let Some((scope, at)) = next {
            let scope = function.scope(scope).ok_or(DAMAGED)?;
            // SAFETY: a scope names a method.
            let code = match exec::method_state(vm, unsafe { self.descriptor(vm, scope.method) }?)?.body {
                Body::Code(code) if (at.0 as usize) < code.ops.len() => code,
                _ => return Err(DAMAGED),
            };
            if let done @ ControlFlow::Break(_) = visit(ManagedFrame { code, at, environment }) {
                return Ok(done);
            }
            next = scope.caller;
        }
        Ok(ControlFlow::Continue(()))
    }
}

fn copy(platform: &dyn Platform, code: &[u8]) -> Result<usize, Error> {
    let memory =
        platform.code_memory().ok_or(Error::unsupported("the platform can neither map code nor lend code memory"))?;
    let start = memory.reserve(code.len()).ok_or(OutOfMemory)?;
    for (index, piece) in code.as_chunks::<1024>().0.iter().enumerate() {
        let words: [u32; 256] = core::array::from_fn(|nth| u32::from_le_bytes(piece.as_chunks().0[nth]));
        // SAFETY: the words lie in the reservation, and nothing runs them yet.
        unsafe { memory.publish(start + 1024 * index, &words) };
    }
    Ok(start)
}

impl Drop for Precompiled {
    fn drop(&mut self) {
        let size = self.section.bytes(Part::Code).len();
        // SAFETY: `open` got the range this way, and the runtime is being dropped.
        unsafe {
            match self.platform.code_memory().filter(|_| self.is_copy) {
                Some(memory) => memory.release(self.start, size),
                None => self.platform.unmap_code(self.start, size),
            }
        }
    }
}

/// Whether the method's entry leads to machine code, in a runtime that has precompiled code. It lowers nothing.
#[inline]
pub(crate) fn is_precompiled(thread: &Thread, method: Method) -> Result<bool, Unwind> {
    let Some(precompiled) = thread.vm.jit.precompiled() else { return Ok(false) };
    let heat = method.heat.load(Relaxed);
    if method.entry.load(Acquire) != Jit::first_entry() {
        method.heat.store(heat.saturating_sub(INTERPRETED_CALL_WEIGHT).max(1), Relaxed);
        return Ok(true);
    }
    if heat != 0 && thread.vm.options.mode == Mode::Aot {
        return Ok(false);
    }
    bind_precompiled(thread, precompiled, method).map_err(|abrupt| exec::raise(thread, abrupt))
}

#[inline(never)]
fn bind_precompiled(thread: &Thread, precompiled: &Precompiled, method: Method) -> Outcome<bool> {
    let vm = thread.vm;
    // A native has no function, and comes here at every call.
    if MethodState::of(method).is_some_and(|state| !matches!(state.body, Body::Code(_))) {
        return Ok(false);
    }
    for function in precompiled.section.functions_with_hash(method.hash) {
        if precompiled.address(vm, function.method)? as u64 != method.to_bits() {
            continue;
        }
        for index in function.needs.iter() {
            let address = precompiled.address(vm, index)?;
            if vm.jit.is_available() && matches!(precompiled.section.entry(index), Some(Entry::Class(_))) {
                // SAFETY: the entry is a class's.
                let class = unsafe { <&Class>::from_bits(address as u64) };
                if !class.ty.is_abstract() {
                    admit_class(thread, class)?;
                }
            }
        }
        threads::synchronize_cores(thread);
        let registry = vm.jit.registry.lock();
        if method.entry.load(Relaxed) == Jit::first_entry() {
            let start = precompiled.start + function.offset as usize;
            vm.platform.name_code(start..precompiled.start + precompiled.section.end_of(&function), method);
            registry.set_entry(vm, method, CodeAddress::new(start));
            let threshold = vm.options.jit_loop_threshold.clamp(1, COLD as u32) as i32;
            method.heat.store(if vm.jit.is_available() { threshold } else { COLD }, Relaxed);
            vm.counters.aot_methods.increment();
        }
        return Ok(true);
    }
    // Another thread may have bound it meanwhile, and then the count is its.
    let _ = method.heat.compare_exchange(0, COLD, Relaxed, Relaxed);
    Ok(false)
}

/// Sends later calls of a hot method to the interpreter, which gathers the profile that the JIT will speculate on.
pub(crate) fn leave_precompiled(thread: &Thread, method: Method) {
    let vm = thread.vm;
    method.heat.store(COLD, Relaxed);
    let Some(state) = vm.jit.is_available().then(|| exec::method_state(vm, method).ok()).flatten() else { return };
    let registry = vm.jit.registry.lock();
    if vm.jit.precompiled().and_then(|precompiled| precompiled.function_at(method.entry.load(Relaxed))).is_some() {
        log!(debug, "{} is hot, and leaves its precompiled code", method);
        state.calls.set(vm.options.jit_call_threshold / 2);
        registry.set_entry(vm, method, stubs::first_entry());
    }
}
