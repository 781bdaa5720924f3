//! The evaluation stack, and turning its values into registers.
//!
//! A value on the stack may name a variable's register or a struct in memory. So whatever writes one first saves the
//! values that would change: see [`Importer::before_assignment`] and [`Importer::before_memory_write`].

use super::Importer;
use super::value::{Fact, Pending, Source, Value, is_float, is_pointer, is_same_class};
use crate::draft::Step;
use crate::stop::{Lowered, invalid, require};
use crate::{Conversion, Op, Reg};
use cilica_types::{Kind, Layout, Scalar, Storage};

const MAX_STACK_DEPTH: usize = 4096;

impl Importer<'_> {
    #[inline(never)]
    pub fn emit(&mut self, op: Op) -> Lowered {
        self.draft.push(Step::Op(op))
    }

    /// Emits an operation whose result goes to a temporary.
    #[inline]
    pub fn compute(&mut self, kind: Kind, op: impl FnOnce(Reg) -> Op) -> Lowered<Value> {
        let to = self.draft.registers.temporary(kind)?;
        self.emit(op(to))?;
        Ok(Value::register(kind, to))
    }

    /// Emits an operation that fills a home with a struct.
    pub fn compute_struct(&mut self, layout: &'static Layout, op: impl FnOnce(Reg) -> Op) -> Lowered<Value> {
        let home = self.draft.registers.temporary_home(layout)?;
        self.emit(op(home)).map(|()| Value::in_home(layout, home))
    }

    #[inline(never)]
    pub fn push(&mut self, value: Value) -> Lowered {
        require!(self.stack.len() < MAX_STACK_DEPTH, "the evaluation stack is more than 4,096 deep");
        Ok(self.stack.push(value)?)
    }

    /// The value `depth` below the top, with its pending work not done.
    #[inline]
    pub fn peek(&self, depth: usize) -> Lowered<Value> {
        self.stack.iter().nth_back(depth).copied().ok_or(invalid!("the evaluation stack underflows"))
    }

    /// Pops a value and leaves its pending work to the caller.
    #[inline]
    pub fn pop_pending(&mut self) -> Lowered<Value> {
        self.stack.pop().ok_or(invalid!("the evaluation stack underflows"))
    }

    pub fn discard(&mut self, count: usize) -> Lowered {
        (0..count).try_for_each(|_| self.pop_pending().map(drop))
    }

    /// Replaces the top `count` values, which turned out not to be needed, with `result`.
    pub fn replace(&mut self, count: usize, result: Value) -> Lowered {
        self.discard(count)?;
        self.push(result)
    }

    #[inline]
    pub fn pop(&mut self) -> Lowered<Value> {
        let value = self.pop_pending()?;
        self.settle(value)
    }

    /// Does a value's pending work.
    #[inline]
    pub fn settle(&mut self, value: Value) -> Lowered<Value> {
        match value.pending {
            Pending::None => Ok(value),
            Pending::Box(ty) => self.allocate_box(ty, Value { pending: Pending::None, ..value }),
            Pending::Handle => self.wrap_handle(value),
        }
    }

    pub fn pop_scalar(&mut self) -> Lowered<Value> {
        let value = self.pop()?;
        require!(value.layout().is_none(), "a struct stands where a scalar must");
        Ok(value)
    }

    /// An object, or a managed or unmanaged pointer.
    pub fn pop_pointer(&mut self) -> Lowered<Value> {
        self.pop_as(Storage::Scalar(Scalar::Interior))
    }

    pub fn pop_object(&mut self) -> Lowered<Value> {
        self.pop_as(Storage::Scalar(Scalar::Object))
    }

    /// An `I32` or an `I64`.
    pub fn pop_integer(&mut self) -> Lowered<Value> {
        let value = self.pop_scalar()?;
        require!(!is_float(value.kind), "a float stands where an integer must");
        Ok(if value.kind == Kind::Ref { Value { kind: Kind::I64, ..value } } else { value })
    }

    #[inline]
    pub fn pop_as(&mut self, storage: Storage) -> Lowered<Value> {
        let value = self.pop()?;
        self.coerce(value, storage)
    }

    /// The implicit conversion to a variable's type (ECMA-335 III.1.6).
    pub fn coerce(&mut self, value: Value, storage: Storage) -> Lowered<Value> {
        let to = match (storage, value.layout()) {
            (Storage::Scalar(scalar), None) => scalar,
            (Storage::Struct(wanted), Some(actual)) if wanted.size == actual.size => return Ok(value),
            _ => return Err(invalid!("a value has the wrong type")),
        };
        if is_same_class(value.kind, to.kind()) && (to.size() >= 4 || value.fits(to)) {
            return Ok(value);
        }
        require!(is_float(value.kind) == to.is_float() && to != Scalar::Object, "a value has the wrong type");
        let to = if is_pointer(to.kind()) { Scalar::I64 } else { to };
        self.convert(value, Conversion { from: scalar_of(value.kind, true), to, checked: false })
    }

    /// The register that holds a scalar, or the address of a struct.
    #[inline]
    pub fn register(&mut self, value: Value) -> Lowered<Reg> {
        match value.source {
            Source::Register(register) => Ok(register),
            _ => self.copy_to_temporary(value),
        }
    }

    fn copy_to_temporary(&mut self, value: Value) -> Lowered<Reg> {
        let to = self.draft.registers.temporary(value.kind)?;
        self.write(to, value)?;
        Ok(to)
    }

    pub fn write(&mut self, to: Reg, value: Value) -> Lowered {
        self.emit(match value.source {
            Source::Register(from) => Op::Move { to, from },
            Source::Offset(base, offset) => Op::AddOffset { to, base, offset },
            Source::Constant(bits) => Op::Const { to, bits },
            Source::Symbol(symbol) => Op::Symbol { to, symbol: self.method.loader.memory.alloc(symbol)? },
        })
    }

    /// Copies a struct to a temporary home.
    pub fn copy_struct(&mut self, value: Value, layout: &'static Layout) -> Lowered<Value> {
        let (destination, source) = (self.draft.registers.temporary_home(layout)?, self.register(value)?);
        self.emit(Op::Copy { destination, source, layout })?;
        Ok(Value { pending: value.pending, ..Value::in_home(layout, destination) })
    }

    /// Saves the values that assigning to a register, or to the struct in its home, would change.
    /// Returns whether there were any.
    pub fn before_assignment(&mut self, register: Reg) -> Lowered<bool> {
        let (is_home, mut has_saved) = (self.draft.registers.is_home(register), false);
        for index in 0..self.stack.len() {
            let value = self.stack[index];
            self.stack[index] = match value.layout() {
                _ if value.base() != Some(register) => continue,
                Some(layout) if is_home => self.copy_struct(value, layout)?,
                None if is_home => continue,
                _ => {
                    let saved =
                        self.copy_to_temporary(Value::register(self.draft.registers.kind(register), register))?;
                    rebase(value, saved)
                }
            };
            has_saved = true;
        }
        Ok(has_saved)
    }

    pub fn before_memory_write(&mut self) -> Lowered {
        for index in 0..self.stack.len() {
            if let Fact::Struct { layout, is_exposed: true } = self.stack[index].fact {
                self.stack[index] = self.copy_struct(self.stack[index], layout)?;
            }
        }
        Ok(())
    }

    /// Puts a value in a register, or a struct in a home. If `may_produce_in_place`, the operation that has just
    /// produced the value may be changed to leave it there.
    pub fn assign(&mut self, to: Reg, value: Value, may_produce_in_place: bool) -> Lowered {
        if value.source == Source::Register(to) {
            return Ok(());
        }
        let has_saved = self.before_assignment(to)?;
        if let Source::Register(from) = value.source
            && may_produce_in_place
            && !has_saved
            && self.draft.registers.is_temporary(from)
            && self.draft.registers.is_home(from) == value.layout().is_some()
            && self.draft.registers.is_home(to) == value.layout().is_some()
            && self.draft.retarget(from, to, value.layout().map(|layout| layout.size))
        {
            self.stack
                .iter_mut()
                .filter(|other| other.base() == Some(from))
                .for_each(|other| *other = rebase(*other, to));
            return Ok(());
        }
        match value.layout() {
            Some(layout) => {
                let source = self.register(value)?;
                self.emit(Op::Copy { destination: to, source, layout })
            }
            None => self.write(to, value),
        }
    }

    /// Frees the temporaries that no value on the stack names.
    #[inline]
    pub fn release_temporaries(&mut self) {
        self.draft.registers.release_all();
        self.stack.iter().filter_map(Value::base).for_each(|base| self.draft.registers.hold(base));
    }
}

fn rebase(value: Value, base: Reg) -> Value {
    let offset = if let Source::Offset(_, offset) = value.source { offset } else { 0 };
    Value { source: Source::offset(base, offset), ..value }
}

/// The widest scalar of a kind.
pub fn scalar_of(kind: Kind, is_signed: bool) -> Scalar {
    match (kind, is_signed) {
        (Kind::I32, true) => Scalar::I32,
        (Kind::I32, false) => Scalar::U32,
        (Kind::I64 | Kind::Ref, true) => Scalar::I64,
        (Kind::I64 | Kind::Ref, false) => Scalar::U64,
        (Kind::F32, _) => Scalar::F32,
        (Kind::F64, _) => Scalar::F64,
    }
}
