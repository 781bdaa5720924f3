//! Asks the board's runtime one thing at a time, and passes on the program's output meanwhile.

use crate::console::{Console, Link, Waited};
use crate::deploy::CLOSED;
use anyhow::{Context, Result, anyhow, bail, ensure};
use cilica_debug::{Encoded, List, MAX_MESSAGE, Request, SUCCEEDED, Writer};
use cilica_wire::{Message, Received};
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

const ATTEMPTS: u32 = 30;
/// The largest frame takes 0.4 s on the line.
const TIMEOUT: Duration = Duration::from_secs(1);
const DAMAGED: &str = "the board's reply makes no sense";

pub struct Board {
    link: Link,
    pub console: Console<'static>,
    id: u32,
    /// The board has said that there is something to ask about.
    pub has_news: bool,
    pub asked_at: Instant,
    /// The program's, once it has ended.
    pub status: Option<i32>,
}

impl Board {
    pub fn new(link: Link, console: Console<'static>) -> Self {
        // A late reply to an earlier debugger must not pass for one of ours.
        let id = RandomState::new().hash_one(()) as u32;
        Self { link, console, id, has_news: false, asked_at: Instant::now(), status: None }
    }

    pub fn send(&self, message: Message) {
        self.link.sender.send(message);
    }

    /// Listens until there is news or the program ends, or else for that long.
    pub fn listen(&mut self, time: Duration) -> Result<()> {
        self.wait(time, false).map(drop)
    }

    /// Gives the reply to the latest request, if that is wanted and comes in time.
    fn wait(&mut self, time: Duration, wants_reply: bool) -> Result<Option<Result<Vec<u8>>>> {
        let sender = self.link.sender.clone();
        let waited = self.link.wait(Some(Instant::now() + time), |received| {
            match received {
                Received::Message(Message::Done { id, bytes }) if id == self.id => {
                    return Ok(Some(Some(Ok(bytes.into()))));
                }
                Received::Message(Message::Failed { id, reason }) if id == self.id => {
                    return Ok(Some(Some(Err(anyhow!("the board refused: {}", String::from_utf8_lossy(reason))))));
                }
                Received::Message(Message::Garbled {}) => return Ok(Some(None)),
                Received::Message(Message::DebugEvent {}) => self.has_news = true,
                _ => self.status = self.status.or(self.console.handle(received, &sender)?),
            }
            Ok((self.status.is_some() || self.has_news && !wants_reply).then_some(None))
        });
        match waited? {
            Waited::Got(reply) => Ok(reply),
            Waited::TimedOut => Ok(None),
            Waited::Closed => bail!(CLOSED),
        }
    }

    /// Repeats a request of the kernel's until it is answered, which the board makes harmless.
    pub fn exchange<'m>(&mut self, message: impl Fn(u32) -> Message<'m>) -> Result<Vec<u8>> {
        self.id = self.id.wrapping_add(1);
        for _ in 0..ATTEMPTS {
            ensure!(self.status.is_none(), "the program has ended");
            self.asked_at = Instant::now();
            self.send(message(self.id));
            if let Some(reply) = self.wait(TIMEOUT, true)? {
                return reply;
            }
        }
        bail!("the board has stopped answering")
    }

    /// The bytes of the result.
    pub fn ask(&mut self, request: Request<'_>) -> Result<Vec<u8>> {
        let request = encode([request]).context("the request is too long for the board")?;
        match self.exchange(|id| Message::Debug { id, request: &request })?.split_first() {
            Some((&SUCCEEDED, result)) => Ok(result.into()),
            refusal => bail!("{}", refusal.map_or(DAMAGED.into(), |(_, reason)| String::from_utf8_lossy(reason))),
        }
    }

    pub fn ask_for<T: for<'a> Encoded<'a>>(&mut self, request: Request<'_>) -> Result<T> {
        decode(&self.ask(request)?)
    }

    /// A whole list. `request` asks for it from an index on, and `read` takes one reply.
    pub fn ask_for_all<T>(
        &mut self,
        request: impl Fn(u32) -> Request<'static>,
        read: impl Fn(&[u8]) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        loop {
            let reply = self.ask(request(all.len() as u32))?;
            all.extend(read(&reply)?);
            // No item takes more than about half of a reply.
            if reply.len() < MAX_MESSAGE / 4 {
                return Ok(all);
            }
        }
    }
}

/// `None` if they do not fit in a message.
pub fn encode<'a, T: Encoded<'a>>(items: impl IntoIterator<Item = T>) -> Option<Vec<u8>> {
    let mut buffer = [0; MAX_MESSAGE];
    let mut out = Writer::new(&mut buffer);
    items.into_iter().try_for_each(|item| out.push(&item))?;
    Some(out.bytes().into())
}

pub fn decode<'a, T: Encoded<'a>>(mut bytes: &'a [u8]) -> Result<T> {
    T::read(&mut bytes).context(DAMAGED)
}

pub fn list<'a, T: Encoded<'a>>(bytes: &'a [u8]) -> Result<List<'a, T>> {
    List::new(bytes).context(DAMAGED)
}
