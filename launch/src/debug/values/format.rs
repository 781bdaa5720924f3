//! A value as one line of text.

use super::collections::Collection;
use super::{Inspector, Primitive, Value, Variable};
use crate::debug::program;
use anyhow::Result;
use cilica_debug::TypeId;

/// A struct with no more fields than this shows them in its line.
const MAX_PREVIEWED: usize = 4;

/// As a C# literal.
pub fn quoted(units: &[u16], quote: char) -> String {
    let escape = |character: Result<char, std::char::DecodeUtf16Error>| match character {
        Ok('\n') => "\\n".into(),
        Ok('\r') => "\\r".into(),
        Ok('\t') => "\\t".into(),
        Ok('\0') => "\\0".into(),
        Ok(plain) if plain == quote || plain == '\\' => format!("\\{plain}"),
        Ok(control) if control.is_control() => format!("\\u{:04x}", u32::from(control)),
        Ok(plain) => plain.to_string(),
        Err(half) => format!("\\u{:04x}", half.unpaired_surrogate()),
    };
    format!("{quote}{}{quote}", char::decode_utf16(units.iter().copied()).map(escape).collect::<String>())
}

/// The shortest digits that read back as the same number.
pub fn float_text(value: f64, is_single: bool) -> String {
    let text = if is_single { format!("{:?}", value as f32) } else { format!("{value:?}") };
    text.strip_suffix(".0").unwrap_or(&text).replace("inf", "Infinity").replace('e', "E")
}

impl Inspector<'_> {
    pub fn type_name(&mut self, value: &Value) -> Result<Option<String>> {
        Ok(match *value {
            Value::OptimizedAway | Value::Unreadable(_) => None,
            Value::Text { .. } => Some("string".into()),
            Value::Bits { ty, .. } | Value::Null { ty } | Value::Object { ty, .. } | Value::Struct { ty } => {
                Some(program::type_name(&self.ty(ty)?.name))
            }
        })
    }

    pub fn summary(&mut self, variable: &Variable) -> Result<String> {
        let Value::Struct { ty } = variable.value else { return self.brief(variable) };
        if self.collection(variable)?.is_some() || self.ty(ty)?.is("System.Decimal") {
            return self.brief(variable);
        }
        if !(1..=MAX_PREVIEWED).contains(&self.field_places(variable)?.len()) {
            return self.brief(variable);
        }
        let mut parts = Vec::new();
        for (name, field) in self.fields(variable)? {
            parts.push(format!("{name} = {}", self.brief(&field)?));
        }
        Ok(format!("{{{}}}", parts.join(", ")))
    }

    /// Without a struct's fields.
    fn brief(&mut self, variable: &Variable) -> Result<String> {
        let ty = match &variable.value {
            Value::OptimizedAway => return Ok("<optimized away>".into()),
            Value::Unreadable(reason) => return Ok(format!("<{reason}>")),
            Value::Null { .. } => return Ok("null".into()),
            &Value::Bits { ty, bits } => return self.scalar_text(ty, bits),
            Value::Text { length, start, .. } => {
                return Ok(quoted(start, '"') + if start.len() < *length as usize { "…" } else { "" });
            }
            &Value::Object { ty, .. } | &Value::Struct { ty } => self.ty(ty)?,
        };
        let name = program::type_name(&ty.name);
        Ok(match (self.collection(variable)?, self.count(variable)?) {
            (Some(Collection::Array), _) => {
                let lengths: Vec<_> = self.dimensions(variable)?.iter().map(u32::to_string).collect();
                format!("{}[{}]", name.rsplit_once('[').map_or(&*name, |(element, _)| element), lengths.join(", "))
            }
            (Some(Collection::Span), Some(length)) => format!("Length = {length}"),
            (_, Some(count)) => format!("Count = {count}"),
            _ if ty.is("System.Decimal") => self.decimal_text(variable)?,
            _ => format!("{{{name}}}"),
        })
    }

    pub fn scalar_text(&mut self, ty: TypeId, bits: u64) -> Result<String> {
        if self.ty(ty)?.is_enum()
            && let Some(names) = self.enum_names(ty, bits)?
        {
            return Ok(names);
        }
        Ok(match self.primitive(ty)? {
            Some(Primitive::Bool) => (bits != 0).to_string(),
            Some(Primitive::Char) => quoted(&[bits as u16], '\''),
            Some(Primitive::Integer(integer)) => integer.wrap(bits.into()).to_string(),
            Some(Primitive::Single) => float_text(f32::from_bits(bits as u32).into(), true),
            Some(Primitive::Double) => float_text(f64::from_bits(bits), false),
            None => format!("{bits:#018x}"),
        })
    }

    /// The member with that value or, in an enum whose members are mostly single bits, those that make it up.
    fn enum_names(&mut self, ty: TypeId, bits: u64) -> Result<Option<String>> {
        if !self.types.enum_members.contains_key(&ty) {
            let members = self.statics(ty, 0, |_| true)?.into_iter().filter_map(|(name, member)| match member.value {
                Value::Bits { bits, .. } => Some((name, bits)),
                _ => None,
            });
            self.types.enum_members.insert(ty, members.collect());
        }
        let members = &self.types.enum_members[&ty];
        if let Some((name, _)) = members.iter().find(|(_, value)| *value == bits) {
            return Ok(Some(name.clone()));
        }
        let flags = || members.iter().filter(|(_, value)| value.is_power_of_two() && bits & value != 0);
        let is_counted =
            members.iter().any(|(_, value)| *value == 3) && members.iter().all(|(_, it)| *it <= members.len() as u64);
        let is_whole = bits != 0 && !is_counted && flags().fold(0, |all, (_, value)| all | value) == bits;
        Ok(is_whole.then(|| Vec::from_iter(flags().map(|(name, _)| name.as_str())).join(" | ")))
    }

    fn decimal_text(&mut self, decimal: &Variable) -> Result<String> {
        let flags = self.known_bits(decimal, "_flags")?;
        let magnitude =
            u128::from(self.known_bits(decimal, "_hi32")?) << 64 | u128::from(self.known_bits(decimal, "_lo64")?);
        let scale = usize::from((flags >> 16) as u8);
        let mut digits = format!("{magnitude:0width$}", width = scale + 1);
        if scale > 0 {
            digits.insert(digits.len() - scale, '.');
        }
        Ok(if flags >> 31 & 1 == 1 { format!("-{digits}") } else { digits })
    }
}
