//! The call graph, by rapid type analysis.
//!
//! A virtual call has no edge to its targets. They hang from the node of the type that implements them, and that from
//! whoever creates the type, so a chain of calls blames the code that chose the type.

use std::collections::{BTreeMap, HashMap, HashSet};

use cilica_metadata::cil::{Instruction, Opcode};
use cilica_metadata::flags::method;
use cilica_metadata::image::Image;
use cilica_metadata::{Element, Handle, MethodDef, Signature, Token, TypeDef};

use super::cause::{Cause, cause_of};
use super::flow::LiveCode;
use super::world::{In, Method, Type, World};
use crate::names::MethodType;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Node {
    Method(Method),
    /// The instances of a type.
    Created(Type),
}

impl Node {
    pub fn assembly(self) -> u32 {
        let (Self::Method(In(assembly, _)) | Self::Created(In(assembly, _))) = self;
        assembly
    }

    pub fn method(self) -> Option<Method> {
        if let Self::Method(method) = self { Some(method) } else { None }
    }
}

#[derive(Default)]
pub struct Graph {
    pub roots: Vec<Node>,
    /// Each node's successors, with the IL offset of the first instruction that leads there.
    pub edges: BTreeMap<Node, BTreeMap<Node, u32>>,
    pub causes: BTreeMap<Method, Cause>,
}

struct Explorer<'s, 'a> {
    world: &'s World<'a>,
    graph: Graph,
    seen: HashSet<Node>,
    pending: Vec<Node>,
    /// The methods that are called virtually, by the type that declares them.
    virtual_calls: HashMap<Type, Vec<Method>>,
    /// The created types, by each of their supertypes.
    subtypes: HashMap<Type, Vec<Type>>,
}

impl Graph {
    pub fn explore(world: &World<'_>) -> Self {
        let (seen, virtual_calls, subtypes) = Default::default();
        let mut explorer =
            Explorer { world, graph: Self::default(), seen, pending: Vec::new(), virtual_calls, subtypes };
        explorer.graph.roots = roots(world).into_iter().map(Node::Method).collect();
        explorer.pending = explorer.graph.roots.clone();
        explorer.seen.extend(&explorer.pending);
        while let Some(node) = explorer.pending.pop() {
            match node {
                Node::Method(method) => explorer.visit_method(method),
                Node::Created(ty) => explorer.visit_type(ty),
            }
        }
        explorer.graph
    }
}

fn roots(world: &World<'_>) -> Vec<Method> {
    let main = world.assembly(world.main());
    let public = main.rows::<MethodDef>().filter(|row| row.flags() & method::ACCESS_MASK == method::PUBLIC);
    let entries = main.entry_point().map_or_else(|| public.map(|row| row.id).collect(), |entry| vec![entry]);
    let initializers = world.user_assemblies().flat_map(|user| world.methods_named(In(user, TypeDef(1)), ".cctor"));
    entries.into_iter().map(|entry| In(world.main(), entry)).chain(initializers).collect()
}

impl Explorer<'_, '_> {
    fn link(&mut self, from: Node, to: Node, offset: u32) {
        self.graph.edges.entry(from).or_default().entry(to).or_insert(offset);
        if self.seen.insert(to) {
            self.pending.push(to);
        }
    }

    fn visit_method(&mut self, method: Method) {
        let live = LiveCode::of(self.world, method);
        if let Some(cause) = cause_of(self.world, method, live.as_ref()) {
            self.graph.causes.insert(method, cause);
            return;
        }
        let is_user = self.world.is_user(method.0);
        if is_user && let Some(owner) = self.world.owner(method) {
            self.initialize(Node::Method(method), owner, 0);
        }
        for (assembly, (&offset, instruction)) in
            live.iter().flat_map(|live| std::iter::repeat(live.assembly).zip(&live.instructions))
        {
            self.visit_instruction(Node::Method(method), assembly, offset, instruction);
        }
    }

    fn visit_instruction(&mut self, from: Node, assembly: u32, offset: u32, instruction: &Instruction) -> Option<()> {
        use Opcode::*;
        let (world, token) = (self.world, In(assembly, instruction.token()));
        match instruction.opcode {
            Call | Callvirt | Newobj | Jmp | Ldftn | Ldvirtftn => {
                self.mention(from, token, offset);
                let callee = world.resolve_method(token)?;
                let flags = world.row(callee)?.flags();
                let is_dispatched = matches!(instruction.opcode, Callvirt | Ldvirtftn) || flags & method::STATIC != 0;
                if flags & method::VIRTUAL != 0 && is_dispatched {
                    self.call_virtual(from, callee, offset);
                } else {
                    self.link(from, Node::Method(callee), offset);
                }
                if instruction.opcode == Newobj {
                    self.link(from, Node::Created(world.owner(callee)?), offset);
                }
            }
            Ldsfld | Ldsflda | Stsfld => self.initialize(from, world.resolve_field_owner(token)?, offset),
            Box | Constrained | Ldtoken => self.mention(from, token, offset),
            _ => {}
        }
        Some(())
    }

    fn initialize(&mut self, from: Node, ty: Type, offset: u32) {
        let world = self.world;
        world.methods_named(ty, ".cctor").for_each(|initializer| self.link(from, Node::Method(initializer), offset));
    }

    /// Generic code may box any struct that is named here, and reflection may construct any type of the user's.
    fn mention(&mut self, from: Node, In(assembly, token): In<Token>, offset: u32) {
        let world = self.world;
        for ty in types_in(world, In(assembly, token)) {
            let base = world.lineage(ty).nth(1);
            let is_struct =
                base.is_some_and(|In(home, base)| world.assembly(home).type_is(base.into(), "System", "ValueType"));
            if is_struct || world.is_user(ty.0) {
                self.link(from, Node::Created(ty), offset);
            }
        }
    }

    fn visit_type(&mut self, ty: Type) {
        let world = self.world;
        if world.is_user(ty.0) {
            let parameterless = |&In(home, method): &Method| {
                MethodType::of(world.assembly(home), method).is_ok_and(|it| it.parameters.is_empty())
            };
            for constructor in world.methods_named(ty, ".ctor").filter(parameterless) {
                self.link(Node::Created(ty), Node::Method(constructor), 0);
            }
        }
        for supertype in supertypes(world, ty) {
            self.subtypes.entry(supertype).or_default().push(ty);
            for declared in self.virtual_calls.get(&supertype).cloned().unwrap_or_default() {
                self.dispatch(Node::Created(ty), ty, declared, 0);
            }
        }
    }

    fn call_virtual(&mut self, from: Node, declared: Method, offset: u32) -> Option<()> {
        let owner = self.world.owner(declared)?;
        let called = self.virtual_calls.entry(owner).or_default();
        if !called.contains(&declared) {
            called.push(declared);
            for ty in self.subtypes.get(&owner).cloned().unwrap_or_default() {
                self.dispatch(Node::Created(ty), ty, declared, 0);
            }
        }
        // The runtime creates the type objects, so only the caller can take the blame for their methods.
        let runtime_type = self.world.find_type(Image::CORE_LIBRARY, "System", "RuntimeType")?;
        if self.world.lineage(runtime_type).any(|ty| ty == owner) && self.world.lineage(owner).nth(1).is_some() {
            self.dispatch(from, runtime_type, declared, offset);
        }
        Some(())
    }

    fn dispatch(&mut self, from: Node, receiver: Type, declared: Method, offset: u32) {
        let world = self.world;
        let mut inherited = world.lineage(receiver).map(|ty| overrides_in(world, ty, declared));
        for target in inherited.find(|found| !found.is_empty()).unwrap_or(vec![declared]) {
            self.link(from, Node::Method(target), offset);
        }
    }
}

/// The type itself, its base classes and all their interfaces.
fn supertypes(world: &World<'_>, ty: Type) -> Vec<Type> {
    let mut found: Vec<_> = world.lineage(ty).collect();
    let mut scanned = 0;
    while let Some(&In(assembly, ty)) = found.get(scanned) {
        for row in world.assembly(assembly).interfaces_of(ty) {
            let interface = row.interface().ok().and_then(|token| world.resolve_type(In(assembly, token)));
            found.extend(interface.filter(|interface| !found.contains(interface)));
        }
        scanned += 1;
    }
    found
}

/// The methods of `ty` that may override `declared`. A parameter whose type depends on the instantiation matches any.
fn overrides_in(world: &World<'_>, ty: Type, declared: Method) -> Vec<Method> {
    let explicit = world.assembly(ty.0).method_impls_of(ty.1).filter_map(|row| {
        let resolve = |token: cilica_metadata::Result<Token>| world.resolve_method(In(ty.0, token.ok()?));
        resolve(row.declaration()).filter(|&found| found == declared).and_then(|_| resolve(row.body()))
    });
    let type_of = |In(assembly, method): Method| MethodType::of(world.assembly(assembly), method).ok();
    let fits = |&candidate: &Method| {
        let is_virtual = world.row(candidate).is_some_and(|row| row.flags() & method::VIRTUAL != 0);
        let Some((found, wanted)) = type_of(candidate).zip(type_of(declared)) else { return false };
        let mut pairs = found.parameters.iter().zip(&wanted.parameters);
        is_virtual && found.header == wanted.header && pairs.all(|(a, b)| a == b || a.contains('!') || b.contains('!'))
    };
    let name = world.row(declared).and_then(|row| row.name().ok()).unwrap_or_default();
    explicit.chain(world.methods_named(ty, name).filter(fits)).collect()
}

/// The types that a token names, as itself or as generic arguments.
fn types_in(world: &World<'_>, In(assembly, token): In<Token>) -> Vec<Type> {
    let metadata = world.assembly(assembly);
    let named_by = |mut signature: Signature<'_>| {
        let elements = std::iter::from_fn(|| signature.plain_element().ok());
        let types = elements.filter_map(|element| match element {
            Element::Named { ty, .. } | Element::Instance { definition: ty, .. } => {
                world.resolve_type(In(assembly, ty))
            }
            Element::Primitive(primitive) => world.find_type(Image::CORE_LIBRARY, "System", primitive.name()),
            _ => None,
        });
        types.collect::<Vec<_>>()
    };
    let read = || -> cilica_metadata::Result<_> {
        Ok(match token.handle() {
            Handle::TypeDef(_) | Handle::TypeRef(_) => Vec::from_iter(world.resolve_type(In(assembly, token))),
            Handle::TypeSpec(spec) => named_by(metadata.row(spec)?.signature()?),
            Handle::MemberRef(member) if let Handle::TypeSpec(spec) = metadata.row(member)?.parent()?.handle() => {
                named_by(metadata.row(spec)?.signature()?)
            }
            Handle::MethodSpec(spec) => {
                let mut arguments = metadata.row(spec)?.instantiation()?;
                arguments.instantiation_header()?;
                [named_by(arguments), types_in(world, In(assembly, metadata.row(spec)?.method()?))].concat()
            }
            _ => Vec::new(),
        })
    };
    read().unwrap_or_default()
}
