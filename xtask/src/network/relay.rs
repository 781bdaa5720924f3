//! Joins the connections of a guest which cannot get out to one server of this machine.

use crate::workspace::Workspace;
use anyhow::Result;
use std::fs::File;
use std::io;
use std::net::{Ipv4Addr, Shutdown, TcpStream};
use std::os::fd::AsFd;

/// What `Network::relay` takes, for a server on this port of 127.0.0.1.
pub fn command(workspace: &Workspace, port: u16) -> String {
    shell_words::join([&*workspace.xtask.to_string_lossy(), "relay", &port.to_string()])
}

/// QEMU runs this for each connection.
pub fn run(port: u16) -> Result<i32> {
    let server = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    server.set_nodelay(true)?;
    let mut requests = server.try_clone()?;
    std::thread::spawn(move || {
        _ = io::copy(&mut io::stdin(), &mut requests);
        requests.shutdown(Shutdown::Write)
    });
    // `Stdout` would hold back a last line. Standard error is the same connection, so a failure only ends it.
    _ = io::copy(&mut &server, &mut File::from(io::stdout().as_fd().try_clone_to_owned()?));
    Ok(0)
}
