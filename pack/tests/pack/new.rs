//! `cilica new`.

use std::fs;

use crate::support::*;

#[test]
fn any_plain_name_gives_a_project_with_a_valid_namespace() {
    let folder = Folder::new();
    for (name, namespace) in [("pump", "pump"), ("3-way valve", "_3_way_valve"), ("Été.2", "Été._2")] {
        succeeded(folder.cilica(&["new", &format!("R&D/{name}")]));
        let project = String::from_utf8(folder.read(&format!("R&D/{name}/{name}.csproj"))).unwrap();
        assert!(project.contains(&format!("<RootNamespace>{namespace}<")), "{project}");
    }
    fs::create_dir(folder.path("here")).unwrap();
    succeeded(folder.command(&["new", "."]).current_dir(folder.path("here")).output().unwrap());
    assert!(folder.path("here/here.csproj").is_file());
    let launch: serde_json::Value = serde_json::from_slice(&folder.read("here/.vscode/launch.json")).unwrap();
    assert_eq!(launch["configurations"][0]["type"], "cilica");
}

#[test]
fn a_name_that_would_not_build_is_refused() {
    let folder = Folder::new();
    let long = "a".repeat(201);
    for (name, cause) in [
        ("R&D", "cannot hold '&'"),
        ("<a>", "cannot hold '<'"),
        ("a;b", "cannot hold ';'"),
        ("$(a)", "cannot hold '$'"),
        (".hidden", "must start with"),
        ("pump ", "not end in"),
        ("system.Linq", "class library"),
        ("Cilica.Devices", "class library"),
        (&long, "at most 200"),
    ] {
        assert_fails(folder.cilica(&["new", name]), 2, &[name, cause]);
    }
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 0);
}

#[test]
fn nothing_is_overwritten() {
    let folder = Folder::new();
    folder.write("pump/Program.cs", "mine");
    folder.write("file", "mine");
    assert_fails(folder.cilica(&["new", "pump"]), 2, &["pump", "not empty"]);
    assert_fails(folder.cilica(&["new", "file"]), 2, &["file", "Not a directory"]);
    assert_eq!([folder.read("pump/Program.cs"), folder.read("file")], [b"mine"; 2]);
    assert_eq!(fs::read_dir(folder.path("pump")).unwrap().count(), 1);
}

#[test]
#[ignore = "MSBuild is slow"]
fn a_moved_project_builds_with_plain_dotnet_and_runs() {
    let folder = Folder::new();
    succeeded(folder.cilica(&["new", "2 pompes d.été"]));
    fs::rename(folder.path("2 pompes d.été"), folder.path("clone")).unwrap();
    let mut dotnet = folder.dotnet(&["build", "--disable-build-servers", "-warnaserror"]);
    succeeded(dotnet.current_dir(folder.path("clone")).output().unwrap());

    let on_stock = on_stock_dotnet(&folder.path("clone/bin/Debug/net10.0/2 pompes d.été.dll"));
    assert!(on_stock.starts_with("Hello from Cilica!\nThere are no pins here."), "{on_stock}");
    assert_eq!(succeeded(folder.cilica(&["run", "clone"])), on_stock);
}
