//! Reads `grammar.txt`.

use std::collections::HashMap;
use std::sync::LazyLock;

pub static GRAMMAR: LazyLock<Grammar> = LazyLock::new(|| Grammar::read(include_str!("grammar.txt")));

type Word = &'static str;

pub struct Alternative {
    pub weight: usize,
    pub template: Word,
    /// Empty if it suits every type.
    types: Vec<Word>,
}

#[derive(Default)]
pub struct Grammar {
    rules: HashMap<Word, Vec<Alternative>>,
    /// What each type variable may stand for.
    pub types: HashMap<char, Vec<Word>>,
    /// How deeply a rule may nest, and the rule that then takes its place.
    pub limits: HashMap<Word, (usize, Word)>,
    /// The rules whose text may be left out.
    pub optional: Vec<Word>,
    /// The rules whose text any other value of the type may replace.
    pub values: Vec<Word>,
}

impl Grammar {
    fn read(text: Word) -> Self {
        let mut grammar = Self::default();
        let mut heading = Vec::new();
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
            let words: Vec<_> = rest.split_whitespace().collect();
            match first {
                _ if line.starts_with('[') => heading = line.trim_matches(['[', ']']).split(' ').collect(),
                "types" => {
                    let (letters, types): (Vec<Word>, Vec<Word>) = words.iter().partition(|word| word.len() == 1);
                    grammar.types.extend(letters.concat().chars().map(|letter| (letter, types.clone())));
                }
                "limit" => _ = grammar.limits.insert(words[0], (words[1].parse().expect(line), words[2])),
                "optional" => grammar.optional = words,
                "values" => grammar.values = words,
                weight => grammar.rules.entry(heading[0]).or_default().push(Alternative {
                    weight: weight.parse().expect(line),
                    template: rest,
                    types: heading[1..].to_vec(),
                }),
            }
        }
        grammar
    }

    /// The rule's name, and its alternatives for a type.
    pub fn rule(&self, name: &str, ty: &str) -> (Word, Vec<&Alternative>) {
        let (name, all) = self.rules.get_key_value(name).unwrap_or_else(|| panic!("the grammar has no rule `{name}`"));
        (name, all.iter().filter(|choice| choice.types.is_empty() || choice.types.contains(&ty)).collect())
    }
}
