//! The metadata tables of ECMA-335 II.22, declared once. Row ids, layouts and accessors follow from it.

use crate::rows::{Kind, decode_coded};
use crate::{Assembly, Column, Result, Row, RowId, Signature, Token};
use core::marker::PhantomData;

const USER_STRING_TAG: u8 = 0x70;

/// A kind of column, and what its accessor returns.
pub trait Cell {
    type Value<'a>;

    fn decode<'a>(assembly: &Assembly<'a>, cell: u32) -> Self::Value<'a>;
}

trait Stored {
    const KIND: Kind;
}

macro_rules! cell {
    ($name:ty: $kind:expr, |$assembly:pat_param, $cell:ident| -> $value:ty { $decode:expr }) => {
        impl Stored for $name {
            const KIND: Kind = $kind;
        }

        impl Cell for $name {
            type Value<'a> = $value;

            #[inline]
            fn decode<'a>($assembly: &Assembly<'a>, $cell: u32) -> $value {
                $decode
            }
        }
    };
}

macro_rules! coded_indexes {
    (@table _) => { None };
    (@table $table:ident) => { Some(Table::$table) };
    ($($name:ident [$($table:tt)*])*) => {$(
        pub enum $name {}

        impl $name {
            pub(crate) const TABLES: &[Option<Table>] = &[$(coded_indexes!(@table $table)),*];
        }

        cell!($name: Kind::Coded(Self::TABLES), |_, cell| -> Result<Token> { decode_coded(Self::TABLES, cell) });
    )*};
}

/// The kinds of column other than numbers and row ids.
pub mod cells {
    use super::*;

    pub enum Name {}
    pub enum Guid {}
    pub enum Blob {}
    pub enum Sig {}

    cell!(u16: Kind::Fixed(2), |_, cell| -> u16 { cell as u16 });
    cell!(u32: Kind::Fixed(4), |_, cell| -> u32 { cell });
    cell!(Name: Kind::Heap(1), |assembly, cell| -> Result<&'a str> { assembly.string(cell) });
    cell!(Guid: Kind::Heap(2), |assembly, cell| -> Result<[u8; 16]> { assembly.guid(cell) });
    cell!(Blob: Kind::Heap(4), |assembly, cell| -> Result<&'a [u8]> { assembly.blob(cell) });
    cell!(Sig: Kind::Heap(4), |assembly, cell| -> Result<Signature<'a>> { assembly.blob(cell).map(Signature::new) });

    coded_indexes! {
        TypeDefOrRef [TypeDef TypeRef TypeSpec]
        HasConstant [FieldDef Param Property]
        HasCustomAttribute [
            MethodDef FieldDef TypeRef TypeDef Param InterfaceImpl MemberRef Module DeclSecurity Property Event
            StandAloneSig ModuleRef TypeSpec AssemblyDef AssemblyRef File ExportedType ManifestResource GenericParam
            GenericParamConstraint MethodSpec
        ]
        HasFieldMarshal [FieldDef Param]
        HasDeclSecurity [TypeDef MethodDef AssemblyDef]
        MemberRefParent [TypeDef TypeRef ModuleRef MethodDef TypeSpec]
        HasSemantics [Event Property]
        MethodDefOrRef [MethodDef MemberRef]
        MemberForwarded [FieldDef MethodDef]
        Implementation [File AssemblyRef ExportedType]
        CustomAttributeType [_ _ MethodDef MemberRef _]
        ResolutionScope [Module ModuleRef AssemblyRef TypeRef]
        TypeOrMethodDef [TypeDef MethodDef]
    }
}

use cells::*;

macro_rules! tables {
    ($($number:literal $table:ident { $($column:ident: $cell:ty),* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Table {
            $($table = $number,)*
        }

        impl Table {
            pub const ALL: &[Self] = &[$(Self::$table),*];

            #[inline]
            pub(crate) fn columns(self) -> &'static [Kind] {
                match self {
                    $(Self::$table => &[$(<$cell>::KIND),*],)*
                }
            }
        }

        /// What a token points at.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Handle {
            $($table($table),)*
            /// An offset into the heap of string literals.
            UserString(u32),
            Nil,
            Unknown,
        }

        impl Handle {
            #[inline]
            pub(crate) fn of(token: Token) -> Self {
                match token.tag() {
                    USER_STRING_TAG => Self::UserString(token.row()),
                    _ if token.is_nil() => Self::Nil,
                    $($number => Self::$table($table(token.row())),)*
                    _ => Self::Unknown,
                }
            }
        }

        $(
            #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
            pub struct $table(pub u32);

            impl RowId for $table {
                const TABLE: Table = Table::$table;

                #[inline]
                fn new(number: u32) -> Self {
                    Self(number)
                }

                #[inline]
                fn number(self) -> u32 {
                    self.0
                }
            }

            impl From<$table> for Token {
                #[inline]
                fn from(id: $table) -> Self {
                    id.token()
                }
            }

            cell!($table: Kind::Index(Table::$table), |_, cell| -> $table { $table(cell) });

            #[allow(non_camel_case_types, non_upper_case_globals, reason = "a column has one name for all uses")]
            const _: () = {
                enum Position {
                    $($column,)*
                }

                impl $table {
                    $(pub const $column: Column<Self> = Column(Position::$column as usize, PhantomData);)*
                }

                impl<'a> Row<'_, 'a, $table> {$(
                    #[inline]
                    pub fn $column(&self) -> <$cell as Cell>::Value<'a> {
                        <$cell>::decode(self.assembly, self.cell($table::$column))
                    }
                )*}
            };
        )*
    };
}

tables! {
    0x00 Module { generation: u16, name: Name, version_id: Guid, edit_id: Guid, edit_base_id: Guid }
    0x01 TypeRef { scope: ResolutionScope, name: Name, namespace: Name }
    0x02 TypeDef {
        flags: u32, name: Name, namespace: Name, extends: TypeDefOrRef, first_field: FieldDef, first_method: MethodDef
    }
    0x03 FieldPtr { field: FieldDef }
    0x04 FieldDef { flags: u16, name: Name, signature: Sig }
    0x05 MethodPtr { method: MethodDef }
    0x06 MethodDef { rva: u32, impl_flags: u16, flags: u16, name: Name, signature: Sig, first_param: Param }
    0x07 ParamPtr { param: Param }
    0x08 Param { flags: u16, sequence: u16, name: Name }
    0x09 InterfaceImpl { class: TypeDef, interface: TypeDefOrRef }
    0x0A MemberRef { parent: MemberRefParent, name: Name, signature: Sig }
    0x0B Constant { element_type: u16, parent: HasConstant, value: Blob }
    0x0C CustomAttribute { parent: HasCustomAttribute, constructor: CustomAttributeType, value: Blob }
    0x0D FieldMarshal { parent: HasFieldMarshal, native_type: Blob }
    0x0E DeclSecurity { action: u16, parent: HasDeclSecurity, permissions: Blob }
    0x0F ClassLayout { packing: u16, size: u32, parent: TypeDef }
    0x10 FieldLayout { offset: u32, field: FieldDef }
    0x11 StandAloneSig { signature: Sig }
    0x12 EventMap { parent: TypeDef, first_event: Event }
    0x13 EventPtr { event: Event }
    0x14 Event { flags: u16, name: Name, handler_type: TypeDefOrRef }
    0x15 PropertyMap { parent: TypeDef, first_property: Property }
    0x16 PropertyPtr { property: Property }
    0x17 Property { flags: u16, name: Name, signature: Sig }
    0x18 MethodSemantics { semantics: u16, method: MethodDef, association: HasSemantics }
    0x19 MethodImpl { class: TypeDef, body: MethodDefOrRef, declaration: MethodDefOrRef }
    0x1A ModuleRef { name: Name }
    0x1B TypeSpec { signature: Sig }
    0x1C ImplMap { flags: u16, member: MemberForwarded, name: Name, scope: ModuleRef }
    0x1D FieldRva { rva: u32, field: FieldDef }
    0x1E EncLog { edited: u32, operation: u32 }
    0x1F EncMap { edited: u32 }
    0x20 AssemblyDef {
        hash_algorithm: u32, major: u16, minor: u16, build: u16, revision: u16, flags: u32, public_key: Blob,
        name: Name, culture: Name
    }
    0x21 AssemblyProcessor { processor: u32 }
    0x22 AssemblyOs { platform: u32, major: u32, minor: u32 }
    0x23 AssemblyRef {
        major: u16, minor: u16, build: u16, revision: u16, flags: u32, public_key: Blob, name: Name, culture: Name,
        hash_value: Blob
    }
    0x24 AssemblyRefProcessor { processor: u32, assembly: AssemblyRef }
    0x25 AssemblyRefOs { platform: u32, major: u32, minor: u32, assembly: AssemblyRef }
    0x26 File { flags: u32, name: Name, hash_value: Blob }
    0x27 ExportedType { flags: u32, row_hint: u32, name: Name, namespace: Name, implementation: Implementation }
    0x28 ManifestResource { offset: u32, flags: u32, name: Name, implementation: Implementation }
    0x29 NestedClass { nested: TypeDef, enclosing: TypeDef }
    0x2A GenericParam { position: u16, flags: u16, owner: TypeOrMethodDef, name: Name }
    0x2B MethodSpec { method: MethodDefOrRef, instantiation: Sig }
    0x2C GenericParamConstraint { owner: GenericParam, constraint: TypeDefOrRef }
}
