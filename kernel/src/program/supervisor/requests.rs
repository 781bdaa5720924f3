//! What the host asks of the supervisor over the serial line.

use super::{Origin, Plan, Supervisor};
use crate::arch::{self, Machine, clock};
use crate::console::{self, input, kept, log};
use crate::program::store::Status;
use crate::program::transfer::{self, NOT_BEGUN, Transfer};
use crate::program::updates::{Failure, OTHER_KERNEL};
use crate::program::{ExitReason, StartReason, debugging, end};
use alloc::{string::String, vec::Vec};
use cilica_boards::Board;
use cilica_metadata::image::format::INTERFACE;
use cilica_system::Signal;
use cilica_wire::{BAUD_RATE, LogLevel, Message, PROTOCOL, ProgramState, SILENCE};

const NO_MEMORY: &str = "the board has no memory for an image of that size";
const NO_DEPLOY: &str = "its card was flashed with `deploy` turned off";
const NO_DEBUGGING: &str = "its card was flashed with debugging turned off, or with a public key";
const SERVICES_LOST: &str = "an earlier program crashed inside one of the kernel's services: reset the board";
/// How long an installed program waits for the host to start it.
const START_DELAY: u64 = 10 * clock::SECOND;
/// How long a transfer that has fallen silent keeps its memory, and puts a reset off.
const TRANSFER_PATIENCE: u64 = 300 * clock::SECOND;

type Reply = Result<Vec<u8>, String>;

/// The state of the conversation.
#[derive(Default)]
pub(super) struct Session {
    transfer: Option<Transfer>,
    /// The last request and its reply, which is sent again if the host missed it.
    last: Option<(u32, Reply)>,
    heard_at: u64,
    is_fast: bool,
}

impl Session {
    pub fn is_transferring(&self) -> bool {
        self.transfer.is_some()
    }

    /// Undoes what a host that has gone left behind, and gives the next time to do so.
    pub fn expire(&mut self) -> Option<u64> {
        let [slow_at, drop_at] = [SILENCE.as_nanos() as u64, TRANSFER_PATIENCE].map(|delay| self.heard_at + delay);
        if self.is_fast && clock::now() >= slow_at {
            self.set_baud_rate(BAUD_RATE);
        }
        self.transfer.take_if(|_| clock::now() >= drop_at);
        self.is_fast.then_some(slow_at).or(self.is_transferring().then_some(drop_at))
    }

    fn set_baud_rate(&mut self, rate: u32) {
        console::set_baud_rate(rate);
        self.is_fast = rate != BAUD_RATE;
        defmt::debug!("the serial line runs at {=u32} baud", rate);
    }

    fn transfer(&mut self) -> Result<&mut Transfer, &'static str> {
        self.transfer.as_mut().ok_or(NOT_BEGUN)
    }
}

impl Supervisor {
    pub(super) fn handle(&mut self, message: Message) {
        match message {
            Message::Input { bytes } => input::deliver(bytes),
            Message::TimeOut {} if self.is_running => end(ExitReason::TimeOut),
            Message::Signal { number } if self.is_running => {
                let (signal, is_second) = (Signal(number), core::mem::replace(&mut self.has_had_signal, true));
                if is_second || !self.services.as_ref().is_some_and(|services| services.raise(signal)) {
                    end(ExitReason::Signal(signal));
                }
            }
            Message::Attach { log_level } => {
                console::start_framing();
                log::set_level(LogLevel::from_byte(log_level));
                let state = match (self.is_running, self.plan) {
                    (true, _) => ProgramState::RUNNING,
                    (false, Some(_)) => ProgramState::WAITING,
                    (false, None) => ProgramState::ENDED,
                };
                let kernel = cilica_verify::crc32(arch::kernel_constants());
                console::send(Message::Attached { kernel, state, protocol: &[PROTOCOL] });
                input::ask_again();
            }
            Message::Debug { id, request } => self.debug(id, || debugging::request(id, request)),
            Message::WantStacks { has_all_frames } => self.debug(0, || debugging::start_dump(has_all_frames != 0)),
            // Each other step of a transfer needs one that has begun. A debugger reads the image too, for its symbols.
            Message::Begin { id, .. } | Message::HashBlocks { id, .. } | Message::SetBaudRate { id, .. }
                if !self.options.allows_deploy() =>
            {
                self.answer(id, |_| Err(NO_DEPLOY.into()));
            }
            Message::Read { id, .. } if !self.options.allows_deploy() && !self.options.allows_debugging() => {
                self.answer(id, |_| Err(NO_DEPLOY.into()));
            }
            Message::Begin { id, length, interface } => self.answer(id, |this| this.begin(length, interface)),
            Message::Read { id, offset, length } => {
                self.answer(id, |this| Ok(transfer::read(this.image(), offset, length)))
            }
            Message::HashBlocks { id, offset, size, count } => {
                self.answer(id, |this| Ok(transfer::hash_blocks(this.image(), offset, size, count)));
            }
            Message::Copy { id, from, to, length, checksum } => self.answer(id, |this| {
                let present = this.loaded.as_ref().unwrap_or(&this.flashed).bytes();
                this.session.transfer()?.copy(present, from, to, length, checksum)?;
                Ok(Vec::new())
            }),
            Message::BeginPatch { id, length, dictionary } => self.answer(id, |this| {
                this.session.transfer()?;
                this.with_memory(|this| this.session.transfer.as_mut()?.begin_patch(length, dictionary))?;
                Ok(Vec::new())
            }),
            Message::Write { id, to, bytes } => self.answer(id, |this| {
                this.session.transfer()?.write(to, bytes)?;
                Ok(Vec::new())
            }),
            Message::Install { id, checksum, is_kept, command_line } => self.answer(id, |this| {
                console::send(Message::Working { id });
                this.install(checksum, is_kept != 0, command_line)
            }),
            Message::Start { id, date } => {
                self.answer(id, |_| Ok(Vec::new()));
                if let Some((_, plan @ Plan::Start(StartReason::Deployed))) = self.plan {
                    self.date = Some(date);
                    self.carry_out(plan);
                }
            }
            Message::SetBaudRate { id, rate } => {
                let is_possible = Machine::UART.divisor(rate).is_some();
                self.answer(id, |_| if is_possible { Ok(Vec::new()) } else { Err("its UART lacks that rate".into()) });
                if is_possible {
                    self.session.set_baud_rate(rate);
                }
            }
            Message::ReadCrash { id, number, offset, length } => self.answer(id, |this| {
                this.require_services()?;
                Ok(transfer::read(this.updates.store().record(number), offset, length))
            }),
            _ => {}
        }
        self.session.heard_at = clock::now();
    }

    fn answer(&mut self, id: u32, work: impl FnOnce(&mut Self) -> Reply) {
        let last = self.session.last.take().filter(|(last, _)| *last == id);
        let last = last.unwrap_or_else(|| (id, work(self)));
        console::send(match &self.session.last.insert(last).1 {
            Ok(bytes) => Message::Done { id, bytes },
            Err(reason) => Message::Failed { id, reason: reason.as_bytes() },
        });
    }

    /// A refusal is sent at once, and any other answer when the runtime has one.
    fn debug(&self, id: u32, start: impl FnOnce() -> Result<(), &'static str>) {
        let result = match (self.options.allows_debugging(), self.is_running) {
            (false, _) => Err(NO_DEBUGGING),
            (true, false) => Err(debugging::NO_PROGRAM),
            (true, true) => start(),
        };
        _ = result.inspect_err(|reason| console::send(Message::Failed { id, reason: reason.as_bytes() }));
    }

    fn require_services(&self) -> Result<(), &'static str> {
        if self.are_services_lost { Err(SERVICES_LOST) } else { Ok(()) }
    }

    /// The running program gives way only if it holds the memory that is needed.
    fn with_memory<T>(&mut self, mut allocate: impl FnMut(&mut Self) -> Option<T>) -> Result<T, &'static str> {
        let first = allocate(self);
        if first.is_none() && self.is_running {
            console::note(format_args!("[the program is stopped, to make room for the new one]"));
            self.finish_program(ExitReason::Restart);
            self.plan = Some((clock::now() + START_DELAY, Plan::Start(StartReason::Restarted)));
        }
        first.or_else(|| allocate(self)).ok_or(NO_MEMORY)
    }

    fn begin(&mut self, length: u32, interface: &[u8]) -> Reply {
        self.require_services()?;
        if interface != INTERFACE.to_le_bytes() {
            return Err(OTHER_KERNEL.into());
        }
        self.session.transfer = None;
        self.session.transfer = Some(self.with_memory(|_| Transfer::new(length))?);
        Ok(Vec::new())
    }

    fn install(&mut self, checksum: u32, is_kept: bool, line: &[u8]) -> Reply {
        let image = self.session.transfer.take().ok_or(NOT_BEGUN)?.finish(checksum)?;
        self.require_services()?;
        if is_kept {
            let result = self.updates.install(image.bytes(), Some(line));
            result.map_err(|(Failure::Image(why) | Failure::Card(why))| why)?;
        } else {
            self.updates.judge(image.bytes())?;
        }
        self.discard_program();
        self.require_services()?;
        self.trial_ends = None;
        if self.updates.roll_back() {
            console::note(format_args!("[the update that was on trial is dropped]"));
        }
        if !is_kept {
            let mut store = self.updates.store();
            store.find(Status::Pending).into_iter().for_each(|slot| store.discard(slot));
            if store.capacity() == 0 {
                // With no slot to roll back from, only a reset returns to it.
                self.flashed = Default::default();
            }
            drop(store);
            self.select(Origin::Deployed, Some(image), Some(line.into()));
        }
        kept::with(|kept| {
            kept.short_runs = 0;
            kept.set_cause(None);
        });
        kept::save();
        self.plan = Some((clock::now() + START_DELAY, Plan::Start(StartReason::Deployed)));
        Ok(Vec::new())
    }
}
