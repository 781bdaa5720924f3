//! From the editor's files and lines to statements.

use super::Program;
use anyhow::{Context, Result, ensure};
use cilica_debug::Location;
use cilica_metadata::{MethodDef, SourceSpan};
use std::path::{Path, PathBuf};

pub struct Document {
    /// The parts of the path that the compiler recorded.
    recorded: Vec<String>,
    /// Where it is on this machine, as far as that is known.
    pub path: PathBuf,
}

/// A program of one file is compiled under a name with `_` for most punctuation, and perhaps on another system.
fn parts(path: &str) -> Vec<String> {
    let plain = |part: &str| part.replace(|c: char| !c.is_alphanumeric(), "_").to_lowercase();
    path.split(['/', '\\']).filter(|part| !["", "."].contains(part)).map(plain).collect()
}

fn common_ending(one: &[String], other: &[String]) -> usize {
    one.iter().rev().zip(other.iter().rev()).take_while(|(one, other)| one == other).count()
}

impl Document {
    pub fn new(recorded: &str, program: Option<&Path>) -> Self {
        let (path, recorded) = (Path::new(recorded), parts(recorded));
        let is_program =
            |program: &&Path| path.is_relative() && common_ending(&recorded, &parts(&program.to_string_lossy())) > 0;
        let path = program.filter(is_program).unwrap_or(path);
        Self { path: std::path::absolute(path).unwrap_or_else(|_| path.into()), recorded }
    }

    /// How sure it is to be the editor's file: not at all for 0.
    fn likeness(&self, file: &Path) -> usize {
        match self.path.canonicalize() {
            Ok(own) if file.canonicalize().is_ok_and(|file| file == own) => usize::MAX,
            Ok(_) => 0,
            Err(_) => common_ending(&self.recorded, &parts(&file.to_string_lossy())),
        }
    }
}

impl Program {
    /// Every statement of a file. From now on the file goes by the editor's name for it.
    pub fn statements_in(&mut self, file: &Path) -> Result<Vec<(Location, SourceSpan)>> {
        let documents = self.modules.values().flat_map(|module| &module.documents);
        let best = documents.map(|document| document.likeness(file)).max().unwrap_or(0);
        ensure!(best > 0, "the program has no symbols for this file");
        let mut statements = Vec::new();
        for (&index, module) in &mut self.modules {
            for (document, row) in module.documents.iter_mut().zip(1..).filter(|(it, _)| it.likeness(file) == best) {
                document.path = file.into();
                for MethodDef(method) in module.assembly.ids() {
                    statements.extend(module.symbols.sequence_points(MethodDef(method)).filter_map(|point| {
                        let span = point.span.filter(|span| span.document == row)?;
                        Some((Location { module: index, method, il_offset: point.il_offset }, span))
                    }));
                }
            }
        }
        Ok(statements)
    }

    /// Where a breakpoint goes: on the first statement that each method starts on the line, so in its lambdas too. A
    /// column picks one statement, and a line with none gives way to the statement that it is in, or else to the next.
    pub fn bind(
        statements: &[(Location, SourceSpan)],
        line: u32,
        column: Option<u32>,
    ) -> Result<(SourceSpan, Vec<Location>)> {
        let spans = || statements.iter().map(|&(_, span)| span);
        let at = (line, column.unwrap_or(u32::MAX));
        let around = spans().filter(|span| span.start <= at && at < span.end).max_by_key(|span| span.start);
        let next = spans().filter(|span| span.start >= (line, column.unwrap_or(0))).min_by_key(|span| span.start);
        let is_around = |around: &SourceSpan| {
            column.is_some() || next.is_none_or(|next| next.start.0 != line && next.start >= around.end)
        };
        let ending_here = spans().find(|span| span.end.0 == line && next.is_none_or(|next| next.start.0 != line));
        let chosen =
            around.filter(is_around).or(ending_here).or(next).context("there is no statement on or after this line")?;
        let is_first_in_method = |&&(location, span): &&(Location, SourceSpan)| {
            let in_method = statements
                .iter()
                .filter(|(other, _)| (other.module, other.method) == (location.module, location.method));
            in_method.map(|(_, other)| other.start).filter(|start| start.0 == line).min() == Some(span.start)
        };
        let is_wanted = |statement: &&(Location, SourceSpan)| {
            (statement.1.start, statement.1.end) == (chosen.start, chosen.end)
                || column.is_none() && statement.1.start.0 == line && is_first_in_method(statement)
        };
        Ok((chosen, statements.iter().filter(is_wanted).map(|&(location, _)| location).collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_binds_to_the_statements_that_a_reader_would_expect() {
        // Method 2 is a lambda on line 2, and method 3 a lambda whose body has a blank line 8.
        let statements = [
            (1, 0, (2, 1), (2, 40)),
            (2, 1, (2, 20), (2, 30)),
            (1, 2, (3, 1), (5, 9)),
            (1, 3, (7, 1), (10, 3)),
            (3, 4, (9, 5), (9, 9)),
            (1, 5, (12, 1), (12, 5)),
            (1, 6, (12, 7), (12, 9)),
        ]
        .map(|(method, il_offset, start, end)| {
            (Location { module: 2, method, il_offset }, SourceSpan { document: 1, start, end })
        });
        let bound = |line, column| {
            let (_, locations) = Program::bind(&statements, line, column).ok()?;
            Some(Vec::from_iter(locations.iter().map(|location| location.il_offset)))
        };
        for (line, column, offsets) in [
            (1, None, &[0][..]),
            (2, None, &[0, 1]),
            (2, Some(20), &[1]),
            (4, None, &[2]),
            (5, None, &[2]),
            (8, None, &[4]),
            (12, None, &[5]),
            (12, Some(7), &[6]),
        ] {
            assert_eq!(bound(line, column).as_deref(), Some(offsets), "line {line}");
        }
        assert_eq!(bound(13, None), None);
    }
}
