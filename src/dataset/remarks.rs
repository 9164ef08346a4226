//! What a listing has to say beside its samples.

use std::fmt::Display;

use super::LeftOut;
use super::catalog::Catalog;
use crate::{Error, Failure};

const MAX_NOTES: usize = 100;
const NOTHING: &str = " gave no pictures";

#[derive(Clone, Debug, Default)]
pub(crate) struct Remarks {
    /// Lines to show.
    pub notes: Vec<String>,
    /// The keys of the inputs that do not exist.
    pub missing: Vec<String>,
    /// How many samples stand for an input that could not be listed.
    pub(super) unlisted: u64,
    /// The archives and tables that could not be listed, or not to their end.
    pub lost: Vec<Failure>,
    pub catalog: Catalog,
    /// The index at which each input's samples start.
    pub starts: Vec<u64>,
    unsaid: u64,
}

impl Remarks {
    pub fn note(&mut self, input: &impl Display, note: impl Display) {
        self.say(format!("{input}: {note}"));
    }

    /// Says so if `input` gave no samples.
    pub fn gave(&mut self, input: &impl Display, count: u64) {
        if count == 0 {
            self.say(format!("{input}{NOTHING}"));
        }
    }

    pub fn left_out(&mut self, input: &impl Display, left_out: &LeftOut) {
        if !left_out.is_empty() {
            self.note(input, format_args!("left out {left_out}"));
        }
    }

    pub(super) fn unlabelled(&mut self, input: &impl Display, count: u64) {
        if count > 0 {
            self.note(
                input,
                format_args!("{count} of its pictures have no folder to be their label"),
            );
        }
    }

    /// Says which fields have lost their class names.
    pub(super) fn doubted(&mut self, input: &impl Display, fields: Vec<String>) {
        for field in fields {
            self.note(
                input,
                format_args!("its classes in {field} are not those of the inputs before it"),
            );
        }
    }

    /// Refuses a listing of `len` samples that are all inputs which do not exist.
    pub fn require_existing(&self, len: u64) -> Result<(), Error> {
        match self.missing.first().filter(|_| self.missing.len() as u64 == len) {
            Some(first) => {
                Err(Error::Io(format!("{first} does not exist: there is nothing to load")))
            }
            None => Ok(()),
        }
    }

    /// The error of a listing that found no samples.
    pub fn nothing_found(&self, inputs: &[String]) -> Error {
        let notes = self.notes.iter().filter(|note| !note.ends_with(NOTHING));
        let notes = String::from_iter(notes.map(|note| format!("; {note}")));
        Error::Invalid(format!("found no images in {}{notes}", inputs.join(", ")))
    }

    fn say(&mut self, note: String) {
        if self.notes.len() < MAX_NOTES {
            return self.notes.push(note);
        }
        self.unsaid += 1;
        self.notes.truncate(MAX_NOTES);
        self.notes.push(format!("and {} more such notes", self.unsaid));
    }
}
