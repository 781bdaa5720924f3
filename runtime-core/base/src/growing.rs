//! Collections in permanent memory that only grow, and never move what they hold.

use crate::{Fallible, Lock, OnceRef, Permanent};

const FIRST_SEGMENT: usize = 8;

/// An array of cells that is read with no lock. Each segment is twice as long as the one before.
pub struct SegmentedArray<T: Sync + 'static>(OnceRef<Segment<T>>);

struct Segment<T: Sync + 'static> {
    cells: &'static [OnceRef<T>],
    next: OnceRef<Segment<T>>,
}

impl<T: Sync> Default for SegmentedArray<T> {
    fn default() -> Self {
        Self(OnceRef::new())
    }
}

impl<T: Sync> SegmentedArray<T> {
    fn segments(&self) -> impl Iterator<Item = &'static Segment<T>> + use<T> {
        core::iter::successors(self.0.get(), |segment| segment.next.get())
    }

    pub fn get(&self, mut index: usize) -> Option<&'static T> {
        let mut segment = self.0.get()?;
        while index >= segment.cells.len() {
            (index, segment) = (index - segment.cells.len(), segment.next.get()?);
        }
        segment.cells[index].get()
    }

    /// The cell at this index, which is added if the array is too short.
    pub fn cell(&self, memory: &Permanent, mut index: usize) -> Fallible<&'static OnceRef<T>> {
        let (mut link, mut length) = (&self.0, FIRST_SEGMENT);
        loop {
            let segment = link.get_or_try(|| {
                let cells = memory.slice_with(length, |_| OnceRef::new())?;
                memory.alloc(Segment { cells, next: OnceRef::new() }).map(|segment| &*segment)
            })?;
            match segment.cells.get(index) {
                Some(cell) => return Ok(cell),
                None => (link, index, length) = (&segment.next, index - length, 2 * length),
            }
        }
    }

    /// Every cell so far, by index.
    pub fn cells(&self) -> impl Iterator<Item = &'static OnceRef<T>> + use<T> {
        self.segments().flat_map(|segment| segment.cells)
    }
}

/// A linked list, with the latest value first.
pub struct Chain<T: 'static>(Lock<'static, Option<&'static Node<T>>>);

struct Node<T: 'static> {
    value: T,
    next: Option<&'static Node<T>>,
}

impl<T> Default for Chain<T> {
    fn default() -> Self {
        Self(Lock::new(None))
    }
}

impl<T> Chain<T> {
    pub fn push(&self, memory: &Permanent, value: T) -> Fallible<&'static T> {
        let node = memory.alloc(Node { value, next: None })?;
        let mut head = self.0.lock();
        node.next = *head;
        Ok(&head.insert(node).value)
    }

    pub fn iter(&self) -> impl Iterator<Item = &'static T> + use<T> {
        core::iter::successors(*self.0.lock(), |node| node.next).map(|node| &node.value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_keep_their_indices_across_segments() {
        let (memory, array) = (Permanent::leaked(), SegmentedArray::<usize>::default());
        for index in (0..1000).rev().step_by(3) {
            array.cell(memory, index).unwrap().set(memory.alloc(index).unwrap());
        }
        for index in 0..2000 {
            assert_eq!(array.get(index).copied(), Some(index).filter(|index| index % 3 == 0 && *index < 1000));
        }
        assert!(array.cells().zip(0..).all(|(cell, index)| cell.get() == array.get(index)));
    }
}
