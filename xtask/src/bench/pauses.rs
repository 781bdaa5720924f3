//! How late a thread of the highest priority runs under each load of `bench/pauses`, as a table and as a chart.

use super::Bench;
use anyhow::{Context, Result, bail};
use cilica_launch::error::At;

const LIVE_MEGABYTES: [u32; 4] = [1, 16, 128, 512];
const CHARTED_MEGABYTES: u32 = 128;
/// Each with its colour.
const LOADS: [(&str, &str); 5] =
    [("garbage", "#1f6fb2"), ("churn", "#d98324"), ("loop", "#2e8b57"), ("copy", "#8e44ad"), ("large", "#c0392b")];

const LEFT: f64 = 60.0;
const TOP: f64 = 50.0;
/// The width and the height of a factor of ten.
const DECADE: (f64, f64) = (170.0, 55.0);
const DECADES: (u8, u8) = (3, 4);

/// In thousands of instructions, from the least.
struct Samples(Vec<i64>);

impl Samples {
    fn parse(line: &str) -> Result<Self> {
        let mut samples = line.split(' ').map(str::parse).collect::<Result<Vec<_>, _>>()?;
        samples.sort_unstable();
        Ok(Self(samples))
    }

    /// The median, the 99th percentile and the worst.
    fn summary(&self) -> [i64; 3] {
        let count = self.0.len();
        [count / 2, count * 99 / 100, count - 1].map(|rank| self.0[rank])
    }
}

pub fn measure(bench: &Bench<'_>) -> Result<()> {
    let line = |cells: &[String]| println!("{}", cells.iter().map(|cell| format!("{cell:>10}")).collect::<String>());
    println!("\npauses: thousands of instructions late after a sleep, and from an interrupt to its callback");
    let titles = ["live, MB", "load", "median", "99%", "worst", "median", "99%", "worst", "full", "peak, MB"];
    line(&titles.map(String::from));
    let (program, mut curves) = (bench.workspace.root.join("bench/pauses/lateness.cs"), Vec::new());
    for megabytes in LIVE_MEGABYTES {
        for (load, _) in LOADS {
            let outcome = bench.succeed(&program, &format!("-- {megabytes} {load}"))?;
            let lines =
                String::from_utf8_lossy(&outcome.stdout).lines().map(Samples::parse).collect::<Result<Vec<_>>>()?;
            let Ok([sleeps, interrupts]) = <[Samples; 2]>::try_from(lines) else {
                bail!("{load} did not print two lines")
            };
            let counter = |name| outcome.counters.get(name).with_context(|| format!("no counter is `{name}`"));
            let mut cells = vec![megabytes.to_string(), load.to_owned()];
            cells.extend([&sleeps, &interrupts].into_iter().flat_map(Samples::summary).map(|late| late.to_string()));
            cells.extend([*counter("gc.full_collections")?, counter("gc.peak_bytes")? >> 20].map(|it| it.to_string()));
            line(&cells);
            curves.extend((megabytes == CHARTED_MEGABYTES).then_some(sleeps));
        }
    }
    if let Some(path) = &bench.chart {
        std::fs::write(path, draw(&curves)).refused_at(path)?;
    }
    Ok(())
}

/// For each lateness, the share of the wake-ups that were at least that late. Both axes are logarithmic.
fn draw(curves: &[Samples]) -> String {
    let x = |thousands: f64| LEFT + DECADE.0 * thousands.max(1.0).log10();
    let y = |share: f64| TOP - DECADE.1 * share.log10();
    let (right, bottom) = (LEFT + DECADE.0 * f64::from(DECADES.0), TOP + DECADE.1 * f64::from(DECADES.1));
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{}' height='{}' font-family='sans-serif' font-size='12'>\n\
         <rect width='100%' height='100%' fill='white'/>\n\
         <text x='{LEFT}' y='20'>The share of wake-ups that are at least so many instructions late, with {CHARTED_MEGABYTES} MB live</text>\n",
        right + 50.0,
        bottom + 30.0,
    );
    for (decade, label) in (0..).zip(["1,000", "10,000", "100,000", "1,000,000"]) {
        let at = x(10f64.powi(decade));
        svg += &format!("<path d='M{at:.1} {TOP}V{bottom}' stroke='#ddd'/>\n");
        svg += &format!("<text x='{at:.1}' y='{}' text-anchor='middle'>{label}</text>\n", bottom + 18.0);
    }
    for (decade, label) in (0..).zip(["100%", "10%", "1%", "0.1%", "0.01%"]) {
        let at = y(10f64.powi(-decade));
        svg += &format!("<path d='M{LEFT} {at:.1}H{right}' stroke='#ddd'/>\n");
        svg += &format!("<text x='{}' y='{:.1}' text-anchor='end'>{label}</text>\n", LEFT - 6.0, at + 4.0);
    }
    for (index, (Samples(samples), (load, colour))) in curves.iter().zip(LOADS).enumerate() {
        let (mut path, mut left) = (format!("M{LEFT} {TOP}"), samples.len());
        for equal in samples.chunk_by(|one, other| one == other) {
            left -= equal.len();
            let level = if left == 0 { bottom } else { y(left as f64 / samples.len() as f64) };
            path += &format!("H{:.1}V{level:.1}", x(equal[0] as f64));
        }
        svg += &format!("<path d='{path}' fill='none' stroke='{colour}' stroke-width='1.5'/>\n");
        svg += &format!("<text x='{}' y='38' fill='{colour}'>{load}</text>\n", LEFT + 70.0 * index as f64);
    }
    svg + "</svg>\n"
}
