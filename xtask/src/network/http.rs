//! An HTTP/1.1 connection to a published port, for those who must know how many requests it carries.

use super::PATIENCE;
use anyhow::{Context, Result, ensure};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};

pub struct Connection(BufReader<TcpStream>);

impl Connection {
    pub fn open(port: u16) -> Result<Self> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        Ok(Self(BufReader::new(stream)))
    }

    pub fn get(&mut self, path: &str) -> Result<Vec<u8>> {
        self.exchange(format!("GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n").as_bytes())
            .with_context(|| format!("GET {path}"))
    }

    pub fn put(&mut self, path: &str, body: &[u8]) -> Result<Vec<u8>> {
        let head = format!("PUT {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n", body.len());
        self.exchange(&[head.as_bytes(), body].concat()).with_context(|| format!("PUT {path}"))
    }

    /// Gives the body of a reply whose status is 200.
    fn exchange(&mut self, request: &[u8]) -> Result<Vec<u8>> {
        self.0.get_mut().write_all(request)?;
        let (status, mut length, mut body) = (self.line()?, None, Vec::new());
        ensure!(status.starts_with("HTTP/1.1 200 "), "the reply was `{status}`");
        while let Some((name, value)) = self.line()?.split_once(": ") {
            if name.eq_ignore_ascii_case("content-length") {
                length = Some(value.parse()?);
            }
        }
        if let Some(length) = length {
            return self.append(&mut body, length).map(|()| body);
        }
        loop {
            let length = usize::from_str_radix(&self.line()?, 16)?;
            self.append(&mut body, length)?;
            self.line()?;
            if length == 0 {
                return Ok(body);
            }
        }
    }

    fn append(&mut self, body: &mut Vec<u8>, length: usize) -> Result<()> {
        let count = self.0.by_ref().take(length as u64).read_to_end(body)?;
        ensure!(count == length, "the connection closed after {count} of {length} bytes");
        Ok(())
    }

    fn line(&mut self) -> Result<String> {
        let mut line = String::new();
        ensure!(self.0.read_line(&mut line)? > 0, "the connection closed");
        Ok(line.trim_end().into())
    }
}
