//! Types and methods: loading, layout, casts and dispatch.
//!
//! A [`Universe`] holds one descriptor for each module, type, method and field that a program has mentioned. Making a
//! descriptor reads almost nothing; its layout, interfaces and class are worked out when first asked for, without
//! a lock, and from metadata alone. So generic types may recur without end as long as the program does not.

#![no_std]
#![forbid(unsafe_code)]

/// Makes a descriptor compare by address, hash by its stable hash, and debug-print by name.
macro_rules! identity {
    ($descriptor:ty, |$this:ident| $hash:expr) => {
        impl PartialEq for $descriptor {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                core::ptr::eq(self, other)
            }
        }

        impl Eq for $descriptor {}

        impl core::hash::Hash for $descriptor {
            fn hash<H: core::hash::Hasher>(&self, state: &mut H) {
                let $this = self;
                state.write_u32($hash);
            }
        }

        impl core::fmt::Debug for $descriptor {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                core::fmt::Display::fmt(self, f)
            }
        }
    };
}

mod casts;
mod class;
mod constraints;
mod definition;
mod dispatch;
mod dynamic_casts;
mod dynamic_method;
mod emitted;
mod error;
mod field;
mod hierarchy;
mod known;
mod layout;
mod loader;
mod members;
mod method;
mod module;
mod names;
mod plug_ins;
mod row_cells;
mod scope;
mod signatures;
mod storage;
mod super_cache;
mod supers;
mod ty;
mod type_names;
mod universe;
mod unsafe_accessor;
mod validation;
mod variance;
mod vtable;

pub use casts::TypeTest;
pub use class::{Class, DispatchEntry};
pub use definition::{Category, Definition, Variance};
pub use dispatch::Dispatch;
pub use dynamic_method::{DynamicBody, DynamicMethod, Local, Resolved};
pub use emitted::EmittedMetadata;
pub use error::{Fault, LoadError, Loaded};
pub use field::{Field, FieldData, FieldPlace, Statics};
pub use known::Known;
pub use layout::MAX_TYPE_SIZE;
pub use loader::{Keeper, Loader, LoaderData, WeakReferrer};
pub use method::{Accessor, Method, MethodData, Role};
pub use module::{Module, ModuleData};
pub use plug_ins::Visibility;
pub use scope::Scope;
pub use signatures::Context;
pub use storage::{Kind, Layout, Scalar, Signature, Storage, Typed};
pub use super_cache::SuperCache;
pub use supers::SecondarySupers;
pub use ty::{Form, Ty, TypeData, TypeState};
pub use universe::{DynamicCode, Literal, LiteralData, MAX_TYPE_NESTING, Universe};
pub use unsafe_accessor::Accessed;

/// Part of the fingerprint of precompiled code.
pub const SOURCE_DIGEST: &str = env!("SOURCE_DIGEST");

/// Folds one more part into a stable hash.
#[inline]
fn combine(hash: u32, part: u32) -> u32 {
    ((u64::from(hash) << 32 | u64::from(part)).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 29) as u32 ^ hash.rotate_left(7)
}

fn hash_name(name: impl Iterator<Item = u8>) -> u32 {
    name.fold(0x811C_9DC5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}
