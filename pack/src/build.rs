//! From source files and projects to assemblies, with the stock compilers.

mod csharp;
mod project;
mod source_file;

use std::path::Path;

pub use csharp::{CSharpCompiler, CompilerServer};
pub use project::{build_project, project_in};
pub use source_file::{Language, SourceFile};

use crate::error::Result;

/// Whether a source file is compiled with an entry point.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Program,
    Library,
}

/// The file that has stock `dotnet` run an assembly on .NET 10.
pub fn runtime_configuration() -> Result<std::path::PathBuf> {
    const NAME: &str = "stock.runtimeconfig.json";
    const TEXT: &str = r#"{"runtimeOptions": {"framework": {"name": "Microsoft.NETCore.App", "version": "10.0.0"}}}"#;
    let key = crate::cache::Key::default().with(TEXT);
    Ok(crate::cache::COMPILED.entry(&key, |folder| crate::files::write(&folder.join(NAME), TEXT))?.join(NAME))
}

/// One side of a compiler's path map, in which a separator is escaped by doubling it.
fn path_map_key(folder: &Path) -> String {
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    folder.to_string_lossy().replace(',', ",,").replace('=', "==")
}
