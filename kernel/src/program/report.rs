//! Tells why a stopped program ended, and where its threads were.

use super::{ExitReason, INSPECTOR, inspector};
use crate::arch::{self, clock};
use crate::console::{self, Writer, kept};
use crate::diagnostics::call_tree::Node;
use crate::sched::threads::{self, Stopped};
use cilica_wire::{MAX_PAYLOAD, Message};
use core::fmt::{self, Write};
use core::sync::atomic::{AtomicBool, Ordering::Acquire, Ordering::Release};
use runtime_core::{Priority, Stream, ThreadId};

const MAX_FRAMES: usize = 48;
const MAX_THREADS: usize = 8;
const STACK: usize = 256 * 1024;
const TIMEOUT: u64 = 4 * clock::SECOND;
const PROFILE_TIMEOUT: u64 = 120 * clock::SECOND;
const MAX_NAME: usize = 512;

/// Stops the program's threads, and prints a report unless it exited normally.
pub fn stop_and_report(reason: ExitReason, has_all_frames: bool) {
    if reason.is_hang() {
        kept::with(|kept| kept.transcript.begin_report(clock::now()));
    }
    match reason {
        ExitReason::Watchdog => console::note(format_args!("error: the program did not feed the watchdog")),
        ExitReason::NotConfirmed => console::note(format_args!("error: the update did not confirm itself in time")),
        _ => {}
    }
    let is_explained = AtomicBool::new(false);
    let helper = match inspector() {
        Some(inspector) if reason.is_hang() => run_with_timeout(TIMEOUT, &|| {
            let is_whole = inspector.write_dump(&mut Writer(Stream::Error), has_all_frames);
            is_explained.store(is_whole == Ok(true) && !has_all_frames, Release);
        }),
        _ => None,
    };
    threads::stop_program();
    if is_explained.load(Acquire) {
        return;
    }
    let explain = || _ = print(reason, helper, &mut Writer(Stream::Error));
    if !matches!(reason, ExitReason::Exit(_) | ExitReason::Signal(_)) && run_with_timeout(TIMEOUT, &explain).is_none() {
        // With no memory for another thread, addresses must do.
        INSPECTOR.with(|inspector| *inspector = None);
        explain();
    }
}

pub fn send_counters(reason: ExitReason) {
    let Some(inspector) = inspector().filter(|_| console::is_framed()) else { return };
    let send =
        || inspector.counters(&mut |name, value| console::send(Message::Counter { value, name: name.as_bytes() }));
    // A program that ended by itself has no thread that was stopped halfway.
    if matches!(reason, ExitReason::Exit(_)) || run_with_timeout(TIMEOUT, &send).is_none() {
        send();
    }
}

pub fn send_record() {
    /// Gathers the many short pieces of text into full frames.
    struct Frames(heapless::Vec<u8, MAX_PAYLOAD>);

    impl Write for Frames {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            for byte in text.bytes() {
                if self.0.is_full() {
                    console::send(Message::Record { bytes: &core::mem::take(&mut self.0) });
                }
                _ = self.0.push(byte);
            }
            Ok(())
        }
    }

    let Some(inspector) = inspector().filter(|_| console::is_framed()) else { return };
    run_with_timeout(PROFILE_TIMEOUT, &|| {
        let mut frames = Frames(heapless::Vec::new());
        _ = inspector.write_record(&mut frames);
        console::send(Message::Record { bytes: &frames.0 });
    });
}

pub fn send_profile(nodes: &[Node]) {
    let send = |(index, &Node { address, parent, samples }): (usize, &Node)| {
        let mut name = heapless::String::<MAX_NAME>::new();
        if !arch::kernel_code().contains(&address) {
            inspector().and_then(|inspector| inspector.describe_code(address, &mut name));
        }
        console::send(Message::ProfileNode {
            index: index as u32,
            parent,
            samples,
            address: address as u64,
            name: name.as_bytes(),
        });
    };
    run_with_timeout(PROFILE_TIMEOUT, &|| {
        nodes.iter().enumerate().filter(|(_, node)| node.address != 0).for_each(send)
    });
}

/// Asking the program anything may need a lock that a stopped thread holds, or data that a crash ruined. So `work` runs
/// on another thread, which the supervisor can abandon. The program's threads are stopped afterwards.
fn run_with_timeout(timeout_ns: u64, work: &(dyn Fn() + Sync)) -> Option<ThreadId> {
    type Job<'w> = (&'w (dyn Fn() + Sync), AtomicBool);
    unsafe fn entry(job: usize) {
        // SAFETY: `run_with_timeout` stops this thread before the job goes.
        let (work, is_done) = unsafe { &*(job as *const Job) };
        work();
        is_done.store(true, Release);
        super::wake_supervisor();
    }

    let job: Job = (work, AtomicBool::new(false));
    // SAFETY: `entry` gets what it expects.
    let helper = unsafe { threads::spawn(STACK, Priority::Highest, entry, &raw const job as usize) }?;
    let deadline = clock::now() + timeout_ns;
    while !job.1.load(Acquire) && clock::now() < deadline {
        threads::park(Some(deadline.saturating_sub(clock::now())));
    }
    threads::stop_program();
    Some(helper)
}

/// `helper` is a thread of the kernel's, to be left out.
fn print(reason: ExitReason, helper: Option<ThreadId>, out: &mut Writer) -> fmt::Result {
    let mut stopped = (0..).map_while(threads::stopped);
    let ExitReason::Crash { thread, cause } = reason else {
        let running = stopped.filter(|thread| !thread.was_parked && Some(thread.id) != helper);
        for thread in running.take(MAX_THREADS) {
            writeln!(out, "Machine code of a running thread:")?;
            print_frames(&thread, out)?;
        }
        return Ok(());
    };
    let thread = stopped.find(|stopped| stopped.id == thread).ok_or(fmt::Error)?;
    if let Some(cause) = cause {
        let overflowed = cause.accessed().is_some_and(|address| thread.stack_guard.contains(&address));
        writeln!(out, "{} {cause}.", if overflowed { "Stack overflow:" } else { "Fatal error:" })?;
    }
    print_frames(&thread, out)
}

fn print_frames(thread: &Stopped, out: &mut Writer) -> fmt::Result {
    let is_code = |pc| arch::kernel_code().contains(&pc) || crate::memory::is_generated_code(pc);
    let Stopped { context, stack, .. } = thread;
    // After a jump to a bad address, only the link register knows where it came from.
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
        let line = alloc::format!("   at kernel code ({pc:#x})\n");
        kept::with(|kept| kept.transcript.add_error(line.as_bytes(), clock::now()));
        console::send(Message::KernelFrame { address: pc as u64 });
        return Ok(());
    }
    out.write_str("   at ")?;
    inspector()
        .and_then(|inspector| inspector.describe_code(pc, out))
        .unwrap_or_else(|| out.write_str("unknown code"))?;
    writeln!(out, " ({pc:#x})")
}
