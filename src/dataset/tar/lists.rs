//! A family of members as one sample with a list of pictures: `7.0.jpg`, `7.1.jpg` and `7.json`.

use super::group::{Group, Part, family, is_numbered, is_paper, suffix};
use crate::dataset::names::{Content, LeftOut};
use crate::{Fault, Stage};

/// No limit on pictures can be raised past this for a tar, whose index holds each member's name.
const MAX_MEMBERS: usize = 1 << 14;

/// Whether the name of the picture's column asks for lists.
pub(super) fn is_pattern(column: &str) -> bool {
    column.contains('*')
}

/// Whether a member is a picture, and what follows the first dot of its name fits the pattern.
pub(super) fn matches(pattern: &str, name: &str) -> bool {
    let (pattern, own) = (pattern.to_lowercase(), suffix(name, family(name)));
    let (start, end) = pattern.split_once('*').unwrap_or_default();
    // `*.jpg` also means `7.jpg`, in a sample that has only one.
    let fits = own.strip_prefix(start).is_some_and(|rest| format!(".{rest}").ends_with(end));
    fits && Content::of(&own) == Content::Picture
}

/// The sample of a family's members, unless they only describe the dataset.
pub(super) fn group(parts: &[Part<'_>], left_out: &mut LeftOut) -> Option<Group> {
    let (number, stem) = (parts[0].number, family(parts[0].name));
    let has_json = parts.iter().any(|part| suffix(part.name, stem) == "json");
    let is_text = is_numbered(stem) || has_json && !is_paper(stem);
    if !is_text && parts.iter().all(|part| part.stem.is_none()) {
        parts.iter().for_each(|part| left_out.add(part.name));
        return None;
    } else if parts.len() > MAX_MEMBERS {
        let why = format!("more than {MAX_MEMBERS} members share its name, which is the limit");
        return Some(Group::failed(number, Fault::new(Stage::Limits, why)));
    }
    let (mut members, mut listed) = (Vec::new(), Vec::new());
    for part in parts {
        let name = suffix(part.name, stem);
        listed.extend(part.stem.map(|_| name.clone()));
        match part.bytes {
            Ok(bytes) => members.push((name, bytes.clone())),
            Err(fault) => return Some(Group::failed(number, fault.clone().within(part.name))),
        }
    }
    listed.sort_by_cached_key(|name| by_number(name));
    let start = members[0].1.start;
    Some(Group { number, picture: Ok(start..start), members, listed: Some(listed) })
}

/// Sorts `2.jpg` before `10.jpg`. WebDataset's writer stores them the other way round.
fn by_number(name: &str) -> Vec<(usize, Vec<u8>)> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let run = |run: &[u8]| match run[0].is_ascii_digit() {
        true => {
            let digits = Vec::from_iter(run.iter().copied().skip_while(|&digit| digit == b'0'));
            (digits.len(), digits)
        }
        false => (usize::MAX, run.into()),
    };
    runs.map(run).collect()
}
