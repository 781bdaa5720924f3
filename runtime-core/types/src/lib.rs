//! Types and methods: loading, layout, casts and dispatch.

#![no_std]
