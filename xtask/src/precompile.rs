//! Images for the modes that start from precompiled code. The `cilica` command makes them, so xtask needs no compiler.

use crate::options::RunOptions;
use crate::refusal;
use crate::workspace::{Workspace, show};
use anyhow::{Context, Result, anyhow};
use cilica_base::{Mode, Options};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

pub struct Prepared {
    pub image: PathBuf,
    /// What the compiler said of gaps, if that was not shown.
    pub warnings: String,
}

fn packer(workspace: &Workspace) -> Result<PathBuf> {
    static BUILT: OnceLock<Result<PathBuf>> = OnceLock::new();
    BUILT.get_or_init(|| workspace.helper("cilica")).as_ref().cloned().map_err(|error| anyhow!("{error:#}"))
}

/// The image that these options need, which is `image` itself unless they name an AOT mode and it has no such code.
pub fn prepare(workspace: &Workspace, image: PathBuf, run: &RunOptions, messages: Stdio) -> Result<Prepared> {
    let (texts, mut options) = (run.command_line()?.options, Options::default());
    texts.iter().for_each(|text| _ = options.set(text));
    if !matches!(options.mode, Mode::Aot | Mode::AotOnly) || is_precompiled(&image) {
        return Ok(Prepared { image, warnings: String::new() });
    }
    let mut command = Command::new(packer(workspace)?);
    command.arg("pack").arg(&image).arg("--print-cached").stdin(Stdio::null()).stderr(messages);
    for text in texts.iter().filter(|text| ["aot.", "mode=", "jit.verify="].iter().any(|key| text.starts_with(key))) {
        command.args(["-X", text]);
    }
    let output = command.output().with_context(|| format!("`{}` did not start", show(&command)))?;
    let [path, warnings] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    match output.status.code() {
        Some(0) => Ok(Prepared { image: path.trim_end().into(), warnings }),
        Some(cilica_wire::REFUSED) => Err(refusal(format!("the program was not compiled ahead of time\n{warnings}"))),
        _ => Err(anyhow!("`{}` failed\n{warnings}", show(&command))),
    }
}

fn is_precompiled(path: &Path) -> bool {
    use cilica_metadata::image::{Image, SectionKind};
    let bytes = std::fs::read(path).unwrap_or_default();
    Image::parse(&bytes).is_ok_and(|image| image.find_section(SectionKind::PRECOMPILED, image.main()).is_some())
}
