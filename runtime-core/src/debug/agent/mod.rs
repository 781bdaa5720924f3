//! The thread that serves a debugger.

mod requests;

use super::shown::Shown;
use super::watch::{self, Shared, Watch};
use crate::stack;
use crate::state::Thread;
use crate::threads::{self, Stopped};
use cilica_base::{Fallible, Lock};
use cilica_debug::{Cause, Encoded, MAX_MESSAGE, REFUSED, Request, SUCCEEDED, Stop, Writer};
use core::fmt::Write;

/// The host's end of the line to a debugger. See [`Runtime::serve_debugger`](crate::Runtime::serve_debugger).
///
/// Requests and replies are messages of at most 2,048 bytes, which the host carries whole and once each. All three methods
/// are called on the serving thread, at times while the program is stopped, so none may call into the runtime.
pub trait DebugLink {
    /// Takes the next request if one has arrived, and gives its length. It does not wait: when one arrives, the host
    /// [unparks](crate::Threads::unpark) the serving thread.
    fn receive(&self, request: &mut [u8]) -> Option<usize>;

    /// Answers the latest request.
    fn reply(&self, reply: &[u8]);

    /// The whole program has stopped, which the debugger must be told, or it runs again.
    fn set_stopped(&self, is_stopped: bool);
}

struct Agent<'a> {
    thread: &'a Thread,
    link: &'a dyn DebugLink,
    shared: &'static Lock<'static, Shared>,
    shown: Shown<'a>,
    /// How long the debugger may be silent, and when it last was not.
    patience_ns: Option<u64>,
    heard_at: u64,
    is_paused: bool,
    /// It keeps the program stopped between requests.
    is_holding: bool,
}

enum Event {
    /// Of this length.
    Request(usize),
    /// A thread has stopped.
    Posted,
    /// The debugger has vanished, or the program has ended.
    Gone,
}

/// Returns when the program has ended.
pub(crate) fn serve(thread: &Thread, link: &dyn DebugLink) -> Fallible<()> {
    let vm = thread.vm;
    let (shared, arena) = (watch::become_agent(vm)?, vm.memory.scratch());
    let shown = Shown::new(vm, &arena);
    let mut agent =
        Agent { thread, link, shared, shown, patience_ns: None, heard_at: 0, is_paused: false, is_holding: false };
    let mut request = [0; MAX_MESSAGE];
    let work = || {
        while !threads::has_ended(vm) {
            let event = threads::blocked(thread, || agent.next_event(&mut request));
            threads::with_others_stopped(thread, |world| agent.attend(world, event, &mut request));
        }
    };
    // SAFETY: the agent runs no managed code, and uses objects only while no other thread can collect.
    unsafe { stack::holding_only(thread, 0, work) };
    Ok(())
}

impl Agent<'_> {
    /// It answers a request for the status by itself, since that needs no thread to stop.
    fn next_event(&mut self, request: &mut [u8]) -> Event {
        let vm = self.thread.vm;
        loop {
            if !self.is_holding && self.shared.lock().posted.is_some() {
                return Event::Posted;
            }
            let now = vm.platform.monotonic_ns();
            let time_left = self.patience_ns.map(|patience| (self.heard_at + patience).saturating_sub(now));
            match self.link.receive(request) {
                _ if threads::has_ended(vm) => return Event::Gone,
                None if time_left == Some(0) => return Event::Gone,
                None => vm.threads.park(time_left),
                Some(length) => {
                    self.heard_at = now;
                    if Request::read(&mut &request[..length]) != Some(Request::Status)
                        || !watch::is_debugger_attached(vm)
                    {
                        return Event::Request(length);
                    }
                    self.reply(|agent, out| {
                        out.push(&agent.stop());
                        Ok(())
                    });
                }
            }
        }
    }

    /// Handles the event, and then those that follow for as long as the program is to stay stopped.
    fn attend(&mut self, world: &Stopped, mut event: Event, request: &mut [u8]) {
        loop {
            match event {
                Event::Request(length) => self.reply(|agent, out| {
                    let mut bytes = &request[..length];
                    let request = Request::read(&mut bytes).filter(|_| bytes.is_empty());
                    agent.answer(world, request.ok_or("the request is damaged")?, out)
                }),
                Event::Posted => {}
                Event::Gone => self.detach(world),
            }
            let must_hold = self.is_paused || self.shared.lock().posted.is_some();
            if core::mem::replace(&mut self.is_holding, must_hold) != must_hold {
                self.link.set_stopped(must_hold);
            }
            if !must_hold {
                return self.shown.before_running();
            }
            event = self.next_event(request);
        }
    }

    fn reply(&mut self, work: impl FnOnce(&mut Self, &mut Writer<'_>) -> super::Answer<()>) {
        let mut buffer = [0; MAX_MESSAGE];
        let mut out = Writer::new(&mut buffer);
        out.push_bytes(&[SUCCEEDED]);
        if let Err(refusal) = work(self, &mut out) {
            out.clear();
            out.push_bytes(&[REFUSED]);
            // A reason that is too long keeps its start.
            _ = write!(out, "{refusal}");
        }
        self.link.reply(out.bytes());
    }

    /// Why the program is held, if it is.
    fn stop(&self) -> Option<Stop> {
        let posted = self.shared.lock().posted.map(|(stop, _)| stop);
        self.is_holding.then(|| posted.unwrap_or(Stop { thread: None, cause: Cause::Pause }))
    }

    /// The threads go on once the agent leaves the stop.
    fn release(&mut self) {
        let (vm, posted) = (self.thread.vm, self.shared.lock().posted.take());
        if let Some((_, exception)) = posted {
            exception.inspect(|&handle| vm.heap.free_handle(handle));
            watch::end_turn(vm, self.shared);
        }
        self.is_paused = false;
    }

    fn detach(&mut self, world: &Stopped) {
        if watch::change(self.thread.vm, self.shared, world, |watch| *watch = Watch::NOTHING).is_err() {
            // With no memory to restore their code, the watched methods stay slow, but stop no more.
            self.shared.lock().watch = Watch::NOTHING;
        }
        self.shown.clear();
        self.patience_ns = None;
        self.release();
    }
}
