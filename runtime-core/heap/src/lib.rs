//! The managed heap and its collector.

#![no_std]
