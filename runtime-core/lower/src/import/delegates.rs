//! Making and invoking delegates.
//!
//! `Invoke` is always `_methodPtr(_target, arguments...)`. A delegate with no target to pass is its own `_target`: its
//! `_methodPtr` is a stub that drops that, and its `_methodPtrAux` is the method.

use super::{Fact, Flow, Importer, Location, Source, Value};
use crate::stop::Lowered;
use crate::{BinaryOp, Condition, Frame, Op, Place, Symbol, Target};
use cilica_base::layout::ELEMENTS_OFFSET;
use cilica_interface::hooks::LoweredHook;
use cilica_types::{Kind, Known, Role, Scalar, Signature, Storage, Ty};

impl Importer<'_> {
    fn delegate_field(&self, delegate: Location, owner: Known, name: &str) -> Lowered<Location> {
        Ok(delegate.plus(self.known(owner)?.find_field(name)?.offset()?).touching(Place::Field))
    }

    fn set_delegate_field(&mut self, delegate: Location, name: &str, value: Value) -> Lowered {
        let scalar = if name == "_target" { Scalar::Object } else { Scalar::I64 };
        self.store(self.delegate_field(delegate, Known::Delegate, name)?, Storage::Scalar(scalar), value)
    }

    pub(super) fn construct_delegate(&mut self, ty: Ty) -> Lowered {
        let (pointer, target) = (self.pop_pointer()?, self.pop_object()?);
        let wanted = ty.find_method("Invoke", None)?.signature()?.parameters.len();
        let (delegate, fields) = self.allocate(ty)?;
        let bind = |this: &mut Self| this.call_hook(LoweredHook::BindDelegate, &[], &[delegate, target, pointer]);
        let method = if let Source::Symbol(Symbol::Method(method)) = pointer.source { Some(method) } else { None };
        match method.zip(method.map(|method| method.signature()).transpose()?.map(|it| it.parameters.len())) {
            Some((method, given)) if given + 1 == wanted => {
                self.set_delegate_field(fields, "_target", delegate)?;
                let stub = Value::symbol(Symbol::Method(method.in_role(Role::DropTarget)?));
                self.set_delegate_field(fields, "_methodPtr", stub)?;
                self.set_delegate_field(fields, "_methodPtrAux", pointer)?;
            }
            Some((method, given)) if given == wanted => {
                if !method.is_static() && !target.is_never_null() {
                    // The hook throws for an instance method without an object.
                    self.unless(Condition::NotEqual, target, Value::NULL, bind)?;
                }
                self.set_delegate_field(fields, "_target", target)?;
                self.set_delegate_field(
                    fields,
                    "_methodPtr",
                    Value::symbol(Symbol::Method(method.for_boxed_receiver()?)),
                )?;
            }
            None if matches!(pointer.fact, Fact::InstanceMethod) => {
                self.set_delegate_field(fields, "_target", target)?;
                self.set_delegate_field(fields, "_methodPtr", pointer)?;
            }
            _ => bind(self)?,
        }
        self.push(delegate)
    }

    pub(super) fn invoke_delegate(&mut self, signature: &'static Signature, frame: Frame) -> Lowered<Flow> {
        let slot = self.receiver_slot(signature)?;
        self.push(self.stack[slot])?;
        let delegate = self.pop_object().and_then(|delegate| self.locate(delegate))?;
        let pointer = self.load_scalar(self.delegate_field(delegate, Known::Delegate, "_methodPtr")?, Scalar::I64)?;
        let checked = Location { may_be_null: false, ..delegate };
        self.stack[slot] =
            self.load_scalar(self.delegate_field(checked, Known::Delegate, "_target")?, Scalar::Object)?;
        let pointer = self.register(pointer)?;
        self.emit_call(Target::Indirect(pointer), signature, frame)
    }

    /// The body of a multicast delegate's stub: it invokes each of the list, and leaves the last one's result.
    pub fn invoke_each_delegate(&mut self) -> Lowered {
        self.load_variable(0)?;
        let combined = Location { may_be_null: false, ..self.pop_location()? };
        let field = |this: &Self, name| this.delegate_field(combined, Known::MulticastDelegate, name);
        let list = self.load_scalar(field(self, "_invocationList")?, Scalar::Object)?;
        let count = self.load_scalar(field(self, "_invocationCount")?, Scalar::I64)?;
        let register = self.draft.registers.fresh(Kind::I64)?;
        let index = Value::register(Kind::I64, register);
        self.write(register, Value::constant(Kind::I64, 0))?;

        let (head, arrivals) = (self.draft.new_label(), self.draft.new_counts(1));
        self.draft.bind(head)?;
        self.emit(Op::LoopHead { count: arrivals })?;
        self.stack.extend([list, index])?;
        let single = self.pop_element(ELEMENTS_OFFSET, 8).and_then(|(_, at)| self.load_scalar(at, Scalar::Object))?;
        self.push(single)?;
        self.load_parameters(1)?;
        self.invoke_delegate(self.signature, Frame::Keep)?;
        let following = self.binary(BinaryOp::Add, index, Value::constant(Kind::I64, 1))?;
        self.assign(register, following, true)?;
        self.branch_to(Condition::Less, index, count, head)
    }
}
