//! Tells why a stopped program ended, and where its threads were.

use super::{Ending, INSPECTOR};
use crate::arch::{self, clock};
use crate::console::{self, Writer};
use crate::threads::{self, Stopped};
use cilica_wire::Message;
use core::fmt::{self, Write};
use core::sync::atomic::{AtomicBool, Ordering::Acquire, Ordering::Release};
use runtime_core::{Priority, Stream};

const MAX_FRAMES: usize = 48;
const MAX_THREADS: usize = 64;
const STACK: usize = 256 * 1024;
const PATIENCE: u64 = 4 * clock::SECOND;

struct Job {
    ending: Ending,
    is_done: AtomicBool,
}

/// Naming a method may need a lock that a stopped thread holds, or data that the crash ruined. So another thread does
/// it, which the supervisor can abandon.
pub fn explain(ending: Ending) {
    unsafe fn entry(job: usize) {
        // SAFETY: `explain` stops this thread before the job goes.
        let job = unsafe { &*(job as *const Job) };
        _ = print(job.ending, &mut Writer(Stream::Error));
        job.is_done.store(true, Release);
        super::wake_supervisor();
    }

    if let Ending::Exit(_) = ending {
        return;
    }
    let job = Job { ending, is_done: AtomicBool::new(false) };
    // SAFETY: `entry` gets what it expects.
    if unsafe { threads::spawn(STACK, Priority::Normal, entry, &raw const job as usize) }.is_none() {
        INSPECTOR.with(|inspector| *inspector = None);
        _ = print(ending, &mut Writer(Stream::Error));
        return;
    }
    let deadline = clock::now() + PATIENCE;
    while !job.is_done.load(Acquire) && clock::now() < deadline {
        threads::park(Some(deadline.saturating_sub(clock::now())));
    }
    threads::stop_others();
}

fn print(ending: Ending, out: &mut Writer) -> fmt::Result {
    let mut stopped = (0..).map_while(threads::stopped);
    let Ending::Crash { thread, cause } = ending else {
        return stopped.take(MAX_THREADS).enumerate().try_for_each(|(index, thread)| {
            writeln!(out, "Thread {}:", index + 1)?;
            print_frames(&thread, out)
        });
    };
    let thread = stopped.find(|stopped| stopped.id == thread).ok_or(fmt::Error)?;
    if let Some(cause) = cause {
        let guard = thread.stack.start - thread.stack.len()..thread.stack.start;
        let overflowed = cause.accessed().is_some_and(|address| guard.contains(&address));
        writeln!(out, "{} {cause}.", if overflowed { "Stack overflow:" } else { "Fatal error:" })?;
    }
    print_frames(&thread, out)
}

fn print_frames(thread: &Stopped, out: &mut Writer) -> fmt::Result {
    let is_code = |pc| arch::kernel_code().contains(&pc) || crate::memory::is_generated_code(pc);
    let Stopped { context, stack, .. } = thread;
    // After a jump into the wild, only the link register knows where it came from.
    let jumped_from = (!is_code(context.pc)).then(|| context.link());
    // SAFETY: a stopped thread's stack stays mapped.
    let callers = jumped_from.into_iter().chain(unsafe { arch::callers(context.frame_pointer(), stack.clone()) });
    let frames = [context.pc].into_iter().chain(callers.map(|return_address| return_address.wrapping_sub(4)));
    frames.take(MAX_FRAMES).try_for_each(|pc| print_frame(pc, out))
}

fn print_frame(pc: usize, out: &mut Writer) -> fmt::Result {
    if arch::kernel_code().contains(&pc) {
        if !console::is_framed() {
            return writeln!(out, "   at kernel code ({pc:#x})");
        }
        console::send(Message::KernelFrame { address: pc as u64 });
        return Ok(());
    }
    out.write_str("   at ")?;
    let inspector = INSPECTOR.with(|inspector| *inspector);
    inspector
        .and_then(|inspector| inspector.0.describe_code(pc, out))
        .unwrap_or_else(|| out.write_str("unknown code"))?;
    writeln!(out, " ({pc:#x})")
}
