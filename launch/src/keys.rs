//! `keygen` and `sign`: Ed25519 keys in the PEM files that OpenSSL reads and writes, and signed images.

use crate::Front;
use crate::error::{At, refusal};
use crate::files::replace;
use crate::options::RunOptions;
use anyhow::Result;
use cilica_metadata::image::Image;
use clap::Args;
use ed25519_compact::{KeyPair, PublicKey, SecretKey};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

/// Far more than a key takes, against a file that never ends.
const LONGEST_KEY_FILE: u64 = 64 << 10;

#[derive(Args)]
pub struct GenerateArguments {
    /// The file for the private key. The public one gets the same name with .pub added
    file: PathBuf,
}

#[derive(Args)]
pub struct SignArguments {
    /// A .cs, .fs or .il file, a project, a solution or its folder, a .dll or a program image
    program: PathBuf,
    /// The private key
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// The signed image to write
    #[arg(short, long, value_name = "IMAGE")]
    output: PathBuf,
    /// With aot or aot-only, compile the program ahead of time first
    #[arg(long)]
    mode: Option<String>,
}

pub fn generate(GenerateArguments { file }: GenerateArguments) -> Result<i32> {
    let (pair, public) = (KeyPair::generate(), file.with_added_extension("pub"));
    if let Some(taken) = [&file, &public].into_iter().find(|path| path.exists()) {
        return Err(refusal(format!("{}: it exists, and a key is never overwritten", taken.display())));
    }
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let private = options.write(true).create_new(true).open(&file);
    private.and_then(|mut private| private.write_all(pair.sk.to_pem().as_bytes())).refused_at(&file)?;
    fs::write(&public, pair.pk.to_pem()).refused_at(&public)?;
    eprintln!("Wrote {}, which must stay secret, and {} for `flash --public-key`", file.display(), public.display());
    Ok(0)
}

pub fn sign(front: &dyn Front, SignArguments { program, key, output, mode }: SignArguments) -> Result<i32> {
    let private = PrivateKey::read(&key)?;
    let is_output =
        |path: &Path| path.canonicalize().is_ok_and(|path| output.canonicalize().is_ok_and(|it| it == path));
    let path = front.image(Some(&program), &RunOptions { mode, ..RunOptions::default() })?;
    if is_output(&key) || is_output(&program) && Image::parse(&fs::read(&program).unwrap_or_default()).is_err() {
        return Err(refusal(format!("{}: the image would overwrite the program or the key", output.display())));
    }
    let image = private.sign(fs::read(&path).at(&path)?).at(&path)?;
    replace(&output, &image).map_err(|error| refusal(format!("{error:#}")))?;
    Ok(0)
}

fn read_pem(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(LONGEST_KEY_FILE).read_to_end(&mut bytes)).refused_at(path)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

pub struct PrivateKey([u8; 32]);

impl PrivateKey {
    pub fn read(path: &Path) -> Result<Self> {
        let seed = SecretKey::from_pem(&read_pem(path)?).map(|key| Self(*key.seed()));
        seed.map_err(|_| refusal(format!("{}: not an Ed25519 private key in PEM, with no password", path.display())))
    }

    /// Any earlier signature is replaced.
    pub fn sign(&self, mut image: Vec<u8>) -> Result<Vec<u8>> {
        image.truncate(Image::parse(&image)?.bytes().len());
        image.extend(cilica_verify::signature(&image, &self.0));
        Ok(image)
    }
}

/// The kernel's option for the public key in this file.
pub fn public_key_option(path: &Path) -> Result<String> {
    let key = PublicKey::from_pem(&read_pem(path)?).and_then(|key| key.validate().map(|()| key));
    let key = key.map_err(|_| refusal(format!("{}: not an Ed25519 public key in PEM", path.display())))?;
    Ok(key.iter().fold("kernel.public_key=".into(), |text: String, byte| format!("{text}{byte:02x}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_read_however_it_was_saved_and_is_never_overwritten() {
        let folder = tempfile::tempdir().unwrap();
        let [private, public] = ["clé 1", "clé 1.pub"].map(|name| folder.path().join(name));
        generate(GenerateArguments { file: private.clone() }).unwrap();
        let read = || (PrivateKey::read(&private).unwrap().0, public_key_option(&public).unwrap());
        let before = read();
        for path in [&private, &public] {
            fs::write(path, format!("\u{FEFF}{}", fs::read_to_string(path).unwrap().replace('\n', "\r\n"))).unwrap();
        }
        assert!(generate(GenerateArguments { file: private.clone() }).is_err());
        assert_eq!(read(), before);

        let mut options = cilica_wire::KernelOptions::default();
        options.set(&before.1).unwrap();
        assert_eq!(options.public_key, Some(*KeyPair::from_seed(before.0.into()).pk));
        assert!(PrivateKey::read(&public).is_err() && public_key_option(&private).is_err());
    }
}
