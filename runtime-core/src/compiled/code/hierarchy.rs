//! Which classes have instances, and which virtual methods therefore have one target.
//!
//! A class is admitted before its first instance exists: by the allocator, or when code that allocates it inline is
//! installed. If that gives a method a second target, the code that assumed one is invalid, and no thread runs on in it,
//! by the time the admission returns. All of this is read and changed under [`crate::compiled::Jit::registry`].

use super::function::{LinkKind, Status};
use super::install::CodeRegistry;
use super::invalidation::sweep_code;
use crate::state::{Thread, Vm};
use crate::support::Outcome;
use cilica_jit::Assumption;
use cilica_types::{Class, Dispatch, Known, Loaded, Loader, Method, Ty, TypeTest};
use core::cell::Cell;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Values of [`Class::state`].
const LISTED: usize = 1;
const ADMITTED: usize = 2;

struct List<T: 'static>(Cell<Option<&'static Node<T>>>);

// SAFETY: a list is read and changed only under the lock.
unsafe impl<T: Sync> Sync for List<T> {}

struct Node<T: 'static> {
    value: T,
    next: List<T>,
}

impl<T> List<T> {
    fn new() -> Self {
        Self(Cell::new(None))
    }

    /// The node lies in the memory of `loader`.
    fn push(&self, loader: Loader, value: T) -> Loaded<&'static T> {
        let node = &*loader.memory.alloc(Node { value, next: Self(self.0.clone()) })?;
        self.0.set(Some(node));
        Ok(&node.value)
    }

    fn iter(&self) -> impl Iterator<Item = &'static T> + use<T> {
        core::iter::successors(self.0.get(), |node| node.next.0.get()).map(|node| &node.value)
    }

    fn remove_where(&self, goes: impl Fn(&T) -> bool) {
        let mut link = self;
        while let Some(node) = link.0.get() {
            if goes(&node.value) {
                link.0.set(node.next.0.get());
            } else {
                link = &node.next;
            }
        }
    }
}

/// What [`cilica_types::TypeState::subtypes`] points at.
struct Subtypes {
    /// The permanent classes, and apart from them the collectible ones.
    classes: [List<&'static Class>; 2],
    /// The last unloading that has cleaned this.
    cleaned_by: Cell<u32>,
    /// The type's methods that the compiler has asked about.
    facts: List<Fact>,
}

/// An object that casts dynamically may implement any interface, so its class ends what is known of all their methods.
pub(crate) struct InterfaceFacts {
    /// The interface methods that have a [`Fact`].
    methods: List<Dispatch>,
    has_dynamic_class: bool,
    unloadings: u32,
}

impl InterfaceFacts {
    pub fn new() -> Self {
        Self { methods: List::new(), has_dynamic_class: false, unloadings: 0 }
    }
}

struct Fact {
    dispatch: Dispatch,
    targets: Cell<Targets>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Targets {
    None,
    One(Method),
    Many,
}

impl Fact {
    /// Returns whether the class adds a second target to a method that had one.
    fn add(&self, class: &'static Class) -> bool {
        let old = self.targets.get();
        if old == Targets::Many {
            return false;
        }
        let target = class.target(self.dispatch).map_or(Targets::Many, Targets::One);
        self.targets.set(if old == Targets::None || old == target { target } else { Targets::Many });
        old != Targets::None && old != target
    }
}

fn known_subtypes(_: &CodeRegistry, ty: Ty) -> Option<&'static Subtypes> {
    // SAFETY: only `subtypes` sets the word, to memory of the type's loader, and the lock is held.
    unsafe { (ty.state.subtypes.load(Relaxed) as *const Subtypes).as_ref() }
}

fn subtypes(registry: &CodeRegistry, ty: Ty) -> Loaded<&'static Subtypes> {
    if let Some(subtypes) = known_subtypes(registry, ty) {
        return Ok(subtypes);
    }
    let subtypes = Subtypes { classes: [List::new(), List::new()], cleaned_by: Cell::new(0), facts: List::new() };
    let subtypes = &*ty.loader.memory.alloc(subtypes)?;
    ty.state.subtypes.store(core::ptr::from_ref(subtypes) as usize, Relaxed);
    Ok(subtypes)
}

fn known_fact(registry: &CodeRegistry, dispatch: Dispatch) -> Option<&'static Fact> {
    known_subtypes(registry, dispatch.method.owner)?.facts.iter().find(|fact| fact.dispatch == dispatch)
}

pub(crate) fn holds(registry: &CodeRegistry, assumption: &Assumption) -> bool {
    known_fact(registry, assumption.dispatch).is_some_and(|fact| fact.targets.get() == Targets::One(assumption.target))
}

/// By variance, a class may pass for a type that is not among its supertypes. Nothing is assumed of such a type's methods.
fn has_unlisted_subtypes(ty: Ty) -> Loaded<bool> {
    Ok(matches!(ty.type_test()?, TypeTest::Structural | TypeTest::SecondaryOrArray))
}

fn list(vm: &Vm, registry: &mut CodeRegistry, class: &'static Class) -> Loaded<()> {
    if class.state.load(Relaxed) != 0 {
        return Ok(());
    }
    for &supertype in class.ty.ancestors()?.iter().chain(class.ty.interfaces()?) {
        if has_unlisted_subtypes(supertype)? {
            continue;
        }
        let subtypes = subtypes(registry, supertype)?;
        subtypes.classes[usize::from(class.ty.loader.is_collectible())].push(class.ty.loader, class)?;
        for fact in subtypes.facts.iter().filter(|fact| fact.add(class)) {
            invalidate(vm, registry, fact, class);
        }
    }
    if class.casts_dynamically && !core::mem::replace(&mut registry.interface_facts.has_dynamic_class, true) {
        for &dispatch in registry.interface_facts.methods.iter() {
            let Some(fact) = known_fact(registry, dispatch) else { continue };
            fact.targets.set(Targets::Many);
            invalidate(vm, registry, fact, class);
        }
    }
    class.state.store(LISTED, Relaxed);
    Ok(())
}

fn invalidate(vm: &Vm, registry: &mut CodeRegistry, fact: &Fact, class: &'static Class) {
    for link in registry.links_to(fact.dispatch.method).filter(|link| link.kind == LinkKind::Assumes) {
        log!(debug, "invalidating {}: {} overrides {}", link.function.code().method, class, link.method);
        registry.retire(vm, link.function, Status::Invalid);
    }
}

/// The target of a call, if all the classes that have instances agree on it.
pub(crate) fn sole_target(vm: &Vm, dispatch: Dispatch) -> Loaded<Option<Method>> {
    let owner = dispatch.method.owner;
    if has_unlisted_subtypes(owner)? {
        return Ok(None);
    }
    // A fact lasts as long as the owner, and generic arguments may be unloaded before that.
    if dispatch.method.loader != owner.loader {
        return Ok(None);
    }
    let registry = &mut *vm.jit.registry.lock();
    if owner.is_interface() && registry.interface_facts.has_dynamic_class {
        return Ok(None);
    }
    // Literals and type objects are made without an admission. These two are listed before there is any assumption to break.
    for immortal in [Known::String, Known::RuntimeType] {
        list(vm, registry, vm.universe.known(immortal)?.class()?)?;
    }
    let fact = match known_fact(registry, dispatch) {
        Some(fact) => fact,
        None => {
            let subtypes = subtypes(registry, owner)?;
            if owner.is_interface() {
                registry.interface_facts.methods.push(owner.loader, dispatch)?;
            }
            let fact = subtypes.facts.push(owner.loader, Fact { dispatch, targets: Cell::new(Targets::None) })?;
            subtypes.classes.iter().flat_map(List::iter).any(|class| fact.add(class));
            fact
        }
    };
    Ok(if let Targets::One(target) = fact.targets.get() { Some(target) } else { None })
}

/// A method whose one target is unloaded has none again. One that had several is not looked at again.
pub(crate) fn forget_classes(registry: &mut CodeRegistry, dead: &mut dyn Iterator<Item = Loader>) {
    registry.interface_facts.unloadings += 1;
    let (unloading, mut has_interface) = (registry.interface_facts.unloadings, false);
    let mut forget = |ty: Ty| {
        has_interface |= ty.is_interface();
        // A class's supertypes were loaded with it.
        let Some((Ok(ancestors), Ok(interfaces))) = ty.built_class().map(|_| (ty.ancestors(), ty.interfaces())) else {
            return;
        };
        let lists = ancestors.iter().chain(interfaces).filter_map(|supertype| known_subtypes(registry, supertype));
        for subtypes in lists.filter(|subtypes| subtypes.cleaned_by.replace(unloading) != unloading) {
            subtypes.classes[1].remove_where(|class| class.ty.loader.is_dead());
            for fact in subtypes.facts.iter() {
                if matches!(fact.targets.get(), Targets::One(target) if target.loader.is_dead()) {
                    fact.targets.set(Targets::None);
                }
            }
        }
    };
    dead.for_each(|loader| loader.for_each_type(&mut forget));
    if has_interface {
        registry.interface_facts.methods.remove_where(|dispatch| dispatch.method.loader.is_dead());
    }
}

#[inline(always)]
pub(crate) fn is_admitted(class: &Class) -> bool {
    class.state.load(Acquire) == ADMITTED
}

/// Call this before making an instance.
#[inline]
pub(crate) fn admit_class(thread: &Thread, class: &'static Class) -> Outcome<()> {
    if is_admitted(class) { Ok(()) } else { admit_new_class(thread, class) }
}

#[cold]
fn admit_new_class(thread: &Thread, class: &'static Class) -> Outcome<()> {
    let vm = thread.vm;
    if vm.jit.is_available() {
        let mut registry = vm.jit.registry.lock();
        let listed = list(vm, &mut registry, class);
        let must_patch = registry.has_unpatched_frames;
        drop(registry);
        if must_patch {
            sweep_code(thread);
        }
        listed?;
    }
    class.state.store(ADMITTED, Release);
    Ok(())
}
