//! What the back end hands to the runtime.

mod frame;
mod stack_map;
mod state;
mod stub;

pub use frame::{Frame, UNCHECKED_STACK_BYTES};
pub use stack_map::{LiveRange, StackMap};
pub(crate) use state::StateWriter;
pub use state::{Source, State, StateEntry};
pub use stub::{SLOW_ARGUMENTS, SLOW_RESULT, Stub};

use cilica_a64::Disassembly;
use cilica_a64::inst::with_offset;
use cilica_jit::ir::{Address, GuardKind, Scope};
use cilica_lower::Label;
use cilica_types::Method;
use core::fmt;

/// One function. Offsets count bytes from its first word, which is its entry. The tables hold no pointers into each
/// other, so the runtime can copy them as they are; with them it keeps the graph's `scopes`, which give inline chains.
pub struct Compiled<'a> {
    /// Position independent, apart from the relocations.
    pub words: &'a mut [u32],
    pub relocations: &'a [Relocation],
    pub frame: Frame,
    /// By ascending return offset.
    pub sites: &'a [Site],
    pub live_ranges: &'a [LiveRange],
    /// The encoded frame states.
    pub states: &'a [u8],
    /// What replaces a return address when the shared blob has no entry for the frame's original-PC slot. It calls
    /// [`Stub::DeoptimizeOnReturn`] and leaves its own address in x30. No call returns to it.
    pub deopt_stub: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u32,
    pub target: Target,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// A `bl`, which must be patched to reach the stub.
    Stub(Stub),
    /// A `b` or `bl` to `veneer`, where this function has code that calls through the descriptor. It may
    /// be retargeted to the method's compiled code instead, and back again, even while it runs.
    Method { method: Method, veneer: u32 },
    /// Two words that read an address from the runtime's table: see [`Relocation::table_load`].
    Table(Address),
    /// This many 64-bit offsets, to each of which the function's address must be added. Only in code that resolves its addresses.
    JumpTable { length: u32 },
}

impl Relocation {
    /// The branch `word` of this relocation, retargeted to `destination`, if it reaches from code that starts at `code`.
    pub fn retargeted(&self, word: u32, code: usize, destination: usize) -> Option<u32> {
        with_offset(word, (destination as i64 - (code as i64 + i64::from(self.offset))) / 4)
    }

    /// The two words of a [`Target::Table`], made to read entry `index`, if the table's 2^21 entries include it.
    pub fn table_load([add, load]: [u32; 2], index: u32) -> Option<[u32; 2]> {
        (index < 1 << 21).then_some([add | (index >> 9) << 10, load | (index & 511) << 10])
    }
}

const ABSENT: u32 = u32::MAX;

/// A call that the stack can be walked at: every one but those of leaf helpers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    /// It may equal the length of the code.
    pub return_offset: u32,
    pub scope: Scope,
    pub label: Label,
    landing: u32,
    state: u32,
    pub kind: SiteKind,
    pub map: StackMap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SiteKind {
    /// Only the callee-saved registers survive, and the callee pops its stack arguments.
    Call,
    /// A stub that preserves every register.
    Slow,
    /// [`Stub::Deoptimize`], because a guard of this kind failed.
    Guard(GuardKind),
    /// [`Stub::CheckStack`] before a large frame is built: it has only its record so far, and has saved no register.
    Prologue,
}

impl Site {
    pub(crate) fn new(return_offset: u32, kind: SiteKind, (scope, label): (Scope, Label), state: Option<u32>) -> Self {
        Self {
            return_offset,
            scope,
            label,
            landing: ABSENT,
            state: state.unwrap_or(ABSENT),
            kind,
            map: StackMap::default(),
        }
    }

    pub(crate) fn set_landing(&mut self, offset: u32) {
        self.landing = offset;
    }

    pub fn find(sites: &[Self], return_offset: u32) -> Option<&Self> {
        sites.binary_search_by_key(&return_offset, |site| site.return_offset).ok().map(|index| &sites[index])
    }

    /// Where an exception goes on in this function. Enter it with x28, x29 and the registers that the call preserves as
    /// they would be on return, and SP no higher than it was at the call. It sets SP itself.
    pub fn landing(&self) -> Option<u32> {
        Some(self.landing).filter(|&offset| offset != ABSENT)
    }

    /// A site has none if its code cannot be invalidated, or if it neither returns nor lands.
    pub fn state<'s>(&self, states: &'s [u8]) -> Option<State<'s>> {
        (self.state != ABSENT).then(|| State::new(&states[self.state as usize..]))
    }
}

/// Lists the machine code.
impl fmt::Display for Compiled<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut relocations = self.relocations.iter().peekable();
        for (&word, offset) in self.words.iter().zip((0u32..).step_by(4)) {
            let instruction = Disassembly { word, address: offset.into() };
            write!(f, "{offset:5x}  ")?;
            match relocations.next_if(|relocation| relocation.offset == offset).map(|relocation| relocation.target) {
                Some(Target::Stub(stub)) => write!(f, "bl {stub:?}")?,
                Some(Target::Method { method, .. }) => write!(f, "{instruction}  ; {method:?}")?,
                Some(Target::Table(address)) => write!(f, "{instruction}  ; {address:?}")?,
                Some(Target::JumpTable { .. }) | None => write!(f, "{instruction}")?,
            }
            if let Some(site) = Site::find(self.sites, offset + 4) {
                site.landing().map_or(Ok(()), |landing| write!(f, "  ; lands at {landing:#x}"))?;
                site.state(self.states).map_or(Ok(()), |state| write!(f, "  ; {state}"))?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
