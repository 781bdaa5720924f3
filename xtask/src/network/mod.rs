//! A guest on a network, and what stands at the other end, for the tests and the benchmarks.

mod guest;
pub mod http;
mod monitor;
pub mod played;
pub mod relay;

use anyhow::Result;
use std::net::{Ipv4Addr, TcpListener};
use std::time::Duration;

pub use guest::Guest;
pub use monitor::Monitor;

/// Far above any need on a busy machine: it only keeps a hang from lasting.
pub const PATIENCE: Duration = Duration::from_secs(180);

/// A port of 127.0.0.1 that was free a moment ago.
pub fn free_port() -> Result<u16> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port())
}

/// Bytes that repeat with the seed, and in no other way.
pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}
