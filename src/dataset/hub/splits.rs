//! Which of a dataset's files are in which split, and in what order, as `datasets` decides it.

use std::collections::{BTreeSet, HashMap};

use glob::{MatchOptions, Pattern};

use crate::dataset::names::{Container, extension, file_name, has_image_extension, hub_split};

pub(super) const TRAIN: &str = "train";
const KEYWORDS: [(&str, &[&str]); 3] = [
    (TRAIN, &["train", "training"]),
    ("validation", &["validation", "valid", "dev", "val"]),
    ("test", &["test", "testing", "eval", "evaluation"]),
];
/// Where a keyword may stand in a folder's name, and in a file's. `~` is any of `SEPARATORS`.
const PLACES: [&[&str]; 2] =
    [&["**/@/**", "**/@~*/**", "**/*~@/**", "**/*~@~*/**"], &["**/@~*", "**/*~@~*"]];
const SEPARATORS: &str = "[-._ 0-9]";
const SHARD_NUMBERS: &str = "-[0-9][0-9][0-9][0-9][0-9]-of-[0-9][0-9][0-9][0-9][0-9]*.*";
const METADATA: [&str; 3] = ["metadata.csv", "metadata.jsonl", "metadata.parquet"];

/// A split, as a card names it.
pub(in crate::dataset) struct Patterns {
    pub split: String,
    pub patterns: Vec<String>,
}

pub(in crate::dataset) struct Split<'a> {
    pub name: String,
    /// Their paths in the dataset.
    pub files: Vec<&'a str>,
    /// A file that the card names, and that is not there.
    pub lacks: Option<String>,
}

/// The JSON files that describe a dataset.
const PAPERS: [&str; 5] =
    ["config.json", "dataset_dict.json", "dataset_info.json", "dataset_infos.json", "state.json"];

/// The splits among the sorted `paths` that lie in `folder`: those of `named`, or else of their names.
pub(in crate::dataset) fn find<'a>(
    paths: &'a [String],
    folder: &str,
    named: Option<Vec<Patterns>>,
) -> Result<Vec<Split<'a>>, String> {
    let kind = |path: &str| Container::of(file_name(path));
    let is_data = |path: &&str| {
        (has_image_extension(path) || kind(path).is_some()) && !PAPERS.contains(&file_name(path))
    };
    let paths = paths.iter().map(String::as_str).filter(|path| path.starts_with(folder));
    let mut paths = Vec::from_iter(paths.filter(is_data));
    let is_json = |path: &&str| kind(path) == Some(Container::Json);
    if named.is_none() && !paths.iter().all(is_json) {
        paths.retain(|path| !is_json(path));
    }
    let resolve = |splits: Vec<Patterns>| {
        splits.into_iter().map(|it| it.resolve(&paths, folder)).collect::<Result<Vec<_>, _>>()
    };
    if let Some(named) = named {
        return resolve(named);
    }
    let everything = vec![Patterns { split: TRAIN.into(), patterns: vec!["**".into()] }];
    let [by_folder, by_file] = PLACES.map(by_keyword);
    for splits in [numbered(&paths, folder), by_folder, by_file, everything] {
        let mut found = resolve(splits)?;
        found.retain(|split| !split.files.is_empty());
        if !found.is_empty() {
            return Ok(found);
        }
    }
    Ok(Vec::new())
}

/// The splits of `data/SPLIT-00000-of-00012.parquet`.
fn numbered(paths: &[&str], folder: &str) -> Vec<Patterns> {
    let shards = paths.iter().filter_map(|path| path[folder.len()..].strip_prefix("data/"));
    let names = in_order(shards.filter(|name| !name.contains('/')).filter_map(hub_split));
    let split = |name: &str| {
        let patterns = vec![format!("data/{}{SHARD_NUMBERS}", Pattern::escape(name))];
        Patterns { split: name.into(), patterns }
    };
    names.into_iter().map(split).collect()
}

fn by_keyword(places: &[&str]) -> Vec<Patterns> {
    let each = |word| places.iter().map(move |it| it.replace('~', SEPARATORS).replace('@', word));
    let split = |(split, words): (&str, &[&'static str])| Patterns {
        split: split.into(),
        patterns: words.iter().copied().flat_map(each).collect(),
    };
    KEYWORDS.map(split).into()
}

/// Each name once: the usual splits first, and then the others in byte order.
pub(in crate::dataset) fn in_order<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let rank = |name| KEYWORDS.iter().position(|(usual, _)| *usual == name).unwrap_or(usize::MAX);
    let sorted = BTreeSet::from_iter(names.map(|name| (rank(name), name)));
    sorted.into_iter().map(|(_, name)| name).collect()
}

/// The split that a folder's name speaks of, as `seg_train` does.
pub(crate) fn named_by(folder: &str) -> Option<&'static str> {
    let words = || folder.split(|c: char| "-._ ".contains(c) || c.is_ascii_digit());
    let has = |keywords: &[&str]| words().any(|word| keywords.contains(&&*word.to_lowercase()));
    KEYWORDS.into_iter().find(|(_, keywords)| has(keywords)).map(|(split, _)| split)
}

impl Patterns {
    /// What each pattern matches, one pattern after the other.
    fn resolve<'a>(self, paths: &[&'a str], folder: &str) -> Result<Split<'a>, String> {
        let special =
            |path: &str| path.rsplit('/').skip(1).filter(|it| it.starts_with("__")).count();
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let mut split = Split { name: self.split, files: Vec::new(), lacks: None };
        for text in self.patterns {
            let pattern = Pattern::new(&text).map_err(|why| format!("{text}: {}", why.msg))?;
            // Looking for its longest plain part first is many times as fast.
            let plain = text.split('[').map(|it| it.rsplit(']').next().unwrap_or_default());
            let plain = plain.flat_map(|it| it.split(['*', '?', '/'])).max_by_key(|it| it.len());
            let matches = |path: &str| {
                path.contains(plain.unwrap_or_default())
                    && pattern.matches_with(path, options)
                    && special(path) == special(&text)
            };
            let before = split.files.len();
            split.files.extend(paths.iter().filter(|path| matches(&path[folder.len()..])));
            if split.files.len() == before && !text.contains(['*', '?', '[']) {
                split.lacks.get_or_insert(format!("{folder}{text}"));
            }
        }
        Ok(split)
    }
}

impl Split<'_> {
    /// The kind of file that it is read from, which is its commonest. `None` means pictures, loose
    /// or in zips.
    pub fn kind(&self) -> Option<Container> {
        let mut counts = HashMap::<_, usize>::new();
        for name in self.files.iter().map(|path| file_name(path)) {
            let kind = Container::of(name);
            let is_data = !is_metadata(name) && kind != Some(Container::Json);
            let kind = (is_data, kind, extension(name).to_lowercase());
            *counts.entry(kind).or_default() += 1;
        }
        let ties = [Container::Tar, Container::Zip, Container::Arrow, Container::Parquet];
        let commonest = counts.into_iter().max_by_key(|((is_data, kind, extension), count)| {
            let tie = ties.iter().position(|it| Some(*it) == *kind);
            (*is_data, *count, tie, kind.is_some(), extension.clone())
        });
        commonest.and_then(|((_, kind, _), _)| kind).filter(|kind| *kind != Container::Zip)
    }
}

/// Whether a file gives the columns of the pictures beside it.
pub(in crate::dataset) fn is_metadata(path: &str) -> bool {
    METADATA.contains(&file_name(path))
}
