//! Loaders, dynamic methods, emitted modules and the assemblies of load contexts.

use super::metadata::module_numbered;
use super::parameters::{LoaderRef, StringRef, TypeArray};
use crate::exec::{self, Body};
use crate::state::{HAS_DYNAMIC_CODE, Thread};
use crate::support::{FromBits, Outcome};
use crate::{gc, objects, threads};
use cilica_base::Vec;
use cilica_heap::Object;
use cilica_interface::TokenKind;
use cilica_lower::Op;
use cilica_metadata::{AssemblyRef, MethodHeader, Table, Token, TypeDef, UserString};
use cilica_types::{
    DynamicBody, DynamicCode, DynamicMethod, Fault, LoadError, Loader, Local, Method, Module, Resolved, Role, Ty,
    Visibility,
};

natives! {
    HasDynamicCode => has_dynamic_code(),
    CompilesDynamicCode => compiles_dynamic_code(),
    NewLoader => new_loader(),
    LoaderOf => loader_of(descriptor),
    LoaderOfModule => loader_of_module(module),
    CollectibleModuleFrom => collectible_module_from(module),
    LoadModuleInContext => load_module_in_context(loader, [bytes], [symbols]),
    BindReference => bind_reference(module, token, target),
    NewDynamicMethod => new_dynamic_method(loader, module, name, signature),
    IsDynamicMethod => is_dynamic_method(method),
    DefineDynamicBody => define_dynamic_body(method, [body], [words], texts),
    LowerMethod => lower_method(method),
    NewModule => new_module(loader, name),
    AddItem => add_item(module, [bytes], is_writable),
    AddRow => add_row(module, table, parent, [cells]),
    SetCell => set_cell(module, token, column, value),
    CompleteType => complete_type(module, token),
}

const INVALID_BODY: LoadError = LoadError::Described(
    Fault::InvalidProgram,
    &"Common Language Runtime detected an invalid program. The method's body is malformed.",
);

fn has_dynamic_code(thread: &Thread) -> Outcome<bool> {
    Ok(HAS_DYNAMIC_CODE && thread.vm.universe.dynamic_code() != DynamicCode::Unsupported)
}

fn compiles_dynamic_code(thread: &Thread) -> Outcome<bool> {
    Ok(thread.vm.universe.dynamic_code() == DynamicCode::Compiled)
}

/// The overlay has asked first. This lets the linker drop what follows, if the feature is off.
#[inline(always)]
fn require_feature() -> Outcome<()> {
    if HAS_DYNAMIC_CODE { Ok(()) } else { Err(Fault::PlatformNotSupported.into()) }
}

#[inline(always)]
fn emitting_module(thread: &Thread, module: u32) -> Outcome<Module> {
    require_feature().and_then(|()| Ok(module_numbered(thread, module)?))
}

fn or_permanent(thread: &Thread, loader: Option<LoaderRef>) -> Loader {
    loader.map_or(thread.vm.universe.loader, |loader| loader.0)
}

fn new_loader(thread: &Thread) -> Outcome<Object> {
    objects::new_anchor(thread)
}

fn loader_of(thread: &Thread, descriptor: usize) -> Outcome<Option<Object>> {
    Ok(thread.vm.heap.owners.owner_of(descriptor))
}

fn loader_of_module(thread: &Thread, module: u32) -> Outcome<Option<Object>> {
    Ok(module_numbered(thread, module).ok().and_then(|module| gc::anchor_of(module.loader)))
}

fn collectible_module_from(thread: &Thread, module: u32) -> Outcome<i32> {
    Ok(thread.vm.universe.collectible_module_from(module).map_or(-1, |module| module.index.cast_signed()))
}

fn load_module_in_context(thread: &Thread, loader: Option<LoaderRef>, bytes: &[u8], symbols: &[u8]) -> Outcome<u32> {
    require_feature()?;
    let (loader, symbols) = (or_permanent(thread, loader), Some(symbols).filter(|symbols| !symbols.is_empty()));
    let load = || thread.vm.universe.load_into(loader, Visibility::InContext, bytes, symbols);
    Ok(gc::with_room(thread, || Ok(threads::blocked(thread, load)?))?.index)
}

fn bind_reference(thread: &Thread, module: u32, token: u32, target: i32) -> Outcome<()> {
    let target = u32::try_from(target).ok().map(|target| module_numbered(thread, target)).transpose()?;
    Ok(emitting_module(thread, module)?.bind(AssemblyRef(Token(token).row()), target)?)
}

fn new_dynamic_method(
    thread: &Thread,
    LoaderRef(loader): LoaderRef,
    module: u32,
    name: StringRef,
    signature: TypeArray,
) -> Outcome<Method> {
    let (module, scratch) = (emitting_module(thread, module)?, thread.vm.memory.scratch());
    let name = name.to_utf8(&scratch)?;
    let method = signature.with_types(thread, |types| DynamicMethod::create(loader, module, name, types))?;
    thread.vm.counters.emit_methods.increment();
    Ok(method)
}

fn is_dynamic_method(_: &Thread, method: Method) -> Outcome<bool> {
    Ok(method.dynamic().is_some() && matches!(method.role, Role::Declared | Role::Filter(_)))
}

/// # Safety
/// The words are as the declaration says.
unsafe fn define_dynamic_body(
    thread: &Thread,
    method: Method,
    body: &[u8],
    words: &[u64],
    texts: StringRef,
) -> Outcome<()> {
    require_feature()?;
    let (dynamic, memory) = (method.dynamic().ok_or(Fault::InvalidOperation)?, method.loader.memory);
    let body = cilica_metadata::Body::parse(memory.copy(body)?).map_err(|_| INVALID_BODY)?;
    let (scratch, mut texts) = (thread.vm.memory.scratch(), &*memory.copy(texts.unit_bytes())?);
    let mut words = words.iter().copied();
    let mut next = || words.next().ok_or(INVALID_BODY);
    let mut tokens = Vec::new(&scratch);
    // SAFETY: each word that is read as a descriptor is one.
    let locals = unsafe {
        let count = next()? as usize;
        let local = |_| Ok::<_, LoadError>(Local { ty: Ty::from_bits(next()?), is_pinned: next()? != 0 });
        let locals = memory.try_slice_with(count, local)?;
        while let Ok(kind) = next() {
            tokens.push(match TokenKind::ALL[kind as usize] {
                TokenKind::Nothing => Resolved::Nothing,
                TokenKind::Type => Resolved::Type(FromBits::from_bits(next()?)),
                TokenKind::Method => Resolved::Method(FromBits::from_bits(next()?)),
                TokenKind::Field => Resolved::Field(FromBits::from_bits(next()?)),
                TokenKind::Text => Resolved::Text(UserString(texts.split_off(..next()? as usize).ok_or(INVALID_BODY)?)),
                TokenKind::Signature => {
                    let (convention, count) = (next()? as u8, next()? as usize);
                    let header = MethodHeader { convention, generic_arity: 0, param_count: count as u32 - 1 };
                    Resolved::Signature(
                        header,
                        memory.try_slice_with(count, |_| next().map(|bits| Ty::from_bits(bits)))?,
                    )
                }
            })?;
        }
        locals
    };
    Ok(dynamic.set_body(method.loader, DynamicBody { body, locals, tokens: memory.copy(&tokens)? })?)
}

fn lower_method(thread: &Thread, method: Method) -> Outcome<()> {
    let Body::Code(code) = exec::method_state_at_safepoint(thread, method)?.body else { return Ok(()) };
    code.ops.iter().try_for_each(|op| match *op {
        Op::Fail(&error) if error.fault() == Fault::InvalidProgram => Err(error.into()),
        _ => Ok(()),
    })
}

fn new_module(thread: &Thread, loader: Option<LoaderRef>, name: StringRef) -> Outcome<u32> {
    require_feature()?;
    let scratch = thread.vm.memory.scratch();
    Ok(thread.vm.universe.add_emitted_module(or_permanent(thread, loader), name.to_utf8(&scratch)?)?.index)
}

fn add_item(thread: &Thread, module: u32, bytes: &[u8], is_writable: bool) -> Outcome<u32> {
    Ok(emitting_module(thread, module)?.emitted()?.add_item(bytes, is_writable)?)
}

fn add_row(thread: &Thread, module: u32, table: u8, parent: u32, cells: &[u32]) -> Outcome<u32> {
    let table = Table::from_tag(table).ok_or(Fault::Argument)?;
    Ok(emitting_module(thread, module)?.add_row(table, Token(parent), cells)?.0)
}

fn set_cell(thread: &Thread, module: u32, token: u32, column: u32, value: u32) -> Outcome<()> {
    Ok(emitting_module(thread, module)?.set_cell(Token(token), column as usize, value)?)
}

fn complete_type(thread: &Thread, module: u32, token: u32) -> Outcome<()> {
    let ty = TypeDef(Token(token).row());
    emitting_module(thread, module)?.complete_type(ty)?;
    // The first is `<Module>`.
    thread.vm.counters.emit_types.add((ty.0 != 1).into());
    Ok(())
}
