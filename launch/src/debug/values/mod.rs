//! The stopped program's variables: reading them, and showing them as C# has them.

mod collections;
mod format;
mod locals;
mod types;

use super::board::{self, Board};
use super::program::{Program, field_name};
use anyhow::{Context, Result, bail, ensure};
use cilica_debug::{FrameInfo, MAX_MESSAGE, Member, ObjectId, Request, Root, ThreadId, TypeId};
use std::ops::Range;

pub use format::{float_text, quoted};
pub use types::{Integer, Primitive, Types};

/// The most of a string that is ever read.
const MAX_TEXT: usize = 1 << 16;

#[derive(Clone, Copy)]
pub struct Frame {
    pub thread: ThreadId,
    pub index: u32,
    pub info: FrameInfo,
}

#[derive(Clone)]
pub struct Place {
    root: Root,
    path: Vec<Member>,
}

/// As `cilica_debug::Value`.
#[derive(Clone)]
pub enum Value {
    OptimizedAway,
    Unreadable(String),
    Bits { ty: TypeId, bits: u64 },
    Null { ty: TypeId },
    Object { ty: TypeId, object: ObjectId, length: u32 },
    Text { object: ObjectId, length: u32, start: Vec<u16> },
    Struct { ty: TypeId },
}

#[derive(Clone)]
pub struct Variable {
    pub place: Place,
    pub value: Value,
}

pub type Named = (String, Variable);

impl Place {
    pub fn new(root: Root) -> Self {
        Self { root, path: Vec::new() }
    }

    pub fn with<T>(&self, work: impl FnOnce(cilica_debug::Place<'_>) -> T) -> Result<T> {
        let path = board::encode(self.path.iter().copied()).context("the value is nested too deeply")?;
        Ok(work(cilica_debug::Place { root: self.root, path: board::list(&path)? }))
    }

    fn then(mut self, member: Member) -> Self {
        self.path.push(member);
        self
    }
}

impl Value {
    fn of(value: cilica_debug::Value<'_>) -> Self {
        use cilica_debug::Value::*;
        match value {
            OptimizedAway => Self::OptimizedAway,
            Unreadable { reason } => Self::Unreadable(reason.into()),
            Bits { ty, bits } => Self::Bits { ty, bits },
            Null { ty } => Self::Null { ty },
            Object { ty, object, length } => Self::Object { ty, object, length },
            Text { object, length, start } => {
                Self::Text { object, length, start: start.map(|unit| unit as u16).collect() }
            }
            Struct { ty } => Self::Struct { ty },
        }
    }

    /// The type of an object or a struct, which may have parts.
    fn composite(&self) -> Option<TypeId> {
        if let Self::Object { ty, .. } | Self::Struct { ty } = *self { Some(ty) } else { None }
    }

    /// Fails if it has no value that can be used.
    pub fn require(&self) -> Result<()> {
        match self {
            Self::OptimizedAway => bail!("the value was optimized away"),
            Self::Unreadable(reason) => bail!("{reason}"),
            _ => Ok(()),
        }
    }
}

impl Variable {
    pub fn part(&self, member: Member) -> Place {
        match self.value {
            Value::Object { object, .. } | Value::Text { object, .. } => Place::new(Root::Object { object }),
            _ => self.place.clone(),
        }
        .then(member)
    }
}

/// Looks at a program that is stopped.
pub struct Inspector<'s> {
    pub board: &'s mut Board,
    pub program: &'s Program,
    pub types: &'s mut Types,
}

impl Inspector<'_> {
    pub fn read(&mut self, places: Vec<Place>) -> Result<Vec<Variable>> {
        let mut values = Vec::new();
        while values.len() < places.len() {
            let mut wanted = Vec::new();
            for place in &places[values.len()..] {
                let encoded = place.with(|place| board::encode([place]))?.context("the value is nested too deeply")?;
                if wanted.len() + encoded.len() > MAX_MESSAGE / 2 && !wanted.is_empty() {
                    break;
                }
                wanted.extend(encoded);
            }
            let reply = self.board.ask(Request::Read { places: board::list(&wanted)? })?;
            ensure!(!reply.is_empty(), "the board gave no value");
            values.extend(board::list(&reply)?.map(Value::of));
        }
        Ok(places.into_iter().zip(values).map(|(place, value)| Variable { place, value }).collect())
    }

    pub fn read_one(&mut self, place: Place) -> Result<Variable> {
        Ok(self.read(vec![place])?.remove(0))
    }

    fn read_named(&mut self, places: impl IntoIterator<Item = (String, Place)>) -> Result<Vec<Named>> {
        let (names, places): (Vec<_>, _) = places.into_iter().unzip();
        Ok(names.into_iter().zip(self.read(places)?).collect())
    }

    /// A whole string.
    pub fn text(&mut self, value: &Value) -> Result<Option<Vec<u16>>> {
        let Value::Text { object, length, start } = value else { return Ok(None) };
        let mut units = start.clone();
        while units.len() < MAX_TEXT.min(*length as usize) {
            let reply = self.board.ask(Request::ReadText { object: *object, from: units.len() as u32 })?;
            ensure!(!reply.is_empty(), "the board gave no text");
            units.extend(board::list::<u32>(&reply)?.map(|unit| unit as u16));
        }
        Ok(Some(units))
    }

    /// The instance fields of an object or a struct, under the compiler's names. A class's come before its base's.
    fn field_places(&mut self, variable: &Variable) -> Result<Vec<(String, Place)>> {
        let fields = variable.value.composite().map_or(Ok(Vec::new()), |ty| self.all_fields(ty))?;
        let own = fields.into_iter().filter(|field| !field.is_static);
        Ok(own.map(|field| (field.name, variable.part(Member::Field { owner: field.owner, row: field.row }))).collect())
    }

    fn fields(&mut self, variable: &Variable) -> Result<Vec<Named>> {
        let places = self.field_places(variable)?;
        self.read_named(places.into_iter().map(|(name, place)| (field_name(&name).into(), place)))
    }

    /// A field or an automatic property.
    pub fn field(&mut self, variable: &Variable, name: &str) -> Result<Option<Variable>> {
        let found = self.field_places(variable)?.into_iter().find(|(other, _)| field_name(other) == name);
        found.map(|(_, place)| self.read_one(place)).transpose()
    }

    /// One that the class library is known to have.
    fn known_field(&mut self, variable: &Variable, name: &str) -> Result<Variable> {
        self.field(variable, name)?.with_context(|| format!("the value has no field `{name}`"))
    }

    fn known_bits(&mut self, variable: &Variable, name: &str) -> Result<u64> {
        match self.known_field(variable, name)?.value {
            Value::Bits { bits, .. } => Ok(bits),
            other => other.require().and_then(|()| bail!("the field `{name}` is no number")),
        }
    }

    /// The static fields of a type and of its bases that `is_wanted` picks by name.
    pub fn statics(&mut self, ty: TypeId, thread: ThreadId, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Named>> {
        let fields =
            self.all_fields(ty)?.into_iter().filter(|field| field.is_static && is_wanted(field_name(&field.name)));
        self.read_named(fields.map(|field| {
            (field_name(&field.name).into(), Place::new(Root::Static { owner: field.owner, row: field.row, thread }))
        }))
    }

    /// What a `Nullable<T>` holds, or null. Any other variable is itself.
    pub fn without_nullable(&mut self, variable: Variable) -> Result<Variable> {
        match variable.value {
            Value::Struct { ty } if self.ty(ty)?.is("System.Nullable`1") => {
                match self.known_bits(&variable, "hasValue")? {
                    0 => Ok(Variable { value: Value::Null { ty }, ..variable }),
                    _ => self.known_field(&variable, "value"),
                }
            }
            _ => Ok(variable),
        }
    }

    pub fn has_children(&mut self, variable: &Variable) -> Result<bool> {
        let Some(ty) = variable.value.composite() else { return Ok(false) };
        Ok(self.count(variable)? != Some(0) && !self.ty(ty)?.is("System.Decimal"))
    }

    /// A collection's elements in `page`, and anything else's fields.
    pub fn children(&mut self, variable: &Variable, page: Range<u32>) -> Result<Vec<Named>> {
        self.elements(variable, page)?.map_or_else(|| self.fields(variable), Ok)
    }

    /// The type and the message of the exception that the program has stopped for.
    pub fn exception(&mut self) -> Result<(String, String)> {
        let exception = self.read_one(Place::new(Root::Exception))?;
        let ty = self.ty(exception.value.composite().context("the exception cannot be read")?)?;
        let message = self.known_field(&exception, "_message")?;
        Ok((ty.name.clone(), String::from_utf16_lossy(&self.text(&message.value)?.unwrap_or_default())))
    }
}
