//! Virtual and indirect calls: by the receiver's known class, by the class hierarchy, by the profile, and last by table.

use super::Builder;
use super::objects::{changing_word, fixed_word};
use super::paths::Join;
use super::pointer_facts::TypeInfo;
use crate::fold::Test;
use crate::ir::{Access, GuardKind, Helper, Op, Type, Value, Width};
use crate::{Assumption, Effort};
use cilica_base::Fallible;
use cilica_lower::{BinaryOp, Call, Condition, Symbol, Tally};
use cilica_metadata::flags::method;
use cilica_types::{Class, Dispatch, DispatchEntry, Loader, Method, MethodData};
use core::mem::offset_of;

const WORD: usize = size_of::<u64>();
/// A site must have run this often before its profile is used, and before anything unseen is left out.
const RUNS_BEFORE_TRUST: u32 = 8;
const RUNS_BEFORE_SPECULATING: u32 = 24;
/// A receiver or target with a smaller share of the runs that remain gets no test of its own.
const LEAST_SHARE: f32 = 0.25;

/// What a site has met, the most frequent first.
struct Candidates<T: 'static> {
    seen: [Option<(&'static T, u32)>; 2],
    remaining: u32,
    is_settled: bool,
}

impl<T: Sync> Candidates<T> {
    fn new(tally: &Tally<T>) -> Self {
        let mut values = tally.values();
        let mut seen = [values.next(), values.next()];
        let [first, second] = seen.map(|row| row.map_or(0, |(_, count)| count));
        if first < second {
            seen.reverse();
        }
        let total = seen.iter().flatten().fold(tally.others(), |total, &(_, count)| total.saturating_add(count));
        Self {
            seen: if total < RUNS_BEFORE_TRUST { [None; 2] } else { seen },
            remaining: total,
            is_settled: total >= RUNS_BEFORE_SPECULATING,
        }
    }

    fn share(&self, count: u32) -> f32 {
        count as f32 / self.remaining.max(1) as f32
    }

    /// With no profile, these are taken to share nearly all of the runs.
    fn or_likely(self, likely: impl FnOnce() -> [Option<&'static T>; 2]) -> Self {
        if self.remaining != 0 {
            return self;
        }
        let seen = likely().map(|value| Some((value?, RUNS_BEFORE_TRUST)));
        Self { seen, remaining: 1 + RUNS_BEFORE_TRUST * seen.iter().flatten().count() as u32, is_settled: false }
    }
}

impl Builder<'_, '_> {
    /// Whether the code may name what a profile or the hierarchy has offered. If that can be unloaded first, the code must
    /// be able to deoptimize.
    fn may_name(&mut self, loader: Loader) -> Fallible<bool> {
        let is_foreign = loader.is_collectible() && loader != self.request.code.method.loader;
        if is_foreign && self.speculates && !self.graph.weak_loaders.contains(&loader) {
            self.graph.weak_loaders.push(loader)?;
        }
        Ok(!is_foreign || self.speculates)
    }

    fn known_target(&mut self, object: Value, dispatch: Dispatch) -> Fallible<Option<Method>> {
        let type_info = self.type_info(object);
        // What is declared of an object may come from an unchecked cast, so only a type that has the method counts.
        if let Some(ty) =
            type_info.ty.filter(|ty| !ty.is_interface() && ty.is_assignable_to(dispatch.method.owner).unwrap_or(false))
        {
            if type_info.is_exact {
                return Ok(ty.class().and_then(|class| class.target(dispatch)).ok());
            }
            if let Some(target) =
                dispatch.slot.and_then(|slot| ty.method_in_slot(slot).ok()?).filter(|it| it.is_final())
            {
                return Ok(Some(target));
            }
        }
        let sole = if self.speculates { self.runtime.sole_target(dispatch) } else { None };
        if let Some(target) = sole.filter(|_| !self.graph.assumptions.iter().any(|made| made.dispatch == dispatch)) {
            self.may_name(target.loader)?;
            self.graph.assumptions.push(Assumption { dispatch, target })?;
        }
        Ok(sole)
    }

    pub(super) fn call_virtual(&mut self, call: &'static Call, dispatch: Dispatch, done: &mut Join) -> Fallible<()> {
        let receiver = self.get(call.arguments[0])?;
        self.null_check(receiver)?;
        if let Some(target) = self.known_target(receiver, dispatch)? {
            return self.call_known(call, target, done);
        }
        let mut candidates =
            Candidates::new(&call.seen.receivers).or_likely(|| self.runtime.likely_receivers(dispatch));
        for (ty, count) in candidates.seen.into_iter().flatten() {
            if !self.deserves_test(count, &candidates) {
                break;
            }
            let Ok(target) = ty.class().and_then(|class| class.target(dispatch)) else { break };
            // A test and a direct call beat the buckets, but not the vtable.
            if dispatch.slot.is_some() && self.code_to_inline(call, target)?.is_none() {
                break;
            }
            if !self.may_name(ty.loader)? {
                break;
            }
            let test = Test::new(Condition::Equal, self.class_of(receiver)?, self.symbol(Symbol::Class(ty))?);
            self.try_candidate(test, count, &mut candidates, GuardKind::ReceiverClass, |this| {
                this.refine(receiver, TypeInfo::exactly(ty))?;
                this.call_known(call, target, done)
            })?;
        }
        if self.reachable {
            let descriptor = self.look_up(receiver, dispatch)?;
            self.call_through(call, descriptor, done)?;
        }
        Ok(())
    }

    pub(super) fn call_indirect(&mut self, call: &'static Call, descriptor: Value, done: &mut Join) -> Fallible<()> {
        let mut candidates = Candidates::new(&call.seen.targets);
        for (target, count) in candidates.seen.into_iter().flatten() {
            if !self.deserves_test(count, &candidates)
                || self.code_to_inline(call, target)?.is_none()
                || !self.may_name(target.loader)?
            {
                break;
            }
            let test = Test::new(Condition::Equal, descriptor, self.symbol(Symbol::Method(target))?);
            self.try_candidate(test, count, &mut candidates, GuardKind::CallTarget, |this| {
                this.call_known(call, target, done)
            })?;
        }
        self.call_through(call, descriptor, done)
    }

    /// This comes before [`Self::may_name`], or the code would be invalidated when a candidate that it ignored is unloaded.
    fn deserves_test<T: Sync>(&self, count: u32, candidates: &Candidates<T>) -> bool {
        self.reachable && self.request.effort != Effort::Cheap && candidates.share(count) >= LEAST_SHARE
    }

    /// Builds `then` for when the test holds. Control goes on where it does not, unless the site has met nothing else.
    fn try_candidate<T: Sync>(
        &mut self,
        test: Test,
        count: u32,
        candidates: &mut Candidates<T>,
        kind: GuardKind,
        then: impl FnOnce(&mut Self) -> Fallible<()>,
    ) -> Fallible<()> {
        let share = candidates.share(count);
        candidates.remaining = candidates.remaining.saturating_sub(count);
        if candidates.remaining == 0 && candidates.is_settled && self.may_speculate(kind) {
            self.guard(test, kind)?;
            return then(self);
        }
        let (frequency, share) = (self.frequency(), share.min(0.95));
        let [right, wrong] = self.fork(test, [frequency * share, frequency * (1.0 - share)])?;
        if let Some(path) = right {
            self.resume(path)?;
            then(self)?;
        }
        wrong.map_or(Ok(()), |path| self.resume(path))
    }

    /// The descriptor of the method that a call on the object, which is not null, reaches.
    pub(super) fn find_method(&mut self, object: Value, dispatch: Dispatch) -> Fallible<Value> {
        match self.known_target(object, dispatch)? {
            Some(target) => self.symbol(Symbol::Method(target)),
            None if dispatch.slot.is_none() => self.look_up(object, dispatch),
            None => {
                let (mut found, method) = (Join::EMPTY, self.look_up(object, dispatch)?);
                let flags =
                    self.load(method, Access { width: Width::U16, ..fixed_word(offset_of!(MethodData, flags)) })?;
                let is_virtual = self.with_constant(BinaryOp::And, flags, method::VIRTUAL.into())?;
                let is_filled = self.against(is_virtual, Condition::NotEqual, 0)?;
                self.leave_if(is_filled, 1.0, &mut found, &[method])?;
                let key = self.symbol(Symbol::Method(dispatch.method))?;
                let filled = self.throwing(Op::SlowCall(Helper::FindMethod), Type::I64, &[object, key])?;
                self.leave(&mut found, &[filled])?;
                Ok(self.rejoin(found)?.unwrap_or(filled))
            }
        }
    }

    /// What to call, which may only [stand for](MethodData::empty_slot) the method.
    fn look_up(&mut self, object: Value, dispatch: Dispatch) -> Fallible<Value> {
        let class = self.class_of(object)?;
        if let Some(slot) = dispatch.slot {
            return self.load(class, changing_word(Class::VTABLE_OFFSET + WORD * slot as usize));
        }
        let key = self.symbol(Symbol::Method(dispatch.method))?;
        let first =
            self.load(class, changing_word(offset_of!(Class, buckets) + WORD * Class::bucket_of(dispatch.method)))?;
        let (mut hit, mut missed, mut found) = (Join::EMPTY, Join::EMPTY, Join::EMPTY);
        let probe = |this: &mut Self, entry, odds, hit: &mut Join| {
            let held = this.load(entry, fixed_word(offset_of!(DispatchEntry, key)))?;
            this.leave_if(Test::new(Condition::Equal, held, key), odds, hit, &[entry])
        };
        probe(self, first, 0.97, &mut hit)?;
        if self.request.effort == Effort::Full && self.frequency() > 0.0 {
            self.repeat(first, |this, entry| {
                let next = this.load(entry, fixed_word(offset_of!(DispatchEntry, next)))?;
                let is_end = this.against(next, Condition::Equal, 0)?;
                this.leave_if(is_end, 0.0, &mut missed, &[])?;
                probe(this, next, 0.7, &mut hit).map(|()| next)
            })?;
            self.rejoin(missed)?;
        }
        let added = self.throwing(Op::SlowCall(Helper::FindMethod), Type::I64, &[object, key])?;
        self.leave(&mut found, &[added])?;
        if let Some(entry) = self.rejoin(hit)? {
            let target = self.load(entry, fixed_word(offset_of!(DispatchEntry, target)))?;
            self.leave(&mut found, &[target])?;
        }
        Ok(self.rejoin(found)?.unwrap_or(added))
    }
}
