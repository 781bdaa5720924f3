//! The back end: instruction selection, register allocation and frames.

#![no_std]
