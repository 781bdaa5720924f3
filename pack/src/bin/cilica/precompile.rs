//! The options of `cilica pack` that compile ahead of time.

use std::path::{Path, PathBuf};

use anyhow::Result;
use cilica_base::{JmpLowering, Mode, Options};
use cilica_launch::error::refusal;
use cilica_launch::options::has_section;
use cilica_metadata::image::SectionKind;
use cilica_pack::{Precompile, Toolchain};

#[derive(clap::Args)]
pub struct Arguments {
    /// The mode that the image is for: aot and aot-only compile it ahead of time [default: as an old image was packed]
    #[arg(long)]
    mode: Option<String>,
    /// aot.jmp=tail|call, aot.roots='Type::Method;Type::*', aot.record=FILE, aot.library=true or jit.verify=true; repeatable
    #[arg(short = 'X', value_name = "KEY=VALUE")]
    options: Vec<String>,
    /// Write no file, and print the path of the image in the cache
    #[arg(long, conflicts_with = "output")]
    pub print_cached: bool,
}

impl From<Vec<String>> for Arguments {
    /// From the values of `-X`.
    fn from(options: Vec<String>) -> Self {
        Self { mode: None, options, print_cached: false }
    }
}

impl Arguments {
    /// `image` is that of `program`, with no precompiled code.
    pub fn apply(&self, toolchain: &Toolchain, program: &Path, image: PathBuf) -> Result<PathBuf> {
        let earlier = if cilica_pack::is_image(program) { toolchain.precompiled_with(program)? } else { None };
        let (mut is_wanted, mut wanted) = (earlier.is_some(), earlier.unwrap_or_else(Precompile::default));
        let mut wants_library = has_section(program, SectionKind::PRECOMPILED_LIBRARY);
        for text in self.mode.iter().map(|mode| format!("mode={mode}")).chain(self.options.iter().cloned()) {
            let mut options = Options::default();
            options.set(&text).map_err(refusal)?;
            match (options.aot_jmp, options.aot_roots) {
                (Some(lowering), _) => wanted.jmp_calls = lowering == JmpLowering::Call,
                (_, Some(roots)) => wanted.roots.extend(roots.as_str().split_terminator(';').map(str::to_owned)),
                _ if let Some(file) = options.aot_record => wanted.read_record(Path::new(file.as_str()))?,
                _ if let Some(is_wanted) = options.aot_library => wants_library = is_wanted,
                _ if text.starts_with("jit.verify=") => wanted.verify = options.jit_verify,
                _ if text.starts_with("mode=") => {
                    (is_wanted, wanted.only) =
                        (matches!(options.mode, Mode::Aot | Mode::AotOnly), options.mode == Mode::AotOnly);
                }
                _ => return Err(refusal(format!("an image does not record `{text}`: give it when the program runs"))),
            }
        }
        if !is_wanted
            && (wanted.verify
                || self.options.iter().any(|text| text.starts_with("aot.") && !text.starts_with("aot.library=")))
        {
            return Err(refusal("the `aot.*` options and `jit.verify` need `--mode aot` or `--mode aot-only`"));
        }
        Ok(match (is_wanted, wants_library) {
            (true, _) => toolchain.precompile(image, &wanted)?,
            (false, true) => toolchain.add_precompiled_library(image)?,
            (false, false) => image,
        })
    }
}
