//! Types by the names that attributes hold: `Space.Outer+Inner[[Argument, Assembly]][], Assembly`.

use crate::{Context, Fault, LoadError, Loaded, MAX_TYPE_NESTING, ModuleData, Ty};
use cilica_base::Vec;
use core::fmt;

const MALFORMED: LoadError = LoadError::Described(Fault::TypeLoad, &"The name of a type is malformed.");
const NO_TYPE: LoadError = LoadError::Described(Fault::TypeLoad, &"The assembly has no such type.");
const NO_ASSEMBLY: LoadError = LoadError::Described(Fault::FileNotFound, &"The program image has no such assembly.");

impl LoadError {
    /// The message for an error from [`ModuleData::type_named`].
    pub fn for_type_name(self, name: &str) -> impl fmt::Display {
        fmt::from_fn(move |f| write!(f, "Could not load type '{name}'. {self}"))
    }
}

/// Splits at the first comma outside brackets.
fn split_at_comma(text: &str) -> (&str, Option<&str>) {
    let mut depth = 0;
    let comma = text.bytes().position(|byte| {
        depth += i64::from(byte == b'[') - i64::from(byte == b']');
        depth == 0 && byte == b','
    });
    comma.map_or((text, None), |at| (&text[..at], Some(&text[at + 1..])))
}

/// Splits off the bracketed group that ends the text, and gives what is inside it.
fn last_group(text: &str) -> Option<(&str, &str)> {
    let (inner, mut depth) = (text.strip_suffix(']')?, 1);
    let open = inner.bytes().rposition(|byte| {
        depth += i64::from(byte == b']') - i64::from(byte == b'[');
        depth == 0
    })?;
    Some((&inner[..open], &inner[open + 1..]))
}

impl ModuleData {
    /// A name with no assembly is looked for in this module and then in the core library. `!0` and `!!0` are the
    /// context's generic arguments. An error does not repeat the name, which would then be kept for good.
    pub fn type_named(&'static self, name: &str, context: Context<'_>) -> Loaded<Ty> {
        NameReader { requester: self, context }.qualified(name, 0)
    }
}

struct NameReader<'a> {
    requester: &'static ModuleData,
    context: Context<'a>,
}

impl NameReader<'_> {
    fn qualified(&self, text: &str, depth: u16) -> Loaded<Ty> {
        let (name, assembly) = split_at_comma(text);
        let universe = self.requester.universe;
        let load = |full| universe.module(universe.find_assembly(split_at_comma(full).0.trim()).ok_or(NO_ASSEMBLY)?);
        let home = assembly.map(load);
        self.in_module(name.trim(), home.transpose()?, depth)
    }

    fn in_module(&self, name: &str, home: Option<&'static ModuleData>, depth: u16) -> Loaded<Ty> {
        if depth > MAX_TYPE_NESTING {
            return Err(MALFORMED);
        }
        let inner = |name| self.in_module(name, home, depth + 1);
        match (name.strip_suffix('&'), name.strip_suffix('*'), last_group(name)) {
            (Some(element), ..) => inner(element)?.by_ref(),
            (_, Some(element), _) => inner(element)?.pointer(),
            (.., Some((element, ""))) => inner(element)?.vector(),
            (.., Some((element, commas))) if commas.bytes().all(|byte| byte == b',') => {
                inner(element)?.array(u8::try_from(commas.len() + 1).map_err(|_| MALFORMED)?)
            }
            (.., Some((generic, list))) => self.instance(inner(generic)?, list, depth),
            _ => self.plain(name, home),
        }
    }

    fn instance(&self, generic: Ty, list: &str, depth: u16) -> Loaded<Ty> {
        let scratch = self.requester.universe.memory.scratch();
        let (mut arguments, mut rest) = (Vec::new(&scratch), Some(list));
        while let Some((argument, after)) = rest.map(split_at_comma) {
            let argument = argument.trim();
            let unwrapped = argument.strip_prefix('[').and_then(|inner| inner.strip_suffix(']'));
            arguments.push(self.qualified(unwrapped.unwrap_or(argument), depth + 1)?)?;
            rest = after;
        }
        generic.definition().ok_or(MALFORMED)?.instantiate(&arguments)
    }

    fn plain(&self, name: &str, home: Option<&'static ModuleData>) -> Loaded<Ty> {
        if let Some(parameter) = name.strip_prefix('!') {
            let (list, index) = match parameter.strip_prefix('!') {
                Some(index) => (self.context.methods, index),
                None => (self.context.types, parameter),
            };
            return index.parse().ok().and_then(|index: usize| list.get(index).copied()).ok_or(MALFORMED);
        }
        let mut path = name.split('+');
        let outermost = path.next().unwrap_or_default();
        let (namespace, simple) = outermost.rsplit_once('.').unwrap_or(("", outermost));
        let module = match home {
            Some(module) => module,
            None if self.requester.find_type(namespace, simple).is_some() => self.requester,
            None => self.requester.universe.core_library()?,
        };
        module.find_type(namespace, simple).ok_or(NO_TYPE)?;
        let mut found = module.find_definition(namespace, simple)?;
        for nested in path {
            found = found.module.definition(found.nested_row("", nested).ok_or(NO_TYPE)?)?;
        }
        found.ty()
    }
}
