//! A network that a test plays, at the far end of the guest's cable: a router, with servers behind it.
//!
//! Nothing happens on it unless the test is inside one of its calls. No frame leaves this process.

mod cable;
pub mod frames;
pub mod garbage;
pub mod servers;

use super::PATIENCE;
use anyhow::{Result, ensure};
use cable::Cable;
use cilica_launch::qemu::Run;
use servers::Servers;
use smoltcp::iface::{Config, Interface, SocketSet};
use smoltcp::socket::tcp::{CongestionControl, Socket, SocketBuffer};
use smoltcp::wire::{EthernetAddress, IpCidr};
use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

pub const ROUTER_MAC: EthernetAddress = EthernetAddress([2, 0, 0, 0, 0, 1]);
/// QEMU's choice.
pub const GUEST_MAC: EthernetAddress = EthernetAddress([0x52, 0x54, 0, 0x12, 0x34, 0x56]);
pub const ROUTER: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 1);
pub const GUEST: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 77);

/// How much faster the router's clock runs, so that its own retransmissions do not hold a test up.
const HASTE: u32 = 5;
const WINDOW: usize = 64 << 10;

pub struct Played {
    pub cable: Cable,
    pub servers: Servers,
    interface: Interface,
    sockets: SocketSet<'static>,
    start: Instant,
    next_port: u16,
}

impl Played {
    pub fn plug_into(run: &mut Run) -> Result<Self> {
        let mut cable = Cable::plug_into(run)?;
        let mut interface = Interface::new(Config::new(ROUTER_MAC.into()), &mut cable, smoltcp::time::Instant::ZERO);
        interface.update_ip_addrs(|addresses| addresses.extend([IpCidr::new(ROUTER.into(), 24)]));
        let (servers, sockets) = (Servers::default(), SocketSet::new(Vec::new()));
        Ok(Self { cable, servers, interface, sockets, start: Instant::now(), next_port: 20_000 })
    }

    /// Waits a moment for the guest's frames, and answers them.
    pub fn step(&mut self) -> Result<()> {
        for frame in self.cable.collect(Duration::from_millis(2))? {
            match frames::Datagram::parse(&frame) {
                Some(request) => self.servers.answer(request).into_iter().for_each(|it| self.cable.send(it.frame())),
                None => self.cable.for_router.push_back(frame),
            }
        }
        let now = smoltcp::time::Instant::ZERO + (self.start.elapsed() * HASTE).into();
        self.interface.poll(now, &mut self.cable, &mut self.sockets);
        self.cable.flush()
    }

    pub fn play_until(&mut self, what: &str, mut is_done: impl FnMut(&mut Self) -> Result<bool>) -> Result<()> {
        let start = Instant::now();
        while !is_done(self)? {
            ensure!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
            self.step()?;
        }
        Ok(())
    }

    /// Connects to a port of the guest, sends all of `request`, closes that half, and gives all that comes back.
    pub fn exchange(&mut self, port: u16, request: &[u8]) -> Result<Vec<u8>> {
        self.exchange_while(port, request, |_| Ok(()))
    }

    /// The same, and tells `watch` at each step how much has come back.
    pub fn exchange_while(
        &mut self,
        port: u16,
        mut request: &[u8],
        mut watch: impl FnMut(usize) -> Result<()>,
    ) -> Result<Vec<u8>> {
        let mut socket = Socket::new(SocketBuffer::new(vec![0; WINDOW]), SocketBuffer::new(vec![0; WINDOW]));
        socket.set_congestion_control(CongestionControl::None);
        socket.set_ack_delay(None);
        socket.set_nagle_enabled(false);
        self.next_port += 1;
        socket.connect(self.interface.context(), (GUEST, port), self.next_port)?;
        let (handle, mut reply, mut last_progress) = (self.sockets.add(socket), Vec::new(), Instant::now());
        loop {
            self.step()?;
            let socket = self.sockets.get_mut::<Socket>(handle);
            if socket.may_send() {
                request = &request[socket.send_slice(request)?..];
                if request.is_empty() {
                    socket.close();
                }
            }
            while socket.can_recv() {
                socket.recv(|bytes| (bytes.len(), reply.extend_from_slice(bytes)))?;
                last_progress = Instant::now();
            }
            if socket.recv_slice(&mut []) == Err(smoltcp::socket::tcp::RecvError::Finished) {
                return Ok(reply);
            }
            ensure!(socket.is_open(), "the guest reset the connection to port {port}, after {} bytes", reply.len());
            ensure!(last_progress.elapsed() < PATIENCE, "port {port} fell silent after {} bytes", reply.len());
            watch(reply.len())?;
        }
    }
}
