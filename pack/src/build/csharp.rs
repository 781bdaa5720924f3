//! The C# compiler, run directly: MSBuild would take several times as long.

use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::error::{Error, Result};
use crate::files;
use crate::tools::{self, Outcome, Sdk};

/// What `dotnet new console` gives a project.
const IMPLICIT_USINGS: &str = "global using System; global using System.Collections.Generic; global using System.IO; \
    global using System.Linq; global using System.Net.Http; global using System.Threading; \
    global using System.Threading.Tasks;";

/// The path and text of each source file that is embedded in this crate.
pub type Sources<'a> = &'a [(&'a str, &'a str)];

/// A compiler process that several compilations share. The first one starts it, and dropping this value stops it.
#[derive(Default)]
pub struct CompilerServer(OnceLock<StartedServer>);

struct StartedServer {
    pipe: String,
    shutdown: std::sync::Mutex<Command>,
}

impl CompilerServer {
    /// After this long without work the server ends by itself, should we die before we can stop it.
    const IDLE_SECONDS: u32 = 20;

    fn client_options(&self, sdk: &Sdk) -> [String; 2] {
        static SERVERS: AtomicU32 = AtomicU32::new(0);
        let server = self.0.get_or_init(|| {
            let pipe = format!("cilica-{}-{}", std::process::id(), SERVERS.fetch_add(1, Ordering::Relaxed));
            let mut shutdown = sdk.tool("Roslyn/bincore/VBCSCompiler.dll");
            shutdown.arg("-shutdown").arg(format!("-pipename:{pipe}"));
            StartedServer { pipe, shutdown: shutdown.into() }
        });
        [format!("-shared:{}", server.pipe), format!("-keepalive:{}", Self::IDLE_SECONDS)]
    }
}

impl Drop for StartedServer {
    fn drop(&mut self) {
        if let Ok(shutdown) = self.shutdown.get_mut() {
            let _ = tools::run(shutdown);
        }
    }
}

#[derive(Clone, Copy)]
pub struct CSharpCompiler<'a> {
    pub sdk: &'a Sdk,
    pub server: Option<&'a CompilerServer>,
}

impl CSharpCompiler<'_> {
    /// For the keys of what this compiles.
    pub const RECIPE: &'static str = include_str!("csharp.rs");

    /// The arguments that give code in `folder` the reference assemblies and the implicit usings.
    pub fn ordinary_environment(&self, folder: &Path) -> Result<Vec<String>> {
        const USINGS_FILE: &str = "implicit usings.cs";
        files::write(&folder.join(USINGS_FILE), IMPLICIT_USINGS)?;
        let references = self.sdk.reference_assemblies().into_iter().map(|path| format!("-r:\"{}\"", path.display()));
        Ok(references.chain([format!("\"{USINGS_FILE}\"")]).collect())
    }

    /// Compiles one of Cilica's own libraries into `folder`. Any warning is an error.
    pub fn compile_own_library(
        &self,
        name: &str,
        sources: Sources<'_>,
        mut arguments: Vec<String>,
        folder: &Path,
    ) -> Result<()> {
        arguments.push(format!("-target:library -out:{name}.dll -nullable:enable -warn:9999 -warnaserror"));
        for (path, text) in sources {
            let copy = folder.join(path);
            files::create_folder(copy.parent().expect("the copy is in a folder"))?;
            files::write(&copy, text)?;
            arguments.push(format!("\"{path}\""));
        }
        let Outcome { succeeded, log, .. } = self.run(folder, &arguments)?;
        if succeeded { Ok(()) } else { Err(Error::failed(format!("{name} does not compile:\n{log}"))) }
    }

    /// Compiles in `folder`, which the output records as `.`, with these lines of a response file.
    pub fn run(&self, folder: &Path, arguments: &[String]) -> Result<Outcome> {
        let common = "-nologo -nostdlib -unsafe -optimize -deterministic -utf8output";
        let path_map = format!("-pathmap:\"{}=.\"", path_map_key(folder));
        files::write(&folder.join("csc.rsp"), format!("{common}\n{path_map}\n{}\n", arguments.join("\n")))?;
        let mut command = self.sdk.tool("Roslyn/bincore/csc.dll");
        command.args(self.server.iter().flat_map(|server| server.client_options(self.sdk)));
        tools::run(command.args(["-noconfig", "@csc.rsp"]).current_dir(folder))
    }
}

/// One side of the compiler's path map, in which a separator is escaped by doubling it.
fn path_map_key(folder: &Path) -> String {
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    folder.to_string_lossy().replace(',', ",,").replace('=', "==")
}
