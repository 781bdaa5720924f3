//! The services that the kernel gives each program, and the devices, which outlast them.

use super::disk::Disk;
use super::platform::platform;
use super::upkeep::{Run, Upkeep};
use super::{Settings, calendar};
use crate::arch::{Machine, clock, power, random};
use crate::sched::interrupts::{self, DriverWaits};
use crate::sched::threads;
use alloc::boxed::Box;
use cilica_boards::Board;
use cilica_compression::Compression;
use cilica_cryptography::{Cryptography, Entropy};
use cilica_files::Files;
use cilica_network::{Network, NetworkDevice};
use cilica_system::{Signal, Supervision, System, host_functions};
use cilica_tls::{Randomness, Tls};
use core::ptr::NonNull;
use runtime_core::{Error, Priority, Runtime, ThreadId};

struct Host;

impl Supervision for Host {
    fn enter_service(&self) {
        threads::enter_service();
    }

    fn leave_service(&self) {
        threads::leave_service();
    }
}

impl Entropy for Host {
    fn fill(&self, buffer: &mut [u8]) -> bool {
        random::has_entropy().then(|| random::fill(buffer)).is_some()
    }
}

static RANDOMNESS: Randomness = Randomness::new(&Host);

pub(super) struct Ethernet {
    device: Box<dyn NetworkDevice>,
    interrupt: u32,
}

impl Ethernet {
    pub fn start() -> Option<Self> {
        let (device, interrupt) = Machine::start_network(power::facilities()?, &DriverWaits)?;
        Some(Self { device, interrupt })
    }
}

/// What one program has of the kernel's services.
pub struct Services {
    system: &'static System<'static>,
    files: Files<'static>,
    compression: Compression<'static>,
    cryptography: Cryptography<'static>,
    network: Network<'static>,
    tls: Tls<'static>,
    upkeep: Upkeep,
}

impl Services {
    pub fn add_to<'r>(&'r self, runtime: &mut Runtime<'r>) -> Result<(), Error> {
        self.system.add_to(runtime)?;
        self.files.add_to(runtime)?;
        self.compression.add_to(runtime)?;
        self.cryptography.add_to(runtime)?;
        self.network.add_to(runtime)?;
        self.tls.add_to(runtime)?;
        self.upkeep.add_to(runtime)?;
        host_functions! { runtime, "cilica.clock", self.system;
            set(nanoseconds: u64) => self.set_date(nanoseconds);
        }
    }

    fn set_date(&self, nanoseconds: u64) -> cilica_system::Result<()> {
        calendar::set(nanoseconds);
        self.files.store_time()
    }

    fn run_network(&self, interrupt: Option<u32>) {
        let wait = |timeout: Option<u64>| match interrupt.map(|id| interrupts::wait(id, timeout)) {
            Some(Some(_)) => {}
            // The program waits for this interrupt itself.
            Some(None) => threads::park(Some(clock::MILLISECOND)),
            None => threads::park(timeout),
        };
        self.network.run(wait, |date| _ = self.set_date(date));
    }
}

/// Owns a program's services, which borrow from each other, and their threads.
pub(super) struct RunningServices {
    services: NonNull<Services>,
    write_back: Option<ThreadId>,
    network: Option<ThreadId>,
}

impl RunningServices {
    /// # Safety
    /// The image and the devices are left alone until [`RunningServices::finish`] has returned.
    pub unsafe fn start(
        image: &[u8],
        disk: Option<&mut Disk>,
        ethernet: Option<&mut Ethernet>,
        settings: &Settings,
        run: Run,
    ) -> Self {
        let system =
            &*Box::leak(Box::new(System::new(platform()).with_supervision(&Host).with_variables(&settings.variables)));
        // SAFETY: the caller keeps both for as long as the services live.
        let (image, disk) =
            unsafe { (&*core::ptr::from_ref(image), disk.map(|disk| NonNull::from(&mut *disk.files).as_mut())) };
        let (mut files, has_disk) = (Files::new(system, image), disk.is_some());
        if let Some(disk) = disk {
            files = files.with_disk(disk);
        }
        if let Some(limit) = settings.kernel.ram_files {
            files = files.with_ram_limit(limit);
        }
        let (compression, cryptography) = (Compression::new(system), Cryptography::new(system, &Host));
        let tls = Tls::new(system, &RANDOMNESS);
        let interrupt = ethernet.as_ref().map(|ethernet| ethernet.interrupt);
        // SAFETY: the caller keeps the device for as long as the services live.
        let device = ethernet.map(|ethernet| unsafe { NonNull::from(&mut *ethernet.device).as_mut() });
        let network = Network::new(system, settings.network.clone(), device);
        let upkeep = Upkeep::new(system, run);
        let services =
            &*Box::leak(Box::new(Services { system, files, compression, cryptography, network, tls, upkeep }));
        let write_back =
            has_disk.then(|| threads::spawn_for_kernel(Priority::AboveNormal, || services.files.run_write_back()));
        let network = threads::spawn_for_kernel(Priority::AboveNormal, move || services.run_network(interrupt));
        Self { services: services.into(), write_back: write_back.flatten(), network }
    }

    pub fn get(&self) -> &Services {
        // SAFETY: only `finish` frees them.
        unsafe { self.services.as_ref() }
    }

    /// Whether the program listens for it.
    pub fn raise(&self, signal: Signal) -> bool {
        self.get().system.raise(signal)
    }

    /// Closes what the program had open, and delivers what it wrote to the network and the disk. Its threads have stopped.
    pub fn close(&self) {
        self.get().network.close();
        await_end(self.network);
        self.get().files.close();
    }

    /// # Safety
    /// They have been closed, and no thread of the program's runs again.
    pub unsafe fn finish(self) {
        await_end(self.write_back);
        // SAFETY: `start` leaked both boxes, and no thread is left that uses them. The system goes last.
        unsafe {
            let system = core::ptr::from_ref(self.get().system).cast_mut();
            drop(Box::from_raw(self.services.as_ptr()));
            drop(Box::from_raw(system));
        }
    }
}

fn await_end(thread: Option<ThreadId>) {
    while thread.is_some_and(threads::exists) {
        threads::park(Some(clock::MILLISECOND / 10));
    }
    // One of those may have been the supervisor's wake-up.
    threads::unpark(threads::current());
}
