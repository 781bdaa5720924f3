//! Programs of other makes, against Kestrel and `HttpClient`.

use super::{HAS_ADDRESS, STARTED, options, with_guest};
use crate::network::http::Connection;
use crate::network::{Guest, free_port, noise, relay};
use crate::setup;
use crate::test::process::{Process, await_that};
use crate::test::runner::Context;
use anyhow::{Result, ensure};
use cilica_launch::process::output_of;
use cilica_launch::qemu::Network;
use std::net::{Ipv4Addr, TcpStream};
use std::{fs, thread};

const GREETING: &[u8] = b"Hello, World!";

/// Runs `tests/inputs/server`, and gives `visit` its port on this machine.
fn with_server(context: &Context, cores: u32, visit: impl FnOnce(&mut Guest, u16) -> Result<()>) -> Result<()> {
    let port = free_port()?;
    with_guest(
        context,
        "tests/inputs/server",
        options(&format!("--cores {cores} --publish {port}:80 -- --urls http://*:80"))?,
        |guest| {
            guest.await_text(STARTED)?;
            guest.await_text(HAS_ADDRESS)?;
            ensure!(Connection::open(port)?.get("/plaintext")? == GREETING, "the greeting differs");
            visit(guest, port)
        },
    )
}

pub fn curl(context: &Context) -> Result<()> {
    let (folder, blob) = (tempfile::tempdir()?, noise(1, 20 << 20));
    let [sent, received] = ["sent", "received"].map(|name| folder.path().join(name));
    fs::write(&sent, &blob)?;
    with_server(context, 2, |_, port| {
        let curl = |path, arguments: &[&str]| super::curl(context, port, path, arguments);
        let length = curl("/blob", &["--upload-file", &sent.to_string_lossy()])?;
        ensure!(length == blob.len().to_string(), "the server got {length} bytes");
        curl("/blob", &["--output", &received.to_string_lossy()])?;
        ensure!(fs::read(&received)? == blob, "what came back differs");

        let sum = curl("/sums", &["--header", "Content-Type: application/json", "--data", r#"{"terms":[20,22]}"#])?;
        ensure!(sum == r#"{"total":42}"#, "the controller said {sum}");
        let file = fs::read_to_string(context.workspace.root.join("tests/inputs/server/wwwroot/note.txt"))?;
        for encoding in ["gzip", "br"] {
            let accept = format!("Accept-Encoding: {encoding}");
            let reply = curl("/note.txt", &["--compressed", "--include", "--header", &accept])?;
            ensure!(reply.contains(&format!("Content-Encoding: {encoding}")) && reply.ends_with(&file), "{reply}");
        }
        Ok(())
    })
}

pub fn wrk(context: &Context) -> Result<()> {
    let mut wrk = setup::peer(context.workspace, "wrk", "wrk")?;
    with_server(context, 2, |_, port| {
        wrk.args(["--threads", "1", "--duration", "60s", "--timeout", "30s", "--connections", "200"]);
        let report = output_of(wrk.arg(format!("http://127.0.0.1:{port}/plaintext")))?;
        ensure!(report.contains(" requests in ") && !report.contains("errors") && !report.contains("Non-2xx"), report);
        let most = Connection::open(port)?.get("/most-connections")?;
        ensure!(String::from_utf8(most)?.parse::<u32>()? >= 200, "the server never had them all at once\n{report}");
        Ok(())
    })
}

pub fn websockets(context: &Context) -> Result<()> {
    let mut python = setup::python_with(context.workspace, "python3-websockets", "websockets")?;
    python.arg(context.workspace.root.join("tests/inputs/websocket_client.py"));
    with_server(context, 2, |_, port| {
        let report = output_of(python.arg(format!("ws://127.0.0.1:{port}/echo")))?;
        ensure!(
            report == "plain: 4 echoes, closed with 1000\npermessage-deflate: 4 echoes, closed with 1000\n",
            report
        );
        Ok(())
    })
}

pub fn nginx(context: &Context) -> Result<()> {
    let (folder, port) = (tempfile::tempdir()?, free_port()?);
    let files =
        [("blob", noise(2, 2 << 20)), ("text", (0..50_000).flat_map(|n| format!("{n}\n").into_bytes()).collect())];
    files.iter().try_for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes))?;
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path tmp;"));
    let configuration = format!(
        "daemon off; master_process off; pid pid; events {{}}
        http {{ {} access_log off; server {{
            listen 127.0.0.1:{port}; root .; absolute_redirect off;
            location = /text {{ gzip on; gzip_types *; }}
            location = /moved {{ return 302 /text; }}
        }} }}",
        temporary.concat()
    );
    fs::write(folder.path().join("nginx.conf"), configuration)?;
    let mut nginx = setup::peer(context.workspace, "nginx", "nginx")?;
    nginx.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder.path());
    let _nginx = Process::start(nginx, "")?;
    await_that("nginx listened", || Ok(TcpStream::connect((Ipv4Addr::LOCALHOST, port)).ok()))?;

    let mut run = options(&format!("-- http://{} blob moved missing", Network::RELAYED))?;
    run.machine.network.relay = Some(relay::command(context.workspace, port));
    with_guest(context, "tests/inputs/fetch.cs", run, |guest| {
        let [blob, text] = files.map(|(_, bytes)| {
            let hash = bytes.iter().fold(0_u64, |hash, &byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
            format!("{} bytes, hash {hash}", bytes.len())
        });
        guest.await_text(&format!("/blob: OK from nginx, whole, {blob}\n"))?;
        guest.await_text(&format!("/text: OK from nginx, chunked, {text}\n"))?;
        guest.await_text("/missing: NotFound from nginx")
    })
}

pub fn memory(context: &Context) -> Result<()> {
    /// Less than 64 bytes for each later connection, and 6 for each request.
    const SLACK: u64 = 512 << 10;
    const CLIENTS: usize = 2;
    // A second core would only spin, and take this machine's time.
    with_server(context, 1, |guest, port| {
        let converse = |_| {
            let mut connection = Connection::open(port)?;
            (0..10).try_for_each(|_| {
                ensure!(connection.get("/plaintext")? == GREETING, "the greeting differs");
                Ok(())
            })
        };
        let tenth = |_| {
            thread::scope(|scope| {
                let clients = [(); CLIENTS].map(|()| scope.spawn(|| (0..1_000 / CLIENTS).try_for_each(converse)));
                clients.into_iter().try_for_each(|client| client.join().expect("a client does not panic"))
            })?;
            let report = String::from_utf8(Connection::open(port)?.get("/collect")?)?;
            Ok((guest.free_bytes()?, report))
        };
        let tenths = (0..10).map(tenth).collect::<Result<Vec<_>>>()?;
        ensure!(tenths[9].0 + SLACK >= tenths[0].0, "the free bytes after each tenth: {tenths:#?}");
        Ok(())
    })
}
