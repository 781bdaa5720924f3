//! The serial ports other than the console. Their interrupts move bytes between the UARTs and queues, so no pause of the
//! program's loses a byte or leaves a gap in a message.

use crate::arch::{Lock, Machine, power};
use crate::sched::{interrupts, threads};
use alloc::collections::VecDeque;
use cilica_boards::{Board, SerialFormat, SerialPort};
use cilica_system::{Errno, Result};
use runtime_core::ThreadId;

const PORT_COUNT: usize = 6;
const QUEUE_SIZE: usize = 16 << 10;
const MAX_WAITERS: usize = 4;
/// Follows the four errors of [`cilica_boards::Pl011::try_read_with_errors`].
const QUEUE_OVERFLOW: u8 = 1 << 4;

struct Port {
    device: SerialPort,
    incoming: VecDeque<u8>,
    outgoing: VecDeque<u8>,
    received: u32,
    errors: u8,
    waiters: heapless::Vec<ThreadId, MAX_WAITERS>,
}

static PORTS: Lock<[Option<Port>; PORT_COUNT]> = Lock::new([const { None }; _]);

/// What [`status`] gives.
pub struct Status {
    /// How many bytes have ever arrived. It wraps.
    pub received: u32,
    pub to_read: usize,
    pub to_write: usize,
    pub is_clear_to_send: bool,
}

impl Port {
    fn pump(&mut self) {
        let (uart, before) = (self.device.uart, self.received);
        // Bounded, against a peer that is faster than this loop.
        for (byte, errors) in core::iter::from_fn(|| uart.try_read_with_errors()).take(QUEUE_SIZE) {
            let has_room = self.incoming.len() < QUEUE_SIZE;
            self.incoming.extend(has_room.then_some(byte));
            self.errors |= if has_room { errors } else { QUEUE_OVERFLOW };
            self.received = self.received.wrapping_add(1);
        }
        while self.outgoing.front().is_some_and(|&byte| uart.try_write(byte)) {
            self.outgoing.pop_front();
        }
        uart.set_interrupts(true, !self.outgoing.is_empty());
        if self.received != before {
            self.wake();
        }
    }

    fn wake(&mut self) {
        core::mem::take(&mut self.waiters).into_iter().for_each(threads::unpark);
    }
}

fn with<R>(number: usize, action: impl FnOnce(&mut Port) -> R) -> Result<R> {
    PORTS.with(|ports| ports.get_mut(number).and_then(Option::as_mut).map(action).ok_or(Errno::BAD_DESCRIPTOR))
}

fn find(number: usize) -> Option<SerialPort> {
    Machine::serial_port(power::facilities()?, number).filter(|_| number < PORT_COUNT)
}

pub fn exists(number: usize) -> bool {
    find(number).is_some()
}

pub fn open(number: usize, format: SerialFormat) -> Result<()> {
    let device = find(number).ok_or(Errno::NOT_FOUND)?;
    PORTS.with(|ports| {
        if ports[number].is_some() {
            return Err(Errno::BUSY);
        }
        let (mut incoming, mut outgoing) = (VecDeque::new(), VecDeque::new());
        incoming.try_reserve_exact(QUEUE_SIZE).and(outgoing.try_reserve_exact(QUEUE_SIZE))?;
        device.uart.configure(format).ok_or(Errno::INVALID)?;
        ports[number]
            .insert(Port { device, incoming, outgoing, received: 0, errors: 0, waiters: Default::default() })
            .pump();
        Ok(())
    })?;
    interrupts::enable_for_kernel(device.interrupt);
    Ok(())
}

pub fn configure(number: usize, format: SerialFormat) -> Result<()> {
    with(number, |port| port.device.uart.configure(format).map(|()| port.pump()))?.ok_or(Errno::INVALID)
}

pub fn close(number: usize) {
    PORTS.with(|ports| {
        if let Some(mut port) = ports.get_mut(number).and_then(Option::take) {
            port.device.uart.disable();
            port.wake();
        }
    });
}

/// For the end of a program.
pub fn close_all() {
    (0..PORT_COUNT).for_each(close);
}

/// Takes what has arrived, without waiting.
pub fn read(number: usize, buffer: &mut [u8]) -> Result<usize> {
    with(number, |port| {
        let count = buffer.len().min(port.incoming.len());
        buffer.iter_mut().zip(port.incoming.drain(..count)).for_each(|(place, byte)| *place = byte);
        count
    })
}

/// Queues what fits, without waiting.
pub fn write(number: usize, bytes: &[u8]) -> Result<usize> {
    with(number, |port| {
        let count = bytes.len().min(QUEUE_SIZE - port.outgoing.len());
        port.outgoing.extend(&bytes[..count]);
        port.pump();
        count
    })
}

pub fn discard(number: usize, is_outgoing: bool) -> Result<()> {
    with(number, |port| if is_outgoing { port.outgoing.clear() } else { port.incoming.clear() })
}

pub fn set_lines(number: usize, requests_to_send: bool, is_breaking: bool) -> Result<()> {
    with(number, |port| port.device.uart.set_lines(requests_to_send, is_breaking))
}

pub fn status(number: usize) -> Result<Status> {
    with(number, |port| Status {
        received: port.received,
        to_read: port.incoming.len(),
        to_write: port.outgoing.len() + usize::from(port.device.uart.is_sending()),
        is_clear_to_send: port.device.uart.is_clear_to_send(),
    })
}

pub fn take_errors(number: usize) -> Result<u8> {
    with(number, |port| core::mem::take(&mut port.errors))
}

/// Parks once, unless the count of received bytes differs from `received` already.
pub fn wait(number: usize, received: u32, timeout_ns: Option<u64>) -> Result<()> {
    let this = threads::current();
    let register = |port: &mut Port| port.waiters.contains(&this) || port.waiters.push(this).is_ok();
    match with(number, |port| (port.received == received).then(|| register(port)))? {
        Some(true) => threads::park(timeout_ns),
        // With no room among the waiters, it polls.
        Some(false) => threads::park(Some(crate::arch::clock::MILLISECOND)),
        None => {}
    }
    with(number, |port| port.waiters.retain(|&waiter| waiter != this))
}

/// Serves the open ports that have this interrupt, and tells whether there are any.
pub fn on_interrupt(id: u32) -> bool {
    PORTS
        .with(|ports| ports.iter_mut().flatten().filter(|port| port.device.interrupt == id).map(Port::pump).count() > 0)
}
