//! What a program can reach: each method that compiled code names, and each override of a virtual method that is called, in
//! each class that may have instances.

use std::collections::{HashMap, HashSet};
use std::fmt::{self, Display};

use cilica_codegen::Target;
use cilica_jit::ir::Address;
use cilica_lower::{Clause, Code, Op, Symbol};
use cilica_metadata::{CustomAttribute, MethodDef};
use cilica_types::{Context, Definition, Form, Known, Loaded, Method, Module, Role, Ty, Universe};

use super::compile::{Unit, has_code};
use super::reflection::Reflection;

/// A method is instantiated over ever deeper types this many times along one chain of calls.
const MAX_RECURSION: usize = 16;
/// Where such chains branch, this many instances of one method come from beyond their second step.
const MAX_DEEP_INSTANCES: usize = 64;
/// The most callers that a gap's report lists.
const PRINTED_CHAIN: usize = 12;

type Declaration = (Module, MethodDef);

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
    gaps: Vec<Gap>,
}

struct Gap {
    method: Method,
    caller: Option<Method>,
    cause: Cause,
}

#[derive(PartialEq, Eq)]
enum Cause {
    Recursion,
    Reflection(&'static str),
    Failure(String),
}

fn nesting(method: Method) -> u16 {
    method.arguments.iter().map(|ty| ty.nesting + 1).fold(method.owner.nesting, u16::max)
}

fn is_declared_by(method: Method, namespace: &str, name: &str) -> bool {
    method.owner.definition().is_some_and(|owner| owner.name == name && owner.namespace == namespace)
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
            gaps: Vec::new(),
        }
    }

    /// The methods found since the last wave.
    pub fn take_wave(&mut self) -> Vec<Method> {
        std::mem::take(&mut self.wave)
    }

    fn callers(&self, first: Option<Method>) -> impl Iterator<Item = Method> {
        std::iter::successors(first, |method| self.reached.get(method).copied().flatten())
    }

    pub fn add_method(&mut self, method: Method) {
        if method.is_abstract() && method.role == Role::Declared
            || method.is_open()
            || self.reached.contains_key(method)
        {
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

    /// One report for each declaration is enough.
    fn add_gap(&mut self, method: Method, caller: Option<Method>, cause: Cause) {
        let same = |a: Method, b: Method| (a.module, a.row) == (b.module, b.row);
        let same_caller = |other: Option<Method>| {
            !matches!(cause, Cause::Reflection(_)) || other.zip(caller).is_some_and(|(a, b)| same(a, b))
        };
        if !self.gaps.iter().any(|gap| same(gap.method, method) && gap.cause == cause && same_caller(gap.caller)) {
            self.gaps.push(Gap { method, caller, cause });
        }
    }

    pub fn note_failure(&mut self, method: Method, cause: &str) {
        self.add_gap(method, self.reached[method], Cause::Failure(cause.to_owned()));
    }

    /// A failure to load is left out here: the program meets it as an exception, as it would in any mode.
    pub fn add_instances(&mut self, ty: Ty) {
        if !ty.is_open && !ty.is_abstract() && self.instantiated.insert(ty) {
            let _ = self.follow_class(ty);
        }
    }

    fn follow_class(&mut self, ty: Ty) -> Loaded<()> {
        if ty.class()?.has_finalizer {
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

    /// What calls a delegate for its function pointer, and the reverse. Generic delegates have no such pointers.
    fn add_marshalling(&mut self, delegate: Ty) -> Loaded<()> {
        if self.reflection.contains(&Reflection::MarshalsDelegates) && delegate.arguments().is_empty() {
            let invoke = delegate.find_method("Invoke", None)?;
            self.add_method(invoke);
            self.add_method(invoke.in_role(Role::Unmanaged)?);
            // A handle that C gives is wrapped in a new instance of the declared class.
            let signature = invoke.signature()?;
            for typed in signature.parameters.iter().skip(1).chain(&signature.result) {
                let ty = if let Form::ByRef(variable) = typed.ty.form { variable } else { typed.ty };
                if ty.definition().is_some() && !ty.is_value_type() {
                    self.add_instances(ty);
                    ty.default_constructor()?.into_iter().for_each(|constructor| self.add_method(constructor));
                }
            }
        }
        Ok(())
    }

    /// Those met so far, and all that the user declares, since a field or a parameter is enough to make one.
    fn add_marshalled_delegates(&mut self) -> Loaded<()> {
        let base = self.universe.known(Known::MulticastDelegate)?.definition().expect("it is a class");
        for delegate in self.classes.get(base).cloned().unwrap_or_default() {
            self.add_marshalling(delegate)?;
        }
        for index in self.universe.image.main()..self.universe.image.assembly_count() {
            let declared = self.universe.module(index)?.definitions().filter_map(|definition| definition.ty().ok());
            declared.filter(|ty| ty.is_delegate()).for_each(|delegate| self.add_instances(delegate));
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
            self.add_method(target);
        }
    }

    pub fn add_initializer(&mut self, ty: Ty) {
        ty.initializer().ok().flatten().into_iter().for_each(|initializer| self.add_method(initializer));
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

    pub fn follow(&mut self, unit: &Unit) {
        self.current = Some(unit.method);
        for relocation in &unit.relocations {
            if let Target::Table(Address::Symbol(Symbol::Method(method))) = relocation.target {
                self.add_method(method);
            }
        }
        for scope in &unit.scopes {
            if self.followed.insert(scope.code.method) {
                let _ = self.follow_code(scope.code);
            }
        }
    }

    /// Everything but direct calls, of which only those that were not inlined matter.
    fn follow_code(&mut self, code: &Code) -> Loaded<()> {
        for handler in code.handlers {
            if let Clause::Filter(filter) = handler.clause {
                self.add_method(filter);
            }
        }
        let mut address_taken = None;
        for op in code.ops {
            match *op {
                Op::New { ty, .. } | Op::NewArray { ty, .. } => self.add_instances(ty),
                Op::InitClass { ty } => self.add_initializer(ty),
                Op::FindMethod { dispatch, .. } => self.add_virtual_call(dispatch.method),
                Op::Symbol { symbol: Symbol::TypeObject(ty), .. } => self.follow_type_object(code.method, ty)?,
                Op::Symbol { symbol: Symbol::Method(method), .. } => address_taken = Some(method),
                Op::Call(call) => match call.target {
                    cilica_lower::Target::Virtual(dispatch) => {
                        self.add_virtual_call(dispatch.method);
                        self.follow_reflection(code.method, dispatch.method)?;
                    }
                    cilica_lower::Target::Direct(callee) => {
                        // IL that hides a function pointer from lowering has the runtime pick the delegate's thunk.
                        if let Some(method) =
                            address_taken.filter(|_| callee.name == "BindDelegate" && callee.module.is_overlay())
                        {
                            self.add_method(method.in_role(Role::DropTarget)?);
                        }
                        self.follow_reflection(code.method, callee)?;
                    }
                    cilica_lower::Target::Indirect(_) => {}
                },
                _ => {}
            }
        }
        Ok(())
    }

    /// A type that code names may be made into a box or an array, and one of the program's own may be reflected on.
    fn follow_type_object(&mut self, user: Method, ty: Ty) -> Loaded<()> {
        self.add_if_dynamic_implementation(ty)?;
        match (ty.form, user.owner.arguments()) {
            // The overlay's default comparers for a nullable type.
            (Form::Named { definition, arguments: [_] }, [compared]) if ty.is_open && user.module.is_overlay() => {
                if let Some(value) = compared.nullable_value() {
                    self.add_instances(definition.instantiate(&[value])?);
                }
            }
            _ if ty.is_open => {}
            _ if is_the_programs(ty) => self.add_members(ty)?,
            _ if ty.is_delegate() => self.add_instances(ty),
            _ if ty.is_value_type() || ty.is_array() || user.module.is_overlay() => self.add_instances(ty),
            _ => {}
        }
        Ok(())
    }

    /// Every type of the main assembly, with the instantiations of its generic ones that have been met.
    pub fn add_whole_program(&mut self) -> Loaded<()> {
        let main = self.universe.module(self.universe.image.main())?;
        let declared = main.definitions().filter_map(|definition| definition.ty().ok());
        let met = self.classes.get(self.universe.known(Known::Object)?.definition().expect("it is a class"));
        let types: Vec<_> =
            met.into_iter().flatten().copied().filter(|ty| is_the_programs(ty)).chain(declared).collect();
        types.into_iter().for_each(|ty| _ = self.add_members(ty));
        Ok(())
    }

    /// The attributes that an assembly uses.
    fn add_attributes(&mut self, index: u32) -> Loaded<()> {
        let (module, mut seen) = (self.universe.module(index)?, HashSet::new());
        let tokens =
            module.assembly.ids::<CustomAttribute>().filter_map(|row| module.assembly.attribute_type(row).ok());
        for ty in tokens.filter_map(|token| module.resolve_type(token, Context::EMPTY).ok()) {
            if seen.insert(ty) {
                let is_own =
                    |above: &&Ty| above.definition().is_some_and(|it| !matches!(it.name, "Attribute" | "Object"));
                ty.ancestors()?.iter().filter(is_own).for_each(|above| _ = self.add_members(above));
            }
        }
        Ok(())
    }

    fn follow_reflection(&mut self, caller: Method, callee: Method) -> Loaded<()> {
        if let ("CreateInstance", &[ty]) = (callee.name, callee.arguments)
            && is_declared_by(callee, "System", "Activator")
        {
            self.add_instances(ty);
            self.add_initializer(ty);
            return ty.find_method(".ctor", Some(0)).map_or(Ok(()), |constructor| self.add_callable(constructor));
        }
        let Some(kind) = Reflection::of(caller, callee) else { return Ok(()) };
        kind.gap().into_iter().for_each(|gap| self.add_gap(callee, self.current, Cause::Reflection(gap)));
        if self.reflection.contains(&kind) {
            return Ok(());
        }
        self.reflection.push(kind);
        match kind {
            Reflection::Invokes | Reflection::BindsDelegates => self.add_whole_program(),
            Reflection::MakesAttributes => self.add_attributes(self.universe.image.main()),
            Reflection::AsksForAttributes => {
                (0..self.universe.image.assembly_count()).try_for_each(|index| self.add_attributes(index))
            }
            Reflection::MarshalsDelegates => self.add_marshalled_delegates(),
            Reflection::Instantiates | Reflection::LoadsCode => Ok(()),
        }
    }

    /// A method that failed to compile is always reported. The other gaps matter only where no tier can fill them.
    pub fn gaps(&self, is_aot_only: bool) -> impl Iterator<Item = impl Display> {
        let matters = move |gap: &&Gap| is_aot_only || matches!(gap.cause, Cause::Failure(_));
        self.gaps.iter().filter(matters).map(|gap| fmt::from_fn(|f| self.describe(gap, f)))
    }

    fn describe(&self, gap: &Gap, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = |method: Method| match method.owner.definition() {
            Some(owner) => format!("{owner}::{}", method.name),
            None => method.to_string(),
        };
        match &gap.cause {
            Cause::Recursion => writeln!(
                f,
                "{} is instantiated over ever deeper types, and only the first are compiled",
                plain(gap.method)
            ),
            Cause::Reflection(what) => writeln!(f, "{} {what}", plain(gap.method)),
            Cause::Failure(cause) => writeln!(f, "{} was not compiled: {cause}", gap.method),
        }?;
        let mut chain: Vec<_> = self.callers(gap.caller).map(plain).collect();
        chain.dedup();
        let skipped = chain.len().saturating_sub(PRINTED_CHAIN);
        for (index, caller) in chain.iter().enumerate() {
            match index.checked_sub(PRINTED_CHAIN / 2) {
                Some(0) if skipped > 0 => writeln!(f, "    by way of {skipped} more")?,
                Some(nth) if nth < skipped => {}
                _ => writeln!(f, "    reached from {caller}")?,
            }
        }
        f.write_str(match gap.cause {
            Cause::Failure(_) => "  Calling it throws in mode `aot-only`; mode `aot` leaves it to the other tiers.",
            _ => {
                "  Name the methods that the program needs with `-X 'aot.roots=Type[Argument]::*'`, or use mode `aot`."
            }
        })
    }
}
