//! What the builder knows about pointers: everywhere, from how a value was made, and along a path, from the tests on it.

use super::Builder;
use crate::fold::{Test, exact_type, is_never_null};
use crate::ir::{Alias, Value};
use cilica_base::{Arena, Fallible, Map, Vec};
use cilica_lower::Condition;
use cilica_types::{Known, Ty};

/// What was learned longer ago than this is left to value numbering.
const LESSONS_READ: usize = 24;

#[derive(Clone, Copy, Default)]
pub(super) struct Belief {
    /// The object, if there is one, is an instance of this.
    pub ty: Option<Ty>,
    pub is_exact: bool,
    /// For a type's descriptor it means that the type's static constructor has been asked to run.
    pub not_null: bool,
}

impl Belief {
    pub const NOT_NULL: Self = Self { ty: None, is_exact: false, not_null: true };

    pub fn instance_of(ty: Ty) -> Self {
        // Arrays are covariant, and interchangeable when their integers have one size.
        Self { ty: Some(ty), is_exact: ty.is_sealed() && !ty.is_array() && !ty.is_delegate(), not_null: false }
    }

    pub fn exactly(ty: Ty) -> Self {
        Self { ty: Some(ty), is_exact: true, not_null: true }
    }

    pub fn exact_type(self) -> Option<Ty> {
        self.ty.filter(|_| self.is_exact)
    }

    fn or(self, older: Self) -> Self {
        let better = if self.ty.is_none() || older.is_exact { older } else { self };
        Self { not_null: self.not_null || older.not_null, ..better }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Origin {
    pub belief: Belief,
    /// The memory that the value points into.
    pub alias: Option<Alias>,
    /// The pointer from which this one was derived, and which is null if it is.
    pub base: Option<Value>,
}

struct Lesson {
    value: Value,
    belief: Belief,
    earlier: Knowledge,
}

/// The lessons of one path, as a list that shares its tail with other paths.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Knowledge(u32);

impl Knowledge {
    pub const NONE: Self = Self(0);
}

pub(super) struct Beliefs<'s> {
    origins: Map<'s, Value, Origin>,
    lessons: Vec<'s, Lesson>,
}

impl<'s> Beliefs<'s> {
    pub fn new(scratch: &'s Arena<'s>) -> Self {
        Self { origins: Map::new(scratch), lessons: Vec::new(scratch) }
    }

    fn latest(&self, knowledge: Knowledge) -> Option<&Lesson> {
        self.lessons.get((knowledge.0 as usize).wrapping_sub(1))
    }

    pub fn common(&self, mut left: Knowledge, mut right: Knowledge) -> Knowledge {
        while left != right {
            let later = if left > right { &mut left } else { &mut right };
            *later = self.latest(*later).map_or(Knowledge::NONE, |lesson| lesson.earlier);
        }
        left
    }

    pub fn origin(&self, value: Value) -> Origin {
        self.origins.get(&value).copied().unwrap_or_default()
    }

    pub fn set_origin(&mut self, value: Value, origin: Origin) -> Fallible<()> {
        self.origins.insert(value, origin).map(drop)
    }

    pub fn learned(&self, knowledge: Knowledge, value: Value) -> Option<Belief> {
        let lessons = core::iter::successors(self.latest(knowledge), |lesson| self.latest(lesson.earlier));
        lessons.take(LESSONS_READ).find(|lesson| lesson.value == value).map(|lesson| lesson.belief)
    }
}

impl Builder<'_, '_> {
    pub(super) fn belief(&self, value: Value) -> Belief {
        match exact_type(&self.graph, value) {
            Some(ty) => Belief::exactly(ty),
            None if self.graph.op(value).floats() => {
                Belief { not_null: is_never_null(&self.graph, value), ..Belief::default() }
            }
            None => self.beliefs.learned(self.knowledge, value).unwrap_or_else(|| self.beliefs.origin(value).belief),
        }
    }

    fn knowing(&mut self, value: Value, belief: Belief) -> Fallible<Knowledge> {
        let lesson = Lesson { value, belief: belief.or(self.belief(value)), earlier: self.knowledge };
        self.beliefs.lessons.push(lesson)?;
        Ok(Knowledge(self.beliefs.lessons.len() as u32))
    }

    pub(super) fn learn(&mut self, value: Value, belief: Belief) -> Fallible<()> {
        self.knowledge = self.knowing(value, belief)?;
        Ok(())
    }

    /// The present knowledge, and that a simplified test holds.
    pub(super) fn knowing_that(&mut self, test: Test) -> Fallible<Knowledge> {
        if test.condition == Condition::NotEqual && self.is_null_test(test) {
            return self.knowing(test.left, Belief::NOT_NULL);
        }
        Ok(self.knowledge)
    }

    fn is_null_test(&self, test: Test) -> bool {
        self.graph.constant(test.right) == Some(0) && self.graph.ty(test.left) == crate::ir::Type::I64
    }

    /// The truth of a simplified test, if it is known here.
    pub(super) fn decide(&self, test: Test) -> Option<bool> {
        test.decide(&self.graph).or_else(|| {
            let is_equality = matches!(test.condition, Condition::Equal | Condition::NotEqual);
            (is_equality && self.is_null_test(test) && self.belief(test.left).not_null)
                .then_some(test.condition == Condition::NotEqual)
        })
    }

    /// Notes the declared type of a parameter or a result.
    pub(super) fn declare(&mut self, value: Value, ty: Ty) -> Fallible<()> {
        if ty.is_reference_type()
            && !ty.is(Known::Object)
            && !self.graph.op(value).floats()
            && !self.belief(value).is_exact
        {
            self.beliefs.set_origin(value, Origin { belief: Belief::instance_of(ty), ..Origin::default() })?;
        }
        Ok(())
    }
}
