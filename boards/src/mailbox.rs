//! Requests to a Raspberry Pi's firmware, by the property channel of its mailbox.

use crate::registers::Registers;

const READ: usize = 0x00;
const READ_STATUS: usize = 0x18;
const WRITE: usize = 0x20;
const WRITE_STATUS: usize = 0x38;
const EMPTY: u32 = 1 << 30;
const FULL: u32 = 1 << 31;
const PROPERTY_CHANNEL: u32 = 8;
/// Where the firmware's processor sees the first GiB of RAM, past its own cache.
const UNCACHED_RAM: u32 = 0xC000_0000;
/// Bounds each wait, so that firmware which does not answer cannot stop the boot.
const POLLS: usize = 2_000_000;

/// Set in a message's code, and in a tag's length, by the answer.
const ANSWERED: u32 = 1 << 31;
const GET_MAC_ADDRESS: u32 = 0x0001_0003;
const GET_MAX_CLOCK_RATE: u32 = 0x0003_0004;
const SET_CLOCK_RATE: u32 = 0x0003_8002;
const ARM_CLOCK: u32 = 3;

/// Its size, its code, one tag with three values, and the end tag.
pub type Message = [u32; 9];

/// Asks for the Arm cores' highest rate, and gives the rate that was set. `exchange` turns a message into its answer.
pub fn raise_arm_clock(mut exchange: impl FnMut(Message) -> Option<Message>) -> Option<u32> {
    let mut ask = |tag, hertz| {
        // The last value, 0, has the firmware raise the voltage and the other clocks to match.
        let message = [size_of::<Message>() as u32, 0, tag, 12, 0, ARM_CLOCK, hertz, 0, 0];
        let [_, code, _, _, length, _, rate, ..] = exchange(message)?;
        (code == ANSWERED && length & ANSWERED != 0 && rate != 0).then_some(rate)
    };
    let highest = ask(GET_MAX_CLOCK_RATE, 0)?;
    ask(SET_CLOCK_RATE, highest)
}

/// The address that the maker gave the board's Ethernet port.
pub fn ethernet_address(exchange: impl FnOnce(Message) -> Option<Message>) -> Option<[u8; 6]> {
    let message = [size_of::<Message>() as u32, 0, GET_MAC_ADDRESS, 12, 0, 0, 0, 0, 0];
    let [_, code, _, _, length, first, second, ..] = exchange(message)?;
    let address = *[first, second].map(u32::to_le_bytes).as_flattened().first_chunk()?;
    (code == ANSWERED && length == ANSWERED | 6).then_some(address)
}

/// Hands over the message at a physical address, a multiple of 16 in the first GiB, and waits until it is answered there.
pub fn call(mailbox: Registers, address: u32) -> Option<()> {
    let word = UNCACHED_RAM | address | PROPERTY_CHANNEL;
    (0..POLLS).find(|_| mailbox.read(WRITE_STATUS) & FULL == 0)?;
    mailbox.write(WRITE, word);
    (0..POLLS).any(|_| mailbox.read(READ_STATUS) & EMPTY == 0 && mailbox.read(READ) == word).then_some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_highest_rate_is_asked_for_and_then_set() {
        let mut expected =
            [[36, 0, 0x30004, 12, 0, 3, 0, 0, 0], [36, 0, 0x38002, 12, 0, 3, 1_800_000_000, 0, 0]].into_iter();
        let firmware = |mut message: Message| {
            assert_eq!(Some(message), expected.next());
            (message[1], message[4], message[6]) = (0x8000_0000, 0x8000_0008, 1_800_000_000);
            Some(message)
        };
        assert_eq!(raise_arm_clock(firmware), Some(1_800_000_000));
        assert_eq!(expected.next(), None);
    }

    #[test]
    fn nothing_is_set_without_an_answer() {
        let ignore = |message: Message| {
            assert_eq!(message[2], GET_MAX_CLOCK_RATE);
            Some(message)
        };
        assert_eq!(raise_arm_clock(ignore), None);
    }

    #[test]
    fn the_ethernet_address_comes_in_the_order_of_the_wire() {
        let firmware = |message: Message| {
            assert_eq!(message, [36, 0, 0x10003, 12, 0, 0, 0, 0, 0]);
            Some([36, 0x8000_0000, 0x10003, 12, 0x8000_0006, 0x0132_A6DC, 0x0302, 0, 0])
        };
        assert_eq!(ethernet_address(firmware), Some([0xDC, 0xA6, 0x32, 1, 2, 3]));
        assert_eq!(ethernet_address(Some), None);
    }

    #[test]
    fn a_silent_mailbox_is_given_up() {
        let mut block = [0_u32; 16];
        // SAFETY: the array covers every register and outlives the mailbox.
        let mailbox = unsafe { Registers::at(block.as_mut_ptr() as usize) };
        mailbox.write(READ_STATUS, EMPTY);
        assert_eq!((call(mailbox, 0x8_0040), mailbox.read(WRITE)), (None, 0xC008_0048));
    }
}
