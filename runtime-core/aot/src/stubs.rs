//! The numbers of the ways into the runtime.

use cilica_codegen::Stub;
use cilica_jit::ir::Helper;
use cilica_types::Fault;

pub fn word_from_stub(stub: Stub) -> u32 {
    match stub {
        Stub::Call(helper) => (helper as u32) << 8,
        Stub::Slow(helper) => (helper as u32) << 8 | 1,
        Stub::Throw(fault) => (fault as u32) << 8 | 2,
        Stub::Poll => 3,
        Stub::CheckStack => 4,
        Stub::Deoptimize => 5,
        Stub::DeoptimizeOnReturn => 6,
    }
}

/// Precompiled code never deoptimizes, so those two stubs give `None`.
pub fn stub_from_word(word: u32) -> Option<Stub> {
    let helper = || Helper::ALL.get(word as usize >> 8).copied();
    Some(match word & 0xFF {
        0 => Stub::Call(helper()?),
        1 => Stub::Slow(helper()?),
        2 => Stub::Throw(*Fault::ALL.get(word as usize >> 8)?),
        3 => Stub::Poll,
        4 => Stub::CheckStack,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_stub_comes_back_from_its_word() {
        let helpers = Helper::ALL.iter().flat_map(|&helper| [Stub::Call(helper), Stub::Slow(helper)]);
        for stub in
            helpers.chain(Fault::ALL.iter().map(|&fault| Stub::Throw(fault))).chain([Stub::Poll, Stub::CheckStack])
        {
            assert_eq!(stub_from_word(word_from_stub(stub)), Some(stub));
        }
    }
}
