//! Type tests: every path of both tiers against the rules, over generated hierarchies, and the cache's throttle.

mod generate;
mod rules;
mod source;

use super::runner::{Context, Test};
use crate::capture::{Capture, Outcome};
use anyhow::{Result, bail, ensure};
use cilica_launch::kernel::WITH_RUNTIME;
use cilica_launch::options::Board;
use cilica_launch::qemu::Run;
use generate::Sample;
use std::fs;
use std::path::Path;

const CONTENDED: &str = "tests/programs/mechanisms/supers.cs";
const QUICK_SEEDS: u64 = 1;
const FULL_SEEDS: u64 = 12;

pub fn tests(is_full: bool) -> Vec<Test> {
    let seeds = 1..=if is_full { FULL_SEEDS } else { QUICK_SEEDS };
    let generated =
        seeds.map(|seed| Test::new(format!("casts/generated-{seed}"), move |context| rules_hold(context, seed)));
    generated.chain(is_full.then(|| Test::new("casts/throttle", throttle))).collect()
}

fn run(context: &Context, program: &Path, options: &str) -> Result<Outcome> {
    let (kernel, image) = (context.kernel(WITH_RUNTIME, Board::Virt)?, context.image(program)?);
    let outcome =
        Run::from_words(&format!("--timeout 300 {options}"))?.capture(context.workspace, &kernel, Some(&image), &[])?;
    outcome.expect_status(0)?;
    Ok(outcome)
}

fn rules_hold(context: &Context, seed: u64) -> Result<()> {
    let sample = Sample::generate(seed);
    let (hierarchy, pairs) = (&sample.hierarchy, sample.objects.len() * sample.targets.len());
    let passing = || sample.pairs().filter(|(object, target)| hierarchy.is_compatible(object, target));
    let undeclared = passing().filter(|(object, target)| !hierarchy.supertypes(object).contains(target)).count();
    ensure!(undeclared >= 30 && passing().count() < pairs / 2, "the sample hardly tests variance or refusal");

    // It stays, so that a failure can be looked into.
    let program = context.workspace.target().join(format!("generated_casts_{seed}.cs"));
    fs::write(&program, source::program(&sample))?;
    let stock = context.workspace.dotnet.stock_command(&program)?.output()?;
    compare(&sample, "stock .NET", &stock.stdout)?;
    for options in ["--mode interp", "--mode jit -X supers.cache=unthrottled"] {
        let outcome = run(context, &program, options)?;
        compare(&sample, options, &outcome.stdout)?;
        ensure!(outcome.counters["supers.cache_writes"] > 0, "no test reached the cache with {options}");
    }
    Ok(())
}

fn compare(sample: &Sample, runner: &str, output: &[u8]) -> Result<()> {
    let mut answers = output.iter().filter(|byte| !byte.is_ascii_whitespace());
    for (object, target) in sample.pairs() {
        let expected = if sample.hierarchy.is_compatible(object, target) { source::ALL_PASS } else { source::ALL_FAIL };
        let found = answers.next().map(|&byte| char::from(byte));
        if found != Some(expected) {
            let [object, target] = [object, target].map(|ty| sample.hierarchy.spell(ty));
            bail!("with {runner}, `{object}` against `{target}` gave {found:?}, and the rules say {expected:?}");
        }
    }
    Ok(())
}

fn throttle(context: &Context) -> Result<()> {
    let program = context.workspace.root.join(CONTENDED);
    let writes = |policy: &str| -> Result<u64> {
        let outcome = run(context, &program, &format!("--icount -X supers.cache={policy}"))?;
        outcome.expect_stdout(fs::read(program.with_extension("expected"))?)?;
        Ok(outcome.counters["supers.cache_writes"])
    };
    let [throttled, unthrottled, off] = [writes("throttled")?, writes("unthrottled")?, writes("off")?];
    ensure!(
        throttled > 0 && throttled * 100 <= unthrottled && off == 0,
        "the cache had {throttled} writes throttled, {unthrottled} unthrottled and {off} off"
    );
    Ok(())
}
