//! C#'s operators on values that have been read, with its promotions and its wrapping.

use crate::debug::values::Integer;
use anyhow::{Context, Result, bail};
use cilica_debug::{ObjectId, TypeId};
use std::cmp::Ordering;

#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    Null,
    Bool(bool),
    Char(u16),
    Integer(i128, Integer),
    /// With whether it is a `float`.
    Float(f64, bool),
    Text(Vec<u16>),
    Enum(i128, Integer, TypeId),
    Object(ObjectId),
}

use Constant::*;

impl Constant {
    pub fn float(value: f64, is_single: bool) -> Self {
        Float(if is_single { (value as f32).into() } else { value }, is_single)
    }

    /// Anything narrower than an `int` becomes one.
    pub fn integer(&self) -> Option<(i128, Integer)> {
        match *self {
            Char(unit) => Some((unit.into(), Integer::INT)),
            Integer(value, ty) | Enum(value, ty, _) => Some((value, if ty.bits < 32 { Integer::INT } else { ty })),
            _ => None,
        }
    }

    pub fn real(&self) -> Option<f64> {
        if let Float(value, _) = *self { Some(value) } else { self.integer().map(|(value, _)| value as f64) }
    }
}

pub fn unary(operator: &str, operand: Constant) -> Result<Constant> {
    Ok(match (operator, &operand, operand.integer()) {
        ("!", &Bool(value), _) => Bool(!value),
        ("-", &Float(value, is_single), _) => Float(-value, is_single),
        ("+", Float(..) | Integer(..), _) => operand,
        ("~", &Enum(value, ty, id), _) => Enum(ty.wrap(!value), ty, id),
        ("~", _, Some((value, ty))) => Integer(ty.wrap(!value), ty),
        ("-", _, Some((value, ty))) => {
            let ty = if ty.is_signed { ty } else { Integer::LONG };
            Integer(ty.wrap(-value), ty)
        }
        _ => bail!("`{operator}` does not apply to that value"),
    })
}

pub fn binary(operator: &str, left: Constant, right: Constant) -> Result<Constant> {
    let misfit = || format!("`{operator}` does not apply to those values");
    if let Some(holds) = comparison(operator) {
        let is_equality = ["==", "!="].contains(&operator);
        let order = match (&left, &right, left.integer().zip(right.integer()), left.real().zip(right.real())) {
            (.., Some(((left, _), (right, _))), _) => Some(left.cmp(&right)),
            (.., Some(_)) => reals(&left, &right).and_then(|(left, right, _)| left.partial_cmp(&right)),
            (Bool(_), Bool(_), ..) | (Text(_), Text(_), ..) | (Object(_), Object(_), ..) if is_equality => {
                (left == right).then_some(Ordering::Equal)
            }
            (Null, ..) | (_, Null, ..) => (is_equality && left == right).then_some(Ordering::Equal),
            _ => bail!(misfit()),
        };
        return Ok(Bool(holds.contains(&order)));
    }
    Ok(match (operator, &left, &right) {
        ("+", Text(left), Text(right)) => Text([&left[..], right].concat()),
        ("&" | "&&", &Bool(left), &Bool(right)) => Bool(left & right),
        ("|" | "||", &Bool(left), &Bool(right)) => Bool(left | right),
        ("^", &Bool(left), &Bool(right)) => Bool(left ^ right),
        (_, Float(..), _) | (_, _, Float(..)) => {
            let (left, right, is_single) = reals(&left, &right).with_context(misfit)?;
            let results = [
                ("+", left + right),
                ("-", left - right),
                ("*", left * right),
                ("/", left / right),
                ("%", left % right),
            ];
            Constant::float(results.iter().find(|(name, _)| *name == operator).with_context(misfit)?.1, is_single)
        }
        _ => match (on_integers(operator, left.integer().zip(right.integer()).with_context(misfit)?)?, &left) {
            (Integer(value, _), &Enum(_, ty, id)) if ["&", "|", "^"].contains(&operator) => {
                Enum(ty.wrap(value), ty, id)
            }
            (result, _) => result,
        },
    })
}

/// Both as floats of the wider kind, and whether that is `float`.
fn reals(left: &Constant, right: &Constant) -> Option<(f64, f64, bool)> {
    let is_single = ![left, right].iter().any(|it| matches!(it, Float(_, false)));
    let convert = |it: &Constant| Constant::float(it.real()?, is_single).real();
    Some((convert(left)?, convert(right)?, is_single))
}

/// The orders in which a comparison holds. Values that differ and have no order are `None`.
fn comparison(operator: &str) -> Option<&'static [Option<Ordering>]> {
    use Ordering::{Equal, Greater, Less};
    Some(match operator {
        "==" => &[Some(Equal)],
        "!=" => &[Some(Less), Some(Greater), None],
        "<" => &[Some(Less)],
        "<=" => &[Some(Less), Some(Equal)],
        ">" => &[Some(Greater)],
        ">=" => &[Some(Greater), Some(Equal)],
        _ => return None,
    })
}

fn on_integers(
    operator: &str,
    ((left, left_type), (right, right_type)): ((i128, Integer), (i128, Integer)),
) -> Result<Constant> {
    let has = |ty| left_type == ty || right_type == ty;
    let ty = match () {
        () if ["<<", ">>"].contains(&operator) => left_type,
        () if has(Integer::ULONG) => Integer::ULONG,
        () if has(Integer::LONG) || has(Integer::UINT) && left.min(right) < 0 => Integer::LONG,
        () if has(Integer::UINT) => Integer::UINT,
        () => Integer::INT,
    };
    let value = match operator {
        "+" => left + right,
        "-" => left - right,
        "*" => left.wrapping_mul(right),
        "/" => left.checked_div(right).context("division by zero")?,
        "%" => left.checked_rem(right).context("division by zero")?,
        "&" => left & right,
        "|" => left | right,
        "^" => left ^ right,
        "<<" => left << (right as u32 % ty.bits),
        ">>" => left >> (right as u32 % ty.bits),
        _ => bail!("`{operator}` does not apply to numbers"),
    };
    Ok(Integer(ty.wrap(value), ty))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::debug::expression::Expression;

    fn value_of(expression: &Expression) -> Result<Constant> {
        match expression {
            Expression::Literal(constant) => Ok(constant.clone()),
            Expression::Unary(operator, operand) => unary(operator, value_of(operand)?),
            Expression::Binary(operator, operands) => {
                binary(operator, value_of(&operands[0])?, value_of(&operands[1])?)
            }
            _ => bail!("it needs a program"),
        }
    }

    #[test]
    fn operators_give_what_c_sharp_gives() {
        for text in [
            "1 + 2 * 3 - 8 / 4 % 3 == 5",
            "-7 / 2 == -3 && -7 % 2 == -1",
            "2147483647 + 1 == -2147483648",
            "2147483647L + 1 == 2_147_483_648",
            "0u - 1 == 0xFFFFFFFF",
            "1 << 33 == 2 && -8 >> 1 == -4",
            "(6 & 3 | 8 ^ 1) == 11 && ~0 == -1",
            "1 / 2.0 == 5e-1 && 0.1f != 0.1 && 0.0 / 0 != 0.0 / 0",
            "'a' + 1 == 98 && '\\u0041' < 'B'",
            r#""a\n" + "é" == "a\né" && "a" != null && !(null != null)"#,
        ] {
            assert_eq!(value_of(&Expression::parse(text).unwrap()).unwrap(), Bool(true), "{text}");
        }
    }

    #[test]
    fn what_is_wrong_is_named() {
        for (text, cause) in [
            ("1 / 0", "division by zero"),
            ("1 + true", "does not apply"),
            ("a.b()", "calls no methods"),
            ("(1", "`)` is missing"),
            ("\"a\\", "escape"),
            ("0x", "no number"),
            ("a = 1", "`= 1` is not understood"),
            (&"(".repeat(100_000), "at most 200"),
            (&"a.".repeat(100_000), "at most 200"),
        ] {
            let error = Expression::parse(text).and_then(|expression| value_of(&expression)).unwrap_err();
            assert!(error.to_string().contains(cause), "{cause}: {error}");
        }
    }
}
