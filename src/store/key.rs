//! How a path or a URL is spelled as a key.

use std::borrow::Cow;
use std::fmt::Write;
use std::path::Path;

use url::{Position, Url};

/// A path as errors and exported files spell it.
///
/// A byte that is not UTF-8 becomes `\xNN`, so that two such names keep two keys. On Windows a
/// backslash becomes a slash, so that a dataset has the same keys on every system.
pub fn path_key(path: impl AsRef<Path>) -> String {
    let bytes = path.as_ref().as_os_str().as_encoded_bytes();
    let slash = |&byte: &u8| if byte == b'\\' { b'/' } else { byte };
    if cfg!(windows) {
        bytes_key(&Vec::from_iter(bytes.iter().map(slash)))
    } else {
        bytes_key(bytes)
    }
}

/// A query parameter is a secret, or part of a signature, if its name starts or ends so.
const SECRET_STARTS: [&str; 2] = ["x-amz-", "x-goog-"];
const SECRET_ENDS: [&str; 10] = [
    "accessid",
    "auth",
    "credential",
    "key",
    "keyid",
    "password",
    "secret",
    "sig",
    "signature",
    "token",
];

/// An HTTP URL without its secrets. One that can have none stays as it was typed.
pub(super) fn url_key(text: &str) -> Cow<'_, str> {
    if !text.contains(['@', '?', '#']) {
        return text.into();
    }
    let Ok(mut url) = Url::parse(text) else {
        return without_login(text.split(['?', '#']).next().unwrap_or_default());
    };
    let parameters = url.query().into_iter().flat_map(|query| query.split('&'));
    let query = Vec::from_iter(parameters.filter(|parameter| !is_secret(parameter))).join("&");
    url.set_query(Some(&*query).filter(|query| !query.is_empty()));
    format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterQuery]).into()
}

/// For a name that is no URL to the library: one that is malformed, or in a bucket.
pub(super) fn without_login(text: &str) -> Cow<'_, str> {
    let Some((scheme, rest)) = text.split_once("://") else { return text.into() };
    let login = rest.split('/').next().and_then(|authority| authority.rfind('@'));
    login.map_or(text.into(), |at| format!("{scheme}://{}", &rest[at + 1..]).into())
}

fn is_secret(parameter: &str) -> bool {
    let name = parameter.split('=').next().unwrap_or_default().to_ascii_lowercase();
    SECRET_STARTS.iter().any(|start| name.starts_with(start))
        || SECRET_ENDS.iter().any(|end| name.ends_with(end))
}

pub(crate) fn bytes_key(bytes: &[u8]) -> String {
    let mut key = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        key.push_str(chunk.valid());
        for byte in chunk.invalid() {
            write!(key, "\\x{byte:02x}").expect("a string takes any text");
        }
    }
    key
}
