//! Stack traces, in the form that the overlay reads.
//!
//! A trace is an `nint[]` of entries, or an `object[]`: an earlier trace or null, the `nint[]` that follows it, and the
//! anchors that keep its collectible methods alive. None ever changes, so a filter or a rethrow adds its frames without copying those before them.

use crate::gc;
use crate::objects::{self, ObjectExt};
use crate::stack::{self, ManagedFrame, Reach};
use crate::state::Thread;
use crate::support::{FromBits, Outcome, ToBits, publish};
use cilica_base::layout::ELEMENTS_OFFSET;
use cilica_heap::Object;
use cilica_types::{Known, Method};
use core::mem::MaybeUninit;

/// The most entries that wait to be added to a trace.
const PENDING_ENTRIES: usize = 32;

/// A method and an IL offset. One with no method marks where the exception was captured and thrown again.
type Entry = [usize; 2];

fn entry_of(frame: ManagedFrame) -> Entry {
    [frame.code.method.to_bits() as usize, frame.position().il_offset as usize]
}

#[derive(Clone, Copy)]
struct Trace(Object);

impl Trace {
    fn part(self, index: u32) -> Option<Object> {
        let is_pair = !self.0.shape().element_references.is_empty();
        is_pair.then(|| self.0.reference(ELEMENTS_OFFSET + 8 * index))?
    }

    fn earlier(self) -> Option<Self> {
        self.part(0).map(Self)
    }

    /// The entries that follow those of the earlier trace.
    fn latest_entries(&self) -> &[Entry] {
        // SAFETY: that is an array of native integers, and nothing writes to it.
        unsafe { self.part(1).unwrap_or(self.0).elements::<usize>() }.as_chunks().0
    }

    fn and_earlier(self) -> impl Iterator<Item = Self> {
        core::iter::successors(Some(self), |trace| trace.earlier())
    }

    /// Visits the entries of the latest `parts` arrays, oldest first. Halving needs no memory, and little stack.
    fn visit(self, parts: usize, visit: &mut dyn FnMut(Entry)) {
        if parts == 1 {
            return self.latest_entries().iter().copied().for_each(visit);
        }
        let later = parts / 2;
        self.and_earlier().nth(later).into_iter().for_each(|earlier| earlier.visit(parts - later, visit));
        self.visit(later, visit);
    }
}

/// Adds the frames of one first pass to the exception's trace.
pub(crate) struct Recorder<'t> {
    thread: &'t Thread,
    exception: Object,
    pending: [MaybeUninit<Entry>; PENDING_ENTRIES],
    pending_count: usize,
    is_at_first_frame: bool,
    /// For want of memory, the exception goes on with the trace that it has.
    has_given_up: bool,
}

impl<'t> Recorder<'t> {
    pub fn new(thread: &'t Thread, exception: Object) -> Self {
        let pending = [const { MaybeUninit::uninit() }; PENDING_ENTRIES];
        Self { thread, exception, pending, pending_count: 0, is_at_first_frame: true, has_given_up: false }
    }

    #[inline]
    pub fn add(&mut self, frame: ManagedFrame) {
        if self.pending_count == PENDING_ENTRIES {
            self.flush();
        }
        self.pending[self.pending_count].write(entry_of(frame));
        self.pending_count += 1;
    }

    /// Makes the trace show every frame so far.
    pub fn flush(&mut self) {
        self.has_given_up = self.has_given_up || self.append_pending().is_err();
        (self.pending_count, self.is_at_first_frame) = (0, false);
    }

    fn append_pending(&self) -> Outcome<()> {
        let (thread, offset) = (self.thread, trace_offset(self.thread)?);
        // SAFETY: `add` has written that many.
        let pending = unsafe { self.pending[..self.pending_count].assume_init_ref() };
        let earlier = self.exception.reference(offset).map(Trace);
        // `throw;` is in the frame that caught the exception, which the trace already ends with.
        let last_method = earlier.and_then(|trace| Some(trace.latest_entries().last()?[0]));
        let is_repeated = self.is_at_first_frame && last_method == pending.first().map(|entry| entry[0]);
        let Some(entries @ [_, ..]) = pending.get(usize::from(is_repeated)..) else {
            return Ok(());
        };
        let mut trace = new_entries(thread, entries.len(), |added| added.copy_from_slice(entries))?;
        // SAFETY: each is the method of a frame that is still on the stack.
        let methods = entries.iter().filter_map(|entry| unsafe { Option::<Method>::from_bits(entry[0] as u64) });
        let methods = methods.take(if gc::has_loaders(thread.vm) { usize::MAX } else { 0 });
        let anchors = methods.filter_map(|method| gc::anchor_of(method.loader));
        let length = 2 + anchors.clone().count() as i64;
        if earlier.is_some() || length > 2 {
            let pair = objects::new_array(thread, thread.vm.universe.known(Known::Object)?.vector()?.class()?, length)?;
            anchors.zip(2..).for_each(|(anchor, index)| objects::set_element(thread, pair, index, Some(anchor)));
            objects::set_element(thread, pair, 0, earlier.map(|trace| trace.0));
            objects::set_element(thread, pair, 1, Some(trace));
            trace = pair;
        }
        objects::set_reference(thread, self.exception, offset, Some(trace));
        Ok(())
    }
}

pub(crate) fn trace_offset(thread: &Thread) -> Outcome<u32> {
    let find = || Ok(thread.vm.universe.known(Known::Exception)?.find_field("_stackTrace")?.offset()? as usize);
    Ok(publish(&thread.vm.hooks.trace_offset, find)? as u32)
}

fn new_entries(thread: &Thread, count: usize, fill: impl FnOnce(&mut [Entry])) -> Outcome<Object> {
    let array =
        objects::new_array(thread, thread.vm.universe.known(Known::IntPtr)?.vector()?.class()?, 2 * count as i64)?;
    // SAFETY: the array is new, and of native integers.
    fill(unsafe { array.elements::<usize>() }.as_chunks_mut().0);
    Ok(array)
}

/// The whole stack, as one array of entries.
pub(crate) fn current_trace(thread: &Thread) -> Outcome<Object> {
    let mut depth = 0;
    stack::each_frame(thread, Reach::WholeStack, |_| depth += 1);
    new_entries(thread, depth, |entries| {
        let mut entries = entries.iter_mut();
        stack::each_frame(thread, Reach::WholeStack, |frame| {
            entries.next().into_iter().for_each(|it| *it = entry_of(frame))
        });
    })
}

/// Visits each method of an exception's trace, with its IL offset. It allocates nothing.
pub(crate) fn each_trace_entry(thread: &Thread, exception: Object, mut visit: impl FnMut(Method, u32)) {
    let Some(trace) = trace_offset(thread).ok().and_then(|offset| exception.reference(offset)).map(Trace) else {
        return;
    };
    trace.visit(trace.and_earlier().count(), &mut |[method, il_offset]| {
        // SAFETY: a trace's methods are descriptors or null.
        if let Some(method) = unsafe { Option::<Method>::from_bits(method as u64) } {
            visit(method, il_offset as u32);
        }
    });
}
