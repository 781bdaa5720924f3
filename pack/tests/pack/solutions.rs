//! Solutions, in both formats.

use crate::projects::project;
use crate::support::*;

/// As Visual Studio saves it, with a solution folder.
fn sln(projects: &[&str]) -> String {
    let entry = |path: &&str| format!("Project(\"{{9A19103F}}\") = \"A, B\", \"{path}\", \"{{1}}\"\r\nEndProject\r\n");
    let entries: String = ["src"].iter().chain(projects).map(entry).collect();
    format!(
        "\u{feff}\r\nMicrosoft Visual Studio Solution File, Format Version 12.00\r\n{entries}Global\r\nEndGlobal\r\n"
    )
}

fn slnx(projects: &[&str]) -> String {
    let entries: String =
        projects.iter().map(|it| format!("<Project Path=\"{}\" />", it.replace('&', "&amp;"))).collect();
    format!(
        "\u{feff}<Solution><!-- <Project Path=\"x.csproj\"/> --><Folder Name=\"/src/\">{entries}</Folder></Solution>"
    )
}

#[test]
fn a_solution_without_one_program_is_refused() {
    let folder = Folder::new();
    folder.write("src/R&D/a.csproj", project("Exe", "", ""));
    folder.write("src/é/b.fsproj", project("Exe", "", ""));
    for (name, text) in [("all.sln", sln as fn(&[&str]) -> String), ("all.slnx", slnx)] {
        folder.write(name, text(&["src\\R&D\\a.csproj", "src/é/b.fsproj"]));
        folder.assert_refused(name, &[name, "several projects; name one: src/R&D/a.csproj, src/é/b.fsproj\n"]);
        folder.write(name, text(&["gone.csproj", "lost.csproj"]));
        folder.assert_refused(name, &[name, "gone.csproj is missing"]);
        folder.write(name, text(&[]));
        folder.assert_refused(name, &[name, "holds no .csproj"]);
    }
    folder.assert_refused(".", &["several solutions", "all.sln", "all.slnx"]);
    folder.write("all.slnx", "<Solution><Project></Solution>");
    folder.assert_refused("all.slnx", &["all.slnx", "expected `</Project>`"]);
}

#[test]
#[ignore = "MSBuild is slow"]
fn a_solution_stands_for_its_program() {
    let folder = Folder::new();
    folder.write("src/App/App.csproj", project("Exe", "", "<Compile Include=\"$(SolutionDir)Main.cs\"/>"));
    folder.write("src/Other/Other.csproj", project("Library", "", ""));
    folder.write("Main.cs", "#if DEBUG\nSystem.Console.Write(\"debug \");\n#endif\nSystem.Console.Write(42);");
    let projects = ["src\\Other\\Other.csproj", "src\\App\\App.csproj"];
    folder.write("all.sln", sln(&projects));
    assert_eq!(succeeded(folder.cilica(&["run", "."])), "42");
    folder.write("all.slnx", slnx(&projects));
    assert_eq!(succeeded(folder.cilica(&["run", "all.slnx", "--configuration", "Debug"])), "debug 42");
}
