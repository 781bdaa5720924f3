//! The board's services on the build machine. A program sees the same files here, and none of the machine's own.
//! Its network is a loopback of its own.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::mpsc;
use std::thread;

use anyhow::Result;
use cilica_compression::Compression;
use cilica_cryptography::{Cryptography, Entropy};
use cilica_files::Files;
use cilica_files::fat::{BlockDevice, FatVolume, SECTOR};
use cilica_launch::error::At;
use cilica_network::{Network, Settings};
use cilica_system::{Errno, Signal, System};
use cilica_tls::{Randomness, Tls};
use runtime_core::{Error, HostPlatform, Options, Runtime};

struct ImageFile(File);

impl ImageFile {
    fn at(&mut self, sector: u64, transfer: impl FnOnce(&mut File) -> io::Result<()>) -> Result<(), Errno> {
        self.0.seek(SeekFrom::Start(sector * SECTOR as u64)).and_then(|_| transfer(&mut self.0)).or(Err(Errno::IO))
    }
}

impl BlockDevice for ImageFile {
    fn sector_count(&self) -> u64 {
        self.0.metadata().map_or(0, |file| file.len() / SECTOR as u64)
    }

    fn read(&mut self, first: u64, buffer: &mut [u8]) -> Result<(), Errno> {
        self.at(first, |file| file.read_exact(buffer))
    }

    fn write(&mut self, first: u64, bytes: &[u8]) -> Result<(), Errno> {
        self.at(first, |file| file.write_all(bytes))
    }

    fn flush(&mut self) -> Result<(), Errno> {
        self.0.sync_data().or(Err(Errno::IO))
    }
}

struct SystemEntropy;

impl Entropy for SystemEntropy {
    fn fill(&self, buffer: &mut [u8]) -> bool {
        getrandom::fill(buffer).is_ok()
    }
}

static RANDOMNESS: Randomness = Randomness::new(&SystemEntropy);

/// Lends `work` a runtime that has every service. The inner error is the runtime's.
pub fn with_runtime<T>(
    options: Options,
    image: &[u8],
    disk: Option<&Path>,
    variables: &[String],
    work: impl FnOnce(&Runtime) -> T,
) -> Result<Result<T, Error>> {
    let platform = HostPlatform::default();
    let mount = |path| FatVolume::mount(ImageFile(cilica_launch::disk::open(path)?), &platform).refused_at(path);
    let mut volume = disk.map(mount).transpose()?;
    let system = System::new(&platform).with_variables(variables);
    let files = volume.iter_mut().fold(Files::new(&system, image), |files, volume| files.with_disk(volume));
    let (compression, cryptography) = (Compression::new(&system), Cryptography::new(&system, &SystemEntropy));
    let network = Network::new(&system, Settings::default(), None);
    let tls = Tls::new(&system, &RANDOMNESS);

    // `None` says that the program has ended.
    let (sender, signals) = mpsc::channel();
    let listener = sender.clone();
    cilica_launch::signals::listen(move |number| _ = listener.send(Some(Signal(number))))?;
    Ok(thread::scope(|scope| {
        scope.spawn(|| files.run_write_back());
        scope.spawn(|| network.run(|timeout| _ = system.sleep(timeout), drop));
        scope.spawn(|| {
            for (earlier, signal) in signals.into_iter().map_while(|signal| signal).enumerate() {
                if earlier > 0 || !system.raise(signal) {
                    files.close();
                    std::process::exit(signal.exit_status());
                }
            }
        });
        let result = Runtime::scope(&platform, options, image, |runtime| {
            system.add_to(runtime)?;
            files.add_to(runtime)?;
            compression.add_to(runtime)?;
            cryptography.add_to(runtime)?;
            network.add_to(runtime)?;
            tls.add_to(runtime)?;
            Ok(work(runtime))
        });
        network.close();
        files.close();
        _ = sender.send(None);
        result
    }))
}
