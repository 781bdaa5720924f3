//! Ctrl-C and `kill`, for a command that passes them on to its program.

/// Hands each one's number to `handle`, on a thread of its own. They no longer end this process.
#[cfg(unix)]
pub fn listen(handle: impl FnMut(u8) + Send + 'static) -> std::io::Result<()> {
    use signal_hook::consts::{SIGINT, SIGTERM};
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    std::thread::spawn(move || signals.forever().map(|number| number as u8).for_each(handle));
    Ok(())
}

/// Elsewhere Ctrl-C ends this process, and the emulator with it.
#[cfg(not(unix))]
pub fn listen(_handle: impl FnMut(u8) + Send + 'static) -> std::io::Result<()> {
    Ok(())
}
