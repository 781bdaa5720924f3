//! The network from outside: real peers through `--publish`, and a network that the test plays.

mod command_line;
mod peers;
mod played;

use super::runner::{Context, Test};
use crate::capture::Capture;
use crate::network::Guest;
use crate::setup;
use anyhow::Result;
use cilica_launch::kernel::WITH_RUNTIME;
use cilica_launch::options::Board;
use cilica_launch::process::output_of;
use cilica_launch::qemu::Run;

/// An echo server on port 7, which takes questions on port 8.
const STATION: &str = "tests/inputs/station.cs";
/// What Kestrel prints once it listens.
const STARTED: &str = "Application started";
const HAS_ADDRESS: &str = "network: the address is";

pub fn tests(is_full: bool) -> Vec<Test> {
    let mut tests = vec![
        Test::new("network/dotnet-new-web", command_line::template),
        Test::new("network/refusals", command_line::refusals),
        Test::new("network/dhcp-dns-sntp", played::dhcp),
    ];
    if is_full {
        tests.extend([
            Test::new("network/only-on-localhost", command_line::only_on_localhost),
            Test::new("network/example", command_line::example),
            Test::new("network/examples-in-aot-only", command_line::recorded_examples),
            Test::new("network/deploy-leaves-no-socket", command_line::deploy),
            Test::new("network/curl", peers::curl),
            Test::new("network/wrk", peers::wrk),
            Test::new("network/nginx", peers::nginx),
            Test::new("network/websockets", peers::websockets),
            Test::new("network/memory-stays-level", peers::memory),
            Test::new("network/fixed-address", played::fixed_address),
            Test::new("network/no-time-server", played::no_time_server),
            Test::new("network/bad-line", played::bad_line),
            Test::new("network/pulled-cable", played::pulled_cable),
            Test::new("network/garbage-frames", played::garbage),
            Test::new("network/half-open-connections", played::half_open),
        ]);
    }
    tests
}

/// `words` are options of `cargo xtask qemu`.
fn options(words: &str) -> Result<Run> {
    Run::from_words(&format!("--cores 2 --timeout 1800 {words}"))
}

/// Runs a program of the checkout while `visit` talks to it.
fn with_guest(context: &Context, program: &str, run: Run, visit: impl FnOnce(&mut Guest) -> Result<()>) -> Result<()> {
    let image = context.image(&context.workspace.root.join(program))?;
    Guest::run(context.workspace, run, &context.kernel(WITH_RUNTIME, Board::Virt)?, &image, visit)
}

/// Fetches a path from a published port, with no proxy and none of the user's settings.
fn curl(context: &Context, port: u16, path: &str, arguments: &[&str]) -> Result<String> {
    let mut curl = setup::peer(context.workspace, "curl", "curl")?;
    curl.args(["--disable", "--silent", "--show-error", "--fail", "--noproxy", "*", "--max-time", "600"]);
    output_of(curl.args(arguments).arg(format!("http://127.0.0.1:{port}{path}")))
}
