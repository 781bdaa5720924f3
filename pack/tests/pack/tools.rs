//! Machines that lack a tool. A script stands in for the package manager.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Output;

use crate::support::*;

/// A machine whose SDK is this one's, with an empty cache and only `bin` on its PATH.
fn pack_il(folder: &Folder, options: &[&str]) -> Output {
    let stock = TOOLCHAIN.stock_command(folder.write("hello.cs", HELLO)).unwrap();
    folder.write("app.il", il_program(&[], ""));
    let mut command = folder.command(&["pack", "app.il"]);
    command.env("DOTNET_ROOT", Path::new(stock.get_program()).parent().unwrap());
    command.args(options).env("PATH", folder.path("bin")).env("CILICA_CACHE", folder.path("my cache")).output().unwrap()
}

fn add_micromamba(folder: &Folder, script: &str) {
    let path = folder.write("script", format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n"));
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
    std::fs::create_dir_all(folder.path("bin")).unwrap();
    let _ = symlink(path, folder.path("bin/micromamba"));
}

#[test]
fn a_tool_that_cannot_be_installed_is_named_with_where_to_get_it() {
    assert_fails(pack_il(&Folder::new(), &[]), 1, &["ilasm was not found", "mono-devel"]);
}

#[test]
fn no_install_only_prints_the_command() {
    let folder = Folder::new();
    add_micromamba(&folder, "touch ran");
    assert_fails(pack_il(&folder, &["--no-install"]), 1, &["micromamba create", "/my cache/mono' "]);
    assert!(!folder.path("ran").exists());
}

#[test]
fn an_interrupted_installation_is_redone_and_a_finished_one_is_kept() {
    const INSTALL: &str = r#"mkdir -p "$6/bin"; printf '#!/bin/sh\necho private ilasm; exit 1' > "$6/bin/mono"
        chmod +x "$6/bin/mono"; echo run >> runs"#;
    let folder = Folder::new();
    add_micromamba(&folder, &format!("{INSTALL}; echo disk full; exit 1"));
    assert_fails(pack_il(&folder, &[]), 1, &["Installing ilasm", "disk full"]);
    add_micromamba(&folder, INSTALL);
    assert_fails(pack_il(&folder, &[]), 2, &["Installing ilasm", "private ilasm"]);
    assert_fails(pack_il(&folder, &[]), 2, &["private ilasm"]);
    assert_eq!(folder.read("runs"), b"run\nrun\n");
}
