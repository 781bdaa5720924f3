//! From whatever the user names to an image.

use std::fs::File;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use cilica_metadata::image::ImageError;
#[cfg(feature = "aot")]
use cilica_metadata::image::SectionKind;

use crate::build::{self, BuildConfiguration, CSharpCompiler, CompilerServer, Language, Project, SourceFile, Target};
use crate::check::{self, Unsupported};
use crate::configuration::Configuration;
use crate::devices::{DEVICES, Devices, PORTS};
use crate::error::{About, Error, Result};
use crate::image::Supplied;
use crate::iot::{self, Package};
use crate::library::ClassLibrary;
use crate::overlay::Overlay;
use crate::tools::{self, Ilasm, Install, Sdk};
use crate::user::UserProgram;
use crate::user::content::Folder;
use crate::{cache, files, image};

const IMAGE_NAME: &str = "program.img";
#[cfg(feature = "aot")]
const TOO_LARGE: &str = "its image would exceed 1 GiB";

/// The .NET SDK, the class library and the overlay, each found or built when it is first needed.
///
/// A *program* is a `.cs`, `.fs` or `.il` file, a project, a solution or the folder of either, a built `.dll` with
/// the assemblies that it needs beside it, or a program image. Results are cached by content under
/// [`cache_dir`](crate::cache_dir), which threads and processes may share. A returned path stays valid for at least an
/// hour: copy what you keep.
pub struct Toolchain {
    install: Install,
    configuration: BuildConfiguration,
    sdk: OnceLock<Result<Sdk>>,
    ilasm: OnceLock<Result<Ilasm>>,
    library: OnceLock<Result<ClassLibrary>>,
    web: OnceLock<Result<ClassLibrary>>,
    overlay: OnceLock<Result<Overlay>>,
    devices: OnceLock<Result<Devices>>,
    ports: OnceLock<Result<Devices>>,
}

fn once<T>(cell: &OnceLock<Result<T>>, find: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get_or_init(find).as_ref().map_err(Error::clone)
}

/// An assembly with those that it needs beside it.
struct Built {
    assembly: PathBuf,
    folder: Folder,
    _lock: Option<File>,
}

impl Toolchain {
    pub fn new(install: Install) -> Self {
        Self {
            install,
            configuration: BuildConfiguration::default(),
            sdk: OnceLock::new(),
            ilasm: OnceLock::new(),
            library: OnceLock::new(),
            web: OnceLock::new(),
            overlay: OnceLock::new(),
            devices: OnceLock::new(),
            ports: OnceLock::new(),
        }
    }

    /// Compiles sources and projects in this configuration, instead of `Release`.
    pub fn with_configuration(self, configuration: BuildConfiguration) -> Self {
        Self { configuration, ..self }
    }

    /// The path of the program's image. An image is verified, and stands for itself.
    ///
    /// Properties of its `runtimeconfig.json` that cannot be honoured are named on standard error.
    pub fn pack(&self, program: impl AsRef<Path>) -> Result<PathBuf> {
        self.pack_as(program.as_ref(), Target::Program, None)
    }

    /// Like [`pack`](Self::pack), for code with no entry point whose methods a host calls.
    pub fn pack_library(&self, program: impl AsRef<Path>) -> Result<PathBuf> {
        self.pack_as(program.as_ref(), Target::Library, None)
    }

    /// Packs many programs, in much less time than one by one. The results are in the same order.
    pub fn pack_all(&self, programs: &[PathBuf]) -> Vec<Result<PathBuf>> {
        let (server, next) = (CompilerServer::default(), AtomicUsize::new(0));
        let results: Vec<_> = programs.iter().map(|_| OnceLock::new()).collect();
        let work = || {
            let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            for index in turns.take_while(|&index| index < programs.len()) {
                results[index].get_or_init(|| self.pack_as(&programs[index], Target::Program, Some(&server)));
            }
        };
        thread::scope(|scope| {
            for _ in 0..thread::available_parallelism().map_or(1, NonZero::get) {
                scope.spawn(work);
            }
        });
        results.into_iter().map(|result| result.into_inner().expect("each program had its turn")).collect()
    }

    /// The path of an image for this release, made from the user's assemblies in an image of any release.
    pub fn repack(&self, image: impl AsRef<Path>) -> Result<PathBuf> {
        let path = image.as_ref();
        let bytes = files::read_input(path)?;
        self.image_of(&UserProgram::from_image(&image::verify(&bytes).in_input(path)?, path)?)
    }

    /// The path of an image of this release with its code compiled ahead of time. Gaps are reported on standard error.
    #[cfg(feature = "aot")]
    pub fn precompile(&self, image: impl AsRef<Path>, options: &crate::Precompile) -> Result<PathBuf> {
        const GAPS: &str = "gaps.txt";
        let path = image.as_ref();
        let bytes = files::read_input(path)?;
        let image = image::verify(&bytes).in_input(path)?;
        // The compiler is whatever this program was built from.
        let compiler = std::env::current_exe().and_then(|program| program.metadata()?.modified()).ok();
        let key = cache::Key::of_packer()
            .with(&bytes[..cilica_metadata::image::format::HEADER_SIZE])
            .with(format!("{options:?} {compiler:?}"));
        let entry = cache::IMAGES.entry(&key, |folder| {
            let result = crate::aot::precompile(bytes.clone(), options).in_input(path)?;
            let whole = image::with_precompiled(&image, SectionKind::PRECOMPILED, &result.section).ok_or(TOO_LARGE);
            files::write(&folder.join(IMAGE_NAME), whole.in_input(path)?)?;
            files::write(&folder.join(GAPS), result.gaps)
        })?;
        eprint!("{}", std::fs::read_to_string(entry.join(GAPS)).at(&entry)?);
        Ok(entry.join(IMAGE_NAME))
    }

    /// The path of an image of this release with the precompiled library, from which the default mode starts sooner.
    ///
    /// The first call for an assembly compiles its part, and keeps the loaded types in memory until the process ends.
    #[cfg(feature = "aot")]
    pub fn add_precompiled_library(&self, image: impl AsRef<Path>) -> Result<PathBuf> {
        let path = image.as_ref();
        let bytes = files::read_input(path)?;
        let image = image::verify(&bytes).in_input(path)?;
        if !image.matches_runtime() {
            return Err(Error::refused(path, ImageError::Interface));
        }
        let key = crate::aot::library::key().with(&bytes[..cilica_metadata::image::format::HEADER_SIZE]);
        let entry = cache::IMAGES.entry(&key, |folder| {
            let section = crate::aot::library::section(&image, path)?;
            let whole = image::with_precompiled(&image, SectionKind::PRECOMPILED_LIBRARY, &section).ok_or(TOO_LARGE);
            files::write(&folder.join(IMAGE_NAME), whole.in_input(path)?)
        })?;
        Ok(entry.join(IMAGE_NAME))
    }

    /// How an image of any release was compiled ahead of time, if it was.
    #[cfg(feature = "aot")]
    pub fn precompiled_with(&self, image: impl AsRef<Path>) -> Result<Option<crate::Precompile>> {
        let path = image.as_ref();
        Ok(crate::Precompile::of(&image::verify(&files::read_input(path)?).in_input(path)?))
    }

    /// The unsupported APIs that an image's program can reach: from its entry point, or else its public methods.
    ///
    /// The image and its loaded types stay in memory until the process ends.
    pub fn check(&self, image: impl AsRef<Path>) -> Result<Vec<Unsupported>> {
        let path = image.as_ref();
        let bytes = files::read_input(path)?;
        let is_current = image::verify(&bytes).in_input(path)?.matches_runtime();
        check::check(if is_current { bytes } else { files::read(&self.repack(path)?)? }).in_input(path)
    }

    /// A command that runs the program on stock .NET with the invariant culture. Add the program's arguments to it.
    pub fn stock_command(&self, program: impl AsRef<Path>) -> Result<Command> {
        let program = program.as_ref();
        let built = self.build(program, Target::Program, None)?;
        let mut command = self.sdk()?.dotnet();
        let assembly = std::path::absolute(built.assembly).in_input(program)?;
        let configuration = Configuration::file_of(&assembly).map_or_else(build::runtime_configuration, Ok)?;
        command.args(["exec", "--runtimeconfig"]).arg(configuration).arg(assembly);
        Ok(command)
    }

    /// Compiles the overlay and the libraries of drivers, with warnings as errors, and checks that each override has a target.
    pub fn check_overlay(&self) -> Result<()> {
        self.overlay().and(self.ports()).map(drop)
    }

    /// The path of `Cilica.Devices.dll`, for an editor or a build of your own to reference.
    pub fn devices_assembly(&self) -> Result<PathBuf> {
        self.devices().map(Devices::assembly)
    }

    fn devices(&self) -> Result<&Devices> {
        once(&self.devices, || Devices::build(self.compiler(None)?))
    }

    fn ports(&self) -> Result<&Devices> {
        once(&self.ports, || self.devices()?.build_ports(self.compiler(None)?))
    }

    /// Our drivers for the program's `System.Device.Gpio`. A program may use only its types, so one that they do not fit
    /// is packed without them.
    fn adapter(&self, program: &UserProgram) -> Result<Option<Devices>> {
        let Some(user) = program.assemblies.iter().find(|user| user.name == iot::PACKAGE) else { return Ok(None) };
        let (devices, compiler) = (self.devices()?, self.compiler(None)?);
        let package = Package::open(&user.file).ok_or(Error::failed("it lacks a method that they replace"));
        let adapter = package.and_then(|package| devices.build_adapter(compiler, &package));
        let warn =
            |cause: &_| eprintln!("warning: Cilica's drivers do not fit this version of {}: {cause}", iot::PACKAGE);
        Ok(adapter.inspect_err(warn).ok())
    }

    fn sdk(&self) -> Result<&Sdk> {
        once(&self.sdk, || Sdk::find(self.install))
    }

    pub(crate) fn library(&self) -> Result<&ClassLibrary> {
        once(&self.library, || ClassLibrary::prepare(&tools::find_class_library(self.sdk()?, self.install)?))
    }

    fn web_framework(&self) -> Result<&ClassLibrary> {
        once(&self.web, || ClassLibrary::prepare_web(&tools::find_web_framework(self.sdk()?, self.install)?))
    }

    pub(crate) fn compiler<'a>(&'a self, server: Option<&'a CompilerServer>) -> Result<CSharpCompiler<'a>> {
        Ok(CSharpCompiler { sdk: self.sdk()?, server })
    }

    pub(crate) fn overlay(&self) -> Result<&Overlay> {
        once(&self.overlay, || Overlay::build(self.compiler(None)?, self.library()?))
    }

    fn pack_as(&self, path: &Path, target: Target, server: Option<&CompilerServer>) -> Result<PathBuf> {
        let is_image = image::is_image(path) || files::extension(path) == "img";
        let is_built = is_image || path.is_file() && matches!(&*files::extension(path), "dll" | "exe");
        if is_built && self.configuration != BuildConfiguration::default() {
            eprintln!("warning: {}: it is built already, so the configuration has no effect", path.display());
        }
        let program = if is_image {
            let bytes = files::read_input(path)?;
            let image = image::verify(&bytes).in_input(path)?;
            if !image.matches_runtime() {
                return Err(Error::refused(path, ImageError::Interface));
            }
            UserProgram::from_image(&image, path)?
        } else {
            let built = self.build(path, target, server)?;
            UserProgram::gather(&built.assembly, built.folder, path, self.library()?)?
        };
        if target == Target::Program {
            program.require_entry_point()?;
        }
        if is_image { Ok(path.to_owned()) } else { self.image_of(&program) }
    }

    fn build(&self, path: &Path, target: Target, server: Option<&CompilerServer>) -> Result<Built> {
        let unlocked = |assembly| Built { assembly, folder: Folder::Unknown, _lock: None };
        let project = |project: Project| {
            build::build_project(self.sdk()?, self.devices()?, &project, self.configuration)
                .map(|(assembly, lock)| Built { assembly, folder: Folder::Published, _lock: Some(lock) })
        };
        if path.metadata().in_input(path)?.is_dir() {
            return project(Project::in_folder(path)?);
        }
        let language = match &*files::extension(path) {
            "dll" | "exe" => return Ok(unlocked(path.to_owned())),
            "csproj" | "fsproj" | "vbproj" => return project(Project::at(path)),
            "sln" | "slnx" => return project(Project::in_solution(path)?),
            "cs" if SourceFile::read(path)?.has_project_directives() => return project(Project::at(path)),
            "cs" => Language::CSharp(self.compiler(server)?),
            "fs" => Language::FSharp(self.sdk()?),
            "il" => Language::Il(once(&self.ilasm, || Ilasm::find(self.install))?),
            _ if image::is_image(path) => return Err(Error::refused(path, "stock .NET cannot run a program image")),
            _ => {
                let kinds = "a .cs, .fs or .il file, a project, a solution or its folder, a .dll or a program image";
                return Err(Error::refused(path, format!("not a program: expected {kinds}")));
            }
        };
        let source = SourceFile::read(path)?;
        let devices = source.mentions("Cilica").then(|| self.devices()).transpose()?;
        let ports = source.mentions(PORTS).then(|| self.ports()).transpose()?;
        source
            .compile(language, target, self.configuration, &Vec::from_iter(devices.into_iter().chain(ports)))
            .map(unlocked)
    }

    fn image_of(&self, program: &UserProgram) -> Result<PathBuf> {
        let (ports, adapter) = (program.needs(PORTS)?.then(|| self.ports()).transpose()?, self.adapter(program)?);
        let mut devices = Vec::from_iter(ports.into_iter().chain(&adapter));
        if !devices.is_empty() || program.needs(DEVICES)? {
            devices.push(self.devices()?);
        }
        let web = program.needs_web_framework(self.library()?)?.then(|| self.web_framework()).transpose()?;
        let supplied = Supplied { library: self.library()?, overlay: self.overlay()?, devices: &devices, web };
        let key = program.add_to(supplied.key());
        let entry = cache::IMAGES.entry(&key, |folder| {
            program.validate(supplied.library, web)?;
            files::write(&folder.join(IMAGE_NAME), image::assemble(program, supplied)?)
        })?;
        program.warn_of_refusals();
        Ok(entry.join(IMAGE_NAME))
    }
}
