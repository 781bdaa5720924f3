//! Arrays, spans and the common collections as their elements. No code runs on the board, so this knows their fields.

use super::{Inspector, Named, Place, Value, Variable};
use anyhow::{Context, Result};
use cilica_debug::Member;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Collection {
    Array,
    Span,
    List,
    Stack,
    Queue,
    Set,
    Dictionary,
}

const COLLECTIONS: [(&str, Collection); 7] = [
    ("System.Span`1", Collection::Span),
    ("System.ReadOnlySpan`1", Collection::Span),
    ("System.Collections.Generic.List`1", Collection::List),
    ("System.Collections.Generic.Stack`1", Collection::Stack),
    ("System.Collections.Generic.Queue`1", Collection::Queue),
    ("System.Collections.Generic.HashSet`1", Collection::Set),
    ("System.Collections.Generic.Dictionary`2", Collection::Dictionary),
];

impl Inspector<'_> {
    pub(super) fn collection(&mut self, variable: &Variable) -> Result<Option<Collection>> {
        let Some(id) = variable.value.composite() else { return Ok(None) };
        let ty = self.ty(id)?;
        let known = COLLECTIONS.iter().find(|(name, _)| ty.is(name)).map(|&(_, collection)| collection);
        Ok(known.or((ty.rank > 0).then_some(Collection::Array)))
    }

    /// How many elements it has, if it is a collection.
    pub fn count(&mut self, variable: &Variable) -> Result<Option<u32>> {
        let Some(collection) = self.collection(variable)? else { return Ok(None) };
        Ok(Some(match (collection, &variable.value) {
            (Collection::Array, &Value::Object { length, .. }) => length.into(),
            (Collection::Span, _) => self.known_bits(variable, "_length")?,
            (Collection::Set | Collection::Dictionary, _) => {
                self.known_bits(variable, "_count")?.saturating_sub(self.known_bits(variable, "_freeCount")?)
            }
            _ => self.known_bits(variable, "_size")?,
        } as u32))
    }

    /// The length of each dimension of an array.
    pub fn dimensions(&mut self, array: &Variable) -> Result<Vec<u32>> {
        let Value::Object { ty, length, .. } = array.value else { return Ok(Vec::new()) };
        match self.ty(ty)?.rank {
            0 => Ok(Vec::new()),
            1 => Ok(vec![length]),
            rank => {
                let lengths = self.read((0..rank).map(|index| array.part(Member::Dimension { index })).collect())?;
                Ok(lengths
                    .iter()
                    .map(|it| if let Value::Bits { bits, .. } = it.value { bits as u32 } else { 0 })
                    .collect())
            }
        }
    }

    /// In the order in which the collection enumerates them. A dictionary's values go by their keys.
    pub fn elements(&mut self, variable: &Variable, page: Range<u32>) -> Result<Option<Vec<Named>>> {
        let Some((collection, count)) = self.collection(variable)?.zip(self.count(variable)?) else { return Ok(None) };
        let page = page.start.min(count)..page.end.min(count);
        let element = |holder: &Variable, index| holder.part(Member::Element { index });
        let places: Vec<_> = match collection {
            _ if page.is_empty() => Vec::new(),
            Collection::Array | Collection::Span => page.clone().map(|index| element(variable, index)).collect(),
            Collection::List => {
                let items = self.known_field(variable, "_items")?;
                page.clone().map(|index| element(&items, index)).collect()
            }
            Collection::Stack => {
                let array = self.known_field(variable, "_array")?;
                page.clone().map(|index| element(&array, count - 1 - index)).collect()
            }
            Collection::Queue => {
                let (array, head) = (self.known_field(variable, "_array")?, self.known_bits(variable, "_head")? as u32);
                let capacity = self.count(&array)?.unwrap_or(0).max(1);
                page.clone().map(|index| element(&array, head.wrapping_add(index) % capacity)).collect()
            }
            Collection::Set => self.entry_fields(variable, page.clone(), "Value")?,
            Collection::Dictionary => {
                let mut named = Vec::new();
                for (key, value) in self.pairs(variable, page)? {
                    named.push((format!("[{}]", self.summary(&key)?), value));
                }
                return Ok(Some(named));
            }
        };
        let dimensions = self.dimensions(variable)?;
        self.read_named(page.map(|index| subscript(index, &dimensions)).zip(places)).map(Some)
    }

    pub fn is_dictionary(&mut self, variable: &Variable) -> Result<bool> {
        Ok(self.collection(variable)? == Some(Collection::Dictionary))
    }

    /// Some of a dictionary's keys, each with its value.
    pub fn pairs(&mut self, dictionary: &Variable, page: Range<u32>) -> Result<Vec<(Variable, Variable)>> {
        let (keys, values) =
            (self.entry_fields(dictionary, page.clone(), "key")?, self.entry_fields(dictionary, page, "value")?);
        Ok(self.read(keys)?.into_iter().zip(self.read(values)?).collect())
    }

    /// One field of some of a hash table's entries, not counting the free ones.
    fn entry_fields(&mut self, table: &Variable, page: Range<u32>, name: &str) -> Result<Vec<Place>> {
        let entries = self.known_field(table, "_entries")?;
        let entry = entries.value.composite().map(|ty| self.ty(ty)).transpose()?.and_then(|array| array.element);
        let fields = entry.map_or(Ok(Vec::new()), |entry| self.all_fields(entry))?;
        let field_at = |name: &str, index| {
            let field =
                fields.iter().find(|field| field.name.eq_ignore_ascii_case(name)).context("an entry lacks a field")?;
            Ok(entries.part(Member::Element { index }).then(Member::Field { owner: field.owner, row: field.row }))
        };
        let (used, free) = (self.known_bits(table, "_count")? as u32, self.known_bits(table, "_freeCount")? as u32);
        if free == 0 {
            return (page.start..page.end.min(used)).map(|index| field_at(name, index)).collect();
        }
        // The link of a free entry is below -1.
        let reach = used.min(page.end.saturating_add(free));
        let links = self.read((0..reach).map(|index| field_at("next", index)).collect::<Result<_>>()?)?;
        let is_taken =
            |&index: &u32| matches!(links[index as usize].value, Value::Bits { bits, .. } if bits as i32 >= -1);
        (0..reach)
            .filter(is_taken)
            .skip(page.start as usize)
            .take(page.len())
            .map(|index| field_at(name, index))
            .collect()
    }
}

/// `[1, 2]`, from the position in memory.
fn subscript(mut position: u32, dimensions: &[u32]) -> String {
    let mut indices = Vec::new();
    for &length in dimensions.iter().skip(1).rev() {
        indices.insert(0, (position % length.max(1)).to_string());
        position /= length.max(1);
    }
    indices.insert(0, position.to_string());
    format!("[{}]", indices.join(", "))
}
