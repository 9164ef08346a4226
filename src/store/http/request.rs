//! A request, followed through its redirects. Credentials stay with the origin that they are for.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use ureq::http::{self, HeaderMap, HeaderValue, Method, Uri};
use url::{Position, Url};

use super::client::{self, Download, bad_request};
use crate::store::body::{Body, unsupported};
use crate::store::reply::{MAX_REFUSAL_BYTES, Reply};
use crate::{Fault, Stage};

/// As in the Fetch standard, which JavaScript cannot go against.
const MAX_REDIRECTS: usize = 20;

/// The last reply to a request.
pub(in crate::store) struct Response {
    /// After its own headers come the `x-` headers of the redirects, where the hub puts its own.
    pub reply: Reply,
    download: Download,
    /// Where it came from.
    pub url: String,
    #[cfg_attr(not(feature = "s3"), allow(dead_code, reason = "only S3 gives advice on it"))]
    pub had_credentials: bool,
}

impl Response {
    /// Puts the start of the body in the reply. What cannot be read of it is not missed.
    pub fn read_refusal(&mut self) {
        let mut body = Vec::new();
        self.download.by_ref().take(MAX_REFUSAL_BYTES).read_to_end(&mut body).ok();
        self.reply.refusal += &String::from_utf8_lossy(&body);
    }

    pub fn into_body(self) -> Result<Body, Fault> {
        // Buckets also send whatever an uploader put here, such as `utf-8`.
        match self.reply.header("content-encoding").map(str::to_ascii_lowercase).as_deref() {
            Some(coding @ ("gzip" | "x-gzip" | "deflate" | "br" | "zstd")) => {
                Err(unsupported(format!("the server sends it only compressed, as {coding}")))
            }
            _ => Ok(Body::new(self.download, self.reply.body_bytes())),
        }
    }
}

/// `Authorization` for a token, if there is one.
pub(in crate::store) fn bearer(token: Option<&str>) -> Result<HeaderMap, Fault> {
    authorization(token.map(|token| format!("Bearer {token}")))
}

pub(in crate::store) fn get(
    url: &str,
    credentials: HeaderMap,
    range: Option<&str>,
) -> Result<Response, Fault> {
    follow(&Method::GET, url, credentials, range)
}

pub(in crate::store) fn follow(
    method: &Method,
    url: &str,
    mut credentials: HeaderMap,
    range: Option<&str>,
) -> Result<Response, Fault> {
    // A signature covers the path as it is written, with any `..` in a bucket's key.
    let mut as_written = url
        .parse::<Uri>()
        .ok()
        .filter(|_| url.is_ascii() && !url.contains(['@', '"', '\\', '{', '|']));
    let mut url = Url::parse(url).map_err(|_| bad_request())?;
    let (had_credentials, mut earlier) = (!credentials.is_empty(), Vec::new());
    for _ in 0..=MAX_REDIRECTS {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(unsupported("the address is not an HTTP or HTTPS URL"));
        }
        if !url.username().is_empty() || url.password().is_some() {
            let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            let login = BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(&login)));
            credentials = authorization(Some(format!("Basic {login}")))?;
        }
        let target =
            format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterQuery]);
        let target =
            as_written.take().map_or_else(|| target.parse(), Ok).map_err(|_| bad_request())?;
        let mut request = http::Request::builder().method(method).uri(target);
        for (name, value) in &credentials {
            request = request.header(name, value);
        }
        if let Some(range) = range {
            request = request.header("range", range);
        }
        let (head, download) =
            client::send(request.body(()).map_err(|_| bad_request())?)?.into_parts();
        let text = |value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
        let headers = head.headers.iter().map(|(name, value)| (name.to_string(), text(value)));
        let (status, headers) = (head.status.as_u16(), headers.collect());
        let mut reply = Reply { status, headers, refusal: String::new() };
        let (301..=303 | 307 | 308, Some(next)) = (status, reply.header("location")) else {
            reply.headers.append(&mut earlier);
            let mut response = Response { reply, download, url: url.into(), had_credentials };
            if response.reply.needs_body() {
                response.read_refusal();
            }
            return Ok(response);
        };
        let next = url.join(next).map_err(|_| unsupported("a redirect to no URL"))?;
        if next.origin() != url.origin() {
            credentials.clear();
        }
        earlier.extend(reply.headers.into_iter().filter(|(name, _)| name.starts_with("x-")));
        url = next;
    }
    Err(Fault::new(Stage::Read, format!("more than {MAX_REDIRECTS} redirects")))
}

fn authorization(value: Option<String>) -> Result<HeaderMap, Fault> {
    let mut headers = HeaderMap::new();
    if let Some(value) = value {
        let mut value = HeaderValue::try_from(value).map_err(|_| bad_request())?;
        value.set_sensitive(true);
        headers.insert(http::header::AUTHORIZATION, value);
    }
    Ok(headers)
}
