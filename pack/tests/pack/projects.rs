//! Projects in each language. Their only package feed is a local folder.

use cilica_metadata::image::{Image, SectionKind};

use crate::support::*;

pub fn project(kind: &str, properties: &str, items: &str) -> String {
    let framework =
        if properties.contains("TargetFrameworks") { "" } else { "<TargetFramework>net10.0</TargetFramework>" };
    format!(
        "<Project Sdk=\"Microsoft.NET.Sdk\"><PropertyGroup><OutputType>{kind}</OutputType>{framework}{properties}\
         </PropertyGroup><ItemGroup>{items}</ItemGroup></Project>"
    )
}

fn workspace() -> Folder {
    let folder = Folder::new();
    let sources = "<packageSources><clear/><add key=\"local\" value=\"feed\"/></packageSources>";
    let packages = "<config><add key=\"globalPackagesFolder\" value=\"packages\"/></config>";
    folder.write("nuget.config", format!("<configuration>{sources}{packages}</configuration>"));
    std::fs::create_dir(folder.path("feed")).unwrap();
    folder
}

#[test]
#[ignore = "MSBuild is slow, and the corpus has projects too"]
fn a_folder_with_a_visual_basic_program_and_a_csharp_library() {
    let folder = workspace();
    let library = project("Library", "<DebugType>embedded</DebugType>", "");
    folder.write("été 2/Parts/Parts.csproj", library);
    folder.write("été 2/Parts/Part.cs", "public static class Part { public static int Size() => 42; }");
    let reference = "<ProjectReference Include=\"../Parts/Parts.csproj\"/>";
    folder.write("été 2/App/App.vbproj", project("Exe", "<TargetFrameworks>net10.0</TargetFrameworks>", reference));
    folder.write("été 2/App/Main.vb", "Module Program\nSub Main()\nConsole.Write(Part.Size())\nEnd Sub\nEnd Module\n");

    let bytes = folder.pack("été 2");
    assert!(assembly_names(&bytes).ends_with(&["App", "Parts"]));
    let image = Image::parse(&bytes).unwrap();
    assert!((image.main()..image.assembly_count()).all(|it| image.find_section(SectionKind::SYMBOLS, it).is_some()));
    assert_eq!(std::fs::read_dir(folder.path("été 2/App")).unwrap().count(), 2, "the build left files behind");
    assert_eq!(on_stock_dotnet(&folder.path("été 2/App/App.vbproj")), "42");

    folder.write("été 2/Parts/Part.cs", "public static class Part { public static int Size() => oops; }");
    folder.assert_refused("été 2/App", &["App.vbproj: does not build", "Part.cs(1,56): error CS0103"]);
}

#[test]
#[ignore = "MSBuild is slow, and the corpus has projects too"]
fn an_fsharp_project_needs_no_feed() {
    let folder = workspace();
    folder.write("App/App.fsproj", project("Exe", "", "<Compile Include=\"Main.fs\"/>"));
    folder.write("App/Main.fs", "printf \"%d\" (List.sum [ 40; 2 ])\n");
    assert!(assembly_names(&folder.pack("App")).ends_with(&["App", "FSharp.Core"]));
}

#[test]
#[ignore = "MSBuild is slow, and the corpus has projects too"]
fn packages_come_from_the_users_feeds() {
    let folder = workspace();
    let reference = "<PackageReference Include=\"Sensors\" Version=\"1.0.0\"/>";
    folder.write("App/App.csproj", project("Exe", "", reference));
    folder.write("App/Main.cs", "System.Console.Write(Probe.Read());");
    folder.assert_refused("App", &["App.csproj", "NU1101", "Sensors"]);

    folder.write("Sensors/Sensors.csproj", project("Library", "<NuGetAudit>false</NuGetAudit>", ""));
    folder.write("Sensors/Probe.cs", "public static class Probe { public static int Read() => 21; }");
    let mut dotnet = folder.dotnet(&["pack", "--disable-build-servers", "-o", "../feed"]);
    succeeded(dotnet.current_dir(folder.path("Sensors")).output().unwrap());
    assert!(assembly_names(&folder.pack("App")).ends_with(&["App", "Sensors"]));

    folder.write("lone.cs", "#:package Sensors@1.0.0\nConsole.Write(Probe.Read());");
    assert!(assembly_names(&folder.pack("lone.cs")).ends_with(&["lone", "Sensors"]));
}
