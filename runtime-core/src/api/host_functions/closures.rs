//! Calling a closure of any type.

use super::declared::Parameters;
use super::parameters::{Fitting, HostParameter};
use crate::api::exceptions::abrupt_for;
use crate::api::results::Word;
use crate::api::{Argument, Context, Declaration};
use crate::state::Thread;
use crate::support::{Abrupt, Bank, Error, Outcome, without_unwinding};
use crate::threads;
use cilica_types::{Storage, Ty};

/// How many general registers compiled code may pass to a closure directly.
const GENERAL_REGISTERS: usize = 6;

/// What a [`HostFunction`] returns: `()`, an [`Argument`] that borrows nothing, or a `Result` of those.
///
/// An `Err` is thrown in the guest. See [`Error::new`] and [`Error::exception`]. One that a call back into the guest
/// returned goes on as the same exception.
pub trait HostResult: 'static {
    #[doc(hidden)]
    type Value;

    /// Where it goes, if it is a number or nothing.
    #[doc(hidden)]
    const BANK: Bank;

    #[doc(hidden)]
    fn fits(ty: Option<Ty>) -> bool;

    #[doc(hidden)]
    fn into_result(self) -> Result<Self::Value, Error>;

    /// As [`Argument::word`].
    #[doc(hidden)]
    fn word(value: &mut Self::Value, thread: &Thread, ty: Option<Ty>, span: &mut [u64; 2]) -> Outcome<u64>;

    /// The word of a value that has a bank.
    #[doc(hidden)]
    fn number(value: &Self::Value) -> u64;
}

impl HostResult for () {
    type Value = ();
    const BANK: Bank = Bank::General;

    fn fits(ty: Option<Ty>) -> bool {
        ty.is_none()
    }

    #[inline(always)]
    fn into_result(self) -> Result<(), Error> {
        Ok(())
    }

    fn word((): &mut (), _: &Thread, _: Option<Ty>, _: &mut [u64; 2]) -> Outcome<u64> {
        Ok(0)
    }

    #[inline(always)]
    fn number((): &()) -> u64 {
        0
    }
}

impl<T: Argument + 'static> HostResult for T {
    type Value = T;
    const BANK: Bank = if T::IS_NUMBER { <T as Argument>::BANK } else { Bank::Unknown };

    fn fits(ty: Option<Ty>) -> bool {
        ty.is_some_and(|ty| <T as Argument>::fits(ty, Declaration::Import))
    }

    #[inline(always)]
    fn into_result(self) -> Result<T, Error> {
        Ok(self)
    }

    fn word(value: &mut T, thread: &Thread, ty: Option<Ty>, span: &mut [u64; 2]) -> Outcome<u64> {
        value.word(thread, ty, span)
    }

    #[inline(always)]
    fn number(value: &T) -> u64 {
        value.number()
    }
}

impl<T: HostResult, E: Into<Error> + 'static> HostResult for Result<T, E> {
    type Value = T::Value;
    const BANK: Bank = T::BANK;

    fn fits(ty: Option<Ty>) -> bool {
        T::fits(ty)
    }

    #[inline(always)]
    fn into_result(self) -> Result<T::Value, Error> {
        match self {
            Ok(value) => value.into_result(),
            Err(error) => Err(error.into()),
        }
    }

    fn word(value: &mut T::Value, thread: &Thread, ty: Option<Ty>, span: &mut [u64; 2]) -> Outcome<u64> {
        T::word(value, thread, ty, span)
    }

    #[inline(always)]
    fn number(value: &T::Value) -> u64 {
        T::number(value)
    }
}

/// The arguments of a call from compiled code, when all are numbers.
pub(crate) struct Registers {
    pub general: core::array::IntoIter<u64, GENERAL_REGISTERS>,
    pub float: core::array::IntoIter<f64, 8>,
}

impl Registers {
    #[inline(always)]
    fn next(&mut self, bank: Bank) -> u64 {
        if bank == Bank::Float { self.float.next().map(f64::to_bits) } else { self.general.next() }.unwrap_or(0)
    }
}

/// A closure that [`Runtime::define`](crate::Runtime::define) takes.
///
/// It has up to eight [`HostParameter`]s, each with its type written out, and a [`HostResult`]. Before those it may take
/// a `&`[`Context`], to call back into the guest. `Marker` is inferred.
pub trait HostFunction<Marker>: Send + Sync {
    /// The result's bank, if that and all the arguments are numbers in [`Registers`].
    #[doc(hidden)]
    const DIRECT: Option<Bank>;

    #[doc(hidden)]
    fn types() -> &'static str;

    #[doc(hidden)]
    fn fits(parameters: Parameters, result: Option<Ty>) -> bool;

    #[doc(hidden)]
    fn call(&self, fitting: Fitting<'_, Self>) -> Outcome<u64>;

    /// # Safety
    /// It is direct, the registers are those of a signature that fits, and the thread is blocked.
    #[doc(hidden)]
    unsafe fn call_directly(&self, thread: &Thread, registers: Registers) -> Result<u64, Error>;
}

const fn direct(parameters: &[Bank], result: Bank) -> Option<Bank> {
    let (mut rest, mut general) = (parameters, 0);
    while let [bank, others @ ..] = rest {
        match bank {
            Bank::General => general += 1,
            Bank::Float => {}
            Bank::Span | Bank::Unknown => return None,
        }
        rest = others;
    }
    if general <= GENERAL_REGISTERS && matches!(result, Bank::General | Bank::Float) { Some(result) } else { None }
}

/// Runs the host's code, blocked, and hands its result to the guest.
fn run<R: HostResult>(fitting: Fitting<'_, R>, closure: impl FnOnce() -> R) -> Outcome<u64> {
    let (call, mut span) = (fitting.call(), [0; 2]);
    let thread = call.thread;
    let mut result = threads::blocked(thread, || without_unwinding(|| closure().into_result()));
    if threads::has_ended(thread.vm) {
        return Err(Abrupt::Exit);
    }
    let value = result.as_mut().map_err(|error| abrupt_for(thread, error))?;
    let word = R::word(value, thread, call.signature.result.map(|result| result.ty), &mut span)?;
    if let Some(Storage::Struct(layout)) = call.signature.result.map(|result| result.storage) {
        // SAFETY: the result fits the signature, so the word is the struct's address, and it has a place of its size.
        unsafe { call.result.copy_from(word as *const u8, layout.size as usize) };
    }
    Ok(word)
}

/// Marks the closures that take a context.
pub struct WithContext;

macro_rules! host_functions {
    ($(($($value:ident $type:ident),*))*) => {$(
        host_functions!(@one () () () $($value $type)*);
        host_functions!(@one (WithContext) (&Context<'_>) (context) $($value $type)*);
    )*};
    (@one ($($marker:ident)?) ($($context_type:ty)?) ($($context:ident)?) $($value:ident $type:ident)*) => {
        // The first bound infers the parameters' types, and the second keeps their borrows inside the call.
        impl<Closure, R: HostResult, $($type: HostParameter),*> HostFunction<(fn($($type),*) -> R, $($marker)?)> for Closure
        where
            Closure: Fn($($context_type,)? $($type),*) -> R + Send + Sync,
            Closure: for<'c> Fn($($context_type,)? $($type::Of<'c>),*) -> R,
        {
            const DIRECT: Option<Bank> = direct(&[$($type::BANK),*], R::BANK);

            fn types() -> &'static str {
                core::any::type_name::<fn($($type),*) -> R>()
            }

            fn fits(parameters: Parameters, result: Option<Ty>) -> bool {
                let rest = Some(parameters);
                $(let rest = rest.and_then(|rest| rest.skip($type::width(rest)?));)*
                rest.is_some_and(|rest| rest.types.is_empty()) && R::fits(result)
            }

            fn call(&self, fitting: Fitting<'_, Self>) -> Outcome<u64> {
                let call = fitting.call();
                $(let $context = Context::lent(call.thread);)?
                // SAFETY: the closure fits the signature, so each parameter in turn fits the next arguments.
                $(let $value = $type::take(unsafe { Fitting::new(call) })?;)*
                // SAFETY: and its result fits the signature's.
                run(unsafe { Fitting::<R>::new(call) }, || host_functions!(@apply self $($context)?; $($value $type)*))
            }

            #[inline(always)]
            #[allow(unused_mut, unused_variables)]
            unsafe fn call_directly(&self, thread: &Thread, mut registers: Registers) -> Result<u64, Error> {
                $(let $context = Context::lent(thread);)?
                // SAFETY: the signature fits, so the next register of this bank holds the parameter's number.
                $(let $value = $type::from_register(thread, unsafe { Word::new(registers.next($type::BANK)) });)*
                let result: R = host_functions!(@apply self $($context)?; $($value $type)*);
                result.into_result().map(|value| R::number(&value))
            }
        }
    };
    // With two `Fn` bounds in sight a call would be ambiguous, so a function with one makes it.
    (@apply $closure:ident $($context:ident)?; $($value:ident $type:ident)*) => {{
        #[inline(always)]
        #[allow(clippy::too_many_arguments)]
        fn apply<R, $($type),*>(
            closure: impl Fn($(host_functions!(@context $context),)? $($type),*) -> R,
            $($context: &Context<'_>,)?
            $($value: $type),*
        ) -> R {
            closure($($context,)? $($value),*)
        }
        apply($closure, $(&$context,)? $($value),*)
    }};
    (@context $context:ident) => { &Context<'_> };
}

host_functions! {
    ()
    (a A)
    (a A, b B)
    (a A, b B, c C)
    (a A, b B, c C, d D)
    (a A, b B, c C, d D, e E)
    (a A, b B, c C, d D, e E, f F)
    (a A, b B, c C, d D, e E, f F, g G)
    (a A, b B, c C, d D, e E, f F, g G, h H)
}
