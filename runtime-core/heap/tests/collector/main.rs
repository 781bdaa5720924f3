//! The collector, driven as the runtime drives it.

mod allocation;
mod incremental;
mod lifetimes;
mod model;
mod stress;
mod threads;
mod world;
