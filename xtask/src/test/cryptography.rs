//! The cryptography service against stock .NET and `openssl`, without entropy, and as machine code.

use super::process::Process;
use super::runner::{Context, Test};
use crate::capture::Capture;
use crate::setup;
use anyhow::{Context as _, Result, ensure};
use cilica_launch::kernel::WITH_RUNTIME;
use cilica_launch::options::Board;
use cilica_launch::process::output_of;
use cilica_launch::qemu::Run;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use tempfile::tempdir;

pub fn tests() -> Vec<Test> {
    vec![
        Test::new("cryptography/other-tools", other_tools),
        Test::new("cryptography/no-entropy", no_entropy),
        Test::new("cryptography/no-instruction-that-a-pi-lacks", instructions),
        Test::new("cryptography/absent-unless-added", absent),
    ]
}

/// Named keys, signatures and ciphertexts, as `tests/inputs/keys.cs` reads and writes them.
type Set = BTreeMap<String, Vec<u8>>;

fn write_set(set: &Set) -> String {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    set.iter().map(|(name, bytes)| format!("{name}={}", hex(bytes))).collect::<Vec<_>>().join(" ")
}

fn read_set(line: &str) -> Result<Set> {
    let item = |word: &str| {
        let (name, hex) = word.split_once('=')?;
        let byte = |index| u8::from_str_radix(hex.get(index..index + 2)?, 16).ok();
        Some((name.to_owned(), (0..hex.len()).step_by(2).map(byte).collect::<Option<_>>()?))
    };
    line.split(' ').map(item).collect::<Option<_>>().with_context(|| format!("this is no set: {line}"))
}

/// Has `keys.cs` check `sets`, and gives the set that it makes.
fn exchange(sets: &[&Set], run: impl FnOnce(&str) -> Result<Vec<u8>>) -> Result<Set> {
    let input: String = sets.iter().map(|set| write_set(set) + "\n").collect();
    let verdicts: String = sets.iter().map(|set| format!("{} items, wrong: []\n", set.len())).collect();
    let output = String::from_utf8(run(&(input + "\n"))?)?;
    read_set(output.strip_prefix(&verdicts).with_context(|| format!("it printed {output:.400}"))?.trim())
}

/// How `openssl` makes an item. `check` must succeed on ours, and print the item that is named beside it, if any.
struct Recipe {
    name: String,
    make: String,
    check: (String, Option<String>),
}

fn recipes() -> Vec<Recipe> {
    const PSS: &str = "-sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:digest";
    const OAEP: &str = "-pkeyopt rsa_padding_mode:oaep -pkeyopt rsa_oaep_md:sha256";
    let mut recipes = Vec::new();
    // With no check of its own, an item is made again, and must come out the same.
    let mut add = |name: &str, make: String, check: Option<(String, Option<&str>)>| {
        let (check, prints) = check.unwrap_or((make.clone(), Some(name)));
        recipes.push(Recipe { name: name.into(), make, check: (check, prints.map(String::from)) });
    };
    for key in ["rsa", "p256", "p384", "p521"] {
        let public = format!("{key}.public");
        let generate = match key.strip_prefix('p') {
            Some(bits) => format!("genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-{bits}"),
            None => "genpkey -algorithm RSA".into(),
        };
        add(&format!("{key}.key"), generate.clone(), Some((format!("pkey -in {key}.key -check -noout"), None)));
        add(&public, format!("pkey -in {key}.key -pubout"), None);
        let unlock = format!("pkey -in {key}.locked -passin pass:open-sesame -pubout");
        let lock = format!("pkcs8 -topk8 -in {key}.key -passout pass:open-sesame");
        add(&format!("{key}.locked"), lock, Some((unlock, Some(&public))));
        for (kind, options) in &[("signature", ""), ("pss", PSS)][..1 + usize::from(key == "rsa")] {
            let verify = format!("dgst -sha256 {options} -verify {public} -signature {key}.{kind} message");
            let sign = format!("dgst -sha256 {options} -sign {key}.key message");
            add(&format!("{key}.{kind}"), sign, Some((verify, None)));
        }
        if key != "rsa" {
            add(&format!("{key}.peer"), generate, Some((format!("pkey -in {key}.peer -check -noout"), None)));
            add(&format!("{key}.shared"), format!("pkeyutl -derive -inkey {key}.peer -peerkey {public}"), None);
        }
    }
    for (name, options) in [("rsa.pkcs1", ""), ("rsa.oaep", OAEP)] {
        let decrypt = format!("pkeyutl -decrypt -inkey rsa.key {options} -in {name}");
        let encrypt = format!("pkeyutl -encrypt -pubin -inkey rsa.public {options} -in message");
        add(name, encrypt, Some((decrypt, Some("message"))));
    }
    let (key, iv) = ("11".repeat(32), "22".repeat(16));
    for mode in ["ecb", "cbc", "cfb8", "cfb"] {
        add(mode, format!("enc -aes-256-{mode} -K {key} -iv {iv} -in message"), None);
    }
    for (name, options) in [
        ("pbkdf2", format!("pass:open-sesame hexsalt:{iv} iter:100")),
        ("hkdf", format!("hexkey:{key} hexsalt:{iv} info:context")),
        ("kbkdf", format!("mac:HMAC hexkey:{key} salt:label info:context")),
    ] {
        let options = options.replace(' ', " -kdfopt ");
        add(name, format!("kdf -binary -keylen 50 -kdfopt digest:SHA256 -kdfopt {options} {name}"), None);
    }
    recipes
}

fn openssl(context: &Context, folder: &Path, words: &str) -> Result<Vec<u8>> {
    let mut command = setup::peer(context.workspace, "openssl", "openssl")?;
    let output = command.current_dir(folder).args(words.split_whitespace()).output()?;
    ensure!(output.status.success(), "openssl {words}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(output.stdout)
}

fn other_tools(context: &Context) -> Result<()> {
    let program = context.workspace.root.join("tests/inputs/keys.cs");
    let on_stock = |input: &str| {
        let outcome = Process::start(context.workspace.dotnet.stock_command(&program)?, input)?.finish()?;
        Ok(outcome.expect_status(0)?.stdout.clone())
    };
    let from_stock = exchange(&[], on_stock)?;

    let (folder, recipes) = (tempdir()?, recipes());
    let mut from_openssl = Set::from([("message".into(), from_stock["message"].clone())]);
    fs::write(folder.path().join("message"), &from_stock["message"])?;
    for Recipe { name, make, .. } in &recipes {
        from_openssl.insert(name.clone(), openssl(context, folder.path(), make)?);
        fs::write(folder.path().join(name), &from_openssl[name])?;
    }

    let ours = exchange(&[&from_stock, &from_openssl], |input| {
        let (kernel, mut run) = (context.kernel(WITH_RUNTIME, Board::Virt)?, Run::from_words("")?);
        run.timeout = Some(context.hang_timeout);
        let outcome = run.capture(context.workspace, &kernel, Some(&context.image(&program)?), input.as_bytes())?;
        Ok(outcome.expect_status(0)?.stdout.clone())
    })?;

    exchange(&[&ours], on_stock).context("stock .NET refuses what we made")?;
    let folder = tempdir()?;
    ours.iter().try_for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes))?;
    for Recipe { check: (check, prints), .. } in &recipes {
        let printed = openssl(context, folder.path(), check)?;
        ensure!(prints.as_ref().is_none_or(|name| ours[name] == printed), "openssl {check} printed something else");
    }
    Ok(())
}

fn no_entropy(context: &Context) -> Result<()> {
    const REFUSAL: &str = "This machine has no source of entropy, so it cannot make secure random numbers.\n";
    // RFC 6979, A.2.5.
    const SIGNATURE: &str = "efd48b2aacb6a8fd1140dd9cd45e81d69d2c877b56aaf991c34d0ea84eaf3716\
        f7cb1c942d657c41d436c7a1b6e29f65f3e900dbb9aff4064dc4ab2f843acda8\n";
    let output = super::files::without_seed(context, "tests/inputs/no_entropy.cs", "")?;
    ensure!(output == REFUSAL.repeat(7) + SIGNATURE, "it printed {output}");
    Ok(())
}

/// Whether an instruction belongs to the cryptographic extensions, which QEMU's Cortex-A72 has and a Pi 4's lacks.
fn is_cryptographic(word: u32) -> bool {
    const ENCODINGS: [(u32, u32); 5] = [
        (0xFF3E_0C00, 0x4E28_0800), // AES
        (0xFF20_8C00, 0x5E00_0000), // SHA-1 and SHA-256, of three registers
        (0xFF3E_0C00, 0x5E28_0800), // and of two
        (0xBFE0_FC00, 0x0EE0_E000), // PMULL and PMULL2 of 64 bits
        (0xFF00_0000, 0xCE00_0000), // SHA-512, SHA-3, SM3 and SM4
    ];
    ENCODINGS.iter().any(|&(mask, bits)| word & mask == bits)
}

/// The service, and some of the crates that only it needs.
const CRATES: [&str; 7] = ["cilica_cryptography", "aes", "crypto_bigint", "p256", "poly1305", "rsa", "sha2"];

fn instructions(context: &Context) -> Result<()> {
    let (mut unseen, mut function) = (CRATES.to_vec(), String::new());
    super::machine_code::for_each_instruction(context, |name, word| {
        ensure!(!is_cryptographic(word), "{name} holds the instruction {word:08x}");
        if name != function {
            unseen.retain(|owner| !name.contains(owner));
            name.clone_into(&mut function);
        }
        Ok(())
    })?;
    ensure!(unseen.is_empty(), "the scan met no code of {unseen:?}");
    Ok(())
}

/// A host that takes the runtime and the other services does not even compile this one.
fn absent(context: &Context) -> Result<()> {
    let crates_of = |packages: &[&str]| -> Result<Vec<&str>> {
        let mut tree = context.workspace.cargo(&["tree", "--all-features", "--edges=normal", "--prefix=none"]);
        let listing = output_of(tree.args(packages.iter().map(|package| format!("--package={package}"))))?;
        let is_listed =
            |name: &&str| listing.lines().any(|line| line.replace('-', "_").starts_with(&format!("{name} ")));
        Ok(CRATES.into_iter().filter(is_listed).collect())
    };
    ensure!(crates_of(&["cilica-cryptography"])? == CRATES, "the service no longer needs each of {CRATES:?}");
    let found = crates_of(&["runtime-core", "cilica-system", "cilica-files", "cilica-compression"])?;
    ensure!(found.is_empty(), "they depend on {found:?}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::is_cryptographic;

    #[test]
    fn the_extensions_are_told_from_their_neighbours() {
        // aese, aesimc, sha1c, sha256h, sha256su0, sha1h, pmull .1q, pmull2 .1q, sha512h, eor3
        let extensions = [
            0x4E28_4820,
            0x4E28_7820,
            0x5E02_0020,
            0x5E02_4020,
            0x5E28_2820,
            0x5E28_0820,
            0x0EE2_E020,
            0x4EE2_E020,
            0xCE62_8020,
            0xCE02_0C20,
        ];
        assert!(extensions.into_iter().all(is_cryptographic));
        // pmull .8h, eor .16b, mov d0, v1.d[1], ret
        assert!(![0x0E22_E020, 0x6E22_1C20, 0x5E18_0420, 0xD65F_03C0].into_iter().any(is_cryptographic));
    }
}
