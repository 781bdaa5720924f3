//! What can be told about a method from its CIL, without the cost of lowering it.

use cilica_lower::{Call, Target};
use cilica_metadata::cil::{Instruction, Opcode};
use cilica_types::{Method, Role};

const THROW: u8 = 0x7A;

/// Empty for a method that has none of its own.
pub(super) fn cil_of(method: Method) -> &'static [u8] {
    let body = (method.role == Role::Declared).then(|| method.body().ok()?).flatten();
    body.map_or(&[], |(_, body)| body.code)
}

/// Whether the call is to a method that does nothing but throw, as the class library's throw helpers do.
pub(super) fn never_returns(call: &Call) -> bool {
    let Target::Direct(method) = call.target else { return false };
    let code = if call.result.is_none() && method.is_static() { cil_of(method) } else { &[] };
    if code.last() != Some(&THROW) {
        return false;
    }
    let mut offset = 0;
    while (offset as usize) < code.len() {
        match Instruction::decode(code, offset) {
            Ok(instruction) if !matches!(instruction.opcode, Opcode::Ret | Opcode::Jmp) => offset = instruction.next,
            _ => return false,
        }
    }
    true
}
