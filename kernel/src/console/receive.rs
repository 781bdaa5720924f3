//! Bytes from the UART, on their way from its interrupt to the supervisor.

use crate::arch::{Lock, Machine};
use cilica_boards::Board;
use cilica_wire::MAX_FRAME;
use heapless::Deque;

static INCOMING: Lock<Deque<u8, MAX_FRAME>> = Lock::new(Deque::new());

/// Queues what the UART holds. The caller then wakes the supervisor.
pub fn on_interrupt() {
    INCOMING.with(|queue| {
        while !queue.is_full()
            && let Some(byte) = Machine::UART.try_read()
        {
            _ = queue.push_back(byte);
        }
        // The rest waits in the UART until `next` has made room.
        Machine::UART.interrupt_on_input(!queue.is_full());
    });
}

/// The next byte. After a `None`, another byte raises the interrupt.
pub fn next() -> Option<u8> {
    INCOMING.with(|queue| {
        if queue.is_empty() {
            Machine::UART.interrupt_on_input(true);
        }
        queue.pop_front()
    })
}
