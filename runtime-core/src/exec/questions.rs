//! What loading must ask the program: which assembly a name stands for, and the parts of dynamic code that it has yet to
//! give.
//!
//! Loading runs no managed code, since the compiler loads too. It fails with [a question](LoadError::is_question)
//! instead. A thread that may run managed code has that answered here, and tries again.

use super::hooks::call_hook;
use crate::state::{HAS_DYNAMIC_CODE, Thread};
use crate::support::{Abrupt, Outcome};
use cilica_interface::hooks;
use cilica_metadata::RowId;
use cilica_types::LoadError;

/// `attempt` has failed with `abrupt`. Repeats it for as long as it fails with a question that the program answers.
#[cold]
pub(crate) fn retry_with_answers<T>(
    thread: &Thread,
    mut abrupt: Abrupt,
    attempt: &mut dyn FnMut() -> Outcome<T>,
) -> Outcome<T> {
    while let Abrupt::Error(error) = abrupt
        && HAS_DYNAMIC_CODE
        && error.is_question()
        && thread.tail_call.setting_aside(|| answer(thread, error))?
    {
        match attempt() {
            Ok(value) => return Ok(value),
            Err(next) => abrupt = next,
        }
    }
    Err(abrupt)
}

fn answer(thread: &Thread, question: LoadError) -> Outcome<bool> {
    match question {
        LoadError::AssemblyWanted(module, row) => call_hook(thread, hooks::ResolveRow, (module.index, row.token().0)),
        LoadError::TypeWanted(module, row) => call_hook(thread, hooks::ResolveRow, (module.index, row.token().0)),
        LoadError::BodyWanted(method) => call_hook(thread, hooks::ResolveBody, (method,)).map(|()| true),
        _ => Ok(false),
    }
}
