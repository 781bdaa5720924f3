//! Running other programs.

use anyhow::{Context, Result, ensure};
use std::process::{Command, Stdio};

/// The command as a shell would read it.
pub fn show(command: &Command) -> String {
    shell_words::join([command.get_program()].into_iter().chain(command.get_args()).map(|word| word.to_string_lossy()))
}

/// Runs a command to its end, and gives its standard output. A failure holds both of its outputs.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output().with_context(|| format!("`{}` did not start", show(command)))?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    ensure!(output.status.success(), "`{}` failed:\n{stdout}{stderr}", show(command));
    Ok(stdout.into_owned())
}

/// Has Linux kill the process when the thread that starts it ends, even if this process is killed.
#[cfg(target_os = "linux")]
pub fn tie_to_this_thread(command: &mut Command) {
    let parent = std::process::id();
    let tie = move || {
        // SAFETY: these are plain system calls, which touch no memory.
        let is_tied =
            unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) == 0 && libc::getppid() as u32 == parent };
        if is_tied { Ok(()) } else { Err(std::io::ErrorKind::Other.into()) }
    };
    // SAFETY: the closure takes no lock and allocates nothing.
    unsafe { std::os::unix::process::CommandExt::pre_exec(command, tie) };
}

/// Elsewhere a terminal's Ctrl-C reaches the child along with this process.
#[cfg(not(target_os = "linux"))]
pub fn tie_to_this_thread(_command: &mut Command) {}
