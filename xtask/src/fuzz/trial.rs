//! Compiles cases into one program, and compares its checksums on stock .NET and on QEMU.

use super::tree::{self, Node};
use crate::capture::{Capture, Outcome};
use crate::precompile;
use crate::workspace::Workspace;
use anyhow::{Result, ensure};
use cilica_launch::error::At;
use cilica_launch::kernel::Kernel;
use cilica_launch::process::output_of;
use cilica_launch::qemu::Run;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

pub struct Setting {
    pub name: &'static str,
    pub options: &'static str,
    /// A counter that shows that the setting took effect.
    pub proof: &'static str,
}

/// A case is called 16 times, and its branches turn from the seventh call on.
#[rustfmt::skip]
pub const SETTINGS: &[Setting] = &[
    Setting { name: "interp", proof: "interp.methods", options: "--mode interp" },
    Setting { name: "jit", proof: "jit.methods", options: "--mode jit" },
    Setting { name: "tiered", proof: "jit.methods", options: "-X jit.call_threshold=5 -X jit.loop_threshold=1000" },
    Setting { name: "osr", proof: "jit.osr_entries", options: "-X jit.loop_threshold=25" },
    Setting { name: "deopt-stress", proof: "deopt.frames_shared", options: "-X jit.call_threshold=3 -X jit.loop_threshold=50 -X deopt.stress=true" },
    Setting { name: "gc-stress", proof: "gc.collections", options: "--mode jit -X gc.stress=true" },
    Setting { name: "verify", proof: "jit.methods", options: "-X jit.call_threshold=5 -X jit.loop_threshold=25 -X jit.verify=true" },
    Setting { name: "aot", proof: "aot.methods", options: "--mode aot -X jit.call_threshold=8" },
    Setting { name: "aot-only", proof: "aot.methods", options: "--mode aot-only" },
];

/// A case that does not print what it does on stock .NET.
pub struct Difference {
    pub case: usize,
    pub account: String,
}

pub struct Comparison {
    pub differences: Vec<Difference>,
    /// How many of the cases ran.
    pub reached: usize,
    /// Whether the setting's counter moved.
    pub took_effect: bool,
}

pub struct Trial<'w> {
    workspace: &'w Workspace,
    image: PathBuf,
    expected: Vec<String>,
}

impl<'w> Trial<'w> {
    /// Leaves the program in `source`.
    pub fn prepare(workspace: &'w Workspace, source: &Path, cases: &[Node]) -> Result<Self> {
        fs::write(source, tree::program(cases)).at(source)?;
        let image = workspace.dotnet.pack(source)?;
        // Stock .NET's optimizer has faults of its own.
        let output = output_of(workspace.dotnet.stock_command(source)?.env("DOTNET_JITMinOpts", "1"))?;
        let expected: Vec<_> = output.lines().map(String::from).collect();
        ensure!(expected.len() == cases.len(), "stock .NET did not print a line for each case of {}", source.display());
        Ok(Self { workspace, image, expected })
    }

    /// A case that ends the machine costs another boot, of which there are at most `boots`.
    pub fn compare(&self, kernel: &Kernel, setting: &Setting, mut run: Run, boots: usize) -> Result<Comparison> {
        let mut result = Comparison { differences: Vec::new(), reached: 0, took_effect: false };
        let image = precompile::prepare(self.workspace, self.image.clone(), &run.options, Stdio::inherit())?.image;
        for _ in 0..boots {
            let first = result.reached;
            run.options.arguments = vec![first.to_string()];
            let outcome = run.capture(self.workspace, kernel, Some(&image), b"")?;
            result.took_effect |= outcome.counters.get(setting.proof).is_some_and(|&count| count > 0);
            for (found, expected) in String::from_utf8_lossy(&outcome.stdout).lines().zip(&self.expected[first..]) {
                if found != expected {
                    let account = format!("its checksum is {found}, not {expected}");
                    result.differences.push(Difference { case: result.reached, account });
                }
                result.reached += 1;
            }
            if outcome.status != 0 || result.reached < self.expected.len() {
                let case = result.reached.min(self.expected.len() - 1);
                result.differences.push(Difference { case, account: ending(&outcome) });
                result.reached = case + 1;
            } else {
                // The runtime reports a compilation that fails its own checks, and interprets the method.
                result.differences.extend(
                    outcome.stderr.lines().map(|line| Difference {
                        case: case_named_in(line).unwrap_or(first),
                        account: line.to_owned(),
                    }),
                );
            }
            if result.reached == self.expected.len() {
                break;
            }
        }
        Ok(result)
    }
}

fn ending(outcome: &Outcome) -> String {
    let evidence: String = outcome.stderr.lines().take(12).map(|line| format!("\n| {line}")).collect();
    format!("it ended the program with status {}{evidence}", outcome.status)
}

fn case_named_in(line: &str) -> Option<usize> {
    line.split(|c: char| !c.is_alphanumeric()).find_map(|word| word.strip_prefix("Case")?.parse().ok())
}
