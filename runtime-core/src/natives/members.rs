//! Method and field descriptors, and calls whose signature is known only at run time.

use super::metadata::module_numbered;
use super::parameters::TypeArray;
use super::types::{type_object, type_object_or_null, with_context};
use crate::exec;
use crate::objects::{self, ObjectExt};
use crate::state::Thread;
use crate::support::{Outcome, ToBits};
use cilica_base::layout::FIELDS_OFFSET;
use cilica_heap::Object;
use cilica_interface::ArrayMethod;
use cilica_metadata::{Handle, MethodDef, RowId, Token};
use cilica_types::{Accessor, Context, Fault, Field, FieldPlace, Known, LoadError, Method, Role, Scalar, Storage, Ty};

natives! {
    MemberOf => member_of(ty, token),
    ResolveMember => resolve_member(module, token, is_field, type_arguments, method_arguments),
    DeclaredMethod => declared_method(method),
    MethodOwner => method_owner(method),
    MethodToken => method_token(method),
    MethodArgument => method_argument(method, index),
    ArrayMethodKind => array_method_kind(method),
    ArrayMethodOf => array_method_of(ty, kind),
    InstantiateMethod => instantiate_method(method, arguments),
    FindImplementation => find_implementation(object, method),
    MappedMethod => mapped_method(ty, method),
    Call => call(method, arguments, result),
    BindDelegate => bind_delegate(delegate, target, method),
    MulticastInvoker => multicast_invoker(ty),
    BoxingInvoker => boxing_invoker(ty),
    UnmanagedInvoker => unmanaged_invoker(ty),
    FieldOwner => field_owner(field),
    FieldToken => field_token(field),
    FieldType => field_type(field),
    FieldOffset => field_offset(field),
    StaticAddress => static_address(field),
}

fn member_of(_: &Thread, ty: Ty, token: u32) -> Outcome<u64> {
    match Token(token).handle() {
        Handle::MethodDef(row) => Ok(ty.method(row)?.to_bits()),
        Handle::FieldDef(row) => Ok(ty.field(row)?.to_bits()),
        _ => Err(Fault::BadImageFormat.into()),
    }
}

fn resolve_member(
    thread: &Thread,
    module: u32,
    token: u32,
    is_field: bool,
    type_arguments: TypeArray,
    method_arguments: TypeArray,
) -> Outcome<u64> {
    let module = module_numbered(thread, module)?;
    let resolve = |context: Context<'_>| match is_field {
        true => module.resolve_field(Token(token), context).map(ToBits::to_bits),
        false => module.resolve_method(Token(token), context).map(ToBits::to_bits),
    };
    Ok(with_context(thread, [type_arguments, method_arguments], resolve)?)
}

fn declared_method(_: &Thread, method: Method) -> Outcome<Method> {
    Ok(if matches!(method.role, Role::Accessor(_)) { method } else { method.in_role(Role::Declared)? })
}

fn method_owner(thread: &Thread, method: Method) -> Outcome<Object> {
    type_object(thread, method.owner)
}

fn method_token(_: &Thread, method: Method) -> Outcome<u32> {
    let has_own_code = matches!(method.role, Role::Declared | Role::Filter(_));
    Ok(if has_own_code { method.row } else { MethodDef(0) }.token().0)
}

fn method_argument(thread: &Thread, method: Method, index: u32) -> Outcome<Option<Object>> {
    type_object_or_null(thread, method.arguments.get(index as usize).copied())
}

fn array_method_kind(_: &Thread, method: Method) -> Outcome<u32> {
    Ok(match method.role {
        Role::Accessor(Accessor::Get) => ArrayMethod::Get as u32,
        Role::Accessor(Accessor::Set) => ArrayMethod::Set as u32,
        Role::Accessor(Accessor::Address) => ArrayMethod::Address as u32,
        Role::Accessor(Accessor::Constructor { parameters }) => ArrayMethod::Constructor as u32 + u32::from(parameters),
        _ => ArrayMethod::None as u32,
    })
}

fn array_method_of(_: &Thread, ty: Ty, kind: u32) -> Outcome<Method> {
    Ok(ty.accessor(match ArrayMethod::ALL.get(kind as usize) {
        Some(ArrayMethod::None | ArrayMethod::Get) => Accessor::Get,
        Some(ArrayMethod::Set) => Accessor::Set,
        Some(ArrayMethod::Address) => Accessor::Address,
        _ => Accessor::Constructor { parameters: (kind - ArrayMethod::Constructor as u32) as u8 },
    })?)
}

fn instantiate_method(thread: &Thread, method: Method, arguments: TypeArray) -> Outcome<Method> {
    Ok(arguments.with_types(thread, |list| method.instantiate(list))?)
}

fn find_implementation(thread: &Thread, object: Object, method: Method) -> Outcome<Method> {
    match method.dispatch()? {
        Some(dispatch) if !method.is_open() => exec::find_target(thread, object, dispatch),
        _ => Ok(method.for_boxed_receiver()?),
    }
}

/// A class's abstract method counts. An interface's does not, nor does an ambiguous one.
fn mapped_method(_: &Thread, ty: Ty, method: Method) -> Outcome<Option<Method>> {
    match ty.most_specific(method) {
        Err(error) if error.fault() == Fault::AmbiguousImplementation => Ok(None),
        found => Ok(found?.filter(|target| !(target.is_abstract() && target.owner.is_interface()))),
    }
}

/// `result` has room for the result, and for a whole word at least.
unsafe fn call(thread: &Thread, method: Method, arguments: *const *const u8, result: *mut u64) -> Outcome<()> {
    let (signature, scratch) = (method.signature()?, thread.vm.memory.scratch());
    let values = scratch.slice_with(signature.parameters.len(), |index| {
        // SAFETY: there is an address for each parameter, of a value of its type.
        unsafe { argument_bits(signature.parameters[index].storage, arguments.add(index).read()) }
    })?;
    // SAFETY: the values fit the signature. The caller's variables keep the references among them alive.
    unsafe {
        let bits = exec::invoke(thread, method, values, result.cast())?;
        if signature.result.is_some_and(|result| matches!(result.storage, Storage::Scalar(_))) {
            result.write(bits);
        }
    }
    Ok(())
}

/// # Safety
/// `value` points at a value that is held so.
unsafe fn argument_bits(storage: Storage, value: *const u8) -> u64 {
    let Storage::Scalar(scalar) = storage else { return value as u64 };
    // SAFETY: each read has the size of the scalar that `value` points at.
    unsafe {
        match scalar {
            Scalar::I8 => i32::from(value.cast::<i8>().read()).to_bits(),
            Scalar::I16 => i32::from(value.cast::<i16>().read()).to_bits(),
            Scalar::U8 => value.read().into(),
            Scalar::U16 => value.cast::<u16>().read().into(),
            Scalar::I32 | Scalar::U32 | Scalar::F32 => value.cast::<u32>().read().into(),
            Scalar::I64 | Scalar::U64 | Scalar::F64 | Scalar::Object | Scalar::Interior => value.cast::<u64>().read(),
        }
    }
}

/// The delegate is closed if the method takes one argument more than `Invoke` is given.
fn bind_delegate(thread: &Thread, delegate: Object, target: Option<Object>, method: Method) -> Outcome<()> {
    let invoke = delegate.class().ty.find_method("Invoke", None)?;
    let (target, pointer, callee) = if method.signature()?.parameters.len() == invoke.signature()?.parameters.len() {
        if target.is_none() && !method.is_static() {
            let message = &"Delegate to an instance method cannot have null 'this'.";
            return Err(LoadError::Described(Fault::Argument, message).into());
        }
        (target, method.for_boxed_receiver()?, None)
    } else {
        (Some(delegate), method.in_role(Role::DropTarget)?, Some(method))
    };
    let base = thread.vm.universe.known(Known::Delegate)?;
    let offset = |name| base.find_field(name)?.offset();
    objects::set_reference(thread, delegate, offset("_target")?, target);
    // SAFETY: both fields are native integers.
    unsafe {
        delegate.field::<Method>(offset("_methodPtr")? as usize).write(pointer);
        delegate.field::<Option<Method>>(offset("_methodPtrAux")? as usize).write(callee);
    }
    Ok(())
}

fn multicast_invoker(_: &Thread, ty: Ty) -> Outcome<Method> {
    Ok(ty.find_method("Invoke", None)?.in_role(Role::Multicast)?)
}

fn boxing_invoker(_: &Thread, ty: Ty) -> Outcome<Method> {
    Ok(ty.find_method("Invoke", None)?.in_role(Role::Boxing)?)
}

fn unmanaged_invoker(_: &Thread, ty: Ty) -> Outcome<Method> {
    Ok(ty.find_method("Invoke", None)?.in_role(Role::Unmanaged)?)
}

fn field_owner(thread: &Thread, field: Field) -> Outcome<Object> {
    type_object(thread, field.owner)
}

fn field_token(_: &Thread, field: Field) -> Outcome<u32> {
    Ok(field.row.token().0)
}

fn field_type(thread: &Thread, field: Field) -> Outcome<Object> {
    type_object(thread, field.ty)
}

fn field_offset(_: &Thread, field: Field) -> Outcome<u32> {
    Ok(field.offset()? - if field.owner.is_value_type() { 0 } else { FIELDS_OFFSET })
}

fn static_address(thread: &Thread, field: Field) -> Outcome<*const u8> {
    Ok(match field.place()? {
        FieldPlace::Static(offset) => objects::statics_of(thread.vm, field.owner)?.field(offset as usize),
        FieldPlace::ThreadStatic(offset) => objects::thread_statics(thread, field.owner)?.field(offset as usize),
        FieldPlace::Data(_) => field.data_address()? as *const u8,
        FieldPlace::Instance(_) | FieldPlace::Literal => return Err(Fault::MissingField.into()),
    })
}
