//! Calls through unmanaged function pointers, and the stub of a delegate that was made from one.
//!
//! Such a pointer is a method's descriptor, as a managed one is, or else an odd number that stands for a delegate. A
//! call to a descriptor that converts no argument is an ordinary one. The others go to the overlay, which gets the
//! address of each argument.

use super::{Importer, Location, Value};
use crate::stop::Lowered;
use crate::{BinaryOp, Condition, Frame, Op, Place, Symbol, Target};
use cilica_interface::hooks::LoweredHook;
use cilica_metadata::AssemblyDef;
use cilica_types::{Form, Kind, Known, Scalar, Signature, Storage, Ty, Typed};

const WORD: u32 = 8;
/// The bit that is set in a pointer that stands for a delegate.
const DELEGATE_TAG: u64 = 1;

impl Importer<'_> {
    /// `calli` with an unmanaged convention. It keeps the frame, as .NET does, whatever its prefix.
    pub(super) fn call_unmanaged(&mut self, signature: &'static Signature) -> Lowered {
        let pointer = self.pop_location().and_then(|location| self.checked_register(location))?;
        let arguments = self.arena.filled(signature.parameters.len(), Value::NULL)?;
        for (argument, parameter) in arguments.iter_mut().zip(signature.parameters).rev() {
            *argument = self.pop_as(parameter.storage)?;
        }
        let function = Value::register(Kind::I64, pointer);
        if self.must_convert(signature)? {
            let (addresses, types) =
                (self.address_table(arguments, signature.parameters)?, self.type_table(signature)?);
            let count = Value::int(arguments.len() as i32);
            return self.call_with_result(
                LoweredHook::CallMarshalled,
                signature.result,
                &[function, addresses, types, count],
            );
        }

        self.before_memory_write()?;
        let result =
            signature.result.map(|typed| self.home_for(typed.storage).map(|home| (home, typed))).transpose()?;
        let keep_result = |this: &mut Self| match result {
            Some((home, typed)) => this.pop_as(typed.storage).and_then(|value| this.store(home, typed.storage, value)),
            None => Ok(()),
        };
        let tag = self.binary(BinaryOp::And, function, Value::constant(Kind::I64, DELEGATE_TAG))?;
        let done = self.draft.new_label();
        self.unless(Condition::NotEqual, tag, Value::constant(Kind::I64, 0), |this| {
            this.stack.extend(arguments.iter().copied())?;
            this.emit_call(Target::Indirect(pointer), signature, Frame::Keep)?;
            keep_result(this)?;
            this.emit(Op::Jump { target: done })
        })?;
        let addresses = self.address_table(arguments, signature.parameters)?;
        self.call_with_result(LoweredHook::CallUnconverted, signature.result, &[function, addresses])?;
        keep_result(self)?;
        self.draft.bind(done)?;
        result.map_or(Ok(()), |(home, typed)| self.load_typed(home, typed).and_then(|value| self.push(value)))
    }

    /// The body of the stub. The delegate holds the pointer, and its type says how to convert.
    pub fn invoke_function_pointer(&mut self) -> Lowered {
        let Signature { parameters, result, .. } = *self.signature;
        let values = self.arena.filled(parameters.len(), Value::NULL)?;
        for (index, value) in values.iter_mut().enumerate() {
            self.load_variable(index)?;
            *value = self.pop_as(parameters[index].storage)?;
        }
        let addresses = self.address_table(&values[1..], &parameters[1..])?;
        self.call_with_result(LoweredHook::CallForDelegate, result, &[values[0], addresses])
    }

    fn must_convert(&self, signature: &Signature) -> Lowered<bool> {
        let (namespace, name) = ("System.Runtime.CompilerServices", "DisableRuntimeMarshallingAttribute");
        for typed in signature.parameters.iter().chain(&signature.result) {
            if !is_blittable(typed.ty)? {
                return Ok(self
                    .scope
                    .module
                    .assembly
                    .find_attribute(AssemblyDef(1).into(), namespace, name)?
                    .is_none());
            }
        }
        Ok(false)
    }

    fn home_for(&mut self, storage: Storage) -> Lowered<Location> {
        Ok(Location::in_frame(self.draft.registers.fresh_home(storage)?, 0))
    }

    fn table(&mut self, length: usize) -> Lowered<Location> {
        Ok(Location::in_frame(self.draft.registers.fresh_untyped_home(WORD * length.max(1) as u32, WORD, true)?, 0))
    }

    /// Copies the arguments to the frame, and gives a table of their addresses.
    fn address_table(&mut self, arguments: &[Value], parameters: &[Typed]) -> Lowered<Value> {
        let table = self.table(arguments.len())?;
        for (index, (&argument, parameter)) in (0..).zip(arguments.iter().zip(parameters)) {
            // A small integer is widened as in a register, since the callee may declare a larger one.
            let is_small = matches!(parameter.storage, Storage::Scalar(scalar) if scalar.size() < 4);
            let copy = self.spill(if is_small { Storage::Scalar(Scalar::I32) } else { parameter.storage }, argument)?;
            let address = Value::address(copy.base, 0, Place::Unknown);
            self.store(table.plus(index * WORD), Storage::Scalar(Scalar::Interior), address)?;
        }
        Ok(Value::address(table.base, 0, Place::Unknown))
    }

    /// The descriptors of the parameters' types, and then that of the result's or null.
    fn type_table(&mut self, signature: &Signature) -> Lowered<Value> {
        let table = self.table(signature.parameters.len() + 1)?;
        for (index, typed) in (0..).zip(signature.parameters.iter().copied().map(Some).chain([signature.result])) {
            let descriptor = typed.map_or(Value::constant(Kind::I64, 0), |typed| Value::symbol(Symbol::Type(typed.ty)));
            self.store(table.plus(index * WORD), Storage::Scalar(Scalar::I64), descriptor)?;
        }
        Ok(Value::address(table.base, 0, Place::Unknown))
    }

    /// The hook is generic in its result. A native integer stands for what cannot be a generic argument.
    fn call_with_result(&mut self, hook: LoweredHook, result: Option<Typed>, arguments: &[Value]) -> Lowered {
        let ty = match result {
            Some(result) if result.ty.definition().is_some() || result.ty.is_array() => result.ty,
            _ => self.known(Known::IntPtr)?,
        };
        self.call_hook(hook, &[ty], arguments)?;
        if result.is_none() { self.discard(1) } else { Ok(()) }
    }
}

/// Whether a value has the same bytes in C, whatever attributes say. Where it may not, the overlay decides.
fn is_blittable(ty: Ty) -> Lowered<bool> {
    let Some(definition) = ty.definition() else {
        return Ok(matches!(ty.form, Form::Pointer(_) | Form::FunctionPointer { .. }));
    };
    let is_converted =
        definition.module.is_core_library() && matches!(definition.name, "Boolean" | "Char" | "DateTime");
    if is_converted || !ty.is_value_type() {
        return Ok(false);
    }
    if !ty.is_primitive() && !ty.is_enum() {
        for row in definition.module.assembly.fields_of(definition.row)? {
            let field = ty.field(row)?;
            if !field.is_static() && !is_blittable(field.ty)? {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
