//! Where a tail call's arguments wait while the caller's frame is released.

use super::interpreted::Frame;
use crate::support::{Arguments, Invocation, Scratch, copy_plain};
use cilica_base::{Fallible, Platform};
use cilica_heap::Roots;
use cilica_lower::Call;
use cilica_types::{Method, Storage};
use core::cell::Cell;

/// A word for each argument, then the bytes of those that are structs. The callee copies them before it can make
/// a tail call of its own.
pub(crate) struct TailCall {
    block: Scratch,
    /// The callee, and the place of the result that it takes over.
    target: Cell<Option<(Method, *mut u8)>>,
    set_aside: Cell<*const SetAside>,
}

/// Arguments that still wait while other managed code runs.
struct SetAside {
    block: Scratch,
    earlier: *const SetAside,
}

impl TailCall {
    pub fn new(platform: &'static dyn Platform) -> Self {
        Self { block: Scratch::new(platform), target: Cell::new(None), set_aside: Cell::new(core::ptr::null()) }
    }

    /// # Safety
    /// The frame is at this call, which reaches `target`.
    pub unsafe fn prepare(&self, frame: &Frame, call: &Call, target: Method) -> Fallible<()> {
        let parameters = call.signature.parameters;
        let extra =
            |storage| if let Storage::Struct(layout) = storage { layout.size.next_multiple_of(8) as usize } else { 0 };
        let block = self.block.reserve(parameters.iter().map(|parameter| 8 + extra(parameter.storage)).sum())?;
        // SAFETY: the block has room for what was just added up, and the arguments are live.
        unsafe {
            let mut free = block.add(8 * parameters.len());
            for (index, (parameter, &register)) in parameters.iter().zip(call.arguments).enumerate() {
                let mut value = frame.get(register);
                if let Storage::Struct(layout) = parameter.storage {
                    copy_plain(free as u64, value, layout.size);
                    value = free as u64;
                    free = free.add(extra(parameter.storage));
                }
                block.cast::<u64>().add(index).write(value);
            }
        }
        self.target.set(Some((target, frame.result)));
        Ok(())
    }

    pub fn take(&self) -> Invocation<'_> {
        let (target, result) = self.target.take().expect("a tail call was prepared");
        let arguments = Arguments::from_registers(self.block.contents().start as *const u64, &[]);
        // SAFETY: `prepare` copied the call's arguments, and lowering has checked that its result is the caller's.
        unsafe { Invocation::new(target, arguments, result) }
    }

    /// Lets `work` run managed code before the callee has copied its arguments.
    pub fn setting_aside<T>(&self, work: impl FnOnce() -> T) -> T {
        let set_aside = SetAside { block: self.block.take(), earlier: self.set_aside.get() };
        self.set_aside.set(&set_aside);
        let result = work();
        self.set_aside.set(set_aside.earlier);
        self.block.swap(&set_aside.block);
        result
    }

    pub fn scan_set_aside(&self, roots: &mut Roots<'_, '_>) {
        let mut next = self.set_aside.get();
        // SAFETY: a record is linked only while it exists, and that much of its block is in use.
        unsafe {
            while let Some(set_aside) = next.as_ref() {
                roots.range(set_aside.block.contents());
                next = set_aside.earlier;
            }
        }
    }

    pub fn scan(&self, roots: &mut Roots<'_, '_>) {
        roots.word(self.target.get().map_or(0, |(method, _)| core::ptr::from_ref(method) as usize));
        // SAFETY: that much of the block is in use.
        unsafe { roots.range(self.block.contents()) };
    }
}
