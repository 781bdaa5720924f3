//! From source files and projects to assemblies, with the stock compilers.

mod csharp;
mod locate;
mod project;
mod source_file;
mod xml;

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

pub use csharp::{CSharpCompiler, CompilerServer, Sources};
pub use locate::Project;
pub use project::build_project;
pub use source_file::{Language, SourceFile};

use crate::cache::{self, Key};
use crate::error::Result;
use crate::files;

/// Whether a source file is compiled with an entry point.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Program,
    Library,
}

impl Target {
    /// As `csc` and `fsc` spell it.
    fn option(self) -> &'static str {
        match self {
            Self::Program => "exe",
            Self::Library => "library",
        }
    }
}

/// How sources are compiled, as `dotnet build --configuration` means it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum BuildConfiguration {
    /// The IL is not optimized and `DEBUG` is defined, so `Debug.Assert` runs.
    Debug,
    #[default]
    Release,
}

impl BuildConfiguration {
    fn name(self) -> &'static str {
        match self {
            Self::Debug => "Debug",
            Self::Release => "Release",
        }
    }
}

impl fmt::Display for BuildConfiguration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for BuildConfiguration {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let found = [Self::Debug, Self::Release].into_iter().find(|it| it.name().eq_ignore_ascii_case(text));
        found.ok_or("expected Debug or Release")
    }
}

/// The file that has stock `dotnet` run an assembly on .NET 10.
pub fn runtime_configuration() -> Result<PathBuf> {
    const NAME: &str = "stock.runtimeconfig.json";
    const TEXT: &str = r#"{"runtimeOptions": {"framework": {"name": "Microsoft.NETCore.App", "version": "10.0.0"}}}"#;
    let key = Key::default().with(TEXT);
    Ok(cache::COMPILED.entry(&key, |folder| files::write(&folder.join(NAME), TEXT))?.join(NAME))
}
