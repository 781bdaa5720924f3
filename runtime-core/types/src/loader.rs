//! Loaders: the units in which descriptors are unloaded.
//!
//! Every descriptor lies in one loader's memory, and is interned in that loader's tables. The first loader is permanent.
//! A collectible one serves a dynamic method, a collectible assembly or a collectible context. These invariants hold:
//!
//! 1. An instantiation belongs to the youngest loader among its parts', so there is one place to look for it.
//! 2. A descriptor points only into its own loader, the permanent one, or one that its loader
//!    [depends on](LoaderData::depend_on), directly or not. Those live at least as long.
//! 3. The exceptions are caches and profiles. Each is a [`WeakReferrer`], and forgets a dead loader's descriptors before
//!    their memory goes.

use crate::{DynamicMethod, Fault, FieldData, LiteralData, LoadError, Loaded, MethodData, Ty, TypeData, hash_name};
use cilica_base::{Chain, Fallible, Interner, OnceRef, Permanent};
use core::fmt;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

pub type Loader = &'static LoaderData;

/// The runtime's side of a collectible loader.
pub trait Keeper: Sync {
    /// The address of the object that the loader lives as long as.
    fn anchor(&self) -> usize;

    /// Makes `other` live at least as long as this loader.
    fn keep(&self, other: &dyn Keeper) -> Fallible<()>;
}

/// A cache or a profile, which may hold descriptors of any loader and keeps none alive.
pub trait WeakReferrer: Sync {
    /// Drops the descriptors of [dead](LoaderData::is_dead) loaders. All other threads are stopped.
    fn forget_dead(&self);
}

pub struct LoaderData {
    pub memory: &'static Permanent,
    /// Zero for the permanent loader. Each later one has a higher number than all before it.
    pub serial: u64,
    keeper: Option<&'static dyn Keeper>,
    is_dead: AtomicBool,
    pub(crate) types: Interner<TypeData>,
    pub(crate) methods: Interner<MethodData>,
    pub(crate) fields: Interner<FieldData>,
    pub(crate) literals: Interner<LiteralData>,
    messages: Interner<&'static str>,
    dependencies: Chain<Loader>,
    /// Those in this loader's memory that have held another collectible loader's descriptors.
    weak_referrers: Chain<&'static dyn WeakReferrer>,
    pub(crate) dynamic_method: OnceRef<DynamicMethod>,
}

identity!(LoaderData, |loader| loader.serial as u32);

impl fmt::Display for LoaderData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "loader {}", self.serial)
    }
}

impl LoaderData {
    pub(crate) fn permanent(memory: &'static Permanent) -> Fallible<Loader> {
        Self::create(memory, 0, None)
    }

    pub fn collectible(memory: &'static Permanent, serial: u64, keeper: &'static dyn Keeper) -> Fallible<Loader> {
        Self::create(memory, serial, Some(keeper))
    }

    fn create(memory: &'static Permanent, serial: u64, keeper: Option<&'static dyn Keeper>) -> Fallible<Loader> {
        Ok(memory.alloc(Self {
            memory,
            serial,
            keeper,
            is_dead: AtomicBool::new(false),
            types: Interner::default(),
            methods: Interner::default(),
            fields: Interner::default(),
            literals: Interner::default(),
            messages: Interner::default(),
            dependencies: Chain::default(),
            weak_referrers: Chain::default(),
            dynamic_method: OnceRef::new(),
        })?)
    }

    #[inline]
    pub fn is_collectible(&self) -> bool {
        self.serial != 0
    }

    /// See [`Keeper::anchor`].
    #[inline]
    pub fn anchor(&self) -> Option<usize> {
        self.keeper.map(Keeper::anchor)
    }

    #[inline]
    pub(crate) fn or_younger(&'static self, other: Loader) -> Loader {
        if other.serial > self.serial { other } else { self }
    }

    /// Lets this loader's descriptors point at those of `other`.
    #[inline]
    pub fn depend_on(&self, other: Loader) -> Loaded<()> {
        if other.is_collectible() && self != other { self.add_dependency(other) } else { Ok(()) }
    }

    #[inline(never)]
    fn add_dependency(&self, other: Loader) -> Loaded<()> {
        let Some((own, others)) = self.keeper.zip(other.keeper) else {
            let reason = &"A non-collectible assembly may not reference a collectible assembly.";
            return Err(LoadError::Described(Fault::NotSupported, reason));
        };
        if !self.dependencies.iter().any(|&known| known == other) {
            own.keep(others)?;
            self.dependencies.push(self.memory, other)?;
        }
        Ok(())
    }

    /// Call this before `referrer`, which lies in this loader's memory, stores a descriptor of `other`. `is_listed` is
    /// the referrer's own flag, which starts as false.
    #[inline]
    pub fn refer_weakly(
        &self,
        other: Loader,
        referrer: &'static dyn WeakReferrer,
        is_listed: &AtomicBool,
    ) -> Fallible<()> {
        if other.is_collectible() && self != other && !is_listed.load(Relaxed) {
            self.weak_referrers.push(self.memory, referrer)?;
            is_listed.store(true, Relaxed);
        }
        Ok(())
    }

    /// It is true only during the stop in which the loader is unloaded.
    pub fn is_dead(&self) -> bool {
        self.is_dead.load(Relaxed)
    }

    pub fn mark_dead(&self) {
        self.is_dead.store(true, Relaxed);
    }

    /// Has this loader's caches and profiles forget the dead loaders.
    pub fn forget_dead(&self) {
        self.weak_referrers.iter().for_each(|referrer| referrer.forget_dead());
    }

    /// `visit` must load nothing.
    pub fn for_each_type(&self, visit: impl FnMut(Ty)) {
        self.types.for_each(visit);
    }

    /// `visit` must load nothing.
    pub fn for_each_method(&self, visit: impl FnMut(crate::Method)) {
        self.methods.for_each(visit);
    }

    /// Each distinct message is kept as long as the loader.
    #[cold]
    pub fn error(&self, fault: Fault, message: fmt::Arguments<'_>) -> LoadError {
        let scratch = self.memory.scratch();
        let kept = scratch.format(message).and_then(|text| {
            let keep = || self.memory.format(format_args!("{text}"));
            self.messages.intern(self.memory, hash_name(text.bytes()), |kept| *kept == text, keep)
        });
        kept.map_or_else(LoadError::from, |text| LoadError::Described(fault, text))
    }
}
