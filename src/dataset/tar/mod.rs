//! WebDataset-style `.tar` shards: pictures, each with the members that share its name.

mod group;
pub(super) mod gzip;
mod headers;
mod index;
mod lists;
mod long;
pub(super) mod slice;
#[cfg(feature = "wasm-datasets")]
pub(super) mod stretches;

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::host::Host;
use super::names::Content;
use super::table::parse_json;
use super::text;
use crate::store::{StoredFile, Version};
use crate::{Fault, Kind, Limits, Location, Stage};
use gzip::Inflated;
pub(crate) use index::TarIndex;
pub(crate) use long::Stretch;

/// The longest label or caption that is kept.
const MAX_TEXT_BYTES: u64 = 4 << 20;
/// Members with no more than this between them are fetched in one request.
const MAX_SLACK_BYTES: u64 = 64 << 10;

/// Where one picture, and the members beside it, lie in one version of a shard.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TarEntry {
    pub(crate) name: String,
    /// Where the header of that member ends.
    #[serde(default)]
    offset: u64,
    pub(crate) picture: Result<Range<u64>, Fault>,
    pub(crate) members: Vec<(String, Range<u64>)>,
    /// If the sample is a list, the members that are its pictures, in their order. `picture` is then
    /// empty, and lies where its first member does.
    pub(crate) listed: Option<Vec<String>>,
    /// Whether its `json` members are parsed.
    pub(crate) parses_json: bool,
    /// The extensions of the members that are wanted as bytes.
    parts: Vec<String>,
    version: Version,
    /// What the ranges are of, if the shard is gzipped.
    pub(crate) inflated: Option<Inflated>,
}

/// The bytes of the members beside a picture, by extension.
type Members = BTreeMap<String, Vec<u8>>;

impl TarEntry {
    fn all(
        shard: &StoredFile,
        inflated: Option<&Inflated>,
        members: &[headers::Member],
        groups: Vec<group::Group>,
    ) -> Vec<Self> {
        let entry = |group: group::Group| Self {
            name: match &members[group.number] {
                first if group.listed.is_some() => first.family().into(),
                picture => picture.name.clone(),
            },
            offset: members[group.number].offset,
            picture: group.picture,
            members: group.members,
            listed: group.listed,
            parses_json: false,
            parts: Vec::new(),
            version: shard.version().clone(),
            inflated: inflated.cloned(),
        };
        groups.into_iter().map(entry).collect()
    }

    /// Wants the members with these extensions as bytes.
    pub(crate) fn name_parts(&mut self, names: &[String]) {
        let own = self.members.iter().map(|(extension, _)| extension);
        let is_named = |own: &&String| names.iter().any(|name| name.eq_ignore_ascii_case(own));
        self.parts = own.filter(is_named).cloned().collect();
    }

    /// Takes those out of the `members` that were read.
    pub(crate) fn take_parts(&self, members: &mut Members) -> Members {
        self.parts.iter().filter_map(|name| members.remove_entry(name)).collect()
    }

    /// Of the `texts` that were read, those that are wanted as values, as a JSON object.
    pub(crate) fn parsed(&self, texts: &BTreeMap<String, String>) -> Result<Option<String>, Fault> {
        let is_json = |name: &str| self.parses_json && name.rsplit('.').next() == Some("json");
        let mut values = Map::new();
        for (name, text) in texts.iter().filter(|(name, _)| is_json(name)) {
            let broken =
                |why| Fault::new(Stage::Read, format!("its member {name} is not JSON: {why}"));
            values.insert(
                name.clone(),
                parse_json(text).map_err(|why| broken(why).of(Kind::Damaged))?,
            );
        }
        Ok((!values.is_empty()).then(|| Value::from(values).to_string()))
    }

    /// The lengths of the picture, and of all the members beside it.
    pub(crate) fn lengths(&self) -> Result<(u64, u64), Fault> {
        let members = self.members.iter().map(|(_, bytes)| length(bytes));
        Ok((length(&self.picture.clone()?), members.fold(0, u64::saturating_add)))
    }

    /// Refuses a picture, or members beside it, that are too large to read.
    pub(crate) fn check(&self, limits: &Limits) -> Result<(), Fault> {
        let (picture, members) = self.lengths()?;
        limits.check_pictures(self.listed.as_ref().map_or(1, Vec::len))?;
        limits.check_file(picture)?;
        limits.check_file(members).map_err(|fault| fault.within("the members beside it"))
    }

    /// Reads it all, once it has passed [`check`](Self::check).
    pub(crate) async fn read(
        &self,
        host: &impl Host,
        shard: &Location,
    ) -> Result<(Vec<u8>, Members), Fault> {
        let (file, picture) = self.whole_picture(shard)?;
        let read = async |bytes| self.bytes(host, &file, bytes).await;
        let mut span = picture.clone();
        for (_, bytes) in &self.members {
            // A list's pictures are wanted whatever their length.
            let end = if self.listed.is_some() { bytes.start } else { bytes.end };
            let reach = if self.listed.is_some() { &span } else { &picture };
            if bytes.start + MAX_SLACK_BYTES >= reach.start && end <= reach.end + MAX_SLACK_BYTES {
                span = span.start.min(bytes.start)..span.end.max(bytes.end);
            }
        }
        let mut fetched = read(span.clone()).await?;
        let within = |bytes: &Range<u64>| {
            (bytes.start - span.start) as usize..(bytes.end - span.start) as usize
        };
        let mut members = BTreeMap::new();
        for (extension, bytes) in &self.members {
            let member = match span.start <= bytes.start && bytes.end <= span.end {
                true => fetched[within(bytes)].to_vec(),
                false => read(bytes.clone()).await?,
            };
            members.insert(extension.clone(), member);
        }
        fetched.truncate(within(&picture).end);
        fetched.drain(..within(&picture).start);
        Ok((fetched, members))
    }

    /// Only the members with these extensions, if they are short enough for labels.
    pub(crate) async fn read_members(
        &self,
        host: &impl Host,
        shard: &Location,
        extensions: &[&str],
    ) -> Result<Members, Fault> {
        let (file, mut members) = (self.whole_picture(shard)?.0, Members::new());
        for (extension, bytes) in &self.members {
            if extensions.contains(&&**extension) && length(bytes) <= MAX_TEXT_BYTES {
                members.insert(extension.clone(), self.bytes(host, &file, bytes.clone()).await?);
            }
        }
        Ok(members)
    }

    async fn bytes(
        &self,
        host: &impl Host,
        file: &StoredFile,
        range: Range<u64>,
    ) -> Result<Vec<u8>, Fault> {
        match &self.inflated {
            Some(inflated) => inflated.read(host, file, range).await,
            None => host.read(file, range).await,
        }
    }

    fn file(&self, shard: &Location) -> StoredFile {
        StoredFile::new(shard.clone(), self.version.clone())
    }

    /// The shard, and where the picture lies in it, unless the sample is cut short.
    pub(crate) fn whole_picture(
        &self,
        shard: &Location,
    ) -> Result<(StoredFile, Range<u64>), Fault> {
        let (file, picture) = (self.file(shard), self.picture.clone()?);
        let size = self.inflated.as_ref().map_or(file.size(), |inflated| inflated.len);
        let members = self.members.iter().map(|(_, bytes)| bytes);
        if let Some(cut) = members.chain([&picture]).find(|bytes| bytes.end > size) {
            let (found, wanted) = (size.saturating_sub(cut.start), length(cut));
            let why = format!("the shard is cut short: a member has {found} of its {wanted} bytes");
            return Err(Fault::new(Stage::Read, why).of(Kind::CutShort));
        }
        Ok((file, picture))
    }

    /// The same entry with only its `mask`, parts, labels and captions. `notes` names the other members.
    pub(crate) fn wanted(
        &self,
        mask: Option<&String>,
        notes: &mut Vec<String>,
    ) -> Result<Self, Fault> {
        let mut members = Vec::new();
        for (extension, bytes) in &self.members {
            match (Content::of(extension), length(bytes)) {
                _ if self
                    .parts
                    .iter()
                    .chain(self.listed.iter().flatten().chain(mask))
                    .any(|it| it == extension) =>
                {
                    members.push((extension.clone(), bytes.clone()));
                }
                (Content::Text | Content::Unknown, ..=MAX_TEXT_BYTES) => {
                    members.push((extension.clone(), bytes.clone()));
                }
                (Content::Text, length) => {
                    let why = format!(
                        "its member {extension} has {length} bytes, over the limit of \
                         {MAX_TEXT_BYTES} for a label or caption"
                    );
                    return Err(Fault::new(Stage::Limits, why));
                }
                (Content::Unknown, _) => notes.push(format!(
                    "left out the member {extension}, which is over {MAX_TEXT_BYTES} bytes"
                )),
                (Content::Picture | Content::Data, _) => notes.push(not_text(extension)),
            }
        }
        Ok(Self { members, ..self.clone() })
    }
}

/// The members that are text. `notes` names the others, and those that were not UTF-8.
pub(super) fn texts(members: Members, notes: &mut Vec<String>) -> BTreeMap<String, String> {
    let mut texts = BTreeMap::new();
    for (extension, bytes) in members {
        let text = match str::from_utf8(&bytes) {
            Ok(text) => text.trim_start_matches('\u{feff}').to_owned(),
            Err(_) if Content::of(&extension) == Content::Text => {
                let (text, encoding) = text::decode(&bytes);
                let name = encoding.name();
                notes.push(format!("the member {extension} is not UTF-8, and was read as {name}"));
                text.into_owned()
            }
            Err(_) => {
                notes.push(not_text(&extension));
                continue;
            }
        };
        texts.insert(extension, text);
    }
    texts
}

fn not_text(extension: &str) -> String {
    format!("left out the member {extension}, which is not UTF-8 text")
}

fn length(bytes: &Range<u64>) -> u64 {
    bytes.end - bytes.start
}
