//! Packing: how long a sample is, and where in its batch's rows it lies. `schedule` fills the rows.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

use super::LoaderOptions;
use crate::error::require;
use crate::{Error, Fault, Fields, Kind, Recipe, Stage};

type Count = dyn Fn(&Fields) -> Result<u32, Fault> + Send + Sync;

/// How many tokens each sample has beside its pictures' [placeholders](crate::Info::placeholders).
/// In JSON it is a number, a field's name or a list.
#[derive(Clone)]
#[non_exhaustive]
pub enum TextTokens {
    /// As many in every sample.
    Same(u32),
    /// What this field says. Dots lead into an object, as in `json.length`.
    Field(String),
    /// One number for each sample of a dataset.
    Each(Arc<[u32]>),
    /// What a function says: see [`counted_by`](Self::counted_by).
    Counted(Arc<Count>),
}

impl TextTokens {
    /// Calls `count` once for each sample. Its fault costs that sample or, at [`Stage::Worker`],
    /// stops the loader.
    pub fn counted_by(
        count: impl Fn(&Fields) -> Result<u32, Fault> + Send + Sync + 'static,
    ) -> Self {
        Self::Counted(Arc::new(count))
    }

    fn of(&self, index: u64, fields: &Fields) -> Result<u32, Fault> {
        let name = match self {
            Self::Same(count) => return Ok(*count),
            Self::Each(counts) => return Ok(counts[index as usize]),
            Self::Counted(count) => return count(fields),
            Self::Field(name) => name,
        };
        let inside = || {
            let (first, path) = name.split_once('.')?;
            path.split('.').try_fold(fields.get(first)?, |value, key| value.get(key))
        };
        let (kind, why) = match fields.get(name).or_else(inside) {
            Some(value) => match whole(value) {
                Some(count) => return Ok(count),
                None => {
                    (Kind::Mismatch, format!("{:.40} is no count of tokens", value.to_string()))
                }
            },
            None => (Kind::NotFound, format!("there is no field {name:?}")),
        };
        Err(Fault::new(Stage::Read, format!("text_tokens: {why}")).of(kind))
    }
}

/// In CSV and tar a number is text, and pandas writes a column with a gap in it as floats.
fn whole(value: &Value) -> Option<u32> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
    Some(number as u32).filter(|&whole| f64::from(whole) == number)
}

impl fmt::Debug for TextTokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("TextTokens")
    }
}

impl Serialize for TextTokens {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Same(count) => count.serialize(to),
            Self::Field(name) => name.serialize(to),
            Self::Each(counts) => counts.serialize(to),
            Self::Counted(_) => to.serialize_none(),
        }
    }
}

impl<'de> Deserialize<'de> for TextTokens {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let tokens = match Value::deserialize(from)? {
            Value::String(name) => Some(Self::Field(name)),
            Value::Array(counts) => counts.iter().map(whole).collect::<Option<_>>().map(Self::Each),
            count => whole(&count).map(Self::Same),
        };
        let why = "expected a field's name, a count of tokens, or one for each sample";
        tokens.ok_or_else(|| de::Error::custom(why))
    }
}

/// Where one sample's tokens lie in the rows of a packed batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Span {
    /// Its row, from 0.
    pub row: u32,
    /// Its first token's place in that row.
    pub offset: u32,
    /// Its text's tokens and its pictures' placeholders together.
    pub length: u32,
}

impl Span {
    /// Lays samples of these `lengths` end to end, in rows of `budget`. They take no more rows than
    /// the schedule gave them, and close up where one has failed.
    pub(crate) fn lay_out(lengths: impl IntoIterator<Item = u32>, budget: u32) -> Vec<Self> {
        let (mut row, mut end) = (0, 0);
        let span = |length: u32| {
            if length > budget.saturating_sub(end) {
                (row, end) = (row + 1, 0);
            }
            end += length;
            Self { row, offset: end - length, length }
        };
        lengths.into_iter().map(span).collect()
    }
}

/// The options of packing, once they are settled.
#[derive(Clone, Debug)]
pub(crate) struct Packing {
    pub budget: u32,
    pub rows: u64,
    pub text: TextTokens,
}

impl Packing {
    /// `None` if the `options` do not pack.
    pub fn of(options: &LoaderOptions, recipe: &Recipe) -> Result<Option<Self>, Error> {
        let Some(budget) = options.pack_tokens else {
            let is_plain = options.pack_rows.is_none() && options.text_tokens.is_none();
            return require(is_plain, "pack_rows and text_tokens need pack_tokens").map(|()| None);
        };
        let (rows, rules) = (options.pack_rows.unwrap_or(1), recipe.rules());
        require(budget > 0 && rows > 0, "pack_tokens and pack_rows must be at least 1")?;
        require(
            options.batch_size.or(options.batch_tokens).is_none()
                && options.batch_sampler.is_none(),
            "pack_tokens takes no batch_size, batch_tokens or batch_sampler: a batch has pack_rows rows",
        )?;
        let is_cut = rules.random_crop.is_some() || rules.augment.is_some() || rules.trim;
        require(
            rules.seq_lens.is_empty()
                && (!is_cut || rules.fixed_size().is_some() && rules.tiles.is_none()),
            "pack_tokens counts each picture's tokens once, from its header, so with a model that \
             takes any size it takes no random_crop, augment, seq_lens or trimming",
        )?;
        let why =
            "pack_tokens needs text_tokens, the length of each sample's text; 0 if there is none";
        let text = options.text_tokens.clone().ok_or_else(|| Error::Invalid(why.into()))?;
        require(
            options.stream != Some(true) || !matches!(text, TextTokens::Each(_)),
            "a list of text_tokens needs a whole dataset, not a stream",
        )?;
        Ok(Some(Self { budget, rows, text }))
    }

    /// Refuses a list that does not suit so many samples.
    pub fn check(&self, samples: u64) -> Result<(), Error> {
        let TextTokens::Each(counts) = &self.text else { return Ok(()) };
        let counts = counts.len() as u64;
        require(
            counts == samples,
            format_args!("there are {counts} text_tokens for {samples} samples"),
        )
    }

    /// The tokens of the sample at `index`, whose pictures have these `placeholders`, if a row holds them.
    pub fn length(&self, index: u64, fields: &Fields, placeholders: u64) -> Result<u32, Fault> {
        let (text, budget) = (self.text.of(index, fields)?, self.budget);
        let length = placeholders.saturating_add(text.into());
        u32::try_from(length).ok().filter(|&length| length <= budget).ok_or_else(|| {
            let found = format!("its text has {text} tokens and its pictures {placeholders}");
            Fault::new(Stage::Limits, format!("{found}, over pack_tokens ({budget})"))
        })
    }
}
