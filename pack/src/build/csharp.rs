//! The C# compiler, run directly: MSBuild would take several times as long.

use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::error::Result;
use crate::files;
use crate::tools::{self, Outcome, Sdk};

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
