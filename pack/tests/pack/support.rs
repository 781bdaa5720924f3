use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use cilica_metadata::image::Image;
use cilica_pack::{Install, Toolchain};

pub static TOOLCHAIN: LazyLock<Toolchain> = LazyLock::new(|| Toolchain::new(Install::Allowed));

pub const HELLO: &str = "Console.WriteLine($\"héllo {6 * 7}\");\n";

/// A temporary folder, in which commands run.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cilica"));
        command.args(arguments).current_dir(self.0.path());
        command
    }

    pub fn cilica(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap()
    }

    /// The SDK's own command, as a user would run it.
    pub fn dotnet(&self, arguments: &[&str]) -> Command {
        let stock = TOOLCHAIN.stock_command(Self::new().write("hello.cs", HELLO)).unwrap();
        let mut dotnet = Command::new(stock.get_program());
        dotnet.envs(stock.get_envs().filter_map(|(name, value)| Some((name, value?))));
        dotnet.args(arguments).current_dir(self.0.path());
        dotnet
    }

    pub fn pack(&self, program: &str) -> Vec<u8> {
        succeeded(self.cilica(&["pack", program, "-o", "out.img"]));
        self.read("out.img")
    }

    /// Packing must fail with status 2, write nothing, and give a message with each of `parts`.
    #[track_caller]
    pub fn assert_refused(&self, program: &str, parts: &[&str]) {
        assert_fails(self.cilica(&["pack", program, "-o", "refused.img"]), 2, parts);
        assert!(!self.path("refused.img").exists());
    }
}

#[track_caller]
pub fn assert_fails(output: Output, status: i32, parts: &[&str]) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!((output.status.code(), &*output.stdout), (Some(status), &[][..]), "{message}");
    for part in parts {
        assert!(message.contains(part), "`{part}` is not in: {message}");
    }
}

/// The standard output of a command that must succeed.
#[track_caller]
pub fn succeeded(output: Output) -> String {
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{}: {stdout}{stderr}", output.status);
    stdout
}

pub fn on_stock_dotnet(program: &Path) -> String {
    succeeded(TOOLCHAIN.stock_command(program).unwrap().output().unwrap())
}

pub fn assembly_names(image: &[u8]) -> Vec<&str> {
    let image = Image::parse(image).unwrap();
    (0..image.assembly_count()).map(|index| image.assembly(index).unwrap().name()).collect()
}

pub fn main_assembly(image: &[u8]) -> &[u8] {
    let image = Image::parse(image).unwrap();
    image.assembly(image.main()).unwrap().bytes()
}

pub fn image_of(name: &str, source: &str) -> Vec<u8> {
    fs::read(TOOLCHAIN.pack(Folder::new().write(name, source)).unwrap()).unwrap()
}

pub fn library_of(name: &str, source: &str) -> Vec<u8> {
    main_assembly(&fs::read(TOOLCHAIN.pack_library(Folder::new().write(name, source)).unwrap()).unwrap()).to_vec()
}

/// An IL program whose `Main` is `body`.
pub fn il_program(references: &[&str], body: &str) -> String {
    let references: String = references.iter().map(|name| format!(".assembly extern {name} {{}}\n")).collect();
    format!("{references}.assembly App {{}}\n.method static void Main() {{\n.entrypoint\n{body}\nret\n}}\n")
}
