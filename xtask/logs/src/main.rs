//! Reads defmt frames from standard input, each after its 16-bit length, and prints each as a line on standard error.
//!
//! It is apart from xtask because the decoder takes long to compile, and most runs ask for no logs.

use anyhow::{Context, Result};
use std::io::{self, Read};

fn main() -> Result<()> {
    let path = std::env::args_os().nth(1).context("usage: cilica-logs KERNEL_ELF")?;
    let elf = std::fs::read(&path).with_context(|| path.display().to_string())?;
    let table = defmt_decoder::Table::parse(&elf)?.context("the kernel holds no log formats")?;
    let (mut input, mut length) = (io::stdin().lock(), [0; 2]);
    while input.read_exact(&mut length).is_ok() {
        let mut bytes = vec![0; u16::from_le_bytes(length).into()];
        input.read_exact(&mut bytes)?;
        match table.decode(&bytes) {
            Ok((frame, _)) => eprintln!("{}", frame.display(false)),
            Err(_) => eprintln!("(a log that is too long, or from another build of the kernel)"),
        }
    }
    Ok(())
}
