//! `cilica run`.

use std::fs::File;

use crate::support::*;

const ECHO: &str = r#"
    Console.WriteLine(string.Join("|", args) + Console.ReadLine());
    Console.Error.Write("aside");
    if (args.Length == 0) throw new InvalidOperationException("no arguments");
    return 40 + args.Length;"#;

#[test]
fn arguments_input_status_and_counters_pass_through() {
    let folder = Folder::new();
    folder.write("echo.cs", ECHO);
    folder.pack("echo.cs");
    let input = folder.write("input", "é\r\n");
    for program in ["echo.cs", "out.img"] {
        let mut command = folder.command(&["run", program, "-X", "seed=7", "--stats", "stats", "--", "a b", "-X", ""]);
        let output = command.stdin(File::open(&input).unwrap()).output().unwrap();
        assert_eq!(
            (output.status.code(), &*output.stdout, &*output.stderr),
            (Some(43), "a b|-X|é\n".as_bytes(), &b"aside"[..])
        );
        let counters: serde_json::Value = serde_json::from_slice(&folder.read("stats")).unwrap();
        assert!(counters["interp.methods"].as_u64() > Some(0) && counters["jit.methods"] == 0);
    }
}

#[test]
fn an_unhandled_exception_gives_134_and_its_line() {
    let folder = Folder::new();
    folder.write("echo.cs", ECHO);
    let output = folder.cilica(&["run", "echo.cs"]);
    let report = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(134));
    assert!(
        report.contains("InvalidOperationException: no arguments") && report.contains("./echo.cs:line 4"),
        "{report}"
    );
}

#[test]
fn bad_options_are_refused_before_the_program_runs() {
    let folder = Folder::new();
    folder.write("hello.cs", HELLO);
    assert_fails(folder.cilica(&["run", "hello.cs", "-X", "gc.strss=true"]), 2, &["unknown option `gc.strss`"]);
    assert_fails(folder.cilica(&["run", "hello.cs", "--stats", "gone/stats"]), 2, &["gone/stats", "No such file"]);
}

#[test]
fn the_devices_library_needs_no_set_up_and_is_not_the_users() {
    let folder = Folder::new();
    folder.write("pins.cs", "Console.Write(typeof(Cilica.Devices.GpioController).Assembly.GetName().Name);");
    assert_eq!(succeeded(folder.cilica(&["run", "pins.cs"])), "Cilica.Devices");
    assert!(assembly_names(&folder.pack("pins.cs")).ends_with(&["pins"]));
    assert!(!assembly_names(&image_of("hello.cs", HELLO)).contains(&"Cilica.Devices"));
}

#[test]
fn a_time_out_gives_124_and_a_dump() {
    let folder = Folder::new();
    folder.write("spin.cs", "while (true) { }");
    folder.write("hello.cs", HELLO);
    assert_fails(folder.cilica(&["run", "spin.cs", "--timeout", "1"]), 124, &["did not end within 1s", "Main thread:"]);
    succeeded(folder.cilica(&["run", "hello.cs", "--timeout", "600"]));
}
