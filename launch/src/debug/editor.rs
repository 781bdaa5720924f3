//! The editor's messages: JSON after a `Content-Length` header, on standard input and output.

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value as Json, json};
use std::io::{self, BufRead, Read, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver};

const MAX_MESSAGE: u64 = 16 << 20;
const MAX_HEADER_LINE: u64 = 4096;

/// The numbers by which the editor calls the first line and the first column.
#[derive(Clone, Copy)]
pub struct First {
    pub line: u32,
    pub column: u32,
}

impl First {
    /// From a line and a column that count from 1.
    pub fn position(self, (line, column): (u32, u32)) -> (u32, u32) {
        (line.saturating_sub(1 - self.line), column.saturating_sub(1 - self.column))
    }
}

#[derive(Default)]
pub struct Request {
    sequence: u64,
    pub command: String,
    pub arguments: Json,
}

impl Request {
    pub fn respond(&self, result: Result<Json>) {
        let mut response = json!({ "type": "response", "request_seq": self.sequence, "command": self.command, "success": result.is_ok() });
        match result {
            Ok(Json::Null) => {}
            Ok(body) => response["body"] = body,
            Err(error) => response["message"] = format!("{error:#}").into(),
        }
        send(response);
    }
}

/// The requests, until the input ends. One that is damaged is answered here.
pub fn listen() -> Receiver<Request> {
    let (sender, requests) = mpsc::channel();
    std::thread::spawn(move || {
        let mut input = io::stdin().lock();
        while let Some(message) = read_message(&mut input) {
            let mut message = message.unwrap_or_else(|error| json!({ "error": format!("{error:#}") }));
            let sequence = message["seq"].as_u64().unwrap_or(0);
            match (message["type"].as_str(), message["command"].as_str().map(String::from)) {
                (Some("request"), Some(command)) => {
                    _ = sender.send(Request { sequence, command, arguments: message["arguments"].take() });
                }
                _ => {
                    let cause = message["error"].as_str().unwrap_or("it is no request");
                    Request { sequence, ..Request::default() }.respond(Err(anyhow!("a message is damaged: {cause}")));
                }
            }
        }
    });
    requests
}

/// `None` at the end of the input. Whatever comes before a header is passed over, so reading recovers from a wrong length.
fn read_message(input: &mut impl BufRead) -> Option<Result<Json>> {
    let (mut length, mut has_header) = (None, false);
    loop {
        let mut line = Vec::new();
        input.take(MAX_HEADER_LINE).read_until(b'\n', &mut line).ok().filter(|&count| count > 0)?;
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        match line.rsplit_once("content-length:") {
            Some((_, number)) => length = number.trim().parse::<u64>().ok(),
            None if line.trim().is_empty() && has_header => break,
            None => {}
        }
        has_header |= !line.trim().is_empty();
    }
    let mut parse = || {
        let length = length.context("it has no Content-Length")?;
        ensure!(length <= MAX_MESSAGE, "it is longer than {MAX_MESSAGE} bytes");
        let mut body = Vec::new();
        input.take(length).read_to_end(&mut body)?;
        Ok(serde_json::from_slice(&body)?)
    };
    Some(parse())
}

/// An editor that has gone shows when its input ends.
fn send(mut message: Json) {
    static SEQUENCE: AtomicU64 = AtomicU64::new(1);
    let mut output = io::stdout().lock();
    message["seq"] = SEQUENCE.fetch_add(1, Relaxed).into();
    let text = message.to_string();
    _ = write!(output, "Content-Length: {}\r\n\r\n{text}", text.len()).and_then(|()| output.flush());
}

pub fn event(name: &str, body: Json) {
    let mut event = json!({ "type": "event", "event": name });
    if !body.is_null() {
        event["body"] = body;
    }
    send(event);
}

/// A line of the debugger's own, for the editor's console.
pub fn note(text: impl std::fmt::Display) {
    event("output", json!({ "category": "console", "output": format!("{text}\n") }));
}

/// One of the program's streams.
pub struct Output {
    category: &'static str,
    /// The start of a character whose end has yet to come.
    partial: Vec<u8>,
}

impl Output {
    pub fn new(category: &'static str) -> Self {
        Self { category, partial: Vec::new() }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.partial.extend(bytes);
        let last = self.partial.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let is_cut = str::from_utf8(last).is_err_and(|error| error.error_len().is_none());
        let rest = self.partial.split_off(self.partial.len() - if is_cut { last.len() } else { 0 });
        let whole = std::mem::replace(&mut self.partial, rest);
        if !whole.is_empty() {
            event("output", json!({ "category": self.category, "output": String::from_utf8_lossy(&whole) }));
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Reads a request's arguments, and names the one that is wrong.
pub trait Fields {
    fn optional<'j, T>(&'j self, name: &str, kind: &str, read: impl Fn(&'j Json) -> Option<T>) -> Result<Option<T>>;

    fn flag(&self, name: &str, default: bool) -> Result<bool> {
        Ok(self.optional(name, "true or false", Json::as_bool)?.unwrap_or(default))
    }

    fn optional_number(&self, name: &str) -> Result<Option<u32>> {
        self.optional(name, "a whole number", |value| value.as_u64()?.try_into().ok())
    }

    fn number(&self, name: &str) -> Result<u32> {
        self.optional_number(name)?.with_context(|| format!("`{name}` is missing"))
    }

    fn optional_text(&self, name: &str) -> Result<Option<&str>> {
        self.optional(name, "a string", Json::as_str)
    }

    fn text(&self, name: &str) -> Result<&str> {
        self.optional_text(name)?.with_context(|| format!("`{name}` is missing"))
    }

    fn texts(&self, name: &str) -> Result<Vec<&str>> {
        let read = self.optional(name, "a list of strings", |list| list.as_array()?.iter().map(Json::as_str).collect());
        read.map(Option::unwrap_or_default)
    }
}

impl Fields for Json {
    fn optional<'j, T>(&'j self, name: &str, kind: &str, read: impl Fn(&'j Json) -> Option<T>) -> Result<Option<T>> {
        let value = Some(&self[name]).filter(|value| !value.is_null());
        value.map(|value| read(value).with_context(|| format!("`{name}` must be {kind}"))).transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_recovers_after_each_kind_of_damage() {
        let good = "Content-Length: 2\r\n\r\n{}";
        for damage in ["Content-Length: 3\r\n\r\n{]]", "Content-Length: 1\r\n\r\n{}", "Length: x\r\n\r\n{}"] {
            let text = format!("{damage}{good}");
            let mut input = text.as_bytes();
            let results: Vec<_> = std::iter::from_fn(|| read_message(&mut input)).map(Result::ok).collect();
            assert_eq!(results, [None, Some(json!({}))], "{damage}");
        }
    }
}
