//! What a program can reach: each method that its lowered code names, and each override of a virtual method that is called,
//! in each class that may have instances. The AOT compiler and `cilica check` both search with it.

mod gaps;
mod graph;
mod reflection;

use std::collections::{HashMap, HashSet};

use cilica_base::Permanent;
use cilica_lower::{Clause, Code, Op, Symbol, Target};
use cilica_metadata::MethodDef;
use cilica_metadata::image::Image;
use cilica_types::{Definition, Known, Loaded, Method, Module, Role, Ty, Universe};

use gaps::{Cause, Gap};
pub use graph::{Graph, Node, Place};
use reflection::Reflection;

/// The stack for a thread that loads types. Deep generic types make for deep recursion in the loader.
pub const LOADER_STACK: usize = 32 << 20;
/// A method is instantiated over ever deeper types this many times along one chain of calls.
const MAX_RECURSION: usize = 16;
/// Where such chains branch, this many instances of one method come from beyond their second step.
const MAX_DEEP_INSTANCES: usize = 64;

type Declaration = (Module, MethodDef);

/// Its descriptors last as long as the process, as does the image.
pub fn load(image: Vec<u8>) -> Result<&'static Universe, String> {
    let image = Image::parse(image.leak()).map_err(|error| error.to_string())?;
    Universe::new(Permanent::leaked(), image, 0).map_err(|error| error.to_string())
}

/// The others are the runtime's or the host's.
pub fn has_code(method: Method) -> bool {
    !cilica_lower::is_native(method) && !cilica_lower::is_import(method)
}

pub fn is_the_programs(ty: Ty) -> bool {
    ty.definition().is_some_and(|definition| definition.module.index == ty.universe.image.main())
}

pub struct Reach {
    universe: &'static Universe,
    /// Each method, with the one whose code made it reachable.
    reached: HashMap<Method, Option<Method>>,
    wave: Vec<Method>,
    /// The method whose code is being followed.
    current: Option<Method>,
    followed: HashSet<Method>,
    instantiated: HashSet<Ty>,
    called: HashSet<Method>,
    /// By the definition of a supertype, or of a virtual method's owner.
    classes: HashMap<&'static Definition, Vec<Ty>>,
    calls: HashMap<&'static Definition, Vec<Method>>,
    deep_instances: HashMap<Declaration, usize>,
    /// The kinds that the program has been found to use.
    reflection: Vec<Reflection>,
    is_exhaustive: bool,
    gaps: Vec<Gap>,
    /// What the next edge of the graph comes from. A root comes from nothing.
    origin: Option<Place>,
    graph: Graph,
}

fn nesting(method: Method) -> u16 {
    method.arguments.iter().map(|ty| ty.nesting + 1).fold(method.owner.nesting, u16::max)
}

impl Reach {
    pub fn new(universe: &'static Universe) -> Self {
        Self {
            universe,
            reached: HashMap::new(),
            wave: Vec::new(),
            current: None,
            followed: HashSet::new(),
            instantiated: HashSet::new(),
            called: HashSet::new(),
            classes: HashMap::new(),
            calls: HashMap::new(),
            deep_instances: HashMap::new(),
            reflection: Vec::new(),
            is_exhaustive: true,
            gaps: Vec::new(),
            origin: None,
            graph: Graph::default(),
        }
    }

    /// Leaves out what the program may well never run: members that only reflection calls, and the library's finalizers.
    pub fn only_named_code(self) -> Self {
        Self { is_exhaustive: false, ..self }
    }

    /// It is empty unless the search was of [`only_named_code`](Self::only_named_code).
    pub fn into_graph(self) -> Graph {
        self.graph
    }

    /// The AOT compiler's exhaustive search has no use for the graph.
    fn link_to(&mut self, node: Node) {
        if !self.is_exhaustive {
            self.graph.link(self.origin, node);
        }
    }

    /// Puts what `work` adds down to the instances of a type.
    fn on_behalf_of<T>(&mut self, ty: Ty, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.origin.replace(Place { node: Node::Created(ty), il_offset: 0 });
        let result = work(self);
        self.origin = outer;
        result
    }

    /// The methods found since the last wave.
    pub fn take_wave(&mut self) -> Vec<Method> {
        std::mem::take(&mut self.wave)
    }

    fn callers(&self, first: Option<Method>) -> impl Iterator<Item = Method> {
        std::iter::successors(first, |method| self.reached.get(method).copied().flatten())
    }

    pub fn add_method(&mut self, method: Method) {
        if method.is_abstract() && method.role == Role::Declared || method.is_open() {
            return;
        }
        self.link_to(Node::Method(method));
        if self.reached.contains_key(method) {
            return;
        } else if !has_code(method) {
            return self.add_initializer(method.owner);
        }
        let declaration = (method.module, method.row);
        let is_shallower = |other: &Method| {
            (other.module, other.row) == declaration && other.role == method.role && nesting(other) < nesting(method)
        };
        let steps = if nesting(method) > 1 { self.callers(self.current).filter(is_shallower).count() } else { 0 };
        if steps > 2 {
            let count = self.deep_instances.entry(declaration).or_default();
            *count += 1;
            if steps > MAX_RECURSION || *count > MAX_DEEP_INSTANCES {
                return self.add_gap(method, self.current, Cause::Recursion);
            }
        }
        self.reached.insert(method, self.current);
        self.wave.push(method);
    }

    /// A failure to load is left out here: the program meets it as an exception, as it would in any mode.
    pub fn add_instances(&mut self, ty: Ty) {
        if ty.is_open || ty.is_abstract() {
            return;
        }
        self.link_to(Node::Created(ty));
        if self.instantiated.insert(ty) {
            let _ = self.on_behalf_of(ty, |this| this.follow_class(ty));
        }
    }

    fn follow_class(&mut self, ty: Ty) -> Loaded<()> {
        if ty.class()?.has_finalizer && (self.is_exhaustive || Node::Created(ty).is_users()) {
            self.add_override(ty, self.universe.known(Known::Object)?.find_method("Finalize", None)?);
        }
        let calls_anything = |kind: &Reflection| matches!(kind, Reflection::Invokes | Reflection::BindsDelegates);
        if self.reflection.iter().any(calls_anything) && is_the_programs(ty) {
            self.add_members(ty)?;
        }
        if ty.casts_dynamically()? {
            self.add_method(self.universe.dynamic_cast_helper()?);
            self.add_method(self.universe.dynamic_implementation_helper()?);
            self.add_dynamic_implementations();
        }
        self.add_overrides(ty)?;
        // The rest is what the runtime and the overlay make from a type that they are given.
        if ty.is_delegate() {
            self.add_method(ty.find_method("Invoke", None)?.in_role(Role::Multicast)?);
            self.add_marshalling(ty)?;
        }
        if let Some(boxed) = ty.array_element().filter(|element| element.is_value_type()).or(ty.nullable_value()) {
            self.add_instances(boxed);
        }
        self.add_instances(ty.underlying()?);
        let compares_fields = |name| {
            let inherited = self.universe.known(Known::ValueType)?.find_method(name, None)?;
            ty.implementation(inherited).map(|method| method == inherited)
        };
        if let Some(definition) = ty.definition().filter(|_| ty.is_value_type())
            && (compares_fields("Equals")? || compares_fields("GetHashCode")?)
        {
            for row in definition.module.assembly.fields_of(definition.row)? {
                let field = ty.field(row)?;
                if !field.is_static() && field.ty.is_value_type() {
                    self.add_instances(field.ty);
                }
            }
        }
        Ok(())
    }

    /// The type's overrides of the methods that are called, now or later.
    fn add_overrides(&mut self, ty: Ty) -> Loaded<()> {
        let mut seen = HashSet::new();
        for definition in ty.ancestors()?.iter().chain(ty.interfaces()?).filter_map(|above| above.definition()) {
            if seen.insert(definition) {
                self.classes.entry(definition).or_default().push(ty);
                for method in self.calls.get(definition).cloned().unwrap_or_default() {
                    self.add_override(ty, method);
                }
            }
        }
        Ok(())
    }

    /// The interfaces that `IDynamicInterfaceCastable` may name. A generic one counts once `typeof` instantiates it.
    fn add_dynamic_implementations(&mut self) {
        let universe = self.universe;
        let users = (0..universe.module_count()).filter(|&index| universe.packed(index).is_ok_and(|it| it.is_user()));
        for definition in users.filter_map(|index| universe.module(index).ok()).flat_map(|it| it.definitions()) {
            _ = definition.ty().and_then(|ty| self.add_if_dynamic_implementation(ty));
        }
    }

    fn add_if_dynamic_implementation(&mut self, ty: Ty) -> Loaded<()> {
        if !ty.is_open && ty.is_dynamic_implementation()? && self.instantiated.insert(ty) {
            self.add_overrides(ty)?;
        }
        Ok(())
    }

    pub fn add_virtual_call(&mut self, method: Method) {
        let Some(definition) = method.owner.definition().filter(|_| self.called.insert(method)) else { return };
        self.calls.entry(definition).or_default().push(method);
        for ty in self.classes.get(definition).cloned().unwrap_or_default() {
            self.add_override(ty, method);
        }
    }

    fn add_override(&mut self, ty: Ty, method: Method) {
        if ty.is_assignable_to(method.owner).unwrap_or(false)
            && let Ok(target) = ty.implementation(method).and_then(|target| target.for_boxed_receiver())
        {
            self.on_behalf_of(ty, |this| this.add_method(target));
        }
    }

    pub fn add_initializer(&mut self, ty: Ty) {
        ty.initializer().ok().flatten().into_iter().for_each(|initializer| self.add_method(initializer));
    }

    /// Those of the user's assemblies.
    pub fn add_module_initializers(&mut self) -> Loaded<()> {
        for index in 0..self.universe.image.assembly_count() {
            if self.universe.image.assembly(index).is_ok_and(|assembly| assembly.is_user()) {
                self.add_initializer(self.universe.module(index)?.global_type()?);
            }
        }
        Ok(())
    }

    /// Whatever reflection could call on the type, generic methods aside.
    pub fn add_members(&mut self, ty: Ty) -> Loaded<()> {
        self.add_instances(ty);
        let Some(definition) = ty.definition().filter(|_| !ty.is_open) else { return Ok(()) };
        for row in definition.module.assembly.methods_of(definition.row)? {
            let method = ty.method(row)?;
            self.add_callable(method)?;
        }
        Ok(())
    }

    /// The method, by a direct call, a virtual one or a delegate.
    pub fn add_callable(&mut self, method: Method) -> Loaded<()> {
        if !method.is_open() {
            self.add_method(method);
            self.add_method(method.for_boxed_receiver()?);
            let is_constructor = matches!(method.name, ".ctor" | ".cctor");
            if self.reflection.contains(&Reflection::BindsDelegates) && is_the_programs(method.owner) && !is_constructor
            {
                self.add_method(method.in_role(Role::DropTarget)?);
            }
            method.dispatch()?.into_iter().for_each(|dispatch| self.add_virtual_call(dispatch.method));
        }
        Ok(())
    }

    /// Follows a compiled function: the methods that its machine code names, and the code of all that was inlined in it.
    pub fn follow_compiled(
        &mut self,
        method: Method,
        named: impl Iterator<Item = Method>,
        scopes: impl Iterator<Item = &'static Code>,
    ) {
        self.current = Some(method);
        self.origin = Some(Place { node: Node::Method(method), il_offset: 0 });
        named.for_each(|callee| self.add_method(callee));
        for code in scopes {
            if self.followed.insert(code.method) {
                let _ = self.follow_code(code);
            }
        }
    }

    /// Follows a method as the interpreter would run it.
    pub fn follow_lowered(&mut self, code: &Code) {
        self.current = Some(code.method);
        for (op, position) in code.ops.iter().zip(code.positions()) {
            self.origin = Some(Place { node: Node::Method(code.method), il_offset: position.il_offset });
            let named = match *op {
                Op::Symbol { symbol: &Symbol::Method(method), .. } => Some(method),
                Op::Call(call) => match call.target {
                    Target::Direct(method) => Some(method),
                    Target::Virtual(dispatch) => self.on_type_object(dispatch.method),
                    Target::Indirect(_) => None,
                },
                _ => None,
            };
            named.into_iter().for_each(|method| self.add_method(method));
        }
        let _ = self.follow_code(code);
    }

    /// What a virtual method of `Type` or of its bases reaches. The runtime creates those objects, so only the caller
    /// can take the blame for their methods.
    fn on_type_object(&self, method: Method) -> Option<Method> {
        let class = self.universe.known(Known::RuntimeType).ok().filter(|_| !method.owner.is(Known::Object))?;
        class.ancestors().ok()?.contains(&method.owner).then(|| class.implementation(method).ok())?
    }

    /// Everything but direct calls, of which only those that were not inlined matter.
    fn follow_code(&mut self, code: &Code) -> Loaded<()> {
        self.origin = Some(Place { node: Node::Method(code.method), il_offset: 0 });
        for handler in code.handlers {
            if let Clause::Filter(filter) = handler.clause {
                self.add_method(filter);
            }
        }
        let mut address_taken = None;
        for (op, position) in code.ops.iter().zip(code.positions()) {
            self.origin = Some(Place { node: Node::Method(code.method), il_offset: position.il_offset });
            match *op {
                Op::New { ty, .. } | Op::NewArray { ty, .. } => self.add_instances(ty),
                Op::InitClass { ty } => self.add_initializer(ty),
                Op::FindMethod { dispatch, .. } => self.add_virtual_call(dispatch.method),
                Op::Symbol { symbol: &Symbol::TypeObject(ty), .. } => self.follow_type_object(code.method, ty)?,
                Op::Symbol { symbol: &Symbol::Method(method), .. } => address_taken = Some(method),
                Op::Call(call) => match call.target {
                    Target::Virtual(dispatch) => {
                        self.add_virtual_call(dispatch.method);
                        self.follow_reflection(code.method, dispatch.method)?;
                    }
                    Target::Direct(callee) => {
                        // IL that hides a function pointer from lowering has the runtime pick the delegate's thunk.
                        if let Some(method) =
                            address_taken.filter(|_| callee.name == "BindDelegate" && callee.module.is_overlay())
                        {
                            self.add_method(method.in_role(Role::DropTarget)?);
                        }
                        self.follow_reflection(code.method, callee)?;
                    }
                    Target::Indirect(_) => {}
                },
                _ => {}
            }
        }
        Ok(())
    }
}
