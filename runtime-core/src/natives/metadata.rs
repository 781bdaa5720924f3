//! The tables and heaps of the image's modules.

use super::parameters::{Out, StringRef};
use super::types::type_object;
use crate::state::Thread;
use crate::support::Outcome;
use crate::{exec, threads};
use cilica_heap::Object;
use cilica_interface::Region;
use cilica_metadata::{ManifestResource, MethodDef, RowId, Table, Token};
use cilica_types::{Fault, LoadError, Loaded, Module};

natives! {
    ModuleCount => module_count(),
    MainModule => main_module(),
    FindModule => find_module(name),
    LoadModule => load_module([bytes], [symbols]),
    FindType => find_type(module, namespace, name),
    InitializeModule => initialize_module(module),
    EntryPoint => entry_point(module),
    RowCount => row_count(module, table),
    Cell => cell(module, token, column),
    FindRow => find_row(module, after, column, target),
    ListOwner => list_owner(module, table, column, member),
    ModuleBytes => module_bytes(module, region, offset, length),
}

pub(super) fn module_numbered(thread: &Thread, index: u32) -> Loaded<Module> {
    thread.vm.universe.module(index)
}

fn module_count(thread: &Thread) -> Outcome<u32> {
    Ok(thread.vm.universe.module_count())
}

fn main_module(thread: &Thread) -> Outcome<u32> {
    Ok(thread.vm.universe.image.main())
}

fn find_module(thread: &Thread, name: StringRef) -> Outcome<i32> {
    let scratch = thread.vm.memory.scratch();
    let name = name.to_utf8(&scratch)?;
    Ok(thread.vm.universe.find_assembly(name).map_or(-1, u32::cast_signed))
}

fn load_module(thread: &Thread, bytes: &[u8], symbols: &[u8]) -> Outcome<u32> {
    let symbols = Some(symbols).filter(|symbols| !symbols.is_empty());
    let module = threads::blocked(thread, || thread.vm.universe.load_plug_in(bytes, symbols))?;
    Ok(module.index)
}

/// A type that is forwarded to an assembly outside the image is not found either, nor is one that has not been created.
fn find_type(thread: &Thread, module: u32, namespace: StringRef, name: StringRef) -> Outcome<Option<Object>> {
    let (module, scratch) = (module_numbered(thread, module)?, thread.vm.memory.scratch());
    let (namespace, name) = (namespace.to_utf8(&scratch)?, name.to_utf8(&scratch)?);
    // A search that fails keeps its message for good, so a name that the program made up must not reach it.
    if module.find_type(namespace, name).is_none() {
        return Ok(None);
    }
    match module.find_definition(namespace, name) {
        Err(error) if error.fault() == Fault::FileNotFound && !error.is_question() => Ok(None),
        Err(LoadError::TypeWanted(..)) => Ok(None),
        found => type_object(thread, found?.ty()?).map(Some),
    }
}

fn initialize_module(thread: &Thread, module: u32) -> Outcome<()> {
    exec::initialize(thread, module_numbered(thread, module)?.global_type()?)
}

fn entry_point(thread: &Thread, module: u32) -> Outcome<u32> {
    Ok(module_numbered(thread, module)?.assembly.entry_point().map_or(0, |row| row.token().0))
}

fn row_count(thread: &Thread, module: u32, table: u8) -> Outcome<u32> {
    let module = module_numbered(thread, module)?;
    Ok(Table::from_tag(table).map_or(0, |table| module.assembly.row_count(table)))
}

fn cell(thread: &Thread, module: u32, token: u32, column: u32) -> Outcome<u32> {
    Ok(module_numbered(thread, module)?.assembly.cell_at(Token(token), column as usize)?)
}

fn find_row(thread: &Thread, module: u32, after: u32, column: i32, target: u32) -> Outcome<u32> {
    let assembly = &module_numbered(thread, module)?.assembly;
    let found = match usize::try_from(column) {
        Ok(column) => assembly.next_row_for(Token(after), column, Token(target))?,
        Err(_) => assembly.next_child(Token(after), Token(target)),
    };
    Ok(found.unwrap_or(Token::NIL).0)
}

fn list_owner(thread: &Thread, module: u32, table: u8, column: u32, member: u32) -> Outcome<u32> {
    let table = Table::from_tag(table).ok_or(Fault::Argument)?;
    Ok(module_numbered(thread, module)?.assembly.list_owner_at(table, column as usize, Token(member)).0)
}

fn module_bytes(thread: &Thread, module: u32, region: Region, offset: u32, length: Out<u32>) -> Outcome<*const u8> {
    let assembly = &module_numbered(thread, module)?.assembly;
    let bytes = match region {
        Region::Strings => assembly.string_bytes(offset)?,
        Region::Blobs => assembly.blob(offset)?,
        Region::UserStrings => assembly.user_string(offset)?.0.as_flattened(),
        Region::Guids => assembly.guid_bytes(offset)?,
        Region::Resource => assembly.resource(ManifestResource(offset))?.ok_or(Fault::FileNotFound)?,
        Region::Metadata => assembly.metadata_bytes(),
        Region::MethodBody => assembly.body(MethodDef(offset))?.ok_or(Fault::BadImageFormat)?.bytes,
    };
    length.set(bytes.len() as u32);
    Ok(bytes.as_ptr())
}
