//! Assemblies and program images, read in place.

#![no_std]

pub mod image;
