//! Counts what became of a job's samples.

use std::collections::BTreeMap;

use crate::{Failure, Loaded, Sample};

/// A sample and what it loaded to, or why it did not.
pub type Outcome = Result<(Sample, Loaded), Failure>;

/// Notes can quote names from a dataset, so there may be as many kinds as samples.
const MAX_KINDS_OF_NOTE: usize = 100;

/// How many samples loaded and failed, and what could not be kept of those that loaded.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// The samples that loaded.
    pub loaded: u64,
    /// The samples that did not.
    pub failed: u64,
    /// Each note's first key, and its count.
    notes: BTreeMap<String, (String, u64)>,
}

impl Tally {
    /// Counts one outcome.
    pub fn count(&mut self, outcome: &Outcome) {
        let Ok((sample, loaded)) = outcome else { return self.failed += 1 };
        self.loaded += 1;
        for note in &loaded.notes {
            let has_room = self.notes.len() < MAX_KINDS_OF_NOTE || self.notes.contains_key(note);
            let note = if has_room { note } else { "has another note" };
            self.notes.entry(note.into()).or_insert_with(|| (sample.key(), 0)).1 += 1;
        }
    }

    /// One line for each kind of note: `a.tar::7.jpg and 11 more: left out the member npy`.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        self.notes.iter().map(|(note, (key, count))| match count - 1 {
            0 => format!("{key}: {note}"),
            more => format!("{key} and {more} more: {note}"),
        })
    }
}
