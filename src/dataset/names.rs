//! What a file's name says about it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use crate::patch::PICTURE_EXTENSIONS;

/// Pictures that cannot be decoded. They are found so that they are reported, not lost.
const UNREAD_PICTURES: &[&str] = &["heic", "heif"];
const TEXT: &[&str] = &[
    "cap",
    "caption",
    "cls",
    "cls2",
    "csv",
    "html",
    "id",
    "index",
    "inx",
    "jsn",
    "json",
    "jsonl",
    "label",
    "log",
    "md",
    "tags",
    "text",
    "toml",
    "transcript",
    "tsv",
    "txt",
    "url",
    "xml",
    "yaml",
    "yml",
];
const OTHER_DATA: &[&str] = &[
    "cbor",
    "flac",
    "gz",
    "mp",
    "mp3",
    "mp4",
    "msgpack",
    "npy",
    "npz",
    "pickle",
    "pkl",
    "pt",
    "pth",
    "pyd",
    "safetensors",
    "ten",
    "wav",
];

/// Whether the name ends as an image file's does, in any letter case.
pub fn has_image_extension(path: impl AsRef<Path>) -> bool {
    let extension = path.as_ref().extension().and_then(|extension| extension.to_str());
    extension.is_some_and(|extension| Content::of(extension) == Content::Picture)
}

/// What a file holds, to judge by its extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Content {
    Picture,
    Text,
    /// Neither of those.
    Data,
    Unknown,
}

impl Content {
    /// `name` may also be an extension alone.
    pub fn of(name: &str) -> Self {
        let extension = name.rsplit('.').next().unwrap_or_default();
        [
            (PICTURE_EXTENSIONS, Self::Picture),
            (UNREAD_PICTURES, Self::Picture),
            (TEXT, Self::Text),
            (OTHER_DATA, Self::Data),
        ]
        .into_iter()
        .find(|(known, _)| is_among(extension, known))
        .map_or(Self::Unknown, |(_, content)| content)
    }
}

/// A kind of file that holds or names many pictures. A folder gives the first kind that it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Container {
    Tar,
    Parquet,
    Arrow,
    Zip,
    Csv,
    JsonLines,
    /// Most such files are no tables, so it counts only where it is named, or nothing else is there.
    Json,
}

impl Container {
    pub fn of(file_name: &str) -> Option<Self> {
        let last = extension(file_name);
        let inner = extension(&file_name[..file_name.len().saturating_sub(last.len() + 1)]);
        Some(match &*last.to_ascii_lowercase() {
            "parquet" => Self::Parquet,
            "arrow" => Self::Arrow,
            "zip" => Self::Zip,
            "csv" | "tsv" => Self::Csv,
            "jsonl" | "ndjson" => Self::JsonLines,
            "json" => Self::Json,
            "tar" | "tgz" => Self::Tar,
            // Compressed shards count too, so that they fail with advice and not as pictures.
            "gz" | "bz2" | "xz" | "zst" | "zstd" | "lz4" if inner.eq_ignore_ascii_case("tar") => {
                Self::Tar
            }
            _ => return None,
        })
    }
}

/// The split of a shard that is named as the hub names them: `train-00000-of-00012.parquet`.
pub(super) fn hub_split(file_name: &str) -> Option<&str> {
    let is_count = |digits: &str| digits.len() == 5 && digits.bytes().all(|it| it.is_ascii_digit());
    let (before, after) = file_name.rsplit_once("-of-")?;
    let (split, number) = before.rsplit_once('-')?;
    Container::of(file_name).filter(|kind| *kind != Container::Json)?;
    (!split.is_empty() && is_count(number) && is_count(after.get(..5)?)).then_some(split)
}

/// The last part of a path inside an archive.
pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// What follows the last dot of a path's last part.
pub(super) fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').unwrap_or_default().1
}

/// Whether a path inside an archive is hidden, or is metadata such as `__meta__/` and `__MACOSX/`.
pub(super) fn is_hidden(path: &str) -> bool {
    let mut parts = path.split('/').filter(|part| !matches!(*part, "" | "." | "..")).peekable();
    let is_metadata = |top: &&str| top.starts_with("__") && top[2..].ends_with("__");
    parts.peek().is_some_and(is_metadata)
        || parts.any(|part| part.starts_with('.') || part == "__MACOSX")
}

pub(super) fn is_among(word: &str, known: &[&str]) -> bool {
    known.iter().any(|known| word.eq_ignore_ascii_case(known))
}

/// How many files a scan passed over, by extension. It displays as `2 .dng, 1 .txt, 3 hidden`.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct LeftOut {
    counts: BTreeMap<String, u64>,
}

impl LeftOut {
    /// Past this many extensions, the rest are counted together.
    const MAX_KINDS: usize = 32;

    /// Whether nothing was left out.
    pub fn is_empty(&self) -> bool {
        self.counts.is_empty()
    }

    pub(crate) fn add(&mut self, path: &str) {
        match extension(path) {
            "" => self.count("without an extension", 1),
            extension => self.count(&format!(".{}", extension.to_lowercase()), 1),
        }
    }

    pub(crate) fn add_hidden(&mut self) {
        self.count("hidden", 1);
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        other.counts.iter().for_each(|(kind, count)| self.count(kind, *count));
    }

    fn count(&mut self, kind: &str, count: u64) {
        let fits = self.counts.len() < Self::MAX_KINDS || self.counts.contains_key(kind);
        *self.counts.entry(if fits { kind } else { "others" }.into()).or_default() += count;
    }
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = self.counts.iter().map(|(kind, count)| format!("{count} {kind}"));
        f.write_str(&Vec::from_iter(counts).join(", "))
    }
}
