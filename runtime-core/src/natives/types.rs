//! Type descriptors, as reflection sees them.

use super::facts::{self, form};
use super::metadata::module_numbered;
use super::parameters::TypeArray;
use crate::state::Thread;
use crate::support::Outcome;
use crate::{exec, objects};
use cilica_heap::Object;
use cilica_metadata::{GenericParam, RowId, Token, TypeDef};
use cilica_types::{Context, Fault, Form, LoadError, Loaded, Ty};

natives! {
    TypeFacts => type_facts(ty),
    TypeObject => type_object(ty),
    TypeModule => type_module(ty),
    TypeToken => type_token(ty),
    BaseType => base_type(ty),
    TypePart => type_part(ty, index),
    TypeInterface => type_interface(ty, index),
    IsAssignable => is_assignable(from, to),
    ComposeType => compose_type(form, detail, parts),
    InstantiateType => instantiate_type(ty, arguments),
    ResolveType => resolve_type(module, token, type_arguments, method_arguments),
    ValidateType => validate_type(ty),
    ViolatedConstraint => violated_constraint(module, token, type_arguments, method_arguments),
    InitializeType => initialize_type(ty),
}

pub(super) fn type_object(thread: &Thread, ty: Ty) -> Outcome<Object> {
    Ok(objects::type_object(thread.vm, ty)?)
}

pub(super) fn type_object_or_null(thread: &Thread, ty: Option<Ty>) -> Outcome<Option<Object>> {
    ty.map(|ty| type_object(thread, ty)).transpose()
}

/// Lends `finish` the arguments of a type and of a method.
pub(super) fn with_context<T>(
    thread: &Thread,
    [types, methods]: [TypeArray; 2],
    finish: impl FnOnce(Context<'_>) -> Loaded<T>,
) -> Loaded<T> {
    types.with_types(thread, |types| methods.with_types(thread, |methods| finish(Context { types, methods })))
}

fn type_facts(_: &Thread, ty: Ty) -> Outcome<u64> {
    Ok(facts::of(ty)?)
}

fn type_module(_: &Thread, mut ty: Ty) -> Outcome<u32> {
    loop {
        ty = match ty.form {
            Form::Named { definition, .. } => return Ok(definition.module.index),
            Form::Parameter { module, .. } => return Ok(module.index),
            Form::FunctionPointer { .. } => return Ok(ty.universe.core_library()?.index),
            Form::Vector(element) | Form::Array { element, .. } | Form::Pointer(element) | Form::ByRef(element) => {
                element
            }
        }
    }
}

fn type_token(_: &Thread, ty: Ty) -> Outcome<u32> {
    Ok(match ty.form {
        Form::Named { definition, .. } => definition.row.token().0,
        Form::Parameter { row, .. } => GenericParam(row).token().0,
        _ => TypeDef(0).token().0,
    })
}

/// Whether the type can have a base and interfaces.
fn is_in_hierarchy(ty: Ty) -> bool {
    ty.definition().is_some() || ty.is_array()
}

fn base_type(thread: &Thread, ty: Ty) -> Outcome<Option<Object>> {
    type_object_or_null(thread, if is_in_hierarchy(ty) && !ty.is_interface() { ty.parent()? } else { None })
}

fn type_interface(thread: &Thread, ty: Ty, index: u32) -> Outcome<Option<Object>> {
    let interfaces = if is_in_hierarchy(ty) { ty.interfaces()? } else { &[] };
    type_object_or_null(thread, interfaces.get(index as usize).copied())
}

fn type_part(thread: &Thread, ty: Ty, index: u32) -> Outcome<Option<Object>> {
    let parts = match &ty.form {
        Form::Named { arguments: parts, .. } | Form::FunctionPointer { signature: parts, .. } => *parts,
        Form::Vector(element) | Form::Array { element, .. } | Form::Pointer(element) | Form::ByRef(element) => {
            core::slice::from_ref(element)
        }
        Form::Parameter { .. } => &[],
    };
    type_object_or_null(thread, parts.get(index as usize).copied())
}

fn is_assignable(_: &Thread, from: Ty, to: Ty) -> Outcome<bool> {
    Ok(from.is_assignable_to(to)?)
}

/// `detail` is an array's rank, or whether a function pointer is unmanaged.
fn compose_type(thread: &Thread, code: u8, detail: u32, parts: TypeArray) -> Outcome<Object> {
    let compose = |parts: &[Ty]| match (code, parts) {
        (form::FUNCTION_POINTER, _) => thread.vm.universe.function_pointer(parts, detail != 0),
        (form::VECTOR, [element]) => element.vector(),
        (form::ARRAY, [element]) if detail as u8 > 0 => element.array(detail as u8),
        (form::POINTER, [element]) => element.pointer(),
        (form::BY_REF, [element]) => element.by_ref(),
        _ => Err(LoadError::Plain(Fault::BadImageFormat)),
    };
    type_object(thread, parts.with_types(thread, compose)?)
}

fn instantiate_type(thread: &Thread, ty: Ty, arguments: TypeArray) -> Outcome<Object> {
    let definition = ty.definition().ok_or(Fault::BadImageFormat)?;
    type_object(thread, arguments.with_types(thread, |list| definition.instantiate(list))?)
}

fn resolve_type(
    thread: &Thread,
    module: u32,
    token: u32,
    type_arguments: TypeArray,
    method_arguments: TypeArray,
) -> Outcome<Object> {
    let (module, token) = (module_numbered(thread, module)?, Token(token));
    let resolve = |context: Context<'_>| match token.to() {
        Some(GenericParam(row)) => module.parameter(row),
        None => module.resolve_type(token, context),
    };
    type_object(thread, with_context(thread, [type_arguments, method_arguments], resolve)?)
}

fn validate_type(_: &Thread, ty: Ty) -> Outcome<()> {
    Ok(ty.validate()?)
}

fn violated_constraint(
    thread: &Thread,
    module: u32,
    token: u32,
    type_arguments: TypeArray,
    method_arguments: TypeArray,
) -> Outcome<i32> {
    let module = module_numbered(thread, module)?;
    let check = |context: Context<'_>| module.violated_constraint(Token(token), context);
    let position = with_context(thread, [type_arguments, method_arguments], check)?;
    Ok(position.map_or(-1, |position| position as i32))
}

fn initialize_type(thread: &Thread, ty: Ty) -> Outcome<()> {
    exec::initialize(thread, ty)
}
