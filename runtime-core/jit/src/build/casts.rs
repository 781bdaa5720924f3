//! Type tests: decided from what is known, or expanded into reads of the class's tables.

use super::Builder;
use super::branches::RUNS_BEFORE_SPECULATING;
use super::objects::{changing_word, fixed_word};
use super::paths::Join;
use super::pointer_facts::TypeInfo;
use crate::Effort;
use crate::fold::Test;
use crate::ir::{Access, Alias, GuardKind, Helper, Op, Type, Value, Width};
use cilica_base::Fallible;
use cilica_base::layout::FIELDS_OFFSET;
use cilica_lower::{BinaryOp, Condition, Fence, InstanceTest, Reg, Symbol};
use cilica_types::{Class, Known, Scalar, SecondarySupers, Ty, TypeData, TypeTest};
use core::mem::offset_of;

const WORD: usize = size_of::<u64>();
/// A slice is its address and then its length.
const SUPERS: usize = offset_of!(Class, secondary.types);
const SUPER_COUNT: usize = SUPERS + WORD;
const HASH: Access = Access { width: Width::I32, ..fixed_word(offset_of!(TypeData, hash)) };
const CASTS_DYNAMICALLY: Access = Access { width: Width::U8, ..fixed_word(offset_of!(Class, casts_dynamically)) };

/// Where the paths of a test go, each with the value of its outcome. Those that the tables cannot settle stay current.
struct Outcome {
    join: Join,
    passed: Value,
    /// With `None`, failures stay current too.
    failed: Option<Value>,
    unsettled: Join,
    /// How likely the object is to pass.
    odds: f32,
}

impl Builder<'_, '_> {
    /// Whether the object, if it is not null, is known to be an instance or known not to be.
    fn known_to_be(&self, object: Value, ty: Ty) -> Option<bool> {
        let type_info = self.type_info(object);
        match type_info.exact_type() {
            _ if ty.is(Known::Object) => Some(true),
            Some(exact) => exact.fixed_instance_test(ty).ok()?,
            None => type_info.ty?.is_assignable_to(ty).ok()?.then_some(true),
        }
    }

    /// Follows the helper for a test against `ty`, or against a type that is not known. An object that casts dynamically
    /// answers by running code of its own, so in a program that may have one, no load moves across the helper.
    fn allow_for_dynamic_cast(&mut self, ty: Option<Ty>) -> Fallible<()> {
        let universe = self.request.code.method.owner.universe;
        if self.reachable && ty.is_none_or(TypeData::is_interface) && universe.may_cast_dynamically() {
            self.effect(Op::Fence(Fence::Acquire), Type::Void, &[])?;
        }
        Ok(())
    }

    pub(super) fn is_instance(&mut self, to: Reg, object: Value, test: &InstanceTest) -> Fallible<()> {
        let (ty, null) = (test.ty, self.word(0)?);
        if let Some(passes) = self.known_to_be(object, ty) {
            self.set(to, if passes { object } else { null });
            return Ok(());
        }
        // With no path for null, several tests of one object share its class.
        let (objects, nulls) = (test.objects.get(), test.nulls.get());
        if nulls == 0 && objects >= RUNS_BEFORE_SPECULATING && self.may_speculate(GuardKind::NotNull) {
            self.guard(Test::new(Condition::NotEqual, object, null), GuardKind::NotNull)?;
        }
        let mut outcome =
            Outcome { join: Join::EMPTY, passed: object, failed: Some(null), unsettled: Join::EMPTY, odds: 0.5 };
        self.leave_if(Test::new(Condition::Equal, object, null), 0.1, &mut outcome.join, &[null])?;
        self.test_class(object, ty, &mut outcome)?;
        if self.reachable {
            let descriptor = self.symbol(Symbol::Type(ty))?;
            let answer = self.throwing(Op::SlowCall(Helper::IsInstance), Type::I64, &[object, descriptor])?;
            self.allow_for_dynamic_cast(Some(ty))?;
            self.leave(&mut outcome.join, &[answer])?;
        }
        self.deliver(outcome.join, Some(to))?;
        if self.reachable {
            let result = self.get(to)?;
            if self.graph.op(result) == Op::Phi && result != object {
                self.declare(result, ty)?;
            }
        }
        Ok(())
    }

    pub(super) fn check_cast(&mut self, object: Value, ty: Ty) -> Fallible<()> {
        if self.known_to_be(object, ty) == Some(true) {
            return Ok(());
        }
        let mut outcome =
            Outcome { join: Join::EMPTY, passed: object, failed: None, unsettled: Join::EMPTY, odds: 1.0 };
        let is_null = self.against(object, Condition::Equal, 0)?;
        self.leave_if(is_null, 0.1, &mut outcome.join, &[object])?;
        self.test_class(object, ty, &mut outcome)?;
        if self.reachable {
            let descriptor = self.symbol(Symbol::Type(ty))?;
            self.throwing(Op::SlowCall(Helper::CheckCast), Type::Void, &[object, descriptor])?;
            self.allow_for_dynamic_cast(Some(ty))?;
            self.leave(&mut outcome.join, &[object])?;
        }
        self.rejoin(outcome.join)?;
        self.refine(object, TypeInfo::instance_of(ty))
    }

    fn test_class(&mut self, object: Value, ty: Ty, outcome: &mut Outcome) -> Fallible<()> {
        let is_worth_it = self.request.effort == Effort::Full && self.frequency() > 0.0;
        let Some(kind) = ty.type_test().ok().filter(|_| self.reachable) else { return Ok(()) };
        let class = self.class_of(object)?;
        match kind {
            TypeTest::Exact if ty.class().is_ok() => {
                let wanted = self.symbol(Symbol::Class(ty))?;
                self.pass_if(Test::new(Condition::Equal, class, wanted), object, ty, outcome)?;
            }
            TypeTest::Display(depth) => {
                let found = self.load(class, fixed_word(offset_of!(Class, display) + WORD * usize::from(depth)))?;
                let wanted = self.symbol(Symbol::Type(ty))?;
                self.pass_if(Test::new(Condition::Equal, found, wanted), object, ty, outcome)?;
            }
            TypeTest::Structural if !ty.is_interface() && ty.class().is_ok() => {
                let wanted = self.symbol(Symbol::Class(ty))?;
                self.pass_if(Test::new(Condition::Equal, class, wanted), object, ty, outcome)?;
            }
            TypeTest::Secondary | TypeTest::SecondaryOrArray | TypeTest::Structural if is_worth_it => {
                let failure_is_final = kind != TypeTest::Structural && outcome.failed.is_some();
                self.search_supers(class, object, ty, failure_is_final, outcome)?;
            }
            _ => return Ok(()),
        }
        if kind == TypeTest::Structural {
            return if is_worth_it { self.consult_cache(class, object, ty, outcome) } else { Ok(()) };
        }
        if let Some(failed) = outcome.failed.filter(|_| self.reachable) {
            if kind == TypeTest::SecondaryOrArray {
                let element = self.load(class, fixed_word(offset_of!(Class, element)))?;
                let is_array = self.against(element, Condition::NotEqual, 0)?;
                self.leave_if(is_array, 0.1, &mut outcome.unsettled, &[])?;
            }
            self.leave(&mut outcome.join, &[failed])?;
            self.merge(outcome.unsettled)?;
        }
        Ok(())
    }

    /// Compiled code only reads the cache. The helper decides when to write it.
    fn consult_cache(&mut self, class: Value, object: Value, ty: Ty, outcome: &mut Outcome) -> Fallible<()> {
        if !self.reachable {
            return Ok(());
        }
        let wanted = self.symbol(Symbol::Type(ty))?;
        let passed = self.load(class, changing_word(offset_of!(Class, cache.ty)))?;
        self.pass_if(Test::new(Condition::Equal, passed, wanted), object, ty, outcome)?;
        if let Some(failed) = outcome.failed {
            let refused = self.load(class, changing_word(offset_of!(Class, cache.refused)))?;
            self.leave_if(Test::new(Condition::Equal, refused, wanted), 0.9, &mut outcome.join, &[failed])?;
        }
        Ok(())
    }

    fn pass_if(&mut self, test: Test, object: Value, ty: Ty, outcome: &mut Outcome) -> Fallible<()> {
        let mut passed = Join::EMPTY;
        self.leave_if(test, outcome.odds, &mut passed, &[outcome.passed])?;
        if let Some(mut path) = self.pop_path(&mut passed) {
            let here = self.path_facts;
            self.refine(object, TypeInfo { not_null: true, ..TypeInfo::instance_of(ty) })?;
            path.path_facts = core::mem::replace(&mut self.path_facts, here);
            outcome.join = self.push_path(outcome.join, path)?;
        }
        Ok(())
    }

    /// Passes if the type is among the class's secondary supers, and otherwise goes on.
    fn search_supers(
        &mut self,
        class: Value,
        object: Value,
        ty: Ty,
        failure_is_final: bool,
        outcome: &mut Outcome,
    ) -> Fallible<()> {
        let (slot, wanted, mut absent) = (SecondarySupers::slot_of(ty), self.symbol(Symbol::Type(ty))?, Join::EMPTY);
        let bitmap = self.load(class, fixed_word(offset_of!(Class, secondary.bitmap)))?;
        let bit = self.with_constant(BinaryOp::And, bitmap, 1 << slot)?;
        let is_clear = self.against(bit, Condition::Equal, 0)?;
        self.leave_if(is_clear, 1.0 - outcome.odds, &mut absent, &[])?;

        let starts = self.load(class, fixed_word(offset_of!(Class, secondary.starts)))?;
        let first = self.load(starts, Access::new(slot as i32, Width::U8, Alias::Invariant))?;
        let supers = self.load(class, fixed_word(SUPERS))?;
        let entry = |this: &mut Self, index| {
            let address = this.scaled(supers, index, Scalar::U32, WORD as u32)?;
            this.load(address, fixed_word(0))
        };
        let found = entry(self, first)?;
        let odds = core::mem::replace(&mut outcome.odds, 0.97);
        self.pass_if(Test::new(Condition::Equal, found, wanted), object, ty, outcome)?;
        outcome.odds = odds.min(0.5);
        let mut searched = Join::EMPTY;
        self.repeat(first, |this, index| {
            let next = this.with_constant(BinaryOp::Add, index, 1)?;
            let count = this.load(class, Access::new(SUPER_COUNT as i32, Width::I32, Alias::Invariant))?;
            this.leave_if(Test::new(Condition::GreaterOrEqualUnsigned, next, count), 0.3, &mut searched, &[])?;
            let other = entry(this, next)?;
            this.pass_if(Test::new(Condition::Equal, other, wanted), object, ty, outcome)?;
            let hash = this.load(other, HASH)?;
            let is_past = this.against(hash, Condition::GreaterUnsigned, ty.hash.into())?;
            this.leave_if(is_past, 0.7, &mut searched, &[])?;
            Ok(next)
        })?;
        self.merge(searched)?;
        // A class that casts dynamically has no clear bit, so only this rare path need ask whether it is one.
        if self.reachable && failure_is_final && ty.is_interface() {
            let is_dynamic = self.load(class, CASTS_DYNAMICALLY)?;
            let must_ask = self.against(is_dynamic, Condition::NotEqual, 0)?;
            self.leave_if(must_ask, 0.0, &mut outcome.unsettled, &[])?;
        }
        self.leave(&mut absent, &[])?;
        self.merge(absent).map(drop)
    }

    /// Passes if a type that is known only at run time is the first of its slot among the class's secondary supers.
    fn probe_supers(&mut self, class: Value, ty: Value, outcome: &mut Outcome) -> Fallible<()> {
        let (mut missed, bitmap) = (Join::EMPTY, self.load(class, fixed_word(offset_of!(Class, secondary.bitmap)))?);
        let is_empty = self.against(bitmap, Condition::Equal, 0)?;
        self.leave_if(is_empty, 0.0, &mut missed, &[])?;
        let hash = self.load(ty, HASH)?;
        let slot = self.with_constant(BinaryOp::ShiftRightUnsigned, hash, (u32::BITS - u64::BITS.ilog2()).into())?;
        let starts = self.load(class, fixed_word(offset_of!(Class, secondary.starts)))?;
        let start = self.scaled(starts, slot, Scalar::U32, 1)?;
        let index = self.load(start, Access::new(0, Width::U8, Alias::Invariant))?;
        let supers = self.load(class, fixed_word(SUPERS))?;
        let entry = self.scaled(supers, index, Scalar::U32, WORD as u32)?;
        let found = self.load(entry, fixed_word(0))?;
        self.leave_if(Test::new(Condition::Equal, found, ty), 1.0, &mut outcome.join, &[outcome.passed])?;
        self.leave(&mut missed, &[])?;
        self.merge(missed).map(drop)
    }

    pub(super) fn unbox(&mut self, object: Value, ty: Ty) -> Fallible<Value> {
        self.null_check(object)?;
        let mut done = Join::EMPTY;
        if ty.class().is_ok() {
            let (class, wanted) = (self.class_of(object)?, self.symbol(Symbol::Class(ty))?);
            self.leave_if(Test::new(Condition::Equal, class, wanted), 1.0, &mut done, &[])?;
        }
        if self.reachable {
            let descriptor = self.symbol(Symbol::Type(ty))?;
            self.throwing(Op::SlowCall(Helper::CheckUnbox), Type::Void, &[object, descriptor])?;
            self.leave(&mut done, &[])?;
        }
        self.rejoin(done)?;
        self.field_address(object, FIELDS_OFFSET)
    }

    pub(super) fn check_store(&mut self, array: Value, value: Value) -> Fallible<()> {
        let type_info = self.type_info(array);
        let element = type_info.ty.and_then(|ty| ty.array_element());
        let fixed_element = element.filter(|element| {
            type_info.is_exact || element.is_sealed() && !element.is_array() && !element.is_delegate()
        });
        if fixed_element.is_some_and(|element| self.known_to_be(value, element) == Some(true)) {
            return Ok(());
        }
        let mut outcome = Outcome { join: Join::EMPTY, passed: value, failed: None, unsettled: Join::EMPTY, odds: 1.0 };
        let is_null = self.against(value, Condition::Equal, 0)?;
        self.leave_if(is_null, 0.1, &mut outcome.join, &[value])?;
        if let Some(element) = fixed_element {
            self.test_class(value, element, &mut outcome)?;
        } else if self.reachable {
            let (array_class, class) = (self.class_of(array)?, self.class_of(value)?);
            let element = self.load(array_class, fixed_word(offset_of!(Class, element)))?;
            // The value's own type, `Object`, and the classes just below that are, with interfaces, nearly all the elements there are.
            let display = offset_of!(Class, display);
            for (offset, odds) in [(offset_of!(Class, ty), 0.7), (display, 0.7), (display + WORD, 0.5)] {
                let candidate = self.load(class, fixed_word(offset))?;
                self.leave_if(Test::new(Condition::Equal, candidate, element), odds, &mut outcome.join, &[value])?;
            }
            if self.request.effort == Effort::Full && self.frequency() > 0.0 {
                self.probe_supers(class, element, &mut outcome)?;
            }
        }
        if self.reachable {
            self.throwing(Op::SlowCall(Helper::CheckStore), Type::Void, &[array, value])?;
            self.allow_for_dynamic_cast(fixed_element)?;
            self.leave(&mut outcome.join, &[value])?;
        }
        self.rejoin(outcome.join).map(drop)
    }
}
