//! What the search could not follow or compile, as warnings.

use std::fmt::{self, Display};

use cilica_types::Method;

use super::Reach;

/// The most callers that a gap's report lists.
const PRINTED_CHAIN: usize = 12;

pub(super) struct Gap {
    method: Method,
    caller: Option<Method>,
    cause: Cause,
}

#[derive(PartialEq, Eq)]
pub(super) enum Cause {
    Recursion,
    Reflection(&'static str),
    Failure(String),
}

impl Reach {
    /// One report for each declaration is enough.
    pub(super) fn add_gap(&mut self, method: Method, caller: Option<Method>, cause: Cause) {
        let same = |a: Method, b: Method| (a.module, a.row) == (b.module, b.row);
        let same_caller = |other: Option<Method>| {
            !matches!(cause, Cause::Reflection(_)) || other.zip(caller).is_some_and(|(a, b)| same(a, b))
        };
        if !self.gaps.iter().any(|gap| same(gap.method, method) && gap.cause == cause && same_caller(gap.caller)) {
            self.gaps.push(Gap { method, caller, cause });
        }
    }

    pub fn note_failure(&mut self, method: Method, cause: &str) {
        self.add_gap(method, self.reached[method], Cause::Failure(cause.to_owned()));
    }

    /// A method that failed to compile is always reported. The other gaps matter only where no tier can fill them.
    pub fn gaps(&self, is_aot_only: bool) -> impl Iterator<Item = impl Display> {
        let matters = move |gap: &&Gap| is_aot_only || matches!(gap.cause, Cause::Failure(_));
        self.gaps.iter().filter(matters).map(|gap| fmt::from_fn(|f| self.describe(gap, f)))
    }

    fn describe(&self, gap: &Gap, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = |method: Method| match method.owner.definition() {
            Some(owner) => format!("{owner}::{}", method.name),
            None => method.to_string(),
        };
        match &gap.cause {
            Cause::Recursion => writeln!(
                f,
                "{} is instantiated over ever deeper types, and only the first are compiled",
                plain(gap.method)
            ),
            Cause::Reflection(what) => writeln!(f, "{} {what}", plain(gap.method)),
            Cause::Failure(cause) => writeln!(f, "{} was not compiled: {cause}", gap.method),
        }?;
        let mut chain: Vec<_> = self.callers(gap.caller).map(plain).collect();
        chain.dedup();
        let skipped = chain.len().saturating_sub(PRINTED_CHAIN);
        for (index, caller) in chain.iter().enumerate() {
            match index.checked_sub(PRINTED_CHAIN / 2) {
                Some(0) if skipped > 0 => writeln!(f, "    by way of {skipped} more")?,
                Some(nth) if nth < skipped => {}
                _ => writeln!(f, "    reached from {caller}")?,
            }
        }
        f.write_str(match gap.cause {
            Cause::Failure(_) => "  Calling it throws in mode `aot-only`; mode `aot` leaves it to the other tiers.",
            _ => {
                "  Make a trial run with `--record FILE` and pass `-X aot.record=FILE`, name methods with `-X 'aot.roots=Type[Argument]::*'`, or use mode `aot`."
            }
        })
    }
}
