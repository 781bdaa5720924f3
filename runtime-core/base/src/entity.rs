//! Typed 32-bit ids, and the tables that they index.

use crate::{Arena, Fallible, Vec};
use core::marker::PhantomData;
use core::ops::{Index, IndexMut};

pub trait Entity: Copy + Eq {
    fn from_index(index: usize) -> Self;
    fn index(self) -> usize;
}

/// Declares an id type that prints as its prefix and number: `entity!(pub Block, "b");`.
#[macro_export]
macro_rules! entity {
    ($(#[$attribute:meta])* $visibility:vis $name:ident, $prefix:literal) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(pub u32);

        impl $crate::Entity for $name {
            #[inline]
            fn from_index(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl core::fmt::Display for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }

        impl core::fmt::Debug for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                core::fmt::Display::fmt(self, f)
            }
        }
    };
}

pub struct Table<'a, K, V> {
    rows: Vec<'a, V>,
    key: PhantomData<K>,
}

impl<'a, K: Entity, V> Table<'a, K, V> {
    pub fn new(arena: &'a Arena<'a>) -> Self {
        Self { rows: Vec::new(arena), key: PhantomData }
    }

    /// A side table with `len` equal rows.
    pub fn filled(arena: &'a Arena<'a>, len: usize, value: V) -> Fallible<Self>
    where
        V: Clone,
    {
        Ok(Self { rows: Vec::collect(arena, core::iter::repeat_n(value, len))?, key: PhantomData })
    }

    pub fn push(&mut self, row: V) -> Fallible<K> {
        self.rows.push(row)?;
        Ok(K::from_index(self.rows.len() - 1))
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = K> + use<K, V> {
        (0..self.rows.len()).map(K::from_index)
    }

    pub fn rows(&self) -> &[V] {
        &self.rows
    }

    pub fn rows_mut(&mut self) -> &mut Vec<'a, V> {
        &mut self.rows
    }
}

impl<K: Entity, V> Index<K> for Table<'_, K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        &self.rows[key.index()]
    }
}

impl<K: Entity, V> IndexMut<K> for Table<'_, K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        &mut self.rows[key.index()]
    }
}
