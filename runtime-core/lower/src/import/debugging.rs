//! What a debugger needs of the user's methods: where their variables are, and in a `Debug` build their statements.

use super::Importer;
use crate::stop::Lowered;
use crate::{DebugInfo, Label, Op, Reg};
use cilica_base::{Arena, Vec};
use cilica_metadata::Symbols;
use cilica_types::{Kind, Method};

#[derive(Default)]
pub struct Debugging<'a> {
    /// The IL offsets at which statements start, ascending. It is empty unless this is a `Debug` build with symbols.
    statements: &'a [u32],
    marked: u32,
    witness: Option<Reg>,
    pub prologue_ops: u32,
}

impl<'a> Debugging<'a> {
    #[inline]
    pub fn new(arena: &'a Arena<'a>, method: Method) -> Lowered<Self> {
        if method.module.is_built_for_debugging { Self::from_symbols(arena, method) } else { Ok(Self::default()) }
    }

    #[cold]
    fn from_symbols(arena: &'a Arena<'a>, method: Method) -> Lowered<Self> {
        let symbols = method.owner.universe.symbols(method.module.index).and_then(|pdb| Symbols::parse(pdb).ok());
        let points = symbols.iter().flat_map(|symbols| symbols.sequence_points(method.row));
        let statements = Vec::collect(arena, points.filter_map(|point| point.span.and(Some(point.il_offset))))?;
        Ok(Self { statements: statements.into_slice(), ..Self::default() })
    }

    #[inline]
    pub fn keeps_variables(&self) -> bool {
        !self.statements.is_empty()
    }
}

impl Importer<'_> {
    #[inline]
    pub(super) fn mark_statement(&mut self) -> Lowered {
        if self.debugging.keeps_variables() && self.debugging.statements.binary_search(&self.next).is_ok() {
            self.debugging.marked += u32::from(!self.only_checks_filter());
            self.emit(Op::Statement)?;
        }
        Ok(())
    }

    pub(super) fn emit_witness(&mut self) -> Lowered {
        if self.debugging.keeps_variables() {
            let to = *self.debugging.witness.insert(self.draft.registers.fresh(Kind::I64)?);
            self.emit(Op::Const { to, bits: 0 })?;
        }
        Ok(())
    }

    pub(super) fn debug_info(&self) -> Lowered<Option<&'static DebugInfo>> {
        if !self.method.module.packed.is_user() || self.code.is_empty() || self.scope.dynamic.is_some() {
            return Ok(None);
        }
        let (memory, Debugging { marked, witness, prologue_ops, .. }) = (self.method.loader.memory, &self.debugging);
        Ok(Some(memory.alloc(DebugInfo {
            variables: memory.slice_with(self.variables.usage.len(), |index| self.describe_variable(index))?,
            body_start: Label(*prologue_ops),
            witness: *witness,
            added_ops: witness.map_or(0, |_| marked + prologue_ops),
        })?))
    }
}
