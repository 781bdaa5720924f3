//! What one Rust file declares and names, as far as its tokens tell.

use anyhow::{Result, anyhow};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::collections::BTreeSet;
use std::path::Path;

#[derive(Default)]
pub struct Source {
    /// Inside the crate's folder.
    pub path: String,
    /// The top-level module that it is part of.
    pub module: String,
    /// The paths that start at the crate's root, whether by `crate` or by enough `super`s. None is empty.
    pub paths: Vec<Vec<String>>,
    pub types: BTreeSet<String>,
    pub inherent_impls: BTreeSet<String>,
    /// Each name that follows a dot and is not called.
    pub used_fields: BTreeSet<String>,
    pub only_re_exports: bool,
    /// Each field of a struct, with each name in its type.
    fields: Vec<(String, String)>,
}

/// A token as its text, or a group as its delimiter and contents.
enum Token {
    Text(String),
    Group(Delimiter, Vec<Token>),
}

impl Token {
    fn text(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Group(Delimiter::Brace, _) => "{",
            Self::Group(Delimiter::Parenthesis, _) => "(",
            Self::Group(..) => "[",
        }
    }

    fn contents(&self) -> &[Token] {
        if let Self::Group(_, contents) = self { contents } else { &[] }
    }
}

fn tokens_of(stream: TokenStream) -> Vec<Token> {
    let convert = |tree| match tree {
        TokenTree::Group(group) => Token::Group(group.delimiter(), tokens_of(group.stream())),
        other => Token::Text(other.to_string()),
    };
    stream.into_iter().map(convert).collect()
}

fn text_at(tokens: &[Token], index: usize) -> &str {
    tokens.get(index).map_or("", Token::text)
}

fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_alphabetic() || first == '_')
}

/// What follows a leading `::`.
fn after_separator(tokens: &[Token]) -> Option<&[Token]> {
    (text_at(tokens, 0) == ":" && text_at(tokens, 1) == ":").then(|| &tokens[2..])
}

/// The paths of a `use` tree, or the one path of an expression.
fn expand(tokens: &[Token]) -> Vec<Vec<String>> {
    let Some((first, rest)) = tokens.split_first() else { return Vec::new() };
    if first.text() == "{" {
        return first.contents().split(|token| token.text() == ",").flat_map(expand).collect();
    }
    let tails = after_separator(rest).map_or_else(|| vec![Vec::new()], expand);
    tails.into_iter().map(|tail| [vec![first.text().to_owned()], tail].concat()).collect()
}

/// The type in what follows `impl`, unless that implements a trait or the type is a macro's parameter.
fn inherent_type(tokens: &[Token]) -> Option<&str> {
    let (mut depth, mut previous, mut name) = (0, "", None);
    for text in tokens.iter().map(Token::text) {
        match text {
            "<" => depth += 1,
            ">" if previous != "-" => depth -= 1,
            "{" | "where" if depth == 0 => return name,
            "for" | "$" if depth == 0 => return None,
            _ if depth == 0 && is_name(text) => name = Some(text),
            _ => {}
        }
        previous = text;
    }
    None
}

impl Source {
    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        let stream = text.parse().map_err(|error| anyhow!("{}: {error}", path.display()))?;
        let tokens = tokens_of(stream);
        let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
        let is_re_export = |item: &[Token]| {
            let first = item.iter().map(Token::text).find(|&text| is_name(text) && text != "pub");
            first.is_none_or(|word| word == "use")
        };
        let module = parts[0].trim_end_matches(".rs").to_owned();
        let mut source = Self { path: parts.join("/"), module, ..Self::default() };
        source.read(&tokens, parts.len() - usize::from(path.ends_with("mod.rs")));
        let has_glob = source.paths.iter().flatten().any(|segment| segment == "*");
        source.only_re_exports = !has_glob && tokens.split(|token| token.text() == ";").all(is_re_export);
        Ok(source)
    }

    pub fn imports(&self, module: Option<&str>, item: &str) -> bool {
        self.paths.iter().any(|path| module == Some(&path[0]) && path.get(1).is_some_and(|name| name == item))
    }

    pub fn fields_of_type(&self, name: &str) -> impl Iterator<Item = &String> {
        self.fields.iter().filter(move |(_, in_type)| in_type == name).map(|(field, _)| field)
    }

    /// The tokens are `depth` modules below the crate's root.
    fn read(&mut self, tokens: &[Token], depth: usize) {
        for (index, token) in tokens.iter().enumerate() {
            let before = |count: usize| text_at(tokens, index.wrapping_sub(count));
            let rest = &tokens[index + 1..];
            match token.text() {
                // An exported macro must name public items from the root.
                "crate" if before(1) == "$" && text_at(rest, 2).starts_with(|first| !char::is_lowercase(first)) => {}
                "crate" => self.paths.extend(after_separator(rest).map(expand).unwrap_or_default()),
                "super" if before(3) != "super" => self.read_relative_paths(&tokens[index..], depth),
                "impl" if matches!(before(1), "" | "{" | "[" | ";") => {
                    self.inherent_impls.extend(inherent_type(rest).map(str::to_owned));
                }
                "struct" => self.read_struct(rest),
                "enum" | "union" | "trait" => _ = self.types.insert(text_at(rest, 0).to_owned()),
                "." if before(1) != "." && text_at(rest, 1) != "(" => {
                    self.used_fields.insert(text_at(rest, 0).to_owned());
                }
                _ => self.read(token.contents(), depth + usize::from(before(2) == "mod")),
            }
        }
    }

    fn read_relative_paths(&mut self, tokens: &[Token], depth: usize) {
        for path in expand(tokens) {
            let ups = path.iter().take_while(|&segment| segment == "super").count();
            if ups >= depth && ups < path.len() {
                self.paths.push(path[ups..].to_vec());
            }
        }
    }

    fn read_struct(&mut self, tokens: &[Token]) {
        self.types.insert(text_at(tokens, 0).to_owned());
        let body = tokens.iter().find(|token| matches!(token.text(), "{" | ";")).map_or(&[][..], Token::contents);
        let mut field = "";
        for (index, text) in body.iter().map(Token::text).enumerate().filter(|(_, text)| is_name(text)) {
            let rest = &body[index + 1..];
            if text_at(rest, 0) == ":" && after_separator(rest).is_none() {
                field = text;
            } else {
                self.fields.push((field.to_owned(), text.to_owned()));
            }
        }
    }
}
