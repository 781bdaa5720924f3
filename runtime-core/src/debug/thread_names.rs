//! What a stopped thread is called.

use super::record::{Record, thread_static};
use crate::objects::{ObjectExt, Utf16};
use crate::stack::{self, Reach};
use crate::state::Thread;
use core::fmt::{self, Display};

const MAX_NAME: usize = 100;

/// `Environment.CurrentManagedThreadId`, if the thread has been given one.
pub(super) fn managed_id(thread: &Thread) -> Option<i32> {
    let id = thread_static(thread, thread.vm.universe.overlay(), ["Cilica", "ThreadIds", "current"])?;
    Some(id.holder.read(4) as i32).filter(|&id| id != 0)
}

/// The name of its outermost method. A thread that runs no managed code has none.
pub(super) fn entry_point(thread: &Thread) -> Option<&'static str> {
    let mut name = None;
    stack::each_frame(thread, Reach::WholeStack, |frame| name = Some(frame.code.method.name));
    name
}

/// `Main thread`, or `Thread 4 "its name"`.
pub(super) fn name_of(thread: &Thread) -> impl Display {
    fmt::from_fn(move |f| {
        match (entry_point(thread), managed_id(thread)) {
            (Some("RunMain"), _) => f.write_str("Main thread"),
            (Some("RunFinalizers"), _) => f.write_str("Finalizer thread"),
            (_, Some(id)) => write!(f, "Thread {id}"),
            (_, None) => f.write_str("Thread"),
        }?;
        let path = ["System.Threading", "Thread", "t_currentThread"];
        let own = thread_static(thread, thread.vm.universe.core_library(), path).and_then(Record::within);
        own.and_then(|own| own.object("_name")).map_or(Ok(()), |name| {
            // SAFETY: the field holds a string.
            let units = unsafe { name.elements::<u16>() };
            write!(f, " \"{}\"", Utf16(&units[..units.len().min(MAX_NAME)]))
        })
    })
}
