//! The instructions that allocate, test types and use statics.

use super::cursor::{Cursor, Exit, Handler, Instruction};
use super::{arithmetic, control};
use crate::objects::{self, ObjectExt};
use crate::state::Thread;
use crate::support::ToBits;
use cilica_base::layout::FIELDS_OFFSET;
use cilica_heap::Object;
use cilica_lower::{Count, Op, Reg, Symbol};
use cilica_types::{Class, Known, Ty, TypeState};
use core::hint::unreachable_unchecked;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Acquire;

pub(super) fn symbol(op: &'static Op, to: Reg, symbol: Symbol) -> Option<Instruction> {
    if let Some(constant) = objects::known_address(symbol).and_then(|address| arithmetic::constant(to, address as u64))
    {
        return Some(constant);
    }
    let handler = handler!(|cursor| {
        let Op::Symbol { to, symbol: &symbol } = *cursor.op() else { unreachable_unchecked() };
        cursor.assign(to, or_decline!(objects::known_address(symbol)) as u64)
    });
    Some(Instruction::with_op(handler, op))
}

pub(super) fn init_class(ty: Ty) -> Option<Instruction> {
    if ty.state.initialization.load(Acquire) == TypeState::INITIALIZED {
        return Some(control::nothing());
    }
    let handler = handler!(|cursor| {
        let word = &*(cursor.wide() as *const AtomicUsize);
        or_decline!((word.load(Acquire) == TypeState::INITIALIZED).then_some(()));
        cursor.skip(1)
    });
    Instruction::with_wide(handler, Reg(0), (&raw const ty.state.initialization) as u64)
}

/// The answer of a type test, if the class's tables have it.
#[inline(always)]
fn test(object: Object, ty: Ty) -> Option<bool> {
    #[inline(never)]
    fn search(class: &'static Class, ty: Ty) -> Option<bool> {
        class.quick_test(ty).ok()?.filter(|&answer| answer || !class.casts_dynamically)
    }
    if object.class().ty == ty { Some(true) } else { search(object.class(), ty) }
}

/// The operations whose handlers read them where they are.
pub(super) fn in_place(op: &'static Op) -> Option<Instruction> {
    macro_rules! handlers {
        ($cursor:ident; $($variant:ident { $($fields:tt)* } => $body:expr,)*) => {
            match op {
                $(Op::$variant { .. } => handler!(|$cursor| {
                    let Op::$variant { $($fields)* } = *$cursor.op() else { unreachable_unchecked() };
                    $body
                }),)*
                _ => return None,
            }
        };
    }
    let handler = handlers! { cursor;
        New { to, ty } => cursor.assign(to, or_decline!(objects::new_object_in_region(cursor.thread, ty)).to_bits()),
        NewArray { to, ty, length } => {
            let array = objects::new_array_in_region(cursor.thread, ty, cursor.get(length));
            cursor.assign(to, or_decline!(array).to_bits())
        },
        ClassOf { to, object } => cursor.assign(to, or_decline!(cursor.object(object)).class().to_bits()),
        TypeObjectOf { to, object } => {
            let symbol = Symbol::TypeObject(or_decline!(cursor.object(object)).class().ty);
            cursor.assign(to, or_decline!(objects::known_address(symbol)) as u64)
        },
        IsInstance { to, object, test: site } => {
            let (result, count) = match cursor.object(object) {
                Some(object) => (if or_decline!(test(object, site.ty)) { object.to_bits() } else { 0 }, &site.objects),
                None => (0, &site.nulls),
            };
            count.bump();
            cursor.assign(to, result)
        },
        CheckCast { object, ty } => {
            or_decline!(cursor.object(object).is_none_or(|object| test(object, ty) == Some(true)).then_some(()));
            cursor.skip(1)
        },
        CheckStore { array, value } => {
            if let (Some(array), Some(value)) = (cursor.object(array), cursor.object(value)) {
                let element = or_decline!(array.class().element);
                or_decline!((element.is(Known::Object) || test(value, element) == Some(true)).then_some(()));
            }
            cursor.skip(1)
        },
        Unbox { to, object, ty } => {
            let object = or_decline!(cursor.object(object).filter(|object| object.class().ty == ty));
            cursor.assign(to, object.to_bits() + u64::from(FIELDS_OFFSET))
        },
        ThreadStatics { to, ty } => {
            cursor.assign(to, or_decline!(objects::existing_thread_statics(cursor.thread, ty)).to_bits())
        },
    };
    Some(Instruction::with_op(handler, op))
}
