//! Typed calls into managed code.

use super::arguments::MAX_ARGUMENTS;
use super::lookup::{self, Callee, Style, Wanted};
use super::results::Word;
use super::{Arguments, Context, Declaration, Returned};
use crate::state::{Thread, Vm};
use crate::support::{Bank, Error, ErrorKind, FromBits, Outcome, ToBits};
use crate::{compiled, exec, objects};
use cilica_heap::Object;
use cilica_types::{Fault, Method, Ty};
use core::any::type_name;
use core::marker::PhantomData;
use core::mem::MaybeUninit;

/// A managed method that takes the [`Arguments`] `P` and returns `R`, from [`Context::function`].
///
/// It borrows nothing, so any thread and any host function may keep it. It works only with its own runtime's contexts.
/// It does not keep a collectible assembly loaded, and a call fails once that is gone.
pub struct Function<P, R> {
    /// Of the runtime. Nothing else here may be read before this has been compared.
    stamp: u64,
    /// If the method can be unloaded: the address of its loader, and that loader's serial number. The stamp is then the
    /// runtime's inverted.
    loader: (usize, u64),
    callee: MaybeUninit<Callee>,
    types: PhantomData<fn() -> (P, R)>,
}

// SAFETY: descriptors are shared by all of a runtime's threads.
unsafe impl<P, R> Send for Function<P, R> {}
// SAFETY: as above.
unsafe impl<P, R> Sync for Function<P, R> {}

impl<P, R> Clone for Function<P, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P, R> Copy for Function<P, R> {}

impl<P, R> core::fmt::Debug for Function<P, R> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "Function<{}, {}>", type_name::<P>(), type_name::<R>())
    }
}

/// Room for a struct that a method returns, in whole words.
#[repr(C, align(16))]
struct Place<T>(T);

impl<P: Arguments, R: Returned> Function<P, R> {
    pub(super) fn find(vm: &Vm, ty: Ty, name: &str) -> Result<Self, Error> {
        let wanted = Wanted {
            fits: |parameters, result| P::fit(parameters) && R::fits(result, Declaration::Method),
            parameters: type_name::<P>(),
            result: type_name::<R>(),
        };
        let callee = lookup::find_method(ty, name, &wanted)?;
        let loader = callee.method.loader;
        let stamp = if loader.is_collectible() { !vm.embedding.stamp } else { vm.embedding.stamp };
        let loader = (core::ptr::from_ref(loader) as usize, loader.serial);
        Ok(Self { stamp, loader, callee: MaybeUninit::new(callee), types: PhantomData })
    }

    /// Calls it on the context's thread.
    ///
    /// # Errors
    /// The exception that came out of it, or [`ErrorKind::Ended`](crate::ErrorKind::Ended).
    #[inline(always)]
    pub fn call<'r>(&self, context: &Context<'r>, mut arguments: P) -> Result<R::Of<'r>, Error> {
        if self.stamp != context.thread().vm.embedding.stamp {
            return self.call_collectible(context, arguments);
        }
        // SAFETY: the callee's runtime is the context's, so it still exists, and `find` compared the types.
        context.enter(|thread| unsafe { Self::run(self.callee.assume_init_ref(), thread, &mut arguments) })
    }

    #[cold]
    #[inline(never)]
    fn call_collectible<'r>(&self, context: &Context<'r>, mut arguments: P) -> Result<R::Of<'r>, Error> {
        context.require_stamp(!self.stamp)?;
        let (address, serial) = self.loader;
        let outcome = context.enter(|thread| {
            // SAFETY: only anchors own memory. If this is the callee's, the callee exists, and has these types.
            unsafe {
                let is_same = |&anchor: &Object| objects::loader_of_anchor(anchor).serial == serial;
                let Some(anchor) = thread.vm.heap.owners.owner_of(address).filter(is_same) else { return Ok(None) };
                let outcome = Self::run(self.callee.assume_init_ref(), thread, &mut arguments);
                core::hint::black_box(anchor);
                outcome.map(Some)
            }
        });
        outcome?.ok_or_else(|| Error::of(ErrorKind::Misuse, format_args!("the function's assembly has been unloaded")))
    }

    /// # Safety
    /// The callee has these types, and the thread is running.
    #[inline(always)]
    unsafe fn run<'r>(callee: &Callee, thread: &Thread, arguments: &mut P) -> Outcome<R::Of<'r>> {
        // The first word is for a new object.
        let (mut words, mut spans) = ([0; 1 + MAX_ARGUMENTS], [[0; 2]; MAX_ARGUMENTS]);
        let mut place = MaybeUninit::<Place<R::Of<'r>>>::uninit();
        // SAFETY: the callee has the types `P` and `R`, and a struct that fits `R` has its size.
        unsafe {
            arguments.words(thread, callee.parameters, &mut words[1..], &mut spans)?;
            let method = match callee.style {
                Style::Direct => callee.method,
                Style::OnObject => target(thread, callee.method, FromBits::from_bits(words[1]))?,
                Style::Constructor => return R::read(thread, Word::new(construct(thread, callee.method, words)?)),
            };
            let word = match compiled::try_call_in_registers(thread, method, P::BANKS, &words[1..], R::BANK) {
                Some(outcome) => outcome?,
                None => exec::invoke(thread, method, &{ words }[1..], place.as_mut_ptr().cast())?,
            };
            R::read(thread, Word::new(if R::BANK == Bank::Unknown { place.as_ptr() as u64 } else { word }))
        }
    }
}

fn target(thread: &Thread, method: Method, receiver: Option<Object>) -> Outcome<Method> {
    let Some(receiver) = receiver else {
        return Err(exec::fault_with(
            thread,
            Fault::NullReference,
            format_args!("The host called '{method}' on null."),
        ));
    };
    // A struct's method takes any object for its box.
    if method.owner.is_value_type() {
        return exec::check_cast(thread, receiver, method.owner).map(|()| method);
    }
    method.dispatch()?.map_or(Ok(method), |dispatch| exec::find_target(thread, receiver, dispatch))
}

/// # Safety
/// The words after the first are the constructor's arguments.
unsafe fn construct(thread: &Thread, constructor: Method, mut words: [u64; 1 + MAX_ARGUMENTS]) -> Outcome<u64> {
    words[0] = objects::new_object(thread, constructor.owner.class()?)?.to_bits();
    // SAFETY: the words are the new object and then the constructor's arguments, and it returns nothing.
    unsafe { exec::invoke(thread, constructor, &words, core::ptr::null_mut()) }?;
    Ok(words[0])
}
