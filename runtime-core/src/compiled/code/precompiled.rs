//! The image's precompiled code, and this runtime's table of the addresses that it reads.
//!
//! Generated code reads a method's entry and then the table with plain loads, which a core may reorder. So every core
//! passes a barrier after a function's words are filled and before its entry is set: one that has read the new entry did
//! so after its barrier, and sees the words and all that they point at.

use super::address::CodeAddress;
use super::hierarchy::admit_class;
use crate::compiled::calls::helpers::{Request, address_for};
use crate::exec::{self, Body};
use crate::stack::ManagedFrame;
use crate::state::{Thread, Vm};
use crate::support::{FromBits, Outcome, ToBits};
use crate::{objects, threads};
use cilica_aot::{Entry, Function, Part, Section, Site, Words, stub_from_word};
use cilica_base::{Fallible, OnceRef, Permanent};
use cilica_lower::Symbol;
use cilica_metadata::{FieldDef, MethodDef, TypeDef, UserString};
use cilica_types::{Class, Fault, Field, LoadError, Loaded, Method, Role, Ty};
use core::ops::ControlFlow;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Release};

const DAMAGED: LoadError = LoadError::Described(Fault::BadImageFormat, &"The image's precompiled code is damaged.");
const CALL_CHAINS: usize = 1024;

pub(crate) struct Precompiled {
    section: Section<'static>,
    /// Where the code is executable.
    pub(super) start: usize,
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
    pub(super) fn new(
        memory: &Permanent,
        section: Section<'static>,
        table: &'static [AtomicUsize],
    ) -> Fallible<&'static mut Self> {
        memory.alloc(Self { section, start: 0, table, calls: memory.slice_with(CALL_CHAINS, |_| OnceRef::new())? })
    }

    /// Fills the words that the method's function reads, if it has one, and tells where that starts and ends.
    pub fn prepare(&self, thread: &Thread, method: Method) -> Outcome<Option<(CodeAddress, usize)>> {
        let vm = thread.vm;
        for function in self.section.functions_with_hash(method.hash) {
            if self.address(vm, function.method)? as u64 != method.to_bits() {
                continue;
            }
            for index in function.needs.iter() {
                let address = self.address(vm, index)?;
                if vm.jit.is_available() && self.section.is_class(index) {
                    // SAFETY: the entry is a class's.
                    let class = unsafe { <&Class>::from_bits(address as u64) };
                    if !class.ty.is_abstract() {
                        admit_class(thread, class)?;
                    }
                }
            }
            threads::synchronize_cores(thread);
            let start = CodeAddress::new(self.start + function.offset as usize);
            return Ok(Some((start, self.start + self.section.end_of(&function))));
        }
        Ok(None)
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
        if address.wrapping_sub(self.start) > self.section.bytes(Part::Code).len() {
            return None;
        }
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
        let earlier = |distance: u32| index.checked_sub(distance).filter(|_| distance > 0).ok_or(DAMAGED);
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
