//! What the stack needs of an Ethernet controller.

/// In bytes, from the destination address to the end of the data.
pub const MAX_FRAME: usize = 1514;

/// An Ethernet controller. No call waits for the network. It passes up broadcast frames and all multicast ones.
pub trait NetworkDevice: Send {
    fn address(&self) -> [u8; 6];

    /// Whether the cable is in. The stack asks about once a second.
    fn is_link_up(&mut self) -> bool;

    /// Lowers the device's interrupt. The device raises it again for each frame that arrives after this call, and when
    /// it has room again after [`NetworkDevice::can_transmit`] said no.
    fn acknowledge(&mut self);

    /// Takes the oldest frame that has arrived, and gives its length. A damaged or longer one is skipped.
    fn receive(&mut self, frame: &mut [u8; MAX_FRAME]) -> Option<usize>;

    fn can_transmit(&mut self) -> bool;

    /// Sends a frame of at most [`MAX_FRAME`] bytes, or drops it if there is no room.
    fn transmit(&mut self, frame: &[u8]);
}
