//! A queue that is linked through its members, so that no operation needs memory or takes long.

use core::cell::Cell;

/// What can be on one queue at a time.
pub(crate) trait Linked: Copy {
    fn link(&self) -> &Cell<Option<Self>>;
}

pub(crate) struct Queue<T> {
    ends: Option<(T, T)>,
    len: usize,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { ends: None, len: 0 }
    }
}

impl<T: Linked> Queue<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn push(&mut self, member: T) {
        member.link().set(None);
        self.append(&mut Self { ends: Some((member, member)), len: 1 });
    }

    pub fn pop(&mut self) -> Option<T> {
        let (first, last) = self.ends?;
        self.ends = first.link().get().map(|next| (next, last));
        self.len -= 1;
        Some(first)
    }

    /// Moves all the members of `other` to the end.
    pub fn append(&mut self, other: &mut Self) {
        let Some((next, last)) = other.ends.take() else { return };
        let first = self.ends.map_or(next, |(first, before)| {
            before.link().set(Some(next));
            first
        });
        self.ends = Some((first, last));
        self.len += core::mem::take(&mut other.len);
    }

    pub fn iter(&self) -> impl Iterator<Item = T> + Clone + use<T> {
        core::iter::successors(self.ends.map(|(first, _)| first), |member| member.link().get())
    }
}
