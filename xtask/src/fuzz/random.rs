//! Seeded choices, and literals that favour the values at which arithmetic goes wrong.

/// SplitMix64, so that a seed means the same case on every machine and with every version of a dependency.
pub struct Random(pub u64);

impl Random {
    fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.bits() % limit as u64) as usize
    }

    pub fn between(&mut self, least: usize, most: usize) -> usize {
        least + self.below(most - least + 1)
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        (!items.is_empty()).then(|| &items[self.below(items.len())])
    }

    pub fn literal(&mut self, ty: &str) -> String {
        const FLOATS: [&str; 12] = [
            "0.0",
            "-0.0",
            "0.5",
            "-1.5",
            "2.5",
            "0.1",
            "1e30",
            "1e-40",
            "-2147483648.5",
            "4294967295.5",
            "double.NaN",
            "double.NegativeInfinity",
        ];
        match ty {
            "float" | "double" if self.below(2) == 0 => format!("({ty})({})", FLOATS[self.below(FLOATS.len())]),
            _ => format!("({ty})({})", self.integer(ty)),
        }
    }

    pub fn divisor(&mut self, ty: &str) -> String {
        let value = std::iter::repeat_with(|| self.integer(ty)).find(|&value| value != 0);
        format!("({ty})({})", value.expect("the draws never end"))
    }

    fn integer(&mut self, ty: &str) -> i128 {
        let (width, is_signed) = match ty {
            "sbyte" | "byte" => (8, ty == "sbyte"),
            "short" | "ushort" | "char" => (16, ty == "short"),
            "int" | "uint" => (32, ty == "int"),
            _ => (64, ty != "ulong"),
        };
        let nudge = self.below(5) as i64 / 2 - self.below(2) as i64;
        let value = match self.below(10) {
            0..=3 => self.below(14) as i64 - 2,
            4 => (1i64 << (width - 1)).wrapping_add(nudge),
            5 | 6 => (1i64 << self.below(width)).wrapping_add(nudge),
            // A run of ones, which an instruction may hold as an immediate.
            7 => (u64::MAX >> self.below(64) << self.below(width)) as i64,
            8 => self.bits() as i64 >> self.below(64),
            _ => self.bits() as i64,
        };
        let high = value << (64 - width);
        if is_signed { (high >> (64 - width)).into() } else { (high as u64 >> (64 - width)).into() }
    }
}
