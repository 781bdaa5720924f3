//! The section's parts, and the records of its functions.

use crate::{ABSENT, Entry, FINGERPRINT, Words};
use cilica_codegen::{Frame, LiveRange, StackMap};
use cilica_lower::Label;

/// The section starts with the fingerprint, the settings, and the byte offset and length of each of these.
#[derive(Clone, Copy)]
pub enum Part {
    /// The user's extra roots, as text, for repacking.
    Roots,
    /// Where each entry starts in the next part, and where the last one ends.
    EntryStarts,
    Entries,
    /// Pairs of a method's hash and a function's number, sorted.
    Index,
    /// By ascending offset.
    Functions,
    /// Each function's needs, sites, scopes and live ranges.
    Lists,
    /// It starts and ends on a page.
    Code,
}

impl Part {
    pub const COUNT: usize = 7;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    /// The code counts its entries and loops, so that hot methods can be compiled again.
    pub counts: bool,
    /// A `jmp` is a call and a return.
    pub jmp_calls: bool,
}

impl Settings {
    pub fn word(self) -> u32 {
        u32::from(self.counts) | u32::from(self.jmp_calls) << 1
    }
}

#[derive(Clone, Copy)]
pub struct Section<'a> {
    pub fingerprint: u32,
    pub settings: Settings,
    parts: [&'a [u8]; Part::COUNT],
}

#[derive(Clone, Copy)]
pub struct Function<'a> {
    /// From the start of the code.
    pub offset: u32,
    /// The entry of its method.
    pub method: u32,
    pub frame: Frame,
    /// The entries that its code reads.
    pub needs: Words<'a>,
    sites: Words<'a>,
    scopes: Words<'a>,
    live_ranges: Words<'a>,
}

/// A call that the stack can be walked at.
#[derive(Clone, Copy)]
pub struct Site {
    pub return_offset: u32,
    pub scope: u32,
    pub label: Label,
    pub landing: Option<u32>,
    /// The frame has only its record so far.
    pub is_prologue: bool,
    pub map: StackMap,
}

/// The function's own method, or one inlined into it.
#[derive(Clone, Copy)]
pub struct Scope {
    pub method: u32,
    /// An earlier scope, and the call there.
    pub caller: Option<(u32, Label)>,
}

fn present(word: u32) -> Option<u32> {
    Some(word).filter(|&word| word != ABSENT)
}

impl<'a> Section<'a> {
    pub const HEADER_WORDS: usize = 2 + 2 * Part::COUNT;

    /// `None` if the bytes are damaged. The settings and the roots keep their places in every release.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let header = Words(bytes.as_chunks().0);
        let mut parts = [&[][..]; Part::COUNT];
        let (fingerprint, settings) = (header.get(0)?, header.get(1)?);
        for (index, part) in parts.iter_mut().enumerate().take(if fingerprint == FINGERPRINT { Part::COUNT } else { 1 })
        {
            let [offset, length] = header.record(1 + index)?;
            *part = bytes.get(offset as usize..)?.get(..length as usize)?;
        }
        Some(Self {
            fingerprint,
            settings: Settings { counts: settings & 1 != 0, jmp_calls: settings & 2 != 0 },
            parts,
        })
    }

    pub fn bytes(&self, part: Part) -> &'a [u8] {
        self.parts[part as usize]
    }

    #[inline]
    fn words(&self, part: Part) -> Words<'a> {
        Words(self.bytes(part).as_chunks().0)
    }

    pub fn entry_count(&self) -> usize {
        self.words(Part::EntryStarts).0.len().saturating_sub(1)
    }

    #[inline]
    pub fn entry(&self, index: u32) -> Option<Entry<'a>> {
        let starts = self.words(Part::EntryStarts);
        Entry::decode(self.words(Part::Entries).range(starts.get(index as usize)?, starts.get(index as usize + 1)?)?)
    }

    /// Whether the entry is an [`Entry::Class`].
    #[inline]
    pub fn is_class(&self, index: u32) -> bool {
        let start = self.words(Part::EntryStarts).get(index as usize);
        start.and_then(|start| self.words(Part::Entries).get(start as usize)) == Some(crate::entry::CLASS)
    }

    /// The functions whose methods have this hash.
    pub fn functions_with_hash(&self, hash: u32) -> impl Iterator<Item = Function<'a>> {
        let index = self.words(Part::Index);
        (index.rank::<2>(hash)..)
            .map_while(move |nth| index.record(nth).filter(|&[other, _]| other == hash))
            .filter_map(|[_, number]| self.function(number as usize))
    }

    /// The function that holds the instruction at this offset of the code.
    #[inline]
    pub fn function_at(&self, offset: u32) -> Option<Function<'a>> {
        self.function(self.words(Part::Functions).rank::<{ Function::WORDS }>(offset + 1).checked_sub(1)?)
    }

    /// The offset at which the function's code, with its padding, ends.
    pub fn end_of(&self, function: &Function<'_>) -> usize {
        let next = self.function(self.words(Part::Functions).rank::<{ Function::WORDS }>(function.offset + 1));
        next.map_or(self.bytes(Part::Code).len(), |next| next.offset as usize)
    }

    #[inline]
    fn function(&self, number: usize) -> Option<Function<'a>> {
        let [offset, method, size, stack_bytes, low, high, environment, needs, sites, scopes, live_ranges, end] =
            self.words(Part::Functions).record(number)?;
        let (saved, lists) = (u64::from(high) << 32 | u64::from(low), self.words(Part::Lists));
        let (size, has_localloc) = (size & !1, size & 1 != 0);
        Some(Function {
            offset,
            method,
            frame: Frame {
                size,
                stack_bytes,
                saved,
                original_pc: None,
                environment: present(environment),
                has_localloc,
            },
            needs: lists.range(needs, sites)?,
            sites: lists.range(sites, scopes)?,
            scopes: lists.range(scopes, live_ranges)?,
            live_ranges: lists.range(live_ranges, end)?,
        })
    }
}

impl Function<'_> {
    pub const WORDS: usize = 12;

    /// With zeros for what [`Function::placed`] fills in.
    pub fn encode(frame: Frame) -> [u32; Function::WORDS] {
        let (low, high, environment) =
            (frame.saved as u32, (frame.saved >> 32) as u32, frame.environment.unwrap_or(ABSENT));
        [0, 0, frame.size | u32::from(frame.has_localloc), frame.stack_bytes, low, high, environment, 0, 0, 0, 0, 0]
    }

    /// `lists` says where its needs, sites, scopes and live ranges start in [`Part::Lists`], and where they end.
    pub fn placed(
        mut words: [u32; Function::WORDS],
        offset: u32,
        method: u32,
        lists: [u32; 5],
    ) -> [u32; Function::WORDS] {
        words[..2].copy_from_slice(&[offset, method]);
        words[Function::WORDS - lists.len()..].copy_from_slice(&lists);
        words
    }

    pub fn encode_live_range(LiveRange { from, to, offset, size }: LiveRange) -> [u32; 4] {
        [from, to, offset, size]
    }

    pub fn live_ranges(&self) -> impl Iterator<Item = LiveRange> {
        let records = (0..).map_while(|index| self.live_ranges.record(index));
        records.map(|[from, to, offset, size]| LiveRange { from, to, offset, size })
    }

    #[inline]
    pub fn site(&self, return_offset: u32) -> Option<Site> {
        let (mut bytes, mut site) = (self.sites.0.as_flattened(), Site::START);
        while site.return_offset < return_offset {
            site = Site::decode(&mut bytes, site)?;
        }
        Some(site).filter(|site| site.return_offset == return_offset)
    }

    #[inline]
    pub fn scope(&self, index: u32) -> Option<Scope> {
        let [method, caller, label] = self.scopes.record(index as usize)?;
        Some(Scope { method, caller: Some((caller, Label(label))).filter(|_| caller < index) })
    }
}

/// Sites are most of what describes the code, so each is six numbers in LEB128, the first relative to the site before.
impl Site {
    /// What comes before a function's first site.
    pub const START: Self = Self {
        return_offset: 0,
        scope: 0,
        label: Label(0),
        landing: None,
        is_prologue: false,
        map: StackMap { position: 0, registers: 0 },
    };
    /// Brings the registers that calls preserve to the low bits.
    const REGISTER_ROTATION: u32 = 19;

    pub fn encode(self, previous: Self, mut put: impl FnMut(u8)) {
        for mut number in [
            (self.return_offset - previous.return_offset) / 4,
            self.scope << 1 | u32::from(self.is_prologue),
            self.label.0,
            self.landing.map_or(0, |landing| landing / 4 + 1),
            self.map.position,
            self.map.registers.rotate_right(Self::REGISTER_ROTATION),
        ] {
            while number >= 0x80 {
                put(number as u8 | 0x80);
                number >>= 7;
            }
            put(number as u8);
        }
    }

    fn decode(bytes: &mut &[u8], previous: Self) -> Option<Self> {
        let mut number = || {
            let length = bytes.iter().position(|&byte| byte < 0x80)? + 1;
            let digits = bytes.split_off(..length)?;
            Some(digits.iter().rfold(0_u32, |number, &byte| number << 7 | u32::from(byte & 0x7F)))
        };
        let (return_offset, scope) = (previous.return_offset.checked_add(number()?.checked_mul(4)?)?, number()?);
        Some(Self {
            return_offset,
            scope: scope >> 1,
            label: Label(number()?),
            landing: number()?.checked_sub(1).map(|landing| landing.wrapping_mul(4)),
            is_prologue: scope & 1 != 0,
            map: StackMap { position: number()?, registers: number()?.rotate_left(Self::REGISTER_ROTATION) },
        })
    }
}

impl Scope {
    pub fn encode(self) -> [u32; 3] {
        let (caller, label) = self.caller.unwrap_or((ABSENT, Label(0)));
        [self.method, caller, label.0]
    }
}
