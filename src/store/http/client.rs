//! Connections: TLS, proxies and time-outs. One call is one request.

use std::collections::btree_map::{BTreeMap, Entry};
use std::io::{self, Read};
use std::process;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use ureq::http::{self, Uri};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, AsSendBody, BodyReader, Proxy};

use super::{lock, proxy};
use crate::load::clock;
use crate::store::body::Flow;
use crate::store::outage::{PROGRESS_BYTES, silence};
use crate::store::reply::unreachable;
use crate::{Fault, Kind, Stage};

/// More than the reads that a loader has in flight, so that each finds a connection open.
const IDLE_CONNECTIONS: usize = 128;

/// Sends the request as it is, and follows no redirect.
pub(in crate::store) fn send(
    request: http::Request<impl AsSendBody>,
) -> Result<http::Response<Download>, Fault> {
    let left = clock::deadline().map(|deadline| deadline.saturating_duration_since(Instant::now()));
    run(&agent(request.uri())?, request, silence(left))
}

/// As [`send`], to a metadata service of this machine's. No proxy reaches one, and on most machines
/// there is none to answer.
#[cfg(feature = "s3")]
pub(in crate::store) fn send_nearby(
    request: http::Request<impl AsSendBody>,
) -> Result<http::Response<Download>, Fault> {
    run(&new_agent(tls(false), None), request, Duration::from_secs(2))
}

fn run(
    agent: &Agent,
    request: http::Request<impl AsSendBody>,
    silence: Duration,
) -> Result<http::Response<Download>, Fault> {
    let request = agent
        .configure_request(request)
        .timeout_connect(Some(silence))
        .timeout_per_read(Some(silence))
        .timeout_per_write(Some(silence))
        .build();
    Ok(agent.run(request).map_err(explain)?.map(|body| Download(body.into_reader(), 0)))
}

/// A reply's body, and how much of it has come since that last counted as progress.
pub(in crate::store) struct Download(BodyReader<'static>, usize);

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let found = self.0.read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::Interrupted => error,
            _ => io::Error::other(explain(error.into())),
        })?;
        self.1 += found;
        if self.1 >= PROGRESS_BYTES {
            self.1 = 0;
            clock::progress();
        }
        Ok(found)
    }
}

impl Flow for Download {}

/// Each process has its own: a forked one that used its parent's connections would mix their replies.
fn agent(uri: &Uri) -> Result<Agent, Fault> {
    static AGENTS: Mutex<BTreeMap<(u32, bool, bool), Agent>> = Mutex::new(BTreeMap::new());
    let secure = uri.scheme_str() == Some("https");
    let direct = proxy::is_direct(uri);
    Ok(match lock(&AGENTS).entry((process::id(), secure, direct)) {
        Entry::Occupied(known) => known.get().clone(),
        Entry::Vacant(free) => {
            let proxy = if direct { None } else { proxy::of_scheme(secure)? };
            free.insert(new_agent(tls(secure || proxy.is_some()), proxy)).clone()
        }
    })
}

fn new_agent(tls: TlsConfig, proxy: Option<Proxy>) -> Agent {
    let config = Agent::config_builder()
        .tls_config(tls)
        .proxy(proxy)
        .user_agent(concat!("patchfeed/", env!("CARGO_PKG_VERSION")))
        .accept_encoding("identity")
        .http_status_as_error(false)
        .max_redirects(0)
        .max_idle_connections(IDLE_CONNECTIONS)
        .max_idle_connections_per_host(IDLE_CONNECTIONS);
    config.build().into()
}

/// The roots are the system's, or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`.
fn tls(needs_roots: bool) -> TlsConfig {
    let found = if needs_roots { rustls_native_certs::load_native_certs().certs } else { vec![] };
    let roots: Vec<_> = found.iter().map(|root| Certificate::from_der(root).to_owned()).collect();
    #[allow(deprecated, reason = "aws-lc adds post-quantum key exchange, and a far longer build")]
    let ciphers = rustls::crypto::ring::default_provider();
    TlsConfig::builder()
        .unversioned_rustls_crypto_provider(Arc::new(ciphers))
        .root_certs(RootCerts::new_with_certs(&roots))
        .build()
}

/// Some of ureq's own messages quote the URL, with its secrets.
fn explain(error: ureq::Error) -> Fault {
    use ureq::Error::*;
    match error {
        Timeout(_) => {
            Fault::new(Stage::Read, "the server did not answer in time").of(Kind::TimedOut)
        }
        Io(error) => match error.downcast() {
            Ok(refusal) => explain(Rustls(refusal)),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                unreachable("the reply broke off")
            }
            Err(error) => unreachable(format!("the connection failed: {error}")),
        },
        Rustls(refusal @ rustls::Error::InvalidCertificate(_)) => {
            let why = format!("{refusal}; SSL_CERT_FILE names the certificates to trust");
            Fault::new(Stage::Read, why).of(Kind::Denied)
        }
        HostNotFound | ConnectionFailed | ConnectProxyFailed(_) | Protocol(_) | Rustls(_) => {
            unreachable(format!("the connection failed: {error}"))
        }
        BadUri(_) | Http(_) => bad_request(),
        _ => Fault::new(Stage::Read, error),
    }
}

pub(in crate::store) fn bad_request() -> Fault {
    Fault::new(Stage::Read, "the URL, or its token, has characters that HTTP does not allow")
}
