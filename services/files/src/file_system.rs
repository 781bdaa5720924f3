//! What the service asks of a file system.

use cilica_system::{Errno, Result};

/// A file, a directory or a symbolic link. Its number is the file system's own choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Node(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Directory,
    /// Its contents are its target.
    Link,
}

/// In .NET's ticks of 100 nanoseconds, since 1970 began in UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub i64);

impl Time {
    pub const TICKS_PER_SECOND: i64 = 10_000_000;
    pub const NANOSECONDS_PER_TICK: i64 = 100;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    pub kind: Kind,
    /// The low twelve bits of a Unix mode.
    pub permissions: u16,
    pub length: u64,
    pub created: Time,
    pub modified: Time,
    pub accessed: Time,
}

impl Status {
    /// That of a node that is made now, under the usual mask of 022.
    pub fn new(kind: Kind, now: Time) -> Self {
        let permissions = match kind {
            Kind::File => 0o644,
            Kind::Directory => 0o755,
            Kind::Link => 0o777,
        };
        Self { kind, permissions, length: 0, created: now, modified: now, accessed: now }
    }
}

/// In bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Space {
    pub total: u64,
    pub free: u64,
}

/// A tree of nodes, each with at most one name. The service calls it under a lock.
///
/// The service has checked the kinds of the nodes that it passes, and that a name is one part of a path.
pub trait FileSystem: Send {
    /// As Linux names it, such as `vfat`.
    fn format(&self) -> &'static str;

    fn root(&self) -> Node;

    /// An operation of the program's begins. Nodes that are not retained may be forgotten, and get other numbers.
    fn begin(&mut self, now: Time);

    fn lookup(&mut self, directory: Node, name: &str) -> Result<Option<Node>>;

    fn list(&mut self, directory: Node, each: &mut dyn FnMut(&str, Kind) -> Result<()>) -> Result<()>;

    fn status(&mut self, node: Node) -> Result<Status>;

    /// Stores what it can of the permissions and the times.
    fn set_status(&mut self, node: Node, status: Status) -> Result<()>;

    /// Makes a node that has no name yet, and is retained once.
    fn create(&mut self, kind: Kind) -> Result<Node>;

    /// Gives a node this name in place of its own. A node that had the name loses it in the same step: it is a file if
    /// `node` is, and otherwise an empty directory.
    fn link(&mut self, node: Node, directory: Node, name: &str) -> Result<()>;

    /// Takes the name of a file or of an empty directory.
    fn unlink(&mut self, node: Node) -> Result<()>;

    /// Keeps a node and its contents, even when it has no name.
    fn retain(&mut self, node: Node);

    fn release(&mut self, node: Node);

    /// Fills the buffer, unless the file ends first.
    fn read(&mut self, node: Node, offset: u64, buffer: &mut [u8]) -> Result<usize>;

    /// A gap before `offset` reads as zeros.
    fn write(&mut self, node: Node, offset: u64, bytes: &[u8]) -> Result<()>;

    fn set_length(&mut self, node: Node, length: u64) -> Result<()>;

    fn space(&mut self) -> Result<Space>;

    /// Returns once every change so far would survive a power cut.
    fn sync(&mut self) -> Result<()> {
        Ok(())
    }

    /// As [`FileSystem::sync`], when no change is expected soon.
    fn rest(&mut self) -> Result<()> {
        self.sync()
    }

    /// When the last change reached the disk, if it keeps that. A machine with no clock starts from it.
    fn last_time(&mut self) -> Option<Time> {
        None
    }

    /// Makes the present time the [last](FileSystem::last_time), with no other change.
    fn store_time(&mut self) -> Result<()> {
        Ok(())
    }
}

/// Stands for a disk that could not be mounted. It is empty, and every change fails with this error, so that a program
/// does not take RAM for its disk.
pub struct Unusable(pub Errno);

impl FileSystem for Unusable {
    fn format(&self) -> &'static str {
        "unknown"
    }

    fn root(&self) -> Node {
        Node(1)
    }

    fn begin(&mut self, _: Time) {}

    fn lookup(&mut self, _: Node, _: &str) -> Result<Option<Node>> {
        Ok(None)
    }

    fn list(&mut self, _: Node, _: &mut dyn FnMut(&str, Kind) -> Result<()>) -> Result<()> {
        Err(self.0)
    }

    fn status(&mut self, _: Node) -> Result<Status> {
        Ok(Status::new(Kind::Directory, Time(0)))
    }

    fn set_status(&mut self, _: Node, _: Status) -> Result<()> {
        Err(self.0)
    }

    fn create(&mut self, _: Kind) -> Result<Node> {
        Err(self.0)
    }

    fn link(&mut self, _: Node, _: Node, _: &str) -> Result<()> {
        Err(self.0)
    }

    fn unlink(&mut self, _: Node) -> Result<()> {
        Err(self.0)
    }

    fn retain(&mut self, _: Node) {}

    fn release(&mut self, _: Node) {}

    fn read(&mut self, _: Node, _: u64, _: &mut [u8]) -> Result<usize> {
        Err(self.0)
    }

    fn write(&mut self, _: Node, _: u64, _: &[u8]) -> Result<()> {
        Err(self.0)
    }

    fn set_length(&mut self, _: Node, _: u64) -> Result<()> {
        Err(self.0)
    }

    fn space(&mut self) -> Result<Space> {
        Err(self.0)
    }
}
