//! The editor's breakpoints, and the locations that the board is given for them.

use super::board::{self, Board};
use super::editor::{self, Fields, First};
use super::expression::Expression;
use super::program::Program;
use anyhow::{Context, Result, anyhow, ensure};
use cilica_debug::{Location, MAX_BREAKPOINTS, Request};
use serde_json::{Value as Json, json};
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub struct Breakpoint {
    pub id: u32,
    file: PathBuf,
    locations: Vec<Location>,
    pub condition: Option<Expression>,
}

#[derive(Default)]
pub struct Breakpoints {
    all: Vec<Breakpoint>,
    last_id: u32,
}

impl Breakpoints {
    pub fn at(&self, location: Location) -> Vec<Breakpoint> {
        self.all.iter().filter(|breakpoint| breakpoint.locations.contains(&location)).cloned().collect()
    }

    /// Answers `setBreakpoints`, which replaces those of one file. A request that is refused changes none.
    pub fn set(&mut self, board: &mut Board, program: &mut Program, arguments: &Json, first: First) -> Result<Json> {
        let file = Path::new(arguments["source"].text("path")?);
        let wanted = arguments.optional("breakpoints", "a list", Json::as_array)?.map_or(&[][..], Vec::as_slice);
        let statements = program.statements_in(file);
        let mut all: Vec<_> = self.all.iter().filter(|breakpoint| breakpoint.file != file).cloned().collect();
        let mut answers = Vec::new();
        for breakpoint in wanted {
            let (line, column) = (breakpoint.number("line")?, breakpoint.optional_number("column")?);
            let condition = breakpoint.optional_text("condition")?.filter(|text| !text.trim().is_empty());
            self.last_id += 1;
            let id = self.last_id;
            let mut add = || -> Result<Json> {
                let statements = statements.as_ref().map_err(|error| anyhow!("{error}"))?;
                let from_one = |number: u32, first| number.saturating_add(1 - first);
                let (span, locations) =
                    Program::bind(statements, from_one(line, first.line), column.map(|it| from_one(it, first.column)))?;
                let condition =
                    condition.map(Expression::parse).transpose().context("the condition is not understood")?;
                let count = all.iter().map(|other| other.locations.len()).sum::<usize>() + locations.len();
                ensure!(count <= MAX_BREAKPOINTS, "the board takes at most {MAX_BREAKPOINTS} breakpoints");
                all.push(Breakpoint { id, file: file.into(), locations, condition });
                let (line, column) = first.position(span.start);
                Ok(json!({ "id": id, "verified": true, "line": line, "column": column, "source": { "path": file } }))
            };
            answers.push(
                add().unwrap_or_else(|error| json!({ "id": id, "verified": false, "message": format!("{error:#}") })),
            );
        }
        let locations = all.iter().flat_map(|breakpoint| breakpoint.locations.iter().copied());
        let locations = board::encode(locations).context("there are too many breakpoints")?;
        if board.ask_for::<u32>(Request::SetBreakpoints { locations: board::list(&locations)? })? > 0 {
            editor::note(
                "A method with a breakpoint is running as compiled code that cannot be interrupted, so only its later \
                 calls will stop. Deploy with `--configuration Debug` to avoid that.",
            );
        }
        self.all = all;
        Ok(json!({ "breakpoints": answers }))
    }
}
