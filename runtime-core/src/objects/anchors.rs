//! The objects that collectible loaders live as long as, which are of the overlay's class `Loader`.

use super::allocation::new_object;
use crate::gc;
use crate::state::{HAS_DYNAMIC_CODE, Thread};
use crate::support::Outcome;
use cilica_base::layout::FIELDS_OFFSET;
use cilica_heap::Object;
use cilica_types::{DynamicCode, Fault, LoadError, Loader};

/// The class has an explicit layout: the heap's list of what the anchor keeps, and then this.
const LOADER_OFFSET: usize = FIELDS_OFFSET as usize + 8;

/// Makes a collectible loader, and gives its anchor.
pub(crate) fn new_anchor(thread: &Thread) -> Outcome<Object> {
    let vm = thread.vm;
    if !HAS_DYNAMIC_CODE || vm.universe.dynamic_code() == DynamicCode::Unsupported {
        let reason = &"Unloading needs the feature `dynamic-code`, and a mode other than `aot-only`.";
        return Err(LoadError::Described(Fault::PlatformNotSupported, reason).into());
    }
    gc::unload_if_due(thread)?;
    let anchor = new_object(thread, vm.universe.overlay()?.find_definition("Cilica", "Loader")?.ty()?.class()?)?;
    // SAFETY: the object is new, and has those two fields.
    unsafe {
        let loader = gc::with_room(thread, || Ok(gc::create_loader(vm, anchor)?))?;
        anchor.field::<Loader>(LOADER_OFFSET).write(loader);
    }
    Ok(anchor)
}

/// # Safety
/// The object came from [`new_anchor`].
pub(crate) unsafe fn loader_of_anchor(anchor: Object) -> Loader {
    // SAFETY: `new_anchor` wrote it, and it lives as long as its anchor.
    unsafe { anchor.field::<Loader>(LOADER_OFFSET).read() }
}
