//! The runtime's functions that compiled code calls.

/// Arguments and results travel as in AAPCS64. A `type` is a descriptor, and a `class` is a header word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Helper {
    /// (exception), which may be null. This and the next three do not return.
    Throw,
    /// (exception)
    Rethrow,
    /// (exception, declined): goes on with the second pass in the caller's caller.
    Resume,
    /// (load error)
    Fail,

    /// (class) -> object
    New,
    /// (class, `I64` length) -> object
    NewArray,
    /// (type)
    InitClass,
    /// (type) -> address
    ThreadStatics,
    /// (object) -> its `RuntimeType`
    TypeObjectOf,
    /// (object, method) -> the descriptor of the override. It fills the class's dispatch bucket.
    FindMethod,

    /// (method): its precompiled code has counted its heat down.
    Hot,

    /// (object, type) -> the object or null. Here and in the next three, no argument is null.
    IsInstance,
    /// (object, type)
    CheckCast,
    /// (object, type): throws unless the object can be unboxed as the type.
    CheckUnbox,
    /// (array, value)
    CheckStore,

    /// (destination, source, size). This and the rest are leaves.
    MoveBytes,
    /// (destination, source, size): whole words, some of them references, to memory that may be in the heap.
    MoveReferences,
    /// (destination, `I32` value, size)
    FillBytes,
    RemainderF32,
    RemainderF64,
}

impl Helper {
    /// In the order of their numbers.
    pub const ALL: &[Self] = &[
        Self::Throw,
        Self::Rethrow,
        Self::Resume,
        Self::Fail,
        Self::New,
        Self::NewArray,
        Self::InitClass,
        Self::ThreadStatics,
        Self::TypeObjectOf,
        Self::FindMethod,
        Self::Hot,
        Self::IsInstance,
        Self::CheckCast,
        Self::CheckUnbox,
        Self::CheckStore,
        Self::MoveBytes,
        Self::MoveReferences,
        Self::FillBytes,
        Self::RemainderF32,
        Self::RemainderF64,
    ];
}

impl Helper {
    /// A leaf neither throws nor stops for the collector.
    pub fn is_leaf(self) -> bool {
        matches!(
            self,
            Self::MoveBytes | Self::MoveReferences | Self::FillBytes | Self::RemainderF32 | Self::RemainderF64
        )
    }

    /// Whether the program could see memory change across the call.
    pub(crate) fn writes_memory(self) -> bool {
        use Helper::*;
        matches!(self, Throw | Rethrow | Resume | Fail | InitClass | MoveBytes | MoveReferences | FillBytes)
    }
}
