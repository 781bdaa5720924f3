//! The project that `cilica new` writes.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;

use crate::devices::{DEVICES, SOURCES};
use crate::error::{About, Error, Result};

/// In bytes. MSBuild's files add up to 50 to the name, and a file system allows 255.
const MAX_NAME_LENGTH: usize = 200;

/// What the assemblies of .NET and of Cilica are called, up to the first dot.
const RESERVED_NAMES: [&str; 6] = ["Cilica", "Microsoft", "mscorlib", "netstandard", "System", "WindowsBase"];

/// Writes a C# project into `folder`, which gives it its name and must be empty or absent.
///
/// The project holds the sources of `Cilica.Devices`, so that an editor and `dotnet build` accept it without Cilica.
pub fn create_project(folder: impl AsRef<Path>) -> Result<()> {
    let folder = folder.as_ref();
    // `.` has a name only once it is resolved.
    let resolved = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let name = resolved.file_name().unwrap_or_default().to_string_lossy();
    check_name(&name).in_input(folder)?;
    require_empty(folder)?;

    let project = include_str!("../template/program.xml").replace("NAMESPACE", &namespace(&name));
    create(&folder.join(format!("{name}.csproj")), &project)?;
    create(&folder.join("Program.cs"), include_str!("../template/Program.cs"))?;
    create(&folder.join(".gitignore"), "bin/\nobj/\n*.img\n")?;
    create(&folder.join(".vscode/launch.json"), include_str!("../template/launch.json"))?;
    let devices = folder.join(DEVICES);
    create(&devices.join(format!("{DEVICES}.csproj")), include_str!("../template/devices.xml"))?;
    SOURCES.iter().try_for_each(|(path, text)| create(&devices.join(path.trim_start_matches("devices/")), text))
}

/// The name becomes a file's and an assembly's, and passes through MSBuild, which takes most punctuation for syntax.
fn check_name(name: &str) -> std::result::Result<(), String> {
    let is_combining_accent = |c: char| ('\u{300}'..='\u{36f}').contains(&c);
    let is_allowed = |c: char| c.is_alphanumeric() || is_combining_accent(c) || " ._-".contains(c);
    if let Some(c) = name.chars().find(|&c| !is_allowed(c)) {
        return Err(format!("a project's name cannot hold {c:?}: use letters, digits, spaces, `.`, `_` and `-`"));
    }
    if name.is_empty() || name.starts_with([' ', '.', '-']) || name.ends_with([' ', '.']) {
        return Err("a project's name must start with a letter, a digit or `_`, and not end in a space or `.`".into());
    }
    if name.len() > MAX_NAME_LENGTH {
        return Err(format!("a project's name may take at most {MAX_NAME_LENGTH} bytes"));
    }
    let first_part = name.split('.').next().unwrap_or(name);
    match RESERVED_NAMES.iter().find(|reserved| reserved.eq_ignore_ascii_case(first_part)) {
        Some(reserved) => Err(format!("`{reserved}` and `{reserved}.*` are the class library's names: choose another")),
        None => Ok(()),
    }
}

fn require_empty(folder: &Path) -> Result<()> {
    match fs::read_dir(folder).map(|mut entries| entries.next().is_none()) {
        Ok(true) => Ok(()),
        Ok(false) => Err(Error::refused(folder, "the folder exists and is not empty; nothing was written")),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => Err(Error::refused(folder, error)),
    }
}

/// The name, with each part between dots made an identifier.
fn namespace(name: &str) -> String {
    let identifier = |part: &str| {
        let prefix = if part.starts_with(|c: char| c.is_alphabetic() || c == '_') { "" } else { "_" };
        prefix.to_owned() + &part.replace(|c: char| !c.is_alphabetic() && !c.is_ascii_digit(), "_")
    };
    name.split('.').map(identifier).collect::<Vec<_>>().join(".")
}

/// Fails if the file exists.
fn create(path: &Path, text: &str) -> Result<()> {
    let folder = path.parent().expect("the file is in the project's folder");
    fs::create_dir_all(folder).in_input(folder)?;
    File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())).in_input(path)
}
