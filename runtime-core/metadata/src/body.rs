//! Method bodies and their exception clauses (ECMA-335 II.25.4).

use crate::{Assembly, Error, MethodDef, Part, Reader, Result, StandAloneSig, Token, flags};
use core::ops::Range;

const MALFORMED: Error = Error::Malformed(Part::MethodBody);
const MORE_SECTIONS: u16 = 0x08;
const INIT_LOCALS: u16 = 0x10;
const SECTION_CLAUSES: u8 = 0x01;
const SECTION_FAT: u8 = 0x40;
const SECTION_MORE: u8 = 0x80;

#[derive(Clone, Copy, Debug, Default)]
pub struct Body<'a> {
    pub code: &'a [u8],
    pub max_stack: u16,
    pub init_locals: bool,
    pub locals: Option<StandAloneSig>,
    /// The whole body: header, code and clauses.
    pub bytes: &'a [u8],
    clauses: &'a [u8],
    has_fat_clauses: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClauseKind {
    Catch(Token),
    /// The filter's code runs from this offset to the handler's start.
    Filter(u32),
    Finally,
    Fault,
}

/// The ranges lie within the code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clause {
    pub kind: ClauseKind,
    pub protected: Range<u32>,
    pub handler: Range<u32>,
}

impl<'a> Assembly<'a> {
    /// The method's IL, if it has any.
    pub fn body(&self, method: MethodDef) -> Result<Option<Body<'a>>> {
        let row = self.row(method)?;
        if row.rva() == 0 || row.impl_flags() & flags::method_impl::CODE_TYPE_MASK != flags::method_impl::IL {
            return Ok(None);
        }
        Body::parse(self.bytes_from(row.rva())?).map(Some)
    }
}

impl<'a> Body<'a> {
    /// Reads the body at the start of `bytes`.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut reader = Reader::new(bytes, Part::MethodBody);
        let consumed = |reader: &Reader<'_>| bytes.len() - reader.rest().len();
        if reader.peek().is_some_and(|first| first & 3 == 2) {
            let size = usize::from(reader.u8()? >> 2);
            return Ok(Self { code: reader.bytes(size)?, max_stack: 8, bytes: &bytes[..=size], ..Self::default() });
        }
        let (flags, max_stack, size, locals) = (reader.u16()?, reader.u16()?, reader.u32()?, Token(reader.u32()?));
        let extra_words = (flags >> 12).checked_sub(3).filter(|_| flags & 3 == 3).ok_or(MALFORMED)?;
        let mut body = Self {
            code: reader.skip(usize::from(extra_words) * 4)?.bytes(size as usize)?,
            max_stack,
            init_locals: flags & INIT_LOCALS != 0,
            locals: if locals.is_nil() { None } else { Some(locals.to().ok_or(MALFORMED)?) },
            ..Self::default()
        };
        let mut has_more = flags & MORE_SECTIONS != 0;
        while has_more {
            let header = reader.skip(consumed(&reader).wrapping_neg() % 4)?.u32()?;
            let (kind, is_fat) = (header as u8, header as u8 & SECTION_FAT != 0);
            let size = (if is_fat { header >> 8 } else { header >> 8 & 0xFF }) as usize;
            if kind & SECTION_CLAUSES == 0 {
                reader.skip(size.saturating_sub(4))?;
            } else {
                // Some writers leave the header out of the size. Rounding down to whole clauses serves both.
                body.has_fat_clauses = is_fat;
                body.clauses = reader.bytes(size - size % body.clause_size())?;
            }
            has_more = kind & SECTION_MORE != 0;
        }
        Ok(Self { bytes: &bytes[..consumed(&reader)], ..body })
    }

    fn clause_size(&self) -> usize {
        if self.has_fat_clauses { 24 } else { 12 }
    }

    /// Inner clauses come before those that enclose them.
    pub fn clauses(&self) -> impl ExactSizeIterator<Item = Result<Clause>> + Clone + use<'a> {
        let body = *self;
        body.clauses.chunks_exact(body.clause_size()).map(move |bytes| body.clause(bytes))
    }

    fn clause(&self, bytes: &[u8]) -> Result<Clause> {
        let mut reader = Reader::new(bytes, Part::MethodBody);
        let kind = if self.has_fat_clauses { reader.u32()? } else { reader.u16()?.into() };
        let mut range = || {
            let (start, len) = match self.has_fat_clauses {
                true => (reader.u32()?, reader.u32()?),
                false => (reader.u16()?.into(), reader.u8()?.into()),
            };
            start.checked_add(len).filter(|&end| end as usize <= self.code.len()).map(|end| start..end).ok_or(MALFORMED)
        };
        let (protected, handler) = (range()?, range()?);
        let kind = match (kind & 7, reader.u32()?) {
            (0, token) => ClauseKind::Catch(Token(token)),
            (1, start) if start < handler.start => ClauseKind::Filter(start),
            (2, _) => ClauseKind::Finally,
            (4, _) => ClauseKind::Fault,
            _ => return Err(MALFORMED),
        };
        Ok(Clause { kind, protected, handler })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Five bytes of code, and a finally clause whose handler has this length.
    fn with_clause(handler_length: u8) -> [u8; 36] {
        let mut bytes = [0; 36];
        bytes[..8].copy_from_slice(&[0x1B, 0x30, 2, 0, 5, 0, 0, 0]);
        bytes[20..32].copy_from_slice(&[1, 16, 0, 0, 2, 0, 0, 0, 3, 3, 0, handler_length]);
        bytes
    }

    #[test]
    fn clauses_follow_the_aligned_code_and_must_lie_within_it() {
        let first_clause = |bytes| Body::parse(bytes)?.clauses().next().unwrap();
        let (fitting, overlong) = (with_clause(2), with_clause(3));
        assert_eq!(first_clause(&fitting), Ok(Clause { kind: ClauseKind::Finally, protected: 0..3, handler: 3..5 }));
        assert_eq!(first_clause(&overlong), Err(MALFORMED));
        assert_eq!(first_clause(&fitting[..35]), Err(Error::Truncated(Part::MethodBody)));
    }
}
