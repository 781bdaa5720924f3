//! An expression's value in a frame, from what can be read. No code runs on the board, so no property's getter does.

use super::{Constant, Expression, operators};
use crate::debug::values::{Frame, Inspector, Integer, Place, Primitive, Value, Variable, float_text, quoted};
use anyhow::{Context, Result, bail, ensure};
use cilica_debug::{Assigned, Member, Request, Root, TypeId};
use cilica_metadata::MethodDef;

/// The class library's properties that only read a field: each one's type, its name, and the field's.
const PROPERTIES: [(&str, &str, &str); 7] = [
    ("System.Exception", "Message", "_message"),
    ("System.Exception", "InnerException", "_innerException"),
    ("System.Collections.Generic.KeyValuePair`2", "Key", "key"),
    ("System.Collections.Generic.KeyValuePair`2", "Value", "value"),
    ("System.Nullable`1", "HasValue", "hasValue"),
    ("System.Nullable`1", "Value", "value"),
    ("System.TimeSpan", "Ticks", "_ticks"),
];
/// How many of a dictionary's keys are compared at a time.
const KEYS_AT_ONCE: u32 = 256;

pub enum Operand {
    Variable(Variable),
    Constant(Constant),
    /// The start of a type's name.
    Path(String),
}

fn int(value: u32) -> Operand {
    Operand::Constant(Constant::Integer(value.into(), Integer::INT))
}

impl Inspector<'_> {
    pub fn holds(&mut self, condition: &Expression, frame: Option<Frame>) -> Result<bool> {
        let Constant::Bool(holds) = self.constant_of(condition, frame)? else { bail!("it is neither true nor false") };
        Ok(holds)
    }

    pub fn evaluate(&mut self, expression: &Expression, frame: Option<Frame>) -> Result<Operand> {
        match self.operand(expression, frame)? {
            Operand::Path(name) => bail!("there is no variable `{name}` here"),
            operand => Ok(operand),
        }
    }

    fn constant_of(&mut self, expression: &Expression, frame: Option<Frame>) -> Result<Constant> {
        let operand = self.evaluate(expression, frame)?;
        self.constant(operand)
    }

    fn operand(&mut self, expression: &Expression, frame: Option<Frame>) -> Result<Operand> {
        Ok(match expression {
            Expression::Literal(constant) => Operand::Constant(constant.clone()),
            Expression::Name(name) => {
                self.named(name, frame)?.map_or_else(|| Operand::Path(name.clone()), Operand::Variable)
            }
            Expression::Member(outer, name) => match self.operand(outer, frame)? {
                Operand::Variable(outer) => self.member(outer, name)?,
                Operand::Path(path) => {
                    let found = self.static_member(&path, name, frame)?;
                    found.map_or_else(|| Operand::Path(format!("{path}.{name}")), Operand::Variable)
                }
                Operand::Constant(Constant::Text(units)) if name == "Length" => int(units.len() as u32),
                Operand::Constant(_) => bail!("the value has no `{name}`"),
            },
            Expression::Index(outer, indices) => {
                let Operand::Variable(outer) = self.evaluate(outer, frame)? else { bail!("the value has no elements") };
                let indices = indices.iter().map(|index| self.constant_of(index, frame)).collect::<Result<Vec<_>>>()?;
                Operand::Variable(self.element(&outer, &indices)?)
            }
            Expression::Unary(operator, operand) => {
                Operand::Constant(operators::unary(operator, self.constant_of(operand, frame)?)?)
            }
            Expression::Binary(operator, operands) => match (*operator, self.constant_of(&operands[0], frame)?) {
                ("&&", decided @ Constant::Bool(false)) | ("||", decided @ Constant::Bool(true)) => {
                    Operand::Constant(decided)
                }
                ("??", Constant::Null) => self.evaluate(&operands[1], frame)?,
                ("??", _) => self.evaluate(&operands[0], frame)?,
                (_, left) => {
                    Operand::Constant(operators::binary(operator, left, self.constant_of(&operands[1], frame)?)?)
                }
            },
        })
    }

    /// A local, or else a member of `this`, or else a static of the frame's class or of one around it.
    fn named(&mut self, name: &str, frame: Option<Frame>) -> Result<Option<Variable>> {
        if name == "$exception" {
            return self.read_one(Place::new(Root::Exception)).map(Some);
        }
        let Some(frame) = frame else { return Ok(None) };
        let locals = self.locals(frame)?;
        let local = |name: &str| locals.iter().find(|(other, _)| other == name).map(|(_, variable)| variable);
        if let Some(local) = local(name) {
            return Ok(Some(local.clone()));
        }
        if let Some(field) = local("this").map(|this| self.field(this, name)).transpose()?.flatten() {
            return Ok(Some(field));
        }
        for class in self.classes_of(frame)? {
            if let Some(field) = self.static_field(class, name, Some(frame))? {
                return Ok(Some(field));
            }
        }
        Ok(None)
    }

    fn static_field(&mut self, ty: TypeId, name: &str, frame: Option<Frame>) -> Result<Option<Variable>> {
        let found = self.statics(ty, frame.map_or(0, |frame| frame.thread), |other| other == name)?;
        Ok(found.into_iter().next().map(|(_, field)| field))
    }

    /// Of the user's types that the path may name, the one nearest to the frame's own class is meant.
    fn static_member(&mut self, path: &str, name: &str, frame: Option<Frame>) -> Result<Option<Variable>> {
        let at = frame.map(|frame| frame.info.location);
        let here = at.and_then(|at| Some(self.program.module(at.module)?.name_of_method(MethodDef(at.method))));
        let here = here.unwrap_or_default();
        let nearness =
            |full: &str| full.split('.').zip(here.split('.')).take_while(|(one, other)| one == other).count();
        let mut types = self.program.find_types(path);
        types.sort_by_key(|(.., full)| (std::cmp::Reverse(nearness(full)), full.len()));
        let Some(&(module, row, _)) = types.first() else { return Ok(None) };
        let ty = self.board.ask_for(Request::FindType { module, row: row.0 })?;
        self.static_field(ty, name, frame)
    }

    fn member(&mut self, outer: Variable, name: &str) -> Result<Operand> {
        outer.value.require()?;
        let ancestry = match outer.value {
            Value::Null { .. } => bail!("the reference is null"),
            Value::Text { length, .. } if name == "Length" => return Ok(int(length)),
            Value::Object { ty, .. } | Value::Struct { ty } => self.ancestry(ty)?,
            _ => Vec::new(),
        };
        if let ("Length" | "Count", Some(count)) = (name, self.count(&outer)?) {
            return Ok(int(count));
        }
        let property =
            PROPERTIES.iter().find(|(owner, it, _)| *it == name && ancestry.iter().any(|(_, ty)| ty.is(owner)));
        let found = self.field(&outer, property.map_or(name, |(.., field)| field))?;
        found
            .map(Operand::Variable)
            .with_context(|| format!("`{name}` is no field, and the debugger runs no property's code"))
    }

    fn element(&mut self, outer: &Variable, indices: &[Constant]) -> Result<Variable> {
        const OUT_OF_RANGE: &str = "the index is out of range";
        outer.value.require()?;
        if let (true, [key]) = (self.is_dictionary(outer)?, indices) {
            return self.look_up(outer, key);
        }
        let mut dimensions = self.dimensions(outer)?;
        if dimensions.is_empty() {
            let length = if let Value::Text { length, .. } = outer.value { Some(length) } else { self.count(outer)? };
            dimensions.push(length.context("the value has no elements")?);
        }
        ensure!(indices.len() == dimensions.len(), "the value takes {} indices", dimensions.len());
        let index = indices.iter().zip(dimensions).try_fold(0, |position: u32, (index, length)| {
            let index = u32::try_from(index.integer()?.0).ok().filter(|&index| index < length)?;
            Some(position * length + index)
        });
        let index = index.context(OUT_OF_RANGE)?;
        match self.elements(outer, index..index + 1)? {
            Some(mut found) => found.pop().map(|(_, element)| element).context(OUT_OF_RANGE),
            None => self.read_one(outer.part(Member::Element { index })),
        }
    }

    /// By `==`, whatever comparer the dictionary has.
    fn look_up(&mut self, dictionary: &Variable, wanted: &Constant) -> Result<Variable> {
        for start in (0..self.count(dictionary)?.unwrap_or(0)).step_by(KEYS_AT_ONCE as usize) {
            for (key, value) in self.pairs(dictionary, start..start + KEYS_AT_ONCE)? {
                let key = self.constant(Operand::Variable(key))?;
                if operators::binary("==", key, wanted.clone()).ok() == Some(Constant::Bool(true)) {
                    return Ok(value);
                }
            }
        }
        bail!("the dictionary has no such key")
    }

    fn constant(&mut self, operand: Operand) -> Result<Constant> {
        let value = match operand {
            Operand::Variable(variable) => self.without_nullable(variable)?.value,
            Operand::Constant(constant) => return Ok(constant),
            Operand::Path(name) => bail!("there is no variable `{name}` here"),
        };
        value.require()?;
        Ok(match value {
            Value::Null { .. } => Constant::Null,
            Value::Object { object, .. } => Constant::Object(object),
            Value::Bits { ty, bits } => match self.primitive(ty)?.unwrap_or(Primitive::Integer(Integer::ULONG)) {
                Primitive::Integer(under) if self.ty(ty)?.is_enum() => {
                    Constant::Enum(under.wrap(bits.into()), under, ty)
                }
                Primitive::Integer(integer) => Constant::Integer(integer.wrap(bits.into()), integer),
                Primitive::Bool => Constant::Bool(bits != 0),
                Primitive::Char => Constant::Char(bits as u16),
                Primitive::Single => Constant::Float(f32::from_bits(bits as u32).into(), true),
                Primitive::Double => Constant::Float(f64::from_bits(bits), false),
            },
            _ => Constant::Text(self.text(&value)?.context("operators do not apply to a struct")?),
        })
    }

    /// The text and the type of a result that has no parts.
    pub fn describe_result(&mut self, operand: Operand) -> Result<(String, String)> {
        let (text, ty) = match self.constant(operand)? {
            Constant::Null => ("null".into(), "object"),
            Constant::Object(_) => ("{object}".into(), "object"),
            Constant::Bool(value) => (value.to_string(), "bool"),
            Constant::Char(unit) => (quoted(&[unit], '\''), "char"),
            Constant::Text(units) => (quoted(&units, '"'), "string"),
            Constant::Float(value, is_single) => {
                (float_text(value, is_single), if is_single { "float" } else { "double" })
            }
            Constant::Integer(value, Integer { bits, is_signed }) => (
                value.to_string(),
                [["uint", "int"], ["ulong", "long"]][usize::from(bits > 32)][usize::from(is_signed)],
            ),
            Constant::Enum(value, under, ty) => {
                let bits = Integer { is_signed: false, ..under }.wrap(value) as u64;
                return Ok((
                    self.scalar_text(ty, bits)?,
                    self.type_name(&Value::Bits { ty, bits })?.unwrap_or_default(),
                ));
            }
        };
        Ok((text, ty.into()))
    }

    pub fn assign(&mut self, target: &Variable, value: Operand) -> Result<()> {
        target.value.require()?;
        let constant = self.constant(value)?;
        let text;
        let value = match (&target.value, &constant) {
            (&Value::Bits { ty, .. }, _) => Assigned::Bits { ty, bits: self.convert(&constant, ty)? },
            (_, Constant::Null) => Assigned::Null,
            (_, &Constant::Object(object)) => Assigned::Object { object },
            (_, Constant::Text(units)) => {
                text = String::from_utf16(units).ok().context("the text holds half of a character")?;
                Assigned::Text { text: &text }
            }
            _ => bail!("the value has another type"),
        };
        target.place.with(|place| self.board.ask(Request::Write { place, value }))?.map(drop)
    }

    /// The conversions that lose nothing, and rounding to a `float`.
    fn convert(&mut self, constant: &Constant, ty: TypeId) -> Result<u64> {
        let bits = match (self.primitive(ty)?.context("a pointer cannot be set")?, constant) {
            (_, &Constant::Enum(.., other)) if other != ty => None,
            (Primitive::Bool, &Constant::Bool(value)) => Some(value.into()),
            (Primitive::Char, &Constant::Char(unit)) => Some(unit.into()),
            (Primitive::Single, _) => constant.real().map(|value| (value as f32).to_bits().into()),
            (Primitive::Double, _) => constant.real().map(f64::to_bits),
            (Primitive::Integer(integer), _) => {
                constant.integer().filter(|&(value, _)| integer.wrap(value) == value).map(|(value, _)| value as u64)
            }
            _ => None,
        };
        let name = self.type_name(&Value::Bits { ty, bits: 0 })?.unwrap_or_default();
        bits.with_context(|| format!("the value does not fit the type {name}"))
    }
}
