//! The optimizer: SSA from register code, and the passes over it.

#![no_std]
