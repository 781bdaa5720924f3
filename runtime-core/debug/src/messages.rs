//! The requests, and their results.

use crate::{Encoded, List, Writer};

/// The platform's id for a thread.
pub type ThreadId = u64;
/// The runtime numbers the types and the objects that it has shown, and uses no number twice in a session.
pub type TypeId = u32;
pub type ObjectId = u32;

encoded! {
    /// Frames count from the innermost. The requests from `Step` on need a program that is stopped.
    pub enum Request<'a> {
        /// Starts a session, in place of any other. It ends after that long without a request.
        0 Attach { version: u32, patience_ms: Option<u32> },
        /// Ends the session, and lets the program run.
        1 Detach,
        /// Gives an `Option<Stop>`, and does not disturb a running program.
        2 Status,
        /// `own_modules` are those that stepping stays in.
        3 Configure { thrown: Thrown, unhandled: bool, own_modules: List<'a, u32> },
        /// Replaces them all. Gives how many compiled frames will miss them, because they cannot be deoptimized.
        4 SetBreakpoints { locations: List<'a, Location> },
        5 Pause,
        /// Gives a list of [`ThreadInfo`].
        6 Threads { from: u32 },
        /// Says where the next step ends, but does not resume. With no thread it ends at any thread's next statement.
        7 Step { thread: Option<ThreadId>, frame: u32, kind: StepKind },
        8 Resume { keeps_step: bool },
        /// Gives a list of at most `count` [`FrameInfo`].
        9 Frames { thread: ThreadId, from: u32, count: u32 },
        /// Gives the text of the frame's line in a stack trace.
        10 MethodName { thread: ThreadId, frame: u32 },
        /// Gives a list of [`Value`].
        11 Read { places: List<'a, Place<'a>> },
        /// Gives a string's UTF-16 units from this one on, as a list of numbers.
        12 ReadText { object: ObjectId, from: u32 },
        13 Write { place: Place<'a>, value: Assigned<'a> },
        /// Gives a [`TypeInfo`].
        14 DescribeType { ty: TypeId },
        /// Gives a list of [`FieldInfo`] for the fields that the type itself declares.
        15 Fields { ty: TypeId, from: u32 },
        /// Gives the [`TypeId`] of a row of TypeDef.
        16 FindType { module: u32, row: u32 },
    }

    /// Which exceptions stop the program before a handler is looked for.
    pub enum Thrown {
        0 Never,
        /// Those that reach a frame of one of the user's own modules.
        1 InOwnCode,
        2 Anywhere,
    }

    pub enum StepKind {
        0 In,
        1 Over,
        2 Out,
    }

    /// An IL offset in a row of MethodDef. A breakpoint's is that of a sequence point.
    pub struct Location {
        pub module: u32,
        pub method: u32,
        pub il_offset: u32,
    }

    pub struct Stop {
        /// A pause has none.
        pub thread: Option<ThreadId>,
        pub cause: Cause,
    }

    pub enum Cause {
        0 Pause,
        /// At least one of the two holds.
        1 Statement { breakpoint: Option<Location>, ends_step: bool },
        /// `Debugger.Break`.
        2 Break,
        3 Thrown,
        4 Unhandled,
    }

    pub struct ThreadInfo<'a> {
        pub id: ThreadId,
        pub name: &'a str,
    }

    pub struct FrameInfo {
        pub location: Location,
        /// The type that declares the method, if that is the user's.
        pub owner: Option<TypeId>,
    }

    /// A variable, or a part of one. References and boxes are followed on the way.
    pub struct Place<'a> {
        pub root: Root,
        pub path: List<'a, Member>,
    }

    pub enum Root {
        /// The parameters come first, and then the locals.
        0 Variable { thread: ThreadId, frame: u32, index: u32 },
        1 Object { object: ObjectId },
        /// The thread matters to a thread-static field.
        2 Static { owner: TypeId, row: u32, thread: ThreadId },
        /// The one that the program has stopped for.
        3 Exception,
    }

    pub enum Member {
        0 Field { owner: TypeId, row: u32 },
        /// Of a string, a span, or an array of any rank, counted in the order of its memory.
        1 Element { index: u32 },
        /// The length of one dimension of an array that has several.
        2 Dimension { index: u32 },
    }

    pub enum Value<'a> {
        /// Its register was dead, or compiled code holds it in no form that can be read.
        0 OptimizedAway,
        1 Unreadable { reason: &'a str },
        /// The bytes of a primitive, an enum or a pointer.
        2 Bits { ty: TypeId, bits: u64 },
        3 Null { ty: TypeId },
        /// `length` counts an array's elements.
        4 Object { ty: TypeId, object: ObjectId, length: u32 },
        /// `start` holds the first of its `length` UTF-16 units.
        5 Text { object: ObjectId, length: u32, start: List<'a, u32> },
        6 Struct { ty: TypeId },
    }

    pub enum Assigned<'a> {
        /// The type must be the place's own.
        0 Bits { ty: TypeId, bits: u64 },
        1 Null,
        2 Object { object: ObjectId },
        3 Text { text: &'a str },
    }

    pub struct TypeInfo<'a> {
        /// As `Type.ToString` gives it.
        pub name: &'a str,
        pub base: Option<TypeId>,
        /// An array's elements, or the integer under an enum.
        pub element: Option<TypeId>,
        /// 0 unless it is an array.
        pub rank: u32,
    }

    pub struct FieldInfo<'a> {
        pub row: u32,
        pub name: &'a str,
        pub is_static: bool,
    }
}
