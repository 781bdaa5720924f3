//! Turns folded stacks on standard input into a flame graph on standard output.
//!
//! It is apart from xtask so that only a run which asks for a profile has to compile the library.

use inferno::flamegraph::{Options, from_reader};
use std::io;

fn main() -> anyhow::Result<()> {
    let mut options = Options::default();
    options.deterministic = true;
    Ok(from_reader(&mut options, io::stdin().lock(), io::BufWriter::new(io::stdout().lock()))?)
}
