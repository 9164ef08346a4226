//! The names that exports use in their folder, and which of them are there.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::export::file::{cannot, final_name};

const ERRORS: &str = "errors.jsonl";
const LOCK: &str = ".patchfeed-lock";

/// Whose files: a rank's, or those of an export that has no ranks.
pub type Rank = Option<u64>;

/// One rank's names in a folder.
#[derive(Clone)]
pub struct Names {
    pub folder: PathBuf,
    pub rank: Rank,
}

impl Names {
    pub fn of(&self, rank: Rank) -> Self {
        Self { folder: self.folder.clone(), rank }
    }

    pub fn batch(&self, number: u64) -> PathBuf {
        self.folder.join(format!("{}{number:05}.safetensors", self.prefix()))
    }

    pub fn errors(&self) -> PathBuf {
        self.folder.join(format!("{}{ERRORS}", self.prefix()))
    }

    pub fn lock(&self) -> PathBuf {
        let suffix = self.rank.map(|rank| format!("-{rank}")).unwrap_or_default();
        self.folder.join(format!("{LOCK}{suffix}"))
    }

    /// The lock that any export holds while it looks at other ranks' files.
    pub fn gate(&self) -> PathBuf {
        self.folder.join(format!("{LOCK}-folder"))
    }

    fn prefix(&self) -> String {
        self.rank.map(|rank| format!("rank{rank}-")).unwrap_or_default()
    }
}

/// Which of one rank's names exist.
#[derive(Default)]
pub struct Present {
    pub batches: BTreeSet<u64>,
    pub errors: bool,
    pub lock: bool,
    /// Being written, or left by a run that was killed.
    pub partial: Vec<PathBuf>,
}

impl Present {
    /// The list of errors, which marks an export as complete, and then the batches.
    pub fn files<'a>(&'a self, names: &'a Names) -> impl Iterator<Item = PathBuf> + 'a {
        let batches = self.batches.iter().map(|&number| names.batch(number));
        self.errors.then(|| names.errors()).into_iter().chain(batches)
    }
}

pub fn list(folder: &Path) -> Result<BTreeMap<Rank, Present>, Error> {
    let mut ranks = BTreeMap::<Rank, Present>::new();
    for entry in fs::read_dir(folder).map_err(cannot("use", folder))? {
        let name = entry.map_err(cannot("use", folder))?.file_name();
        let Some(name) = name.to_str() else { continue };
        let unfinished = final_name(name);
        let Some((rank, role)) = parse(unfinished.unwrap_or(name)) else { continue };
        let present = ranks.entry(rank).or_default();
        match role {
            _ if unfinished.is_some() => present.partial.push(folder.join(name)),
            Role::Batch(number) => drop(present.batches.insert(number)),
            Role::Errors => present.errors = true,
            Role::Lock => present.lock = true,
        }
    }
    Ok(ranks)
}

enum Role {
    Batch(u64),
    Errors,
    Lock,
}

fn parse(name: &str) -> Option<(Rank, Role)> {
    let number = |digits: &str, width: usize| {
        digits.parse::<u64>().ok().filter(|number| format!("{number:0width$}") == digits)
    };
    match name.strip_prefix(LOCK) {
        Some("") => return Some((None, Role::Lock)),
        Some(rank) => return Some((Some(number(rank.strip_prefix('-')?, 1)?), Role::Lock)),
        None => {}
    }
    let (rank, name) = match name.strip_prefix("rank").and_then(|rest| rest.split_once('-')) {
        Some((rank, rest)) => (Some(number(rank, 1)?), rest),
        None => (None, name),
    };
    match name {
        ERRORS => Some((rank, Role::Errors)),
        _ => Some((rank, Role::Batch(number(name.strip_suffix(".safetensors")?, 5)?))),
    }
}
