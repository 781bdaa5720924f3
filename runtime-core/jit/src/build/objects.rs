//! Allocation, headers and static constructors.

use super::Builder;
use super::paths::Join;
use super::pointer_facts::TypeInfo;
use crate::fold::Test;
use crate::ir::{Access, Address, Alias, Failure, Helper, Op, Type, Value, Width};
use cilica_base::Fallible;
use cilica_base::layout::{ELEMENTS_OFFSET, ThreadHeader};
use cilica_lower::{Condition, Symbol};
use cilica_types::{Class, Known, LoadError, Scalar, Ty, TypeData, TypeState};
use core::mem::offset_of;

/// A word of the runtime's data that never changes.
pub(super) const fn fixed_word(offset: usize) -> Access {
    Access { offset: offset as i32, width: Width::I64, alias: Alias::Invariant, ordered: false }
}

/// A word of the runtime's data that is read afresh each time.
pub(super) const fn changing_word(offset: usize) -> Access {
    Access { alias: Alias::Runtime, ..fixed_word(offset) }
}

/// The exception that a handler is entered for, and the number of clauses that it has still to pass.
pub(super) const IN_FLIGHT: [Access; 2] =
    [changing_word(offset_of!(ThreadHeader, exception)), changing_word(offset_of!(ThreadHeader, declined))];

impl Builder<'_, '_> {
    pub(super) fn fail(&mut self, error: &'static LoadError) -> Fallible<()> {
        let error = self.graph.intern_address(Address::Error(Failure(error)))?;
        self.call_helper(Helper::Fail, Type::Void, &[error]).map(drop)
    }

    /// Throws the reason why a type has no class, in place of the value of an operation that needs it.
    fn fail_to_load(&mut self, ty: Ty, error: LoadError) -> Fallible<Value> {
        if error.fault() == cilica_types::Fault::OutOfMemory {
            return Err(cilica_base::OutOfMemory);
        }
        self.fail(ty.loader.memory.alloc(error)?)?;
        self.word(0)
    }

    pub(super) fn new_object(&mut self, ty: Ty) -> Fallible<Value> {
        let class = match ty.class() {
            Ok(class) => class,
            Err(error) => return self.fail_to_load(ty, error),
        };
        let header = self.symbol(Symbol::Class(ty))?;
        if class.has_finalizer {
            let object = self.call_helper(Helper::New, Type::I64, &[header])?;
            return self.never_null(object, TypeInfo::exactly(ty));
        }
        self.throwing(Op::Allocate { size: class.shape.size(0) as u32 }, Type::I64, &[header])
    }

    pub(super) fn new_array(&mut self, ty: Ty, length: Value) -> Fallible<Value> {
        let shape = match ty.class() {
            Ok(class) => class.shape,
            Err(error) => return self.fail_to_load(ty, error),
        };
        let header = self.symbol(Symbol::Class(ty))?;
        let op = Op::AllocateArray { base_size: shape.base_size as u16, element_size: shape.element_size };
        self.throwing(op, Type::I64, &[header, length])
    }

    /// The object is not null.
    pub(super) fn class_of(&mut self, object: Value) -> Fallible<Value> {
        match self.type_info(object).exact_type().filter(|ty| ty.class().is_ok()) {
            Some(ty) => self.symbol(Symbol::Class(ty)),
            None => self.load(object, fixed_word(0)),
        }
    }

    pub(super) fn type_object_of(&mut self, object: Value) -> Fallible<Value> {
        self.null_check(object)?;
        if let Some(ty) = self.type_info(object).exact_type() {
            return self.symbol(Symbol::TypeObject(ty));
        }
        let class = self.class_of(object)?;
        let ty = self.load(class, fixed_word(offset_of!(Class, ty)))?;
        let made = self.load(ty, changing_word(offset_of!(TypeData, state.object)))?;
        let (mut done, exists) = (Join::EMPTY, self.against(made, Condition::NotEqual, 0)?);
        self.leave_if(exists, 1.0, &mut done, &[made])?;
        let new = self.throwing(Op::SlowCall(Helper::TypeObjectOf), Type::I64, &[object])?;
        self.leave(&mut done, &[new])?;
        let result = self.rejoin(done)?.unwrap_or(new);
        let runtime_type = self.current.code.method.owner.universe.known(Known::RuntimeType);
        self.never_null(result, runtime_type.map_or(TypeInfo::NOT_NULL, TypeInfo::exactly))
    }

    /// A thread's table holds the object for each type whose statics it has used, and null at index 0.
    pub(super) fn thread_statics(&mut self, ty: Ty) -> Fallible<Value> {
        let (thread, descriptor) = (self.graph.intern(Op::Thread, Type::I64)?, self.symbol(Symbol::Type(ty))?);
        let (mut missing, mut done) = (Join::EMPTY, Join::EMPTY);
        let table = self.load(thread, changing_word(offset_of!(ThreadHeader, statics)))?;
        let has_no_table = self.against(table, Condition::Equal, 0)?;
        self.leave_if(has_no_table, 0.0, &mut missing, &[])?;
        let index = self.load(
            descriptor,
            Access { width: Width::I32, ..changing_word(offset_of!(TypeData, state.thread_statics)) },
        )?;
        let length = self.length(table)?;
        self.leave_if(Test::new(Condition::GreaterOrEqualUnsigned, index, length), 0.0, &mut missing, &[])?;
        let entry = self.scaled(table, index, Scalar::U32, 8)?;
        let found = self.load(entry, changing_word(ELEMENTS_OFFSET as usize))?;
        let exists = self.against(found, Condition::NotEqual, 0)?;
        self.leave_if(exists, 1.0, &mut done, &[found])?;
        self.leave(&mut missing, &[])?;

        self.rejoin(missing)?;
        let made = self.throwing(Op::SlowCall(Helper::ThreadStatics), Type::I64, &[descriptor])?;
        self.leave(&mut done, &[made])?;
        let statics = self.rejoin(done)?.unwrap_or(made);
        self.never_null(statics, TypeInfo::NOT_NULL)
    }

    pub(super) fn init_class(&mut self, ty: Ty) -> Fallible<()> {
        if self.runtime.is_initialized(ty) {
            return Ok(());
        }
        let descriptor = self.symbol(Symbol::Type(ty))?;
        if self.pointer_facts.on_path(self.path_facts, descriptor).is_some() {
            return Ok(());
        }
        let state = self
            .load(descriptor, Access { ordered: true, ..changing_word(offset_of!(TypeData, state.initialization)) })?;
        let (mut done, is_ready) = (Join::EMPTY, self.against(state, Condition::Equal, TypeState::INITIALIZED as i64)?);
        self.leave_if(is_ready, 1.0, &mut done, &[])?;
        self.throwing(Op::SlowCall(Helper::InitClass), Type::Void, &[descriptor])?;
        self.leave(&mut done, &[])?;
        self.rejoin(done)?;
        self.refine(descriptor, TypeInfo::NOT_NULL)
    }
}
