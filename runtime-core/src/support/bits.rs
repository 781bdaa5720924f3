//! Managed values as Rust code passes them: the bits of a register or, for a struct, the address of its bytes.

use cilica_heap::Object;
use cilica_types::{Class, FieldData, MethodData, TypeData};

pub(crate) trait FromBits {
    /// # Safety
    /// The bits are those of a managed value of the matching type.
    unsafe fn from_bits(bits: u64) -> Self;
}

pub(crate) trait ToBits {
    fn to_bits(self) -> u64;
}

macro_rules! conversions {
    ($($(<$parameter:ident>)? for $type:ty: |$bits:ident| $from:expr, |$value:ident| $to:expr;)*) => {$(
        impl$(<$parameter>)? FromBits for $type {
            #[inline]
            #[allow(unused_unsafe, clippy::unnecessary_cast)]
            unsafe fn from_bits($bits: u64) -> Self {
                // SAFETY: the bits are a value of this type, so a reference or a descriptor among them is live.
                unsafe { $from }
            }
        }

        impl$(<$parameter>)? ToBits for $type {
            #[inline]
            #[allow(clippy::unnecessary_cast)]
            fn to_bits(self) -> u64 {
                let $value = self;
                $to
            }
        }
    )*};
}

conversions! {
    for (): |_bits| (), |_value| 0;
    for bool: |bits| bits as u8 != 0, |value| value.into();
    for u8: |bits| bits as u8, |value| value.into();
    for u16: |bits| bits as u16, |value| value.into();
    for i32: |bits| bits as i32, |value| (value as u32).into();
    for u32: |bits| bits as u32, |value| value.into();
    for i64: |bits| bits as i64, |value| value as u64;
    for u64: |bits| bits, |value| value;
    for isize: |bits| bits as isize, |value| value as u64;
    for usize: |bits| bits as usize, |value| value as u64;
    for f32: |bits| f32::from_bits(bits as u32), |value| f32::to_bits(value).into();
    for f64: |bits| f64::from_bits(bits), |value| f64::to_bits(value);
    <T> for *mut T: |bits| bits as *mut T, |value| value as u64;
    <T> for *const T: |bits| bits as *const T, |value| value as u64;
    for Option<Object>: |bits| Object::from_address(bits as usize), |value| Object::address_or_null(value) as u64;
    for Object: |bits| Object::from_address(bits as usize).unwrap_unchecked(), |value| value.address() as u64;
}

macro_rules! descriptors {
    ($($data:ty),*) => {$(
        conversions! {
            for &'static $data: |bits| &*(bits as *const $data), |value| core::ptr::from_ref(value) as u64;
            for Option<&'static $data>: |bits| (bits as *const $data).as_ref(), |value| value.map_or(0, ToBits::to_bits);
        }
    )*};
}

descriptors!(TypeData, MethodData, FieldData, Class);

macro_rules! enums {
    ($($type:ident),*) => {$(
        super::represents! { cilica_interface::$type: cilica_interface::$type; }
        conversions! {
            for cilica_interface::$type: |bits| Self::ALL[bits as u32 as usize], |value| value as u64;
        }
    )*};
}

enums!(OutputStream, ExceptionPart, Fault, HandleKind, HeapFigure, JitFigure, Region);
enums!(CollectionKind, LatencyMode, NoGcStart, NoGcEnd);

/// Which registers carry a value between Rust and compiled code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Bank {
    General,
    Float,
    /// Two general ones.
    Span,
    /// It depends on the declaration, so the call takes the general path.
    Unknown,
}
