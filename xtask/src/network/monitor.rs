//! QEMU's machine protocol, as far as a few commands need it.

use super::PATIENCE;
use anyhow::{Context, Result, bail};
use cilica_launch::qemu::Network;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Monitor(PathBuf);

impl Monitor {
    /// It answers once the guest has begun to run.
    pub fn attach(qemu: &mut Command, folder: &Path) -> Self {
        let path = folder.join("monitor");
        qemu.args(["-qmp", &format!("unix:{},server=on,wait=off", path.display().to_string().replace(',', ",,"))]);
        Self(path)
    }

    /// Plugs the cable in, or pulls it.
    pub fn set_link(&mut self, is_up: bool) -> Result<()> {
        self.execute("set_link", &format!(r#""name": "{}", "up": {is_up}"#, Network::DEVICE)).map(drop)
    }

    pub fn reset(&mut self) -> Result<()> {
        self.execute("system_reset", "").map(drop)
    }

    /// Under `--icount`, the instructions since reset. Unlike the guest's clock, it stands still while the cores sleep.
    pub fn instructions(&mut self) -> Result<u64> {
        number_after(&self.execute("query-replay", "")?, r#""icount": "#, 10)
    }

    pub fn read_word(&mut self, address: u64) -> Result<u64> {
        let reply = self.execute("human-monitor-command", &format!(r#""command-line": "x /1gx {address:#x}""#))?;
        number_after(&reply, ": 0x", 16)
    }

    fn execute(&mut self, command: &str, arguments: &str) -> Result<String> {
        let mut stream = UnixStream::connect(&self.0).context("QEMU's monitor did not answer")?;
        stream.set_read_timeout(Some(PATIENCE))?;
        writeln!(stream, r#"{{"execute": "qmp_capabilities"}}"#)?;
        writeln!(stream, r#"{{"execute": "{command}", "arguments": {{{arguments}}}, "id": "ours"}}"#)?;
        for line in BufReader::new(stream).lines() {
            match line? {
                line if line.contains(r#""error""#) => bail!("QEMU refused `{command}`: {line}"),
                line if line.contains(r#""ours""#) => return Ok(line),
                _ => {}
            }
        }
        bail!("QEMU ended before it answered `{command}`")
    }
}

fn number_after(reply: &str, label: &str, radix: u32) -> Result<u64> {
    let digits = reply.split_once(label).and_then(|(_, rest)| rest.split(|digit: char| !digit.is_digit(radix)).next());
    digits.and_then(|digits| u64::from_str_radix(digits, radix).ok()).with_context(|| format!("QEMU said {reply}"))
}
