//! A debugger's requests, and dumps of a program that goes on.
//!
//! The runtime may take any time over either, or never answer. So each has a thread of the program's, which ends with it,
//! and the supervisor only passes messages. Those threads may be stopped anywhere, and therefore use no heap.

use super::{inspector, watchdog};
use crate::arch::Lock;
use crate::console;
use crate::sched::threads;
use cilica_wire::{MAX_PAYLOAD, Message};
use core::fmt;
use heapless::Vec;
use runtime_core::{DebugLink, Priority, ThreadId};

/// Addresses, not memory. The runtime loads types on these threads.
const STACK: usize = 1 << 20;
pub const NO_PROGRAM: &str = "no program is running";
const NO_THREAD: &str = "the board has no memory for another thread";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Arrived,
    Taken,
    Answered,
}

struct State {
    agent: Option<ThreadId>,
    /// The latest request's id. A repeated one is answered from the bytes.
    latest: Option<(u32, Progress)>,
    /// The request, and then its reply.
    bytes: Vec<u8, MAX_PAYLOAD>,
    awaits_debugger: bool,
    waiter: Option<ThreadId>,
    is_dumping: bool,
}

impl State {
    const NEW: Self =
        Self { agent: None, latest: None, bytes: Vec::new(), awaits_debugger: false, waiter: None, is_dumping: false };
}

static STATE: Lock<State> = Lock::new(State::NEW);

/// Comes before each program, when no thread of an earlier one is left.
pub fn reset(awaits_debugger: bool) {
    STATE.with(|state| *state = State { awaits_debugger, ..State::NEW });
    watchdog::pause(false);
}

/// Returns once a debugger holds the program, if the program is to wait for that.
pub fn await_debugger() {
    if STATE.with(|state| state.awaits_debugger) {
        let this = threads::current();
        STATE.with(|state| state.waiter = Some(this));
        console::send(Message::DebugEvent {});
        while STATE.with(|state| state.awaits_debugger) {
            threads::park(None);
        }
    }
}

fn spawn(entry: fn(usize), argument: usize) -> Result<ThreadId, &'static str> {
    inspector().ok_or(NO_PROGRAM)?;
    // SAFETY: the function is a safe one.
    unsafe { threads::spawn(STACK, Priority::Highest, entry, argument) }.ok_or(NO_THREAD)
}

/// Only the supervisor calls this.
pub fn request(id: u32, request: &[u8]) -> Result<(), &'static str> {
    fn serve(_: usize) {
        inspector().inspect(|inspector| inspector.serve_debugger(&Line));
        let unanswered = STATE.with(|state| {
            state.agent = None;
            state.latest.take().filter(|&(_, progress)| progress != Progress::Answered)
        });
        unanswered.inspect(|&(id, _)| console::send(Message::Failed { id, reason: b"the program cannot be debugged" }));
    }

    let request = Vec::from_slice(request).or(Err("the request is too long"))?;
    let (latest, agent) = STATE.with(|state| (state.latest, state.agent));
    match latest {
        Some((latest, Progress::Answered)) if latest == id => {
            console::send(Message::Done { id, bytes: &STATE.with(|state| state.bytes.clone()) });
        }
        // The runtime's next reply is to the request that it has.
        Some((_, Progress::Arrived | Progress::Taken)) => console::send(Message::Working { id }),
        _ => {
            let agent = agent.map_or_else(|| spawn(serve, 0), Ok)?;
            STATE.with(|state| {
                (state.agent, state.latest, state.bytes) = (Some(agent), Some((id, Progress::Arrived)), request)
            });
            threads::unpark(agent);
        }
    }
    Ok(())
}

struct Line;

impl DebugLink for Line {
    fn receive(&self, request: &mut [u8]) -> Option<usize> {
        STATE.with(|state| {
            state.latest.as_mut().filter(|(_, progress)| *progress == Progress::Arrived)?.1 = Progress::Taken;
            request[..state.bytes.len()].copy_from_slice(&state.bytes);
            Some(state.bytes.len())
        })
    }

    fn reply(&self, bytes: &[u8]) {
        let id = STATE.with(|state| {
            state.bytes = Vec::from_slice(bytes).ok()?;
            Some(state.latest.insert((state.latest?.0, Progress::Answered)).0)
        });
        id.inspect(|&id| console::send(Message::Done { id, bytes }));
    }

    fn set_stopped(&self, is_stopped: bool) {
        watchdog::pause(is_stopped);
        if is_stopped {
            console::send(Message::DebugEvent {});
            let waiter = STATE.with(|state| {
                state.awaits_debugger = false;
                state.waiter.take()
            });
            waiter.into_iter().for_each(threads::unpark);
        }
    }
}

/// Only the supervisor calls this.
pub fn start_dump(has_all_frames: bool) -> Result<(), &'static str> {
    fn dump(has_all_frames: usize) {
        let mut out = Frames(Vec::new());
        // The program stands still for as long as the line takes.
        let was_paused = watchdog::pause(true);
        inspector().inspect(|inspector| _ = inspector.write_dump(&mut out, has_all_frames != 0));
        watchdog::pause(was_paused);
        out.flush();
        STATE.with(|state| state.is_dumping = false);
        console::send(Message::Stacks { text: &[] });
    }

    if STATE.with(|state| core::mem::replace(&mut state.is_dumping, true)) {
        return Ok(());
    }
    spawn(dump, has_all_frames.into()).map(drop).inspect_err(|_| STATE.with(|state| state.is_dumping = false))
}

/// Gathers text into whole frames.
struct Frames(Vec<u8, MAX_PAYLOAD>);

impl Frames {
    fn flush(&mut self) {
        if !self.0.is_empty() {
            console::send(Message::Stacks { text: &self.0 });
        }
        self.0.clear();
    }
}

impl fmt::Write for Frames {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for byte in text.bytes() {
            if self.0.is_full() {
                self.flush();
            }
            _ = self.0.push(byte);
        }
        Ok(())
    }
}
