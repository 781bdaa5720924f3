//! A project is built again after every kind of change, and only then.

use std::fs;

use crate::projects::project;
use crate::support::*;

const MAIN: &str = r#"
    var assembly = typeof(Part).Assembly;
    var note = new System.IO.StreamReader(assembly.GetManifestResourceStream("note")).ReadToEnd();
    System.Console.Write($"{Part.Size} {note} {System.Type.GetType("Extra") != null}");
    #if FAST
    System.Console.Write(" fast");
    #endif
"#;

struct Workspace {
    folder: Folder,
    variables: Vec<(&'static str, &'static str)>,
}

impl Workspace {
    fn run(&self) -> String {
        succeeded(self.folder.command(&["run", "top/App"]).envs(self.variables.clone()).output().unwrap())
    }

    /// Whether MSBuild has run since the last call. `Directory.Build.rsp` has it write a log.
    fn was_built(&self) -> bool {
        fs::remove_file(self.folder.path("msbuild.log")).is_ok()
    }

    #[track_caller]
    fn assert_rebuilds_once(&self, expected: &str) {
        assert_eq!((&*self.run(), self.was_built()), (expected, true));
        assert_eq!((&*self.run(), self.was_built()), (expected, false));
    }
}

#[test]
#[ignore = "MSBuild is slow"]
fn every_change_is_seen_and_an_unchanged_project_is_not_built() {
    let mut workspace = Workspace { folder: Folder::new(), variables: Vec::new() };
    let folder = &workspace.folder;
    folder.write("Directory.Build.rsp", "-flp:logfile=../../msbuild.log;verbosity=quiet");
    let items = "<ProjectReference Include=\"../Parts/Parts.csproj\"/><Compile Include=\"../../shared/**/*.cs\"/>";
    folder.write("top/App/App.csproj", project("Exe", "", items));
    folder.write("top/App/Main.cs", MAIN);
    let resource = "<EmbeddedResource Include=\"../../note.txt\" LogicalName=\"note\"/>";
    folder.write("top/Parts/Parts.csproj", project("Library", "", resource));
    let part = |size: u32| format!("public static class Part {{ public static int Size => {size}; }}");
    folder.write("top/Parts/Part.cs", part(1));
    folder.write("older.cs", part(3));
    folder.write("note.txt", "a");
    workspace.assert_rebuilds_once("1 a False");

    folder.write("top/Parts/Part.cs", part(2));
    workspace.assert_rebuilds_once("2 a False");
    fs::rename(folder.path("older.cs"), folder.path("top/Parts/Part.cs")).unwrap();
    workspace.assert_rebuilds_once("3 a False");
    folder.write("note.txt", "b");
    workspace.assert_rebuilds_once("3 b False");
    folder.write("shared/deep/Extra.cs", "class Extra;");
    workspace.assert_rebuilds_once("3 b True");
    fs::remove_file(folder.path("shared/deep/Extra.cs")).unwrap();
    workspace.assert_rebuilds_once("3 b False");

    let defining = |symbol: &str| {
        format!("<Project><PropertyGroup><DefineConstants>{symbol}</DefineConstants></PropertyGroup></Project>")
    };
    folder.write("top/Directory.Build.props", "<Project><Import Project=\"../symbols.props\"/></Project>");
    folder.write("symbols.props", defining("FAST"));
    workspace.assert_rebuilds_once("3 b False fast");
    folder.write("symbols.props", defining("$(PumpSpeed)"));
    workspace.assert_rebuilds_once("3 b False");
    workspace.variables.push(("PUMPSPEED", "FAST"));
    workspace.assert_rebuilds_once("3 b False fast");
    workspace.variables.push(("UNREAD", "1"));
    assert_eq!((&*workspace.run(), workspace.was_built()), ("3 b False fast", false));

    workspace.folder.write("top/Directory.Build.props", "<Project><Target Name=\"Custom\"/></Project>");
    for _ in 0..2 {
        assert_eq!((&*workspace.run(), workspace.was_built()), ("3 b False", true));
    }
}
