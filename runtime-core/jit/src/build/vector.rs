//! Vectors, which register code keeps in memory. Promotion then finds them registers.

use super::Builder;
use crate::ir::{Access, Op, Value, Width};
use cilica_base::Fallible;
use cilica_lower::{Reg, VectorOp};

impl Builder<'_, '_> {
    fn vector_access(&self, address: Value, offset: u32, width: Width) -> Access {
        Access::new(offset as i32, width, self.alias_of(address))
    }

    pub(super) fn vector(&mut self, op: VectorOp, to: Reg, operands: [Reg; 3]) -> Fallible<()> {
        let (width, mut values) = (if op.is_half { Width::F64 } else { Width::V128 }, [Value::NONE; 3]);
        for (index, value) in values[..op.arity()].iter_mut().enumerate() {
            *value = self.get(operands[index])?;
            if op.takes_vector(index) {
                *value = self.load(*value, self.vector_access(*value, 0, width))?;
            }
        }
        let ty = op.scalar_result().map_or(width.ty(), |scalar| scalar.kind().into());
        let result = self.pure(Op::Vector(op), ty, &values[..op.arity()])?;
        if op.scalar_result().is_some() {
            self.set(to, result);
            return Ok(());
        }
        let home = self.get(to)?;
        self.store(home, self.vector_access(home, 0, width), result, false)
    }

    pub(super) fn copy_vectors(&mut self, destination: Value, source: Value, size: u32) -> Fallible<()> {
        (0..size).step_by(16).try_for_each(|offset| {
            let vector = self.load(source, self.vector_access(source, offset, Width::V128))?;
            self.store(destination, self.vector_access(destination, offset, Width::V128), vector, false)
        })
    }
}
