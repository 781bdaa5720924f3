//! The frames between the guest and the played network, and what a bad line does to them.

use crate::network::PATIENCE;
use anyhow::{Context, Result, bail};
use cilica_launch::qemu::Run;
use smoltcp::phy::{self, DeviceCapabilities, Medium};
use smoltcp::time::Instant;
use std::collections::VecDeque;
use std::io::{self, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

type Frame = Vec<u8>;

/// One direction.
#[derive(Default)]
pub struct Lane {
    /// With this, a tenth of the frames are lost, repeated or overtaken, in equal parts.
    pub faults: Option<fastrand::Rng>,
    /// How many met each of those fates.
    pub fault_counts: [usize; 3],
    /// Each with the number of frames that are yet to pass it.
    late: Vec<(usize, Frame)>,
    delivered: Vec<Frame>,
}

impl Lane {
    fn carry(&mut self, frame: Frame) {
        let fate = self.faults.as_mut().map(|random| (random.usize(..30), random.usize(1..=4)));
        match fate {
            Some((0, _)) => {}
            Some((1, _)) => self.delivered.extend([frame.clone(), frame]),
            Some((2, places)) => self.late.push((places + 1, frame)),
            _ => self.delivered.push(frame),
        }
        if let Some(count) = fate.and_then(|(fate, _)| self.fault_counts.get_mut(fate)) {
            *count += 1;
        }
        self.late.iter_mut().for_each(|(places, _)| *places -= 1);
        self.delivered.extend(self.late.extract_if(.., |(places, _)| *places == 0).map(|(_, frame)| frame));
    }
}

pub struct Cable {
    stream: UnixStream,
    arrivals: Receiver<Frame>,
    pub to_guest: Lane,
    pub from_guest: Lane,
    /// With this, the frames that the guest sends are kept.
    pub tap: Option<Vec<Frame>>,
    pub(super) for_router: VecDeque<Frame>,
}

impl Cable {
    pub(super) fn plug_into(run: &mut Run) -> Result<Self> {
        let (stream, theirs) = UnixStream::pair()?;
        run.machine.network.cable = Some(Arc::new(theirs));
        stream.set_write_timeout(Some(PATIENCE))?;
        let (mut reader, (sender, arrivals)) = (BufReader::new(stream.try_clone()?), mpsc::channel());
        std::thread::spawn(move || {
            std::iter::from_fn(|| read_frame(&mut reader).ok()).try_for_each(|frame| sender.send(frame))
        });
        let (to_guest, from_guest, tap, for_router) = Default::default();
        Ok(Self { stream, arrivals, to_guest, from_guest, tap, for_router })
    }

    /// The frame leaves with the network's next step.
    pub fn send(&mut self, frame: Frame) {
        self.to_guest.carry(frame);
    }

    pub(super) fn collect(&mut self, timeout: Duration) -> Result<Vec<Frame>> {
        let first = match self.arrivals.recv_timeout(timeout) {
            Err(RecvTimeoutError::Disconnected) => bail!("the guest has gone"),
            first => first.ok(),
        };
        for frame in first.into_iter().chain(self.arrivals.try_iter()) {
            self.tap.iter_mut().for_each(|tap| tap.push(frame.clone()));
            self.from_guest.carry(frame);
        }
        Ok(std::mem::take(&mut self.from_guest.delivered))
    }

    /// QEMU reads only while the guest has room, so no frame is lost here.
    pub(super) fn flush(&mut self) -> Result<()> {
        let mut write =
            |frame: Frame| self.stream.write_all(&[&(frame.len() as u32).to_be_bytes(), &frame[..]].concat());
        self.to_guest.delivered.drain(..).try_for_each(&mut write).context("the guest takes no more frames")
    }
}

fn read_frame(reader: &mut impl Read) -> io::Result<Frame> {
    let mut length = [0; 4];
    reader.read_exact(&mut length)?;
    let mut frame = vec![0; u32::from_be_bytes(length) as usize];
    reader.read_exact(&mut frame).map(|()| frame)
}

pub struct Received(Frame);

impl phy::RxToken for Received {
    fn consume<R, F: FnOnce(&[u8]) -> R>(self, read: F) -> R {
        read(&self.0)
    }
}

impl phy::TxToken for &mut Lane {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, length: usize, write: F) -> R {
        let mut frame = vec![0; length];
        let result = write(&mut frame);
        self.carry(frame);
        result
    }
}

impl phy::Device for Cable {
    type RxToken<'a> = Received;
    type TxToken<'a> = &'a mut Lane;

    fn receive(&mut self, _: Instant) -> Option<(Received, &mut Lane)> {
        Some((Received(self.for_router.pop_front()?), &mut self.to_guest))
    }

    fn transmit(&mut self, _: Instant) -> Option<&mut Lane> {
        Some(&mut self.to_guest)
    }

    fn capabilities(&self) -> DeviceCapabilities {
        let mut capabilities = DeviceCapabilities::default();
        (capabilities.medium, capabilities.max_transmission_unit) = (Medium::Ethernet, 1514);
        capabilities
    }
}
