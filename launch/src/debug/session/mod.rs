//! One program under the debugger: running it, stopping it, and its end.

mod stacks;
mod variables;

use super::board::{self, Board};
use super::breakpoints::Breakpoints;
use super::editor::{self, Fields, First};
use super::program::Program;
use super::start::{Launched, Target};
use super::values::{Inspector, Types};
use crate::Front;
use anyhow::{Context, Result, bail, ensure};
use cilica_debug::{Cause, Location, Request, StepKind, Stop, ThreadId, Thrown, VERSION};
use cilica_wire::{Message, TIMED_OUT};
use serde_json::{Value as Json, json};
use stacks::Stacks;
use std::time::{Duration, Instant};
use variables::References;

/// How long the board is listened to before the editor is again.
const TURN: Duration = Duration::from_millis(5);
/// How long a program that is being ended gets to write its disk.
const LAST_WRITES: Duration = Duration::from_secs(5);
const SIGTERM: u8 = 15;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// A launched program waits for the editor's configuration.
    Starting,
    Running,
    Stopped(Stop),
    Ended,
}

pub struct Session {
    board: Board,
    program: Program,
    launched: Option<Launched>,
    patience: Option<Duration>,
    first: First,
    state: State,
    is_just_my_code: bool,
    /// The editor only wants the program run.
    is_only_running: bool,
    /// The next step to end is the one to the program's first statement.
    stops_at_entry: bool,
    has_timed_out: bool,
    breakpoints: Breakpoints,
    types: Types,
    stacks: Stacks,
    references: References,
    /// The thread that the editor last asked to pause.
    pausing: Option<ThreadId>,
}

impl Session {
    pub fn new(
        Target { board, program, launched, patience }: Target,
        configuration: &Json,
        first: First,
    ) -> Result<Self> {
        let mut this = Self {
            state: if launched.is_some() { State::Starting } else { State::Running },
            board,
            program,
            launched,
            patience,
            first,
            is_just_my_code: configuration.flag("justMyCode", true)?,
            is_only_running: configuration.flag("noDebug", false)?,
            stops_at_entry: configuration.flag("stopOnEntry", false)?,
            has_timed_out: false,
            breakpoints: Breakpoints::default(),
            types: Types::default(),
            stacks: Stacks::default(),
            references: References::default(),
            pausing: None,
        };
        let patience_ms = patience.map(|patience| patience.as_millis() as u32);
        this.board.ask(Request::Attach { version: VERSION, patience_ms })?;
        this.stop_at_exceptions(&["unhandled"])?;
        if this.state == State::Starting {
            this.board.ask(Request::Pause)?;
        }
        Ok(this)
    }

    pub fn answer(&mut self, command: &str, arguments: &Json) -> Result<Json> {
        let done = |result: Result<()>| result.map(|()| Json::Null);
        match command {
            "configurationDone" => done(self.start()),
            "setBreakpoints" => self.breakpoints.set(&mut self.board, &mut self.program, arguments, self.first),
            "setExceptionBreakpoints" => done(self.stop_at_exceptions(&arguments.texts("filters")?)),
            "threads" => self.threads(),
            "pause" => done(self.pause(arguments)),
            "continue" => self.stop().and_then(|_| self.resume(false)).map(|()| json!({ "allThreadsContinued": true })),
            "next" => done(self.step(arguments, StepKind::Over)),
            "stepIn" => done(self.step(arguments, StepKind::In)),
            "stepOut" => done(self.step(arguments, StepKind::Out)),
            "stackTrace" => self.stack_trace(arguments),
            "scopes" => self.scopes(arguments),
            "variables" => self.variables(arguments),
            "evaluate" => self.evaluate(arguments),
            "setVariable" => self.set_variable(arguments),
            "setExpression" => self.set_expression(arguments),
            "exceptionInfo" => self.exception_info(),
            "launch" | "attach" | "initialize" => bail!("the session has a program already"),
            _ => bail!("`{command}` is not supported"),
        }
    }

    fn inspector(&mut self) -> Inspector<'_> {
        Inspector { board: &mut self.board, program: &self.program, types: &mut self.types }
    }

    fn stop(&self) -> Result<Stop> {
        match self.state {
            State::Stopped(stop) => Ok(stop),
            State::Ended => bail!("the program has ended"),
            _ => bail!("the program is not stopped"),
        }
    }

    fn stop_at_exceptions(&mut self, filters: &[&str]) -> Result<()> {
        if let Some(unknown) = filters.iter().find(|filter| !["all", "unhandled"].contains(filter)) {
            bail!("there is no exception filter `{unknown}`");
        }
        let thrown = match (filters.contains(&"all"), self.is_just_my_code) {
            (false, _) => Thrown::Never,
            (true, true) => Thrown::InOwnCode,
            (true, false) => Thrown::Anywhere,
        };
        let own =
            board::encode(self.program.own_modules(self.is_just_my_code)).context("there are too many assemblies")?;
        let unhandled = filters.contains(&"unhandled");
        self.board.ask(Request::Configure { thrown, unhandled, own_modules: board::list(&own)? }).map(drop)
    }

    fn start(&mut self) -> Result<()> {
        if self.state != State::Starting {
            self.stops_at_entry = false;
            return Ok(());
        }
        if self.is_only_running {
            self.state = State::Running;
            return self.board.ask(Request::Detach).map(drop);
        }
        if self.stops_at_entry {
            self.board.ask(Request::Step { thread: None, frame: 0, kind: StepKind::In })?;
        }
        self.resume(self.stops_at_entry)
    }

    fn pause(&mut self, arguments: &Json) -> Result<()> {
        self.pausing = arguments.optional_number("threadId")?.and_then(|id| self.stacks.thread(id).ok());
        if self.state == State::Running { self.board.ask(Request::Pause).map(drop) } else { Ok(()) }
    }

    fn resume(&mut self, keeps_step: bool) -> Result<()> {
        self.board.ask(Request::Resume { keeps_step })?;
        self.state = State::Running;
        self.stacks.forget_frames();
        self.references.forget_frames();
        Ok(())
    }

    fn step(&mut self, arguments: &Json, kind: StepKind) -> Result<()> {
        self.stop()?;
        let thread = self.stacks.thread(arguments.number("threadId")?)?;
        // A thread that is in none of the user's methods steps to the next one that it runs.
        let (frame, kind) = self.own_frame(thread)?.map_or((0, StepKind::In), |frame| (frame.index, kind));
        self.board.ask(Request::Step { thread: Some(thread), frame, kind })?;
        self.resume(true)
    }

    /// Listens to the board for a moment, and tells the editor what has happened.
    pub fn attend(&mut self, front: &dyn Front) {
        if self.state == State::Ended {
            return std::thread::sleep(TURN);
        }
        let result = self.poll();
        if let Some(status) = self.board.status {
            if let Some(Err(error)) = self.launched.take().map(|it| it.prepared.report(front, &self.board.console)) {
                editor::note(format_args!("error: {error:#}"));
            }
            editor::event("exited", json!({ "exitCode": if self.has_timed_out { TIMED_OUT } else { status } }));
        } else if let Err(error) = result {
            editor::note(format_args!("error: {error:#}"));
        } else {
            return;
        }
        self.state = State::Ended;
        editor::event("terminated", Json::Null);
    }

    fn poll(&mut self) -> Result<()> {
        let deadline =
            self.launched.as_mut().and_then(|it| it.deadline.take_if(|deadline| Instant::now() >= *deadline));
        if deadline.is_some() {
            editor::note("error: the program did not end in time");
            (self.has_timed_out, self.is_only_running) = (true, true);
            _ = self.board.ask(Request::Detach);
            self.board.send(Message::TimeOut {});
        }
        if !self.board.has_news {
            self.board.listen(TURN)?;
        }
        // Asking now and then keeps the session alive, and makes up for news that the line has lost.
        let is_due =
            self.patience.is_some_and(|patience| self.board.asked_at.elapsed() > patience.min(LAST_WRITES) / 5);
        if (std::mem::take(&mut self.board.has_news) || is_due)
            && !self.is_only_running
            && let Some(stop) = self.board.ask_for::<Option<Stop>>(Request::Status)?
            && self.state == State::Running
        {
            self.state = State::Stopped(stop);
            return self.report(stop);
        }
        Ok(())
    }

    /// Tells the editor of a stop, unless the program should not have made it.
    fn report(&mut self, Stop { thread, cause }: Stop) -> Result<()> {
        let thread = thread.map_or_else(|| self.paused_thread(), |thread| Ok(Some(thread)))?;
        let mut body = match (cause, thread) {
            (Cause::Statement { breakpoint, ends_step }, Some(thread)) => {
                let hits = breakpoint.map_or(Ok(Vec::new()), |location| self.hits(thread, location))?;
                let location = self.frame(thread, 0)?.map(|frame| frame.info.location);
                let is_passed = self.is_just_my_code && location.is_some_and(|at| self.program.is_stepped_through(at));
                match hits.is_empty() {
                    false => json!({ "reason": "breakpoint", "hitBreakpointIds": hits }),
                    true if !ends_step || is_passed => return self.resume(true),
                    true => json!({ "reason": if self.stops_at_entry { "entry" } else { "step" } }),
                }
            }
            (Cause::Thrown | Cause::Unhandled, _) => {
                let (name, message) = self.inspector().exception().unwrap_or_default();
                json!({ "reason": "exception", "text": format!("{name}: {message}") })
            }
            (Cause::Break, _) => json!({ "reason": "breakpoint", "description": "Paused at Debugger.Break" }),
            _ => json!({ "reason": "pause" }),
        };
        self.stops_at_entry = false;
        body["allThreadsStopped"] = true.into();
        if let Some(thread) = thread {
            body["threadId"] = self.stacks.number_of(thread).into();
        }
        editor::event("stopped", body);
        Ok(())
    }

    /// The ids of the breakpoints here whose conditions hold. One whose condition fails to give an answer counts too.
    fn hits(&mut self, thread: ThreadId, location: Location) -> Result<Vec<u32>> {
        let mut hits = Vec::new();
        for breakpoint in self.breakpoints.at(location) {
            if let Some(condition) = &breakpoint.condition {
                let frame = self.frame(thread, 0)?;
                match self.inspector().holds(condition, frame) {
                    Ok(false) => continue,
                    Ok(true) => {}
                    Err(error) => editor::note(format_args!("The breakpoint's condition failed: {error:#}")),
                }
            }
            hits.push(breakpoint.id);
        }
        Ok(hits)
    }

    fn exception_info(&mut self) -> Result<Json> {
        let cause = self.stop()?.cause;
        ensure!(matches!(cause, Cause::Thrown | Cause::Unhandled), "the program has not stopped for an exception");
        let (name, message) = self.inspector().exception()?;
        let mode = if cause == Cause::Thrown { "always" } else { "unhandled" };
        Ok(json!({ "exceptionId": name, "description": message, "breakMode": mode }))
    }

    /// By default a launched program ends, and one that was joined goes on.
    pub fn disconnect(&mut self, ends_program: Option<bool>) {
        if self.state == State::Ended {
            return;
        }
        if ends_program.unwrap_or(self.launched.is_some()) {
            // The second ends even a program that listens.
            (0..2).for_each(|_| self.board.send(Message::Signal { number: SIGTERM }));
            let deadline = Instant::now() + LAST_WRITES;
            while self.board.status.is_none() && Instant::now() < deadline && self.board.listen(TURN).is_ok() {}
            self.state = State::Ended;
        } else {
            _ = self.board.ask(Request::Detach);
            self.is_only_running = true;
        }
    }

    /// An emulator ends with this process, so one whose program was left running is waited for.
    pub fn await_end(&mut self, front: &dyn Front) {
        while self.launched.is_some() && self.state != State::Ended {
            self.attend(front);
        }
    }
}
