//! One piece of compiled code, and what the runtime keeps about it.

use super::address::CodeAddress;
use crate::exec::MethodState;
use cilica_codegen::{Frame, LiveRange, Site};
use cilica_jit::ir::{Scope, ScopeData};
use cilica_lower::{Code, Label};
use cilica_types::{Loader, Method};
use core::cell::Cell;

/// The references here and to it last until the function is freed, which happens only while all threads are stopped and
/// none has a frame of it. The cells change only under [`crate::compiled::Jit::registry`].
pub(crate) struct Function {
    pub start: CodeAddress,
    pub size: usize,
    pub frame: Frame,
    pub sites: &'static [Site],
    pub live_ranges: &'static [LiveRange],
    pub states: &'static [u8],
    pub scopes: &'static [ScopeData],
    pub deopt_stub: Option<u32>,
    /// The loop head at which it takes over from the interpreter.
    pub osr_entry: Option<Label>,
    pub method_state: &'static MethodState,
    pub links: Cell<&'static [Link]>,
    /// The collectible loaders that it must not outlive: its method's, and those that it names without keeping them.
    pub loaders: &'static [Loader],
    /// One of those is gone, so it has no links, and its scopes may be read only where it has a frame.
    pub has_lost_loader: Cell<bool>,
    /// The size of the record that holds all this.
    pub record_size: usize,
    pub status: Cell<Status>,
    /// The next of its method's live functions, or of the retired ones.
    pub next: Cell<Option<&'static Function>>,
    pub is_on_stack: Cell<bool>,
}

// SAFETY: the cells are guarded as described above.
unsafe impl Sync for Function {}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Status {
    Live,
    /// No longer entered, though its frames may run on.
    Retired,
    /// An assumption has failed, so its frames must not run on.
    Invalid,
}

/// How a function depends on a method. Links with the same method are chained, to be found when it changes.
pub(crate) struct Link {
    pub method: Method,
    pub kind: LinkKind,
    pub function: &'static Function,
    pub next: Cell<Option<&'static Link>>,
}

// SAFETY: the cell changes only under the lock.
unsafe impl Sync for Link {}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LinkKind {
    /// The branch at `offset` goes straight to the method's code, or else to `veneer`.
    Calls { offset: u32, veneer: u32 },
    /// It assumes that this virtual method has one target.
    Assumes,
}

impl Function {
    pub fn code(&self) -> &'static Code {
        self.scopes[0].code
    }

    pub fn scope(&self, scope: Scope) -> ScopeData {
        self.scopes[scope.0 as usize]
    }

    /// The operation at a site, and then each call that was inlined to reach it.
    pub fn inline_chain(&self, site: &Site) -> impl Iterator<Item = (&'static Code, Label)> {
        core::iter::successors(Some((site.scope, site.label)), |&(scope, _)| self.scope(scope).caller)
            .map(|(scope, label)| (self.scope(scope).code, label))
    }
}
