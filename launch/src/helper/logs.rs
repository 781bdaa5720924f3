//! Reads defmt frames from standard input, each after its 16-bit length, and prints each as a line on standard error.

use crate::error::At;
use anyhow::{Context, Result};
use std::io::{self, Read};
use std::path::Path;

pub fn print(kernel_elf: &Path) -> Result<()> {
    let elf = std::fs::read(kernel_elf).at(kernel_elf)?;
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
