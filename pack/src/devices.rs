//! The libraries of drivers that Cilica supplies. An image holds them as part of the class library.

use std::path::{Path, PathBuf};

use crate::build::{CSharpCompiler, Sources};
use crate::cache::{self, Key};
use crate::error::Result;
use crate::files;
use crate::iot::{self, Package};

/// The drivers that a program may use with no set-up.
pub const DEVICES: &str = "Cilica.Devices";
/// Ours takes the place of the package's, which is written for Windows and for Unix.
pub const PORTS: &str = "System.IO.Ports";

pub const SOURCES: Sources<'_> = include!(concat!(env!("OUT_DIR"), "/devices_sources.rs"));
const PORTS_SOURCES: Sources<'_> = include!(concat!(env!("OUT_DIR"), "/ports_sources.rs"));
const IOT_SOURCES: Sources<'_> = include!(concat!(env!("OUT_DIR"), "/iot_sources.rs"));

pub struct Devices {
    pub name: &'static str,
    folder: PathBuf,
    pub key: Key,
}

impl Devices {
    pub fn build(compiler: CSharpCompiler<'_>) -> Result<Self> {
        Self::compile(compiler, DEVICES, SOURCES, Key::default(), |_| Ok(Vec::new()))
    }

    pub fn build_ports(&self, compiler: CSharpCompiler<'_>) -> Result<Self> {
        Self::compile(compiler, PORTS, PORTS_SOURCES, self.key.clone(), |_| Ok(vec![self.reference()]))
    }

    /// The subclasses that fit this copy of `System.Device.Gpio`.
    pub fn build_adapter(&self, compiler: CSharpCompiler<'_>, package: &Package<'_>) -> Result<Self> {
        Self::compile(compiler, iot::ADAPTER, IOT_SOURCES, self.key.clone().with(package.file), |folder| {
            files::write(&folder.join("package.dll"), package.file)?;
            // The package is built for an earlier .NET, and may call its older members obsolete.
            let options = "-r:package.dll -nowarn:1701,1702,618,672";
            let symbol = package.has_numbering_schemes.then_some("-define:HAS_NUMBERING_SCHEMES");
            Ok([&*self.reference(), options].into_iter().chain(symbol).map(String::from).collect())
        })
    }

    /// `prepare` gives more arguments for the compiler, and `key` stands for what they name.
    fn compile(
        compiler: CSharpCompiler<'_>,
        name: &'static str,
        sources: Sources<'_>,
        key: Key,
        prepare: impl Fn(&Path) -> Result<Vec<String>>,
    ) -> Result<Self> {
        let key = key.with(include_str!("devices.rs")).with(CSharpCompiler::RECIPE).with(compiler.sdk.identity());
        let key = sources.iter().fold(key, |key, (path, text)| key.with(path).with(text));
        let folder = cache::COMPILED.entry(&key, |folder| {
            let arguments = [compiler.ordinary_environment(folder)?, prepare(folder)?].concat();
            compiler.compile_own_library(name, sources, arguments, folder)
        })?;
        Ok(Self { name, folder, key })
    }

    fn reference(&self) -> String {
        format!("-r:\"{}\"", self.assembly().display())
    }

    pub fn assembly(&self) -> PathBuf {
        self.folder.join(format!("{}.dll", self.name))
    }
}
