//! Which Rust types represent each type that `cilica-interface` declares.
//!
//! A native or a hook is used only through these, so a function whose types differ from its declaration does not compile.

use cilica_base::layout::Shape;
use cilica_heap::{Handle, Object};
use cilica_interface::layout::{SHAPE_BASE_SIZE, SHAPE_ELEMENT_SIZE};
use cilica_interface::{self as interface, Declared, types};
use cilica_types::{Field, Method, Ty};
use core::mem::offset_of;

const _: () = assert!(offset_of!(Shape, base_size) == SHAPE_BASE_SIZE as usize);
const _: () = assert!(offset_of!(Shape, element_size) == SHAPE_ELEMENT_SIZE as usize);

/// The bits of a value that is declared as `T` are those of a value of this type.
#[diagnostic::on_unimplemented(
    message = "`cilica-interface` declares this as `{T}`, which `{Self}` does not represent"
)]
pub(crate) trait Represents<T> {}

/// The same, so that the compiler's complaint can name the function.
#[diagnostic::on_unimplemented(
    message = "`{Function}` is declared with `{T}` here, and `{Self}` does not represent that"
)]
pub(crate) trait Fits<Function, T> {}

#[diagnostic::do_not_recommend]
impl<Function, T, V: Represents<T>> Fits<Function, T> for V {}

/// Gives the value back, and compiles only if its type fits the declaration.
#[inline(always)]
pub(crate) fn as_declared<Function, T, V: Fits<Function, T>>(_: Declared<T>, value: V) -> V {
    value
}

macro_rules! represents {
    ($($type:ty: $($declared:ty),+;)*) => { $($(impl $crate::support::Represents<$declared> for $type {})+)* };
}

pub(crate) use represents;

impl<T, V: Represents<T>> Represents<Option<T>> for Option<V> {}

// A signed integer may be taken as unsigned.
represents! {
    (): ();
    bool: bool;
    u8: types::Table, types::ElementType;
    i32: i32;
    u32: i32, interface::ArrayMethod, interface::EntryShape;
    i64: i64;
    u64: i64, u64, isize, types::Member;
    usize: isize, usize, types::Handle;
    f64: f64;
    *const u8: *const u8, types::RefByte;
    *mut u8: types::RefByte;
    *const i32: *const i32;
    *mut u64: *mut u64;
    *const *const u8: *const *const u8;
    &[u16]: types::Chars;
    &[u32]: types::Ints;
    &[u64]: types::Words;
    &[u8]: types::Bytes, types::PinnedBytes;
    &mut [u8]: types::WritableBytes, types::WritablePinnedBytes;
    Object: types::Object, types::String, types::Strings, types::Array, types::Delegate, types::Exception;
    Object: types::RuntimeType, types::Trace, types::Loader;
    Ty: types::Type;
    Method: types::Method;
    Field: types::Field;
    Handle: types::Handle;
}
