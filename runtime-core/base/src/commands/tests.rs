use super::*;
use crate::{ArenaKind, Budget, HostPages, Options};
use proptest::prelude::*;
use std::string::{String, ToString};
use std::{format, vec::Vec};

fn commands(texts: &[&str]) -> CompileCommands {
    let mut options = Options::default();
    texts.iter().for_each(|text| options.set(&format!("compile_command={text}")).unwrap());
    options.compile_commands
}

#[test]
fn patterns_take_the_names_of_nested_and_generic_types() {
    let (class, method) = ("Sys.Map`2+Cursor[Sys.Int32,Sys.List`1[Sys.Char[]]]", "Move");
    let selects = |pattern, method| {
        commands(&[&format!("MemLimit,{pattern},1k")]).directive(class, method, None).limit == Some(1024)
    };
    for pattern in
        ["*.*", "*::*", "Sys.*::*", "*Cursor.Mo*", "*Map*::*ove", "Sys.Map`2+Cursor::Move", "Sys.Map/Cursor.*"]
    {
        assert!(selects(pattern, method), "{pattern}");
    }
    for pattern in
        ["Cursor::Move", "Sys.Map::*", "Sys.Map`1+Cursor::*", "*::move", "*::Mov", "*::ove", "*[Sys.Int32].*"]
    {
        assert!(!selects(pattern, method), "{pattern}");
    }
    assert!(selects("Sys.Map`2+Cursor[Sys.Int32,Sys.List`1[Sys.Char[]]].Move", method));
    assert!(selects("*Cursor..ctor", ".ctor") && selects("*::.ctor", ".ctor") && !selects("*..ctor", ".cctor"));
    assert!(selects("*::Sys.IDisposable.Dispose", "Sys.IDisposable.Dispose") && selects("*.<Main>$", "<Main>$"));
}

#[test]
fn a_dump_also_takes_a_name_alone() {
    let mut options = Options::default();
    for (pattern, selected) in [("Fib", true), ("*", true), ("Maths.F*", true), ("Maths", false)] {
        options.set(&format!("jit.dump={pattern}")).unwrap();
        assert_eq!(options.jit_dump.unwrap().matches("Maths", "Fib"), selected, "{pattern}");
    }
    assert!(options.set("lower.dump=F*b").is_err());
}

#[test]
fn the_last_match_wins() {
    let rules = commands(&["MemLimit,A::x,1k", "memlimit, A.*, 0x800~CRASH", "MemLimit,A::y,0", "MemStat,*.y,print"]);
    let directive = |limit, at_limit, statistics| Directive { limit, at_limit, statistics };
    assert_eq!(rules.directive("A", "x", Some(7)), directive(Some(2048), AtLimit::Crash, Some(MemStat::Collect)));
    assert_eq!(rules.directive("A", "y", Some(7)), directive(None, AtLimit::Stop, Some(MemStat::Print)));
    assert_eq!(rules.directive("B", "x", Some(7)), directive(Some(7), AtLimit::Stop, None));
    assert!(rules.prints_table() && !commands(&["MemLimit,*.*,1m"]).prints_table());
}

#[test]
fn the_default_limit_follows_the_machine() {
    let mut options = Options::default();
    let limits = [1 << 20, 32 << 20, 4 << 30].map(|memory| options.default_compile_limit(memory));
    assert_eq!(limits, [256 << 10, 2 << 20, 64 << 20].map(Some));
    options.set("jit.budget=0").unwrap();
    assert_eq!(options.default_compile_limit(32 << 20), None);
}

#[test]
fn only_patterns_that_matched_nothing_are_reported() {
    let rules = commands(&["MemLimit,A::x,1k", "MemStat,Typo::*", "MemLimit,*.*,2k"]);
    rules.directive("A", "x", None);
    let warnings: Vec<_> = rules.unmatched().map(|warning| warning.to_string()).collect();
    assert_eq!(warnings, ["warning: the MemStat pattern `Typo::*` matched no compiled method"]);
}

#[test]
fn a_refusal_underlines_the_wrong_part() {
    for (command, marks, cause) in [
        ("MemLimt,*.*,1m", "^^^^^^^", "expected MemLimit or MemStat, not `MemLimt`"),
        ("MemLimit", "        ^", "expected a pattern such as Name.Space.Type::Method or *.*"),
        ("MemLimit,*,1m", "         ^", "expected a pattern such as Name.Space.Type::Method or *.*, not `*`"),
        ("MemLimit,::x,1m", "         ^", "expected a class name or *"),
        ("MemLimit,A.,1m", "           ^", "expected a method name or *"),
        ("MemLimit,É*b.c,1m", "          ^", "`*` may only start or end a class name or a method name"),
        (
            "MemLimit,A.b(I)I,1m",
            "            ^^^^",
            "a pattern selects every overload, so it takes no signature `(I)I`",
        ),
        ("MemLimit,A.b 1m", "            ^", "` ` cannot be part of a name"),
        ("MemLimit,*.*", "            ^", "expected a size such as 4096, 64k or 2m"),
        ("MemLimit,*.*,1mb", "             ^^^", "expected a size such as 4096, 64k or 2m, not `1mb`"),
        ("MemLimit,*.*,1m~foo", "                ^^^", "expected stop or crash, not `foo`"),
        ("MemLimit,*.*,1m,crash", "                ^^^^^", "expected the end of the command, not `crash`"),
        ("MemStat,*.*,show", "            ^^^^", "expected collect or print, not `show`"),
    ] {
        let refusal = CompileCommands::default().add(command).unwrap_err().to_string();
        assert_eq!(refusal, format!("compile command: {cause}\n  {command}\n  {marks}"));
    }
}

#[test]
fn there_is_a_stated_limit_on_commands() {
    let mut full = commands(&["MemStat,*.*"; MAX_COMMANDS]);
    assert!(full.add("MemStat,*.*").unwrap_err().to_string().contains("there may be 64 commands"));
    assert!(CompileCommands::default().add(&format!("MemStat,*.{}", "x".repeat(MAX_PATTERN_BYTES))).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_text_is_taken_or_refused_in_three_lines(text in r"(MemLimit,|MemStat,)?(\*|\.|::|,|\[|\]|~|é| |a|1k|stop){0,9}") {
        let mut rules = CompileCommands::default();
        match rules.add(&text) {
            Ok(()) => prop_assert_eq!(rules.unmatched().count(), 1),
            Err(error) => prop_assert_eq!(error.to_string().lines().count(), 3),
        }
    }
}

fn compile(class: &str, bytes: usize, limit: Option<usize>) -> (MemStatRow, Option<String>) {
    let pages = HostPages::new();
    let budget = Budget::new(&pages, limit);
    let graph = budget.arena(ArenaKind::Ir);
    budget.enter_phase("build");
    budget.set_nodes(graph.filled(12, 0).unwrap().len());
    budget.enter_phase("emit");
    let outcome = budget.arena(ArenaKind::Code).filled(bytes, 0_u8).map_or(Outcome::OutOfMemory, |_| Outcome::Ok);
    let compilation =
        Compilation { class, method: "Run", outcome, duration_ns: 1_020_000, recompilations: 1, thread: 3 };
    let report = budget.refusal().map(|refusal| CrashReport { class, method: "Run", refusal: &refusal }.to_string());
    (MemStatRow::new(&budget, compilation), report)
}

#[test]
fn the_table_and_the_crash_report_print_the_make_up() {
    let (stopped, report) = compile("Big", 5000, Some(4096));
    assert_eq!(
        report.unwrap(),
        "Fatal error: compiling Big::Run reached its memory limit of 4096 bytes
  in phase emit, the code arena asked for 5024 bytes with 512 held
  by arena: ir=512 scratch=0 lir=0 registers=0 code=0
  by phase: build=512"
    );
    assert_eq!(stopped.to_string(), "MemStat: Big::Run oom total=512 ir=512 scratch=0 lir=0 registers=0 code=0");
    let mut table = MemStatTable::default();
    table.record(stopped);
    table.record(compile("Small", 1000, None).0);
    assert_eq!(
        table.to_string(),
        "Compilation memory in bytes: the costliest 2 of 2
    total        ir   scratch       lir registers      code result  #nodes      limit    time(ms) #rc thread method
     1536       512         0         0         0      1024 ok          12          -       1.020   1      3 Small::Run
      512       512         0         0         0         0 oom         12       4096*      1.020   1      3 Big::Run
"
    );
}

#[test]
fn the_table_keeps_the_costliest_and_cuts_long_names() {
    let mut table = MemStatTable::default();
    (0..100).for_each(|number| table.record(compile(&"é".repeat(200), 1000 + number * 37 % 100 * 16, None).0));
    assert!(table.rows().map(MemStatRow::total).eq((36..100).rev().map(|number| 1536 + number * 16)));
    assert!(table.to_string().ends_with("éé...::Run\n"));
}
