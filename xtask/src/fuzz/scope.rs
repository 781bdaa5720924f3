//! What the text that is being generated may refer to. It follows the braces of that text, as C#'s scopes do.

use super::random::Random;

#[derive(Clone)]
pub enum Entry {
    Brace,
    /// Something of a kind: a variable of a type, a label, a call. `text` is a template.
    Item {
        kind: String,
        text: String,
        cost: usize,
    },
    /// What came before is out of reach, if it is of one of these kinds or none is given.
    Hidden(Vec<String>),
    /// The rest of the block runs about this many times.
    Repeats(usize),
}

#[derive(Default)]
pub struct Scope(pub Vec<Entry>);

impl Scope {
    pub fn add(&mut self, kind: &str, text: &str, cost: usize) {
        self.0.push(Entry::Item { kind: kind.into(), text: text.into(), cost });
    }

    pub fn follow_braces(&mut self, text: &str) {
        for brace in text.matches(['{', '}']) {
            if brace == "{" {
                self.0.push(Entry::Brace);
            } else {
                self.0.truncate(self.innermost_block() - 1);
            }
        }
    }

    fn innermost_block(&self) -> usize {
        self.0.iter().rposition(|entry| matches!(entry, Entry::Brace)).map_or(0, |brace| brace + 1)
    }

    /// The kind and text of each item since the last open brace.
    pub fn of_this_block(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0[self.innermost_block()..].iter().filter_map(|entry| match entry {
            Entry::Item { kind, text, .. } => Some((&**kind, &**text)),
            _ => None,
        })
    }

    /// The kind, text and cost of each item within reach, the latest first.
    pub fn visible(&self) -> Vec<(&str, &str, usize)> {
        let (mut items, mut hidden) = (Vec::new(), Vec::new());
        for entry in self.0.iter().rev() {
            match entry {
                Entry::Hidden(kinds) if kinds.is_empty() => break,
                Entry::Hidden(kinds) => hidden.extend(kinds),
                Entry::Item { kind, text, cost } if !hidden.contains(&kind) => items.push((&**kind, &**text, *cost)),
                _ => {}
            }
        }
        items
    }

    /// The text and cost of an item of this kind. It favours the latest.
    pub fn pick(&self, wanted: &str, random: &mut Random) -> Option<(String, usize)> {
        let items: Vec<_> = self.visible().into_iter().filter(|&(kind, ..)| kind == wanted).collect();
        let among = if random.below(3) == 0 { items.len().min(2) } else { items.len() };
        random.pick(&items[..among]).map(|&(_, text, cost)| (text.to_owned(), cost))
    }

    pub fn repeats(&self) -> usize {
        self.0.iter().map(|entry| if let Entry::Repeats(count) = entry { *count } else { 1 }).product()
    }
}
