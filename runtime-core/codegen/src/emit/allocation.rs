//! Allocation from the thread's region, whose memory is zero already.

use super::{Emitted, Emitter, Registers, compare, thread_field};
use crate::registers::{IP0, IP1};
use cilica_a64::inst::{self, Access, AddSub, Address, Bitmask, Imm12, Logical, Multiply, Shift, Test};
use cilica_a64::{Condition, Reg, Width};
use cilica_base::layout::{LENGTH_OFFSET, OBJECT_ALIGNMENT, Region, ThreadHeader};
use cilica_jit::ir::Value;
use core::mem::offset_of;

const CURSOR: usize = offset_of!(ThreadHeader, region) + offset_of!(Region, cursor);
const _: () = assert!(offset_of!(Region, limit) == offset_of!(Region, cursor) + 8 && LENGTH_OFFSET == 8);

/// No region holds an array this long, and the size of a shorter one cannot overflow.
const LONG: Imm12 = Imm12::new(1 << 20).expect("it has one bit");
const ALIGNED: Bitmask = Bitmask::new(Width::W64, !(OBJECT_ALIGNMENT as u64 - 1)).expect("the mask is one run");

impl Emitter<'_, '_> {
    pub(super) fn allocate(&mut self, inst: usize, size: u32, [class, object, ..]: Registers) -> Emitted {
        self.try_size(object, size.into())?;
        self.claim(inst, inst::store(Access::U64, class, Address::Offset(object, 0)))
    }

    fn try_size(&mut self, object: Reg, size: u64) -> Emitted {
        self.put(inst::load_pair(Access::U64, object, IP1, thread_field(CURSOR)))?;
        self.add(IP0, (object, size.next_multiple_of(OBJECT_ALIGNMENT as u64) as i64))?;
        self.put(compare(IP0, IP1))
    }

    pub(super) fn allocate_array(
        &mut self,
        inst: usize,
        node: Value,
        base_size: u16,
        element_size: u32,
        registers: Registers,
    ) -> Emitted {
        let [class, length, object, _] = registers;
        // The zeros above the length land on zeros.
        let write_header = inst::store_pair(Access::U64, class, length, Address::Offset(object, 0));
        if let Some(length @ 0..=0xFFFF) = self.graph.constant(self.graph.arg(node, 1)) {
            self.try_size(object, u64::from(base_size) + length as u64 * u64::from(element_size))?;
            return self.claim(inst, write_header);
        }
        self.put(inst::load_pair(Access::U64, object, IP1, thread_field(CURSOR)))?;
        if element_size.is_power_of_two() {
            self.put(inst::add_sub_shifted(
                AddSub::Add,
                Width::W64,
                IP0,
                object,
                length,
                Shift::Lsl,
                element_size.ilog2() as u8,
            ))?;
        } else {
            self.number(IP0, element_size.into())?;
            self.put(inst::multiply(Multiply::Madd, Width::W64, IP0, length, IP0, object))?;
        }
        if (element_size as usize | usize::from(base_size)).is_multiple_of(OBJECT_ALIGNMENT) {
            self.add(IP0, (IP0, base_size.into()))?;
        } else {
            self.add(IP0, (IP0, i64::from(base_size) + OBJECT_ALIGNMENT as i64 - 1))?;
            self.put(inst::logical_immediate(Logical::And, Width::W64, IP0, IP0, ALIGNED))?;
        }
        self.put(inst::add_sub_immediate(AddSub::Subs, Width::W64, Reg::ZERO, length, LONG))?;
        self.put(inst::ccmp(Width::W64, IP0, IP1, Condition::Hi.satisfying_flags(), Condition::Lo))?;
        self.claim(inst, write_header)
    }

    /// The object's end is in [`IP0`], and the flags say whether that is above the limit.
    fn claim(&mut self, inst: usize, write_header: u32) -> Emitted {
        let resume = self.slow_path_if(Test::Flags(Condition::Hi), inst)?;
        self.put_all(&[inst::store(Access::U64, IP0, thread_field(CURSOR)), write_header])?;
        self.code.bind(resume);
        Ok(())
    }
}
