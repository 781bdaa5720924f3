//! Makes a failing case smaller. A compilation and a boot cost far more than a case, so each trial holds many.

use super::grammar::GRAMMAR;
use super::tree::{Node, Piece};
use anyhow::Result;
use std::collections::HashSet;

const CANDIDATES_IN_A_TRIAL: usize = 60;

/// Replaces a node with one beneath it, or else with the least text that can stand there.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Edit {
    node: u32,
    with: Option<u32>,
}

fn least_text(node: &Node) -> String {
    if GRAMMAR.optional.contains(&node.rule) { String::new() } else { format!("Any<{}>()", node.ty) }
}

/// Those that save the most text come first.
fn edits(case: &Node) -> Vec<Edit> {
    let is_statement = |node: &Node| ["statement", "simple"].contains(&node.rule);
    let is_value = |node: &Node| GRAMMAR.values.contains(&node.rule);
    let mut edits = Vec::new();
    for node in case.descendants().into_iter().filter(|node| GRAMMAR.optional.contains(&node.rule) || is_value(node)) {
        let fits = |inner: &&Node| {
            is_statement(node) && is_statement(inner) || is_value(node) && is_value(inner) && inner.ty == node.ty
        };
        let inner = node.descendants().into_iter().skip(1).filter(fits).map(|inner| (Some(inner.id), inner.text()));
        for (with, text) in inner.chain([(None, least_text(node))]) {
            edits.push((node.text().len().saturating_sub(text.len()), Edit { node: node.id, with }));
        }
    }
    edits.sort_by_key(|&(saved, _)| std::cmp::Reverse(saved));
    edits.into_iter().filter(|&(saved, _)| saved > 0).map(|(_, edit)| edit).collect()
}

/// `None` if the edit no longer applies, or takes away a declaration that is in use.
fn apply(case: &Node, edit: Edit) -> Option<Node> {
    let mut case = case.clone();
    let node = case.find_mut(edit.node)?;
    *node = match edit.with {
        Some(inner) => node.find_mut(inner)?.clone(),
        None => Node { pieces: vec![Piece::Text(least_text(node))], declares: Vec::new(), ..node.clone() },
    };
    Some(case).filter(Node::declares_all_names)
}

/// `failing` gives the indices of some of the candidates that still fail, and how many of them it tried.
pub fn shrink(mut case: Node, mut failing: impl FnMut(&[Node]) -> Result<(Vec<usize>, usize)>) -> Result<Node> {
    let mut useless = HashSet::new();
    loop {
        let untried = edits(&case).into_iter().filter(|edit| !useless.contains(edit));
        let (tried, candidates): (Vec<_>, Vec<_>) =
            untried.filter_map(|edit| Some((edit, apply(&case, edit)?))).take(CANDIDATES_IN_A_TRIAL).unzip();
        if tried.is_empty() {
            return Ok(case);
        }
        let (harmless, count) = failing(&candidates)?;
        useless.extend((0..count).filter(|index| !harmless.contains(index)).map(|index| tried[index]));

        // Edits that keep the failure one by one mostly keep it together. The boldest combination goes first.
        let mut combined = Vec::new();
        for &index in &harmless {
            combined.extend(apply(combined.last().unwrap_or(&case), tried[index]));
        }
        combined.reverse();
        let best = if combined.len() > 1 { failing(&combined)?.0.first().copied() } else { None };
        case = best.map(|index| &combined[index]).or(combined.last()).unwrap_or(&case).clone();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fuzz::generate;

    #[test]
    fn what_fails_is_kept_and_most_else_goes() {
        let fails = |case: &Node| case.text().contains("finally");
        let case = (0..).map(generate::case).find(|case| fails(case) && case.text().len() > 2000).unwrap();
        let failing =
            |cases: &[Node]| Ok(((0..cases.len()).filter(|&index| fails(&cases[index])).collect(), cases.len()));
        let small = shrink(case, failing).unwrap();
        assert!(fails(&small) && small.declares_all_names());
        assert!(small.text().split_whitespace().count() < 100, "{}", small.text());
    }
}
