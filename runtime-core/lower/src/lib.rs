//! Lowering of CIL to the register code that both tiers start from.

#![no_std]
