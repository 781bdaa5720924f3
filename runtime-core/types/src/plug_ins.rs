//! Assemblies that arrive while the program runs.
//!
//! The indices of those that stay follow the image's. Those that can be unloaded count from
//! [`FIRST_COLLECTIBLE_MODULE`], and their indices are used again.

use crate::emitted::EmittedMetadata;
use crate::{Fault, LoadError, Loaded, Loader, Module, ModuleData, Universe};
use cilica_base::{Lock, SegmentedArray, Vec};
use cilica_interface::layout::FIRST_COLLECTIBLE_MODULE;
use cilica_metadata::image::format::MAGIC;
use cilica_metadata::image::format::assembly::{FILE_ALIGNMENT, TYPE_SLOT_SIZE};
use cilica_metadata::image::{Image, ImageError, PackedAssembly, SectionKind, TypeIndex};
use cilica_metadata::{Assembly, AssemblyRef, RowId, TypeRef};
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{Acquire, Release};

/// How an assembly is found, and how it finds those that it refers to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Visibility {
    /// By name, among the listed assemblies. Such an assembly is permanent.
    Listed,
    /// No name leads to it, but it finds others as a listed one does.
    Unlisted,
    /// Its `AssemblyLoadContext` decides both.
    InContext,
}

#[derive(Default)]
pub(crate) struct PlugIns {
    adding: Lock<'static, ()>,
    permanent: SegmentedArray<ModuleData>,
    permanent_count: AtomicU32,
    collectible: SegmentedArray<ModuleData>,
}

impl PlugIns {
    pub fn permanent_count(&self) -> u32 {
        self.permanent_count.load(Acquire)
    }

    pub fn permanent(&self) -> impl Iterator<Item = Module> + use<> {
        self.permanent.cells().map_while(|cell| cell.get())
    }
}

/// Where a new assembly goes.
#[derive(Clone, Copy)]
struct Place {
    loader: Loader,
    visibility: Visibility,
}

impl Universe {
    pub(crate) fn plug_in(&self, index: u32) -> Option<Module> {
        match index.checked_sub(FIRST_COLLECTIBLE_MODULE) {
            Some(position) => self.plug_ins.collectible.get(position as usize),
            None => self.plug_ins.permanent.get(index.checked_sub(self.image.assembly_count())? as usize),
        }
    }

    /// The first collectible module whose index is at least this.
    pub fn collectible_module_from(&self, index: u32) -> Option<Module> {
        let passed = index.saturating_sub(FIRST_COLLECTIBLE_MODULE) as usize;
        self.plug_ins.collectible.cells().skip(passed).find_map(|cell| cell.get())
    }

    /// Frees the indices of the modules of [dead](crate::LoaderData::is_dead) loaders.
    pub fn forget_dead_modules(&self) {
        let cells = self.plug_ins.collectible.cells();
        cells.filter(|cell| cell.get().is_some_and(|module| module.loader.is_dead())).for_each(|cell| cell.clear());
    }

    /// Adds a copy of an assembly's file, or of a program image's main assembly with those that it needs.
    ///
    /// Each call makes a new module. A name stands for the first assembly that had it.
    pub fn load_plug_in(&'static self, bytes: &[u8], symbols: Option<&[u8]>) -> Loaded<Module> {
        self.load_into(self.loader, Visibility::Listed, bytes, symbols)
    }

    /// As [`Universe::load_plug_in`]. What an image brings of the class library is listed, wherever the rest goes.
    pub fn load_into(
        &'static self,
        loader: Loader,
        visibility: Visibility,
        bytes: &[u8],
        symbols: Option<&[u8]>,
    ) -> Loaded<Module> {
        let place = Place { loader, visibility };
        if bytes.starts_with(&MAGIC) { self.add_image(place, bytes) } else { self.add_file(place, bytes, symbols) }
    }

    /// Adds a module with no rows, for `AssemblyBuilder`.
    pub fn add_emitted_module(&'static self, loader: Loader, name: &str) -> Loaded<Module> {
        let memory = loader.memory;
        let packed = PackedAssembly::of_user(memory.format(format_args!("{name}"))?, &[], &[]);
        let emitted = &*memory.alloc(EmittedMetadata::new(memory))?;
        self.add_module(loader, |index| {
            let module = ModuleData::new(self, loader, index, packed, Assembly::of_emitted(emitted))?;
            Ok(ModuleData { visibility: Visibility::InContext, emitted: Some(emitted), ..module })
        })
    }

    fn add_file(&'static self, place: Place, file: &[u8], symbols: Option<&[u8]>) -> Loaded<Module> {
        // A file that is refused must leave no memory behind.
        Assembly::parse(file)?.validate()?;
        let file = place.keep(file)?;
        let assembly = Assembly::parse(file)?;
        let index = TypeIndex::of(&assembly);
        let slots = place.loader.memory.slice_with(index.slot_count()?, |_| [0; TYPE_SLOT_SIZE])?;
        index.fill(slots)?;
        self.add_packed(place, PackedAssembly::of_user(assembly.name()?, file, slots), symbols)
    }

    fn add_image(&'static self, place: Place, bytes: &[u8]) -> Loaded<Module> {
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
        let scratch = self.memory.scratch();
        let mut added = Vec::new(&scratch);
        for index in indices() {
            let is_user = image.assembly(index).map_err(refuse)?.is_user();
            let place = if is_user { place } else { Place { loader: self.loader, visibility: Visibility::Listed } };
            let packed = PackedAssembly::parse(place.keep(image.section(index).map_err(refuse)?.bytes)?);
            let symbols = image.find_section(SectionKind::SYMBOLS, index);
            added.push(self.add_packed(place, packed.expect("its original parsed"), symbols)?)?;
        }
        bind_to_each_other(&added)?;
        Ok(added[added.len() - 1])
    }

    fn add_packed(
        &'static self,
        place: Place,
        packed: PackedAssembly<'static>,
        symbols: Option<&[u8]>,
    ) -> Loaded<Module> {
        let (symbols, assembly) = (symbols.map(|it| place.keep(it)).transpose()?, Assembly::parse(packed.bytes())?);
        let module = self.add_module(place.loader, |index| {
            let module = ModuleData::new(self, place.loader, index, packed, assembly)?;
            Ok(ModuleData { visibility: place.visibility, symbols, ..module })
        })?;
        if place.loader.is_collectible() {
            module.assembly.ids::<TypeRef>().for_each(|row| module.note_type_reference(row.token()));
        }
        Ok(module)
    }

    fn add_module(&self, loader: Loader, create: impl FnOnce(u32) -> Loaded<ModuleData>) -> Loaded<Module> {
        let PlugIns { adding, permanent, permanent_count, collectible } = &self.plug_ins;
        let _guard = adding.lock();
        let (list, first, position) = match loader.is_collectible() {
            true => {
                let taken = collectible.cells().take_while(|cell| cell.get().is_some()).count();
                (collectible, FIRST_COLLECTIBLE_MODULE, taken as u32)
            }
            false => (permanent, self.image.assembly_count(), permanent_count.load(Acquire)),
        };
        let module = list.cell(self.memory, position as usize)?.set(loader.memory.alloc(create(first + position)?)?);
        permanent_count.fetch_add((!loader.is_collectible()).into(), Release);
        Ok(module)
    }
}

impl Place {
    /// Data in an assembly's file must be as aligned in memory as it is there.
    fn keep(self, bytes: &[u8]) -> Loaded<&'static [u8]> {
        Ok(self.loader.memory.copy_aligned(bytes, FILE_ALIGNMENT)?)
    }
}

/// No name leads to an assembly that is not listed, so those that came in one image are bound at once.
fn bind_to_each_other(modules: &[Module]) -> Loaded<()> {
    let unlisted = || modules.iter().copied().filter(|module| module.visibility != Visibility::Listed);
    for module in unlisted() {
        for reference in module.assembly.rows::<AssemblyRef>() {
            let name = reference.name()?;
            if let Some(other) = unlisted().find(|other| other.packed.name().eq_ignore_ascii_case(name)) {
                module.bind(reference.id, Some(other))?;
            }
        }
    }
    Ok(())
}
