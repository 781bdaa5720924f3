//! The flags, options and counters of release 0.1, all of which must keep working. Add to these lists, and change nothing.

use crate::Cli;
use cilica_launch::options::RunOptions;
use clap::Parser;

/// `RUN` and `MACHINE` stand for the flags that several commands share.
const COMMAND_LINES: &[&str] = &[
    "--no-install qemu",
    "qemu p --stats s --profile f --timeout 0.5 --no-install MACHINE RUN",
    "qemu --board virt --memory 1GiB",
    "test",
    "test a b --mode jit --mode aot --full --list --jobs 2 --timeout 1 --bless",
    "test -j 1",
    "soak",
    "soak a b --rounds 1 --seed 2 --timeout 1 --jobs 2",
    "soak -j 1",
    "fuzz",
    "fuzz --seed 1 --cases 2 --batch 3 --mode jit --mode verify --shrink 0 -X seed=1 -X seed=2 --timeout 1",
    "fuzz-readers",
    "fuzz-readers assembly image serial --time 1",
    "bench",
    "bench a b --chart f --timeout 1 MACHINE RUN",
    "conformance d",
    "conformance d --mode jit --mode interp -X seed=1 -X seed=2 --timeout 1 --jobs 2",
    "conformance d -j 1",
    "flash --image f",
    "flash p --dir d --firmware d --board pi4 RUN",
    "flash p --device d --yes",
    "deploy p --port t",
    "deploy p --port t --board virt --timeout 1 --stats s RUN",
    "monitor --port t",
    "monitor --port t --board pi4 --timeout 1 --stats s --log info",
];

const MACHINE: &str = "--board pi4 --memory 64m --icount --gdb --el2 --attach a --attach b";
const RUN: &str =
    "--cores 8 --mode jit --compile-command a --compile-command b -X seed=1 -X seed=2 --log debug -- a --mode";

const OPTIONS: &str = "
    mode=tiered mode=interp mode=jit mode=aot mode=aot-only seed=1 gc.heap_limit=2m gc.generational=true
    gc.generational=false gc.stress=true gc.stress=false types.limit=2m threads.limit=1 threads.stack_limit=2m
    threads.stack_size=2m supers.cache=throttled supers.cache=unthrottled supers.cache=off lower.dump=A::*
    jit.dump=A::* jit.budget=2m jit.dump_passes=true jit.dump_passes=false jit.verify=true jit.verify=false
    jit.background=true jit.background=false jit.speculate=true jit.speculate=false jit.code_cache=2m
    jit.fail_each_allocation=A::* jit.call_threshold=1 jit.loop_threshold=1 aot.jmp=tail aot.jmp=call
    aot.roots=A::B;C::* deopt.shared_entries=1 deopt.stress=true deopt.stress=false gc.heap_limit=4096
    gc.heap_limit=0x1000 gc.heap_limit=64k gc.heap_limit=1G jit.budget=0 deopt.shared_entries=0
    deopt.shared_entries=4096 compile_command=MemLimit,*.*,2m compile_command=MemLimit,A::B,2m~stop
    compile_command=MemLimit,*.*,2m~crash compile_command=MemStat,*.* compile_command=MemStat,*.*,collect
    compile_command=MemStat,*.*,print kernel.framed=true kernel.date=1 kernel.gdb=true kernel.cores=2 kernel.profile=1
    kernel.log=debug kernel.log=info kernel.log=warn kernel.log=error kernel.log=off kernel.on_exit=wait
    kernel.on_exit=halt kernel.on_exit=reset kernel.on_exit=semihosting";

const COUNTERS: &str = "
    run.elapsed_ns types.bytes lower.methods interp.methods jit.methods jit.background_methods jit.osr_entries
    jit.code_bytes jit.arena_peak_bytes jit.budget_stops jit.bailouts.memory jit.bailouts.code_cache
    jit.bailouts.stale jit.bailouts.unsupported jit.bailouts.invalid jit.injected_failures jit.leaked_bytes
    jit.refused_methods jit.compile_ns jit.retired jit.freed_bytes jit.code_cache_bytes aot.methods
    deopt.frames_shared deopt.frames_own_stub deopt.guards deopt.inlined_frames deopt.osr_frames deopt.entries_used
    deopt.methods_with_stub supers.cache_writes gc.collections gc.max_pause_ns threads.cores_used";

#[test]
fn every_command_line_is_accepted() {
    for line in COMMAND_LINES {
        let words = format!("xtask {line}").replace("MACHINE", MACHINE).replace("RUN", RUN);
        Cli::try_parse_from(words.split(' ')).unwrap_or_else(|error| panic!("{line}: {error}"));
    }
}

#[test]
fn every_option_is_accepted() {
    for option in OPTIONS.split_whitespace() {
        let options = RunOptions { runtime: vec![option.into()], ..RunOptions::default() };
        options.command_line().unwrap_or_else(|error| panic!("{option}: {error}"));
    }
}

#[test]
fn every_counter_is_reported() {
    let counters = cilica_base::Counters::default();
    for name in COUNTERS.split_whitespace() {
        assert!(counters.iter().any(|(found, _)| found == name), "the counter `{name}` has gone");
    }
}

#[test]
fn every_kernel_option_is_in_the_help() {
    let help = Cli::try_parse_from(["xtask", "qemu", "--help"]).err().expect("help ends the parse").to_string();
    for option in OPTIONS.split_whitespace().filter(|option| cilica_wire::KernelOptions::claims(option)) {
        let (key, _) = option.split_once('=').expect("an option has a value");
        assert!(help.contains(&format!("{key}: ")), "`{key}` is not in the help");
    }
}
