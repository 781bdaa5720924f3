//! One number for all the declarations.

use crate::types::Spelling;
use crate::{Constant, ENUMS, Enum, Signature, hooks, layout, natives};

/// It covers the descriptions of functions and enums too. So a change of meaning alone is noticed, once it is written down.
pub const HASH: Hash = {
    let mut hash = Hash(0xcbf2_9ce4_8422_2325);
    macro_rules! each {
        ($list:expr, |$item:pat_param| $body:expr) => {
            let mut rest = $list;
            while let [$item, others @ ..] = rest {
                $body;
                rest = others;
            }
        };
    }
    each!([natives::SIGNATURES, hooks::SIGNATURES].as_slice(), |list| {
        each!(*list, |Signature { name, doc, parameters, result }| {
            hash = hash.with(name).with(doc).with_spelling(result);
            each!(*parameters, |(_, spelling)| hash = hash.with_spelling(spelling));
        });
    });
    each!(hooks::LOWERED_SIGNATURES, |text| hash = hash.with(text));
    each!(hooks::INTRINSICS, |(_, text)| hash = hash.with(text));
    each!(ENUMS, |Enum { name, doc, is_flags, members }| {
        hash = hash.with(name).with(doc).with_number(*is_flags as u64);
        each!(*members, |member| hash = hash.with(member));
    });
    each!(layout::CONSTANTS, |Constant { name, value }| hash = hash.with(name).with_number(*value as u64));
    hash
};

/// FNV-1a, at compile time.
#[derive(Clone, Copy)]
pub struct Hash(u64);

impl Hash {
    pub const fn with(mut self, text: &str) -> Self {
        let mut rest = text.as_bytes();
        while let [byte, others @ ..] = rest {
            self = self.with_number(*byte as u64);
            rest = others;
        }
        self.with_number(text.len() as u64)
    }

    const fn with_number(self, number: u64) -> Self {
        Self((self.0 ^ number).wrapping_mul(0x100_0000_01b3))
    }

    const fn with_spelling(self, spelling: &Spelling) -> Self {
        self.with(spelling.declared).with(spelling.csharp).with_number(spelling.is_nullable as u64)
    }

    pub const fn get(self) -> u64 {
        self.0
    }
}
