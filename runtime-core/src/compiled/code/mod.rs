//! Machine code once it exists: where it lies, what leads to it, what it depends on, and how it is taken back.

pub(super) mod address;
pub(super) mod blob;
pub(super) mod cache;
pub(super) mod function;
pub(super) mod hierarchy;
pub(super) mod image_code;
pub(super) mod install;
pub(super) mod invalidation;
pub(super) mod precompiled;
pub(super) mod records;
