//! A boot partition's text files, and how they are merged with those that the user has.

use super::{BootFile, COMMAND_LINE, CONFIG, KERNEL, PROGRAM, RECORD, program_size, store};
use crate::error::{At, refusal};
use crate::files::replace;
use anyhow::Result;
use cilica_wire::command_line::CommandLine;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

const BEGIN: &str = "# Cilica begins: `cilica flash` rewrites these lines";
/// The same line on a card of release 0.1.
const RELEASED_BEGIN: &str = "# Cilica begins: `cargo xtask flash` rewrites these lines";
const END: &str = "# Cilica ends";

/// What a new card gets. Unlike the other options, these give way to a word that the user has put in the card's line.
pub const DEFAULTS: [&str; 2] = ["kernel.store=true", "kernel.restart=on_failure"];
const PUBLIC_KEY: &str = "kernel.public_key=";

/// The firmware cuts a command line short beyond this, without a word.
const LONGEST_LINE: usize = 1023;
/// The words that it puts before the file's take up to about this much of that, and vary with its version.
const FIRMWARE_WORDS: usize = 400;

/// Refuses a line that cannot reach the kernel whole, and gives the length of one that can.
pub fn check_length(line: &CommandLine) -> Result<usize> {
    match line.to_string().len() {
        length @ ..=LONGEST_LINE => Ok(length),
        length => Err(refusal(format!(
            "{COMMAND_LINE}: the options and arguments take {length} bytes, and a Pi's firmware passes on at most \
             {LONGEST_LINE}"
        ))),
    }
}

/// The firmware's defaults have changed over the years, so each one that the kernel relies on is stated.
fn config_block() -> String {
    format!(
        "{BEGIN}\n[all]\narm_64bit=1\nkernel={KERNEL}\nkernel_address=0x80000\ncmdline={COMMAND_LINE}\n\
         auto_initramfs=0\ninitramfs {PROGRAM} 0x2000000\nenable_gic=1\nenable_uart=1\ninit_uart_clock=48000000\n{END}\n"
    )
}

/// Writes `files` and the settings. A card that held another system keeps a copy of each file that is replaced.
pub fn update(folder: &Path, files: &[BootFile], line: &CommandLine) -> Result<()> {
    let read = |name| match fs::read(folder.join(name)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some).refused_at(&folder.join(name)),
    };
    let read_line = |name| CommandLine::parse(&read(name)?.unwrap_or_default()).refused_at(&folder.join(name));
    let settings = settings(&read(CONFIG)?.unwrap_or_default(), &read_line(COMMAND_LINE)?, &read_line(RECORD)?, line)?;

    store::remove(folder)?;
    let is_ours = read(RECORD)?.is_some();
    for (name, bytes) in files.iter().chain(&settings) {
        let (old, backup) = (read(name)?, folder.join(format!("{name}.before-cilica")));
        if old.as_ref() == Some(bytes) {
            continue;
        }
        if let Some(old) = old.filter(|_| !is_ours && !backup.exists()) {
            replace(&backup, &old)?;
            eprintln!("Kept the card's {name} as {}", backup.display());
        }
        replace(&folder.join(name), bytes)?;
    }
    store::create(folder, program_size(files))
}

/// The text files for a card that has this `config` and `present` line, of which an earlier flash wrote `earlier`.
pub fn settings(
    config: &[u8],
    present: &CommandLine,
    earlier: &CommandLine,
    wanted: &CommandLine,
) -> Result<[BootFile; 3]> {
    // Compile commands add up, where other options replace one another.
    let key = |option: &'_ String| option.split('=').next().filter(|&key| key != "compile_command").map(String::from);
    let is_users = |option: &&String| !earlier.options.contains(option);
    let is_overruled = |new: &String| {
        DEFAULTS.contains(&&**new)
            && present.options.iter().filter(is_users).any(|old| old != new && key(old) == key(new))
    };
    let wanted = &CommandLine {
        options: wanted.options.iter().filter(|new| !is_overruled(new)).cloned().collect(),
        arguments: wanted.arguments.clone(),
    };
    let is_replaced = |option| key(option).is_some() && wanted.options.iter().any(|new| key(new) == key(option));
    let kept = present.options.iter().filter(is_users).filter(|option| !is_replaced(option));
    let keeps_arguments = wanted.arguments.is_empty() && present.arguments != earlier.arguments;
    let merged = CommandLine {
        options: kept.chain(&wanted.options).cloned().collect(),
        arguments: if keeps_arguments { present } else { wanted }.arguments.clone(),
    };
    if check_length(&merged)? > LONGEST_LINE - FIRMWARE_WORDS {
        eprintln!(
            "warning: {COMMAND_LINE} is so long that the firmware, which adds words of its own, may cut it short"
        );
    }
    let has_key = |line: &CommandLine| line.options.iter().any(|option| option.starts_with(PUBLIC_KEY));
    if has_key(present) && !has_key(&merged) {
        eprintln!("warning: the card had a public key, and now takes any image: pass --public-key to keep one");
    }
    let text = |line: &CommandLine| format!("{line}\n").into_bytes();
    Ok([(CONFIG, merge_config(config)), (COMMAND_LINE, text(&merged)), (RECORD, text(wanted))])
}

/// Puts our block in place of the last one, or else at the end, where it overrides what comes before.
fn merge_config(config: &[u8]) -> Vec<u8> {
    let lines: Vec<_> = config.split_inclusive(|&byte| byte == b'\n').collect();
    let is = |line: &[u8], marker: &str| line.trim_ascii_end().ends_with(marker.as_bytes());
    let end = lines.iter().rposition(|line| is(line, END));
    let begins = |line: &&[u8]| is(line, BEGIN) || is(line, RELEASED_BEGIN);
    let old = end.and_then(|end| Some((lines[..end].iter().rposition(begins)?, end + 1)));
    let (begin, end) = old.unwrap_or((lines.len(), lines.len()));

    let mut before = lines[..begin].concat();
    let newline = if lines.first().is_some_and(|line| line.ends_with(b"\r\n")) { "\r\n" } else { "\n" };
    if before.last().is_some_and(|&byte| byte != b'\n') {
        before.extend(newline.bytes());
    }
    [before, config_block().replace('\n', newline).into_bytes(), lines[end..].concat()].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(text: &str) -> CommandLine {
        CommandLine::parse(text.as_bytes()).unwrap()
    }

    #[test]
    fn the_user_s_config_survives_byte_for_byte() {
        let config = b"\xEF\xBB\xBF# caf\xE9\r\n[pi3]\r\ngpu_mem=16";
        let once = merge_config(config);
        assert_eq!(once, [&config[..], b"\r\n", config_block().replace('\n', "\r\n").as_bytes()].concat());
        let edited = [&once[..], b"uart_2ndstage=1\r\n"].concat();
        assert_eq!(merge_config(&edited), edited);
    }

    #[test]
    fn the_block_of_a_released_card_is_replaced() {
        let released = "a=1\n# Cilica begins: `cargo xtask flash` rewrites these lines\nold=1\n# Cilica ends\nb=2\n";
        assert_eq!(merge_config(released.as_bytes()), format!("a=1\n{}b=2\n", config_block()).into_bytes());
    }

    #[test]
    fn only_our_own_words_leave_the_command_line() {
        let (present, earlier) = (line("root=/dev/x seed=2 mode=jit gc.stress=true -- old"), line("mode=jit -- old"));
        let [_, (_, merged), (_, record)] = settings(b"", &present, &earlier, &line("seed=3")).unwrap();
        assert_eq!((&merged[..], &record[..]), (&b"root=/dev/x gc.stress=true seed=3\n"[..], &b"seed=3\n"[..]));
    }

    #[test]
    fn a_default_gives_way_to_the_user_s_own_word() {
        let (present, wanted) = (line("kernel.restart=never"), line(&DEFAULTS.join(" ")));
        let [_, (_, merged), (_, record)] = settings(b"", &present, &line(""), &wanted).unwrap();
        assert_eq!(merged, b"kernel.restart=never kernel.store=true\n");
        assert_eq!(record, b"kernel.store=true\n");
    }

    #[test]
    fn flashing_again_forgets_the_updates() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(cilica_wire::STORE_FILE);
        fs::write(&path, "the state of the slots").unwrap();
        update(folder.path(), &[(PROGRAM, "new".into())], &line("")).unwrap();
        let store = fs::read(&path).unwrap();
        assert!(store.len() > 64 << 20 && store[..cilica_wire::STORE_OVERHEAD].iter().all(|&byte| byte == 0));
    }

    #[test]
    fn a_line_that_the_firmware_would_cut_is_refused_and_the_card_is_untouched() {
        let words = |key: &str, length: usize| line(&format!("{key}={}", "x".repeat(length - 2)));
        assert_eq!(check_length(&words("a", 1023)).unwrap(), 1023);
        assert!(check_length(&words("a", 1024)).unwrap_err().is::<crate::error::Refusal>());

        // Neither the card's own words nor ours are too long alone.
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(COMMAND_LINE), words("a", 600).to_string()).unwrap();
        let refusal = update(folder.path(), &[(KERNEL, "new".into())], &words("b", 600)).unwrap_err();
        assert!(refusal.to_string().contains("1201 bytes"), "{refusal}");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn another_system_s_files_are_kept_once() {
        let folder = tempfile::tempdir().unwrap();
        let read = |name: &str| fs::read_to_string(folder.path().join(name)).unwrap();
        for (name, text) in [(KERNEL, "linux"), ("notes.txt", "mine"), (COMMAND_LINE, "rootwait\r\n")] {
            fs::write(folder.path().join(name), text).unwrap();
        }
        for kernel in ["first", "second"] {
            update(folder.path(), &[(KERNEL, kernel.into())], &line("mode=jit")).unwrap();
        }
        let contents = [KERNEL, "kernel8.img.before-cilica", "notes.txt", COMMAND_LINE].map(read);
        assert_eq!(contents, ["second", "linux", "mine", "rootwait mode=jit\n"]);
    }
}
