//! What running managed code means in any tier: calls, exceptions, type tests and static constructors.

mod calls;
mod casts;
mod exceptions;
mod hooks;
mod initialization;
mod methods;
mod overflow;
mod questions;
mod record;
mod trace;
mod unhandled;

pub(crate) use calls::{Called, call, call_unless_interpreted, invoke};
#[cfg(compiled_code)]
pub(crate) use calls::{call_interpreted, call_native_inline, escaping};
pub(crate) use casts::{check_cast, check_store, check_unbox, find_target, is_instance};
pub(crate) use exceptions::{fault_with, raise, resume_unwinding};
pub(crate) use hooks::{Hooks, call_hook, enter_hook};
pub(crate) use initialization::{ConstructorWaits, initialize, initialize_user_modules};
pub(crate) use methods::{Body, MethodState, method_state, method_state_at_safepoint};
pub(crate) use overflow::{require_stack_down_to, stack_overflow};
pub(crate) use record::write_record;
pub(crate) use trace::current_trace;
pub(crate) use unhandled::report_unhandled;
