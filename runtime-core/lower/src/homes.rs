//! How operations use homes: which of them they overwrite, and whose addresses they let out.

use crate::{Code, Home, Op, Reg, Target};
use cilica_types::Storage;

pub(crate) fn holds_pointers(storage: Storage) -> bool {
    !storage.references().is_empty() || storage.has_interior_pointers()
}

impl Home {
    /// Compiled code leaves a larger struct where it is, among the stack arguments or in the interpreter's frame.
    pub const LARGEST_MOVED: u32 = 128;
}

impl Code {
    /// The home whose address the register holds.
    pub fn home(&self, register: Reg) -> Option<&Home> {
        self.homes.binary_search_by_key(&register.0, |home| home.register.0).ok().map(|index| &self.homes[index])
    }

    /// Visits the registers whose values may be kept elsewhere. A home among them is *exposed*: it can be read without its
    /// register, at any time.
    pub fn for_each_escaping_register(&self, visit: &mut impl FnMut(Reg)) {
        let is_struct = |storage| matches!(storage, Storage::Struct(_));
        self.environment.into_iter().for_each(&mut *visit);
        for op in self.ops {
            match *op {
                Op::Load { .. } | Op::Copy { .. } | Op::Vector { .. } | Op::Zero { .. } | Op::NullCheck { .. } => {}
                Op::Store { value, .. } => visit(value),
                Op::Return { .. } if self.signature.result.is_some_and(|result| is_struct(result.storage)) => {}
                Op::Call(call) => {
                    let arguments = call.arguments.iter().zip(call.signature.parameters);
                    arguments.filter(|(_, it)| !is_struct(it.storage)).for_each(|(&register, _)| visit(register));
                    if let Target::Indirect(method) = call.target {
                        visit(method);
                    }
                }
                _ => op.for_each_use(&mut *visit),
            }
        }
    }
}

impl Op {
    /// The register that holds the first address which the operation writes, and how many bytes it writes there.
    #[inline]
    pub fn written_bytes(&self) -> Option<(Reg, u32)> {
        Some(match *self {
            Op::Copy { destination, layout, .. } => (destination, layout.size),
            Op::Vector { op, to, .. } if op.scalar_result().is_none() => (to, op.bytes()),
            Op::Zero { destination, size } => (destination, size),
            Op::Store { address, offset: 0, access, .. } => (address, access.scalar.size()),
            Op::Call(call) if self.def().is_none() => (call.result?, call.signature.result?.storage.size()),
            _ => return None,
        })
    }
}
