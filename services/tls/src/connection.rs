//! One end of a connection. `SslStream` reads and writes the transport, and passes whole records.

use crate::encoding::copy_out;
use crate::provider::{Groups, Randomness};
use crate::settings::{Proofs, SERVER, Settings};
use alloc::string::{String, ToString};
use alloc::{sync::Arc, vec::Vec};
use cilica_system::{Errno, Result};
use rustls::client::UnbufferedClientConnection;
use rustls::server::UnbufferedServerConnection;
use rustls::sign::CertifiedKey;
use rustls::unbuffered::{ConnectionState, EncodeError, EncodeTlsData, EncryptError, UnbufferedStatus, WriteTraffic};
use rustls::{CommonState, Error, PeerIncompatible, ServerConfig};

/// Linux's `EPIPE`: the peer has said that it will send no more.
pub const CLOSED: Errno = Errno(32);
/// The most that waits in either direction. A handshake message has at most 64 KiB, without its records' headers.
const MAX_PENDING: usize = 128 << 10;
const MAX_RECORD: usize = 16 << 10;
/// At least what a record adds to its content.
const RECORD_OVERHEAD: usize = 32;

enum End {
    Client(UnbufferedClientConnection),
    Server(UnbufferedServerConnection),
}

#[derive(Clone, Copy)]
enum Message<'a> {
    Data(&'a [u8]),
    CloseNotify,
}

/// What one call asks of rustls, and what has come of it.
#[derive(Default)]
struct Task<'a> {
    message: Option<Message<'a>>,
    plaintext: &'a mut [u8],
    received: usize,
    is_closed: bool,
}

pub struct Connection {
    end: End,
    proofs: Arc<Proofs>,
    /// The records of a handshake message that is not yet whole.
    incoming: Vec<u8>,
    outgoing: Vec<u8>,
    /// After one, nothing more is read or written.
    failure: Option<Error>,
    /// A server starts without P-384, since rustls would choose it whenever a client has it, at the cost of a second hello.
    /// Until it answers, it keeps what it needs to start again: settings with every group, and the client's records.
    second_try: Option<(Arc<ServerConfig>, Vec<u8>)>,
}

fn serve(config: Arc<ServerConfig>) -> Result<End> {
    UnbufferedServerConnection::new(config).map(End::Server).or(Err(Errno::INVALID))
}

impl Connection {
    pub fn new(settings: &Settings, identity: Option<Arc<CertifiedKey>>, random: &'static Randomness) -> Result<Self> {
        let proofs = settings.proofs(identity)?;
        let server = |groups| settings.server(proofs.clone(), random, groups);
        let (end, second_try) = match settings.has(SERVER) {
            true => (serve(server(Groups::Quick)?)?, Some((server(Groups::All)?, Vec::new()))),
            false => (End::Client(settings.client(proofs.clone(), random)?), None),
        };
        Ok(Self { end, proofs, incoming: Vec::new(), outgoing: Vec::new(), failure: None, second_try })
    }

    /// Says whether the handshake is over. There may be output either way, and after a failure.
    pub fn handshake(&mut self, records: &[u8]) -> Result<bool> {
        let outcome = self.advance_handshake(records);
        let Some((config, mut hello)) = self.second_try.take() else { return outcome };
        hello.extend_from_slice(records);
        if self.failure == Some(PeerIncompatible::NoKxGroupsInCommon.into()) {
            (self.end, self.failure, self.outgoing) = (serve(config)?, None, Vec::new());
            return self.advance_handshake(&hello);
        }
        self.second_try = Some((config, hello)).filter(|it| self.outgoing.is_empty() && it.1.len() <= MAX_PENDING);
        outcome
    }

    fn advance_handshake(&mut self, records: &[u8]) -> Result<bool> {
        self.incoming.extend_from_slice(records);
        let mut task = Task::default();
        self.run(&mut task)?;
        if task.is_closed && self.state().is_handshaking() {
            return Err(self.fail(problem("the peer ended the handshake")));
        }
        Ok(!self.state().is_handshaking())
    }

    /// Replaces a record with its data, if it has any, and gives the length of that.
    pub fn decrypt(&mut self, record: &mut [u8]) -> Result<usize> {
        self.incoming.extend_from_slice(record);
        let mut task = Task { plaintext: record, ..Task::default() };
        self.run(&mut task)?;
        if task.is_closed && task.received == 0 { Err(CLOSED) } else { Ok(task.received) }
    }

    /// Gives the length of the output.
    pub fn encrypt(&mut self, bytes: &[u8]) -> Result<usize> {
        let mut task = Task { message: Some(Message::Data(bytes)), ..Task::default() };
        self.run(&mut task)?;
        if task.message.is_some() {
            return Err(self.fail(problem("the connection is not open")));
        }
        Ok(self.outgoing.len())
    }

    pub fn shut_down(&mut self) -> Result<()> {
        self.run(&mut Task { message: Some(Message::CloseNotify), ..Task::default() })
    }

    /// Gives the length of the output, which stays here unless it all fits.
    pub fn take_output(&mut self, buffer: &mut [u8]) -> usize {
        let length = copy_out(&self.outgoing, buffer);
        if length <= buffer.len() {
            self.outgoing = Vec::new();
        }
        length
    }

    /// The overlay names these facts.
    pub fn describe(&self, fact: i32) -> Result<Vec<u8>> {
        let state = self.state();
        let number = |number: Option<u16>| number.map_or(Vec::new(), |number| number.to_be_bytes().into());
        Ok(match fact {
            0 => self.failure.as_ref().map_or(String::new(), Error::to_string).into(),
            1 => number(state.protocol_version().map(u16::from)),
            2 => number(state.negotiated_cipher_suite().map(|it| it.suite().into())),
            3 => state.alpn_protocol().unwrap_or_default().into(),
            4 => [self.proofs.is_presented().into()].into(),
            // Each follows its length. A peer's bytes could not be split by their own headers.
            5 => state.peer_certificates().unwrap_or_default().iter().fold(Vec::new(), |mut all, certificate| {
                all.extend((certificate.len() as u32).to_be_bytes());
                all.extend_from_slice(certificate);
                all
            }),
            _ => return Err(Errno::INVALID),
        })
    }

    fn state(&self) -> &CommonState {
        match &self.end {
            End::Client(end) => end,
            End::Server(end) => end,
        }
    }

    fn run(&mut self, task: &mut Task<'_>) -> Result<()> {
        if self.failure.is_some() {
            self.incoming = Vec::new();
            return Err(Errno::BAD_MESSAGE);
        }
        while self.advance(task).map_err(|error| self.fail(error))? {}
        if self.incoming.len().max(self.outgoing.len()) > MAX_PENDING {
            return Err(self.fail(problem("too much is waiting to be read or sent")));
        }
        // An idle connection holds no buffer.
        if self.incoming.is_empty() {
            self.incoming = Vec::new();
        }
        Ok(())
    }

    fn fail(&mut self, error: Error) -> Errno {
        // This collects the alert for the peer. rustls hands over what it has to send before it reads any further.
        while self.state().wants_write() && self.advance(&mut Task::default()) == Ok(true) {}
        (self.failure, self.incoming) = (Some(error), Vec::new());
        Errno::BAD_MESSAGE
    }

    /// Says whether there is more to do.
    fn advance(&mut self, task: &mut Task<'_>) -> core::result::Result<bool, Error> {
        let (discard, result) = match &mut self.end {
            End::Client(end) => task.follow(end.process_tls_records(&mut self.incoming), &mut self.outgoing),
            End::Server(end) => task.follow(end.process_tls_records(&mut self.incoming), &mut self.outgoing),
        };
        self.incoming.drain(..discard);
        result
    }
}

fn problem(text: &str) -> Error {
    Error::General(text.into())
}

impl Task<'_> {
    fn follow<Data>(
        &mut self,
        UnbufferedStatus { discard, state }: UnbufferedStatus<'_, '_, Data>,
        outgoing: &mut Vec<u8>,
    ) -> (usize, core::result::Result<bool, Error>) {
        let has_more = state.and_then(|state| {
            match state {
                ConnectionState::EncodeTlsData(records) => encode(records, outgoing)?,
                ConnectionState::TransmitTlsData(records) => records.done(),
                ConnectionState::ReadTraffic(mut records) => {
                    while let Some(record) = records.next_record() {
                        self.receive(record?.payload)?;
                    }
                }
                ConnectionState::WriteTraffic(writer) => {
                    return self.message.take().map_or(Ok(()), |it| send(writer, it, outgoing)).map(|()| false);
                }
                ConnectionState::PeerClosed => self.is_closed = true,
                ConnectionState::Closed => {
                    self.is_closed = true;
                    return Ok(false);
                }
                ConnectionState::BlockedHandshake => return Ok(false),
                _ => return Err(problem("early data is not supported")),
            }
            Ok(true)
        });
        (discard, has_more)
    }

    fn receive(&mut self, data: &[u8]) -> core::result::Result<(), Error> {
        let place = self.plaintext.get_mut(self.received..self.received + data.len());
        place.ok_or_else(|| problem("data came when none was expected"))?.copy_from_slice(data);
        self.received += data.len();
        Ok(())
    }
}

fn encode<Data>(mut records: EncodeTlsData<'_, Data>, outgoing: &mut Vec<u8>) -> core::result::Result<(), Error> {
    let start = outgoing.len();
    if let Err(EncodeError::InsufficientSize(lack)) = records.encode(&mut []) {
        outgoing.resize(start + lack.required_size, 0);
        records.encode(&mut outgoing[start..]).map_err(|_| Error::EncryptError)?;
    }
    Ok(())
}

fn send<Data>(
    mut writer: WriteTraffic<'_, Data>,
    message: Message<'_>,
    outgoing: &mut Vec<u8>,
) -> core::result::Result<(), Error> {
    let length = if let Message::Data(bytes) = message { bytes.len() } else { 0 };
    // The spare records are for key updates and alerts.
    let (start, room) = (outgoing.len(), length + (length / MAX_RECORD + 4) * RECORD_OVERHEAD);
    outgoing.resize(start + room, 0);
    let written: core::result::Result<_, EncryptError> = match message {
        Message::Data(bytes) => writer.encrypt(bytes, &mut outgoing[start..]),
        Message::CloseNotify => writer.queue_close_notify(&mut outgoing[start..]),
    };
    outgoing.truncate(start + written.as_ref().map_or(0, |count| *count));
    written.map(drop).or(Err(Error::EncryptError))
}
