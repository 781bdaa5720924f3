//! Patterns that select methods by the names of their class and themselves.

use super::{Fault, Problem};

/// A name, with a `*` at either end or both.
#[derive(Clone, Copy, Debug)]
struct Glob<'t> {
    open_start: bool,
    literal: &'t str,
    open_end: bool,
}

impl<'t> Glob<'t> {
    fn parse(text: &'t str, missing: Problem) -> Result<Self, Fault<'t>> {
        let after_star = text.strip_prefix('*');
        let rest = after_star.unwrap_or(text);
        let before_star = rest.strip_suffix('*');
        let literal = before_star.unwrap_or(rest);
        if let Some(part) = literal.matches('*').next() {
            return Err(Fault { part, problem: Problem::InnerWildcard });
        }
        if let Some(index) = literal.find('(') {
            return Err(Fault { part: &literal[index..], problem: Problem::Signature });
        }
        if let Some(part) = literal.matches(|it: char| it.is_whitespace() || it == ':' || it == '~').next() {
            return Err(Fault { part, problem: Problem::NotInAName });
        }
        if text.is_empty() {
            return Err(Fault { part: text, problem: missing });
        }
        Ok(Self { open_start: after_star.is_some(), literal, open_end: before_star.is_some() })
    }

    /// Tries the whole name, then the name without its type arguments, then without its arities too.
    fn matches(self, name: &str) -> bool {
        let mut depth = 0;
        let definition = name.bytes().filter(move |&byte| {
            let outside = depth == 0 && byte != b'[';
            depth += i32::from(byte == b'[') - i32::from(byte == b']');
            outside
        });
        let mut in_arity = false;
        let bare = definition.clone().filter(move |&byte| {
            in_arity = byte == b'`' || in_arity && byte.is_ascii_digit();
            !in_arity
        });
        self.matches_bytes(name.bytes()) || self.matches_bytes(definition) || self.matches_bytes(bare)
    }

    fn matches_bytes(self, mut name: impl Iterator<Item = u8> + Clone) -> bool {
        loop {
            let mut rest = name.clone();
            // Reflection writes a nested type after `+`, and IL after `/`.
            let same = |wanted| rest.next().is_some_and(|byte| byte == wanted || (wanted, byte) == (b'/', b'+'));
            if self.literal.bytes().all(same) && (self.open_end || rest.next().is_none()) {
                return true;
            }
            if !self.open_start || name.next().is_none() {
                return false;
            }
        }
    }
}

/// The characters of `text` that are outside square brackets, with their places.
pub(super) fn outside_brackets(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut depth = 0;
    text.char_indices().filter(move |&(_, character)| {
        depth += isize::from(character == '[') - isize::from(character == ']');
        depth <= 0
    })
}

/// `Name.Space.Type::Method` or `Name.Space.Type.Method`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MethodPattern<'t> {
    class: Glob<'t>,
    method: Glob<'t>,
}

impl<'t> MethodPattern<'t> {
    pub(super) fn parse(text: &'t str) -> Result<Self, Fault<'t>> {
        let at_last_dot = || {
            let (index, _) = outside_brackets(text).filter(|&(_, character)| character == '.').last()?;
            // The names of constructors start with a dot of their own.
            let index = index - usize::from(text[..index].ends_with('.'));
            Some((&text[..index], &text[index + 1..]))
        };
        let parts = text.split_once("::").or_else(at_last_dot);
        let (class, method) = parts.ok_or(Fault { part: text, problem: Problem::NotAPattern })?;
        Ok(Self { class: Glob::parse(class, Problem::NoClass)?, method: Glob::parse(method, Problem::NoMethod)? })
    }

    /// Also takes a method's name alone, in any class.
    pub fn parse_leniently(text: &'t str) -> Option<Self> {
        let class = Glob { open_start: true, literal: "", open_end: true };
        match Self::parse(text) {
            Err(Fault { problem: Problem::NotAPattern, .. }) => {
                Some(Self { class, method: Glob::parse(text, Problem::NoMethod).ok()? })
            }
            parsed => parsed.ok(),
        }
    }

    pub fn matches(&self, class: &str, method: &str) -> bool {
        self.method.matches(method) && self.class.matches(class)
    }
}
