//! Tells which of a shard's members are pictures, and which go with each.
//!
//! Members whose paths agree up to the first dot of the file name are a family, wherever they lie.
//! A name that comes twice splits a family into generations. In a generation, a member goes with the
//! picture whose stem is the longest start of its own name: `cat.7.txt` with `cat.7.jpg`.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use super::headers::Member;
use super::lists;
use crate::dataset::columns::Columns;
use crate::dataset::names::{Content, LeftOut, extension, file_name, is_among};
use crate::{Fault, Kind, Stage};

/// The most members that may go with one picture.
const MAX_MEMBERS: usize = 256;
/// Files that describe a dataset, whatever their extension.
const PAPERS: &[&str] = &["readme", "license", "licence", "copying", "notice", "changelog"];

/// A sample: the number of the member that names it, its picture, and the members beside it.
pub(super) struct Group {
    pub number: usize,
    pub picture: Result<Range<u64>, Fault>,
    pub members: Vec<(String, Range<u64>)>,
    /// See [`TarEntry::listed`](super::TarEntry::listed).
    pub listed: Option<Vec<String>>,
}

impl Group {
    pub fn failed(number: usize, fault: Fault) -> Self {
        Self { number, picture: Err(fault), members: Vec::new(), listed: None }
    }
}

/// A member, as grouping sees it.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub number: usize,
    pub name: &'a str,
    pub bytes: &'a Result<Range<u64>, Fault>,
    /// For a picture, its name without the extension.
    pub stem: Option<&'a str>,
}

/// Members that no picture claims, by the stem that they share.
type Strays<'a> = Vec<(&'a str, Vec<Part<'a>>)>;

/// The samples among `members`, as stored.
pub(super) fn group(members: &[Member], said: Columns<'_>, left_out: &mut LeftOut) -> Vec<Group> {
    let column = said.picture;
    let mut families: HashMap<&str, Vec<Part<'_>>> = HashMap::new();
    for mut part in parts(members, column) {
        part.stem.take_if(|_| said.is_mask_member(part.name));
        families.entry(family(part.name)).or_default().push(part);
    }
    let (mut groups, mut strays) = (Vec::new(), Strays::new());
    for mut generation in families.into_values().flat_map(generations) {
        if column.is_some_and(lists::is_pattern) {
            groups.extend(lists::group(&generation, left_out));
            continue;
        } else if column.is_none() {
            find_unknown_pictures(&mut generation);
        }
        attach(&generation, &mut groups, &mut strays);
    }
    let members = groups.iter().flat_map(|group| &group.members);
    let usual: HashSet<String> = members.map(|(suffix, _)| suffix.clone()).collect();
    strays.sort_by_key(|(_, parts)| parts[0].number);
    for (stem, parts) in strays {
        let is_sample_part = |part: &Part<'_>| {
            usual.contains(&suffix(part.name, stem)) || Content::of(part.name) == Content::Picture
        };
        if !is_paper(stem) && (is_numbered(stem) || parts.iter().any(is_sample_part)) {
            let wanted = column.map_or("picture".into(), |column| format!("member {column}"));
            let fault = Fault::new(Stage::Read, format!("the sample has no {wanted}"));
            groups.push(Group::failed(parts[0].number, fault.of(Kind::NotFound)));
        } else {
            parts.iter().for_each(|part| left_out.add(part.name));
        }
    }
    groups.sort_by_key(|group| group.number);
    groups
}

/// Whether `column` is the extension of the member `name`, or the end of it. A pattern may match nothing.
pub(super) fn is_in_column(name: &str, column: &str) -> bool {
    lists::is_pattern(column) || without_column(name, column).is_some()
}

fn without_column<'a>(name: &'a str, column: &str) -> Option<&'a str> {
    let (stem, end) = name.split_at_checked(name.len().checked_sub(column.len())?)?;
    stem.strip_suffix('.').filter(|_| end.eq_ignore_ascii_case(column))
}

fn whole<'a>(name: &'a str, column: &str) -> Option<&'a str> {
    without_column(name, column).filter(|stem| *stem == family(name))
}

/// Where `png` is the whole extension of some members, it does not also mean `seg.png`.
pub(super) fn is_whole_extension(members: &[Member], column: &str) -> bool {
    lists::is_pattern(column) || members.iter().any(|member| whole(&member.name, column).is_some())
}

fn parts<'a>(members: &'a [Member], column: Option<&str>) -> Vec<Part<'a>> {
    let exact = column.is_some_and(|column| is_whole_extension(members, column));
    let part = |(number, member): (usize, &'a Member)| {
        let name = member.name.trim_start_matches("./");
        let stem = match column {
            Some(column) if lists::is_pattern(column) => {
                lists::matches(column, name).then(|| own_stem(name))
            }
            Some(column) if exact => whole(name, column),
            Some(column) => without_column(name, column),
            None => (Content::of(extension(name)) == Content::Picture).then(|| own_stem(name)),
        };
        Part { number, name, bytes: &member.bytes, stem }
    };
    members.iter().enumerate().map(part).collect()
}

/// Splits a family in which names repeat, so that in each part they do not.
fn generations(family: Vec<Part<'_>>) -> Vec<Vec<Part<'_>>> {
    let mut counts = HashMap::new();
    let mut by_turn: Vec<Vec<Part<'_>>> = Vec::new();
    for part in &family {
        let count = counts.entry(identity(part)).or_insert(0);
        by_turn.resize_with(by_turn.len().max(*count + 1), Vec::new);
        by_turn[*count].push(*part);
        *count += 1;
    }
    if counts.values().all(|&count| count == by_turn.len()) {
        return by_turn;
    }
    // Some names come more often than others, so only their places can tell what goes together.
    family.chunk_by(|a, b| a.number + 1 == b.number).flat_map(split_at_repeats).collect()
}

fn split_at_repeats<'a>(run: &[Part<'a>]) -> Vec<Vec<Part<'a>>> {
    let (mut pieces, mut seen) = (Vec::new(), HashMap::new());
    let (mut start, mut last_picture) = (0, 0);
    for (at, part) in run.iter().enumerate() {
        if let Some(earlier) = seen.insert(identity(part), at).filter(|&earlier| earlier >= start) {
            // In `0.jpg 0.cls 0.png 0.cls`, the second sample began before a name came again.
            let began = part.stem.is_none() && run[start].stem.is_some() && last_picture > earlier;
            let end = if began { last_picture } else { at };
            pieces.push(run[start..end].to_vec());
            start = end;
        }
        if part.stem.is_some() {
            last_picture = at;
        }
    }
    pieces.push(run[start..].to_vec());
    pieces
}

/// Where no name says "picture", the largest member of an unknown kind is tried as one.
fn find_unknown_pictures(generation: &mut [Part<'_>]) {
    if generation.iter().any(|part| part.stem.is_some()) || is_paper(family(generation[0].name)) {
        return;
    }
    let unknown = generation.iter().filter(|part| match extension(part.name) {
        "" => is_numbered(part.name),
        extension => Content::of(extension) == Content::Unknown,
    });
    let size = |part: &&Part<'_>| part.bytes.as_ref().map_or(0, |bytes| bytes.end - bytes.start);
    if let Some(wanted) = unknown.max_by_key(size).map(|part| extension(part.name)) {
        for part in generation.iter_mut().filter(|part| extension(part.name) == wanted) {
            part.stem = Some(own_stem(part.name));
        }
    }
}

/// Gives each picture of a generation its own members, and those that its shorter stems share.
fn attach<'a>(generation: &[Part<'a>], groups: &mut Vec<Group>, strays: &mut Strays<'a>) {
    let pictures: HashSet<&str> = generation.iter().filter_map(|part| part.stem).collect();
    let owner = |name| stems(name).rfind(|stem| pictures.contains(stem)).unwrap_or(family(name));
    let others = || generation.iter().filter(|part| part.stem.is_none());

    // Once `cat.7.jpg` has `cat.7.txt`, no picture under `cat` may take another's `txt`.
    let mut personal = HashSet::new();
    for part in others() {
        let owner = owner(part.name);
        let above = stems(part.name).take_while(|stem| stem.len() < owner.len());
        personal.extend(above.map(|stem| (stem, suffix(part.name, owner))));
    }
    let (mut own, mut shared) = (BTreeMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
    for part in others() {
        let owner = owner(part.name);
        let mut longer = stems(part.name).skip_while(|stem| stem.len() < owner.len());
        match longer.find(|stem| personal.contains(&(owner, suffix(part.name, stem)))) {
            Some(stem) => own.entry(stem).or_default().push(*part),
            None if pictures.is_empty() => own.entry(owner).or_default().push(*part),
            None => shared.entry(owner).or_default().push(*part),
        }
    }
    for picture in generation {
        let Some(stem) = picture.stem else { continue };
        let above = stems(picture.name).take_while(|above| above.len() < stem.len());
        let lists = above.chain([stem]).map(|stem| (stem, shared.get(stem)));
        let lists = lists.chain([(stem, own.get(stem))]);
        let beside =
            lists.flat_map(|(stem, list)| list.into_iter().flatten().map(move |p| (stem, p)));
        groups.push(join(picture, beside));
    }
    strays.extend(own.into_iter().filter(|(stem, _)| !pictures.contains(stem)));
}

fn join<'a>(picture: &Part<'_>, beside: impl Iterator<Item = (&'a str, &'a Part<'a>)>) -> Group {
    let member = |(count, (stem, part)): (usize, (_, &Part<'_>))| match part.bytes {
        _ if count == MAX_MEMBERS => {
            let why = format!("more than {MAX_MEMBERS} members share its name, which is the limit");
            Err(Fault::new(Stage::Limits, why))
        }
        Ok(bytes) => Ok((suffix(part.name, stem), bytes.clone())),
        Err(fault) => Err(fault.clone().within(part.name)),
    };
    match beside.enumerate().map(member).collect() {
        Ok(members) => {
            Group { number: picture.number, picture: picture.bytes.clone(), members, listed: None }
        }
        Err(fault) => Group::failed(picture.number, fault),
    }
}

/// The path up to each dot of its file name, shortest first.
fn stems(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    let start = name.len() - file_name(name).len();
    name[start..].match_indices('.').map(move |(at, _)| &name[..start + at])
}

pub(super) fn family(name: &str) -> &str {
    stems(name).next().unwrap_or(name)
}

fn own_stem(name: &str) -> &str {
    stems(name).next_back().unwrap_or(name)
}

/// What a member is called beside the picture with this stem.
pub(super) fn suffix(name: &str, stem: &str) -> String {
    name.get(stem.len() + 1..).unwrap_or_default().to_lowercase()
}

fn identity<'a>(part: &Part<'a>) -> (&'a str, String) {
    (own_stem(part.name), extension(part.name).to_lowercase())
}

pub(super) fn is_numbered(stem: &str) -> bool {
    file_name(stem).bytes().any(|byte| byte.is_ascii_digit())
}

pub(super) fn is_paper(stem: &str) -> bool {
    is_among(file_name(stem).split(['-', '_']).next().unwrap_or_default(), PAPERS)
}
