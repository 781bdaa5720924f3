//! The `net.*` options.

use alloc::{format, string::String, vec::Vec};
use core::net::IpAddr;
use core::str::FromStr;
use smoltcp::wire::IpCidr;

/// How the Ethernet device is set up. By default DHCP does it.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub(crate) addresses: Vec<IpCidr>,
    pub(crate) gateways: Vec<IpAddr>,
    pub(crate) name_servers: Vec<IpAddr>,
    pub(crate) time_server: Option<String>,
    pub(crate) published: Vec<u16>,
}

/// The most values that one option takes, but for ports.
const MAX_VALUES: usize = 3;

impl Settings {
    /// Each option's key, values and meaning.
    pub const DESCRIPTIONS: &[(&str, &str, &str)] = &[
        ("net.address", "addresses such as 192.168.1.20/24", "Fixed addresses; one of IPv4 turns DHCP off"),
        ("net.gateway", "addresses", "The router, for IPv4 and for IPv6"),
        ("net.dns", "addresses", "The name servers"),
        ("net.time_server", "an address or a name", "The SNTP server that sets the clock"),
        ("net.published", "ports", "The TCP ports at which a server is expected"),
    ];

    /// `net.ifnames` is Linux's, and may be left on a card's command line.
    pub fn claims(option: &str) -> bool {
        option.starts_with("net.") && !option.starts_with("net.ifnames")
    }

    /// Takes `key=value`. Commas part the values of a list.
    pub fn set(&mut self, option: &str) -> Result<(), String> {
        let (key, value) = option.split_once('=').unwrap_or((option, ""));
        let hosts = || list(value, MAX_VALUES, |&host| is_unicast(host));
        match key {
            "net.address" => list(value, MAX_VALUES, |network: &IpCidr| is_unicast(network.address().into()))
                .map(|addresses| self.addresses = addresses),
            "net.gateway" => hosts().map(|gateways| self.gateways = gateways),
            "net.dns" => hosts().map(|servers| self.name_servers = servers),
            "net.time_server" => (value.parse().is_ok_and(is_unicast) || crate::dns::encode_name(value).is_ok())
                .then(|| self.time_server = Some(value.into())),
            "net.published" => list(value, usize::MAX, |&port| port != 0).map(|ports| self.published = ports),
            _ => return Err(format!("unknown option `{key}`")),
        }
        .ok_or_else(|| {
            let values = Self::DESCRIPTIONS.iter().find(|it| it.0 == key).map_or("", |it| it.1);
            format!("option `{key}` takes {values}, not `{value}`")
        })
    }
}

fn list<T: FromStr>(text: &str, most: usize, is_valid: impl Fn(&T) -> bool) -> Option<Vec<T>> {
    let values: Option<Vec<_>> = text.split(',').map(|item| item.parse().ok().filter(&is_valid)).collect();
    values.filter(|values| values.len() <= most)
}

fn is_unicast(address: IpAddr) -> bool {
    smoltcp::wire::IpAddress::from(address).is_unicast() && !address.is_loopback()
}
