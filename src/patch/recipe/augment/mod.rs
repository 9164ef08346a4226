//! Augmentation as data: what a caller may write, and the steps that are drawn from it.
//!
//! `plan` draws the steps and folds the geometry, and `paint` does the rest.

mod number;
mod ops;
mod rand_augment;
mod step;
mod template;

pub(crate) use number::Number;
pub(crate) use ops::{Numbers, Op};
pub use step::Step;
pub(crate) use template::{Action, Template};

use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Value, json};

use super::fields::{self, Field};
use super::spelling;
use crate::Error;
use crate::error::require;

/// Random steps for training: a name, timm's string, a list of steps, or a list of such lists.
///
/// ```
/// use patchfeed::Augment;
///
/// let named: Augment = "deit".parse()?;
/// let own: Augment = r#"[{"op": "random_crop"}, {"op": "hue", "shift": [-0.1, 0.1]}]"#.parse()?;
/// assert!(r#"[{"op": "hue", "shift": 2}]"#.parse::<Augment>().is_err());
/// # Ok::<(), patchfeed::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Augment(Arc<Read>);

#[derive(Debug)]
struct Read {
    given: Value,
    /// In the order of their tensors.
    views: Vec<Template>,
    groups: Vec<usize>,
}

impl Augment {
    /// The standard training recipes.
    pub const NAMES: &[&str] = &["timm", "deit", "deit3", "mae", "trivial", "dino"];
    /// The most views of one picture.
    pub const MAX_VIEWS: usize = 32;
    /// The most steps that one view may draw.
    pub const MAX_STEPS: usize = 64;

    /// Checks every name and number in it.
    pub fn new(given: Value) -> Result<Self, Error> {
        Self::read(&Field::named("augment", &given))
    }

    pub(super) fn read(field: &Field) -> Result<Self, Error> {
        let mut rest = views(field)?;
        let (mut views, mut groups) = (Vec::new(), Vec::new());
        while let Some(size) = rest.first().map(Template::size) {
            let before = views.len();
            views.extend(rest.extract_if(.., |view| view.size() == size));
            groups.push(views.len() - before);
        }
        Ok(Self(Arc::new(Read { given: field.value.clone(), views, groups })))
    }

    /// How many views it makes of a picture.
    pub fn views(&self) -> usize {
        self.0.views.len()
    }

    pub(crate) fn templates(&self) -> &[Template] {
        &self.0.views
    }

    /// How many views share each tensor, which are those of one size.
    pub(crate) fn groups(&self) -> &[usize] {
        &self.0.groups
    }
}

/// The list that a name stands for.
fn named(field: &Field) -> Result<Value, Error> {
    let name = field.text()?;
    if name.starts_with("rand") {
        return rand_augment::whole(field);
    }
    let found = fields::parse(include_str!("named.json"))?.get_mut(name).map(Value::take);
    let names = Augment::NAMES.join(", ");
    found.ok_or_else(|| field.refuse(&format!("use {names}, timm's rand-..., or a list of steps")))
}

fn views(field: &Field) -> Result<Vec<Template>, Error> {
    let is_view = |entry: &Value| entry.is_array() || entry.get("views").is_some();
    let entries = match field.value {
        Value::String(_) => return views(&field.holding(&named(field)?)),
        Value::Array(list) if list.first().is_some_and(is_view) => field.list()?,
        _ => vec![field.holding(field.value)],
    };
    let mut views = Vec::new();
    for entry in &entries {
        let (mut steps, mut count) = (entry.holding(entry.value), 1);
        if entry.value.get("views").is_some() {
            let mut keys = entry.object()?;
            (count, steps) = (keys.need("views")?.positive()? as usize, keys.need("steps")?);
            keys.finish()?;
        }
        require(
            count <= Augment::MAX_VIEWS - views.len(),
            format_args!("augment has over {} views", Augment::MAX_VIEWS),
        )?;
        views.extend(std::iter::repeat_n(Template::view(&steps)?, count));
    }
    Ok(views)
}

/// Reads JSON, or else a name.
impl FromStr for Augment {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let is_json =
            text.trim_start_matches(['\u{feff}', ' ', '\t', '\r', '\n']).starts_with(['[', '{']);
        let refuse = |why| Error::Invalid(format!("augment is {why}"));
        Self::new(if is_json { fields::parse(text).map_err(refuse)? } else { json!(text.trim()) })
    }
}

impl PartialEq for Augment {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0.given == other.0.given
    }
}

impl Serialize for Augment {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.0.given.serialize(to)
    }
}

impl<'de> Deserialize<'de> for Augment {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Self::new(Value::deserialize(from)?).map_err(de::Error::custom)
    }
}
