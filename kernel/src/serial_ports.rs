//! The host functions beneath `SerialPort`. Their declarations are in `pack/devices/Machine/SerialHost.cs`.

use cilica_boards::SerialFormat;
use cilica_kernel::ports::{self, Status};
use cilica_system::{Errno, Reply};
use runtime_core::{Error, Runtime};

/// The words are the baud rate, the data bits, the parity, the stop bits, and whether RTS and CTS are used.
fn format(words: &[u32]) -> cilica_system::Result<SerialFormat> {
    let &[baud_rate, data_bits, parity, stop_bits, handshake] = words else { return Err(Errno::INVALID) };
    let [data_bits, parity] = [data_bits, parity].map(|value| value.try_into().unwrap_or(u8::MAX));
    Ok(SerialFormat { baud_rate, data_bits, parity, has_two_stop_bits: stop_bits == 2, has_handshake: handshake != 0 })
}

fn status(port: usize, words: &mut [u32]) -> cilica_system::Result<()> {
    let Status { received, to_read, to_write, is_clear_to_send } = ports::status(port)?;
    *words.first_chunk_mut().ok_or(Errno::INVALID)? =
        [received, to_read as u32, to_write as u32, is_clear_to_send.into()];
    Ok(())
}

pub fn define(runtime: &mut Runtime) -> Result<(), Error> {
    runtime.define_library("cilica.serial", |name, binder| match name {
        "exists" => binder.bind(|port: usize| ports::exists(port)),
        "open" => binder
            .bind(|port: usize, words: &[u32]| format(words).and_then(|format| ports::open(port, format)).into_word()),
        "configure" => binder.bind(|port: usize, words: &[u32]| {
            format(words).and_then(|format| ports::configure(port, format)).into_word()
        }),
        "close" => binder.bind(|port: usize| ports::close(port)),
        "read" => binder.bind(|port: usize, buffer: &mut [u8]| ports::read(port, buffer).into_word()),
        "write" => binder.bind(|port: usize, bytes: &[u8]| ports::write(port, bytes).into_word()),
        "discard" => binder.bind(|port: usize, is_outgoing: bool| ports::discard(port, is_outgoing).into_word()),
        "set_lines" => {
            binder.bind(|port: usize, rts: bool, breaks: bool| ports::set_lines(port, rts, breaks).into_word())
        }
        "status" => binder.bind(|port: usize, words: &mut [u32]| status(port, words).into_word()),
        "take_errors" => binder.bind(|port: usize| ports::take_errors(port).map(u32::from).into_word()),
        "wait" => binder.bind(|port: usize, received: u32, nanoseconds: i64| {
            ports::wait(port, received, nanoseconds.try_into().ok()).into_word()
        }),
        _ => Ok(()),
    })
}
