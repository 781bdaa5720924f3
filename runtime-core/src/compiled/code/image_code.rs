//! The section of precompiled code that this runtime may use, before and after it is opened.

use super::precompiled::Precompiled;
use crate::compiled::{HAS_AOT, HAS_JIT};
use crate::state::HAS_DYNAMIC_CODE;
use crate::support::Error;
use cilica_aot::{FINGERPRINT, Part, Section};
use cilica_base::{JmpLowering, Mode, OnceRef, Options, OutOfMemory, PAGE_SIZE, Permanent, Platform};
use cilica_metadata::image::{Image, SectionKind};
use core::alloc::Layout;
use core::ptr::NonNull;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicUsize};

pub(crate) struct ImageCode {
    platform: &'static dyn Platform,
    pub section: Section<'static>,
    /// It is part of the class library, for the default mode, and is opened only if the program turns out to need it.
    pub is_library: bool,
    /// For the table. Every thread holds their address from its start, and nothing touches them before the opening.
    pages: (NonNull<u8>, Layout),
    is_claimed: AtomicBool,
    is_copy: AtomicBool,
    opened: OnceRef<Precompiled>,
}

// SAFETY: the pages are reached only as atomic words, once `opened` has published them.
unsafe impl Sync for ImageCode {}
// SAFETY: as above.
unsafe impl Send for ImageCode {}

impl ImageCode {
    pub fn find(
        platform: &'static dyn Platform,
        memory: &Permanent,
        image: &Image<'static>,
        options: &Options,
    ) -> Result<Option<Self>, Error> {
        match options.mode {
            Mode::Aot | Mode::AotOnly => {
                let code = Self::new(platform, program_section(image, options)?, false)?;
                code.open(memory).map(|_| Some(code))
            }
            Mode::Tiered if HAS_AOT && platform.code_memory().is_some() => {
                Ok(library_section(image, options).and_then(|section| Self::new(platform, section, true).ok()))
            }
            _ => Ok(None),
        }
    }

    fn new(platform: &'static dyn Platform, section: Section<'static>, is_library: bool) -> Result<Self, OutOfMemory> {
        let size = (size_of::<usize>() * section.entry_count().max(1)).next_multiple_of(PAGE_SIZE);
        let layout = Layout::from_size_align(size, PAGE_SIZE).map_err(|_| OutOfMemory)?;
        Ok(Self {
            platform,
            section,
            is_library,
            pages: (platform.allocate(layout).ok_or(OutOfMemory)?, layout),
            is_claimed: AtomicBool::new(false),
            is_copy: AtomicBool::new(false),
            opened: OnceRef::new(),
        })
    }

    pub fn table_address(&self) -> usize {
        self.pages.0.as_ptr() as usize
    }

    #[inline]
    pub fn opened(&self) -> Option<&'static Precompiled> {
        self.opened.get()
    }

    /// Makes the code executable. Only the first caller tries, and the others get `None` until that has succeeded.
    #[cold]
    pub fn open(&self, memory: &Permanent) -> Result<Option<&'static Precompiled>, Error> {
        if self.is_claimed.swap(true, Relaxed) {
            return Ok(self.opened());
        }
        let (words, count) = (self.pages.0.cast::<AtomicUsize>().as_ptr(), self.section.entry_count());
        // SAFETY: the pages hold that many words, and last as long as the runtime.
        let table = unsafe {
            words.write_bytes(0, count);
            core::slice::from_raw_parts(words, count)
        };
        let (precompiled, code) = (Precompiled::new(memory, self.section, table)?, self.section.bytes(Part::Code));
        precompiled.start = match self.platform.map_code(code) {
            Some(start) => start,
            None => copy(self.platform, code).inspect(|_| self.is_copy.store(true, Relaxed))?,
        };
        Ok(Some(self.opened.set(precompiled)))
    }
}

fn program_section(image: &Image<'static>, options: &Options) -> Result<Section<'static>, Error> {
    if !HAS_AOT {
        return Err(Error::unsupported("the runtime was built without the feature `aot`"));
    }
    let bytes = image.find_section(SectionKind::PRECOMPILED, image.main());
    let bytes = bytes.ok_or(Error::unsupported("it holds no precompiled code: run `cilica pack IMAGE --mode aot`"))?;
    let section = Section::parse(bytes).ok_or(Error::unsupported("its precompiled code is damaged"))?;
    if section.fingerprint != FINGERPRINT {
        return Err(Error::unsupported("its precompiled code is for another release: run `cilica pack OLD_IMAGE`"));
    }
    if options.aot_jmp.is_some_and(|lowering| (lowering == JmpLowering::Call) != section.settings.jmp_calls) {
        return Err(Error::unsupported("its code was compiled with the other value of `aot.jmp`"));
    }
    Ok(section)
}

/// The library's code takes it that there is a JIT and dynamic code.
fn library_section(image: &Image<'static>, options: &Options) -> Option<Section<'static>> {
    let is_wanted = HAS_JIT && HAS_DYNAMIC_CODE && options.jit_dynamic_code && options.aot_library != Some(false);
    let bytes = image.find_section(SectionKind::PRECOMPILED_LIBRARY, Image::CORE_LIBRARY).filter(|_| is_wanted)?;
    let section = Section::parse(bytes).filter(|section| section.fingerprint == FINGERPRINT);
    if section.is_none() {
        log!(warn, "the precompiled library is damaged or for another release, and is not used");
    }
    section
}

fn copy(platform: &dyn Platform, code: &[u8]) -> Result<usize, Error> {
    let memory =
        platform.code_memory().ok_or(Error::unsupported("the platform can neither map code nor lend code memory"))?;
    let start = memory.reserve(code.len()).ok_or(OutOfMemory)?;
    for (index, piece) in code.as_chunks::<1024>().0.iter().enumerate() {
        let words: [u32; 256] = core::array::from_fn(|nth| u32::from_le_bytes(piece.as_chunks().0[nth]));
        // SAFETY: the words lie in the reservation, and nothing runs them yet.
        unsafe { memory.publish(start + 1024 * index, &words) };
    }
    Ok(start)
}

impl Drop for ImageCode {
    fn drop(&mut self) {
        let (size, copier) = (self.section.bytes(Part::Code).len(), self.platform.code_memory());
        // SAFETY: `new` and `open` got the ranges these ways, and the runtime is being dropped.
        unsafe {
            match (self.opened(), copier.filter(|_| *self.is_copy.get_mut())) {
                (Some(code), Some(memory)) => memory.release(code.start, size),
                (Some(code), None) => self.platform.unmap_code(code.start, size),
                (None, _) => {}
            }
            self.platform.release(self.pages.0, self.pages.1);
        }
    }
}
