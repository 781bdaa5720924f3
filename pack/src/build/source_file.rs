//! Programs of one file: C#, F# or IL.
//!
//! The compiler works on a copy in the cache, so that it reads the very bytes that were hashed, and no path of the
//! user's is ever parsed as an option or recorded in the output.

use std::path::{Path, PathBuf};

use super::{BuildConfiguration, CSharpCompiler, Target};
use crate::cache::{self, Key};
use crate::devices::Devices;
use crate::error::{Error, Result};
use crate::files;
use crate::tools::{self, Ilasm, Outcome, Sdk};

const SYMBOLS: [&str; 10] = [
    "TRACE",
    "NET",
    "NETCOREAPP",
    "NET10_0",
    "NET10_0_OR_GREATER",
    "NET9_0_OR_GREATER",
    "NET8_0_OR_GREATER",
    "NET7_0_OR_GREATER",
    "NET6_0_OR_GREATER",
    "NET5_0_OR_GREATER",
];

/// The SDK's source generators, each loaded only for a file that mentions its attribute: they are slow to start.
const GENERATORS: [(&str, &[&str]); 3] = [
    ("GeneratedRegex", &["System.Text.RegularExpressions.Generator"]),
    ("JsonSerializable", &["System.Text.Json.SourceGeneration"]),
    ("LibraryImport", &["Microsoft.Interop.LibraryImportGenerator", "Microsoft.Interop.SourceGeneration"]),
];

#[derive(Clone, Copy)]
pub enum Language<'a> {
    CSharp(CSharpCompiler<'a>),
    FSharp(&'a Sdk),
    Il(&'a Ilasm),
}

pub struct SourceFile<'a> {
    path: &'a Path,
    bytes: Vec<u8>,
    /// The assembly's name: the file's, less whatever a compiler would take for syntax.
    name: String,
}

impl<'a> SourceFile<'a> {
    pub fn read(path: &'a Path) -> Result<Self> {
        let stem = files::stem(path);
        let plain = |(index, c): (usize, char)| c.is_alphanumeric() || index > 0 && "-.".contains(c);
        let name = stem.char_indices().map(|entry| if plain(entry) { entry.1 } else { '_' }).collect();
        Ok(Self { path, bytes: files::read_input(path)?, name })
    }

    /// Whether the file has `#:package` lines or their kin, which make it a project of its own.
    pub fn has_project_directives(&self) -> bool {
        let text = String::from_utf8_lossy(&self.bytes);
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        let mut preamble = lines.take_while(|line| line.is_empty() || line.starts_with(['#', '/', '*']));
        preamble.any(|line| line.starts_with("#:"))
    }

    /// Returns the assembly, which has what it needs beside it.
    pub fn compile(
        &self,
        language: Language<'_>,
        target: Target,
        configuration: BuildConfiguration,
        devices: &[&Devices],
    ) -> Result<PathBuf> {
        let source = format!("{}.{}", self.name, files::extension(self.path));
        let output = format!("{}.dll", self.name);
        let compiler = match language {
            Language::CSharp(CSharpCompiler { sdk, .. }) | Language::FSharp(sdk) => sdk.identity(),
            Language::Il(ilasm) => format!("{ilasm:?}"),
        };
        let devices_key: String = devices.iter().map(|devices| devices.key.name()).collect();
        let recipe =
            [include_str!("source_file.rs"), CSharpCompiler::RECIPE, &compiler, &devices_key, &source, target.option()];
        let key = recipe.into_iter().fold(Key::default(), Key::with).with(configuration.name()).with(&self.bytes);
        let entry = cache::COMPILED.entry(&key, |folder| {
            files::write(&folder.join(&source), &self.bytes)?;
            let mut libraries = Vec::from_iter(devices.iter().map(|devices| devices.assembly()));
            if let Language::FSharp(sdk) = language {
                libraries.push(sdk.folder.join("FSharp/FSharp.Core.dll"));
            }
            let beside =
                libraries.iter().map(|library| files::copy_into(folder, library)).collect::<Result<Vec<_>>>()?;
            let job = Job { folder, target, configuration, source: &source, output: &output, beside: &beside };
            let outcome = match language {
                Language::CSharp(compiler) => self.run_csc(compiler, job),
                Language::FSharp(sdk) => run_fsc(sdk, job),
                Language::Il(ilasm) => run_ilasm(ilasm, job),
            }?;
            if outcome.succeeded && folder.join(&output).is_file() {
                return Ok(());
            }
            let log = outcome.log.replace(&format!("{}/", folder.display()), "");
            let log = log.replace(&source, &self.path.to_string_lossy());
            Err(Error::refused(self.path, format!("does not compile:\n{log}")))
        })?;
        Ok(entry.join(output))
    }

    /// A library or a generator is used only for a file that mentions it.
    pub fn mentions(&self, name: &str) -> bool {
        // Without its zeros, UTF-16 spells a name as UTF-8 does.
        String::from_utf8_lossy(&self.bytes).replace('\0', "").contains(name)
    }

    fn run_csc(&self, csc: CSharpCompiler<'_>, job: Job<'_>) -> Result<Outcome> {
        let Job { folder, target, source, output, beside, .. } = job;
        let mut arguments = csc.ordinary_environment(folder)?;
        arguments.push(format!("-target:{} -out:{output} {source}", target.option()));
        arguments.push(format!("-optimize{} -define:{}", job.optimization_sign(), job.symbols().join(";")));
        arguments.push("-debug:portable -nullable:annotations -features:FileBasedProgram".to_owned());
        arguments.extend(beside.iter().map(|name| format!("-r:{name}")));
        for generator in GENERATORS.iter().filter(|(attribute, _)| self.mentions(attribute)).flat_map(|entry| entry.1) {
            let path = csc.sdk.targeting_pack.join(format!("analyzers/dotnet/cs/{generator}.dll"));
            arguments.push(format!("-analyzer:\"{}\"", path.display()));
        }
        csc.run(folder, &arguments)
    }
}

/// One run of a compiler. The names are of files in `folder`.
#[derive(Clone, Copy)]
struct Job<'a> {
    folder: &'a Path,
    target: Target,
    configuration: BuildConfiguration,
    source: &'a str,
    output: &'a str,
    /// The assemblies to reference, apart from the class library.
    beside: &'a [String],
}

impl Job<'_> {
    fn symbols(&self) -> Vec<String> {
        SYMBOLS.map(str::to_owned).into_iter().chain([self.configuration.name().to_uppercase()]).collect()
    }

    /// What turns a compiler's switch on in a release build, and off otherwise.
    fn optimization_sign(&self) -> char {
        if self.configuration == BuildConfiguration::Release { '+' } else { '-' }
    }
}

fn run_fsc(sdk: &Sdk, job: Job<'_>) -> Result<Outcome> {
    let Job { folder, target, source, output, beside, .. } = job;
    let mut command = sdk.tool("FSharp/fsc.dll");
    command.args(["--nologo", "--noframework", "--targetprofile:netcore", "--nowin32manifest", "--nocopyfsharpcore"]);
    command.args(["--optimize", "--tailcalls"].map(|switch| format!("{switch}{}", job.optimization_sign())));
    command.args(["--deterministic+", "--debug:portable", "--utf8output"]);
    command.arg("--pathmap:.=.");
    command.args(job.symbols().iter().map(|symbol| format!("--define:{symbol}")));
    command.args(sdk.reference_assemblies().iter().map(|path| format!("-r:{}", path.display())));
    command.args(beside.iter().map(|name| format!("-r:{name}")));
    command.args([format!("--target:{}", target.option()), format!("--out:{output}")]);
    tools::run(command.arg(source).current_dir(folder))
}

fn run_ilasm(ilasm: &Ilasm, Job { folder, target, source, output, .. }: Job<'_>) -> Result<Outcome> {
    let kind = if target == Target::Library { "-dll" } else { "-exe" };
    tools::run(ilasm.command().args(["-quiet", kind, &format!("-output:{output}"), source]).current_dir(folder))
}
