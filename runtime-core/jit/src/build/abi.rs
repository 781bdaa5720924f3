//! Structs as the pieces in which calls pass them.

use super::Builder;
use super::memory::chunks;
use crate::ir::{Location, Op, Type, Value};
use cilica_base::Fallible;
use cilica_lower::{BinaryOp, UnaryOp, abi};
use cilica_types::{Layout, Scalar, Storage};

/// One register's or stack word's share of a value.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub location: Location,
    pub offset: u32,
    /// What it holds, if that is one scalar at its start. Otherwise it holds raw bytes.
    scalar: Option<Scalar>,
    size: u32,
}

impl Part {
    /// The type of the value that travels.
    pub fn ty(self) -> Type {
        match (self.scalar, self.location) {
            (Some(Scalar::F32), Location::General(_)) => Type::I32,
            (Some(Scalar::F64), Location::General(_)) | (None, _) => Type::I64,
            (Some(scalar), _) => scalar.kind().into(),
        }
    }
}

fn word_part(layout: &Layout, location: Location, offset: u32) -> Part {
    let mut inside = layout
        .scalars
        .unwrap_or_default()
        .iter()
        .filter(|&&(start, it)| start < offset + 8 && offset < start + it.size());
    let only = inside.next().filter(|&&(start, _)| start == offset && inside.next().is_none());
    Part { location, offset, scalar: only.map(|&(_, scalar)| scalar), size: (layout.size - offset).min(8) }
}

/// A struct on the stack is one part, whose value is its address.
pub(super) fn parts(storage: Storage, location: abi::Location) -> impl Iterator<Item = Part> {
    let count = match location {
        abi::Location::General { count, .. } | abi::Location::Float { count, .. } => count,
        abi::Location::Stack { .. } => 1,
    };
    let whole = |location, offset, scalar: Scalar| Part { location, offset, scalar: Some(scalar), size: scalar.size() };
    (0..count).map(move |nth| match (location, storage) {
        (abi::Location::Float { first, scalar, .. }, _) => {
            whole(Location::Float(first + nth), u32::from(nth) * scalar.size(), scalar)
        }
        (abi::Location::General { first, .. }, Storage::Scalar(scalar)) => whole(Location::General(first), 0, scalar),
        (abi::Location::General { first, .. }, Storage::Struct(layout)) => {
            word_part(layout, Location::General(first + nth), 8 * u32::from(nth))
        }
        (abi::Location::Stack { offset }, Storage::Scalar(scalar)) => whole(Location::Stack(offset), 0, scalar),
        (abi::Location::Stack { offset }, Storage::Struct(layout)) => {
            whole(Location::Block { offset, size: layout.size }, 0, Scalar::I64)
        }
    })
}

impl Builder<'_, '_> {
    fn reinterpret_as(&mut self, value: Value, ty: Type) -> Fallible<Value> {
        if self.graph.ty(value) == ty { Ok(value) } else { self.pure(Op::Unary(UnaryOp::Reinterpret), ty, &[value]) }
    }

    /// The value that travels for a part of a scalar, or of the struct at an address.
    pub(super) fn pack(&mut self, storage: Storage, value: Value, part: Part) -> Fallible<Value> {
        if matches!(storage, Storage::Scalar(_)) || matches!(part.location, Location::Block { .. }) {
            return Ok(value);
        }
        if let Some(scalar) = part.scalar {
            let loaded = self.load_at(value, part.offset, scalar)?;
            return self.reinterpret_as(loaded, part.ty());
        }
        let mut word = self.word(0)?;
        for (offset, scalar) in chunks(part.offset, part.offset + part.size) {
            let mut bits = self.load_at(value, offset, scalar)?;
            if scalar.size() < 8 {
                bits = self.pure(Op::Extend(Scalar::U32), Type::I64, &[bits])?;
            }
            let placed = self.with_constant(BinaryOp::ShiftLeft, bits, (8 * (offset - part.offset)).into())?;
            word = self.binary(BinaryOp::Or, word, placed)?;
        }
        Ok(word)
    }

    /// Stores a part of a struct that came in a register. The address is in a home.
    pub(super) fn unpack(&mut self, address: Value, part: Part, value: Value) -> Fallible<()> {
        if let Some(scalar) = part.scalar {
            let value = self.reinterpret_as(value, scalar.kind().into())?;
            return self.store_at(
                address,
                part.offset,
                if scalar == Scalar::Object { Scalar::I64 } else { scalar },
                value,
            );
        }
        chunks(part.offset, part.offset + part.size).try_for_each(|(offset, scalar)| {
            let mut bits =
                self.with_constant(BinaryOp::ShiftRightUnsigned, value, (8 * (offset - part.offset)).into())?;
            if scalar.size() < 8 {
                bits = self.pure(Op::Truncate, Type::I32, &[bits])?;
            }
            self.store_at(address, offset, scalar, bits)
        })
    }
}
