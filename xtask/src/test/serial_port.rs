//! `SerialPort` on the second UART of `virt`, against a Modbus server on a pseudo-terminal.

use super::process::run;
use super::runner::{Context, Test};
use anyhow::{Context as _, Result, bail, ensure};
use serialport::{SerialPort, TTYPort};
use std::io::{ErrorKind, Read, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

const EXPECTED: &str = "ports: /dev/ttyAMA1\nIOException\nInvalidOperationException\nUnauthorizedAccessException\nIOException\n\
    written: 11060001F50A\nread: 1103060064F50A0066\nthe most that one read gives: 253\nTimeoutException\n$GPGLL,4916.45,N\n\
    cancelled\nopen again, with 0 bytes\n";

pub fn tests() -> Vec<Test> {
    vec![Test::new("serial/modbus", modbus)]
}

fn crc(bytes: &[u8]) -> u16 {
    bytes
        .iter()
        .fold(0xFFFF, |crc, &byte| (0..8).fold(crc ^ u16::from(byte), |crc, _| (crc >> 1) ^ ((crc & 1) * 0xA001)))
}

/// Reads and writes holding registers, and sends a sentence of NMEA in two parts.
fn answer(request: [u8; 8], registers: &mut [u16]) -> Result<Vec<u8>> {
    let [address, value] = [2, 4].map(|at| u16::from_be_bytes([request[at], request[at + 1]]));
    let reply: Vec<_> = match &request {
        b"$PART1\r\n" => return Ok(b"$GPGLL".into()),
        b"$PART2\r\n" => return Ok(b",4916.45,N\r\n".into()),
        [17, 3, ..] => {
            let values = registers[address.into()..][..value.into()].iter().flat_map(|value| value.to_be_bytes());
            [17, 3, 2 * value as u8].into_iter().chain(values).collect()
        }
        [17, 6, ..] => {
            registers[usize::from(address)] = value;
            request[..6].into()
        }
        _ => bail!("the server got {request:?}"),
    };
    ensure!(crc(&request) == 0, "the request {request:?} is damaged");
    Ok([&reply[..], &crc(&reply).to_le_bytes()].concat())
}

fn modbus(context: &Context) -> Result<()> {
    let (mut line, terminal) = TTYPort::pair()?;
    let (name, is_over) = (terminal.name().context("the pseudo-terminal has no name")?, AtomicBool::new(false));
    let serve = || {
        let (mut registers, mut request, mut length): (Vec<u16>, _, _) = ((100..300).collect(), [0; 8], 0);
        while !is_over.load(SeqCst) {
            match line.read(&mut request[length..]) {
                Err(error) if error.kind() == ErrorKind::TimedOut => {}
                count => length += count?,
            }
            if length == request.len() {
                line.write_all(&answer(request, &mut registers)?)?;
                length = 0;
            }
        }
        anyhow::Ok(())
    };
    thread::scope(|scope| {
        let server = scope.spawn(serve);
        let outcome = run(context, "qemu tests/inputs/modbus.cs --timeout 300 --serial {}", &[Path::new(&name)]);
        is_over.store(true, SeqCst);
        server.join().expect("the server does not panic")?;
        outcome?.expect_stdout(EXPECTED)?.expect_status(0).map(drop)
    })
}
