//! What one program's services share.

use crate::descriptors::Descriptors;
use crate::signals::Signals;
use crate::{DescriptorKind, Errno, Mutex, Result, Signal, host_functions};
use alloc::{string::String, vec::Vec};
use runtime_core::{Error, Platform, Runtime, Threads};

/// What services leave free, for the small allocations that cannot fail.
const MEMORY_MARGIN: usize = 256 << 10;

/// Fails unless the machine has this much memory to spare.
pub fn require_memory(platform: &dyn Platform, bytes: usize) -> Result<()> {
    let is_short = platform.free_bytes().is_some_and(|free| free < bytes.saturating_add(MEMORY_MARGIN));
    if is_short { Err(Errno::NO_MEMORY) } else { Ok(()) }
}

/// For a host that may stop a program's threads at any instruction. It must not stop one between these two calls.
///
/// To hurry such a thread, unpark it.
pub trait Supervision: Sync {
    fn enter_service(&self);
    fn leave_service(&self);
}

/// One program's environment variables, signals and descriptors.
pub struct System<'a> {
    platform: &'a dyn Platform,
    threads: Option<&'a dyn Threads>,
    supervision: Option<&'a dyn Supervision>,
    /// Each is `NAME=VALUE`, and ends in a zero.
    variables: String,
    descriptors: Mutex<'a, Descriptors>,
    signals: Mutex<'a, Signals>,
}

/// A thread's stay in a service.
pub struct Call<'c>(Option<&'c dyn Supervision>);

impl Drop for Call<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.inspect(|supervision| supervision.leave_service());
    }
}

impl<'a> System<'a> {
    pub fn new(platform: &'a dyn Platform) -> Self {
        let threads = platform.threads();
        Self {
            platform,
            threads,
            supervision: None,
            variables: String::new(),
            descriptors: Mutex::new(threads, Descriptors::default()),
            signals: Mutex::new(threads, Signals::default()),
        }
    }

    /// Adds environment variables, each as `NAME=VALUE`. Of two with one name, the later stands.
    pub fn with_variables(mut self, variables: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        variables.into_iter().for_each(|variable| self.variables.extend([variable.as_ref(), "\0"]));
        self
    }

    pub fn with_supervision(self, supervision: &'a dyn Supervision) -> Self {
        Self { supervision: Some(supervision), ..self }
    }

    pub fn add_to<'r>(&'r self, runtime: &mut Runtime<'r>) -> core::result::Result<(), Error> {
        host_functions! { runtime, "cilica.system", self;
            variables(buffer: &mut [u16]) => {
                let text: Vec<_> = self.variables.encode_utf16().collect();
                buffer.iter_mut().zip(&text).for_each(|(place, unit)| *place = *unit);
                text.len()
            };
            descriptor_kind(descriptor: i32) => self.descriptors.lock().kind(descriptor).map(|kind| kind as i32);
            handle_signal(number: u8, is_handled: bool) => self.signals.lock().set_handled(Signal(number), is_handled);
            await_signal() => self.await_signal();
        }
    }

    /// Sends a signal to the program, if it listens for it. If not, a system would end the program.
    pub fn raise(&self, signal: Signal) -> bool {
        let mut signals = self.signals.lock();
        let is_handled = signals.raise(signal);
        signals.waiters.wake(self);
        is_handled
    }

    fn await_signal(&self) -> Result<i32> {
        let mut signals = self.signals.lock();
        if let Some(Signal(number)) = signals.take() {
            return Ok(number.into());
        }
        signals.waiters.add(self);
        drop(signals);
        Err(self.sleep(None))
    }
}

/// For the other services.
impl<'a> System<'a> {
    pub fn platform(&self) -> &'a dyn Platform {
        self.platform
    }

    pub(crate) fn threads(&self) -> Option<&'a dyn Threads> {
        self.threads
    }

    #[inline]
    pub fn enter(&self) -> Call<'a> {
        Call(self.supervision.inspect(|supervision| supervision.enter_service()))
    }

    pub fn mutex<T>(&self, value: T) -> Mutex<'a, T> {
        Mutex::new(self.threads, value)
    }

    /// Parks once, and gives the error for the host function to return. With no threads, only time can end a wait.
    pub fn sleep(&self, timeout_ns: Option<u64>) -> Errno {
        match self.threads {
            Some(threads) => threads.park(timeout_ns),
            None if timeout_ns.is_none() => return Errno::DEADLOCK,
            None => core::hint::spin_loop(),
        }
        Errno::INTERRUPTED
    }

    /// Nanoseconds since 1970, as the program's own clock gives them.
    pub fn now(&self) -> i64 {
        self.platform.utc_ns().unwrap_or_else(|| self.platform.monotonic_ns()) as i64
    }

    /// Comes before a service takes more memory on a program's behalf.
    pub fn require_memory(&self, bytes: usize) -> Result<()> {
        require_memory(self.platform, bytes)
    }

    pub fn open_descriptor(&self, kind: DescriptorKind) -> Result<i32> {
        self.require_memory(0)?;
        self.descriptors.lock().open(kind)
    }

    pub fn close_descriptor(&self, descriptor: i32) {
        self.descriptors.lock().close(descriptor);
    }
}
