//! `Cilica.Devices`, the drivers that a program may use with no set-up. An image holds it as part of the class library.

use std::path::PathBuf;

use crate::build::{CSharpCompiler, Sources};
use crate::cache::{self, Key};
use crate::error::Result;

pub const DEVICES: &str = "Cilica.Devices";

pub const SOURCES: Sources<'_> = include!(concat!(env!("OUT_DIR"), "/devices_sources.rs"));

pub struct Devices {
    folder: PathBuf,
    pub key: Key,
}

impl Devices {
    pub fn build(compiler: CSharpCompiler<'_>) -> Result<Self> {
        let key = Key::default().with(include_str!("devices.rs")).with(CSharpCompiler::RECIPE);
        let key = SOURCES.iter().fold(key.with(compiler.sdk.identity()), |key, (path, text)| key.with(path).with(text));
        let folder = cache::COMPILED.entry(&key, |folder| {
            compiler.compile_own_library(DEVICES, SOURCES, compiler.ordinary_environment(folder)?, folder)
        })?;
        Ok(Self { folder, key })
    }

    pub fn assembly(&self) -> PathBuf {
        self.folder.join(format!("{DEVICES}.dll"))
    }
}
