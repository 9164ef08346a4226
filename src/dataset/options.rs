//! What a caller may say about how inputs are read.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::columns::Columns;
use super::{Cache, Wanted};
use crate::Recipe;

/// How inputs are read as samples.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct DatasetOptions {
    /// The column, or the tar member's extension, that holds the picture. In a tar, `*` or a pattern
    /// such as `*.jpg` makes one sample of all such pictures whose names agree up to the first dot.
    pub image_column: Option<String>,
    /// The extensions of the tar members, such as `npy`, whose bytes come with each sample.
    pub parts: Vec<String>,
    /// Whether a tar's `json` members are fields as the values that they spell, and not as text.
    pub parse_json: bool,
    /// Which boxes or masks come with the samples. In JSON its keys are among these.
    #[serde(flatten)]
    pub wanted: Wanted,
    /// Whether the name of the folder that directly holds a picture is its field `label`.
    pub labels: bool,
    /// How long the listing waits for the dataset's own store, while that is away; 600 s by default.
    #[serde(skip)]
    pub patience: Option<Duration>,
    /// One of a dataset's variants. Without it, the default one is taken.
    pub config: Option<String>,
    /// One of a dataset's parts, such as `train`; or `all`, which gives each sample the field
    /// `split`. No loader starts on several splits without it.
    pub split: Option<String>,
    /// Whether every picture is upright and leaves its alpha to the model's processor, as those of
    /// a dataset by name do.
    pub as_datasets: bool,
    /// Where the bytes of remote files are kept, for later epochs, other ranks and later runs.
    pub cache: Cache,
    /// The most that the cache may hold; 50 GiB by default.
    pub cache_bytes: Option<u64>,
    /// Whether several splits with none named are refused at once, before any is listed.
    #[doc(hidden)]
    pub for_loader: bool,
}

impl DatasetOptions {
    /// Sets how long the listing waits for the dataset's own store. Then it is an error.
    #[must_use]
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience: Some(patience), ..self }
    }

    /// Names the column, or the tar member's extension, that holds the picture.
    #[must_use]
    pub fn image_column(self, name: impl Into<String>) -> Self {
        Self { image_column: Some(name.into()), ..self }
    }

    /// Names the tar members whose bytes come with each sample, by their extensions.
    #[must_use]
    pub fn parts(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { parts: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Makes a tar's `json` members fields as the values that they spell.
    #[must_use]
    pub fn parse_json(self, parse_json: bool) -> Self {
        Self { parse_json, ..self }
    }

    /// Makes the name of the folder that directly holds a picture its field `label`.
    #[must_use]
    pub fn labels(self, labels: bool) -> Self {
        Self { labels, ..self }
    }

    /// Names one of the dataset's variants.
    #[must_use]
    pub fn config(self, name: impl Into<String>) -> Self {
        Self { config: Some(name.into()), ..self }
    }

    /// Names one of the dataset's parts, or `all`.
    #[must_use]
    pub fn split(self, name: impl Into<String>) -> Self {
        Self { split: Some(name.into()), ..self }
    }

    /// Names the cache's folder, or turns the cache off.
    #[must_use]
    pub fn cache(self, cache: Cache) -> Self {
        Self { cache, ..self }
    }

    /// Sets the most that the cache may hold.
    #[must_use]
    pub fn cache_bytes(self, bytes: u64) -> Self {
        Self { cache_bytes: Some(bytes), ..self }
    }

    /// Names the field, column, tar member or folder that holds the targets.
    #[must_use]
    pub fn target(mut self, name: impl Into<String>) -> Self {
        self.wanted.target = Some(name.into());
        self
    }

    /// Looks for the boxes or the masks that this model takes.
    #[must_use]
    pub fn for_model(self, recipe: &Recipe) -> Self {
        Self { wanted: self.wanted.under(recipe, &Wanted::default()), ..self }
    }

    pub(super) fn columns(&self) -> Columns<'_> {
        Columns { picture: self.image_column.as_deref(), wanted: &self.wanted }
    }

    /// The same, for a listing that only a loader will use.
    pub(crate) fn for_loader(&self) -> Self {
        Self { for_loader: true, ..self.clone() }
    }
}
