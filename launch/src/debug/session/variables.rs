//! Scopes, variables and expressions, under the references that the editor knows them by.

use super::Session;
use crate::debug::editor::Fields;
use crate::debug::expression::{Expression, Operand};
use crate::debug::values::{Frame, Named, Place, Value, Variable};
use anyhow::{Context, Result, bail};
use cilica_debug::{Cause, Root};
use serde_json::{Value as Json, json};
use std::collections::BTreeMap;
use std::ops::Range;

/// The most elements that one request gets. An editor asks for a long collection in pages.
const PAGE: u32 = 1000;
/// How many references to objects stay good once the program runs again.
const KEPT: usize = 1000;

#[derive(Clone)]
enum Parent {
    Locals(Frame),
    Statics(Frame),
    /// With the expression that gives it, and the frame that it was found in.
    Value(Variable, String, Option<Frame>),
}

#[derive(Default)]
pub struct References {
    parents: BTreeMap<u32, Parent>,
    last: u32,
}

impl References {
    fn add(&mut self, parent: Parent) -> u32 {
        self.last += 1;
        self.parents.insert(self.last, parent);
        self.last
    }

    /// The board follows an object through collections, so a reference to one outlasts the stop.
    pub fn forget_frames(&mut self) {
        self.parents.retain(|_, parent| match parent {
            Parent::Value(Variable { value: Value::Object { .. }, .. }, _, frame) => {
                *frame = None;
                true
            }
            _ => false,
        });
        while self.parents.len() > KEPT {
            self.parents.pop_first();
        }
    }
}

impl Parent {
    fn frame(&self) -> Option<Frame> {
        match *self {
            Self::Locals(frame) | Self::Statics(frame) => Some(frame),
            Self::Value(.., frame) => frame,
        }
    }
}

impl Session {
    fn optional_frame(&self, arguments: &Json) -> Result<Option<Frame>> {
        self.stop()?;
        arguments.optional_number("frameId")?.map(|id| self.stacks.shown(id)).transpose()
    }

    fn parent(&self, arguments: &Json) -> Result<Parent> {
        self.stop()?;
        let parent = self.references.parents.get(&arguments.number("variablesReference")?);
        parent.cloned().context("there is no such variable any more")
    }

    pub(super) fn scopes(&mut self, arguments: &Json) -> Result<Json> {
        let frame = self.optional_frame(arguments)?.context("`frameId` is missing")?;
        let mut scopes = Vec::new();
        if self.program.statement_at(frame.info.location).is_some() {
            let [locals, statics] = [Parent::Locals(frame), Parent::Statics(frame)].map(|it| self.references.add(it));
            scopes.push(json!({ "name": "Locals", "presentationHint": "locals", "variablesReference": locals, "expensive": false }));
            scopes.push(json!({ "name": "Statics", "variablesReference": statics, "expensive": true }));
        }
        Ok(json!({ "scopes": scopes }))
    }

    fn children(&mut self, parent: &Parent, page: Range<u32>) -> Result<Vec<Named>> {
        let stop = self.stop()?;
        let mut inspector = self.inspector();
        match parent {
            Parent::Locals(frame) => {
                let has_exception =
                    matches!(stop.cause, Cause::Thrown | Cause::Unhandled) && stop.thread == Some(frame.thread);
                let exception = has_exception.then(|| inspector.read_one(Place::new(Root::Exception))).transpose()?;
                Ok(exception.map(|it| ("$exception".into(), it)).into_iter().chain(inspector.locals(*frame)?).collect())
            }
            Parent::Statics(frame) => inspector.statics_of_frame(*frame),
            Parent::Value(variable, ..) => inspector.children(variable, page),
        }
    }

    pub(super) fn variables(&mut self, arguments: &Json) -> Result<Json> {
        let parent = self.parent(arguments)?;
        let start = arguments.optional_number("start")?.unwrap_or(0);
        let count =
            arguments.optional_number("count")?.filter(|&count| count > 0).map_or(PAGE, |count| count.min(PAGE));
        let is_indexed = matches!(&parent, Parent::Value(variable, ..) if self.inspector().count(variable)?.is_some());
        let mut variables = Vec::new();
        if arguments["filter"] != if is_indexed { "named" } else { "indexed" } {
            for (name, variable) in self.children(&parent, start..start.saturating_add(count))? {
                let expression = match &parent {
                    Parent::Value(_, outer, _) if is_indexed => format!("{outer}{name}"),
                    Parent::Value(_, outer, _) => format!("{outer}.{name}"),
                    _ => name.clone(),
                };
                let mut described = self.present(variable, &expression, parent.frame(), "value")?;
                (described["name"], described["evaluateName"]) = (name.into(), expression.into());
                variables.push(described);
            }
        }
        Ok(json!({ "variables": variables }))
    }

    /// `key` is what the response calls the value's text.
    fn present(&mut self, variable: Variable, expression: &str, frame: Option<Frame>, key: &str) -> Result<Json> {
        let mut inspector = self.inspector();
        let variable = inspector.without_nullable(variable)?;
        let mut described = json!({ key: inspector.summary(&variable)?, "variablesReference": 0 });
        if let Some(name) = inspector.type_name(&variable.value)? {
            described["type"] = name.into();
        }
        if let Some(count) = inspector.count(&variable)? {
            described["indexedVariables"] = count.into();
        }
        if inspector.has_children(&variable)? {
            described["variablesReference"] =
                self.references.add(Parent::Value(variable, expression.into(), frame)).into();
        }
        Ok(described)
    }

    pub(super) fn evaluate(&mut self, arguments: &Json) -> Result<Json> {
        let (frame, text) = (self.optional_frame(arguments)?, arguments.text("expression")?);
        let mut inspector = self.inspector();
        match inspector.evaluate(&Expression::parse(text)?, frame)? {
            Operand::Variable(variable) if !matches!(variable.value, Value::Text { .. }) => {
                self.present(variable, text, frame, "result")
            }
            operand => {
                let (result, ty) = inspector.describe_result(operand)?;
                Ok(json!({ "result": result, "type": ty, "variablesReference": 0 }))
            }
        }
    }

    pub(super) fn set_variable(&mut self, arguments: &Json) -> Result<Json> {
        let (parent, name) = (self.parent(arguments)?, arguments.text("name")?);
        let index = name.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')?.parse::<u32>().ok());
        let near = index.map(|index| self.children(&parent, index..index.saturating_add(1))).transpose()?;
        let find = |children: Vec<Named>| children.into_iter().find(|(other, _)| other == name);
        let found = match near.and_then(find) {
            None => find(self.children(&parent, 0..PAGE)?),
            found => found,
        };
        let (_, target) = found.with_context(|| format!("there is no variable `{name}`"))?;
        self.assign(target, name, arguments, parent.frame())
    }

    pub(super) fn set_expression(&mut self, arguments: &Json) -> Result<Json> {
        let (frame, text) = (self.optional_frame(arguments)?, arguments.text("expression")?);
        let Operand::Variable(target) = self.inspector().evaluate(&Expression::parse(text)?, frame)? else {
            bail!("`{text}` is no variable");
        };
        self.assign(target, text, arguments, frame)
    }

    fn assign(&mut self, target: Variable, name: &str, arguments: &Json, frame: Option<Frame>) -> Result<Json> {
        let mut inspector = self.inspector();
        let value = inspector.evaluate(&Expression::parse(arguments.text("value")?)?, frame)?;
        let target = inspector.without_nullable(target)?;
        inspector.assign(&target, value)?;
        let assigned = inspector.read_one(target.place)?;
        self.present(assigned, name, frame, "value")
    }
}
