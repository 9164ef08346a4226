//! What an `hf://` name means: its URLs, and the hub's replies about it. No I/O.

use serde::Deserialize;
use url::Url;

use crate::store::names::{self, is_word, stays_inside};
use crate::store::pages::Page;
use crate::store::reply::{Reply, bad_page};
use crate::{Fault, Kind, Stage};

const FORMS: &str = "hf://OWNER/NAME[@REVISION] or hf://datasets/OWNER/NAME[@REVISION]/PATH";

/// `hf://[datasets/]OWNER/NAME[@REVISION][/PATH]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct HubName {
    /// `model` or `dataset`.
    pub(super) kind: &'static str,
    pub(super) repository: String,
    pub(super) revision: String,
    /// Within the repository. It may be empty.
    pub(super) path: String,
}

impl HubName {
    /// Refuses any name that could lead out of its folder of the cache.
    pub fn parse(text: &str) -> Result<Self, Fault> {
        Self::split(text)
            .ok_or_else(|| Fault::new(Stage::Read, format!("a name on the hub is {FORMS}")))
    }

    fn split(text: &str) -> Option<Self> {
        let rest = names::strip_scheme(text, "hf://")?.trim_end_matches('/');
        let (kind, rest) = match rest.strip_prefix("datasets/") {
            Some(rest) => ("dataset", rest),
            None => ("model", rest.strip_prefix("models/").unwrap_or(rest)),
        };
        let (owner, rest) = rest.split_once('/')?;
        let (name, rest) = rest.split_at(rest.find(['@', '/']).unwrap_or(rest.len()));
        let (revision, path) = match rest.strip_prefix('@') {
            Some(rest) => split_revision(rest),
            None => ("main", rest.trim_start_matches('/')),
        };
        let revision = names::decode(revision).into_owned();
        let sound = [owner, name].into_iter().all(is_word)
            && stays_inside(&revision)
            && (path.is_empty() || stays_inside(path));
        let repository = format!("{owner}/{name}");
        sound.then(|| Self { kind, repository, revision, path: path.into() })
    }

    pub fn is_root(&self) -> bool {
        self.path.is_empty()
    }

    /// The file `name` in this folder.
    pub(super) fn join(&self, name: &str) -> Self {
        let path = format!("{}/{name}", self.path).trim_start_matches('/').into();
        Self { path, ..self.clone() }
    }

    /// Where the file is served.
    pub fn file_url(&self, endpoint: &str) -> String {
        let prefix = if self.kind == "dataset" { "datasets/" } else { "" };
        let (revision, path) = (names::encode(&self.revision), names::encode_path(&self.path));
        format!("{endpoint}/{prefix}{}/resolve/{revision}/{path}", self.repository)
    }

    /// The first page of the list of all files under the folder.
    pub fn tree_url(&self, endpoint: &str) -> String {
        let Self { kind, repository, .. } = self;
        let (revision, path) = (names::encode(&self.revision), names::encode(&self.path));
        let url = format!("{endpoint}/api/{kind}s/{repository}/tree/{revision}/{path}");
        format!("{}?recursive=true", url.trim_end_matches('/'))
    }

    /// The page of this folder's list that `url` gave.
    pub fn read_page(&self, url: &str, reply: &Reply, body: &[u8]) -> Result<Page, Fault> {
        if reply.header("x-error-code") == Some("EntryNotFound") {
            return Ok(Page::default());
        }
        self.check(reply)?;
        let entries: Vec<Listed> = serde_json::from_slice(body).map_err(bad_page)?;
        let folder = &self.join("").path;
        let files = entries.iter().filter(|entry| entry.r#type == "file");
        let paths = files.filter_map(|file| file.path.strip_prefix(folder)).map(String::from);
        let next = next_link(reply).map(|link| Url::parse(url)?.join(link)).transpose();
        let next = next.map_err(|_| bad_page("its next page has no URL"))?;
        Ok(Page { paths: paths.collect(), next: next.map(String::from) })
    }

    /// As [`Reply::check`], in the hub's terms.
    pub fn check(&self, reply: &Reply) -> Result<(), Fault> {
        let Err(fault) = reply.check() else { return Ok(()) };
        let Self { kind, revision, .. } = self;
        let bad_token = reply
            .header("x-error-message")
            .is_some_and(|said| said.starts_with("Invalid credentials"));
        let (kind, why) = match (reply.header("x-error-code"), reply.status) {
            (Some("GatedRepo"), _) => (
                Kind::Denied,
                format!("the {kind} is gated: accept its terms on the hub, and set HF_TOKEN"),
            ),
            (Some("RevisionNotFound"), _) => {
                (Kind::NotFound, format!("the {kind}'s revision {revision:?} was not found"))
            }
            (Some("EntryNotFound"), _) => {
                (Kind::NotFound, format!("the file was not found in the {kind}"))
            }
            (None, 401) if bad_token => (Kind::Denied, "the hub refused the token".into()),
            // The hub tells a stranger the same of a private repository as of a missing one.
            (Some("RepoNotFound"), _) | (None, 401) => return Err(self.missing()),
            _ => return Err(fault),
        };
        Err(Fault::new(Stage::Read, why).of(kind))
    }

    pub(super) fn missing(&self) -> Fault {
        let why = format!(
            "the {} was not found on the hub: check its name, or set HF_TOKEN if it is private",
            self.kind
        );
        Fault::new(Stage::Read, why).of(Kind::NotFound)
    }
}

/// The revision, and the path after it. Only the hub's own revisions have bare slashes.
fn split_revision(text: &str) -> (&str, &str) {
    let own = ["refs/pr/", "refs/convert/"].into_iter().find(|own| text.starts_with(own));
    let start = own.map_or(0, str::len);
    let (last, path) = text[start..].split_once('/').unwrap_or((&text[start..], ""));
    (&text[..start + last.len()], path)
}

#[derive(Deserialize)]
struct Listed {
    r#type: String,
    path: String,
}

/// From `Link: <URL>; rel="next"`.
fn next_link(reply: &Reply) -> Option<&str> {
    let mut links = reply.header("link")?.split('<').filter_map(|link| link.split_once('>'));
    links.find(|(_, about)| about.contains("rel=\"next\"")).map(|(url, _)| url)
}
