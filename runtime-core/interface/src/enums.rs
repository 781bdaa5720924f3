//! The enums whose values cross. A member's number is its position; C# has a flag's as a bit.

use crate::Enum;
use crate::types::{Spelled, Spelling};

macro_rules! enums {
    ($($(#[doc = $doc:literal])* $kind:ident $name:ident { $($(#[$member_doc:meta])* $member:ident),* $(,)? })*) => {
        $(
            $(#[doc = $doc])*
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            pub enum $name { $($(#[$member_doc])* $member),* }

            impl $name {
                /// In the order of their numbers.
                pub const ALL: &[Self] = &[$(Self::$member),*];
            }

            impl Spelled for $name {
                const SPELLING: Spelling = Spelling::new(stringify!($name), stringify!($name));
            }
        )*

        pub const ENUMS: &[Enum] = &[$(Enum {
            name: stringify!($name),
            doc: concat!($($doc),*),
            is_flags: enums!(@is_flags $kind),
            members: &[$(stringify!($member)),*],
        }),*];
    };
    (@is_flags enum) => { false };
    (@is_flags flags) => { true };
}

enums! {
    /// The exceptions that the runtime itself raises, each named for its class.
    enum Fault {
        NullReference, IndexOutOfRange, DivideByZero, Overflow, Arithmetic, InvalidCast, ArrayTypeMismatch, OutOfMemory,
        InvalidProgram, TypeLoad, MissingMethod, MissingField, BadImageFormat, FileNotFound, PlatformNotSupported,
        EntryPointNotFound, AmbiguousImplementation, Argument, DllNotFound, MarshalDirective, InvalidOperation,
        NotSupported, AmbiguousMatch,
    }

    /// What the host is told of an exception, beside its class.
    enum ExceptionPart { Message, InnerExceptions, Trace }

    /// How a program's entry point is declared.
    flags EntryShape { TakesArguments, ReturnsStatus }

    enum OutputStream { Output, Error }

    /// The first four have the numbers of .NET's `GCHandleType`.
    enum HandleKind {
        /// Cleared as soon as its target is unreachable, before any finalizer runs.
        WeakShort,
        /// Cleared only when no finalizer can bring its target back.
        WeakLong,
        Strong,
        /// A strong handle whose target does not move.
        Pinned,
        /// A long weak handle that keeps a second object alive for as long as its target lives.
        Dependent,
        /// A strong handle whose target, and the objects to which that refers, do not move.
        PinnedElements,
    }

    /// These have the numbers of .NET's `GCLatencyMode`.
    enum LatencyMode { Batch, Interactive, LowLatency, SustainedLowLatency, NoGcRegion }

    /// These have the numbers of .NET's `GCKind`.
    enum CollectionKind { Any, Ephemeral, FullBlocking, Background }

    /// What `DescribeCollection` writes, in this order.
    enum CollectionFigure {
        Index, IsFull, IsConcurrent, IsCompacted, OldBefore, YoungBefore, Survived, Occupied, Committed, PendingFinalizers,
        Pinned, PauseNanoseconds,
    }

    /// What came of starting a region without collections, and of ending it. These have the numbers that the library expects.
    enum NoGcStart { Succeeded, NotEnoughMemory, AmountTooLarge, AlreadyInProgress }
    enum NoGcEnd { Succeeded, NotInProgress, CollectionInduced, AllocationExceeded }

    enum HeapFigure {
        Collections, FullCollections, InUse, Committed, Allocated, AllocatedByThread, Limit, PauseNanoseconds,
        /// Outside the heap: types, lowered methods and the code cache.
        TypesAndCode,
        LatencyMode,
    }

    enum JitFigure { Methods, IlBytes, Nanoseconds }

    /// What `ModuleBytes` reads from. The offset is a row for a resource or a body.
    enum Region { Strings, Blobs, UserStrings, Guids, Resource, MethodBody, Metadata }

    /// The methods of an array class. A constructor's number has its count of parameters added.
    enum ArrayMethod { None, Get, Set, Address, Constructor }

    /// The facts about a type that answer yes or no.
    flags Trait {
        ValueType, Enum, Interface, Delegate, Nullable, ByRefLike, Generic, GenericDefinition,
        /// It mentions a generic parameter.
        Open,
        /// An instance, a box or an array of this type holds references.
        References,
        Finalizer,
        UnmanagedCall,
        Collectible,
    }

    /// Starts what a dynamic method's token stands for, among the words that `DefineDynamicBody` takes.
    enum TokenKind {
        Nothing,
        /// The descriptor follows, as it does the next two.
        Type,
        Method,
        Field,
        /// Its length follows.
        Text,
        /// The calling convention follows, then the number of types, the result and the parameters.
        Signature,
    }
}
