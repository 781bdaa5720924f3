//! What the runtime costs a host: each call between the two, and each feature's code.

use super::EVERY_RUN;
use crate::workspace::{WITH_EMBEDDING_CHECKS, Workspace};
use anyhow::Result;
use cilica_launch::error::At;
use cilica_launch::kernel::{self, TARGET};
use object::{Object, ObjectSection, SectionKind};

const INTERPRETER: &str = "runtime-core/interpreter";

pub fn calls(workspace: &Workspace) -> Result<()> {
    let kernel = workspace.build_kernel(WITH_EMBEDDING_CHECKS, Default::default())?;
    let outcome = crate::test::embedding::check(workspace, &kernel, "costs", EVERY_RUN, false)?;
    println!("\nhost-calls, in instructions");
    String::from_utf8_lossy(&outcome.expect_status(0)?.stdout).lines().for_each(|line| println!("  {line}"));
    Ok(())
}

pub fn feature_sizes(workspace: &Workspace) -> Result<()> {
    workspace.require_target(TARGET)?;
    let base = linked_size(workspace, INTERPRETER)?;
    println!("\nfeature-sizes, in KiB of code and constants\n  interpreter alone: {}", base >> 10);
    println!("  aot alone: {}", linked_size(workspace, "runtime-core/aot")? >> 10);
    for feature in [
        "runtime-core/threads",
        "runtime-core/jit",
        "runtime-core/aot",
        "runtime-core/dynamic-code",
        "debugger",
        "defmt",
    ] {
        let added = linked_size(workspace, &format!("{INTERPRETER},{feature}"))? - base;
        println!("  {}, beside the interpreter: {:+}", feature.trim_start_matches("runtime-core/"), added >> 10);
    }
    Ok(())
}

fn linked_size(workspace: &Workspace, feature: &str) -> Result<i64> {
    let mut cargo = workspace.cargo(&["build", "--package=cilica-size", "--profile=kernel", "--target", TARGET]);
    kernel::run_cargo(cargo.arg(format!("--features=link,{feature}")))?;
    let path = workspace.target().join(TARGET).join("kernel/cilica-size");
    let bytes = std::fs::read(&path).at(&path)?;
    let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(&*bytes).at(&path)?;
    let is_stored = |kind| matches!(kind, SectionKind::Text | SectionKind::ReadOnlyData | SectionKind::Data);
    Ok(file.sections().filter(|section| is_stored(section.kind())).map(|section| section.size() as i64).sum())
}
