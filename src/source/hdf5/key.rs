//! What names an item in an HDF5 file.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::region::Region;

/// A dataset, or a part of one. Error messages spell it `name` or `name[row]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key {
    pub(super) name: String,
    pub(super) part: Part,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Part {
    Whole,
    Row(u64),
    /// One piece of a [`Split`](super::Split).
    Piece(Box<Region>),
}

impl Key {
    /// The whole dataset at the path `name`, such as `train/P12345`.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), part: Part::Whole }
    }

    /// One index of the dataset's first axis. The item does not have that axis.
    pub fn row(name: impl Into<String>, row: u64) -> Self {
        Self { name: name.into(), part: Part::Row(row) }
    }

    /// The dataset's path.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl From<&str> for Key {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

impl From<String> for Key {
    fn from(name: String) -> Self {
        Self::new(name)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.part {
            Part::Whole => f.write_str(&self.name),
            Part::Row(row) => write!(f, "{}[{row}]", self.name),
            Part::Piece(piece) => write!(f, "{} at {:?}", self.name, piece.start),
        }
    }
}
