//! Which addresses a tenant may reach: public ones, and those that the operator allows.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::{Arc, LazyLock},
};

use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

/// IANA's special-purpose ranges that are not globally reachable, with multicast. Outside 2000::/3, all of IPv6 is.
static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let ranges = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 \
                  192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
                  ::/3 2001::/23 2001:db8::/32 3fff::/20 4000::/2 8000::/1";
    ranges.split(' ').map(|range| range.parse().expect("each is written as a CIDR range")).collect()
});

#[derive(Clone, Debug, Default)]
pub struct Policy {
    allowed: Arc<[IpNet]>,
}

impl Policy {
    /// Each of `ranges` is a CIDR range or a single address.
    pub fn allowing(ranges: &[String]) -> Result<Self, String> {
        let parse = |range: &String| {
            let parsed = range.parse().or_else(|_| range.parse::<IpAddr>().map(IpNet::from));
            parsed.map_err(|_| format!("`{range}` is not an address range; write it like 10.1.0.0/16"))
        };
        Ok(Self { allowed: ranges.iter().map(parse).collect::<Result<_, _>>()? })
    }

    pub fn admits(&self, address: IpAddr) -> bool {
        let address = match address {
            IpAddr::V6(address) => embedded(address).map_or(address.into(), IpAddr::V4),
            v4 => v4,
        };
        self.allowed.iter().any(|range| range.contains(&address))
            || !NOT_PUBLIC.iter().any(|range| range.contains(&address))
    }

    /// Checks a URL whose host is an address. No resolver sees those.
    pub fn check_literal(&self, url: &Url) -> Result<(), String> {
        // For schemes that it does not know, the URL parser calls an IPv4 address a domain.
        let address = match url.host() {
            Some(Host::Ipv4(address)) => Some(address.into()),
            Some(Host::Ipv6(address)) => Some(address.into()),
            Some(Host::Domain(name)) => name.parse().ok(),
            None => None,
        };
        address
            .filter(|address| !self.admits(*address))
            .map_or(Ok(()), |address: IpAddr| Err(refusal(&address.to_string())))
    }

    /// The allowed addresses of `host`. Connect to these and no others, or the name could change in between.
    pub async fn addresses(&self, host: &str, port: u16) -> Result<Vec<SocketAddr>, String> {
        let found =
            tokio::net::lookup_host((host, port)).await.map_err(|error| format!("cannot resolve {host}: {error}"))?;
        let allowed: Vec<_> = found.filter(|address| self.admits(address.ip())).collect();
        if allowed.is_empty() { Err(refusal(host)) } else { Ok(allowed) }
    }
}

impl Resolve for Policy {
    fn resolve(&self, name: Name) -> Resolving {
        let policy = self.clone();
        Box::pin(async move { Ok(Box::new(policy.addresses(name.as_str(), 0).await?.into_iter()) as Addrs) })
    }
}

/// The IPv4 address that this one leads to: mapped, through NAT64, or through 6to4.
fn embedded(address: Ipv6Addr) -> Option<Ipv4Addr> {
    let from = |high: u16, low: u16| Some(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)));
    match address.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            from(high, low)
        }
        _ => None,
    }
}

fn refusal(host: &str) -> String {
    format!("{host} is not a public address; the host's operator can allow it with `--allow-egress`")
}
