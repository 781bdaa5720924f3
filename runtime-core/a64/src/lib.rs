//! The AArch64 instruction encoder.

#![no_std]
