//! From text to an expression, by precedence climbing.

use super::{Constant, Expression};
use crate::debug::values::Integer;
use anyhow::{Context, Result, bail, ensure};

/// It bounds the depth of the tree too.
const MAX_OPERANDS: u32 = 200;

/// From the loosest to the tightest.
const BINARY: [&[&str]; 11] = [
    &["??"],
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<=", ">=", "<", ">"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

struct Parser<'t> {
    rest: &'t str,
    operands: u32,
}

impl Expression {
    pub fn parse(text: &str) -> Result<Self> {
        let mut parser = Parser { rest: text, operands: 0 };
        let expression = parser.binary(0)?;
        ensure!(parser.rest.trim().is_empty(), "`{}` is not understood", parser.rest.trim());
        Ok(expression)
    }
}

impl<'t> Parser<'t> {
    fn take(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, is_part: impl Fn(char) -> bool) -> &'t str {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.find(|c| !is_part(c)).unwrap_or(self.rest.len()));
        taken
    }

    fn count_operand(&mut self) -> Result<()> {
        self.operands += 1;
        ensure!(self.operands <= MAX_OPERANDS, "an expression may have at most {MAX_OPERANDS} parts");
        Ok(())
    }

    /// Takes the operators from this level of precedence up.
    fn binary(&mut self, loosest: usize) -> Result<Expression> {
        let mut left = self.unary()?;
        loop {
            let all =
                BINARY.iter().enumerate().flat_map(|(level, operators)| operators.iter().map(move |it| (level, *it)));
            let next = all.filter(|(_, it)| self.rest.trim_start().starts_with(it)).max_by_key(|(_, it)| it.len());
            let Some((level, operator)) = next.filter(|&(level, _)| level >= loosest) else { return Ok(left) };
            self.take(operator);
            left = Expression::Binary(operator, Box::new([left, self.binary(level + 1)?]));
        }
    }

    fn unary(&mut self) -> Result<Expression> {
        self.count_operand()?;
        if let Some(operator) = ["!", "-", "+", "~"].into_iter().find(|operator| self.take(operator)) {
            return Ok(Expression::Unary(operator, Box::new(self.unary()?)));
        }
        let mut operand = self.primary()?;
        loop {
            operand = if self.take(".") {
                self.count_operand()?;
                Expression::Member(Box::new(operand), self.name()?.into())
            } else if self.take("[") {
                let mut indices = vec![self.binary(0)?];
                while self.take(",") {
                    indices.push(self.binary(0)?);
                }
                ensure!(self.take("]"), "a `]` is missing");
                Expression::Index(Box::new(operand), indices)
            } else {
                ensure!(!self.take("("), "the debugger calls no methods");
                return Ok(operand);
            };
        }
    }

    fn name(&mut self) -> Result<&'t str> {
        self.rest = self.rest.trim_start();
        let name = self.take_while(|c| c.is_alphanumeric() || "_$@".contains(c)).trim_start_matches('@');
        ensure!(!name.is_empty(), "a name or a value is missing before `{}`", self.rest);
        Ok(name)
    }

    fn primary(&mut self) -> Result<Expression> {
        if self.take("(") {
            let inner = self.binary(0)?;
            ensure!(self.take(")"), "a `)` is missing");
            return Ok(inner);
        }
        Ok(Expression::Literal(if self.take("\"") {
            Constant::Text(self.quoted('"')?)
        } else if self.take("'") {
            let [unit] = self.quoted('\'')?[..] else { bail!("a character literal holds one character") };
            Constant::Char(unit)
        } else if self.rest.trim_start().starts_with(|c: char| c.is_ascii_digit()) {
            self.number()?
        } else {
            match self.name()? {
                "null" => Constant::Null,
                word @ ("true" | "false") => Constant::Bool(word == "true"),
                name => return Ok(Expression::Name(name.into())),
            }
        }))
    }

    fn quoted(&mut self, quote: char) -> Result<Vec<u16>> {
        let mut units = Vec::new();
        loop {
            units.extend(self.take_while(|c| c != quote && c != '\\').encode_utf16());
            let mut characters = self.rest.chars();
            if characters.next().with_context(|| format!("a `{quote}` is missing"))? == quote {
                self.rest = characters.as_str();
                return Ok(units);
            }
            let escaped = characters.next();
            self.rest = characters.as_str();
            units.push(match escaped {
                Some('n') => 10,
                Some('r') => 13,
                Some('t') => 9,
                Some('0') => 0,
                Some(plain @ ('\\' | '"' | '\'')) => plain as u16,
                Some('u') if let Some((digits, rest)) = self.rest.split_at_checked(4) => {
                    self.rest = rest;
                    u16::from_str_radix(digits, 16).context("`\\u` takes four hexadecimal digits")?
                }
                _ => bail!("an escape is not understood"),
            });
        }
    }

    fn number(&mut self) -> Result<Constant> {
        self.rest = self.rest.trim_start();
        let is_part = |c: char| c.is_ascii_alphanumeric() || "_.".contains(c);
        let mut text = self.take_while(is_part).replace('_', "").to_ascii_lowercase();
        let radix = [("0x", 16), ("0b", 2)].into_iter().find(|(prefix, _)| text.starts_with(prefix));
        if radix.is_none() && text.ends_with('e') && self.rest.starts_with(['+', '-']) {
            let sign;
            (sign, self.rest) = self.rest.split_at(1);
            text += &format!("{sign}{}", self.take_while(is_part).to_ascii_lowercase());
        }
        let complaint = || format!("`{text}` is no number");
        if radix.is_none() && text.contains(['.', 'e', 'f', 'd']) {
            let value: f64 = text.strip_suffix(['f', 'd']).unwrap_or(&text).parse().ok().with_context(complaint)?;
            return Ok(Constant::float(value, text.ends_with('f')));
        }
        let (digits, suffix) = text.split_at(text.trim_end_matches(['u', 'l']).len());
        let (prefix, radix) = radix.unwrap_or(("", 10));
        let value = i128::from(u64::from_str_radix(&digits[prefix.len()..], radix).ok().with_context(complaint)?);
        let fits = |ty: &Integer| {
            ty.wrap(value) == value && !(suffix.contains('u') && ty.is_signed || suffix.contains('l') && ty.bits < 64)
        };
        Ok(Constant::Integer(
            value,
            [Integer::INT, Integer::UINT, Integer::LONG].into_iter().find(fits).unwrap_or(Integer::ULONG),
        ))
    }
}
