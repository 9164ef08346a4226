//! What a caller may say about how inputs are read.

use serde::{Deserialize, Serialize};

/// How inputs are read as samples.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct DatasetOptions {
    /// The column, or the tar member's extension, that holds the picture.
    pub image_column: Option<String>,
    /// Whether the name of the folder that directly holds a picture is its field `label`.
    pub labels: bool,
}

impl DatasetOptions {
    /// Names the column, or the tar member's extension, that holds the picture.
    #[must_use]
    pub fn image_column(self, name: impl Into<String>) -> Self {
        Self { image_column: Some(name.into()), ..self }
    }

    /// Makes the name of the folder that directly holds a picture its field `label`.
    #[must_use]
    pub fn labels(self, labels: bool) -> Self {
        Self { labels, ..self }
    }
}
