//! What the builder knows about pointers: everywhere, from how a value was made, and along a path, from the tests on it.

use super::Builder;
use crate::fold::{Test, exact_type, is_never_null};
use crate::ir::{Alias, Value};
use cilica_base::{Arena, Fallible, Map, Vec};
use cilica_lower::Condition;
use cilica_types::{Known, Ty};

/// Refinements older than this many are left to value numbering.
const REFINEMENTS_READ: usize = 24;

/// What is proven about one pointer. None of it is speculative.
#[derive(Clone, Copy, Default)]
pub(super) struct TypeInfo {
    /// The object, if there is one, is an instance of this.
    pub ty: Option<Ty>,
    pub is_exact: bool,
    /// For a type's descriptor it means that the type's static constructor has been asked to run.
    pub not_null: bool,
}

impl TypeInfo {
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
    pub type_info: TypeInfo,
    /// The memory that the value points into.
    pub alias: Option<Alias>,
    /// The pointer from which this one was derived, and which is null if it is.
    pub base: Option<Value>,
}

/// What a test has proven about a value, on the paths that passed it.
struct Refinement {
    value: Value,
    type_info: TypeInfo,
    earlier: PathFacts,
}

/// The refinements of one path, as a list that shares its tail with other paths.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PathFacts(u32);

impl PathFacts {
    pub const NONE: Self = Self(0);
}

pub(super) struct PointerFacts<'s> {
    origins: Map<'s, Value, Origin>,
    refinements: Vec<'s, Refinement>,
}

impl<'s> PointerFacts<'s> {
    pub fn new(scratch: &'s Arena<'s>) -> Self {
        Self { origins: Map::new(scratch), refinements: Vec::new(scratch) }
    }

    fn latest(&self, path_facts: PathFacts) -> Option<&Refinement> {
        self.refinements.get((path_facts.0 as usize).wrapping_sub(1))
    }

    pub fn common(&self, mut left: PathFacts, mut right: PathFacts) -> PathFacts {
        while left != right {
            let later = if left > right { &mut left } else { &mut right };
            *later = self.latest(*later).map_or(PathFacts::NONE, |refinement| refinement.earlier);
        }
        left
    }

    pub fn origin(&self, value: Value) -> Origin {
        self.origins.get(&value).copied().unwrap_or_default()
    }

    pub fn set_origin(&mut self, value: Value, origin: Origin) -> Fallible<()> {
        self.origins.insert(value, origin).map(drop)
    }

    pub fn on_path(&self, path_facts: PathFacts, value: Value) -> Option<TypeInfo> {
        let refinements = core::iter::successors(self.latest(path_facts), |refinement| self.latest(refinement.earlier));
        refinements
            .take(REFINEMENTS_READ)
            .find(|refinement| refinement.value == value)
            .map(|refinement| refinement.type_info)
    }
}

impl Builder<'_, '_> {
    pub(super) fn type_info(&self, value: Value) -> TypeInfo {
        match exact_type(&self.graph, value) {
            Some(ty) => TypeInfo::exactly(ty),
            None if self.graph.op(value).floats() => {
                TypeInfo { not_null: is_never_null(&self.graph, value), ..TypeInfo::default() }
            }
            None => self
                .pointer_facts
                .on_path(self.path_facts, value)
                .unwrap_or_else(|| self.pointer_facts.origin(value).type_info),
        }
    }

    fn refined(&mut self, value: Value, type_info: TypeInfo) -> Fallible<PathFacts> {
        let refinement = Refinement { value, type_info: type_info.or(self.type_info(value)), earlier: self.path_facts };
        self.pointer_facts.refinements.push(refinement)?;
        Ok(PathFacts(self.pointer_facts.refinements.len() as u32))
    }

    pub(super) fn refine(&mut self, value: Value, type_info: TypeInfo) -> Fallible<()> {
        self.path_facts = self.refined(value, type_info)?;
        Ok(())
    }

    /// The facts of the current path, and that a simplified test holds.
    pub(super) fn refined_by(&mut self, test: Test) -> Fallible<PathFacts> {
        if test.condition == Condition::NotEqual && self.is_null_test(test) {
            return self.refined(test.left, TypeInfo::NOT_NULL);
        }
        Ok(self.path_facts)
    }

    fn is_null_test(&self, test: Test) -> bool {
        self.graph.constant(test.right) == Some(0) && self.graph.ty(test.left) == crate::ir::Type::I64
    }

    /// The truth of a simplified test, if it is known here.
    pub(super) fn decide(&self, test: Test) -> Option<bool> {
        test.decide(&self.graph).or_else(|| {
            let is_equality = matches!(test.condition, Condition::Equal | Condition::NotEqual);
            (is_equality && self.is_null_test(test) && self.type_info(test.left).not_null)
                .then_some(test.condition == Condition::NotEqual)
        })
    }

    /// Notes the declared type of a parameter or a result.
    pub(super) fn declare(&mut self, value: Value, ty: Ty) -> Fallible<()> {
        if ty.is_reference_type()
            && !ty.is(Known::Object)
            && !self.graph.op(value).floats()
            && !self.type_info(value).is_exact
        {
            self.pointer_facts
                .set_origin(value, Origin { type_info: TypeInfo::instance_of(ty), ..Origin::default() })?;
        }
        Ok(())
    }
}
