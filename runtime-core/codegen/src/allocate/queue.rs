//! A priority queue that is filled once and seldom added to.

use cilica_base::{Arena, Fallible, Vec};

pub struct Queue<'s> {
    /// Ascending.
    initial: Vec<'s, u64>,
    /// A binary heap.
    added: Vec<'s, u64>,
}

impl<'s> Queue<'s> {
    pub fn new(mut initial: Vec<'s, u64>, arena: &'s Arena<'s>) -> Self {
        initial.sort_unstable();
        Self { initial, added: Vec::new(arena) }
    }

    pub fn push(&mut self, key: u64) -> Fallible<()> {
        let mut index = self.added.len();
        self.added.push(key)?;
        while index > 0 && self.added[(index - 1) / 2] < key {
            self.added.swap(index, (index - 1) / 2);
            index = (index - 1) / 2;
        }
        Ok(())
    }

    /// Takes the greatest key.
    pub fn pop(&mut self) -> Option<u64> {
        if self.initial.last() >= self.added.first() {
            return self.initial.pop();
        }
        let (greatest, mut index) = (self.added.swap_remove(0), 0);
        loop {
            let child = 2 * index + if self.added.get(2 * index + 2) > self.added.get(2 * index + 1) { 2 } else { 1 };
            if self.added.get(child) <= self.added.get(index) {
                return Some(greatest);
            }
            self.added.swap(index, child);
            index = child;
        }
    }
}
