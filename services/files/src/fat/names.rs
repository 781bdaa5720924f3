//! Linux's names on FAT.

use alloc::{string::String, vec::Vec};
use hadris_fat_raw::{LongEntry, ShortEntry, fold_unicode, lfn, name, short_name};
use hadris_fs::{CodePage, Cp437};

/// A character that FAT forbids is stored as its code plus this, in the private use area, as Cygwin and WSL store it.
const ESCAPE: u32 = 0xF000;

fn is_forbidden(character: char, is_last: bool) -> bool {
    character < ' ' || "\"*:<>?\\|".contains(character) || is_last && matches!(character, '.' | ' ')
}

fn map_characters(name: &str, map: impl Fn(char, bool) -> Option<char>) -> String {
    name.char_indices().map(|(at, old)| map(old, at + old.len_utf8() == name.len()).unwrap_or(old)).collect()
}

fn escape(name: &str) -> String {
    map_characters(name, |old, is_last| char::from_u32(ESCAPE + old as u32).filter(|_| is_forbidden(old, is_last)))
}

/// Equal for names that differ only in case.
pub fn key(name: &str) -> String {
    let fold = |old: char| char::from_u32(fold_unicode(u16::try_from(old).ok()?).into());
    if name.is_ascii() { name.to_ascii_uppercase() } else { map_characters(name, |old, _| fold(old)) }
}

/// An entry's name, if a path can hold it.
pub fn decode(long: Option<&[u16]>, entry: &ShortEntry) -> Option<String> {
    let is_usable = |name: &String| !matches!(name.as_str(), "" | "." | "..") && !name.contains(['/', '\0']);
    let unescape = |old: char, is_last| {
        char::from_u32((old as u32).checked_sub(ESCAPE)?).filter(|&new| is_forbidden(new, is_last))
    };
    let long = long.map(|units| name::utf16_chars(units.iter().copied()).collect::<String>());
    long.map(|name| if name.is_ascii() { name } else { map_characters(&name, unescape) }).filter(is_usable).or_else(
        || {
            let mut text = [0; short_name::DISPLAY_MAX];
            let length = short_name::display(&entry.name(), entry.nt_case(), |byte| Cp437.decode(byte), &mut text);
            str::from_utf8(&text[..length]).ok().map(String::from).filter(is_usable)
        },
    )
}

/// A name as a directory holds it.
pub struct Encoded {
    pub short: [u8; 11],
    pub case: u8,
    /// The slots that come before the entry.
    pub long: Vec<[u8; 32]>,
}

/// Gives nothing if the name is too long, or if every short name for it is taken.
pub fn encode(name: &str, is_taken: impl Fn(&[u8; 11]) -> bool) -> Option<Encoded> {
    let name = escape(name);
    let short = |suffix| short_name::generate(&name, suffix, |_| None).filter(|short| !is_taken(short));
    if let Some((case, short)) = short_name::case_bits(&name).zip(short(0)) {
        return Some(Encoded { short, case, long: Vec::new() });
    }
    let (short, long) = ((1..=u8::MAX).find_map(short)?, lfn::Encoded::new(&name)?);
    let slot = |(sequence, units)| LongEntry::new(sequence, lfn::checksum(&short), &units).encode();
    Some(Encoded { short, case: 0, long: (0..long.entries()).map(|index| slot(long.entry(index))).collect() })
}
