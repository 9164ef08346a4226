//! What tells one state of a file from the next.

use serde::{Deserialize, Serialize};

use crate::{Fault, Kind, Stage};

/// A file's length, and the marks that its store changes when it is written.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Version {
    pub len: u64,
    /// The entity tag.
    pub tag: Option<String>,
    /// The time of the last change, as the store spells it.
    pub modified: Option<String>,
}

impl Version {
    /// Whether more than its length tells it from another.
    pub fn is_marked(&self) -> bool {
        self.tag.is_some() || self.modified.is_some()
    }

    /// Refuses bytes that came from the version `found`, unless that is this one.
    pub fn check(&self, found: &Self) -> Result<(), Fault> {
        // Mirrors of one file agree on its tag, and may not on its time.
        let same = match (&self.tag, &found.tag, &self.modified, &found.modified) {
            (Some(ours), Some(theirs), ..) | (.., Some(ours), Some(theirs)) => ours == theirs,
            _ => true,
        };
        if same && self.len == found.len { Ok(()) } else { Err(changed()) }
    }
}

pub(super) fn changed() -> Fault {
    Fault::new(Stage::Read, "the file has changed since it was opened").of(Kind::Changed)
}
