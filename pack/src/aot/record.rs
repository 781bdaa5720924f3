//! Reading the record of a trial run. docs/aot.md gives the format.

use cilica_lower::{Code, Op, Target};
use cilica_types::{Method, Universe};

use super::names::{Names, Unqualified};

/// One method of a record, still as text.
#[derive(Clone, Copy)]
pub struct Line<'t> {
    pub owner: &'t str,
    pub member: &'t str,
    /// The fields after the name.
    profile: &'t str,
}

/// A line that is not a method's gives its number.
pub fn lines(text: &str) -> impl Iterator<Item = Result<Line<'_>, usize>> {
    let mut last_owner = "";
    let numbered = text.trim_start_matches('\u{FEFF}').lines().zip(1_usize..);
    numbered.filter(|(line, _)| !line.trim().is_empty() && !line.starts_with('#')).map(move |(line, number)| {
        let (name, profile) = line.split_once('\t').unwrap_or((line, ""));
        let (owner, member) = name.split_once("::").ok_or(number)?;
        if !owner.is_empty() {
            last_owner = owner;
        }
        Ok(Line { owner: last_owner, member, profile })
    })
}

fn names<'t>(universe: &'static Universe, rest: &'t str) -> Names<'t> {
    Names { universe, unqualified: Unqualified::CoreLibrary, rest }
}

impl Line<'_> {
    pub fn method(&self, universe: &'static Universe) -> Result<Method, String> {
        let owner = names(universe, self.owner).whole(Names::ty)?;
        let method = names(universe, self.member).whole(|names| names.method_of(owner))?;
        if method.is_open() { Err(format!("{method} lacks its type arguments")) } else { Ok(method) }
    }

    /// Gives the code the profile that it had. What no longer fits it, since it was edited, is left out.
    pub fn restore_profile(&self, code: &Code) {
        let mut fields = self.profile.split('\t').skip(1);
        let counts: Vec<u32> =
            fields.next().unwrap_or("").split_whitespace().filter_map(|it| it.parse().ok()).collect();
        if counts.len() == code.counts.len() {
            code.counts.iter().zip(counts).for_each(|(count, value)| count.set(value));
        }
        fields.for_each(|field| _ = restore_receiver(code, field));
    }
}

fn restore_receiver(code: &Code, field: &str) -> Option<()> {
    let mut words = field.splitn(4, ' ');
    let mut number = || words.next()?.parse::<u32>().ok();
    let (at, count, others) = (number()?, number()?, number()?);
    let ty = names(code.method.owner.universe, words.next()?).whole(Names::ty).ok()?;
    let Op::Call(call) = *code.ops.get(at as usize)? else { return None };
    let Target::Virtual(dispatch) = call.target else { return None };
    let fits =
        !ty.is_open && !ty.is_abstract() && ty.class().is_ok() && ty.is_assignable_to(dispatch.method.owner).ok()?;
    fits.then(|| call.seen.receivers.restore(ty, count, others, code))
}
