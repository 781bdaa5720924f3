//! The runtime's options, each declared once, and their `KEY=VALUE` text.

use core::fmt;

/// Which tiers run the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Interpret first, and compile what turns out hot.
    Tiered,
    Interp,
    /// Compile each method at its first call.
    Jit,
}

/// A short text held in place, so that options borrow nothing.
#[derive(Clone, Copy)]
pub struct Text {
    bytes: [u8; Self::CAPACITY],
    len: u8,
}

impl Text {
    const CAPACITY: usize = 255;

    pub fn as_str(&self) -> &str {
        core::str::from_utf8(&self.bytes[..self.len.into()]).expect("the bytes were copied from a string")
    }
}

/// Reads a byte count such as `4096`, `0x1000`, `64k`, `2m` or `1g`, in powers of 1024.
pub fn parse_size(text: &str) -> Option<usize> {
    let (digits, shift) = match text.as_bytes().last()?.to_ascii_lowercase() {
        b'k' => (&text[..text.len() - 1], 10),
        b'm' => (&text[..text.len() - 1], 20),
        b'g' => (&text[..text.len() - 1], 30),
        _ => (text, 0),
    };
    let number = match digits.strip_prefix("0x") {
        Some(hex) => usize::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    number.ok()?.checked_mul(1 << shift)
}

trait Value: Sized {
    const EXPECTED: &str;
    fn parse(text: &str) -> Option<Self>;
}

impl Value for bool {
    const EXPECTED: &str = "true or false";
    fn parse(text: &str) -> Option<Self> {
        text.parse().ok()
    }
}

impl Value for u32 {
    const EXPECTED: &str = "a whole number";
    fn parse(text: &str) -> Option<Self> {
        text.parse().ok()
    }
}

impl Value for usize {
    const EXPECTED: &str = "a size such as 4096, 64k or 2m";
    fn parse(text: &str) -> Option<Self> {
        parse_size(text)
    }
}

impl Value for Mode {
    const EXPECTED: &str = "tiered, interp or jit";
    fn parse(text: &str) -> Option<Self> {
        match text {
            "tiered" => Some(Self::Tiered),
            "interp" => Some(Self::Interp),
            "jit" => Some(Self::Jit),
            _ => None,
        }
    }
}

impl Value for Text {
    const EXPECTED: &str = "a text of at most 255 bytes";
    fn parse(text: &str) -> Option<Self> {
        let mut bytes = [0; Self::CAPACITY];
        bytes.get_mut(..text.len())?.copy_from_slice(text.as_bytes());
        Some(Self { bytes, len: text.len() as u8 })
    }
}

impl<T: Value> Value for Option<T> {
    const EXPECTED: &str = T::EXPECTED;
    fn parse(text: &str) -> Option<Self> {
        T::parse(text).map(Some)
    }
}

/// Why a `KEY=VALUE` text was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OptionError<'t> {
    NoValue { text: &'t str },
    UnknownKey { key: &'t str },
    BadValue { key: &'t str, value: &'t str, expected: &'static str },
}

impl fmt::Display for OptionError<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoValue { text } => write!(f, "option `{text}` is not of the form KEY=VALUE"),
            Self::UnknownKey { key } => write!(f, "unknown option `{key}`"),
            Self::BadValue { key, value, expected } => write!(f, "option `{key}` takes {expected}, not `{value}`"),
        }
    }
}

impl core::error::Error for OptionError<'_> {}

macro_rules! options {
    ($($field:ident $key:literal: $type:ty = $default:expr, $meaning:literal;)*) => {
        /// Settings for one runtime. Change them with [`Options::set`].
        #[derive(Clone)]
        #[non_exhaustive]
        pub struct Options {
            $(#[doc(hidden)] pub $field: $type,)*
        }

        impl Default for Options {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        impl Options {
            /// Each option's key, the values that it takes, and its meaning.
            pub const DESCRIPTIONS: &[(&str, &str, &str)] = &[$(($key, <$type>::EXPECTED, $meaning)),*];

            /// Applies one `KEY=VALUE` text.
            pub fn set<'t>(&mut self, text: &'t str) -> Result<(), OptionError<'t>> {
                let (key, value) = text.split_once('=').ok_or(OptionError::NoValue { text })?;
                let bad_value = |expected| OptionError::BadValue { key, value, expected };
                match key {
                    $($key => self.$field = <$type as Value>::parse(value).ok_or(bad_value(<$type>::EXPECTED))?,)*
                    _ => return Err(OptionError::UnknownKey { key }),
                }
                Ok(())
            }
        }
    };
}

options! {
    mode "mode": Mode = Mode::Tiered, "Which tiers run the program";
    seed "seed": u32 = 1, "The seed of the stress settings";

    gc_heap_limit "gc.heap_limit": Option<usize> = None, "The most memory that the managed heap may hold";
    gc_generational "gc.generational": bool = false, "Collect young objects on their own, with the write barrier's help";
    gc_stress "gc.stress": bool = false, "Collect at seeded allocations, poison freed memory and verify the heap";

    lower_dump "lower.dump": Option<Text> = None, "Print the register code of the methods that match a pattern";

    jit_dump "jit.dump": Option<Text> = None, "Print the IR and machine code of the methods that match a pattern";
    jit_call_threshold "jit.call_threshold": u32 = 200, "Calls after which a method is compiled";
    jit_loop_threshold "jit.loop_threshold": u32 = 2000, "Loop iterations after which a running method is compiled";
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_powers_of_1024() {
        for (text, size) in [("0", 0), ("64k", 65536), ("1M", 1 << 20), ("1g", 1 << 30), ("0x100000", 1 << 20)] {
            assert_eq!(parse_size(text), Some(size), "{text}");
        }
        for text in ["", "k", "1mb", "1.5m", "-1", "é", "99999999999999999g"] {
            assert_eq!(parse_size(text), None, "{text}");
        }
    }

    #[test]
    fn refusals_name_the_part_that_is_wrong() {
        let refusal = |text| std::string::ToString::to_string(&Options::default().set(text).unwrap_err());
        assert_eq!(refusal("gc.stress"), "option `gc.stress` is not of the form KEY=VALUE");
        assert_eq!(refusal("gc.strss=true"), "unknown option `gc.strss`");
        assert_eq!(refusal("gc.stress=yes"), "option `gc.stress` takes true or false, not `yes`");
    }
}
