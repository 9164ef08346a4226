//! A member's name as text. Windows writes it in a code page that the archive does not name.
//!
//! The code page is guessed once for an archive. A wrong guess may garble names, and never joins two.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use encoding_rs::{BIG5, EUC_KR, Encoding, GBK, SHIFT_JIS};
use rawzip::ZipFileHeaderRecord;
use rawzip::extra_fields::ExtraFieldId;
use yore::code_pages::CP437;

use crate::dataset::text;

/// How many different names of files and folders the guess rests on.
const MAX_EVIDENCE: usize = 4096;
/// With fewer bytes than this that are not ASCII, the detector is often wrong.
const ENOUGH_BYTES: usize = 32;

/// The code pages of two bytes a character. Each keeps its everyday characters together: in these
/// codes, with at least this second byte.
static EASTERN: [(&Encoding, RangeInclusive<u16>, u8); 4] = [
    (GBK, 0xB0A1..=0xD7F9, 0xA1),
    (SHIFT_JIS, 0x8140..=0x9872, 0x40),
    (BIG5, 0xA440..=0xC67E, 0x40),
    (EUC_KR, 0xB0A1..=0xC8FE, 0xA1),
];

/// The name, if the archive leaves no doubt about it.
pub(super) fn stated(record: &ZipFileHeaderRecord<'_>) -> Option<String> {
    let path = record.file_path();
    let raw = path.as_ref();
    // A tool that renames a member may leave this field behind, so it has the old name's checksum.
    let start = [&[1], &crc32fast::hash(raw).to_le_bytes()[..]].concat();
    let mut fields = record.extra_fields();
    let field = fields.find(|(id, _)| *id == ExtraFieldId::INFO_ZIP_UNICODE_PATH);
    let unicode = field.and_then(|(_, field)| field.strip_prefix(&start[..]));
    let plain = (record.flags().is_utf8() || raw.is_ascii()).then_some(raw);
    let mut names = unicode.filter(|name| !name.is_empty()).into_iter().chain(plain);
    // Some Windows tools write their own separator.
    Some(names.find_map(|name| str::from_utf8(name).ok())?.replace('\\', "/"))
}

/// The names that are in doubt.
#[derive(Default)]
pub(super) struct Evidence {
    /// What lies between their slashes.
    parts: BTreeSet<Vec<u8>>,
    has_slashes: bool,
}

impl Evidence {
    pub fn add(&mut self, name: &[u8]) {
        self.has_slashes |= name.contains(&b'/');
        // No code page has a slash inside a character.
        for part in name.split(|&byte| byte == b'/').filter(|part| !part.is_ascii()) {
            if self.parts.len() < MAX_EVIDENCE {
                self.parts.insert(part.into());
            }
        }
    }
}

pub(super) struct CodePage {
    /// `None` is the format's own, code page 437, which the detector does not know.
    encoding: Option<&'static Encoding>,
    /// Whether names that can be UTF-8 are. In other archives a short one can be so by chance.
    is_mostly_utf8: bool,
    has_slashes: bool,
}

impl CodePage {
    pub fn of(Evidence { mut parts, has_slashes }: Evidence) -> Self {
        let is_utf8 = |part: &Vec<u8>| str::from_utf8(part).is_ok();
        let is_mostly_utf8 = 2 * parts.iter().filter(|part| is_utf8(part)).count() > parts.len();
        parts.retain(|part| !(is_mostly_utf8 && is_utf8(part)));
        let sample = Vec::from_iter(parts).join(&b'\n');
        Self { encoding: guess(&sample, has_slashes), is_mostly_utf8, has_slashes }
    }

    pub fn decode(&self, name: &[u8]) -> String {
        let parts = name.split(|&byte| byte == b'/');
        Vec::from_iter(parts.map(|part| self.decode_part(part))).join("/")
    }

    fn decode_part(&self, part: &[u8]) -> String {
        let text = match (str::from_utf8(part), self.encoding) {
            (Ok(text), _) if self.is_mostly_utf8 => return text.replace('\\', "/"),
            (_, Some(encoding)) => exactly(encoding, part),
            (_, None) => Some(CP437.decode(part)),
        };
        let Some(text) = text else { return part.escape_ascii().to_string() };
        // Among names with slashes, a backslash that is left after such a byte is half a character.
        let (mut name, mut last) = (String::new(), ' ');
        for next in text.chars() {
            let separates = next == '\\' && (last.is_ascii() || !self.has_slashes);
            name.push(if separates { '/' } else { next });
            last = next;
        }
        name
    }
}

/// The text, unless other bytes give it too: some characters have two codes.
fn exactly<'a>(encoding: &'static Encoding, bytes: &'a [u8]) -> Option<Cow<'a, str>> {
    let text = encoding.decode_without_bom_handling_and_without_replacement(bytes)?;
    (*encoding.encode(&text).0 == *bytes).then_some(text)
}

fn guess(sample: &[u8], has_slashes: bool) -> Option<&'static Encoding> {
    let detected = text::detect_in(sample, None);
    let high = sample.iter().filter(|byte| !byte.is_ascii()).count();
    let is_sparse = high < sample.iter().filter(|byte| byte.is_ascii_alphabetic()).count();
    // Accents seldom come in threes, or on both sides of a separator.
    let is_run = |three: &[u8]| {
        three[0] > 0x7F && three[1..].iter().all(|&byte| byte > 0x7F || byte == b'\\')
    };
    let has_runs = sample.windows(3).any(is_run);
    let dos = CP437.decode(sample);
    let is_latin =
        !has_runs && dos.chars().all(|letter| letter <= 'ÿ') && is_words(&dos, has_slashes);
    if is_latin && (is_sparse || detected.is_single_byte()) {
        return None;
    }
    let is_possible = match detected.is_single_byte() {
        true => is_words(&detected.decode_without_bom_handling(sample).0, has_slashes),
        false => EASTERN.iter().any(|(encoding, ..)| *encoding == detected),
    };
    let ranked = EASTERN.iter().rev().map(|page| (everyday_percent(sample, page), page.0));
    let (percent, eastern) = ranked.max_by_key(|&(percent, page)| (percent, page == detected))?;
    let needed = if is_possible && detected.is_single_byte() { 100 } else { 50 };
    match is_possible {
        true if high >= ENOUGH_BYTES || percent < needed => Some(detected),
        _ if percent >= needed => Some(eastern),
        _ => EASTERN
            .iter()
            .map(|page| page.0)
            .find(|page| has_runs && exactly(page, sample).is_some()),
    }
}

/// How much of what is not ASCII would be everyday characters in this code page.
fn everyday_percent(
    sample: &[u8],
    (_, codes, least): &(&Encoding, RangeInclusive<u16>, u8),
) -> usize {
    let (mut bytes, mut everyday, mut all) = (sample.iter(), 0, 0);
    while let Some(&first) = bytes.find(|byte| !byte.is_ascii()) {
        let second = bytes.next().copied().unwrap_or_default();
        everyday +=
            usize::from(codes.contains(&u16::from_be_bytes([first, second])) && second >= *least);
        all += 1;
    }
    100 * everyday / all.max(1)
}

/// Whether all that is not ASCII is letters, in words that are spelled as words are.
fn is_words(text: &str, has_slashes: bool) -> bool {
    let letters = Vec::from_iter(text.chars());
    let is_letter = |letter: &char| letter.is_ascii() || letter.is_alphabetic() || *letter == '°';
    let may_follow = |pair: &[char]| match (pair[0], pair[1]) {
        (first, second) if first.is_ascii() && second.is_ascii() => true,
        (_, '\\') => !has_slashes,
        (_, '@' | '[' | '^' | '`' | '{' | '|' | '}' | '~') => false,
        (first, second) => !(first.is_lowercase() && second.is_uppercase()),
    };
    letters.iter().all(is_letter) && letters.windows(2).all(may_follow)
}
