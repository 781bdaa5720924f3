//! The C# expressions of conditions, hovers and watches: names, members, indices, literals and operators.

mod evaluate;
mod operators;
mod parse;

pub use evaluate::Operand;
use operators::Constant;

#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    Literal(Constant),
    Name(String),
    Member(Box<Self>, String),
    Index(Box<Self>, Vec<Self>),
    Unary(&'static str, Box<Self>),
    Binary(&'static str, Box<[Self; 2]>),
}
