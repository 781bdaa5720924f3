//! Methods. There is one descriptor for each instantiation, and its address is the method's function pointer.

use crate::signatures::Spelling;
use crate::{
    Context, DynamicMethod, Fault, Form, Known, LoadError, Loaded, Loader, Module, Signature, Ty, TypeData, Typed,
    combine, hash_name,
};
use cilica_base::OnceRef;
use cilica_metadata::flags::method;
use cilica_metadata::{MethodDef, MethodHeader, RowId};
use core::sync::atomic::{AtomicI32, AtomicPtr, AtomicU8, AtomicUsize};

pub type Method = &'static MethodData;

#[repr(C)]
pub struct MethodData {
    /// The machine code that a call goes to.
    pub entry: AtomicUsize,
    /// It starts as null, and the runtime gives it its meaning.
    pub state: AtomicPtr<()>,
    /// The type that declares it.
    pub owner: Ty,
    pub module: Module,
    pub loader: Loader,
    /// Empty for a generic method that is not instantiated.
    pub arguments: &'static [Ty],
    pub name: &'static str,
    signature: OnceRef<Signature>,
    /// Precompiled code counts this down. It starts as zero, and the runtime gives it its meaning.
    pub heat: AtomicI32,
    /// Nil for an array's accessors and for a dynamic method.
    pub row: MethodDef,
    /// It is the same on every run, except for a dynamic method.
    pub hash: u32,
    pub role: Role,
    pub flags: u16,
    pub impl_flags: u16,
    /// How many generic parameters it has.
    pub arity: u16,
    /// How often the heat has run out.
    pub hot_rounds: AtomicU8,
    /// The interpreter counts its calls of the precompiled code down here.
    pub calls_until_profiled: AtomicU8,
}

/// Which method a descriptor is among those that lowering makes from one declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Declared,
    Accessor(Accessor),
    /// Takes a box in place of a struct's `this`.
    Unbox,
    /// Takes an object that it ignores, and then the declared method's arguments: what a static or open delegate calls.
    /// A virtual method is chosen by the first of those.
    DropTarget,
    /// From a delegate's `Invoke`: calls each delegate of the invocation list.
    Multicast,
    /// From a delegate's `Invoke`: takes a `Func<object[], object>` in place of the delegate, and calls it.
    Boxing,
    /// From a delegate's `Invoke`: calls the unmanaged function pointer that the delegate was made from.
    Unmanaged,
    /// The filter of the exception clause with this index.
    Filter(u16),
}

/// The methods that an array type has without metadata.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accessor {
    Get,
    Set,
    Address,
    Constructor { parameters: u8 },
}

identity!(MethodData, |method| method.hash);

impl Role {
    fn code(self) -> u32 {
        match self {
            Self::Declared => 0,
            Self::Unbox => 1,
            Self::DropTarget => 2,
            Self::Multicast => 3,
            Self::Accessor(_) => 4,
            Self::Boxing => 5,
            Self::Unmanaged => 6,
            Self::Filter(clause) => 7 + u32::from(clause),
        }
    }
}

impl TypeData {
    /// A method that this type's definition declares.
    pub fn method(&'static self, row: MethodDef) -> Loaded<Method> {
        MethodData::intern(self, row, &[], Role::Declared)
    }

    /// As [`TypeData::method`], with generic arguments and a role that are known to suit it.
    pub fn method_instance(&'static self, row: MethodDef, arguments: &[Ty], role: Role) -> Loaded<Method> {
        MethodData::intern(self, row, arguments, role)
    }

    pub fn accessor(&'static self, accessor: Accessor) -> Loaded<Method> {
        MethodData::intern(self, MethodDef(0), &[], Role::Accessor(accessor))
    }
}

impl DynamicMethod {
    /// `loader` is this method's own, and `owner` the `<Module>` of the module that it is attached to.
    pub(crate) fn in_role(&self, loader: Loader, owner: Ty, role: Role) -> Loaded<Method> {
        let hash = combine(hash_name(self.name.bytes()) ^ role.code(), loader.serial as u32);
        let create = || Ok(MethodData { loader, role, ..MethodData::without_metadata(owner, self.name, hash)? });
        loader.methods.intern(loader.memory, role.code(), |other| other.role == role, create)
    }
}

impl MethodData {
    fn without_metadata(owner: Ty, name: &'static str, hash: u32) -> Loaded<Self> {
        Ok(Self {
            entry: AtomicUsize::new(owner.universe.first_entry),
            state: AtomicPtr::default(),
            heat: AtomicI32::new(0),
            hot_rounds: AtomicU8::new(0),
            calls_until_profiled: AtomicU8::new(0),
            owner,
            module: owner.definition().ok_or(LoadError::Plain(Fault::MissingMethod))?.module,
            loader: owner.loader,
            row: MethodDef(0),
            arguments: &[],
            role: Role::Declared,
            name,
            flags: method::PUBLIC | method::STATIC,
            impl_flags: 0,
            arity: 0,
            hash,
            signature: OnceRef::new(),
        })
    }

    pub(crate) fn for_empty_slot(object: Ty, slot: u32) -> Loaded<Method> {
        Ok(object.loader.memory.alloc(Self { flags: 0, ..Self::without_metadata(object, "<empty slot>", slot)? })?)
    }

    /// The slot that this stands for, in vtables that have yet to be asked for it. Unlike all else in a vtable it is not
    /// virtual. Compiled code may call it, and the runtime then [fills the slot](crate::Class::fill_slot).
    #[inline]
    pub fn empty_slot(&self) -> Option<u32> {
        (self.flags == 0 && self.row == MethodDef(0)).then_some(self.hash)
    }

    fn intern(owner: Ty, row: MethodDef, arguments: &[Ty], role: Role) -> Loaded<Method> {
        let universe = owner.universe;
        let seed = combine(owner.hash, row.number() ^ role.code() << 24);
        let (hash, loader) = arguments.iter().fold((seed, owner.loader), |(hash, loader), argument| {
            (combine(hash, argument.hash), loader.or_younger(argument.loader))
        });
        let matches = |other: &Self| {
            other.owner == owner && other.row == row && other.role == role && other.arguments == arguments
        };
        loader.methods.intern(loader.memory, hash, matches, || {
            if loader.is_collectible() {
                arguments.iter().chain([&owner]).try_for_each(|part| loader.depend_on(part.loader))?;
            }
            let module =
                owner.definition().map_or_else(|| universe.core_library(), |definition| Ok(definition.module))?;
            let (name, flags, impl_flags, arity) = match role {
                Role::Accessor(Accessor::Get) => ("Get", method::PUBLIC, 0, 0),
                Role::Accessor(Accessor::Set) => ("Set", method::PUBLIC, 0, 0),
                Role::Accessor(Accessor::Address) => ("Address", method::PUBLIC, 0, 0),
                Role::Accessor(Accessor::Constructor { .. }) => (".ctor", method::PUBLIC, 0, 0),
                _ => {
                    let row = module.assembly.row(row)?;
                    let arity = row.signature()?.method_header()?.generic_arity;
                    (row.name()?, row.flags(), row.impl_flags(), u16::try_from(arity).unwrap_or(u16::MAX))
                }
            };
            Ok(Self {
                entry: AtomicUsize::new(universe.first_entry),
                state: AtomicPtr::default(),
                heat: AtomicI32::new(0),
                hot_rounds: AtomicU8::new(0),
                calls_until_profiled: AtomicU8::new(0),
                owner,
                module,
                loader,
                row,
                arguments: loader.memory.copy(arguments)?,
                role,
                name,
                flags,
                impl_flags,
                arity,
                hash,
                signature: OnceRef::new(),
            })
        })
    }

    /// Constraints are not checked.
    pub fn instantiate(&'static self, arguments: &[Ty]) -> Loaded<Method> {
        if arguments == self.arguments {
            return Ok(self);
        }
        if arguments.len() != self.arity.into() {
            let message = format_args!("'{self}' takes {} generic arguments, not {}.", self.arity, arguments.len());
            return Err(self.owner.universe.error(Fault::BadImageFormat, message));
        }
        Self::intern(self.owner, self.row, arguments, self.role)
    }

    /// The method without its own generic arguments.
    pub fn uninstantiated(&'static self) -> Loaded<Method> {
        if self.arguments.is_empty() { Ok(self) } else { Self::intern(self.owner, self.row, &[], self.role) }
    }

    /// The method of the same declaration and arguments that has this role.
    pub fn in_role(&'static self, role: Role) -> Loaded<Method> {
        if role == self.role {
            return Ok(self);
        }
        match self.dynamic() {
            Some(dynamic) => dynamic.in_role(self.loader, self.owner, role),
            None => Self::intern(self.owner, self.row, self.arguments, role),
        }
    }

    /// What to call when `this` is an object, and so, for a struct's method, a box.
    pub fn for_boxed_receiver(&'static self) -> Loaded<Method> {
        if self.owner.is_value_type() && !self.is_static() { self.in_role(Role::Unbox) } else { Ok(self) }
    }

    #[inline]
    pub fn context(&self) -> Context<'static> {
        Context { types: self.owner.arguments(), methods: self.arguments }
    }

    /// It lacks generic arguments or mentions parameters, and so cannot be called.
    pub fn is_open(&self) -> bool {
        self.owner.is_open || self.arguments.len() != self.arity.into() || self.arguments.iter().any(|ty| ty.is_open)
    }

    #[inline]
    pub fn is_static(&self) -> bool {
        self.flags & method::STATIC != 0
    }

    #[inline]
    pub fn is_virtual(&self) -> bool {
        self.flags & method::VIRTUAL != 0
    }

    pub fn is_abstract(&self) -> bool {
        self.flags & method::ABSTRACT != 0
    }

    pub fn is_final(&self) -> bool {
        self.flags & method::FINAL != 0
    }

    /// Where the CIL is: in the overlay, if that overrides the method. It reads in this method's context either way.
    pub fn source(&self) -> Loaded<(Module, MethodDef)> {
        match self.module.packed.override_of(self.row.number()) {
            Some(row) => Ok((self.module.universe.overlay()?, MethodDef(row))),
            None => Ok((self.module, self.row)),
        }
    }

    pub(crate) fn spelling(&self) -> Loaded<Spelling> {
        let blob = self.module.assembly.row(self.row)?.signature()?;
        Ok(Spelling { module: self.module, blob, types: self.owner.arguments() })
    }

    #[inline]
    pub fn signature(&'static self) -> Loaded<&'static Signature> {
        self.signature.get_or_try(|| self.build_signature())
    }

    #[inline(never)]
    fn build_signature(&'static self) -> Loaded<&'static Signature> {
        let (universe, memory) = (self.owner.universe, self.loader.memory);
        let known = |known| universe.known(known)?.typed();
        let build = |first: Typed, count: usize, nth: &dyn Fn(usize) -> Typed, result, has_this| {
            let parameters = memory.slice_with(count + 1, |index| index.checked_sub(1).map_or(first, nth))?;
            Ok(&*memory.alloc(Signature { parameters, result, has_this })?)
        };
        match self.role {
            Role::Declared => {
                if let Some(&DynamicMethod { signature: types, .. }) = self.dynamic() {
                    let param_count = types.len().saturating_sub(1) as u32;
                    let header = MethodHeader { convention: 0, generic_arity: 0, param_count };
                    return Signature::of_types(memory, header, types, self.owner);
                }
                let this =
                    if self.owner.is_value_type() && !self.is_static() { self.owner.by_ref()? } else { self.owner };
                self.module.read_signature(memory, self.spelling()?.blob, self.context(), this)
            }
            Role::Multicast | Role::Unmanaged => self.in_role(Role::Declared)?.signature(),
            Role::Unbox | Role::DropTarget | Role::Boxing => {
                let declared = self.in_role(Role::Declared)?.signature()?;
                let rest = declared.parameters.get(usize::from(self.role != Role::DropTarget)..).unwrap_or_default();
                build(known(Known::Object)?, rest.len(), &|index| rest[index], declared.result, true)
            }
            Role::Filter(_) => {
                let exception = known(Known::Object)?;
                build(known(Known::IntPtr)?, 1, &|_| exception, Some(known(Known::Int32)?), false)
            }
            Role::Accessor(accessor) => {
                let (element, rank) = match self.owner.form {
                    Form::Vector(element) => (element, 1),
                    Form::Array { element, rank } => (element, usize::from(rank)),
                    _ => return Err(LoadError::Plain(Fault::MissingMethod)),
                };
                let (this, index, value) = (self.owner.typed()?, known(Known::Int32)?, element.typed()?);
                match accessor {
                    Accessor::Get => build(this, rank, &|_| index, Some(value), true),
                    Accessor::Address => build(this, rank, &|_| index, Some(element.by_ref()?.typed()?), true),
                    Accessor::Set => build(this, rank + 1, &|nth| if nth < rank { index } else { value }, None, true),
                    Accessor::Constructor { parameters } => build(this, parameters.into(), &|_| index, None, true),
                }
            }
        }
    }
}
