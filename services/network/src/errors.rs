//! Linux's error numbers for sockets.

use cilica_system::Errno;

pub const BROKEN_PIPE: Errno = Errno(32);
pub const NO_DATA: Errno = Errno(61);
pub const NOT_A_SOCKET: Errno = Errno(88);
pub const DESTINATION_REQUIRED: Errno = Errno(89);
pub const MESSAGE_TOO_LONG: Errno = Errno(90);
pub const UNKNOWN_OPTION: Errno = Errno(92);
pub const UNKNOWN_PROTOCOL: Errno = Errno(93);
pub const WRONG_FAMILY: Errno = Errno(97);
pub const ADDRESS_IN_USE: Errno = Errno(98);
pub const ADDRESS_NOT_AVAILABLE: Errno = Errno(99);
pub const NETWORK_UNREACHABLE: Errno = Errno(101);
pub const CONNECTION_RESET: Errno = Errno(104);
pub const NO_BUFFERS: Errno = Errno(105);
pub const IS_CONNECTED: Errno = Errno(106);
pub const NOT_CONNECTED: Errno = Errno(107);
pub const TIMED_OUT: Errno = Errno(110);
pub const CONNECTION_REFUSED: Errno = Errno(111);
pub const HOST_UNREACHABLE: Errno = Errno(113);
pub const ALREADY: Errno = Errno(114);
pub const IN_PROGRESS: Errno = Errno(115);
