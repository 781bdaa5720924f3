//! A .NET runtime for kernels and firmware.

#![no_std]
