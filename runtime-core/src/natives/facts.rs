//! The word in which the overlay keeps the answers to common questions about a type. `Cilica.Facts` reads it.

use cilica_interface::Trait;
use cilica_interface::layout::{FACTS_PRIMITIVE, FACTS_RANK, FACTS_SIZE, FACTS_TRAITS};
use cilica_metadata::{GenericParam, MethodDef};
use cilica_types::{Form, Known, Loaded, Storage, Ty};

/// ECMA-335's element types (II.23.1.16).
pub(super) mod form {
    pub const POINTER: u8 = 0x0F;
    pub const BY_REF: u8 = 0x10;
    pub const VALUE_TYPE: u8 = 0x11;
    pub const CLASS: u8 = 0x12;
    pub const TYPE_PARAMETER: u8 = 0x13;
    pub const ARRAY: u8 = 0x14;
    pub const TYPED_REFERENCE: u8 = 0x16;
    pub const NATIVE_INT: u8 = 0x18;
    pub const NATIVE_UINT: u8 = 0x19;
    pub const FUNCTION_POINTER: u8 = 0x1B;
    pub const VECTOR: u8 = 0x1D;
    pub const METHOD_PARAMETER: u8 = 0x1E;
}

const RANK_MASK: u8 = (1 << (FACTS_TRAITS - FACTS_RANK)) - 1;
const _: () = assert!(Trait::ALL.len() <= (FACTS_SIZE - FACTS_TRAITS) as usize);

pub(super) fn of(ty: Ty) -> Loaded<u64> {
    let rank = match ty.form {
        Form::Vector(_) => 1,
        Form::Array { rank, .. } => rank,
        _ => 0,
    };
    // A type with no layout, open or faulty, can still be inspected. Making an instance reports the fault.
    let size = if ty.is_open && ty.is_value_type() { 0 } else { unless_faulty(ty.storage())?.map_or(0, Storage::size) };
    let forms = u64::from(form_of(ty)?) | u64::from(form_of(ty.underlying()?)?) << FACTS_PRIMITIVE;
    Ok(forms | u64::from(rank & RANK_MASK) << FACTS_RANK | traits(ty)? << FACTS_TRAITS | u64::from(size) << FACTS_SIZE)
}

/// The overlay keeps the word, so it must not record a failure that may pass.
fn unless_faulty<T>(loaded: Loaded<T>) -> Loaded<Option<T>> {
    loaded.map(Some).or_else(|error| if error.is_question() { Err(error) } else { Ok(None) })
}

fn form_of(ty: Ty) -> Loaded<u8> {
    use Known::*;
    const FROM_ONE: [Known; 13] =
        [Void, Boolean, Char, SByte, Byte, Int16, UInt16, Int32, UInt32, Int64, UInt64, Single, Double];
    Ok(match ty.form {
        Form::Vector(_) => form::VECTOR,
        Form::Array { .. } => form::ARRAY,
        Form::Pointer(_) => form::POINTER,
        Form::ByRef(_) => form::BY_REF,
        Form::FunctionPointer { .. } => form::FUNCTION_POINTER,
        Form::Parameter { module, row } => match module.assembly.row(GenericParam(row))?.owner()?.to::<MethodDef>() {
            Some(_) => form::METHOD_PARAMETER,
            None => form::TYPE_PARAMETER,
        },
        Form::Named { definition, .. } => match (definition.known, FROM_ONE.iter().position(|&known| ty.is(known))) {
            (_, Some(index)) => index as u8 + 1,
            (Some(IntPtr), _) => form::NATIVE_INT,
            (Some(UIntPtr), _) => form::NATIVE_UINT,
            (Some(TypedReference), _) => form::TYPED_REFERENCE,
            _ if ty.is_value_type() => form::VALUE_TYPE,
            _ => form::CLASS,
        },
    })
}

fn traits(ty: Ty) -> Loaded<u64> {
    let (definition, is_generic) = (ty.definition(), !ty.arguments().is_empty());
    let holds_references = |ty: Ty| ty.storage().is_ok_and(|storage| !storage.references().is_empty());
    let has_instances = !ty.is_open && ty.is_reference_type() && !ty.is_abstract() && !ty.is_array();
    let class = if has_instances { unless_faulty(ty.class())? } else { None };
    let is_byref_like = definition.map_or(Ok(false), |definition| definition.is_byref_like())?;
    let is_definition = ty.is_open && definition.map(|definition| definition.ty()).transpose()? == Some(ty);
    let has = |which| match which {
        Trait::ValueType => ty.is_value_type(),
        Trait::Enum => ty.is_enum(),
        Trait::Interface => ty.is_interface(),
        Trait::Delegate => ty.is_delegate(),
        Trait::Nullable => ty.is(Known::Nullable),
        Trait::ByRefLike => is_byref_like,
        Trait::Generic => is_generic,
        Trait::GenericDefinition => is_definition,
        Trait::Open => ty.is_open,
        Trait::References => match ty.array_element() {
            _ if ty.is_open => false,
            Some(element) => holds_references(element),
            None if ty.is_value_type() => holds_references(ty),
            None => class.is_some() && ty.layout().is_ok_and(|layout| !layout.references.is_empty()),
        },
        Trait::Finalizer => class.is_some_and(|class| class.has_finalizer),
        Trait::UnmanagedCall => matches!(ty.form, Form::FunctionPointer { unmanaged: true, .. }),
        Trait::Collectible => ty.loader.is_collectible(),
    };
    Ok(Trait::ALL.iter().fold(0, |word, &which| word | u64::from(has(which)) << which as u32))
}
