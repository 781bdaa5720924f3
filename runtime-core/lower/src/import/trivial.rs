//! Methods too small to call: empty ones, constants and field getters.
//!
//! Folding the constants is what turns a feature switch off. The others save lowering and entering a method at all.

use super::fields::must_initialize_owner;
use super::scan::decode;
use super::{Importer, Value};
use crate::stop::Lowered;
use cilica_metadata::Body;
use cilica_metadata::cil::Opcode;
use cilica_metadata::flags::method_impl;
use cilica_types::{Field, Kind, Known, Method, Role, Scalar, Storage};

const LONGEST_TRIVIAL_BODY: usize = 10;
/// How many getters may forward to another before a constant.
const MAX_FORWARDING: u32 = 4;

enum Trivial {
    Empty,
    Constant(Value),
    Getter(Field),
}

impl Importer<'_> {
    /// Returns whether the call has been replaced. A getter checks its receiver itself, so `callvirt` need not.
    pub(super) fn expand_getter(&mut self, method: Method) -> Lowered<bool> {
        match classify(method, MAX_FORWARDING) {
            Some(Trivial::Getter(field)) => self.load_field(field, true).map(|()| true),
            _ => Ok(false),
        }
    }

    /// Returns whether the call has been replaced.
    pub(super) fn expand_trivial(&mut self, method: Method) -> Lowered<bool> {
        let arguments = method.signature()?.parameters.len();
        match classify(method, MAX_FORWARDING) {
            Some(Trivial::Empty) => self.discard(arguments)?,
            Some(Trivial::Constant(value)) => self.replace(arguments, value)?,
            Some(Trivial::Getter(field)) => self.load_field(field, true)?,
            None => return Ok(false),
        }
        Ok(true)
    }
}

/// Whatever is wrong with a method shows when it is called, so here it only makes it not trivial.
fn classify(method: Method, forwarding: u32) -> Option<Trivial> {
    let signature = method.signature().ok()?;
    let is_candidate = signature.parameters.len() <= 1 || signature.result.is_some_and(|it| it.ty.is(Known::Boolean));
    let is_kept = method.impl_flags & (method_impl::NO_INLINING | method_impl::SYNCHRONIZED) != 0;
    if !is_candidate || is_kept || method.role != Role::Declared || method.module.is_built_for_debugging {
        return None;
    }
    let (scope, Body { code, .. }) = method.body().ok()??;
    if code.len() > LONGEST_TRIVIAL_BODY {
        return None;
    }
    let first = decode(code, 0).ok()?;
    let second = decode(code, first.next).ok();
    let returns_at = |offset: u32| decode(code, offset).is_ok_and(|it| it.opcode == Opcode::Ret);
    let constant = |value: Value| match (signature.result?.storage, value.bits()?) {
        (Storage::Scalar(scalar), bits) if scalar.kind() == value.kind && returns_at(first.next) => {
            let bits = crate::evaluate::normalize(scalar, bits);
            Some(Trivial::Constant(Value::constant(value.kind, bits).with(super::Fact::of_scalar(scalar))))
        }
        _ => None,
    };
    let trivial = match first.opcode {
        Opcode::Ret if signature.result.is_none() => Trivial::Empty,
        Opcode::LdcI4 => constant(Value::int(first.operand as i32))?,
        Opcode::LdcI8 => constant(Value::constant(Kind::I64, first.operand as u64))?,
        Opcode::Ldnull if matches!(signature.result?.storage, Storage::Scalar(Scalar::Object)) => {
            constant(Value::NULL)?
        }
        Opcode::Call if returns_at(first.next) => {
            let inner = scope.resolve_method(first.token(), method.context()).ok()?;
            match crate::intrinsics::constant_result(inner, method) {
                Some(value) => constant(value)?,
                None if inner.is_open() || !inner.signature().ok()?.parameters.is_empty() => return None,
                None => match classify(inner, forwarding.checked_sub(1)?)? {
                    Trivial::Constant(value) => constant(value)?,
                    _ => return None,
                },
            }
        }
        Opcode::Ldarg if first.operand == 0 && signature.has_this && signature.parameters.len() == 1 => {
            let load = second.filter(|load| load.opcode == Opcode::Ldfld && returns_at(load.next))?;
            let field = scope.resolve_field(load.token(), method.context()).ok()?;
            (!field.is_static() && field.ty == signature.result?.ty).then_some(Trivial::Getter(field))?
        }
        _ => return None,
    };
    (!must_initialize_owner(method).ok()?).then_some(trivial)
}
