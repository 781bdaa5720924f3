//! Calls, constructors, `jmp` and returns.

use super::value::is_same_class;
use super::{Fact, Flow, Importer, Location, Pending, Value, scan};
use crate::draft::{DraftCall, Step};
use crate::stop::{Lowered, invalid, require};
use crate::{Frame, Op, Place, Reg, Symbol, Target, intrinsics};
use cilica_base::layout::FIELDS_OFFSET;
use cilica_interface::hooks::LoweredHook;
use cilica_metadata::cil::Opcode;
use cilica_metadata::{MethodDef, StandAloneSig, Token};
use cilica_types::{Accessor, Fault, Kind, Known, LoadError, Method, Role, Scalar, Signature, Storage, Ty, Typed};

impl Importer<'_> {
    fn resolve_method(&self, token: Token) -> Lowered<Method> {
        let method = self.scope.resolve_method(token, self.context)?;
        require!(!method.is_open(), "a generic method or type lacks its arguments");
        self.validate(method.owner).map(|()| method)
    }

    pub(super) fn call_instruction(&mut self, token: Token, mut is_virtual: bool) -> Lowered<Flow> {
        let mut method = self.resolve_method(token)?;
        require!(!is_virtual || !method.is_static(), "callvirt names a static method");
        if let Some(token) = self.prefixes.constrained.take() {
            (method, is_virtual) = self.constrain(self.resolve_type(token)?, method, is_virtual)?;
        }
        let frame = self.frame_for(method.signature()?, 0)?;
        self.invoke(method, is_virtual, frame)
    }

    /// An ordinary direct call, with its arguments on the stack.
    pub fn call(&mut self, method: Method) -> Lowered {
        self.invoke(method, false, Frame::Keep).map(drop)
    }

    /// Calls a method of the overlay's `Cilica.Hooks`, with `arguments` after any that are on the stack.
    pub fn call_hook(&mut self, hook: LoweredHook, types: &[Ty], arguments: &[Value]) -> Lowered {
        let hooks = self.universe.overlay()?.find_definition("Cilica", "Hooks")?.ty()?;
        let method = hooks.find_method(hook.name(), None)?.instantiate(types)?;
        self.stack.extend(arguments.iter().copied())?;
        self.emit_call(Target::Direct(method), method.signature()?, Frame::Keep).map(drop)
    }

    /// Calls a method, or expands it in place. The block ends only if the frame is released.
    pub fn invoke(&mut self, mut method: Method, is_virtual: bool, frame: Frame) -> Lowered<Flow> {
        if intrinsics::expand(self, method)? {
            return Ok(Flow::Continues);
        }
        if method.owner.is_delegate() && method.name == "Invoke" && method.role == Role::Declared {
            return self.invoke_delegate(method.signature()?, frame);
        }
        // A struct's own method gets `this` as it is, and cannot be overridden.
        if is_virtual && !method.owner.is_value_type() {
            let signature = method.signature()?;
            let slot = self.receiver_slot(signature)?;
            if let Some(dispatch) = method.dispatch()? {
                match self.known_target(self.stack[slot], method) {
                    Some(target) => method = target,
                    None => return self.emit_call(Target::Virtual(dispatch), signature, frame),
                }
            }
            if method.owner.is_value_type() {
                self.stack[slot] = self.boxed_receiver(self.stack[slot], method)?;
            } else if self.expand_getter(method)? {
                return Ok(Flow::Continues);
            } else {
                self.check_receiver(slot)?;
            }
        }
        if self.expand_trivial(method)? {
            return Ok(Flow::Continues);
        }
        self.emit_call(Target::Direct(method), method.signature()?, frame)
    }

    /// Where on the stack the first argument is.
    pub(super) fn receiver_slot(&self, signature: &Signature) -> Lowered<usize> {
        let slot = self.stack.len().checked_sub(signature.parameters.len().max(1));
        slot.ok_or(invalid!("the evaluation stack underflows"))
    }

    fn check_receiver(&mut self, slot: usize) -> Lowered {
        self.stack[slot] = self.settle(self.stack[slot])?;
        let receiver = self.coerce(self.stack[slot], Storage::Scalar(Scalar::Object))?;
        self.locate(receiver).and_then(|location| self.address_of(location)).map(drop)
    }

    /// The override, if the receiver's class is known. A dispatch that would fail is left to fail when it runs.
    fn known_target(&self, receiver: Value, method: Method) -> Option<Method> {
        let ty = match (receiver.pending, receiver.fact) {
            (Pending::None, Fact::Declared(ty)) if ty.is_sealed() && !ty.is_array() && !ty.is_delegate() => ty,
            _ => receiver.exact_type()?,
        };
        ty.is_assignable_to(method.owner).ok()?.then(|| ty.implementation(method).ok())?
    }

    /// The address of the value in a box. One that is not yet allocated need not be, unless the address may come back.
    fn boxed_receiver(&mut self, receiver: Value, method: Method) -> Lowered<Value> {
        let may_escape = method.signature()?.result.is_some_and(|result| result.storage.has_interior_pointers());
        let location = match receiver.pending {
            Pending::Box(ty) if !may_escape && !self.prefixes.is_tail => {
                self.spill(ty.storage()?, Value { pending: Pending::None, ..receiver })?
            }
            _ => self.settle(receiver).and_then(|boxed| self.locate(boxed))?.plus(FIELDS_OFFSET),
        };
        self.address_of(location)
    }

    /// Applies `constrained.` (ECMA-335 III.2.1). Returns what to call, and whether virtually.
    fn constrain(&mut self, ty: Ty, method: Method, is_virtual: bool) -> Lowered<(Method, bool)> {
        if method.is_static() {
            return Ok((ty.implementation(method)?, false));
        }
        require!(is_virtual, "constrained. is followed by a call of an instance method");
        if ty.is_value_type() {
            // An enum hashes as its integer does, and that needs no box.
            let hashes_as = if ty.is_enum() && method.name == "GetHashCode" { ty.underlying()? } else { ty };
            let target = hashes_as.implementation(method)?;
            if target.owner == hashes_as {
                return Ok((target, false));
            }
        }
        let slot = self.receiver_slot(method.signature()?)?;
        self.push(self.stack[slot])?;
        self.load_indirect(ty.storage()?, Some(ty))?;
        self.box_value(ty)?;
        self.stack[slot] = self.pop_pending()?;
        Ok((method, true))
    }

    /// Whether the call that takes `signature`'s arguments and `extra` more values releases the frame.
    fn frame_for(&mut self, signature: &Signature, extra: usize) -> Lowered<Frame> {
        if !self.prefixes.is_tail {
            return Ok(Frame::Keep);
        }
        require!(scan::decode(self.code, self.next)?.opcode == Opcode::Ret, "a tail call is not followed by ret");
        require!(self.region.is_none(), "a tail call is in a protected block or a handler");
        require!(self.stack.len() == signature.parameters.len() + extra, "a tail call leaves values on the stack");
        let points_into_frame = |value: &Value| {
            value.layout().is_none() && value.base().is_some_and(|base| self.draft.registers.is_home(base))
        };
        let must_return = self.handlers.is_synchronized()
            || self.stack.iter().any(points_into_frame)
            || !are_passed_alike(signature.result, self.signature.result);
        Ok(if must_return { Frame::Keep } else { Frame::Tail })
    }

    /// Pops the arguments, and pushes the result or, if the frame is released, returns it.
    pub fn emit_call(&mut self, target: Target, signature: &'static Signature, frame: Frame) -> Lowered<Flow> {
        let arguments = self.arena.filled(signature.parameters.len(), Reg(0))?;
        for (argument, parameter) in arguments.iter_mut().zip(signature.parameters).rev() {
            *argument = self.pop_as(parameter.storage).and_then(|value| self.register(value))?;
        }
        self.before_memory_write()?;
        let result = match signature.result.map(|result| result.storage) {
            Some(Storage::Scalar(scalar)) => Some(self.draft.registers.temporary(scalar.kind())?),
            Some(Storage::Struct(layout)) => Some(self.draft.registers.temporary_home(layout)?),
            None => None,
        };
        self.draft.push(Step::Call(self.arena.alloc(DraftCall { target, signature, arguments, result, frame })?))?;
        if frame != Frame::Keep {
            return self.emit(Op::Return { value: result }).map(|()| Flow::Ends);
        }
        if let Some((typed, register)) = signature.result.zip(result) {
            self.push(Value::typed(typed, register))?;
        }
        Ok(Flow::Continues)
    }

    pub(super) fn call_indirect(&mut self, token: Token) -> Lowered<Flow> {
        let row = token.to::<StandAloneSig>().ok_or(invalid!("calli names no signature"))?;
        let (header, signature) = self.scope.call_signature(row, self.method, self.known(Known::Byte)?.by_ref()?)?;
        if header.is_unmanaged() {
            return self.call_unmanaged(signature).map(|()| Flow::Continues);
        }
        let frame = self.frame_for(signature, 1)?;
        let pointer = self.pop_location().and_then(|location| self.checked_register(location))?;
        self.emit_call(Target::Indirect(pointer), signature, frame)
    }

    pub(super) fn jump_to_method(&mut self, token: Token) -> Lowered {
        require!(self.stack.is_empty(), "jmp leaves values on the stack");
        require!(self.region.is_none(), "jmp is in a protected block or a handler");
        require!(!self.handlers.is_synchronized(), "jmp is in a synchronized method");
        let method = self.resolve_method(token)?;
        let (own, other) = (self.signature, method.signature()?);
        let is_alike = own.has_this == other.has_this
            && own.parameters.len() == other.parameters.len()
            && own.parameters.iter().zip(other.parameters).all(|(&a, &b)| are_passed_alike(Some(a), Some(b)))
            && are_passed_alike(own.result, other.result);
        require!(is_alike, "jmp names a method with a different signature");
        self.load_parameters(0)?;
        self.emit_call(Target::Direct(method), other, Frame::Jmp).map(drop)
    }

    pub fn return_from_method(&mut self) -> Lowered {
        require!(self.region.is_none(), "ret is in a protected block or a handler");
        require!(self.stack.len() == self.signature.result.iter().len(), "ret finds the wrong number of values");
        self.exit_monitor()?;
        let result = self.signature.result.map(|result| self.pop_as(result.storage)).transpose()?;
        let value = result.map(|result| self.register(result)).transpose()?;
        self.keep_all_pinned()?;
        self.emit(Op::Return { value })
    }

    pub(super) fn new_object(&mut self, token: Token) -> Lowered {
        self.construct(self.resolve_method(token)?)
    }

    pub fn construct(&mut self, constructor: Method) -> Lowered {
        let ty = constructor.owner;
        require!(!constructor.is_static() && constructor.signature()?.result.is_none(), "newobj names no constructor");
        if let Role::Accessor(Accessor::Constructor { parameters }) = constructor.role {
            return self.construct_array(ty, parameters.into());
        } else if ty.is(Known::String) {
            return self.call(string_factory(constructor)?);
        } else if ty.is_delegate() {
            return self.construct_delegate(ty);
        }
        if ty.is_abstract() {
            let message = &"Instances of abstract classes cannot be created.";
            return Err(LoadError::Described(Fault::InvalidOperation, message).into());
        }
        let first = (self.stack.len() + 1).checked_sub(constructor.signature()?.parameters.len());
        let first =
            first.filter(|&first| first <= self.stack.len()).ok_or(invalid!("the evaluation stack underflows"))?;
        if !ty.is_value_type() {
            let (object, _) = self.allocate(ty)?;
            self.stack.insert(first, object)?;
            return self.call(constructor).and_then(|()| self.push(object));
        }
        let storage = ty.storage()?;
        let home = match storage {
            Storage::Struct(layout) => self.draft.registers.temporary_home(layout)?,
            Storage::Scalar(_) => self.draft.registers.fresh_home(storage)?,
        };
        self.emit(Op::Zero { destination: home, size: storage.size() })?;
        self.stack.insert(first, Value::address(home, 0, Place::Unknown))?;
        self.call(constructor)?;
        let value = match storage {
            Storage::Struct(layout) => Value::in_home(layout, home),
            Storage::Scalar(scalar) => self.load_scalar(Location::in_frame(home, 0), scalar)?,
        };
        self.push(value)
    }

    pub(super) fn load_function(&mut self, token: Token) -> Lowered {
        let mut method = self.resolve_method(token)?;
        if let Some(token) = self.prefixes.constrained {
            method = self.resolve_type(token)?.implementation(method)?;
        }
        self.push(Value::symbol(Symbol::Method(method)))
    }

    pub(super) fn load_virtual_function(&mut self, token: Token) -> Lowered {
        let method = self.resolve_method(token)?;
        require!(!method.is_static(), "ldvirtftn names a static method");
        let receiver = self.pop_object()?;
        let Some(dispatch) = method.dispatch()? else {
            self.locate(receiver).and_then(|location| self.address_of(location))?;
            return self.push(Value::symbol(Symbol::Method(method)));
        };
        let (object, dispatch) = (self.register(receiver)?, &*self.method.loader.memory.alloc(dispatch)?);
        let found = self.compute(Kind::I64, |to| Op::FindMethod { to, object, dispatch })?;
        self.push(found.with(Fact::InstanceMethod))
    }
}

/// Whether values of two types travel in the same registers, extended in the same way.
fn are_passed_alike(a: Option<Typed>, b: Option<Typed>) -> bool {
    match (a.map(|typed| typed.storage), b.map(|typed| typed.storage)) {
        (Some(Storage::Scalar(a)), Some(Storage::Scalar(b))) => {
            a == b || is_same_class(a.kind(), b.kind()) && a.size() >= 4 && b.size() >= 4
        }
        (Some(Storage::Struct(a)), Some(Storage::Struct(b))) => (a.size, a.floats) == (b.size, b.floats),
        (a, b) => a.is_none() && b.is_none(),
    }
}

/// Each constructor of `String` has a static twin, which allocates the string once it knows the length.
fn string_factory(constructor: Method) -> Lowered<Method> {
    let (string, assembly) = (constructor.owner, &constructor.module.assembly);
    let wanted = constructor.signature()?.parameters.iter().skip(1).map(|parameter| parameter.ty);
    for row in assembly.methods_of(assembly.method_owner(constructor.row)?)? {
        if assembly.row(row)?.holds(MethodDef::name, "Ctor") {
            let twin = string.method(row)?;
            if twin.signature()?.parameters.iter().map(|parameter| parameter.ty).eq(wanted.clone()) {
                return Ok(twin);
            }
        }
    }
    Err(string.universe.error(Fault::MissingMethod, format_args!("Method not found: '{constructor}'.")).into())
}
