//! Which proxy a request goes through, by the variables that curl and Python follow.

use std::env;
use std::net::IpAddr;

use ipnet::IpNet;
use ureq::Proxy;
use ureq::http::Uri;

use crate::{Fault, Stage};

/// The first of these variables that has a value, and that value.
fn first_set(names: &[&'static str]) -> Option<(&'static str, String)> {
    names.iter().find_map(|&name| Some((name, env::var(name).ok().filter(|set| !set.is_empty())?)))
}

/// Each scheme has its own variable. ureq would use any of them for both.
pub(super) fn of_scheme(secure: bool) -> Result<Option<Proxy>, Fault> {
    let own = if secure { ["https_proxy", "HTTPS_PROXY"] } else { ["http_proxy", "HTTP_PROXY"] };
    let Some((name, url)) = first_set(&[own[0], own[1], "all_proxy", "ALL_PROXY"]) else {
        return Ok(None);
    };
    let proxy = Proxy::new(&url).map_err(|_| format!("{name} is not the URL of a proxy"));
    proxy.map(Some).map_err(|why| Fault::new(Stage::Read, why))
}

pub(super) fn is_direct(uri: &Uri) -> bool {
    is_exempt(uri, &first_set(&["no_proxy", "NO_PROXY"]).unwrap_or_default().1)
}

fn is_exempt(uri: &Uri, no_proxy: &str) -> bool {
    let bare = |host: &str| host.trim_matches(['[', ']', '.']).to_ascii_lowercase();
    let host = bare(uri.host().unwrap_or_default());
    let address = host.parse::<IpAddr>().ok();
    let port = uri.port_u16().unwrap_or(if uri.scheme_str() == Some("https") { 443 } else { 80 });
    let covers = |entry: &str| {
        if let Some(start) = entry.strip_suffix('*') {
            return host.starts_with(start);
        }
        let name = bare(entry.trim_start_matches('*'));
        match address {
            Some(address) => {
                name.parse() == Ok(address)
                    || name.parse().is_ok_and(|net: IpNet| net.contains(&address))
            }
            None => {
                host.strip_suffix(&name).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
            }
        }
    };
    let (port, mut entries) = (format!(":{port}"), no_proxy.split([',', ' ']));
    // To a proxy, loopback would be the proxy's own machine.
    host == "localhost"
        || address.is_some_and(|address| address.is_loopback())
        || entries.any(|entry| covers(entry) || entry.strip_suffix(&port).is_some_and(covers))
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_proxy_covers_subdomains_ports_and_networks() {
        for (no_proxy, direct, proxied) in [
            ("corp.com", "corp.com a.b.Corp.com corp.com.:8", "acorp.com corp.com.cn com"),
            ("x.org, .CORP.com", "corp.com a.corp.com x.org", "acorp.com"),
            ("*.corp.com", "a.corp.com", "acorp.com"),
            ("corp.com:443,x.org:81", "a.corp.com x.org:81", "corp.com:81 x.org"),
            ("10.0.0.0/8,0.0.1,fd00::/8", "10.2.3.4 [fd00::1]", "11.0.0.1 [fe00::1]"),
            ("10.0.0.1:9,[fd00::1],192.168.*", "10.0.0.1:9 [fd00:0::1] 192.168.0.1", "10.0.0.1"),
            ("*", "corp.com 10.0.0.1", ""),
            (",", "localhost 127.0.0.2 [::1]", "corp.com"),
        ] {
            for (hosts, wanted) in [(direct, true), (proxied, false)] {
                for host in hosts.split_whitespace() {
                    let uri = format!("https://{host}/").parse().unwrap();
                    assert_eq!(super::is_exempt(&uri, no_proxy), wanted, "{host} in {no_proxy}");
                }
            }
        }
    }
}
