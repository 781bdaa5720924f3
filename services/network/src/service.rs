//! The host functions, how they wait, and the loop that serves the device and the timers.

use crate::calls::flags;
use crate::options::{SocketOption, SocketOption::*};
use crate::sockets::ready;
use crate::stack::Stack;
use crate::{MAX_FRAME, MILLISECOND, NetworkDevice, SECOND, Settings, address};
use alloc::{format, string::String};
use cilica_system::{Errno, Mutex, Result, System, Waiters, host_functions};
use core::cell::Cell;
use core::fmt::Write;
use core::net::IpAddr;
use runtime_core::{Error, Runtime, Stream};

/// How long the connections of a program that has ended get to deliver what it wrote.
const LAST_DELIVERY: u64 = 2 * SECOND;

/// One program's sockets.
pub struct Network<'a> {
    system: &'a System<'a>,
    shared: Mutex<'a, Shared<'a>>,
}

struct Shared<'a> {
    stack: Stack<'a>,
    /// The thread in [`Network::run`], and when it will wake by itself.
    runner: Waiters,
    wakes_at: u64,
    stop_at: Option<u64>,
}

/// How a call ends for now.
enum Step<T> {
    Done(T),
    /// Its thread is among the waiters of something. It sleeps for at most this long, and is made again.
    Sleep(Option<u64>),
}

/// What remains of `timeout` since a call was first made. `since` is zero the first time.
fn remaining(since: &Cell<u64>, timeout: u64, now: u64) -> Option<u64> {
    if since.get() == 0 {
        since.set(now.max(1));
    }
    (since.get() + timeout).checked_sub(now).filter(|&left| left > 0 && timeout > 0)
}

/// Gives the length that the buffer needs.
fn copy_text(text: &str, buffer: &mut [u8]) -> usize {
    buffer.iter_mut().zip(text.bytes()).for_each(|(place, byte)| *place = byte);
    text.len()
}

impl<'a> Network<'a> {
    /// With no device there is loopback alone.
    pub fn new(system: &'a System<'a>, settings: Settings, device: Option<&'a mut dyn NetworkDevice>) -> Self {
        let stack = Stack::new(system, settings, device);
        Self { system, shared: system.mutex(Shared { stack, runner: Waiters::default(), wakes_at: 0, stop_at: None }) }
    }

    /// Serves the device and the timers until after [`Network::close`]. It needs a thread of its own.
    ///
    /// `wait` parks for at most so many nanoseconds, and also returns when the device raises its interrupt. `set_date` gets
    /// the nanoseconds since 1970 that a time server gave.
    pub fn run(&self, mut wait: impl FnMut(Option<u64>), mut set_date: impl FnMut(u64)) {
        let (platform, mut frame) = (self.system.platform(), [0; MAX_FRAME]);
        loop {
            let mut guard = self.shared.lock();
            let Shared { stack, runner, wakes_at, stop_at } = &mut *guard;
            stack.now = platform.monotonic_ns();
            let has_more = stack.poll(&mut frame);
            stack.settle();
            if stop_at.is_some_and(|at| stack.now >= at || !stack.streams.is_sending_out()) {
                return stack.abort_connections();
            }
            *wakes_at = stack.due_at().into_iter().chain(*stop_at).min().unwrap_or(u64::MAX);
            let timeout = (*wakes_at != u64::MAX).then(|| wakes_at.saturating_sub(stack.now));
            let (notices, date) = (core::mem::take(&mut stack.notices), stack.sntp.date.take());
            runner.add(self.system);
            drop(guard);
            // Either of these may use up a wake-up, so the stack is looked at again after them.
            let has_more = has_more || !notices.is_empty() || date.is_some();
            notices.iter().for_each(|line| platform.write(Stream::Error, format!("{line}\n").as_bytes()));
            date.map(&mut set_date);
            // Under a flood, the pause leaves the program some of the core.
            if has_more { _ = self.system.sleep(Some(MILLISECOND / 20)) } else { wait(timeout) }
        }
    }

    /// Closes every socket, once the program has ended. [`Network::run`] returns when the peers have had what the program
    /// wrote, or after two seconds.
    pub fn close(&self) {
        self.with(|stack| stack.sockets.descriptors().into_iter().for_each(|descriptor| _ = stack.close(descriptor)));
        let shared = &mut *self.shared.lock();
        shared.stop_at.get_or_insert(shared.stack.now + LAST_DELIVERY);
        shared.runner.wake(self.system);
    }

    pub(crate) fn with<T>(&self, work: impl FnOnce(&mut Stack<'a>) -> T) -> T {
        let shared = &mut *self.shared.lock();
        shared.stack.now = self.system.platform().monotonic_ns();
        let result = work(&mut shared.stack);
        self.finish(shared);
        result
    }

    fn finish(&self, shared: &mut Shared) {
        shared.stack.settle();
        if let Some(due) = shared.stack.due_at().filter(|&due| due < shared.wakes_at) {
            shared.wakes_at = due;
            shared.runner.wake(self.system);
        }
    }

    fn step<T>(&self, work: impl FnOnce(&mut Stack<'a>) -> Result<Step<T>>) -> Result<T> {
        match self.with(work)? {
            Step::Done(result) => Ok(result),
            Step::Sleep(timeout) => Err(self.system.sleep(timeout)),
        }
    }

    /// Makes a call that may block. It fails with [`Errno::WOULD_BLOCK`] once the socket's `timeout` has passed.
    fn blocking<T>(
        &self,
        (descriptor, flags): (i32, i32),
        (timeout, since): (SocketOption, &Cell<u64>),
        call: impl FnOnce(&mut Stack<'a>) -> Result<T>,
    ) -> Result<T> {
        self.step(|stack| match call(stack) {
            Err(Errno::WOULD_BLOCK) if flags & flags::DONT_WAIT == 0 => {
                self.wait_for(stack, descriptor, timeout, since).map(Step::Sleep)
            }
            result => result.map(Step::Done),
        })
    }

    fn wait_for(
        &self,
        stack: &mut Stack,
        descriptor: i32,
        timeout: SocketOption,
        since: &Cell<u64>,
    ) -> Result<Option<u64>> {
        let socket = stack.sockets.get(descriptor)?;
        let left = match socket.options[timeout] as u64 * MILLISECOND {
            _ if socket.options.is_on(NonBlocking) => return Err(Errno::WOULD_BLOCK),
            0 => None,
            timeout => Some(remaining(since, timeout, stack.now).ok_or(Errno::WOULD_BLOCK)?),
        };
        socket.waiters.add(self.system);
        Ok(left)
    }

    /// Makes a call once the link has its address, if that is still expected and the call needs it.
    fn when_configured<A, T>(
        &self,
        decode: impl FnOnce(&mut Stack<'a>) -> Result<(A, Option<IpAddr>)>,
        call: impl FnOnce(&mut Stack<'a>, A) -> Result<T>,
    ) -> Result<T> {
        self.step(|stack| {
            let (argument, address) = decode(stack)?;
            let Some(patience) = stack.patience_for(address) else { return call(stack, argument).map(Step::Done) };
            stack.change_waiters.add(self.system);
            Ok(Step::Sleep(Some(patience)))
        })
    }

    /// Each entry is a descriptor, then the events that are wanted, with those that are ready in the upper half.
    fn poll(&self, entries: &mut [[i32; 2]], milliseconds: i32, since: &Cell<u64>) -> Result<usize> {
        self.step(|stack| {
            let mut count = 0;
            for [descriptor, events] in entries.iter_mut() {
                let wanted = *events & 0xFFFF;
                let ready = stack
                    .readiness(*descriptor)
                    .map_or(ready::INVALID, |it| it & (wanted | ready::ERROR | ready::HUNG_UP));
                *events = wanted | ready << 16;
                count += usize::from(ready != 0);
            }
            let left = u64::try_from(milliseconds).ok().map(|it| remaining(since, it * MILLISECOND, stack.now));
            if count > 0 || left == Some(None) {
                return Ok(Step::Done(count));
            }
            entries.iter().try_for_each(|entry| stack.sockets.get(entry[0]).map(|it| it.waiters.add(self.system)))?;
            Ok(Step::Sleep(left.flatten()))
        })
    }

    /// A socket that lingers stays until its peer has had everything, or the time is up.
    fn close_socket(&self, descriptor: i32, since: &Cell<u64>) -> Result<()> {
        self.step(|stack| {
            let (options, now) = (stack.sockets.get(descriptor)?.options, stack.now);
            let time = (options[Lingers] * options[LingerSeconds]) as u64 * SECOND;
            match remaining(since, time, now)
                .filter(|_| stack.connection_of(descriptor).is_ok_and(|it| it.is_some_and(|it| it.is_sending())))
            {
                Some(left) => Ok(Step::Sleep(Some(left.min(10 * MILLISECOND)))),
                None => stack.close(descriptor).map(Step::Done),
            }
        })
    }

    /// Writes the name and then the addresses, with spaces between.
    fn finish_lookup(&self, port: u16, buffer: &mut [u8]) -> Result<usize> {
        self.step(|stack| match stack.finish_lookup(port) {
            Err(Errno::WOULD_BLOCK) => {
                stack.lookups.get_mut(&port).into_iter().for_each(|lookup| lookup.waiters.add(self.system));
                Ok(Step::Sleep(None))
            }
            result => result.map(|mut answer| {
                let room = buffer.len().saturating_sub(answer.name.len()) / 46;
                answer.addresses.iter().take(room).for_each(|address| _ = write!(answer.name, " {address}"));
                Step::Done(copy_text(&answer.name, buffer))
            }),
        })
    }

    fn await_change(&self, seen: u64) -> Result<u64> {
        self.step(|stack| {
            if stack.changes != seen {
                return Ok(Step::Done(stack.changes));
            }
            stack.change_waiters.add(self.system);
            Ok(Step::Sleep(None))
        })
    }

    pub fn add_to<'r>(&'r self, runtime: &mut Runtime<'r>) -> core::result::Result<(), Error> {
        let option = |number: i32| SocketOption::from_number(number as usize);
        let with_host = |address: core::net::SocketAddr| (address, Some(address.ip()));
        host_functions! { runtime, "cilica.network", self.system;
            open(protocol: i32, is_v6: bool) => self.with(|stack| stack.open(protocol, is_v6));
            close(socket: i32, since: &Cell<u64>) => self.close_socket(socket, since);
            describe(socket: i32) => self.with(|stack| stack.describe(socket));
            bind(socket: i32, address: &[u8]) => self.when_configured(
                |stack| stack.decode(socket, address).map(with_host),
                |stack, address| stack.bind(socket, address),
            );
            listen(socket: i32, backlog: i32) => self.with(|stack| stack.listen(socket, backlog));
            accept(socket: i32, peer: &mut [u8], since: &Cell<u64>) => {
                self.blocking((socket, 0), (ReceiveTimeout, since), |stack| stack.accept(socket, peer))
            };
            connect(socket: i32, peer: &[u8]) => self.when_configured(
                |stack| stack.decode_peer(socket, peer).map(with_host),
                |stack, peer| stack.connect(socket, peer),
            );
            finish_connecting(socket: i32, since: &Cell<u64>) => {
                self.blocking((socket, 0), (SendTimeout, since), |stack| stack.finish_connecting(socket))
            };
            disconnect(socket: i32) => self.with(|stack| stack.disconnect(socket));
            shut(socket: i32, is_read: bool, is_write: bool) => self.with(|stack| stack.shut(socket, is_read, is_write));
            name(socket: i32, is_peers: bool, buffer: &mut [u8]) => self.with(|stack| stack.name(socket, is_peers, buffer));
            send(socket: i32, bytes: &[u8], flags: i32, since: &Cell<u64>) => {
                self.blocking((socket, flags), (SendTimeout, since), |stack| stack.send(socket, bytes, flags, None))
            };
            send_to(socket: i32, bytes: &[u8], to: &[u8]) => self.when_configured(
                |stack| stack.decode_peer(socket, to).map(with_host),
                |stack, to| stack.send(socket, bytes, 0, Some(to)),
            );
            receive(socket: i32, buffer: &mut [u8], flags: i32, since: &Cell<u64>) => {
                let receive = |stack: &mut Stack| stack.receive(socket, buffer, flags, &mut [], &mut []);
                self.blocking((socket, flags), (ReceiveTimeout, since), receive)
            };
            receive_from(socket: i32, buffer: &mut [u8], flags: i32, addresses: &mut [u8], receipt: &mut [i32], since: &Cell<u64>) => {
                let receive = |stack: &mut Stack| stack.receive(socket, buffer, flags, addresses, receipt);
                self.blocking((socket, flags), (ReceiveTimeout, since), receive)
            };
            available(socket: i32) => self.with(|stack| stack.available(socket));
            take_error(socket: i32) => self.with(|stack| stack.take_error(socket));
            option(socket: i32, number: i32) => self.with(|stack| stack.option(socket, option(number)?));
            set_option(socket: i32, number: i32, value: i32) => {
                self.with(|stack| stack.set_option(socket, option(number)?, value))
            };
            set_membership(socket: i32, group: &[u8], is_member: bool) => self.with(|stack| {
                stack.set_membership(socket, address::decode(group, group.len() > 16)?.ip(), is_member)
            });
            poll(entries: &mut [i32], milliseconds: i32, since: &Cell<u64>) => {
                self.poll(entries.as_chunks_mut().0, milliseconds, since)
            };
            open_event_port() => self.with(|stack| stack.sockets.open_event_port());
            register(socket: i32, port: i32, word: u64) => self.with(|stack| stack.register(socket, port as usize, word));
            await_events(port: i32, pairs: &mut [u64]) => {
                let count = self.shared.lock().stack.sockets.take_events(port as usize, pairs.as_chunks_mut().0);
                count.and_then(|count| if count > 0 { Ok(count) } else { Err(self.system.sleep(None)) })
            };
            start_lookup(name: &str, is_v6: bool) => {
                self.when_configured(|_| Ok(((), None)), |stack, ()| stack.start_lookup(name, is_v6).map(u32::from))
            };
            finish_lookup(port: u16, buffer: &mut [u8]) => self.finish_lookup(port, buffer);
            interfaces(buffer: &mut [u8]) => copy_text(&self.with(describe_interfaces), buffer);
            await_change(seen: u64) => self.await_change(seen);
        }
    }
}

/// Lines of a key and a value. Each interface starts at its name.
fn describe_interfaces(stack: &mut Stack) -> String {
    let mut text = String::new();
    let mut line = |key: &str, value: &dyn core::fmt::Display| _ = writeln!(text, "{key} {value}");
    let traffic = |sent: crate::link::Traffic, received: crate::link::Traffic| {
        format!("{} {} {} {}", sent.packets, sent.bytes, received.packets, received.bytes)
    };
    let name_servers = stack.name_servers().to_vec();
    line("name", &"lo");
    line("up", &true);
    line("mac", &"00-00-00-00-00-00");
    ["127.0.0.1/8", "::1/128"].iter().for_each(|address| line("address", address));
    line("traffic", &traffic(stack.ip.looped_traffic, stack.ip.looped_traffic));
    name_servers.iter().for_each(|server| line("dns", server));
    if let Some(link) = &mut stack.ip.link {
        line("name", &"eth0");
        line("up", &link.port.is_up);
        line("mac", &link.port.mac);
        link.addresses().iter().for_each(|address| line("address", address));
        line("traffic", &traffic(link.port.sent, link.port.received));
        name_servers.iter().for_each(|server| line("dns", server));
        link.gateways().iter().for_each(|gateway| line("gateway", gateway));
        link.lease.server.iter().for_each(|server| line("dhcp", server));
    }
    text
}
