//! Values as bytes: numbers in LEB128, a variant as its number, and fields in order.

use core::fmt;
use core::marker::PhantomData;

pub trait Encoded<'a>: Sized {
    /// `None` if there is no room.
    fn write(&self, out: &mut Writer<'_>) -> Option<()>;

    /// `None` if the bytes are no such value.
    fn read(bytes: &mut &'a [u8]) -> Option<Self>;
}

/// Fills a buffer.
pub struct Writer<'b> {
    buffer: &'b mut [u8],
    length: usize,
}

impl<'b> Writer<'b> {
    pub fn new(buffer: &'b mut [u8]) -> Self {
        Self { buffer, length: 0 }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.buffer[..self.length]
    }

    pub fn clear(&mut self) {
        self.length = 0;
    }

    /// Writes the whole value or, if there is no room for that, nothing.
    pub fn push<'a>(&mut self, value: &impl Encoded<'a>) -> Option<()> {
        let before = self.length;
        value.write(self).or_else(|| {
            self.length = before;
            None
        })
    }

    pub fn push_bytes(&mut self, bytes: &[u8]) -> Option<()> {
        self.buffer.get_mut(self.length..)?.get_mut(..bytes.len())?.copy_from_slice(bytes);
        self.length += bytes.len();
        Some(())
    }
}

impl fmt::Write for Writer<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push_bytes(text.as_bytes()).ok_or(fmt::Error)
    }
}

impl Encoded<'_> for u64 {
    fn write(&self, out: &mut Writer<'_>) -> Option<()> {
        let mut rest = *self;
        while rest >= 0x80 {
            out.push_bytes(&[rest as u8 | 0x80])?;
            rest >>= 7;
        }
        out.push_bytes(&[rest as u8])
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        let digits = bytes.split_off(..=bytes.iter().take(10).position(|&byte| byte < 0x80)?)?;
        Some(digits.iter().rfold(0, |number, &byte| number << 7 | u64::from(byte & 0x7F)))
    }
}

impl Encoded<'_> for u32 {
    fn write(&self, out: &mut Writer<'_>) -> Option<()> {
        u64::from(*self).write(out)
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        u64::read(bytes)?.try_into().ok()
    }
}

impl Encoded<'_> for bool {
    fn write(&self, out: &mut Writer<'_>) -> Option<()> {
        u64::from(*self).write(out)
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        u64::read(bytes)?.try_into().ok()
    }
}

impl<'a> Encoded<'a> for &'a [u8] {
    fn write(&self, out: &mut Writer<'_>) -> Option<()> {
        (self.len() as u64).write(out)?;
        out.push_bytes(self)
    }

    fn read(bytes: &mut &'a [u8]) -> Option<Self> {
        let length = u32::read(bytes)?;
        bytes.split_off(..length as usize)
    }
}

impl<'a> Encoded<'a> for &'a str {
    fn write(&self, out: &mut Writer<'_>) -> Option<()> {
        self.as_bytes().write(out)
    }

    fn read(bytes: &mut &'a [u8]) -> Option<Self> {
        str::from_utf8(<&[u8]>::read(bytes)?).ok()
    }
}

impl<'a, T: Encoded<'a>> Encoded<'a> for Option<T> {
    fn write(&self, out: &mut Writer<'_>) -> Option<()> {
        self.is_some().write(out)?;
        self.iter().try_for_each(|value| value.write(out))
    }

    fn read(bytes: &mut &'a [u8]) -> Option<Self> {
        if bool::read(bytes)? { T::read(bytes).map(Some) } else { Some(None) }
    }
}

/// Values that are still encoded, one after another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct List<'a, T>(&'a [u8], PhantomData<T>);

impl<'a, T: Encoded<'a>> List<'a, T> {
    /// `None` unless the bytes are whole values.
    pub fn new(bytes: &'a [u8]) -> Option<Self> {
        let mut rest = Self(bytes, PhantomData);
        while !rest.0.is_empty() {
            rest.next()?;
        }
        Some(Self(bytes, PhantomData))
    }
}

impl<'a, T: Encoded<'a>> Iterator for List<'a, T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        T::read(&mut self.0)
    }
}

impl<'a, T: Encoded<'a>> Encoded<'a> for List<'a, T> {
    fn write(&self, out: &mut Writer<'_>) -> Option<()> {
        self.0.write(out)
    }

    fn read(bytes: &mut &'a [u8]) -> Option<Self> {
        Self::new(<&[u8]>::read(bytes)?)
    }
}

/// Declares structs and enums, with their encodings.
macro_rules! encoded {
    () => {};
    (
        $(#[$doc:meta])* pub struct $name:ident $(<$life:lifetime>)? {
            $($(#[$field_doc:meta])* pub $field:ident: $type:ty),* $(,)?
        }
        $($rest:tt)*
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name $(<$life>)? { $($(#[$field_doc])* pub $field: $type,)* }

        impl<'a> Encoded<'a> for $name $(<$life>)? {
            fn write(&self, out: &mut Writer<'_>) -> Option<()> {
                $(self.$field.write(out)?;)*
                Some(())
            }

            fn read(bytes: &mut &'a [u8]) -> Option<Self> {
                Some(Self { $($field: Encoded::read(bytes)?,)* })
            }
        }

        encoded! { $($rest)* }
    };
    (
        $(#[$doc:meta])* pub enum $name:ident $(<$life:lifetime>)? {
            $($(#[$variant_doc:meta])* $number:literal $variant:ident $({ $($field:ident: $type:ty),* })?),* $(,)?
        }
        $($rest:tt)*
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name $(<$life>)? { $($(#[$variant_doc])* $variant $({ $($field: $type,)* })?,)* }

        impl<'a> Encoded<'a> for $name $(<$life>)? {
            fn write(&self, out: &mut Writer<'_>) -> Option<()> {
                match self {
                    $(Self::$variant $({ $($field,)* })? => {
                        out.push_bytes(&[$number])?;
                        $($($field.write(out)?;)*)?
                    })*
                }
                Some(())
            }

            fn read(bytes: &mut &'a [u8]) -> Option<Self> {
                match bytes.split_off_first()? {
                    $($number => Some(Self::$variant $({ $($field: Encoded::read(bytes)?,)* })?),)*
                    _ => None,
                }
            }
        }

        encoded! { $($rest)* }
    };
}

#[cfg(test)]
mod tests {
    use crate::*;
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    #[test]
    fn a_value_with_no_room_leaves_nothing() {
        let mut buffer = [0; 4];
        let mut out = Writer::new(&mut buffer);
        assert_eq!((out.push(&300_u32), out.push(&"abc"), out.bytes()), (Some(()), None, &[0xAC, 2][..]));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 4000, ..ProptestConfig::default() })]

        #[test]
        fn numbers_read_back(bits: u64, shift in 0..64) {
            let mut buffer = [0; 10];
            let mut out = Writer::new(&mut buffer);
            out.push(&(bits >> shift)).unwrap();
            prop_assert_eq!(u64::read(&mut out.bytes()), Some(bits >> shift));
        }

        #[test]
        fn any_bytes_are_refused_or_read_back(bytes in vec(prop_oneof![4 => 0..16u8, 1 => any::<u8>()], 0..24)) {
            let (request, mut buffer) = (Request::read(&mut &bytes[..]), [0; 64]);
            let mut out = Writer::new(&mut buffer);
            out.push(&request).unwrap();
            prop_assert_eq!(Option::read(&mut out.bytes()), Some(request));
        }
    }
}
