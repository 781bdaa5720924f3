//! From source files and projects to assemblies, with the stock compilers.

mod csharp;
mod project;
mod source_file;

use std::path::PathBuf;

pub use csharp::{CSharpCompiler, CompilerServer, Sources};
pub use project::{build_project, project_in};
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

/// The file that has stock `dotnet` run an assembly on .NET 10.
pub fn runtime_configuration() -> Result<PathBuf> {
    const NAME: &str = "stock.runtimeconfig.json";
    const TEXT: &str = r#"{"runtimeOptions": {"framework": {"name": "Microsoft.NETCore.App", "version": "10.0.0"}}}"#;
    let key = Key::default().with(TEXT);
    Ok(cache::COMPILED.entry(&key, |folder| files::write(&folder.join(NAME), TEXT))?.join(NAME))
}
