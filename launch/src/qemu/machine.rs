//! QEMU's command line.

use super::Network;
use crate::error::{At, refusal};
use crate::kernel::Kernel;
use crate::options::{self, Board, RunOptions};
use crate::tools::{Qemu, Tools};
use anyhow::Result;
use clap::Args;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const MIB: usize = 1 << 20;
const MEMORY: std::ops::RangeInclusive<usize> = 16 * MIB..=32 << 30;
const PI_MEMORY: usize = 2 << 30;
const PI_CORES: u8 = 4;
const GDB_PORT: u16 = 1234;

#[derive(Args, Clone, Default)]
pub struct Machine {
    #[arg(long, value_enum, default_value_t)]
    pub board: Board,
    /// The machine's RAM [default: 1g on virt; a pi4 has 2g]
    #[arg(long, value_name = "SIZE", value_parser = options::size)]
    pub memory: Option<usize>,
    /// Make each instruction take one nanosecond, and runs repeat
    #[arg(long)]
    pub icount: bool,
    /// Wait for a debugger before the first instruction
    #[arg(long)]
    pub gdb: bool,
    /// Enter the kernel at EL2 on virt, as a Pi does
    #[arg(long)]
    pub el2: bool,
    /// Attach one of QEMU's devices, such as 'tmp105,address=0x48,bus=i2c-bus.1'; repeatable
    #[arg(long, value_name = "DEVICE")]
    pub attach: Vec<String>,
    /// A raw disk image with a FAT volume, which becomes `/`; made if it is missing
    #[arg(long, value_name = "FILE")]
    pub disk: Option<PathBuf>,
    /// Connect virt's second UART, /dev/ttyAMA1, to this serial port or pseudo-terminal
    #[arg(long, value_name = "PORT")]
    pub serial: Option<PathBuf>,
    #[command(flatten)]
    pub network: Network,
    /// For tests: the machine is not told the date, as a board that boots from its card is not.
    #[doc(hidden)]
    #[arg(skip)]
    pub withholds_date: bool,
}

impl Machine {
    /// Refuses what no build or download could make work.
    pub fn check(&self, options: &RunOptions) -> Result<()> {
        options.boot_line(&[])?;
        self.network.check(self.board, options)?;
        self.serial.iter().try_for_each(|port| port.metadata().map(drop).refused_at(port))?;
        let complaint = match (self.board, self.memory) {
            (Board::Pi4, Some(size)) if size != PI_MEMORY => "QEMU's Pi 4 always has 2g of memory",
            (Board::Pi4, _) if options.cores > Some(PI_CORES) => "a Pi 4 has 4 cores",
            (Board::Pi4, _) if self.serial.is_some() => "QEMU's Pi 4 has no second UART: use --board virt",
            (_, Some(size)) if !MEMORY.contains(&size) || size % MIB != 0 => {
                "--memory takes whole megabytes, from 16m to 32g"
            }
            _ => return Ok(()),
        };
        Err(refusal(complaint))
    }

    /// The bare machine, with no kernel and no serial line.
    pub fn bare(&self, tools: &Tools, cores: Option<u8>) -> Result<Command> {
        let mut qemu = Qemu::find(tools, self.board)?;
        qemu.args(["-nodefaults", "-no-user-config", "-display", "none", "-no-reboot"]);
        match self.board {
            Board::Virt => {
                let el2 = if self.el2 { "on" } else { "off" };
                qemu.args(["-M", &format!("virt,gic-version=2,virtualization={el2}"), "-cpu", "cortex-a72"]);
                qemu.args(["-smp", &cores.unwrap_or(4).to_string(), "-m", &format!("{}M", self.memory() / MIB)]);
            }
            Board::Pi4 => _ = qemu.args(["-M", "raspi4b"]),
        }
        // A Pi's timer runs at 54 MHz. Counting instructions needs a tick for each.
        let frequency = if self.icount { 1_000_000_000 } else { 54_000_000 };
        if self.icount || self.board == Board::Pi4 {
            qemu.args(["-global", &format!("cortex-a72-arm-cpu.cntfrq={frequency}")]);
        }
        if self.icount {
            // An idle guest's clock must not leap ahead of a peer's answer, or every connection would time out.
            let sleep = if self.network.has_device() { "on" } else { "off" };
            qemu.args(["-icount", &format!("shift=0,sleep={sleep}"), "-seed", "1"]);
        }
        self.network.attach(&mut qemu);
        if let Some(path) = &self.disk {
            self.attach_disk(&mut qemu, path)?;
        }
        qemu.args(self.attach.iter().flat_map(|device| ["-device", device]));
        Ok(qemu)
    }

    /// The machine with a kernel that frames its output, and ends QEMU when its program ends.
    pub fn command(
        &self,
        tools: &Tools,
        kernel: &Kernel,
        image: Option<&Path>,
        options: &RunOptions,
    ) -> Result<Command> {
        let (date, published) = (options::date(), self.network.kernel_option());
        let mut first = vec!["kernel.framed=true", "kernel.on_exit=semihosting"];
        first.extend((!self.withholds_date).then_some(&*date));
        first.extend(published.as_deref());
        let line = options.boot_line(&first)?.to_string();
        let mut qemu = self.bare(tools, options.cores)?;
        qemu.args(["-semihosting", "-append", &line, "-kernel"]).arg(&kernel.image);
        if let Some(image) = image {
            // QEMU loads it half-way up a small RAM, and the device tree after it.
            let needed = 2 * (fs::metadata(image).at(image)?.len() as usize).next_multiple_of(2 * MIB) + 4 * MIB;
            if needed > self.memory() {
                return Err(refusal(format!("this program's image needs --memory {}m or more", needed / MIB)));
            }
            qemu.arg("-initrd").arg(image);
        }
        if self.board == Board::Pi4 {
            let tree = kernel.image.with_file_name("seeded.dtb");
            if !tree.exists() {
                let _lock = crate::files::lock(tree.parent().expect("it is beside the kernel"))?;
                crate::files::replace(&tree, &device_tree())?;
            }
            qemu.arg("-dtb").arg(tree);
        }
        if self.gdb {
            qemu.args(["-S", "-gdb", &format!("tcp:127.0.0.1:{GDB_PORT}")]);
            let elf = shell_words::quote(&kernel.elf.to_string_lossy()).into_owned();
            eprintln!("Waiting for: gdb-multiarch {elf} -ex 'target remote 127.0.0.1:{GDB_PORT}'");
        }
        Ok(qemu)
    }

    /// QEMU's options for the second UART. It numbers them in order, so these come after the console's.
    pub fn second_uart(&self) -> Vec<String> {
        let backend = |port: &PathBuf| format!("serial,id=second,path={}", port.to_string_lossy().replace(',', ",,"));
        self.serial
            .iter()
            .flat_map(|port| ["-chardev".into(), backend(port), "-serial".into(), "chardev:second".into()])
            .collect()
    }

    fn attach_disk(&self, qemu: &mut Command, path: &Path) -> Result<()> {
        let size = crate::disk::prepare(path)?;
        if self.board == Board::Pi4 && !size.is_power_of_two() {
            let (path, next) = (path.display(), size.next_power_of_two());
            return Err(refusal(format!(
                "{path}: the size of QEMU's SD card must be a power of two: extend the file to {next} bytes"
            )));
        }
        // QEMU's options end at a single comma.
        let name = path
            .to_str()
            .ok_or_else(|| refusal(format!("{}: QEMU takes only a path in UTF-8", path.display())))?
            .replace(',', ",,");
        let access =
            if path.metadata().at(path)?.permissions().readonly() && self.board == Board::Virt { "on" } else { "off" };
        let drive =
            format!("if=none,id=disk,format=raw,readonly={access},werror=report,file.driver=file,file.filename={name}");
        let device = match self.board {
            Board::Virt => "virtio-blk-device,drive=disk",
            // That is EMMC2, where a real Pi has its card.
            Board::Pi4 => "sd-card,drive=disk,bus=/generic-sdhci/sd-bus",
        };
        qemu.args(["-drive", &drive, "-device", device]);
        Ok(())
    }

    fn memory(&self) -> usize {
        self.memory.unwrap_or(match self.board {
            Board::Virt => 1 << 30,
            Board::Pi4 => PI_MEMORY,
        })
    }
}

/// A root node that counts its cells, and a seed of zeros, as QEMU's Pi has no generator. QEMU adds the memory and the
/// command line, and fills the seed with random bytes at each start.
fn device_tree() -> Vec<u8> {
    let names = b"#address-cells\0#size-cells\0rng-seed\0";
    let chosen = [u32::from_be_bytes(*b"chos"), u32::from_be_bytes(*b"en\0\0")];
    let root = [&[1, 0, 3, 4, 0, 2, 3, 4, 15, 1, 1][..], &chosen, &[3, 32, 27], &[0; 8], &[2, 2, 9]].concat();
    let (root_size, names_size) = (4 * root.len() as u32, names.len() as u32);
    let header = [0xD00D_FEED, 56 + root_size + names_size, 56, 56 + root_size, 40, 17, 16, 0, names_size, root_size];
    header.into_iter().chain([0; 4]).chain(root).flat_map(u32::to_be_bytes).chain(*names).collect()
}
