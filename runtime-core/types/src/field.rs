//! Fields, and where a type keeps its static ones.

use crate::layout::{Packer, field_storage};
use crate::{Context, Definition, Fault, LoadError, Loaded, Module, Ty, TypeData, combine};
use cilica_base::Vec;
use cilica_base::layout::{FIELDS_OFFSET, Shape};
use cilica_metadata::flags::field;
use cilica_metadata::{FieldDef, Part, Reader, RowId};
use core::sync::atomic::AtomicU64;

pub type Field = &'static FieldData;

pub struct FieldData {
    /// The type that declares it.
    pub owner: Ty,
    pub module: Module,
    pub row: FieldDef,
    pub name: &'static str,
    pub flags: u16,
    pub ty: Ty,
    /// Its position among its owner's fields.
    index: usize,
    hash: u32,
}

identity!(FieldData, |field| field.hash);

#[derive(Clone, Copy, Debug)]
pub enum FieldPlace {
    /// From a struct's first byte, or from an object's header.
    Instance(u32),
    /// From the start of the owner's statics.
    Static(u32),
    ThreadStatic(u32),
    /// In the assembly.
    Data(&'static [u8]),
    /// A constant has no storage.
    Literal,
}

/// A type's static fields make up one object, and its thread-static fields another for each thread.
pub struct Statics {
    pub shape: Shape,
    pub thread_shape: Shape,
    places: &'static [FieldPlace],
}

impl FieldData {
    pub fn is_static(&self) -> bool {
        self.flags & field::STATIC != 0
    }

    pub fn is_readonly(&self) -> bool {
        self.flags & field::INIT_ONLY != 0
    }

    pub fn place(&self) -> Loaded<FieldPlace> {
        let assembly = &self.module.assembly;
        Ok(if !self.is_static() {
            FieldPlace::Instance(self.owner.layout()?.offsets[self.index])
        } else if self.flags & field::HAS_RVA != 0 {
            let address = assembly.field_rva(self.row).ok_or(LoadError::Plain(Fault::BadImageFormat))?;
            let mut rest = Reader::new(assembly.bytes_from(address)?, Part::Section);
            FieldPlace::Data(rest.bytes(self.ty.storage()?.size() as usize)?)
        } else {
            self.owner.statics()?.places[self.index]
        })
    }

    /// Where a field with initial data is. The image is never written to, so as a loader would, this copies a section
    /// that the program may change.
    pub fn data_address(&self) -> Loaded<usize> {
        let FieldPlace::Data(bytes) = self.place()? else { return Err(LoadError::Plain(Fault::MissingField)) };
        let (pe, memory) = (self.module.assembly.pe(), self.module.loader.memory);
        let holder = pe.sections().zip(self.module.section_copies).find_map(|(section, copy)| {
            let offset = pe.offset_of(bytes).checked_sub(section.file_offset as usize)?;
            (section.is_writable && offset + bytes.len() <= section.size as usize).then_some((section, copy, offset))
        });
        let Some((section, copy, offset)) = holder.filter(|_| self.module.packed.is_user()) else {
            return Ok(bytes.as_ptr() as usize);
        };
        let words = copy.get_or_try(|| -> Loaded<_> {
            let original = pe.bytes_at(section.address, section.size)?;
            let word = |index: usize| core::array::from_fn(|at| original.get(8 * index + at).copied().unwrap_or(0));
            let words = memory
                .slice_with(original.len().div_ceil(8), |index| AtomicU64::new(u64::from_ne_bytes(word(index))))?;
            Ok(&*memory.alloc(&*words)?)
        })?;
        Ok(words.as_ptr() as usize + offset)
    }

    /// The offset of an instance field.
    pub fn offset(&self) -> Loaded<u32> {
        match self.place()? {
            FieldPlace::Instance(offset) => Ok(offset),
            _ => Err(self.module.universe.error(Fault::MissingField, format_args!("'{self}' is static."))),
        }
    }
}

pub(crate) fn field_type(module: Module, row: FieldDef, context: Context<'_>) -> Loaded<Ty> {
    let mut blob = module.assembly.row(row)?.signature()?;
    blob.field_header()?;
    module.read_type(&mut blob, context)
}

impl TypeData {
    /// A field that this type's definition declares.
    pub fn field(&'static self, row: FieldDef) -> Loaded<Field> {
        let hash = combine(self.hash, row.number());
        self.loader.fields.intern(
            self.loader.memory,
            hash,
            |field| field.owner == self && field.row == row,
            || {
                let missing = LoadError::Plain(Fault::MissingField);
                let &Definition { module, row: owner, .. } = self.definition().ok_or(missing)?;
                let index = module.assembly.fields_of(owner)?.position(|field| field == row).ok_or(missing)?;
                let (name, flags) = module.assembly.row(row).and_then(|row| Ok((row.name()?, row.flags())))?;
                let ty = field_type(module, row, self.context())?;
                Ok(FieldData { owner: self, module, row, name, flags, ty, index, hash })
            },
        )
    }

    pub fn statics(&'static self) -> Loaded<&'static Statics> {
        self.statics.get_or_try(|| {
            let &Definition { module, row: owner, .. } =
                self.definition().ok_or(LoadError::Plain(Fault::MissingField))?;
            let (assembly, memory) = (&module.assembly, self.loader.memory);
            let scratch = memory.scratch();
            let mut shared = Packer::new(self, Vec::new(&scratch), FIELDS_OFFSET);
            let mut per_thread = Packer::new(self, Vec::new(&scratch), FIELDS_OFFSET);
            let mut rows = assembly.fields_of(owner)?;
            let places = memory.try_slice_with(rows.len(), |_| -> Loaded<FieldPlace> {
                let row = assembly.row(rows.next().unwrap_or(FieldDef(0)))?;
                if row.flags() & (field::STATIC | field::LITERAL | field::HAS_RVA) != field::STATIC {
                    return Ok(FieldPlace::Literal);
                }
                let storage = field_storage(self, module, row.id, 0)?;
                if storage.has_interior_pointers() {
                    return Err(self.load_error("a static field cannot hold a managed pointer"));
                }
                match assembly.find_attribute(row.id.token(), "System", "ThreadStaticAttribute")? {
                    Some(_) => per_thread.append(storage, 8).map(FieldPlace::ThreadStatic),
                    None => shared.append(storage, 8).map(FieldPlace::Static),
                }
            })?;
            Ok(&*memory.alloc(Statics { shape: shared.shape()?, thread_shape: per_thread.shape()?, places })?)
        })
    }
}
