//! Which program runs next and when: slots, trials, crash records and restarts.

use super::{Origin, Plan, Supervisor};
use crate::arch::{clock, power};
use crate::console::{self, kept};
use crate::memory::Block;
use crate::program::policy::{self, Ending, Next};
use crate::program::store::Status;
use crate::program::{ExitReason, Settings, StartReason, end, watchdog};
use alloc::{format, vec::Vec};
use cilica_metadata::image::{Image, format::header};
use cilica_system::Errno;
use cilica_wire::{CrashCause, CrashRecord, FATAL};

const TRIAL_SECONDS: u32 = 60;

/// Starts the notes from which a run's crash record is made.
pub(super) fn note_start(bytes: &[u8]) {
    let name = Image::parse_any_interface(bytes).and_then(|image| image.assembly(image.main()));
    let hash = bytes.get(header::HASH..).and_then(<[u8]>::first_chunk).map_or(0, |&start| u32::from_be_bytes(start));
    let program = name.map(|main| format!("{:.28} ({hash:08x})", main.name())).unwrap_or_default();
    kept::with(|kept| {
        kept.program.fill(0);
        kept.program.iter_mut().zip(program.bytes()).for_each(|(place, byte)| *place = byte);
        (kept.started_at, kept.start_reason) = (clock::now(), StartReason::PowerOn as u8);
        kept.seen_at = kept.started_at;
        kept.transcript.clear();
        kept.set_cause(Some(CrashCause::RESET));
    });
    kept::save();
}

impl Supervisor {
    /// Records what the last boot could not, and gives the reason for this boot's first run.
    pub(super) fn recover(&mut self) -> StartReason {
        let (cause, reason) = kept::with(|kept| (kept.cause(), StartReason::from_byte(kept.start_reason)));
        let is_rolled_back = self.updates.roll_back();
        let cause = cause.or(is_rolled_back.then_some(CrashCause::RESET));
        if let Some(cause) = cause {
            self.record(cause, if cause == CrashCause::RESET { 0 } else { FATAL }, is_rolled_back);
        }
        kept::with(|kept| kept.epoch = 0);
        match cause {
            _ if is_rolled_back => {
                console::note(format_args!("[the update did not finish its trial, and is rolled back]"));
                StartReason::RolledBack
            }
            Some(CrashCause::RESET) => StartReason::Reset,
            Some(_) => StartReason::Crashed,
            None => reason,
        }
    }

    fn record(&self, cause: CrashCause, status: i32, is_rolled_back: bool) {
        let (date, run_time, program, trace, output) = kept::with(|kept| {
            kept.set_cause(None);
            let date = if kept.epoch == 0 { 0 } else { kept.epoch.wrapping_add(kept.seen_at) };
            let program: Vec<_> = kept.program.iter().copied().take_while(|&byte| byte != 0).collect();
            let run_time = kept.seen_at.saturating_sub(kept.started_at);
            (date, run_time, program, kept.transcript.report().to_vec(), kept.transcript.output())
        });
        let [date, run_time] = [date, run_time].map(|time| (time / clock::SECOND) as u32);
        let (program, trace, output) = (&program, &trace, &output);
        self.add(CrashRecord { number: 0, status, date, run_time, cause, is_rolled_back, program, trace, output });
    }

    fn add(&self, record: CrashRecord) {
        if let Err(Errno(number)) = self.updates.store().add_record(record) {
            console::note(format_args!("warning: the card did not store the crash record (error {number})"));
        }
    }

    /// Loads the program that the card has chosen, unless that is the present one, and starts it.
    pub(super) fn start_chosen(&mut self, mut reason: StartReason) {
        loop {
            let store = self.updates.store();
            let chosen = store.chosen().map(|slot| (slot, store.status(slot) == Status::Pending));
            drop(store);
            match chosen {
                None | Some((_, false)) if self.origin == Origin::Deployed => break,
                Some((slot, false)) if self.origin == Origin::Slot(slot) => break,
                None => break self.select(Origin::Flashed, None, None),
                Some((slot, is_new)) => match self.load(slot, is_new) {
                    Ok(()) if is_new => break reason = StartReason::Updated,
                    Ok(()) => break,
                    Err(error) => {
                        self.give_up(slot, error);
                        reason = StartReason::RolledBack;
                    }
                },
            }
        }
        self.start_program(reason);
    }

    /// No program runs, so nothing borrows the image or the settings.
    pub(super) fn select(&mut self, origin: Origin, image: Option<Block>, line: Option<Vec<u8>>) {
        self.settings = line.as_deref().map_or_else(|| self.flashed_settings.clone(), Settings::read);
        (self.origin, self.loaded, self.line) = (origin, image, line);
    }

    fn load(&mut self, slot: usize, is_new: bool) -> Result<(), Errno> {
        self.select(Origin::Flashed, None, None);
        let mut store = self.updates.store();
        let mut image = Block::new(store.length(slot)).ok_or(Errno::NO_MEMORY)?;
        let line = store.load(slot, image.bytes_mut())?;
        // The kernel may have been replaced by hand.
        Image::parse(image.bytes()).or(Err(Errno::NOT_SUPPORTED))?;
        if is_new {
            store.set_status(slot, Status::OnTrial)?;
            let seconds = self.options.trial.unwrap_or(TRIAL_SECONDS);
            self.trial_ends = Some(clock::now() + u64::from(seconds) * clock::SECOND);
            watchdog::guard_trial(true);
            kept::with(|kept| kept.short_runs = 0);
            console::note(format_args!("[the update is on trial for {seconds} s]"));
        }
        drop(store);
        self.select(Origin::Slot(slot), Some(image), line);
        Ok(())
    }

    fn give_up(&self, slot: usize, error: Errno) {
        self.updates.store().discard(slot);
        let trace = match error {
            Errno::DAMAGED => format!("The update in slot {slot} is damaged"),
            Errno::NOT_SUPPORTED => format!("The update in slot {slot} is for another kernel"),
            Errno(number) => format!("The update in slot {slot} could not be loaded (error {number})"),
        };
        console::note(format_args!("[{trace}, and is rolled back]"));
        let (cause, trace) = (CrashCause::UNREADABLE, trace.as_bytes());
        let date = crate::program::calendar::now().map_or(0, |date| (date / clock::SECOND) as u32);
        let (program, output) = (&[], &[]);
        self.add(CrashRecord {
            number: 0,
            status: 0,
            date,
            run_time: 0,
            cause,
            is_rolled_back: true,
            program,
            trace,
            output,
        });
    }

    /// Acts on the running program's deadlines, and gives the next.
    pub(super) fn watch(&mut self) -> Option<u64> {
        let (now, timer) = (clock::now(), watchdog::timer());
        if timer.is_some_and(|timer| now >= timer.deadline()) {
            end(ExitReason::Watchdog);
        } else if let Some(trial_ends) = self.trial_ends.filter(|&trial_ends| now >= trial_ends) {
            if self.options.must_confirm && self.updates.is_on_trial() {
                end(ExitReason::NotConfirmed);
                return None;
            } else if timer.is_some_and(|timer| timer.fed_at < trial_ends) || self.updates.confirm().is_err() {
                // A program that has hung must not pass merely because its watchdog is slow.
                return Some(now + clock::SECOND / 4);
            }
            self.trial_ends = None;
            watchdog::guard_trial(false);
        }
        timer.map(|timer| timer.deadline()).into_iter().chain(self.trial_ends).min()
    }

    /// Ends a trial, writes a crash record, and plans what follows. The program has stopped.
    pub(super) fn conclude(&mut self, reason: ExitReason) {
        let (mut cause, mut is_rolled_back) = (reason.cause(), false);
        let run_time = kept::with(|kept| {
            kept.seen_at = clock::now();
            kept.seen_at - kept.started_at
        });
        if self.are_services_lost {
            // The dead thread may hold the card's lock, so the next boot writes the record, and ends any trial.
            is_rolled_back = self.trial_ends.take().is_some();
            kept::with(|kept| kept.set_cause(Some(CrashCause::FATAL)));
        } else {
            if self.trial_ends.take().is_some() {
                let has_passed = cause.is_none() && !self.options.must_confirm && self.updates.confirm().is_ok();
                is_rolled_back = !has_passed && self.updates.roll_back();
                cause = cause.or(is_rolled_back.then_some(CrashCause::NOT_CONFIRMED));
            }
            match cause.filter(|&cause| cause != CrashCause::STOPPED || is_rolled_back) {
                Some(cause) => self.record(cause, reason.status(), is_rolled_back),
                None => kept::with(|kept| kept.set_cause(None)),
            }
        }
        let start_reason = match cause {
            _ if is_rolled_back => {
                console::note(format_args!("[the update failed its trial, and is rolled back]"));
                StartReason::RolledBack
            }
            Some(CrashCause::WATCHDOG) => StartReason::Watchdog,
            Some(_) => StartReason::Crashed,
            None => StartReason::Restarted,
        };
        let short_runs = kept::with(|kept| {
            let is_short = run_time < policy::LONGEST_DELAY * clock::SECOND;
            kept.short_runs = if is_short { kept.short_runs.saturating_add(1) } else { 1 };
            kept.start_reason = start_reason as u8;
            kept.short_runs
        });
        kept::save();

        let ending = Ending { cause, is_rolled_back, are_services_lost: self.are_services_lost, short_runs };
        let (delay, plan, what) = match policy::next(&self.options, ending) {
            Next::Exit => return,
            Next::Restart { delay } => (delay, Plan::Start(start_reason), "program starts again"),
            Next::Reset { delay } => (delay, Plan::Reset, "board resets"),
        };
        console::note(format_args!("[the {what} in {delay} s]"));
        self.plan = Some((clock::now() + delay * clock::SECOND, plan));
    }

    pub(super) fn carry_out(&mut self, plan: Plan) {
        self.plan = None;
        match plan {
            Plan::Start(reason) => self.start_chosen(reason),
            Plan::Reset => {
                watchdog::release_hardware();
                power::reset()
            }
        }
    }
}
