//! COCO's JSON. It is read as a stream, and of each annotation only its place is kept.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::damaged;
use super::objects::{MAX_OBJECTS, brief, too_many, whole};
use crate::dataset::hub::features;
use crate::dataset::table::parse_json;
use crate::dataset::{Host, text};
use crate::{Fault, Kind, Stage, StoredFile};

/// The most annotations in one file. Their index then takes 512 MiB.
const MAX_ANNOTATIONS: usize = 1 << 25;
/// An entry's length has so many bits, and the longest stands for any more.
const LENGTH_BITS: u32 = 24;
const MAX_ENTRY_BYTES: usize = (1 << LENGTH_BITS) - 1;
/// The most that all annotations of one picture may take.
const MAX_PICTURE_BYTES: u64 = 64 << 20;
/// Classes are named up to this id.
const MAX_NAMED_ID: usize = 100_000;
const CHUNK_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
enum List {
    Images,
    Annotations,
    Categories,
}

/// Finds the entries of the outermost object's lists, without asking whether they are sound.
pub(in crate::dataset) struct Scan<'a, H> {
    host: &'a H,
    file: &'a StoredFile,
    chunk: Vec<u8>,
    /// Where the chunk starts in the file, and how much of it has been passed.
    start: u64,
    at: usize,
    depth: u64,
    in_text: bool,
    is_escaped: bool,
    /// The list that it is in, if that is one of those it knows.
    list: Option<List>,
    /// The entry so far or, outside such a list, the key.
    entry: Vec<u8>,
    is_done: bool,
}

impl<'a, H: Host> Scan<'a, H> {
    /// `start` is just inside the outermost object or, if one is given, at an entry of a `list`.
    fn new(host: &'a H, file: &'a StoredFile, start: u64, list: Option<List>) -> Self {
        let (chunk, at, in_text, is_escaped, entry, is_done) = Default::default();
        let depth = 1 + u64::from(list.is_some());
        Self { host, file, chunk, start, at, depth, in_text, is_escaped, list, entry, is_done }
    }

    /// The next entry's list and its place in the file. Its bytes are then in `entry`.
    async fn next(&mut self) -> Result<Option<(List, Range<u64>)>, Fault> {
        let mut from = self.start + self.at as u64;
        self.entry.clear();
        while !self.is_done {
            if self.at == self.chunk.len() {
                self.start += std::mem::take(&mut self.at) as u64;
                let end = self.file.size().min(self.start + CHUNK_BYTES);
                if end == self.start {
                    let why = "the file is cut short, or has a stray quote or bracket";
                    return Err(Fault::new(Stage::Read, why).of(Kind::CutShort));
                }
                self.chunk = self.host.read(self.file, self.start..end).await?;
            }
            let Some(border) = self.advance() else { continue };
            let (list, end) = (self.list, self.start + self.at as u64 - 1);
            self.list = match border {
                b'[' if self.depth == 2 => {
                    match self.entry.trim_ascii().strip_suffix(b":").map(<[u8]>::trim_ascii) {
                        Some(b"\"images\"") => Some(List::Images),
                        Some(b"\"annotations\"") => Some(List::Annotations),
                        Some(b"\"categories\"") => Some(List::Categories),
                        _ => None,
                    }
                }
                b',' => list,
                _ => None,
            };
            self.is_done = self.depth == 0;
            if let Some(list) = list.filter(|_| !self.entry.trim_ascii().is_empty()) {
                return Ok(Some((list, from..end)));
            }
            self.entry.clear();
            from = end + 1;
        }
        Ok(None)
    }

    /// Goes past the next comma or bracket that is not inside an entry, or to the chunk's end.
    fn advance(&mut self) -> Option<u8> {
        let rest = &self.chunk[self.at..];
        let (mut depth, mut in_text, mut is_escaped) = (self.depth, self.in_text, self.is_escaped);
        let found = rest.iter().position(|byte| {
            match byte {
                _ if is_escaped => is_escaped = false,
                b'\\' => is_escaped = in_text,
                b'"' => in_text = !in_text,
                _ if in_text => {}
                b',' => return depth <= 2,
                b'[' | b'{' => {
                    depth += 1;
                    return depth == 2;
                }
                b']' | b'}' => {
                    depth -= 1;
                    return depth < 2;
                }
                _ => {}
            }
            false
        });
        let len = found.unwrap_or(rest.len());
        self.entry.extend(&rest[..len.min(MAX_ENTRY_BYTES - self.entry.len())]);
        (self.depth, self.in_text, self.is_escaped) = (depth, in_text, is_escaped);
        self.at += len + usize::from(found.is_some());
        found.map(|at| rest[at])
    }

    /// The next entry of `images`.
    pub async fn image(&mut self) -> Result<Option<Result<Value, Fault>>, Fault> {
        let is_image =
            self.list.is_some() && self.next().await?.is_some_and(|it| it.0 == List::Images);
        Ok(is_image.then(|| parse(&self.entry, "the entry")))
    }
}

/// What one pass over a file finds.
#[derive(Default)]
pub(in crate::dataset) struct Index {
    /// Where the first of its images is.
    images: Option<u64>,
    /// For each annotation, a hash of its picture's id, and its offset above its length. In order.
    places: Vec<(u64, u64)>,
    /// A bit for each of those, which is set once a picture has taken it.
    taken: Vec<u64>,
    names: BTreeMap<usize, String>,
}

impl Index {
    /// `None` unless the file is an object with lists of `images`, and of `annotations` or `categories`.
    pub async fn of(host: &impl Host, file: &StoredFile) -> Result<Option<Self>, Fault> {
        let head = host.read(file, 0..file.size().min(4096)).await?;
        if let [0xff, 0xfe, b'{', ..] | [0xfe, 0xff, 0, b'{', ..] = head[..]
            && text::decode(&head).0.contains("\"file_name\"")
        {
            let why = "the file is in UTF-16; save COCO's JSON in UTF-8";
            return Err(Fault::new(Stage::Read, why).of(Kind::Unsupported));
        }
        let text = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&head).trim_ascii_start();
        let Some(inside) = text.strip_prefix(b"{") else { return Ok(None) };
        let mut scan = Scan::new(host, file, (head.len() - inside.len()) as u64, None);
        let (mut index, mut is_annotated) = (Self::default(), false);
        loop {
            let (list, place) = match scan.next().await {
                Ok(Some(found)) => found,
                Err(fault) if index.images.is_some() || is_annotated || fault.may_pass() => {
                    return Err(fault);
                }
                Ok(None) | Err(_) => break,
            };
            is_annotated |= list != List::Images;
            match list {
                List::Images if index.images.is_none() && value_of(&scan.entry, "id").is_some() => {
                    index.images = Some(place.start)
                }
                List::Images => {}
                List::Annotations => index.add(&scan.entry, place)?,
                List::Categories => index.name(&parse(&scan.entry, "").unwrap_or_default()),
            }
        }
        index.places.sort_unstable();
        index.taken = vec![0; index.places.len().div_ceil(64)];
        Ok((is_annotated && index.images.is_some()).then_some(index))
    }

    fn add(&mut self, entry: &[u8], place: Range<u64>) -> Result<(), Fault> {
        if self.places.len() == MAX_ANNOTATIONS || place.start >> (64 - LENGTH_BITS) > 0 {
            let why = format!("it is over the limit of {MAX_ANNOTATIONS} annotations; split it");
            return Err(Fault::new(Stage::Limits, why));
        }
        // An entry that is not sound JSON must still reach its picture, and fail there.
        let picture = value_of(entry, "image_id").map_or(0, |id| hash(&id));
        self.places.push((picture, place.start << LENGTH_BITS | entry.len() as u64));
        Ok(())
    }

    fn name(&mut self, category: &Value) {
        let id = whole(&category["id"]).and_then(|id| usize::try_from(id).ok());
        self.names
            .extend(id.filter(|id| *id <= MAX_NAMED_ID).zip(features::text(&category["name"])));
    }

    /// The names of the classes by id, with `N/A` where no class has an id, as in DETR's config.
    pub fn class_names(&self) -> Option<Vec<String>> {
        let name = |id| self.names.get(&id).map_or("N/A", String::as_str).into();
        Some((0..=*self.names.last_key_value()?.0).map(name).collect())
    }

    /// A pass over its images.
    pub fn images<'a, H: Host>(&self, host: &'a H, file: &'a StoredFile) -> Scan<'a, H> {
        Scan::new(host, file, self.images.unwrap_or_default(), Some(List::Images))
    }

    /// The annotations of the picture with this id.
    pub fn take(&mut self, file: &StoredFile, id: &Value) -> Result<Entries, Fault> {
        let wanted = hash(id);
        let first = self.places.partition_point(|it| it.0 < wanted);
        let own = first..self.places.partition_point(|it| it.0 <= wanted);
        if !own.is_empty() && self.is_taken(first) {
            return Err(damaged(format!("an earlier image has its id, {}", brief(id))));
        }
        own.clone().for_each(|at| self.taken[at / 64] |= 1 << (at % 64));
        if own.len() > MAX_OBJECTS {
            return Err(too_many(own.len()));
        }
        Ok(Entries { file: file.clone(), places: self.places[own].iter().map(|it| it.1).collect() })
    }

    fn is_taken(&self, at: usize) -> bool {
        self.taken[at / 64] >> (at % 64) & 1 == 1
    }

    /// What to say of the annotations that no picture has taken.
    pub async fn strays(
        &self,
        host: &impl Host,
        file: &StoredFile,
    ) -> Result<Option<String>, Fault> {
        let left =
            (0..self.places.len()).filter(|&at| !self.is_taken(at)).map(|at| self.places[at].1);
        let Some(first) = left.clone().min() else { return Ok(None) };
        let (count, name) = (left.count(), name_of(&host.read(file, range(first)).await?, first));
        Ok(Some(format!(
            "left out {count} annotations whose image_id no image has, such as {name}"
        )))
    }
}

/// Where one picture's annotations are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entries {
    file: StoredFile,
    places: Vec<u64>,
}

impl Entries {
    pub(crate) fn is_remote(&self) -> bool {
        self.file.location().as_url().is_some()
    }

    pub(super) async fn read(&self, host: &impl Host) -> Result<Vec<Value>, Fault> {
        let bytes = self.places.iter().map(|&it| range(it).end - range(it).start).sum::<u64>();
        if bytes > MAX_PICTURE_BYTES {
            let why = format!("its annotations are over the limit of {MAX_PICTURE_BYTES} bytes");
            return Err(Fault::new(Stage::Limits, why));
        }
        let mut all = Vec::new();
        // Those that follow each other take one read.
        for run in self.places.chunk_by(|&a, &b| range(a).end + 1 == range(b).start) {
            let span = range(run[0]).start..range(run[run.len() - 1]).end;
            let read = host.read(&self.file, span.clone()).await;
            let bytes = read.map_err(|fault| fault.within(self.file.location()))?;
            for &place in run {
                let Range { start, end } = range(place);
                let entry = &bytes[(start - span.start) as usize..(end - span.start) as usize];
                all.push(parse(entry, "it").map_err(|it| it.within(name_of(entry, place)))?);
            }
        }
        Ok(all)
    }
}

fn range(place: u64) -> Range<u64> {
    let start = place >> LENGTH_BITS;
    start..start + (place & MAX_ENTRY_BYTES as u64)
}

fn parse(entry: &[u8], subject: &str) -> Result<Value, Fault> {
    if entry.len() == MAX_ENTRY_BYTES {
        let why = format!("{subject} is over the limit of {MAX_ENTRY_BYTES} bytes");
        return Err(Fault::new(Stage::Limits, why));
    }
    let text = str::from_utf8(entry).map_or_else(|_| text::decode(entry).0, Into::into);
    parse_json(&text).map_err(|why| damaged(format!("{subject} is not JSON: {why}")))
}

fn name_of(entry: &[u8], place: u64) -> String {
    match value_of(entry, "id") {
        Some(id) => format!("annotation {}", brief(&id)),
        None => format!("the annotation at byte {}", range(place).start),
    }
}

/// The value of an entry's own `key`, whatever else it holds.
fn value_of(entry: &[u8], key: &str) -> Option<Value> {
    // Between quotes, every other piece is a text. The others tell how deep in objects it lies.
    let (mut depth, mut at, mut is_escaped) = (0_i64, 0, false);
    let is_quote = |&byte: &u8| {
        let was_escaped = is_escaped;
        is_escaped = byte == b'\\' && !was_escaped;
        byte == b'"' && !was_escaped
    };
    for (number, piece) in entry.split(is_quote).enumerate() {
        at += piece.len() + 1;
        if piece == key.as_bytes()
            && depth == 1
            && let Some(rest) = entry.get(at..)?.trim_ascii_start().strip_prefix(b":")
        {
            return serde_json::Deserializer::from_slice(rest).into_iter().next()?.ok();
        } else if number % 2 == 0 {
            let count = |wanted| piece.iter().filter(|&&byte| byte == wanted).count() as i64;
            depth += count(b'{') - count(b'}');
        }
    }
    None
}

/// `3`, `3.0` and `"3"` are one id.
fn hash(id: &Value) -> u64 {
    match (id.as_str(), whole(id)) {
        (Some(text), _) => xxh3_64(text.as_bytes()),
        (_, Some(number)) => xxh3_64(number.to_string().as_bytes()),
        _ => xxh3_64(id.to_string().as_bytes()),
    }
}
