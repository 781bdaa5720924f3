//! The kernel's command line: `KEY=VALUE` options, then `--` and the program's arguments.
//!
//! White space separates words. Double quotes keep it, and inside them `\"`, `\\`, `\n` and `\r` are escapes.

use alloc::{string::String, vec::Vec};
use core::fmt;

/// The longest command line, in bytes.
pub const MAX_LENGTH: usize = 64 * 1024;
/// The most options and arguments, together.
pub const MAX_WORDS: usize = 4096;
/// Starts an option that sets an environment variable, as in `env.TZ=Europe/Paris`.
pub const VARIABLE: &str = "env.";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CommandLine {
    pub options: Vec<String>,
    pub arguments: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParseError {
    NotText,
    TooLong,
    OpenQuote,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotText => f.write_str("the command line is not UTF-8"),
            Self::TooLong => write!(f, "the command line has more than {MAX_LENGTH} bytes or {MAX_WORDS} words"),
            Self::OpenQuote => f.write_str("the command line has a quote that is never closed"),
        }
    }
}

impl core::error::Error for ParseError {}

impl CommandLine {
    pub fn parse(text: &[u8]) -> Result<Self, ParseError> {
        if text.len() > MAX_LENGTH {
            return Err(ParseError::TooLong);
        }
        let mut characters = str::from_utf8(text).map_err(|_| ParseError::NotText)?.chars();
        let mut words = Vec::new();
        while let Some(word) = next_word(&mut characters)? {
            if words.len() == MAX_WORDS {
                return Err(ParseError::TooLong);
            }
            words.push(word);
        }
        let mut words = words.into_iter();
        let options = words.by_ref().take_while(|word| word != "--").collect();
        Ok(Self { options, arguments: words.collect() })
    }
}

/// Firmware puts its own words before the file's, so a byte order mark may turn up anywhere.
fn separates(character: char) -> bool {
    character.is_ascii_whitespace() || character == '\u{FEFF}'
}

fn next_word(characters: &mut core::str::Chars) -> Result<Option<String>, ParseError> {
    let mut word = None::<String>;
    while let Some(character) = characters.next() {
        match character {
            '"' => read_quoted(characters, word.get_or_insert_default()).ok_or(ParseError::OpenQuote)?,
            _ if !separates(character) => word.get_or_insert_default().push(character),
            _ if word.is_some() => break,
            _ => {}
        }
    }
    Ok(word)
}

fn read_quoted(characters: &mut core::str::Chars, word: &mut String) -> Option<()> {
    loop {
        match characters.next()? {
            '"' => return Some(()),
            '\\' => match characters.next()? {
                'n' => word.push('\n'),
                'r' => word.push('\r'),
                literal @ ('"' | '\\') => word.push(literal),
                other => word.extend(['\\', other]),
            },
            other => word.push(other),
        }
    }
}

impl fmt::Display for CommandLine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let divider = (!self.arguments.is_empty()).then_some("--");
        let options = self.options.iter().map(String::as_str);
        for (index, word) in options.chain(divider).chain(self.arguments.iter().map(String::as_str)).enumerate() {
            if index > 0 {
                f.write_str(" ")?;
            }
            if word.is_empty() || word.contains(|character| separates(character) || character == '"') {
                let escaped = word.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n").replace('\r', r"\r");
                write!(f, "\"{escaped}\"")?;
            } else {
                f.write_str(word)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use alloc::string::ToString;
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    #[test]
    fn a_file_saved_on_windows_reads_like_a_clean_one() {
        let line = CommandLine::parse("\u{FEFF}mode=jit  jit.dump=\"A B\" -- x -- \"\"\r\n".as_bytes()).unwrap();
        assert_eq!(line.options, ["mode=jit", "jit.dump=A B"]);
        assert_eq!(line.arguments, ["x", "--", ""]);
    }

    #[test]
    fn malformed_lines_are_refused() {
        assert_eq!(CommandLine::parse(b"a=\"b"), Err(ParseError::OpenQuote));
        assert_eq!(CommandLine::parse(b"a=\xFF"), Err(ParseError::NotText));
        assert_eq!(CommandLine::parse(&[b'a'; MAX_LENGTH + 1]), Err(ParseError::TooLong));
        assert_eq!(CommandLine::parse(&b"a ".repeat(MAX_WORDS + 1)), Err(ParseError::TooLong));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_arguments_come_back_from_one_line(arguments in vec("[-a \"\\\\n\n\r\té\u{FEFF}]{0,6}", 0..5)) {
            let line = CommandLine { options: ["mode=jit".into()].into(), arguments };
            prop_assert!(!line.to_string().contains(['\n', '\r']));
            prop_assert_eq!(CommandLine::parse(line.to_string().as_bytes()), Ok(line));
        }
    }
}
