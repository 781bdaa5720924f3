//! What compiled code asks of the runtime.

use super::marshal::{Next, enter_method};
use super::{stubs, to_runtime};
use crate::compiled::code::address::CodeAddress;
use crate::compiled::frames::context::{Context, LR};
use crate::compiled::frames::deopt::{Cause, deoptimize};
use crate::compiled::frames::innermost::InnermostContext;
use crate::compiled::frames::unwind::unwind_segment;
use crate::compiled::tiering::policy::stress_frames;
use crate::compiled::tiering::precompiled::leave_precompiled;
use crate::objects::{self, ObjectExt};
use crate::stack::{self, Activation};
use crate::state::Thread;
use crate::support::{Abrupt, FromBits, Outcome, ToBits, Unwind};
use crate::{exec, threads};
use cilica_codegen::{SLOW_ARGUMENTS, SLOW_RESULT, Stub};
use cilica_heap::Object;
use cilica_jit::ir::Helper;
use cilica_types::{Class, Dispatch, Fault, LoadError, Method, Ty};

/// What a veneer passes to [`stubs::enter_runtime`] in x17. Null stands for a call to the method in x9.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Request {
    Stub(Stub),
    /// A frame has returned into the shared blob, and x30 is just past its entry.
    BlobEntry,
    /// A host function has failed, and the first pass is over.
    Unwind(Unwind),
}

/// What a short way into Rust gives back in x0 and x1: the result, or else a request for the second pass.
#[repr(C)]
pub(crate) struct Return(u64, Option<&'static Request>);

impl Return {
    #[inline(always)]
    pub fn value(word: u64) -> Self {
        Self(word, None)
    }

    pub fn second_pass(unwind: Unwind) -> Self {
        let is_exit = unwind == Unwind::Exit;
        Self(0, Some(if is_exit { &Request::Unwind(Unwind::Exit) } else { &Request::Unwind(Unwind::Exception) }))
    }
}

/// Where a request's veneer branches to.
pub(crate) fn address_for(request: Request) -> usize {
    unsafe extern "C" fn move_bytes(destination: *mut u8, source: *const u8, size: usize) {
        // SAFETY: the guest vouches for its addresses.
        unsafe { destination.copy_from(source, size) }
    }
    unsafe extern "C" fn fill_bytes(destination: *mut u8, value: u32, size: usize) {
        // SAFETY: the guest vouches for its addresses.
        unsafe { destination.write_bytes(value as u8, size) }
    }
    extern "C" fn remainder_f32(left: f32, right: f32) -> f32 {
        libm::fmodf(left, right)
    }
    extern "C" fn remainder_f64(left: f64, right: f64) -> f64 {
        libm::fmod(left, right)
    }
    (match request {
        Request::Stub(Stub::Call(Helper::MoveBytes)) => move_bytes as *const (),
        Request::Stub(Stub::Call(Helper::MoveReferences)) => stubs::move_references as *const (),
        Request::Stub(Stub::Call(Helper::FillBytes)) => fill_bytes as *const (),
        Request::Stub(Stub::Call(Helper::RemainderF32)) => remainder_f32 as *const (),
        Request::Stub(Stub::Call(Helper::RemainderF64)) => remainder_f64 as *const (),
        // These never return, and the second pass needs a whole context.
        Request::Stub(Stub::Call(Helper::Throw | Helper::Rethrow | Helper::Resume | Helper::Fail)) => {
            stubs::enter_runtime as *const ()
        }
        Request::Stub(Stub::Call(_)) => to_runtime::enter_helper as *const (),
        _ => stubs::enter_runtime as *const (),
    }) as usize
}

/// Returns where compiled code goes on.
///
/// # Safety
/// Only [`stubs::enter_runtime`] calls this.
pub(crate) unsafe extern "C" fn serve(
    context: *mut Context,
    request: Option<&Request>,
    thread: &Thread,
) -> CodeAddress {
    stack::with_activation(thread, Activation::Compiled(context), || {
        // SAFETY: the stub has just stored the context, above this frame, for this request.
        let (context, mut next) = unsafe {
            let context = InnermostContext::new(context);
            let next = match request {
                None => enter_method(thread, context),
                Some(&Request::Stub(stub)) => serve_stub(thread, context, stub),
                Some(&Request::Unwind(unwind)) => Err(unwind),
                Some(Request::BlobEntry) => {
                    context.with(|context| context.x[LR] -= 4);
                    deoptimize(thread, context, Cause::Return)
                }
            };
            (context, next)
        };
        loop {
            match next {
                Ok(address) => break address,
                Err(unwind) => next = unwind_segment(thread, context, unwind),
            }
        }
    })
}

/// # Safety
/// The context is that of a call to this stub.
#[inline(never)]
unsafe fn serve_stub(thread: &Thread, context: InnermostContext<'_>, stub: Stub) -> Next {
    let slow = context.with(|context| [*context.word(SLOW_ARGUMENTS[0]), *context.word(SLOW_ARGUMENTS[1])]);
    match stub {
        Stub::Call(Helper::Resume) => {
            let [exception, declined] = context.with(|context| [context.x[0], context.x[1]]);
            // SAFETY: that helper takes an exception.
            return Err(exec::resume_unwinding(thread, unsafe { Object::from_bits(exception) }, declined as usize));
        }
        Stub::Call(helper) => {
            let [first, second] = context.with(|context| [context.x[0], context.x[1]]);
            // SAFETY: those registers hold what the helper takes.
            let result = unsafe { call_helper(thread, helper, first, second) }?;
            context.with(|context| context.x[0] = result);
        }
        Stub::Slow(helper) => {
            // SAFETY: as above.
            let result = unsafe { call_helper(thread, helper, slow[0], slow[1]) }?;
            context.with(|context| *context.word(SLOW_RESULT) = result);
        }
        Stub::Throw(fault) => return Err(exec::raise(thread, fault.into())),
        Stub::Poll => {
            exec::require_stack_down_to(thread, context.with(|context| context.sp))?;
            // SAFETY: at a poll, the frame's stack map lists every reference.
            unsafe { stack::holding_only(thread, 0, || threads::poll(thread)) }?;
            stress_frames(thread, context.segment());
        }
        Stub::CheckStack if !stack::has_stack_down_to(thread, slow[0] as usize) => {
            return Err(exec::stack_overflow(thread));
        }
        Stub::CheckStack => {}
        Stub::Deoptimize => return deoptimize(thread, context, Cause::Guard),
        Stub::DeoptimizeOnReturn => return deoptimize(thread, context, Cause::Return),
    }
    Ok(context.return_address())
}

/// # Safety
/// The arguments are those that the helper takes.
#[inline(never)]
pub(super) unsafe fn call_helper(thread: &Thread, helper: Helper, first: u64, second: u64) -> Result<u64, Unwind> {
    // SAFETY: as above.
    unsafe { run_helper(thread, helper, first, second) }.map_err(|abrupt| exec::raise(thread, abrupt))
}

/// # Safety
/// As for [`call_helper`].
unsafe fn run_helper(thread: &Thread, helper: Helper, first: u64, second: u64) -> Outcome<u64> {
    // SAFETY: each arm reads the arguments as the types that its helper declares.
    unsafe {
        let object = || Option::<Object>::from_bits(first).ok_or(Fault::NullReference);
        Ok(match helper {
            Helper::Throw => return Err(Abrupt::Throw(object()?)),
            Helper::Rethrow => return Err(Abrupt::Rethrow(object()?)),
            Helper::Fail => return Err((*(first as *const LoadError)).into()),
            Helper::New => {
                stack::holding_only(thread, 0, || objects::new_object(thread, <&Class>::from_bits(first)))?.to_bits()
            }
            Helper::NewArray => stack::holding_only(thread, 0, || {
                objects::new_array(thread, <&Class>::from_bits(first), second as i64)
            })?
            .to_bits(),
            Helper::InitClass => exec::initialize(thread, Ty::from_bits(first))?.to_bits(),
            Helper::ThreadStatics => objects::thread_statics(thread, Ty::from_bits(first))?.to_bits(),
            Helper::TypeObjectOf => objects::type_object(thread.vm, object()?.class().ty)?.to_bits(),
            Helper::FindMethod => {
                let method = Method::from_bits(second);
                exec::find_target(thread, object()?, method.dispatch()?.unwrap_or(Dispatch { method, slot: None }))?
                    .to_bits()
            }
            Helper::Hot => {
                leave_precompiled(thread, Method::from_bits(first));
                0
            }
            Helper::IsInstance => {
                if exec::is_instance(thread, object()?, Ty::from_bits(second))? {
                    first
                } else {
                    0
                }
            }
            Helper::CheckCast => exec::check_cast(thread, object()?, Ty::from_bits(second))?.to_bits(),
            Helper::CheckUnbox => exec::check_unbox(thread, object()?, Ty::from_bits(second))?.to_bits(),
            Helper::CheckStore => exec::check_store(thread, object()?, Object::from_bits(second))?.to_bits(),
            Helper::Resume
            | Helper::MoveBytes
            | Helper::MoveReferences
            | Helper::FillBytes
            | Helper::RemainderF32
            | Helper::RemainderF64 => {
                unreachable!("{helper:?} has its own way in")
            }
        })
    }
}
