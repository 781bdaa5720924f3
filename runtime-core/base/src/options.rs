//! The runtime's options, each declared once, and their `KEY=VALUE` text.

use crate::commands::{CommandError, CompileCommands, MethodPattern};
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
    /// Start from the image's precompiled code, and use the other tiers for what is missing or hot.
    Aot,
    /// Run only the image's precompiled code.
    AotOnly,
}

/// What precompiled code makes of `jmp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JmpLowering {
    Tail,
    Call,
}

/// When a type test that missed a class's secondary-super cache writes its answer there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CachePolicy {
    /// Unless the cache was written too often lately.
    Throttled,
    Unthrottled,
    Off,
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

    /// The name, with its end cut off if it must be.
    pub fn cut_to_fit(name: &str) -> Self {
        Self::joining(&cut(name, Self::CAPACITY))
    }

    /// `class::method`, with the end of either cut off if it must be.
    pub(crate) fn shortened(class: &str, method: &str) -> Self {
        let method = cut(method, Self::CAPACITY / 2);
        let class = cut(class, Self::CAPACITY - 2 - method[0].len() - method[1].len());
        Self::joining(&[class[0], class[1], "::", method[0], method[1]])
    }

    fn joining(parts: &[&str]) -> Self {
        let mut text = Self { bytes: [0; Self::CAPACITY], len: 0 };
        for part in parts {
            text.bytes[text.len.into()..][..part.len()].copy_from_slice(part.as_bytes());
            text.len += part.len() as u8;
        }
        text
    }
}

fn cut(name: &str, room: usize) -> [&str; 2] {
    if name.len() <= room { [name, ""] } else { [&name[..name.floor_char_boundary(room - 3)], "..."] }
}

/// A pattern as the compile commands take, or a method's name alone.
#[derive(Clone, Copy)]
pub struct MethodFilter(Text);

impl MethodFilter {
    /// `class` is written as reflection writes it.
    pub fn matches(&self, class: &str, method: &str) -> bool {
        MethodPattern::parse_leniently(self.0.as_str()).is_some_and(|pattern| pattern.matches(class, method))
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
    const EXPECTED: &str = "a whole number from 0 to 4294967295";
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
    const EXPECTED: &str = "tiered, interp, jit, aot or aot-only";
    fn parse(text: &str) -> Option<Self> {
        match text {
            "tiered" => Some(Self::Tiered),
            "interp" => Some(Self::Interp),
            "jit" => Some(Self::Jit),
            "aot" => Some(Self::Aot),
            "aot-only" => Some(Self::AotOnly),
            _ => None,
        }
    }
}

impl Value for CachePolicy {
    const EXPECTED: &str = "throttled, unthrottled or off";
    fn parse(text: &str) -> Option<Self> {
        match text {
            "throttled" => Some(Self::Throttled),
            "unthrottled" => Some(Self::Unthrottled),
            "off" => Some(Self::Off),
            _ => None,
        }
    }
}

impl Value for JmpLowering {
    const EXPECTED: &str = "tail or call";
    fn parse(text: &str) -> Option<Self> {
        match text {
            "tail" => Some(Self::Tail),
            "call" => Some(Self::Call),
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

impl Value for MethodFilter {
    const EXPECTED: &str = "a pattern such as Main, Type::Method or Name.Space.*::*, of at most 255 bytes";
    fn parse(text: &str) -> Option<Self> {
        MethodPattern::parse_leniently(text).and(Text::parse(text)).map(Self)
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
    BadCommand(CommandError<'t>),
}

impl fmt::Display for OptionError<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoValue { text } => write!(f, "option `{text}` is not of the form KEY=VALUE"),
            Self::UnknownKey { key } => write!(f, "unknown option `{key}`"),
            Self::BadValue { key, value, expected } => write!(f, "option `{key}` takes {expected}, not `{value}`"),
            Self::BadCommand(error) => error.fmt(f),
        }
    }
}

impl core::error::Error for OptionError<'_> {}

/// An option that takes less than its type holds ends with `in RANGE => "the range in words"`.
macro_rules! options {
    ($($field:ident $key:literal: $type:ty = $default:expr, $meaning:literal $(, in $range:expr => $in_words:literal)?;)*) => {
        /// Settings for one runtime. Change them with [`Options::set`].
        #[derive(Clone)]
        #[non_exhaustive]
        pub struct Options {
            $(pub $field: $type,)*
            pub compile_commands: CompileCommands,
        }

        impl Default for Options {
            fn default() -> Self {
                Self { $($field: $default,)* compile_commands: CompileCommands::default() }
            }
        }

        impl Options {
            /// Each option's key, the values that it takes, and its meaning.
            pub const DESCRIPTIONS: &[(&str, &str, &str)] = &[
                $(($key, [$($in_words,)? <$type>::EXPECTED][0], $meaning),)*
                (
                    "compile_command",
                    "MemLimit,PATTERN,SIZE[~stop|~crash] or MemStat,PATTERN[,collect|print]",
                    "Limit or report the memory of compilations; each use adds a command",
                ),
            ];

            /// Applies one `KEY=VALUE` text.
            pub fn set<'t>(&mut self, text: &'t str) -> Result<(), OptionError<'t>> {
                let (key, value) = text.split_once('=').ok_or(OptionError::NoValue { text })?;
                let bad_value = |expected| OptionError::BadValue { key, value, expected };
                match key {
                    $($key => {
                        $(parse_size(value).filter(|number| $range.contains(number)).ok_or(bad_value($in_words))?;)?
                        self.$field = <$type as Value>::parse(value).ok_or(bad_value([$($in_words,)? <$type>::EXPECTED][0]))?
                    })*
                    "compile_command" => self.compile_commands.add(value).map_err(OptionError::BadCommand)?,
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
    gc_generational "gc.generational": bool = true, "Collect young objects on their own";
    gc_background "gc.background": bool = true, "Let a thread mark and sweep on a core that is idle";
    gc_stress "gc.stress": bool = false, "Collect in tiny steps at seeded allocations, move objects, poison freed memory and verify the heap";

    types_limit "types.limit": Option<usize> = None, "The most memory for loaded types, lowered methods and plug-ins";

    threads_limit "threads.limit": Option<u32> = None, "The most threads that the runtime may start and have running";
    threads_stack_limit "threads.stack_limit": Option<usize> = None, "The most stack that one thread's managed frames may take";
    threads_stack_size "threads.stack_size": Option<usize> = None, "The stack of a new thread that asks for no size";

    supers_cache "supers.cache": CachePolicy = CachePolicy::Throttled, "When a class's secondary-super cache is written";

    lower_dump "lower.dump": Option<MethodFilter> = None, "Print the register code of the methods that match a pattern";

    jit_dump "jit.dump": Option<MethodFilter> = None, "Print the IR and machine code of the methods that match a pattern";
    jit_budget "jit.budget": Option<usize> = None, "The memory limit of a compilation that no command gives one; 0 for none";
    jit_dump_passes "jit.dump_passes": bool = false, "Make `jit.dump` print the IR after every pass";
    jit_verify "jit.verify": bool = false, "Verify the IR after every pass, and prove each register allocation";
    jit_background "jit.background": bool = true, "Compile on a thread of its own, if there is a core for it";
    jit_speculate "jit.speculate": bool = true, "Let compiled code speculate on the class hierarchy and on profiles";
    jit_dynamic_code "jit.dynamic_code": bool = true, "Tell the class library that it may make code at run time";
    jit_code_cache "jit.code_cache": Option<usize> = None, "The most memory for machine code";
    jit_fail_each_allocation "jit.fail_each_allocation": Option<MethodFilter> = None, "For tests: refuse each allocation of these methods' compilations in turn";
    jit_call_threshold "jit.call_threshold": u32 = Options::DEFAULT_THRESHOLDS[0], "Calls after which a method is compiled";
    jit_loop_threshold "jit.loop_threshold": u32 = Options::DEFAULT_THRESHOLDS[1], "Loop iterations after which a running method is compiled";

    aot_jmp "aot.jmp": Option<JmpLowering> = None, "Whether a precompiled `jmp` releases its frame; the image records it";
    aot_library "aot.library": Option<bool> = None, "Whether mode `tiered` starts from the precompiled library";
    aot_record "aot.record": Option<Text> = None, "A file that `--record` wrote, whose methods are precompiled too";
    aot_roots "aot.roots": Option<Text> = None, "More methods to precompile, as `Type::Method` or `Type::*`, separated by `;`";

    deopt_shared_entries "deopt.shared_entries": u32 = 256, "How many words above x29 the shared blob reaches; 0 gives every method a stub",
        in 0..=4096 => "a whole number from 0 to 4096";
    deopt_stress "deopt.stress": bool = false, "Deoptimize at seeded calls and polls";
}

impl Options {
    /// Of calls, and of a loop's iterations.
    pub const DEFAULT_THRESHOLDS: [u32; 2] = [200, 2000];

    /// The limit of a compilation that no `MemLimit` matches, on a machine with `memory_size` bytes.
    pub fn default_compile_limit(&self, memory_size: usize) -> Option<usize> {
        Some(self.jit_budget.unwrap_or((memory_size / 16).clamp(256 << 10, 64 << 20))).filter(|&limit| limit != 0)
    }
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

    #[test]
    fn a_value_out_of_range_is_refused_with_the_range() {
        for (key, inside, outside, range) in [
            ("deopt.shared_entries", "4096", "4097", "from 0 to 4096"),
            ("deopt.shared_entries", "0", "-1", "from 0 to 4096"),
            ("jit.call_threshold", "4294967295", "4294967296", "from 0 to 4294967295"),
        ] {
            assert_eq!(Options::default().set(&std::format!("{key}={inside}")), Ok(()));
            let text = std::format!("{key}={outside}");
            let refusal = Options::default().set(&text);
            assert!(
                matches!(refusal, Err(OptionError::BadValue { expected, .. }) if expected.contains(range)),
                "{text}"
            );
        }
    }
}
