//! Images for the modes that start from precompiled code. For the AOT modes the `cilica` command makes them, since
//! compiling a whole program keeps much memory until its process ends.

use crate::workspace::Workspace;
use anyhow::{Context, Result, anyhow};
use cilica_launch::error::refusal;
use cilica_launch::options::RunOptions;
use cilica_launch::process::show;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

pub struct Prepared {
    pub image: PathBuf,
    /// What the compiler said of gaps, if that was not shown.
    pub warnings: String,
}

fn packer(workspace: &Workspace) -> Result<PathBuf> {
    static BUILT: OnceLock<Result<PathBuf>> = OnceLock::new();
    BUILT.get_or_init(|| workspace.program("cilica")).as_ref().cloned().map_err(|error| anyhow!("{error:#}"))
}

/// The image that these options need, which is `image` itself unless it lacks the precompiled code that they ask for.
pub fn prepare(workspace: &Workspace, image: PathBuf, run: &RunOptions, messages: Stdio) -> Result<Prepared> {
    let Some(options) = run.precompile_options(&image)? else {
        let image = if run.lacks_library(&image)? { workspace.dotnet.add_precompiled_library(image)? } else { image };
        return Ok(Prepared { image, warnings: String::new() });
    };
    let mut command = Command::new(packer(workspace)?);
    command.arg("pack").arg(&image).arg("--print-cached").stdin(Stdio::null()).stderr(messages);
    command.args(options.iter().flat_map(|option| ["-X", option]));
    let output = command.output().with_context(|| format!("`{}` did not start", show(&command)))?;
    let [path, warnings] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    match output.status.code() {
        Some(0) => Ok(Prepared { image: path.trim_end().into(), warnings }),
        Some(cilica_wire::REFUSED) => Err(refusal(format!("the program was not compiled ahead of time\n{warnings}"))),
        _ => Err(anyhow!("`{}` failed\n{warnings}", show(&command))),
    }
}
