//! The thread that starts programs, listens to the host, and clears up after a program however it ends.

use super::services::{Disk, Ethernet, RunningServices, Services};
use super::transfer::Images;
use super::{EXIT_REASON, ExitReason, INSPECTOR, Launch, Main, SUPERVISOR, Settings, calendar, report};
use crate::arch::{self, power, random};
use crate::console::{self, Writer, input, log, receive};
use crate::diagnostics::{debugger, profiler};
use crate::memory::{self, Block};
use crate::sched::{interrupts, threads};
use alloc::vec::Vec;
use cilica_system::Signal;
use cilica_wire::{Decoder, FATAL, LogLevel, Message, REFUSED, Received, TIMED_OUT};
use core::{fmt::Write, ptr};
use runtime_core::{Options, Priority, Stream};

/// Addresses, not memory. The runtime takes this for the stack of 8 MiB that a program has on Linux.
const PROGRAM_STACK: usize = 256 << 20;

struct Supervisor {
    main: Main,
    images: Images,
    settings: Settings,
    disk: Option<Disk>,
    ethernet: Option<Ethernet>,
    start: Option<Start>,
    services: Option<RunningServices>,
    is_running: bool,
    has_had_signal: bool,
    /// A thread has crashed inside one.
    are_services_lost: bool,
    /// The last request that started a program, which the host repeats if it missed the reply.
    started_by: Option<u32>,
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
        let (images, disk) = (Images::new(image), Disk::mount());
        let (start, services, started_by) = (None, None, None);
        let (is_running, has_had_signal, are_services_lost) = (false, false, false);
        Supervisor {
            main,
            images,
            settings,
            disk,
            ethernet: Ethernet::start(),
            start,
            services,
            is_running,
            has_had_signal,
            are_services_lost,
            started_by,
        }
        .run()
    };
    threads::spawn_for_kernel(Priority::Highest, supervise).expect("there is no memory for the first thread");
}

impl Supervisor {
    fn run(&mut self) -> ! {
        let mut decoder = Decoder::default();
        self.start_program();
        loop {
            while let Some(byte) = receive::next() {
                match decoder.push(byte) {
                    Some(Received::Text(key)) if !console::is_framed() => input::type_key(key),
                    Some(Received::Message(message)) => self.handle(message),
                    Some(Received::Damaged) => console::send(Message::Garbled {}),
                    _ => {}
                }
            }
            match EXIT_REASON.with(|reason| *reason) {
                Some(reason) => self.finish_program(reason),
                None => threads::park(None),
            }
        }
    }

    fn start_program(&mut self) {
        (self.is_running, self.has_had_signal) = (true, false);
        if self.are_services_lost {
            return refuse("an earlier program crashed inside one of the kernel's services: reset the board");
        }
        if let Some(error) = &self.settings.error {
            return refuse(error);
        }
        if self.settings.kernel.profile.is_some_and(|interval| profiler::start(interval).is_none()) {
            return refuse("there is no memory for a profile");
        }
        if self.settings.kernel.gdb && debugger::start().is_none() {
            return refuse("there is no memory for the debugger's symbols");
        }
        calendar::restart(self.settings.kernel.date, self.disk.as_mut().and_then(|disk| disk.last_time.take()));
        random::stir(calendar::now().unwrap_or(0));
        let image = self.images.present();
        defmt::info!("starting an image of {=u64} bytes", image.len() as u64);
        let arguments = self.settings.arguments.iter().map(|argument| ptr::from_ref(argument.as_str())).collect();
        // SAFETY: the image and the devices are not touched until `discard_program` has finished the services.
        let services = self
            .services
            .insert(unsafe {
                RunningServices::start(image, self.disk.as_mut(), self.ethernet.as_mut(), &self.settings)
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
        let profile = profiler::finish();
        report::stop_and_report(reason);
        self.close_services();
        let status = match reason {
            ExitReason::Exit(status) => status,
            ExitReason::Crash { .. } => FATAL,
            ExitReason::TimeOut => TIMED_OUT,
        };
        report::send_counters(reason);
        if let Some(mut profile) = profile {
            report::send_profile(profile.nodes());
        }
        defmt::info!("the program ended with status {=i32}", status);
        console::send(Message::Exit { status });
        power::act_on_exit(status);
        if !console::is_framed() {
            _ = writeln!(Writer(Stream::Error), "[the program ended with status {status}]");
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
        interrupts::cancel_waits();
        input::reset();
        self.is_running = false;
        defmt::debug!("{=u64} bytes are free", memory::free_bytes() as u64);
    }

    fn handle(&mut self, message: Message) {
        let done = |()| &[][..];
        let (id, result) = match message {
            Message::Input { bytes } => return input::deliver(bytes),
            Message::TimeOut {} if self.is_running => return super::end(ExitReason::TimeOut),
            Message::Signal { number } if self.is_running => {
                let (signal, is_second) = (Signal(number), core::mem::replace(&mut self.has_had_signal, true));
                if is_second || !self.services.as_ref().is_some_and(|services| services.raise(signal)) {
                    super::end(ExitReason::Exit(signal.exit_status()));
                }
                return;
            }
            Message::Attach { log_level } => {
                console::start_framing();
                log::set_level(LogLevel::from_byte(log_level));
                let kernel = cilica_wire::checksum(arch::kernel_constants());
                console::send(Message::Attached { kernel, is_running: self.is_running.into() });
                return input::ask_again();
            }
            Message::Begin { id, length } => {
                self.discard_program();
                (id, self.images.begin(length).map(done))
            }
            Message::Read { id, offset, length } => (id, Ok(self.images.read(offset, length))),
            Message::Copy { id, from, to, length, checksum } => {
                (id, self.images.copy(from, to, length, checksum).map(done))
            }
            Message::Write { id, to, bytes } => (id, self.images.write(to, bytes).map(done)),
            Message::Start { id, .. } if self.started_by == Some(id) => (id, Ok(done(()))),
            // A transfer is open only while no program runs, so nothing borrows the image or the settings.
            Message::Start { id, checksum, command_line } => match self.images.commit(checksum) {
                Ok(()) => {
                    console::send(Message::Done { id, bytes: &[] });
                    self.started_by = Some(id);
                    self.settings = Settings::read(command_line);
                    return self.start_program();
                }
                Err(reason) => (id, Err(reason)),
            },
            _ => return,
        };
        console::send(match result {
            Ok(bytes) => Message::Done { id, bytes },
            Err(reason) => Message::Failed { id, reason: reason.as_bytes() },
        });
    }
}

fn refuse(error: &str) {
    _ = writeln!(Writer(Stream::Error), "error: {error}");
    super::end(ExitReason::Exit(REFUSED));
}
