//! A request, followed through its redirects. Credentials stay with the origin that they are for.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use iri_string::types::{UriAbsoluteStr, UriReferenceStr};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use ureq::http::{self, HeaderMap, HeaderValue, Method};

use super::client::{self, Download, bad_request};
use crate::store::body::{Body, unsupported};
use crate::store::reply::Reply;
use crate::store::url::{self, Url, cut, same_origin};
use crate::{Fault, Stage};

const MAX_REDIRECTS: usize = 10;

/// What people type into URLs, and browsers escape for them.
const UNSAFE: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

/// The last reply to a request.
pub(in crate::store) struct Response {
    /// After its own headers come the `x-` headers of the redirects, where the hub puts its own.
    pub reply: Reply,
    pub download: Download,
    /// Where it came from, if that is another origin, and so one that needs no credentials.
    pub elsewhere: Option<String>,
}

impl Response {
    /// Lets a 416 pass, since what it means depends on the range. `check` judges any other reply.
    pub fn accept(
        mut self,
        check: impl FnOnce(&mut Self) -> Result<(), Fault>,
    ) -> Result<Self, Fault> {
        if self.reply.status != 416 {
            check(&mut self)?;
        }
        Ok(self)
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
    let (first, mut url) = (url, url.to_owned());
    let mut earlier = Vec::new();
    for _ in 0..=MAX_REDIRECTS {
        let parts = Url::split(&url).filter(|parts| parts.scheme.is_web());
        let parts = parts.ok_or_else(|| unsupported("the address is not an HTTP or HTTPS URL"))?;
        if let Some(login) = parts.login {
            let login = BASE64_STANDARD.encode(&*url::decode(login));
            credentials = authorization(Some(format!("Basic {login}")))?;
        }
        let target = target(&parts);
        let mut request = http::Request::builder().method(method).uri(&target);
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
        let mut reply = Reply { status: head.status.as_u16(), headers: headers.collect() };
        let (301..=303 | 307 | 308, Some(next)) = (reply.status, reply.header("location")) else {
            reply.headers.append(&mut earlier);
            let elsewhere = Some(url).filter(|url| !same_origin(first, url));
            return Ok(Response { reply, download, elsewhere });
        };
        let next = resolve(&target, next).ok_or_else(|| unsupported("a redirect to no URL"))?;
        if !same_origin(&url, &next) {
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

/// The URL as it is sent.
fn target(url: &Url<'_>) -> String {
    let query = url.query.map(|query| format!("?{}", escape(query))).unwrap_or_default();
    format!("{}{}{}{query}", url.scheme.prefix(), url.host, escape(url.path))
}

fn escape(text: &str) -> Cow<'_, str> {
    utf8_percent_encode(text, UNSAFE).into()
}

/// The URL that `reference` means in a reply from `base`.
pub(in crate::store) fn resolve(base: &str, reference: &str) -> Option<String> {
    if Url::split(reference).is_some() {
        return Some(reference.into());
    }
    // Real queries hold characters that the standard forbids, and play no part in resolving.
    let (path, query) = cut(reference, '?');
    let base = UriAbsoluteStr::new(cut(base, '?').0).ok()?;
    let resolved = UriReferenceStr::new(&escape(path)).ok()?.resolve_against(base).to_string();
    Some(query.map_or(resolved.clone(), |query| format!("{resolved}?{query}")))
}
