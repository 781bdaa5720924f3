//! TLS with peers of other makes: curl, `openssl` and Mosquitto. `openssl` makes every key and certificate.

use super::process::{Process, xtask};
use super::runner::{Context, Test};
use crate::capture::{Capture, Outcome};
use crate::network::{free_port, relay};
use crate::setup;
use anyhow::{Result, ensure};
use cilica_launch::kernel::WITH_RUNTIME;
use cilica_launch::process::output_of;
use cilica_launch::qemu::{Network, Run};
use std::fs;
use std::process::Command;
use tempfile::{TempDir, tempdir};

/// What `openssl req -newkey` takes for each kind of key.
const KEYS: [(&str, &str); 2] = [("RSA", "rsa:2048"), ("ECDSA", "ec -pkeyopt ec_paramgen_curve:P-256")];

pub fn tests(is_full: bool) -> Vec<Test> {
    let mut tests = Vec::new();
    for (name, key) in KEYS {
        if is_full || name == "RSA" {
            tests.push(Test::new(format!("tls/https-client [{name}]"), move |context| https_client(context, key)));
        }
        if is_full {
            tests.push(Test::new(format!("tls/kestrel [{name}]"), move |context| kestrel(context, key)));
            tests.push(Test::new(format!("tls/mosquitto [{name}]"), move |context| mosquitto(context, key)));
        }
    }
    tests.push(Test::new("tls/limits", limits));
    tests
}

/// A folder with a root, an intermediate and a certificate for `pump.example`, in which peers run.
struct Authority<'c> {
    context: &'c Context<'c>,
    folder: TempDir,
}

impl<'c> Authority<'c> {
    fn new(context: &'c Context, key: &str) -> Result<Self> {
        let this = Self { context, folder: tempdir()? };
        let (address, _) = Network::RELAYED.split_once(':').expect("it has a port");
        let authority = "-addext basicConstraints=critical,CA:true -addext keyUsage=keyCertSign";
        this.write("empty.cnf", "")?;
        for (name, rest) in [
            ("root", authority.to_owned()),
            ("branch", format!("{authority} -CA root.pem -CAkey root.key -sha384")),
            ("pump", format!("-addext subjectAltName=DNS:pump.example,IP:{address} -CA branch.pem -CAkey branch.key")),
        ] {
            let files = format!("-keyout {name}.key -out {name}.pem -config empty.cnf");
            output_of(&mut this.openssl(&format!("req -x509 -noenc -newkey {key} -subj /CN={name} {files} {rest}"))?)?;
        }
        this.write("chain.pem", this.read(&["pump.pem", "branch.pem"])?)?;
        Ok(this)
    }

    fn peer(&self, package: &str, program: &str, words: &str) -> Result<Command> {
        let mut command = setup::peer(self.context.workspace, package, program)?;
        command.args(shell_words::split(words)?).current_dir(&self.folder);
        Ok(command)
    }

    fn openssl(&self, words: &str) -> Result<Command> {
        self.peer("openssl", "openssl", words)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        Ok(fs::write(self.folder.path().join(name), content)?)
    }

    fn read(&self, names: &[&str]) -> Result<String> {
        names.iter().map(|name| Ok(fs::read_to_string(self.folder.path().join(name))?)).collect()
    }

    /// The key and its chain, as the guests read them.
    fn identity(&self) -> Result<String> {
        Ok(self.read(&["pump.key", "chain.pem"])? + "\n")
    }

    /// Runs `tls_client.cs`, whose connections reach `port`.
    fn client(&self, port: u16, job: &str, variables: &str) -> Result<Outcome> {
        let mut run = Run::from_words(&format!("{variables} -- {job} https://{}", Network::RELAYED))?;
        run.machine.network.relay = Some(relay::command(self.context.workspace, port));
        guest(self.context, "tls_client.cs", run, &(self.read(&["root.pem"])? + "\n" + &self.identity()?))
    }
}

const TRUST: &str = "--env SSL_CERT_FILE=/tmp/root.pem";

fn guest(context: &Context, program: &str, mut run: Run, input: &str) -> Result<Outcome> {
    run.timeout = Some(context.hang_timeout);
    let kernel = context.kernel(WITH_RUNTIME, run.machine.board)?;
    let image = context.image(&context.workspace.root.join("tests/inputs").join(program))?;
    run.capture(context.workspace, &kernel, Some(&image), input.as_bytes())
}

fn require(text: &str, parts: &[&str]) -> Result<()> {
    for part in parts {
        ensure!(text.contains(part), "`{part}` is not in:\n{text}");
    }
    Ok(())
}

fn https_client(context: &Context, key: &str) -> Result<()> {
    let (authority, port) = (Authority::new(context, key)?, free_port()?);
    let words = format!("s_server -www -accept 127.0.0.1:{port} -key pump.key -cert pump.pem -cert_chain branch.pem");
    let mut server = Process::start(authority.openssl(&words)?, "")?;
    server.await_text("ACCEPT")?;
    let signer = if key.starts_with("rsa") { "RSA" } else { "ECDSA" };
    let agreed = format!(
        "New, TLSv1.2, Cipher is ECDHE-{signer}-CHACHA20-POLY1305\nNew, TLSv1.3, Cipher is TLS_CHACHA20_POLY1305_SHA256\n"
    );
    authority.client(port, "get", TRUST)?.expect_stdout(agreed)?;
    let refusal = "The remote certificate is invalid because of errors in the certificate chain: PartialChain\n";
    authority.client(port, "get", "")?.expect_stdout(refusal.repeat(2)).map(drop)
}

fn mosquitto(context: &Context, key: &str) -> Result<()> {
    let (authority, port) = (Authority::new(context, key)?, free_port()?);
    // Started by root, it would otherwise become a user who cannot read the folder.
    let settings = format!(
        "user root\nlog_type all\nlistener {port} 127.0.0.1\ncafile root.pem\ncertfile chain.pem\nkeyfile pump.key\n\
         require_certificate true\nuse_identity_as_username true\n"
    );
    authority.write("mosquitto.conf", settings)?;
    let mut broker = Process::start(authority.peer("mosquitto", "mosquitto", "-c mosquitto.conf")?, "")?;
    broker.await_text(" running")?;
    authority.client(port, "publish", TRUST)?.expect_stdout("20020000\n40020001\n")?;
    broker.await_text("u'pump'")?;
    broker.await_text("'heat', ... (4 bytes)")
}

fn kestrel(context: &Context, key: &str) -> Result<()> {
    let (authority, port) = (Authority::new(context, key)?, free_port()?);
    let words = format!("qemu tests/inputs/https_server --publish {port}:443");
    let mut server = Process::start(xtask(context, &words, &[])?, &authority.identity()?)?;
    server.await_text("Application started")?;

    let curl = |options: &str, path: &str| {
        let route = format!("--noproxy * --resolve pump.example:{port}:127.0.0.1 https://pump.example:{port}{path}");
        output_of(&mut authority.peer("curl", "curl", &format!("-q -sSL --cacert root.pem {options} {route}"))?)
    };
    let body = "a reading\n".repeat(5000);
    authority.write("body", &body)?;
    for version in ["--tls-max 1.2", "--tlsv1.3"] {
        for (http, name) in [("--http1.1", "HTTP/1.1"), ("--http2", "HTTP/2")] {
            require(&curl(&format!("{version} {http}"), "/")?, &[&format!("https {name}")])?;
            let echo = curl(&format!("{version} {http} --data-binary @body"), "/echo")?;
            ensure!(echo.trim() == body.trim(), "{version} {http}: the echo differs");
        }
    }

    require(&curl("", "/who")?, &["nobody"])?;
    curl("-c cookies", "/enter/operator")?;
    require(&curl("-b cookies", "/who")?, &["operator"])?;

    let signer = if key.starts_with("rsa") { "RSA" } else { "ECDSA" };
    let in_tls12 = |cipher| (format!("-tls1_2 -cipher ECDHE-{signer}-{cipher}"), format!("ECDHE-{signer}-{cipher}"));
    let in_tls13 = |suite: &str| (format!("-tls1_3 -ciphersuites {suite}"), suite.to_owned());
    let suites = (["CHACHA20-POLY1305", "AES128-GCM-SHA256", "AES256-GCM-SHA384"].map(in_tls12).into_iter())
        .chain(["TLS_CHACHA20_POLY1305_SHA256", "TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384"].map(in_tls13));
    // The server takes the client's first quick group, and P-384 only if there is none. X448 takes a second hello. In TLS 1.2
    // a client also has to list the curve of the server's certificate.
    let groups = [
        ("X25519:P-256", "X25519"),
        ("P-384:P-256", "prime256v1"),
        ("P-256:X25519", "prime256v1"),
        ("X25519:P-384", "X25519"),
        ("P-384", "secp384r1"),
        ("X448:P-256", "prime256v1"),
    ];
    for ((options, suite), (groups, chosen)) in suites.zip(groups) {
        let checks = "-CAfile root.pem -verify_return_error -verify_hostname pump.example -alpn http/1.1 -ign_eof";
        let client =
            authority.openssl(&format!("s_client -connect 127.0.0.1:{port} {checks} {options} -groups {groups}"));
        let outcome = Process::start(client?, "GET / HTTP/1.0\r\n\r\n")?.finish()?;
        let expected = [
            &format!("Cipher is {suite}"),
            &format!("{chosen}, "),
            "Verification: OK",
            "ALPN protocol: http/1.1",
            "https HTTP/1.0",
        ];
        require(&(String::from_utf8(outcome.stdout)? + &outcome.stderr), &expected)?;
    }
    Ok(())
}

fn limits(context: &Context) -> Result<()> {
    const CLOCK: &str = " (this machine's clock was never set, so it cannot tell which certificates are in date)";
    const REFUSED: &str = "System.Net.Security.SslStream.AuthenticateAsClientAsync is not supported on this platform.";
    let expected = format!(
        "SSL_CERT_FILE or SSL_CERT_DIR cannot be read: Could not find file '/tmp/roots.pem'.\n\
         file of roots: True\n\
         common name: accepted\n\
         common name under a constraint: The remote certificate is invalid according to the validation procedure: \
         RemoteCertificateNameMismatch{CLOCK}\n\
         no clock: The remote certificate is invalid because of errors in the certificate chain: NotTimeValid{CLOCK}\n\
         old version: {REFUSED} Only TLS 1.2 and 1.3 are supported.\n\
         old suite: {REFUSED} None of the allowed cipher suites is supported in the allowed versions of TLS.\n\
         all flags: False InvalidBasicConstraints\n"
    );
    let mut run = Run::from_words("--board pi4")?;
    run.machine.withholds_date = true;
    guest(context, "tls_limits.cs", run, "")?.expect_stdout(expected).map(drop)
}
