//! Assemblies that arrive while the program runs. Their indices follow those of the image.

use crate::{Fault, LoadError, Loaded, Module, ModuleData, Universe};
use cilica_base::OnceRef;
use cilica_metadata::Assembly;
use cilica_metadata::image::format::MAGIC;
use cilica_metadata::image::format::assembly::{FILE_ALIGNMENT, TYPE_SLOT_SIZE};
use cilica_metadata::image::{Image, ImageError, PackedAssembly, SectionKind, TypeIndex};

pub(crate) struct PlugIn {
    pub packed: PackedAssembly<'static>,
    pub symbols: Option<&'static [u8]>,
    pub module: OnceRef<ModuleData>,
    next: OnceRef<PlugIn>,
}

impl Universe {
    pub(crate) fn plug_ins(&self) -> impl Iterator<Item = &'static PlugIn> + use<> {
        core::iter::successors(self.first_plug_in.get(), |plug_in| plug_in.next.get())
    }

    /// Adds a copy of an assembly's file, or of a program image's main assembly with those that it needs.
    ///
    /// Each call makes a new module. A name stands for the first assembly that had it.
    pub fn load_plug_in(&'static self, bytes: &[u8], symbols: Option<&[u8]>) -> Loaded<Module> {
        let index = if bytes.starts_with(&MAGIC) { self.add_image(bytes) } else { self.add_file(bytes, symbols) };
        self.module(index?)
    }

    fn add_file(&self, file: &[u8], symbols: Option<&[u8]>) -> Loaded<u32> {
        // A file that is refused must leave no memory behind.
        Assembly::parse(file)?.validate()?;
        let file = self.keep(file)?;
        let assembly = Assembly::parse(file)?;
        let index = TypeIndex::of(&assembly);
        let slots = self.memory.slice_with(index.slot_count()?, |_| [0; TYPE_SLOT_SIZE])?;
        index.fill(slots)?;
        self.add(PackedAssembly::of_user(assembly.name()?, file, slots), symbols)
    }

    fn add_image(&self, bytes: &[u8]) -> Loaded<u32> {
        let refuse = |error: ImageError| self.error(Fault::BadImageFormat, format_args!("{error}"));
        let image = Image::parse(bytes).map_err(refuse)?;
        let hash = |image: &Image<'_>, index| image.section(index).map(|section| *section.hash).ok();
        // The library's assemblies are bound to the rows of one overlay.
        if [Image::CORE_LIBRARY, Image::OVERLAY].iter().any(|&index| hash(&image, index) != hash(&self.image, index)) {
            let reason = &"The plug-in's image holds another class library than the program's. Pack both again.";
            return Err(LoadError::Described(Fault::BadImageFormat, reason));
        }
        let is_new = |&index: &u32| {
            index != image.main()
                && !image.assembly(index).is_ok_and(|other| self.find_assembly(other.name()).is_some())
        };
        let indices = || (0..image.assembly_count()).filter(is_new).chain([image.main()]);
        for index in indices() {
            let packed = image.assembly(index).map_err(refuse)?;
            let assembly = Assembly::parse(packed.bytes())?;
            packed.is_user().then(|| assembly.validate()).transpose()?;
        }
        indices().try_fold(0, |_, index| {
            let section = self.keep(image.section(index).map_err(refuse)?.bytes)?;
            self.add(
                PackedAssembly::parse(section).expect("its original parsed"),
                image.find_section(SectionKind::SYMBOLS, index),
            )
        })
    }

    /// Data in an assembly's file must be as aligned in memory as it is there.
    fn keep(&self, bytes: &[u8]) -> Loaded<&'static [u8]> {
        Ok(self.memory.copy_aligned(bytes, FILE_ALIGNMENT)?)
    }

    fn add(&self, packed: PackedAssembly<'static>, symbols: Option<&[u8]>) -> Loaded<u32> {
        let symbols = symbols.map(|symbols| self.keep(symbols)).transpose()?;
        let new = &*self.memory.alloc(PlugIn { packed, symbols, module: OnceRef::new(), next: OnceRef::new() })?;
        let (mut link, mut index) = (&self.first_plug_in, self.image.assembly_count());
        loop {
            match link.set(new) {
                winner if core::ptr::eq(winner, new) => return Ok(index),
                other => (link, index) = (&other.next, index + 1),
            }
        }
    }
}
