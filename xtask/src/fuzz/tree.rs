//! A case as the tree of its expansions, and the program that holds many cases.

use std::collections::HashSet;

#[derive(Clone)]
pub enum Piece {
    Text(String),
    Node(Node),
}

#[derive(Clone, Default)]
pub struct Node {
    pub id: u32,
    pub rule: &'static str,
    pub ty: String,
    /// The number of each name, such as `v12`, that its own text declares. No two in a case are alike.
    pub declares: Vec<u32>,
    pub pieces: Vec<Piece>,
}

impl Node {
    pub fn text(&self) -> String {
        let text = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Node(node) => node.text(),
        };
        self.pieces.iter().map(text).collect()
    }

    /// This node and all beneath it, parents first.
    pub fn descendants(&self) -> Vec<&Node> {
        let below = self.pieces.iter().flat_map(|piece| match piece {
            Piece::Text(_) => Vec::new(),
            Piece::Node(node) => node.descendants(),
        });
        [self].into_iter().chain(below).collect()
    }

    pub fn find_mut(&mut self, id: u32) -> Option<&mut Node> {
        if self.id == id {
            return Some(self);
        }
        self.pieces.iter_mut().find_map(|piece| if let Piece::Node(node) = piece { node.find_mut(id) } else { None })
    }

    pub fn declares_all_names(&self) -> bool {
        let declared: HashSet<_> = self.descendants().into_iter().flat_map(|node| &node.declares).collect();
        let text = self.text();
        let mut used =
            text.split(|c: char| !c.is_alphanumeric()).filter_map(|word| word.strip_prefix('v')?.parse().ok());
        used.all(|name: u32| declared.contains(&name))
    }
}

/// A program that prints a line with the checksum of each case.
pub fn program(cases: &[Node]) -> String {
    let runs: String = (0..cases.len()).map(|index| format!("Case{index}.Run, ")).collect();
    let classes = cases.iter().enumerate().map(|(index, case)| class(index, case));
    let prelude = include_str!("prelude.cs");
    format!(
        "{prelude}\nstatic class Cases {{ public static Action[] All => [{runs}]; }}\n{}",
        String::from_iter(classes)
    )
}

/// With a line for each statement.
pub fn class(index: usize, case: &Node) -> String {
    let text = format!("static unsafe class Case{index} {{ {} }}", case.text());
    let (mut result, mut depth, mut parentheses, mut line_has_ended) = (String::new(), 0, 0, true);
    for word in text.split_whitespace() {
        let is_top = parentheses == 0;
        depth -= usize::from(is_top && word.starts_with('}'));
        result += &if line_has_ended && word != ";" { format!("\n{}", "    ".repeat(depth)) } else { " ".into() };
        result += word;
        depth += usize::from(is_top && word == "{");
        parentheses = parentheses + word.matches('(').count() - word.matches(')').count();
        line_has_ended = parentheses == 0 && word.ends_with([';', '{', '}']);
    }
    result + "\n"
}
