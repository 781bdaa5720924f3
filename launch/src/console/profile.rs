//! A program's profile: the kernel's tree of sampled stacks, as a table and as a flame graph.

use crate::Front;
use anyhow::{Result, ensure};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::io::Write;
use std::process::Stdio;

const HOTTEST: usize = 40;

#[derive(Default)]
pub struct Profile(HashMap<u32, Node>);

struct Node {
    parent: u32,
    samples: u32,
    name: String,
}

impl Profile {
    pub fn add(&mut self, index: u32, parent: u32, samples: u32, name: String) {
        // The flame graph's input keeps this character for itself.
        self.0.insert(index, Node { parent, samples, name: name.replace(';', ",") });
    }

    /// The samples of each stack of names, outermost first.
    fn stacks(&self) -> BTreeMap<Vec<&str>, u32> {
        let mut stacks = BTreeMap::new();
        for node in self.0.values().filter(|node| node.samples > 0) {
            let path = std::iter::successors(Some(node), |node| self.0.get(&node.parent)).take(self.0.len());
            let mut stack: Vec<_> = path.map(|node| &*node.name).collect();
            stack.reverse();
            *stacks.entry(stack).or_default() += node.samples;
        }
        stacks
    }

    pub fn report(&self, front: &dyn Front, graph: File) -> Result<()> {
        let stacks = self.stacks();
        ensure!(!stacks.is_empty(), "the program ended before its first sample");
        let (mut own, mut with_callees) = (BTreeMap::<_, u32>::new(), HashMap::<_, u32>::new());
        for (stack, samples) in &stacks {
            *own.entry(stack[stack.len() - 1]).or_default() += samples;
            BTreeSet::from_iter(stack).into_iter().for_each(|name| *with_callees.entry(*name).or_default() += samples);
        }
        let total: u32 = stacks.values().sum();
        let percent = |samples: u32| 100.0 * f64::from(samples) / f64::from(total);
        let mut hottest = Vec::from_iter(own);
        hottest.sort_by_key(|&(_, samples)| Reverse(samples));
        eprintln!("\nThe hottest code, from {total} samples\n   own  with callees");
        for &(name, samples) in hottest.iter().take(HOTTEST) {
            eprintln!("{:5.1}%  {:5.1}%  {name}", percent(samples), percent(with_callees[name]));
        }

        let mut painter = front.helper()?.arg("flame").stdin(Stdio::piped()).stdout(graph).spawn()?;
        let folded: String = stacks.iter().map(|(stack, samples)| format!("{} {samples}\n", stack.join(";"))).collect();
        painter.stdin.take().expect("it was piped").write_all(folded.as_bytes())?;
        ensure!(painter.wait()?.success(), "the flame graph could not be drawn");
        Ok(())
    }
}
