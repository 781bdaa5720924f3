//! Extensions, and conversions to and from floats.

use super::{Facts, Plan, Selected, Selector, V, X, width_of};
use crate::machine::VReg;
use cilica_a64::Width;
use cilica_a64::inst::{self, Convert, FloatUnary, Shift, Surround};
use cilica_base::Entity;
use cilica_jit::ir::{self, Access, Op, Value};
use cilica_lower::Conversion;
use cilica_types::Scalar;

impl Selector<'_, '_> {
    pub(super) fn extend(&mut self, value: Value, from: Scalar) -> Selected {
        let (source, length) = (self.graph.arg(value, 0), from.size() as u8 * 8);
        if from == Scalar::U32 {
            let (source, result) = (self.register(source)?, self.register(value)?);
            return self.word(inst::mov(Width::W32, X, X), result, &[VReg::ZERO, source]);
        }
        if let (Scalar::I32, Op::Load(Access { width: ir::Width::I32, ordered: false, .. })) =
            (from, self.graph.op(source))
            && let facts @ Facts { vreg: 0, uses: 1, plan: Plan::Alone, .. } = self.facts[source.index()]
        {
            self.facts[source.index()] = Facts { vreg: self.register(value)?.0, plan: Plan::Extending, ..facts };
            return Ok(());
        }
        let (source, lsb) = match self.shifted(source) {
            Some((inner, Shift::Lsr | Shift::Asr, lsb)) if lsb + length <= 32 => (inner, lsb),
            _ => (source, 0),
        };
        let (surround, width) = if from.is_signed() {
            (Surround::Sign, width_of(self.graph.ty(value)))
        } else {
            (Surround::Zero, Width::W32)
        };
        self.define(value, inst::extract_field(surround, width, X, X, lsb, length), &[source])
    }

    pub(super) fn convert(&mut self, value: Value, Conversion { from, to, .. }: Conversion) -> Selected {
        let width = |scalar: Scalar| width_of(scalar.kind().into());
        let word = match (from.is_float(), to.is_float()) {
            (true, true) if from == to => inst::float_unary(FloatUnary::Mov, width(from), V, V),
            (true, true) if to == Scalar::F32 => inst::float_unary(FloatUnary::ToSingle, Width::W64, V, V),
            (true, true) => inst::float_unary(FloatUnary::ToDouble, Width::W32, V, V),
            (true, false) => {
                let op = if to.is_signed() { Convert::ToSigned } else { Convert::ToUnsigned };
                inst::convert(op, width(to), width(from), X, V)
            }
            (false, _) => {
                let op = if from.is_signed() { Convert::FromSigned } else { Convert::FromUnsigned };
                inst::convert(op, width(from), width(to), V, X)
            }
        };
        self.define(value, word, self.graph.args(value))
    }
}
