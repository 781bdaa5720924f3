//! Keeps in values what the program keeps in stack slots, and in objects that never escape.
//!
//! A slot or an allocation is a *root*. If its address is only ever the base of loads and stores, or part of a frame state,
//! it is cut into *cells* wherever an access begins or ends, and each cell is renamed as a variable would be. A frame
//! state that mentions the root gets the stores that fill it again.

mod cells;
mod phis;
mod rename;

use crate::analysis::Dominators;
use crate::ir::Graph;
use cilica_base::{Arena, Fallible};

/// Returns whether anything was promoted, and whether that may have freed more.
pub(crate) fn promote(graph: &mut Graph<'_>, scratch: &Arena<'_>) -> Fallible<Progress> {
    let Some(cells) = cells::Cells::find(graph, scratch)? else { return Ok(Progress::None) };
    let dominators = Dominators::new(graph, scratch)?;
    let phis = phis::place_phis(graph, &cells, &dominators, scratch)?;
    rename::rename(graph, &cells, &phis, &dominators, scratch)?;
    Ok(if cells.held_addresses { Progress::MoreToCome } else { Progress::Done })
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Progress {
    None,
    Done,
    MoreToCome,
}
