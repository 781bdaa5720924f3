//! The messages, each declared once: a kind byte, little-endian numbers, then any bytes.

macro_rules! messages {
    ($($(#[$doc:meta])* $kind:literal $name:ident { $($field:ident: $type:ty),* $(; $tail:ident)? })*) => {
        /// A request carries an `id`, which its reply repeats. A request that is sent again has no further effect.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Message<'a> {
            $($(#[$doc])* $name { $($field: $type,)* $($tail: &'a [u8])? },)*
        }

        impl<'a> Message<'a> {
            /// Out of line and not generic, or `put` would be inlined once for each field of each message.
            #[inline(never)]
            pub(crate) fn write(&self, put: &mut dyn FnMut(&[u8])) {
                match *self {
                    $(Self::$name { $($field,)* $($tail)? } => {
                        put(&[$kind]);
                        $(put(&$field.to_le_bytes());)*
                        $(put($tail);)?
                    })*
                }
            }

            pub(crate) fn read(mut rest: &'a [u8]) -> Option<Self> {
                match take(&mut rest)? {
                    $([$kind] => Some(Self::$name {
                        $($field: <$type>::from_le_bytes(take(&mut rest)?),)*
                        $($tail: rest)?
                    }),)*
                    _ => None,
                }
            }
        }
    };
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (first, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*first)
}

/// The values of `state` in [`Message::Attached`].
pub struct ProgramState;

impl ProgramState {
    pub const ENDED: u8 = 0;
    pub const RUNNING: u8 = 1;
    /// It has ended, and will be started again.
    pub const WAITING: u8 = 2;
}

messages! {
    /// From the board: part of the program's standard output.
    0x01 Output { ; bytes }
    /// From the board: part of the program's standard error, or of the kernel's own reports.
    0x02 Error { ; bytes }
    /// From the board: one defmt frame.
    0x03 Log { ; bytes }
    /// From the board: a line of a backtrace that lies in the kernel, whose symbols only the host has.
    0x04 KernelFrame { address: u64 }
    0x05 Counter { value: u64; name }
    /// From the board: the program waits for one [`Message::Input`].
    0x06 WantInput {}
    0x07 Exit { status: i32 }
    /// From the board: the request succeeded, with this result.
    0x08 Done { id: u32; bytes }
    /// From the board: the request failed, for this reason.
    0x09 Failed { id: u32; reason }
    /// From the board: a damaged frame arrived, so the host need not wait to send its request again.
    0x0A Garbled {}
    /// From the board: the reply to [`Message::Attach`], with the checksum of the kernel's code and constants, a
    /// [`ProgramState`], and one byte of [`PROTOCOL`](crate::PROTOCOL).
    0x0B Attached { kernel: u32, state: u8; protocol }
    /// From the board: a frame of the profile's call tree, with the samples that ended in it and its method, if any.
    0x0C ProfileNode { index: u32, parent: u32, samples: u32, address: u64; name }
    /// From the board: the request has arrived, and will take a while.
    0x0D Working { id: u32 }
    /// From the board: part of the dump that [`Message::WantStacks`] asked for, or its end if there is no text.
    0x0E Stacks { ; text }
    /// From the board: the program has stopped for the debugger, or waits for one before it starts.
    0x0F DebugEvent {}
    /// From the board: the next piece of the record of what the program used.
    0x1F Record { ; bytes }

    /// From the host: standard input, or its end if there are no bytes.
    0x41 Input { ; bytes }
    /// From the host: report where each thread is, and end the program.
    0x42 TimeOut {}
    /// From the host: frame all output from now on, with logs from this level up.
    0x43 Attach { log_level: u8 }
    /// Request: make room for an image of `length` zeros beside the present one, if this kernel has its interface.
    0x44 Begin { id: u32, length: u32; interface }
    /// Request: bytes of the present image. The result is short where the image ends.
    0x45 Read { id: u32, offset: u32, length: u32 }
    /// Request: copy from the present image to the new one, if those bytes have this checksum.
    0x46 Copy { id: u32, from: u32, to: u32, length: u32, checksum: u32 }
    /// Request: store bytes of the patch.
    0x47 Write { id: u32, to: u32; bytes }
    /// Request: start the program that was installed, at this date. Without the request it starts a little later.
    0x48 Start { id: u32, date: u32 }
    /// From the host: a signal, by its number on Linux. It ends a program that does not listen, or that has had one.
    0x49 Signal { number: u8 }
    /// Request: make room for a [patch](crate::patch) of `length` bytes.
    0x4A BeginPatch { id: u32, length: u32, dictionary: u32 }
    /// Request: apply the patch. If the new image then has this checksum and is fit to run, write it to the card if it is
    /// to be kept, and stop the present program.
    0x4B Install { id: u32, checksum: u32, is_kept: u8; command_line }
    /// Request: the hashes of up to `count` blocks of the present image, of `size` bytes each.
    0x4C HashBlocks { id: u32, offset: u32, size: u32, count: u32 }
    /// Request: use this baud rate once the reply has been sent.
    0x4D SetBaudRate { id: u32, rate: u32 }
    /// Request: bytes of a [`CrashRecord`](crate::CrashRecord), the newest with a number up to `number`.
    0x4E ReadCrash { id: u32, number: u32, offset: u32, length: u32 }
    /// From the host: dump each thread's stack, and leave the program running. A refusal is a `Failed` with id 0.
    0x4F WantStacks { has_all_frames: u8 }
    /// Request: one of the crate `cilica-debug`'s, which the runtime answers.
    0x50 Debug { id: u32; request }
}
