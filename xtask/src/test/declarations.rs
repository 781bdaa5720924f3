//! What a program's `// test` comments say about how it is run. `docs/testing.md` lists them.

use crate::capture::{Capture, Outcome};
use anyhow::{Context, Result, bail, ensure};
use cilica_launch::qemu::Run;

#[derive(Clone, Default)]
pub struct Declarations {
    /// Options of `cargo xtask qemu`, for every run.
    pub options: String,
    pub arguments: Vec<String>,
    pub input: String,
    pub status: i32,
    pub stderr: Vec<String>,
    /// What the AOT compiler must report, as the reason why `aot-only` cannot finish the program.
    pub gap: Option<String>,
    /// The settings that do not apply.
    pub skipped: Vec<String>,
    /// If there are any, no other setting applies.
    pub only: Vec<String>,
    /// The settings that even the quick run includes.
    pub always: Vec<String>,
    /// More runs, each with its options and what its counters must show.
    pub runs: Vec<(String, Vec<Assertion>)>,
    /// As `runs`, in the full run only.
    pub long_runs: Vec<(String, Vec<Assertion>)>,
}

impl Declarations {
    pub fn read(source: &str, is_setting: impl Fn(&str) -> bool) -> Result<Self> {
        let mut this = Self::default();
        for line in source.lines().filter_map(|line| line.trim_start_matches('\u{FEFF}').strip_prefix("// test ")) {
            this.add(line, &is_setting).with_context(|| format!("in `// test {line}`"))?;
        }
        Ok(this)
    }

    fn add(&mut self, line: &str, is_setting: impl Fn(&str) -> bool) -> Result<()> {
        let (head, value) = line.split_once(": ").context("expected a colon and a value")?;
        let (keyword, words) = head.split_once(' ').unwrap_or((head, ""));
        let settings = || {
            let check =
                |name: &str| is_setting(name).then(|| name.to_owned()).context(format!("no setting is `{name}`"));
            words.split(' ').map(check).collect::<Result<Vec<_>>>()
        };
        match keyword {
            "options" => self.options += &format!(" {}", Run::from_words(value).map(|_| value)?),
            "arguments" => self.arguments.extend(shell_words::split(value)?),
            "input" => self.input += &format!("{value}\n"),
            "status" => self.status = value.parse()?,
            "stderr" => self.stderr.push(value.into()),
            "gap" => self.gap = Some(value.into()),
            "skip" => self.skipped.extend(settings()?),
            "only" => self.only.extend(settings()?),
            "long" => self.long_runs.push((Run::from_words(words).map(|_| words.into())?, Assertion::list(value)?)),
            "always" => self.always.extend(settings()?),
            "run" => self.runs.push((Run::from_words(words).map(|_| words.into())?, Assertion::list(value)?)),
            _ => bail!("unknown declaration `{keyword}`"),
        }
        Ok(())
    }
}

/// A comparison such as `jit.methods > 0` or `deopt.frames_shared >= deopt.frames_own_stub`.
#[derive(Clone)]
pub struct Assertion([String; 3]);

impl Assertion {
    pub fn list(text: &str) -> Result<Vec<Self>> {
        let parse = |text: &str| {
            let words: Vec<_> = text.split_whitespace().map(String::from).collect();
            words.try_into().ok().map(Self).with_context(|| format!("`{text}` is not like `jit.methods > 0`"))
        };
        text.split_terminator(',').map(parse).collect()
    }

    pub fn check(&self, outcome: &Outcome) -> Result<()> {
        let [left, relation, right] = &self.0;
        let value = |word: &str| {
            let literal = || cilica_base::parse_size(word).map(|number| number as u64);
            outcome.counters.get(word).copied().or_else(literal).with_context(|| format!("no counter is `{word}`"))
        };
        let (found, bound) = (value(left)?, value(right)?);
        let holds = match &**relation {
            "==" => found == bound,
            "<" => found < bound,
            "<=" => found <= bound,
            ">" => found > bound,
            ">=" => found >= bound,
            _ => bail!("unknown relation `{relation}`"),
        };
        ensure!(holds, "expected {left} {relation} {right}, but the values are {found} and {bound}");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn assertions_hold_and_fail_by_the_counters() {
        let counters = [("a.b".to_owned(), 2048), ("c".to_owned(), 0)].into();
        let outcome = Outcome { status: 0, stdout: Vec::new(), stderr: String::new(), counters, record: String::new() };
        let results = Assertion::list("a.b == 2k, a.b > c, c > 0, d == 0, c ~ 0").unwrap();
        let results: Vec<_> = results.iter().map(|assertion| assertion.check(&outcome).is_ok()).collect();
        assert_eq!(results, [true, true, false, false, false]);
    }

    #[test]
    fn a_mistaken_declaration_is_refused() {
        let read = |line: &str| Declarations::read(&format!("// test {line}"), |name| name == "jit");
        assert_eq!(read("skip jit: it counts frames").unwrap().skipped, ["jit"]);
        for line in ["skip jit", "skip jti: a reason", "stauts: 1", "options: --nothing", "run --mode jit: jit.methods"]
        {
            assert!(read(line).is_err(), "{line}");
        }
    }
}
