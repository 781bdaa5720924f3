//! The operators of register code.

use cilica_types::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Negate,
    Not,
    /// The counts give an `I32`.
    LeadingZeros,
    TrailingZeros,
    PopCount,
    SwapBytes,
    /// From here to `RoundToEven`, on floats only.
    Abs,
    Sqrt,
    Floor,
    Ceiling,
    Truncate,
    RoundToEven,
    /// The same bits, from `I32` to `F32`, from `I64` to `F64`, or back. The operation's kind is the operand's.
    Reinterpret,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    /// On integers the four divisions throw for a zero divisor, and the signed ones for the minimum over -1.
    Divide,
    DivideUnsigned,
    Remainder,
    RemainderUnsigned,
    And,
    Or,
    Xor,
    /// The amount of a shift or rotation is an `I32`, taken modulo the width.
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
    RotateRight,
    /// The upper half of the product of two `I64`s.
    MultiplyHigh,
    MultiplyHighUnsigned,
    /// On floats only. A NaN wins, and -0 is below +0.
    Min,
    Max,
    AddChecked,
    AddCheckedUnsigned,
    SubtractChecked,
    SubtractCheckedUnsigned,
    MultiplyChecked,
    MultiplyCheckedUnsigned,
}

/// On floats, `NotEqual` and the `Unsigned` conditions also hold when an operand is a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    LessUnsigned,
    LessOrEqualUnsigned,
    GreaterUnsigned,
    GreaterOrEqualUnsigned,
}

/// From a 32- or 64-bit number to any number.
///
/// Unchecked, integers wrap, and floats saturate with NaN as 0; towards 8 or 16 bits they saturate to `I32` and then wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Conversion {
    pub from: Scalar,
    pub to: Scalar,
    /// A value that does not fit throws OverflowException.
    pub checked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Exchange,
    CompareExchange,
    Add,
    And,
    Or,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fence {
    /// Earlier loads stay before later loads and stores.
    Acquire,
    /// Earlier loads and stores stay before later stores.
    Release,
    Full,
}
