//! Where instance fields go. Sizes and orders are those of stock .NET, which programs can observe.

use crate::field::field_type;
use crate::{Category, Definition, Known, Layout, Loaded, Module, Scalar, Storage, Ty, TypeData};
use cilica_base::layout::{FIELDS_OFFSET, Shape};
use cilica_base::{Vec, sort_short_by_key};
use cilica_metadata::flags::{field, type_def};
use cilica_metadata::{Element, FieldDef};

/// The most bytes that a struct, an object's fields or a type's statics may take.
pub const MAX_TYPE_SIZE: u32 = 1 << 27;
/// How deeply structs and base classes may contain each other. It also ends a struct that contains itself.
const MAX_CONTAINMENT: u32 = 200;
/// A struct with more scalars than this is only ever memory.
const MAX_SCALARS: usize = 16;
const MAX_ALIGNMENT: u32 = 16;
const MAX_PACKING: u32 = 128;
const WORD: u32 = 8;

/// Places values in one block, and notes where its references are.
pub(crate) struct Packer<'a> {
    owner: Ty,
    references: Vec<'a, u32>,
    end: u32,
    alignment: u32,
}

impl<'a> Packer<'a> {
    pub fn new(owner: Ty, references: Vec<'a, u32>, start: u32) -> Self {
        Self { owner, references, end: start, alignment: 1 }
    }

    pub fn append(&mut self, storage: Storage, packing: u32) -> Loaded<u32> {
        self.place(self.end.next_multiple_of(storage.alignment().min(packing)), storage, packing)
    }

    fn place(&mut self, offset: u32, storage: Storage, packing: u32) -> Loaded<u32> {
        self.reach(offset.saturating_add(storage.size()))?;
        self.alignment = self.alignment.max(storage.alignment().min(packing));
        self.references.extend(storage.references().iter().map(|inner| offset + inner))?;
        Ok(offset)
    }

    fn reach(&mut self, end: u32) -> Loaded<()> {
        self.end = self.end.max(end);
        if self.end <= MAX_TYPE_SIZE { Ok(()) } else { Err(self.owner.load_error("it is too large")) }
    }

    fn references(&mut self) -> Loaded<&'static [u32]> {
        self.references.sort_unstable();
        let mut previous = None;
        self.references.retain(|&offset| previous.replace(offset) != Some(offset));
        Ok(self.owner.loader.memory.copy(&self.references)?)
    }

    pub fn shape(&mut self) -> Loaded<Shape> {
        let references = self.owner.traced(self.references()?, None)?;
        Ok(Shape { base_size: self.end, element_size: 0, references, element_references: &[] })
    }
}

/// Loads a field's type only if it is a value type.
pub(crate) fn field_storage(owner: Ty, module: Module, row: FieldDef, depth: u32) -> Loaded<Storage> {
    let mut blob = module.assembly.row(row)?.signature()?;
    blob.field_header()?;
    Ok(Storage::Scalar(match blob.plain_element()? {
        Element::Named { is_value_type: false, .. }
        | Element::Instance { is_value_type: false, .. }
        | Element::Vector
        | Element::Array => Scalar::Object,
        Element::Pointer | Element::FunctionPointer(_) => Scalar::I64,
        Element::ByRef => Scalar::Interior,
        _ => return field_type(module, row, owner.context())?.storage_within(depth + 1),
    }))
}

#[derive(Clone, Copy)]
struct Member {
    index: usize,
    row: FieldDef,
    storage: Storage,
    offset: u32,
}

impl TypeData {
    pub fn layout(&'static self) -> Loaded<&'static Layout> {
        self.layout_within(0)
    }

    #[inline]
    pub(crate) fn layout_within(&'static self, depth: u32) -> Loaded<&'static Layout> {
        self.layout.get_or_try(|| match self.definition() {
            _ if depth > MAX_CONTAINMENT => Err(self.load_error("it contains itself, or nests too deeply")),
            Some(definition) => self.build_layout(definition, depth),
            None => Err(self.load_error("it has no fields")),
        })
    }

    #[inline(never)]
    fn build_layout(&'static self, definition: &'static Definition, depth: u32) -> Loaded<&'static Layout> {
        definition.validate()?;
        let (assembly, memory) = (&definition.module.assembly, self.loader.memory);
        let scratch = memory.scratch();
        let rows = assembly.fields_of(definition.row)?;
        let field_count = rows.len();
        let mut members = Vec::new(&scratch);
        for (index, row) in rows.enumerate() {
            if assembly.row(row)?.flags() & field::STATIC == 0 {
                members.push(Member {
                    index,
                    row,
                    storage: field_storage(self, definition.module, row, depth)?,
                    offset: 0,
                })?;
            }
        }

        let is_struct = self.is_value_type();
        let mut packer = Packer::new(self, Vec::new(&scratch), if is_struct { 0 } else { FIELDS_OFFSET });
        let mut has_buffer =
            members.iter().any(|it| matches!(it.storage, Storage::Struct(Layout { has_buffer: true, .. })));
        if let Some(parent) = self.parent()?.filter(|_| !is_struct) {
            let inherited = parent.layout_within(depth + 1)?;
            packer.references.extend(inherited.references.iter().copied())?;
            packer.end = inherited.size;
            has_buffer |= inherited.has_buffer;
        }
        let declared_members = members.len();
        let is_plain = self.place_members(definition, &mut members, &mut packer)?;
        // A fixed buffer declares a size, and an inline array repeats its field.
        has_buffer |= !is_plain || members.len() > declared_members;

        let has_interior_pointers = members.iter().any(|member| member.storage.has_interior_pointers());
        if has_interior_pointers
            && !(is_struct && (definition.module.is_core_library() || definition.is_byref_like()?))
        {
            return Err(self.load_error("only a ref struct can hold a managed pointer"));
        }

        let offsets = memory.slice_with(field_count, |_| 0)?;
        // An inline array's first element is its field.
        members.iter().rev().for_each(|member| offsets[member.index] = member.offset);
        let is_wide = matches!(definition.known, Some(Known::Int128 | Known::UInt128 | Known::Vector128));
        let alignment = if is_wide { MAX_ALIGNMENT } else { packer.alignment };
        let size = packer.end.max(1);
        let scalars = if is_struct && is_plain { flatten(&members, &scratch)? } else { None };
        let floats = scalars.as_deref().and_then(|scalars| homogeneous_floats(scalars, size));
        let scalars = scalars.map(|scalars| memory.copy(&scalars).map(|copy| &*copy)).transpose()?;
        let references = packer.references()?;
        let is_vectors = match definition.namespace {
            "System.Runtime.Intrinsics" => is_struct && size >= 16,
            "System.Numerics" => {
                matches!(definition.name, "Vector`1" | "Vector4" | "Quaternion" | "Plane" | "Matrix4x4")
            }
            _ => false,
        } && definition.module.is_core_library();
        Ok(memory.alloc(Layout {
            size,
            alignment,
            offsets,
            references,
            has_interior_pointers,
            has_buffer,
            is_vectors,
            floats,
            scalars,
        })?)
    }

    /// Returns whether the members are all of the type's state, so that the gaps between them mean nothing.
    fn place_members(
        &'static self,
        definition: &Definition,
        members: &mut Vec<Member>,
        packer: &mut Packer,
    ) -> Loaded<bool> {
        let assembly = &definition.module.assembly;
        let (style, start) = (definition.flags & type_def::LAYOUT_MASK, packer.end);
        let is_managed = |storage: Storage| !storage.references().is_empty() || storage.has_interior_pointers();
        let holds_references = members.iter().any(|member| is_managed(member.storage));
        let is_automatic =
            style != type_def::EXPLICIT_LAYOUT && (style != type_def::SEQUENTIAL_LAYOUT || holds_references);
        let declared = (!is_automatic).then(|| assembly.class_layout(definition.row)).flatten();
        let packing =
            declared.as_ref().map(|row| row.packing().into()).filter(|&packing| packing != 0).unwrap_or(MAX_ALIGNMENT);
        if !packing.is_power_of_two() || packing > MAX_PACKING {
            return Err(self.load_error("its packing is not a power of two up to 128"));
        }

        if is_automatic {
            sort_short_by_key(members, |member| match member.storage {
                Storage::Scalar(Scalar::Object) => (0, member.index),
                Storage::Scalar(scalar) => (9 - scalar.size(), member.index),
                Storage::Struct(_) => (9, member.index),
            });
        }
        for member in members.iter_mut() {
            member.offset = if style == type_def::EXPLICIT_LAYOUT {
                let offset =
                    assembly.field_offset(member.row).ok_or_else(|| self.load_error("a field has no offset"))?;
                packer.place(start.saturating_add(offset), member.storage, packing)?
            } else {
                packer.append(member.storage, packing)?
            };
        }
        if style == type_def::EXPLICIT_LAYOUT && holds_references {
            self.check_overlaps(members, Scalar::Object)?;
            self.check_overlaps(members, Scalar::Interior)?;
        }

        let is_struct = definition.category == Category::Struct;
        if let (&[member], true) = (&members[..], is_struct)
            && let Some(length) = definition.inline_array_length()?
        {
            let stride = member.storage.size().next_multiple_of(member.storage.alignment().min(packing));
            packer.reach(stride.saturating_mul(length))?;
            for nth in (1..length).take(if holds_references { usize::MAX } else { MAX_SCALARS }) {
                let offset = packer.place(nth * stride, member.storage, packing)?;
                members.push(Member { offset, ..member })?;
            }
        } else if is_struct && is_automatic {
            packer.alignment = automatic_alignment(members, packer);
        }
        if holds_references {
            packer.alignment = packer.alignment.max(WORD);
        }

        let fields_end = packer.end;
        let declared_size = declared.map_or(0, |row| row.size());
        packer.reach(start.saturating_add(declared_size))?;
        if self.is_value_type() && (declared_size == 0 || holds_references) {
            packer.end = packer.end.next_multiple_of(packer.alignment);
        }
        Ok(style != type_def::EXPLICIT_LAYOUT && declared_size <= fields_end)
    }

    /// An object reference or a managed pointer must be aligned, and may share its bytes only with others of its kind.
    fn check_overlaps(&self, members: &[Member], kind: Scalar) -> Loaded<()> {
        let scratch = self.universe.memory.scratch();
        let mut all = Vec::new(&scratch);
        for member in members {
            all.extend(member.pointers(kind))?;
        }
        all.sort_unstable();
        for member in members {
            let first = all.partition_point(|&offset| offset + 8 <= member.offset);
            let mut overlapping =
                all[first..].iter().take_while(|&&offset| offset < member.offset + member.storage.size());
            let mut own = member.pointers(kind).peekable();
            let mut is_own = |offset: u32| {
                while own.next_if(|&at| at < offset).is_some() {}
                own.peek() == Some(&offset)
            };
            if !overlapping.all(|&offset| offset % 8 == 0 && is_own(offset)) {
                return Err(
                    self.load_error("it has a reference field that is misaligned or overlapped by another kind")
                );
            }
        }
        Ok(())
    }
}

impl Member {
    /// Where in the type its object references or its managed pointers lie, ascending.
    fn pointers(self, kind: Scalar) -> impl Iterator<Item = u32> {
        let (references, scalars): (&[u32], &[(u32, Scalar)]) = match self.storage {
            _ if kind == Scalar::Object => (self.storage.references(), &[]),
            Storage::Scalar(Scalar::Interior) => (&[0], &[]),
            Storage::Scalar(_) => (&[], &[]),
            Storage::Struct(layout) => (&[], layout.scalars.unwrap_or_default()),
        };
        let interior = scalars.iter().filter(move |entry| entry.1 == kind).map(|entry| entry.0);
        references.iter().copied().chain(interior).map(move |offset| self.offset + offset)
    }
}

/// .NET rounds a small struct up to a power of two, and a larger one to whole words unless it holds only structs.
fn automatic_alignment(members: &[Member], packer: &Packer) -> u32 {
    match packer.end {
        size @ ..=WORD => size.next_power_of_two(),
        _ if members.iter().all(|member| matches!(member.storage, Storage::Struct(_))) => packer.alignment,
        _ => packer.alignment.max(WORD),
    }
}

fn flatten<'a>(members: &[Member], scratch: &'a cilica_base::Arena<'a>) -> Loaded<Option<Vec<'a, (u32, Scalar)>>> {
    let mut scalars = Vec::new(scratch);
    for member in members {
        match member.storage {
            Storage::Scalar(scalar) => scalars.push((member.offset, scalar))?,
            Storage::Struct(&Layout { scalars: Some(inner), .. }) => {
                scalars.extend(inner.iter().map(|&(offset, scalar)| (member.offset + offset, scalar)))?;
            }
            Storage::Struct(_) => return Ok(None),
        }
        if scalars.len() > MAX_SCALARS {
            return Ok(None);
        }
    }
    Ok(Some(scalars))
}

fn homogeneous_floats(scalars: &[(u32, Scalar)], size: u32) -> Option<(Scalar, u8)> {
    let &(_, first) = scalars.first()?;
    let is_uniform = first.is_float() && scalars.iter().all(|&(_, scalar)| scalar == first);
    (is_uniform && scalars.len() <= 4 && size == first.size() * scalars.len() as u32)
        .then_some((first, scalars.len() as u8))
}
