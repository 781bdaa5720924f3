//! Brotli's streams.

use crate::{Coder, Progress};
use alloc::{boxed::Box, vec::Vec};
use brotli::enc::encode::{BrotliEncoderOperation, BrotliEncoderParameter, BrotliEncoderStateStruct};
use brotli::enc::{Allocator, BrotliAlloc, SliceWrapper, SliceWrapperMut};
use brotli::{BrotliDecompressStream, BrotliResult, BrotliState};
use cilica_system::{Errno, Result, System};

/// Gives an empty block when memory is short, which the crate takes for a failure.
struct Heap<'a> {
    system: &'a System<'a>,
    has_refused: bool,
}

impl<'a> Heap<'a> {
    fn new(system: &'a System<'a>) -> Self {
        Self { system, has_refused: false }
    }

    /// Why a stream has failed, if not for `other`.
    fn failure(&self, other: Errno) -> Errno {
        if self.has_refused { Errno::NO_MEMORY } else { other }
    }
}

struct Block<T>(Box<[T]>);

impl<T> Default for Block<T> {
    fn default() -> Self {
        Self(Box::default())
    }
}

impl<T> SliceWrapper<T> for Block<T> {
    fn slice(&self) -> &[T] {
        &self.0
    }
}

impl<T> SliceWrapperMut<T> for Block<T> {
    fn slice_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<T: Clone + Default> Allocator<T> for Heap<'_> {
    type AllocatedMemory = Block<T>;

    fn alloc_cell(&mut self, length: usize) -> Block<T> {
        let mut items = Vec::new();
        if self.system.require_memory(length.saturating_mul(size_of::<T>())).is_ok()
            && items.try_reserve_exact(length).is_ok()
        {
            items.resize(length, T::default());
        }
        self.has_refused |= items.len() < length;
        Block(items.into())
    }

    fn free_cell(&mut self, _: Block<T>) {}
}

impl BrotliAlloc for Heap<'_> {}

pub struct Encoder<'a>(BrotliEncoderStateStruct<Heap<'a>>);

impl<'a> Encoder<'a> {
    pub fn new(system: &'a System<'a>, quality: u32, window: u32) -> Self {
        let mut state = BrotliEncoderStateStruct::new(Heap::new(system));
        state.set_parameter(BrotliEncoderParameter::BROTLI_PARAM_QUALITY, quality);
        state.set_parameter(BrotliEncoderParameter::BROTLI_PARAM_LGWIN, window);
        Self(state)
    }
}

impl Coder for Encoder<'_> {
    /// The result is whether output is waiting.
    fn run(&mut self, operation: i32, input: &[u8], output: &mut [u8], progress: &mut Progress) -> Result<i32> {
        use BrotliEncoderOperation::*;
        let operations = [BROTLI_OPERATION_PROCESS, BROTLI_OPERATION_FLUSH, BROTLI_OPERATION_FINISH];
        let operation = operations.into_iter().nth(operation as usize).ok_or(Errno::INVALID)?;
        let (mut unread, mut read, mut room, mut written) = (input.len(), 0, output.len(), 0);
        let succeeded = self.0.compress_stream(
            operation,
            &mut unread,
            input,
            &mut read,
            &mut room,
            output,
            &mut written,
            &mut None,
            &mut |_, _, _, _| (),
        );
        *progress = Progress { read: read as u32, written: written as u32 };
        if succeeded { Ok(self.0.has_more_output().into()) } else { Err(self.0.m8.failure(Errno::INVALID)) }
    }
}

pub struct Decoder<'a>(BrotliState<Heap<'a>, Heap<'a>, Heap<'a>>);

impl<'a> Decoder<'a> {
    pub fn new(system: &'a System<'a>) -> Result<Self> {
        system.require_memory(0)?;
        Ok(Self(BrotliState::new_strict(Heap::new(system), Heap::new(system), Heap::new(system))))
    }
}

impl Coder for Decoder<'_> {
    fn run(&mut self, _: i32, input: &[u8], output: &mut [u8], progress: &mut Progress) -> Result<i32> {
        let (mut unread, mut read, mut room, mut written) = (input.len(), 0, output.len(), 0);
        let result =
            BrotliDecompressStream(&mut unread, &mut read, input, &mut room, &mut written, output, &mut 0, &mut self.0);
        *progress = Progress { read: read as u32, written: written as u32 };
        match result {
            BrotliResult::ResultFailure => {
                Err(self.0.alloc_u8.failure(self.0.alloc_u32.failure(self.0.alloc_hc.failure(Errno::BAD_MESSAGE))))
            }
            BrotliResult::ResultSuccess => Ok(1),
            BrotliResult::NeedsMoreInput => Ok(2),
            BrotliResult::NeedsMoreOutput => Ok(3),
        }
    }
}
