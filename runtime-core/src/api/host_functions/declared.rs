//! An import's parameters, as a closure's are compared with them.

use cilica_types::{Form, Loaded, Method, Ty, Typed};

/// The attributes by which C# marks `in` and `ref readonly`. The signature says only `ref`.
const READ_ONLY_MARKS: [&str; 2] = ["IsReadOnlyAttribute", "RequiresLocationAttribute"];

/// Those that are still to be matched.
#[derive(Clone, Copy)]
pub(crate) struct Parameters {
    pub(super) types: &'static [Typed],
    /// A bit for each that is marked so, the first lowest.
    read_only: u32,
}

impl Parameters {
    pub(super) fn of(method: Method) -> Loaded<Self> {
        let (assembly, mut read_only) = (&method.module.assembly, 0);
        for id in assembly.params_of(method.row)? {
            // The result is number 0.
            let Some(index) = assembly.row(id)?.sequence().checked_sub(1) else { continue };
            for mark in READ_ONLY_MARKS {
                if assembly.find_attribute(id.into(), "System.Runtime.CompilerServices", mark)?.is_some() {
                    read_only |= 1_u32.checked_shl(index.into()).unwrap_or(0);
                }
            }
        }
        Ok(Self { types: method.signature()?.parameters, read_only })
    }

    pub(super) fn skip(self, count: usize) -> Option<Self> {
        Some(Self { types: self.types.get(count..)?, read_only: self.read_only >> count })
    }

    pub(super) fn first(self) -> Option<Ty> {
        Some(self.types.first()?.ty)
    }

    pub(super) fn has_read_only(self) -> bool {
        self.read_only != 0
    }

    /// `T`, if the first is `in T` or `ref readonly T`.
    pub(super) fn read_only_target(self) -> Option<Ty> {
        match self.first()?.form {
            Form::ByRef(target) if self.read_only & 1 != 0 => Some(target),
            _ => None,
        }
    }
}
