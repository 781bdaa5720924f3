//! Making and reading managed objects from Rust.

mod access;
mod allocation;
mod anchors;
mod immortal;
mod thread_statics;

pub(crate) use access::{ObjectExt, Utf16, move_references, set_element, set_reference};
#[cfg(compiled_code)]
pub(crate) use allocation::new_essential;
pub(crate) use allocation::{
    format_string, new_array, new_array_in_region, new_object, new_object_in_region, new_string, register_finalizer,
};
pub(crate) use anchors::{loader_of_anchor, new_anchor};
pub(crate) use immortal::{
    address_of, keep_with, known_address, statics_of, string_literal, type_object, type_of_type_object,
};
pub(crate) use thread_statics::{existing_thread_statics, thread_statics};
