//! The console, clocks, entropy and the program's configuration.

use super::parameters::{Out, StringRef};
use crate::state::Thread;
use crate::support::{Abrupt, Outcome};
use crate::{seam, stack, threads};
use cilica_base::Stream;
use cilica_interface::{JitFigure, OutputStream};
use cilica_metadata::image::SectionKind;

natives! {
    WriteText => write_text(stream, [text], end_line),
    WriteBytes => write_bytes(stream, [bytes]),
    ReadBytes => read_bytes([buffer]),
    MonotonicNanoseconds => monotonic_nanoseconds(),
    UtcNanoseconds => utc_nanoseconds(),
    CpuNanoseconds => cpu_nanoseconds(),
    JitFigure => jit_figure(which, is_of_this_thread),
    FillRandom => fill_random([buffer]),
    Configuration => configuration(length),
    HasLibrary => has_library(name),
}

/// Text of up to this many bytes reaches the platform in one write, so threads do not mix their lines.
const WHOLE_WRITE: usize = 1024;

fn platform_stream(stream: OutputStream) -> Stream {
    match stream {
        OutputStream::Output => Stream::Output,
        OutputStream::Error => Stream::Error,
    }
}

fn write_text(thread: &Thread, stream: OutputStream, text: &[u16], end_line: bool) -> Outcome<()> {
    let units = text.iter().copied();
    let write = |bytes: &[u8]| threads::blocked(thread, || thread.vm.platform.write(platform_stream(stream), bytes));
    let (mut buffer, mut used) = ([0; WHOLE_WRITE], 0);
    let characters = char::decode_utf16(units).map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER));
    for character in characters.chain(end_line.then_some('\n')) {
        if used + character.len_utf8() > WHOLE_WRITE {
            write(&buffer[..core::mem::take(&mut used)]);
        }
        used += character.encode_utf8(&mut buffer[used..]).len();
    }
    write(&buffer[..used]);
    Ok(())
}

fn write_bytes(thread: &Thread, stream: OutputStream, bytes: &[u8]) -> Outcome<()> {
    threads::blocked(thread, || thread.vm.platform.write(platform_stream(stream), bytes));
    Ok(())
}

fn read_bytes(thread: &Thread, buffer: &mut [u8]) -> Outcome<u32> {
    let vm = thread.vm;
    let root = buffer.as_ptr() as usize;
    let read = || {
        while !threads::has_ended(vm) {
            if let Some(count) = vm.platform.read(buffer) {
                return Ok(count as u32);
            }
        }
        Err(Abrupt::Exit)
    };
    // SAFETY: the buffer is all that the native holds.
    unsafe { stack::holding_only(thread, root, || threads::blocked(thread, read)) }
}

fn monotonic_nanoseconds(thread: &Thread) -> Outcome<u64> {
    Ok(thread.vm.platform.monotonic_ns())
}

fn utc_nanoseconds(thread: &Thread) -> Outcome<i64> {
    Ok(thread.vm.platform.utc_ns().map_or(-1, u64::cast_signed))
}

fn cpu_nanoseconds(thread: &Thread) -> Outcome<i64> {
    Ok(thread.vm.platform.cpu_time_ns().map_or(-1, u64::cast_signed))
}

fn jit_figure(thread: &Thread, which: JitFigure, is_of_this_thread: bool) -> Outcome<u64> {
    let (all, own) = (&thread.vm.counters, &thread.jit_work);
    let (of_all, of_this_thread) = match which {
        JitFigure::Methods => (&all.jit_methods, &own.methods),
        JitFigure::IlBytes => (&all.jit_il_bytes, &own.il_bytes),
        JitFigure::Nanoseconds => (&all.jit_compile_ns, &own.nanoseconds),
    };
    Ok(if is_of_this_thread { of_this_thread.get() } else { of_all.get() })
}

fn fill_random(thread: &Thread, buffer: &mut [u8]) -> Outcome<()> {
    thread.vm.platform.fill_random(buffer);
    Ok(())
}

fn configuration(thread: &Thread, length: Out<u32>) -> Outcome<*const u8> {
    let image = &thread.vm.universe.image;
    let section = image.find_section(SectionKind::CONFIGURATION, image.main()).unwrap_or_default();
    length.set(section.len() as u32);
    Ok(section.as_ptr())
}

fn has_library(thread: &Thread, name: StringRef) -> Outcome<bool> {
    Ok(seam::has_host_library(thread.vm, name.to_utf8(&thread.vm.memory.scratch())?))
}
