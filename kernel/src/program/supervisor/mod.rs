//! The thread that starts programs, listens to the host, and clears up after a program however it ends.

mod recovery;
mod requests;

use super::disk::{self, Disk};
use super::platform::platform;
use super::services::{Ethernet, RunningServices, Services};
use super::updates::Updates;
use super::upkeep::Run;
use super::{EXIT_REASON, ExitReason, INSPECTOR, Launch, Main, SUPERVISOR, Settings, StartReason};
use super::{calendar, debugging, report, watchdog};
use crate::arch::{Machine, clock, power, random};
use crate::console::{self, Writer, input, kept, ports, receive};
use crate::diagnostics::{debugger, profiler};
use crate::memory::{self, Block};
use crate::sched::{interrupts, threads};
use alloc::{boxed::Box, vec::Vec};
use cilica_boards::Board;
use cilica_system::System;
use cilica_wire::{Decoder, KernelOptions, Message, OnExit, REFUSED, Received};
use core::{fmt::Write, ptr};
use requests::Session;
use runtime_core::{Options, Priority, Stream};

/// Addresses, not memory. The runtime takes this for the stack of 8 MiB that a program has on Linux.
const PROGRAM_STACK: usize = 256 << 20;

/// Where the present program came from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Flashed,
    Slot(usize),
    /// Over the serial line, to last until a reset.
    Deployed,
}

/// What is to happen once no program has run for a while.
#[derive(Clone, Copy)]
enum Plan {
    Start(StartReason),
    Reset,
}

struct Supervisor {
    main: Main,
    /// As the kernel booted with them.
    options: KernelOptions,
    flashed: Block,
    flashed_settings: Settings,
    origin: Origin,
    /// The present program's image and command line, where those are not the flashed ones.
    loaded: Option<Block>,
    line: Option<Vec<u8>>,
    settings: Settings,
    /// What the clock is set to at the next start.
    date: Option<u32>,
    disk: Option<Disk>,
    ethernet: Option<Ethernet>,
    updates: &'static Updates,
    start: Option<Start>,
    services: Option<RunningServices>,
    is_running: bool,
    has_had_signal: bool,
    /// A thread has crashed inside one.
    are_services_lost: bool,
    trial_ends: Option<u64>,
    /// After the time for it.
    plan: Option<(u64, Plan)>,
    session: Session,
}

/// What a program's first thread borrows. The supervisor owns it, since that thread may never get to free anything.
struct Start {
    main: Main,
    image: *const [u8],
    options: *const Options,
    arguments: Vec<*const str>,
    services: *const Services,
}

impl Start {
    /// # Safety
    /// `start` is the address of a `Start` whose pointers outlive this thread.
    unsafe fn run(start: usize) {
        // SAFETY: the supervisor keeps the start until this thread is gone, and a reference has the layout of a pointer.
        let status = unsafe {
            let start = &*(start as *const Self);
            let arguments = &*(ptr::from_ref(start.arguments.as_slice()) as *const [&str]);
            (start.main)(Launch {
                image: &*start.image,
                options: &*start.options,
                arguments,
                services: &*start.services,
            })
        };
        super::exit(status)
    }
}

pub fn start_supervisor(main: Main, image: Block, settings: Settings) {
    let supervise = move || {
        SUPERVISOR.call_once(threads::current);
        let options = settings.kernel;
        let (disk, store) = disk::start(options.store);
        if options.hardware_watchdog.unwrap_or_else(|| !power::facilities().is_some_and(Machine::is_emulated)) {
            watchdog::use_hardware();
        }
        Supervisor {
            main,
            options,
            flashed: image,
            flashed_settings: settings,
            origin: Origin::Flashed,
            loaded: None,
            line: None,
            settings: Settings::default(),
            date: options.date,
            disk,
            ethernet: Ethernet::start(),
            updates: Box::leak(Box::new(Updates::new(System::new(platform()).mutex(store), options.public_key))),
            start: None,
            services: None,
            is_running: false,
            has_had_signal: false,
            are_services_lost: false,
            trial_ends: None,
            plan: None,
            session: Session::default(),
        }
        .run()
    };
    threads::spawn_for_kernel(Priority::Highest, supervise).expect("there is no memory for the first thread");
}

impl Supervisor {
    fn run(&mut self) -> ! {
        let mut decoder = Decoder::default();
        let reason = self.recover();
        self.start_chosen(reason);
        loop {
            while let Some(byte) = receive::next() {
                match decoder.push(byte) {
                    Some(Received::Text(key)) if !console::is_framed() => input::type_key(key),
                    Some(Received::Message(message)) => self.handle(message),
                    Some(Received::Damaged) => console::send(Message::Garbled {}),
                    _ => {}
                }
            }
            if let Some(reason) = EXIT_REASON.with(|reason| *reason) {
                self.finish_program(reason);
                continue;
            }
            let deadlines = [self.session.expire(), if self.is_running { self.watch() } else { None }];
            // A reset would lose the transfer.
            match self.plan.filter(|(_, plan)| !(matches!(plan, Plan::Reset) && self.session.is_transferring())) {
                Some((time, plan)) if clock::now() >= time => self.carry_out(plan),
                plan => {
                    let next = deadlines.into_iter().flatten().chain(plan.map(|(time, _)| time)).min();
                    threads::park(next.map(|time| time.saturating_sub(clock::now())));
                }
            }
        }
    }

    fn image(&self) -> &[u8] {
        self.loaded.as_ref().unwrap_or(&self.flashed).bytes()
    }

    fn start_program(&mut self, reason: StartReason) {
        (self.is_running, self.has_had_signal) = (true, false);
        debugging::reset(self.settings.kernel.await_debugger);
        recovery::note_start(self.image());
        calendar::restart(self.date.take(), self.disk.as_mut().and_then(|disk| disk.last_time.take()));
        if let Some(error) = &self.settings.error {
            return refuse(error);
        }
        if self.settings.kernel.profile.is_some_and(|interval| profiler::start(interval).is_none()) {
            return refuse("there is no memory for a profile");
        }
        if self.settings.kernel.gdb && debugger::start().is_none() {
            return refuse("there is no memory for the debugger's symbols");
        }
        random::stir(calendar::now().unwrap_or(0));
        let image = self.loaded.as_ref().unwrap_or(&self.flashed).bytes();
        let run = Run { updates: self.updates, reason, line: self.line.clone() };
        defmt::info!("starting an image of {=u64} bytes", image.len() as u64);
        let arguments = self.settings.arguments.iter().map(|argument| ptr::from_ref(argument.as_str())).collect();
        // SAFETY: the image and the devices are not touched until `discard_program` has finished the services.
        let services = self
            .services
            .insert(unsafe {
                RunningServices::start(image, self.disk.as_mut(), self.ethernet.as_mut(), &self.settings, run)
            })
            .get();
        let start =
            self.start.insert(Start { main: self.main, image, options: &self.settings.runtime, arguments, services });
        // SAFETY: the start, and what it points at, do not change until `discard_program` has ended the thread.
        if unsafe { threads::spawn(PROGRAM_STACK, Priority::Normal, Start::run, ptr::from_ref(start) as usize) }
            .is_none()
        {
            refuse("there is no memory for the program's stack");
        }
    }

    fn finish_program(&mut self, reason: ExitReason) {
        if matches!(reason, ExitReason::Restart) {
            self.discard_program();
            kept::with(|kept| kept.set_cause(self.are_services_lost.then_some(cilica_wire::CrashCause::FATAL)));
            let plan = if self.are_services_lost { Plan::Reset } else { Plan::Start(StartReason::Restarted) };
            self.plan = Some((clock::now(), plan));
            return;
        }
        let profile = profiler::finish();
        report::stop_and_report(reason, self.options.all_frames);
        self.close_services();
        let status = reason.status();
        report::send_counters(reason);
        if self.settings.kernel.record {
            report::send_record();
        }
        if let Some(mut profile) = profile {
            report::send_profile(profile.nodes());
        }
        defmt::info!("the program ended with status {=i32}", status);
        if !console::is_framed() && self.options.on_exit == OnExit::Wait {
            console::note(format_args!("[the program ended with status {status}]"));
        }
        self.conclude(reason);
        console::send(Message::Exit { status });
        if self.plan.is_none() && self.options.on_exit != OnExit::Wait {
            watchdog::release_hardware();
            power::act_on_exit(status);
        }
        self.discard_program();
    }

    /// The program's threads have stopped.
    fn close_services(&mut self) {
        if threads::has_died_in_service() {
            (self.services, self.are_services_lost) = (None, true);
        }
        self.services.as_ref().inspect(|services| services.close());
    }

    /// Stops the program wherever it is, and takes back all that it held.
    fn discard_program(&mut self) {
        threads::stop_program();
        self.close_services();
        INSPECTOR.with(|inspector| *inspector = None);
        EXIT_REASON.with(|reason| *reason = None);
        profiler::finish();
        debugger::finish();
        // SAFETY: the threads that used this memory will never run again, and the inspector is forgotten.
        unsafe {
            threads::drop_stopped();
            self.services.take().into_iter().for_each(|services| services.finish());
            memory::release_all();
        }
        memory::shrink_heap();
        watchdog::set(None);
        ports::close_all();
        interrupts::cancel_waits();
        input::reset();
        self.is_running = false;
        defmt::debug!("{=u64} bytes are free", memory::free_bytes() as u64);
    }
}

fn refuse(error: &str) {
    _ = writeln!(Writer(Stream::Error), "error: {error}");
    super::end(ExitReason::Exit(REFUSED));
}
