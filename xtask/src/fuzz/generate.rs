//! Expands the grammar into the case that a seed stands for.

use super::grammar::GRAMMAR;
use super::random::Random;
use super::scope::{Entry, Scope};
use super::tree::{Node, Piece};
use std::collections::HashMap;

/// These bound the work of one call of a case, in expansions executed.
const MOST_REPEATS: usize = 400;
const MOST_COST_OF_A_CALL: usize = 6000;

pub fn case(seed: u64) -> Node {
    let mut random = Random(seed);
    let fuel = random.between(60, 400);
    let mut generator =
        Generator { random, scope: Scope::default(), path: Vec::new(), fuel, cost: 0, names: 0, nodes: 0 };
    generator.rule("case", "").expect("a case needs nothing in scope")
}

struct Generator {
    random: Random,
    scope: Scope,
    /// The rules that are being expanded.
    path: Vec<&'static str>,
    /// When it runs out, statements stop nesting.
    fuel: usize,
    cost: usize,
    names: u32,
    nodes: u32,
}

/// One use of a template.
#[derive(Default)]
struct Expansion {
    node: Node,
    bindings: HashMap<char, String>,
    cost_before: usize,
}

impl Generator {
    /// `None` if every alternative needs something that is not in scope.
    fn rule(&mut self, name: &str, ty: &str) -> Option<Node> {
        let depth = self.path.iter().filter(|&&rule| rule == name).count();
        let simpler = GRAMMAR.limits.get(name).filter(|(limit, _)| {
            let limit = if self.fuel == 0 { limit - 1 } else { *limit };
            depth > self.random.below(limit - 1)
        });
        let (rule, mut choices) = GRAMMAR.rule(simpler.map_or(name, |(_, simpler)| simpler), ty);
        while !choices.is_empty() {
            let mut draw = self.random.below(choices.iter().map(|choice| choice.weight).sum());
            let index =
                choices.iter().position(|choice| draw.checked_sub(choice.weight).map(|rest| draw = rest).is_none());
            let template = choices.swap_remove(index.expect("the draw is below the sum")).template;

            let before = (self.scope.0.len(), self.cost, self.fuel);
            self.nodes += 1;
            let node = Node { id: self.nodes, rule, ty: ty.into(), ..Node::default() };
            let mut expansion = Expansion { node, bindings: [('T', ty.into())].into(), cost_before: self.cost };
            self.path.push(rule);
            let result = self.template(template, &mut expansion);
            self.path.pop();
            if result.is_some() {
                self.cost += self.scope.repeats();
                self.fuel = self.fuel.saturating_sub(1);
                return Some(expansion.node);
            }
            self.scope.0.truncate(before.0);
            (self.cost, self.fuel) = (before.1, before.2);
        }
        None
    }

    fn template(&mut self, template: &str, expansion: &mut Expansion) -> Option<()> {
        for (index, part) in template.split('`').enumerate() {
            let part = self.substitute(part, expansion)?;
            if index % 2 == 1 {
                self.hole(&part, expansion)?;
            } else {
                self.scope.follow_braces(&part);
                expansion.node.pieces.push(Piece::Text(part));
            }
        }
        Some(())
    }

    fn substitute(&mut self, text: &str, expansion: &mut Expansion) -> Option<String> {
        let mut parts = text.split('$');
        let mut result = parts.next()?.to_owned();
        for part in parts {
            let letter = part.chars().next()?;
            if !expansion.bindings.contains_key(&letter) {
                let value = match letter {
                    'P' => self.parameter_list(expansion),
                    'R' => self.scope.pick("Return", &mut self.random)?.0,
                    'A'..='Z' => self.type_for(letter).into(),
                    _ => self.new_name(expansion),
                };
                expansion.bindings.insert(letter, value);
            }
            result = result + &expansion.bindings[&letter] + &part[1..];
        }
        Some(result)
    }

    fn new_name(&mut self, expansion: &mut Expansion) -> String {
        self.names += 1;
        expansion.node.declares.push(self.names);
        format!("v{}", self.names)
    }

    /// Mostly a type of which something is in scope, so that statements work on each other's results.
    fn type_for(&mut self, letter: char) -> &'static str {
        let all = &GRAMMAR.types[&letter];
        let is_declaration = matches!(self.path.last(), Some(&("member" | "local")));
        let kinds = self.scope.visible();
        let named = |kind: &str| all.iter().copied().find(|&ty| kind.split([' ', '<', '>']).any(|word| word == ty));
        let present: Vec<_> = kinds.iter().filter_map(|(kind, ..)| named(kind)).collect();
        let wants_any = present.is_empty() || self.random.below(10) < if is_declaration { 6 } else { 1 };
        self.random.pick(if wants_any { all } else { &present }).expect("neither is empty")
    }

    /// Binds `$Q` to the template of the arguments.
    fn parameter_list(&mut self, expansion: &mut Expansion) -> String {
        let count = if self.random.below(5) == 0 { self.random.between(8, 14) } else { self.random.between(0, 4) };
        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        let letter = ['A', 'A', 'A', 'N', 'F', 'S'][self.random.below(6)];
        for _ in 0..count {
            let (ty, name) = (self.type_for(letter), self.new_name(expansion));
            let (parameter, argument) = match self.random.below(12) {
                0 | 1 => (format!("ref {ty}"), format!("ref 'place {ty}'")),
                2 => (format!("in {ty}"), format!("'atom {ty}'")),
                3 => (format!("Span<{ty}>"), format!("'items {ty}'")),
                _ => (ty.to_owned(), format!("'{} {ty}'", if count > 4 { "atom" } else { "expr" })),
            };
            parameters.push(format!("{parameter} {name}"));
            arguments.push(argument);
        }
        expansion.bindings.insert('Q', arguments.join(", "));
        parameters.join(", ")
    }

    fn hole(&mut self, hole: &str, expansion: &mut Expansion) -> Option<()> {
        let (command, rest) = hole.split_once(' ').unwrap_or((hole, ""));
        let (first, others) = rest.split_once(' ').unwrap_or((rest, ""));
        let words: Vec<_> = rest.split_whitespace().collect();
        let number = |index: usize| words[index].parse::<usize>().expect(hole);
        let pieces = &mut expansion.node.pieces;
        match command {
            "or" => pieces.push(Piece::Text(self.random.pick(&words)?.to_string())),
            "number" => pieces.push(Piece::Text(self.random.between(number(0), number(1)).to_string())),
            "literal" => pieces.push(Piece::Text(self.random.literal(rest))),
            "divisor" => pieces.push(Piece::Text(self.random.divisor(rest))),
            "some" => {
                for _ in 0..self.random.between(number(0), number(1)) {
                    pieces.extend([Piece::Node(self.rule(words[2], "")?), Piece::Text(" ".into())]);
                }
            }
            "use" => pieces.push(Piece::Text(self.scope.pick(rest, &mut self.random)?.0)),
            "need" => _ = self.scope.pick(rest, &mut self.random)?,
            "pick" => {
                _ = expansion.bindings.insert(first.chars().next()?, self.scope.pick(others, &mut self.random)?.0)
            }
            "let" => self.scope.add(others, first, 0),
            "returns" => self.scope.add("Return", rest, 0),
            "hide" => self.scope.0.push(Entry::Hidden(words.iter().map(|&kind| kind.into()).collect())),
            "repeat" if self.scope.repeats() * number(0) > MOST_REPEATS => return None,
            "repeat" => self.scope.0.push(Entry::Repeats(number(0))),
            "parameters" => rest.split_terminator(", ").for_each(|parameter| self.declare(parameter)),
            "method" => {
                self.scope.add(&format!("call {first}"), &others.replace('\'', "`"), self.cost - expansion.cost_before);
            }
            "call" => {
                let (template, cost) = self.scope.pick(hole, &mut self.random)?;
                self.cost += Some(cost * self.scope.repeats()).filter(|&cost| cost <= MOST_COST_OF_A_CALL)?;
                self.template(&template, expansion)?;
            }
            "observe" => pieces.extend(self.observations().into_iter().map(Piece::Node)),
            _ => pieces.push(Piece::Node(self.rule(command, rest)?)),
        }
        Some(())
    }

    fn declare(&mut self, parameter: &str) {
        let (ty, name) = parameter.rsplit_once(' ').expect("a parameter has a type and a name");
        self.scope.add(&ty.trim_start_matches("ref ").replace("Span<", "Items<"), name, 0);
    }

    /// Statements that add most of the block's variables to the checksum. The others may die early.
    fn observations(&mut self) -> Vec<Node> {
        let observe = |(kind, text): (&str, &str)| match kind.strip_prefix("Items") {
            Some(element) => Some(format!("SeeAll{element}({text}); ")),
            None => GRAMMAR.types[&'A'].contains(&kind).then(|| format!("See({text}); ")),
        };
        let statements = self.scope.of_this_block().filter_map(observe).filter(|_| self.random.below(8) > 0);
        let node = |text| {
            self.nodes += 1;
            Node { id: self.nodes, rule: "simple", pieces: vec![Piece::Text(text)], ..Node::default() }
        };
        statements.map(node).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_gives_one_case_that_declares_what_it_uses() {
        for seed in 0..50 {
            assert!(case(seed).declares_all_names(), "seed {seed}");
            assert_eq!(case(seed).text(), case(seed).text());
            assert_ne!(case(seed).text(), case(seed + 1).text());
        }
    }
}
