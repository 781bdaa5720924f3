//! The types and the objects that the debugger knows by number, and the values that name them.

use super::Answer;
use super::places::Variable;
use crate::objects::ObjectExt;
use crate::state::Vm;
use cilica_base::{Arena, Vec};
use cilica_debug::{FieldInfo, List, ObjectId, TypeId, TypeInfo, Value, Writer};
use cilica_heap::{Handle, HandleKind, Object};
use cilica_metadata::flags::field;
use cilica_types::{Form, Known, LoadError, Storage, Ty};

/// How many of the latest objects stay known once the program runs again.
const KEPT_OBJECTS: usize = 1024;
/// How much of a string comes with its value.
const TEXT_START: usize = 80;
const MAX_NAME: usize = 1024;

pub(super) struct Shown<'a> {
    vm: &'static Vm,
    /// A collectible type is forgotten whenever the program runs.
    types: Vec<'a, Option<Ty>>,
    /// By ascending number. The handles are weak, so that looking at an object does not change when it dies.
    objects: Vec<'a, (ObjectId, Handle)>,
    next_object: ObjectId,
}

impl<'a> Shown<'a> {
    pub fn new(vm: &'static Vm, arena: &'a Arena<'a>) -> Self {
        Self { vm, types: Vec::new(arena), objects: Vec::new(arena), next_object: 0 }
    }

    pub fn before_running(&mut self) {
        self.types.iter_mut().for_each(|ty| _ = ty.take_if(|ty| ty.loader.is_collectible()));
        self.keep_objects(KEPT_OBJECTS);
    }

    pub fn clear(&mut self) {
        self.types.clear();
        self.keep_objects(0);
    }

    fn keep_objects(&mut self, count: usize) {
        let surplus = self.objects.len().saturating_sub(count);
        self.objects[..surplus].iter().for_each(|&(_, handle)| self.vm.heap.free_handle(handle));
        self.objects.copy_within(surplus.., 0);
        self.objects.truncate(self.objects.len() - surplus);
    }

    pub fn type_id(&mut self, ty: Ty) -> Answer<TypeId> {
        if let Some(index) = self.types.iter().position(|&known| known == Some(ty)) {
            return Ok(index as TypeId);
        }
        self.types.push(Some(ty))?;
        Ok(self.types.len() as TypeId - 1)
    }

    pub fn ty(&self, id: TypeId) -> Answer<Ty> {
        Ok(self.types.get(id as usize).copied().flatten().ok_or("there is no such type")?)
    }

    fn object_id(&mut self, object: Object) -> Answer<ObjectId> {
        if let Some(&(id, _)) =
            self.objects.iter().find(|(_, handle)| self.vm.heap.settle(*handle).target() == Some(object))
        {
            return Ok(id);
        }
        self.objects.reserve(1)?;
        self.objects.push((self.next_object, self.vm.heap.new_handle(HandleKind::WeakLong, Some(object))?))?;
        self.next_object += 1;
        Ok(self.next_object - 1)
    }

    pub fn object(&self, id: ObjectId) -> Answer<Object> {
        let index = self.objects.binary_search_by_key(&id, |&(id, _)| id).or(Err("the object is no longer known"))?;
        Ok(self.vm.heap.settle(self.objects[index].1).target().ok_or("the object has been collected")?)
    }

    /// `None` if there is no room for it.
    pub fn write_value(&mut self, variable: Variable, out: &mut Writer<'_>) -> Answer<Option<()>> {
        let variable = variable.followed()?;
        // A struct in a box is shown as the box, which outlasts the variable.
        let variable =
            Some(variable.unboxed()).filter(|it| it.ty.is_primitive() || it.ty.is_enum()).unwrap_or(variable);
        let mut buffer = [0; 3 * TEXT_START];
        let mut start = Writer::new(&mut buffer);
        let value = match (variable.object(), variable.ty.storage()?) {
            (Some(text), _) if text.class().ty.is(Known::String) => {
                write_units(text, 0, &mut start, TEXT_START)?;
                let start = List::new(start.bytes()).expect("whole numbers were written");
                Value::Text { object: self.object_id(text)?, length: text.length(), start }
            }
            (Some(object), _) => Value::Object {
                ty: self.type_id(object.class().ty)?,
                object: self.object_id(object)?,
                length: object.length(),
            },
            (None, _) if variable.ty.is_reference_type() => Value::Null { ty: self.type_id(variable.ty)? },
            (None, Storage::Scalar(scalar)) => {
                Value::Bits { ty: self.type_id(variable.ty)?, bits: variable.holder.read(scalar.size()) }
            }
            (None, Storage::Struct(_)) => Value::Struct { ty: self.type_id(variable.ty)? },
        };
        Ok(out.push(&value))
    }

    pub fn describe_type(&mut self, id: TypeId, out: &mut Writer<'_>) -> Answer<()> {
        let (ty, scratch) = (self.ty(id)?, self.vm.memory.scratch());
        let name = scratch.format(format_args!("{ty}"))?;
        let base = if ty.definition().is_some() { ty.ancestors()?.iter().nth_back(1).copied() } else { None };
        let element = if ty.is_enum() { Some(ty.underlying()?) } else { ty.array_element() };
        out.push(&TypeInfo {
            name: &name[..name.floor_char_boundary(MAX_NAME)],
            base: base.map(|base| self.type_id(base)).transpose()?,
            element: element.map(|element| self.type_id(element)).transpose()?,
            rank: if let Form::Array { rank, .. } = ty.form { rank.into() } else { ty.is_array().into() },
        });
        Ok(())
    }

    pub fn write_fields(&self, id: TypeId, from: u32, out: &mut Writer<'_>) -> Answer<()> {
        let Some(definition) = self.ty(id)?.definition() else { return Ok(()) };
        let assembly = &definition.module.assembly;
        for id in assembly.fields_of(definition.row).map_err(LoadError::from)?.skip(from as usize) {
            let (name, flags) =
                assembly.row(id).and_then(|row| Ok((row.name()?, row.flags()))).map_err(LoadError::from)?;
            let name = &name[..name.floor_char_boundary(MAX_NAME)];
            if out.push(&FieldInfo { row: id.0, name, is_static: flags & field::STATIC != 0 }).is_none() {
                break;
            }
        }
        Ok(())
    }
}

/// Writes up to `count` of a string's units, or as many as there is room for.
pub(super) fn write_units(text: Object, from: u32, out: &mut Writer<'_>, count: usize) -> Answer<()> {
    if !text.class().ty.is(Known::String) {
        return Err("the object is no string".into());
    }
    // SAFETY: it is a string, and every other thread is stopped.
    let units = unsafe { text.elements::<u16>() }.iter().skip(from as usize);
    units.take(count).try_for_each(|&unit| out.push(&u32::from(unit)));
    Ok(())
}
