//! Handles to managed objects. They work on a thread that is blocked, or not attached at all, as they pin their objects.

use super::Plain;
use super::plain::is_plain;
use crate::exec;
use crate::objects::{ObjectExt, Utf16};
use crate::state::{Thread, Vm};
use crate::support::{Error, Outcome};
use cilica_base::Fallible;
use cilica_heap::{Handle, HandleKind};
use cilica_types::{Fault, Form};
use core::fmt;

/// A managed object, which lives at least as long as this handle. Two handles are equal if it is the same object.
pub struct Object<'r> {
    vm: &'r Vm,
    handle: Handle,
}

// SAFETY: the heap's handles are for any thread, and the `Vm` is shared by all.
unsafe impl Send for Object<'_> {}
// SAFETY: as above.
unsafe impl Sync for Object<'_> {}

fn target_of(handle: Handle) -> cilica_heap::Object {
    handle.target().expect("a host's handle is strong and never null")
}

fn require_own(thread: &Thread, stamp: u64) -> Outcome<()> {
    if stamp == thread.vm.embedding.stamp {
        return Ok(());
    }
    Err(exec::fault_with(thread, Fault::Argument, format_args!("The host passed an object of another runtime.")))
}

impl<'r> Object<'r> {
    pub(super) fn new(vm: &'r Vm, target: cilica_heap::Object) -> Fallible<Self> {
        Ok(Self { vm, handle: vm.heap.new_handle(HandleKind::Pinned, Some(target))? })
    }

    pub(super) fn target(&self) -> cilica_heap::Object {
        target_of(self.handle)
    }

    pub(super) fn target_for(&self, thread: &Thread) -> Outcome<cilica_heap::Object> {
        require_own(thread, self.vm.embedding.stamp).map(|()| self.target())
    }

    /// The full name of its class, as `GetType().ToString()` gives it.
    pub fn type_name(&self) -> impl fmt::Display + 'r {
        let ty = self.target().class().ty;
        // The name may outlive this handle, and a collectible class may not.
        let copy = ty.loader.is_collectible().then(|| Self::new(self.vm, self.target()));
        fmt::from_fn(move |f| if let Some(Err(error)) = &copy { write!(f, "({error})") } else { write!(f, "{ty}") })
    }

    /// Copies of its elements, if it is a `T[]`.
    pub fn elements<T: Plain>(&self) -> Option<impl ExactSizeIterator<Item = T> + '_> {
        let array = self.target();
        matches!(array.class().ty.form, Form::Vector(element) if is_plain::<T>(element)).then(|| {
            let first = array.field::<T>(array.class().elements_offset() as usize);
            // SAFETY: `self` keeps the array alive, and whatever the guest stores meanwhile is a `T`.
            (0..array.length() as usize).map(move |index| unsafe { first.add(index).read_unaligned() })
        })
    }

    /// A second handle, which does not borrow the runtime.
    pub fn keep(&self) -> Result<Kept, Error> {
        let handle = self.vm.heap.new_handle(HandleKind::Pinned, Some(self.target()))?;
        Ok(Kept { handle: Some(handle), stamp: self.vm.embedding.stamp })
    }
}

impl Drop for Object<'_> {
    fn drop(&mut self) {
        self.vm.heap.free_handle(self.handle);
    }
}

impl PartialEq for Object<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.target().address() == other.target().address()
    }
}

impl Eq for Object<'_> {}

impl fmt::Debug for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Object({})", self.type_name())
    }
}

/// A managed string, read in place. It prints as its text, and is an [`Object`] too.
pub struct Text<'r>(Object<'r>);

impl<'r> Text<'r> {
    /// The object is a string.
    pub(super) fn new(string: Object<'r>) -> Self {
        Self(string)
    }

    /// Its code units.
    pub fn utf16(&self) -> &[u16] {
        let string = self.0.target();
        let first = string.field(string.class().elements_offset() as usize);
        // SAFETY: `self` keeps the string alive, and strings never change.
        unsafe { core::slice::from_raw_parts(first, string.length() as usize) }
    }
}

impl<'r> core::ops::Deref for Text<'r> {
    type Target = Object<'r>;

    fn deref(&self) -> &Object<'r> {
        &self.0
    }
}

impl PartialEq<&str> for Text<'_> {
    fn eq(&self, other: &&str) -> bool {
        self.utf16().iter().copied().eq(other.encode_utf16())
    }
}

/// Half a surrogate pair prints as U+FFFD.
impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Utf16(self.utf16()).fmt(f)
    }
}

impl fmt::Debug for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{self}\"")
    }
}

/// A handle that borrows nothing, so a host function can store it for later or return it.
///
/// Its object lives until the handle is given to [`Context::release`](crate::Context::release), is passed or returned to
/// the guest by value, or the runtime is dropped. Dropping the handle alone does not free it.
#[must_use = "the object lives until this is released"]
pub struct Kept {
    /// Absent once it has been freed.
    handle: Option<Handle>,
    stamp: u64,
}

impl Kept {
    pub(super) fn target_for(&self, thread: &Thread) -> Outcome<cilica_heap::Object> {
        require_own(thread, self.stamp).map(|()| target_of(self.handle.expect("a freed handle has been consumed")))
    }

    /// Gives the object, and frees the handle.
    pub(super) fn take(&mut self, thread: &Thread) -> Outcome<cilica_heap::Object> {
        let target = self.target_for(thread)?;
        self.handle.take().inspect(|&handle| thread.vm.heap.free_handle(handle));
        Ok(target)
    }
}

impl fmt::Debug for Kept {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Kept")
    }
}
