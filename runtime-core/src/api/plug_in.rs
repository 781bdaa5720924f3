//! Plug-ins that a host can unload.

use super::{Arguments, Assembly, Context, Function, Object, Returned};
use crate::state::Thread;
use crate::support::{Error, Outcome};
use crate::{exec, gc, objects, stack, threads};
use cilica_types::Visibility;

/// Each round of finalizers may let go of more of the plug-in's objects.
const MOST_COLLECTIONS: usize = 8;

/// A plug-in that [`Context::load_collectible`] has added. It stays loaded while this exists.
///
/// Once this is dropped, the first collection that finds none of its objects, types, delegates or frames unloads it.
pub struct PlugIn<'r> {
    assembly: Assembly<'r>,
    anchor: Object<'r>,
}

impl<'r> PlugIn<'r> {
    pub(super) fn load(context: &Context<'r>, bytes: &[u8]) -> Result<Self, Error> {
        let vm = context.thread().vm;
        let anchor = context.enter(|thread| Ok(Object::new(vm, objects::new_anchor(thread)?)?))?;
        // SAFETY: it is an anchor.
        let loader = unsafe { objects::loader_of_anchor(anchor.target()) };
        let module = vm.universe.load_into(loader, Visibility::Unlisted, bytes, None).map_err(Error::loading)?;
        context.enter(|thread| exec::initialize(thread, module.global_type()?))?;
        Ok(Self { assembly: Assembly { vm, module }, anchor })
    }

    /// Its simple name.
    pub fn name(&self) -> &str {
        self.assembly.name()
    }

    /// As [`Context::function`], but looking in this assembly first.
    pub fn function<P: Arguments, R: Returned>(&self, name: &str) -> Result<Function<P, R>, Error> {
        self.assembly.function(name)
    }

    /// Lets go of the plug-in and collects garbage, and returns whether its types, code and statics are then gone.
    ///
    /// They stay while the host or the guest holds one of its objects or a thread runs in it, and go with a later
    /// collection.
    pub fn unload(self, context: &Context<'r>) -> Result<bool, Error> {
        context.require_stamp(self.assembly.vm.embedding.stamp)?;
        let (index, serial) = (self.assembly.module.index, self.assembly.module.loader.serial);
        drop(self.anchor);
        context.enter(|thread| {
            // SAFETY: the host's objects are all in handles.
            unsafe { stack::holding_only(thread, 0, || collect_until_gone(thread, index, serial)) }
        })
    }
}

impl core::fmt::Debug for PlugIn<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "PlugIn({})", self.name())
    }
}

fn collect_until_gone(thread: &Thread, index: u32, serial: u64) -> Outcome<bool> {
    for _ in 0..MOST_COLLECTIONS {
        gc::collect_and_unload(thread)?;
        if !thread.vm.universe.module(index).is_ok_and(|module| module.loader.serial == serial) {
            return Ok(true);
        }
        threads::wait_for_finalizers(thread)?;
    }
    Ok(false)
}
