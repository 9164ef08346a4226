//! What a dataset says of itself: its configs, splits and classes.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use super::DatasetOptions;
use super::annotations::CLASSES;
use super::hub::features::ClassNames;
use crate::Error;

/// The field that a class is in, unless a dataset names another.
pub(crate) const LABEL: &str = "label";
/// In place of a split's name, it takes them all.
const ALL: &str = "all";

#[derive(Clone, Debug, Default)]
pub(crate) struct Catalog {
    pub configs: Vec<String>,
    pub splits: Vec<String>,
    /// Why no loader may start: there are several splits, and none is named.
    pub undecided: Option<String>,
    /// `None` for a field whose names two inputs disagree on.
    classes: BTreeMap<String, Option<Vec<String>>>,
    /// The fields whose names a card gave. Its shards' own do not count.
    carded: BTreeSet<String>,
    /// The folders that the option `labels` made labels of.
    folders: BTreeSet<String>,
}

/// The splits that are taken of one input.
pub(super) enum Choice {
    One(usize),
    /// Their samples get the field `split`.
    All,
}

impl Catalog {
    /// Takes note of an input's splits, and says which of them are wanted.
    pub(super) fn choose(
        &mut self,
        input: &impl Display,
        splits: &[&str],
        options: &DatasetOptions,
    ) -> Result<Choice, Error> {
        join(&mut self.splits, splits.iter().map(|&name| name.into()));
        let advice = || format!("name a split, one of: {}; or {ALL}", splits.join(", "));
        match options.split.as_deref() {
            None if splits.len() == 1 => Ok(Choice::One(0)),
            None => {
                let why = format!("{input} has several splits; {}", advice());
                let why = self.undecided.get_or_insert(why);
                if options.for_loader { Err(Error::Invalid(why.clone())) } else { Ok(Choice::All) }
            }
            Some(named) => match splits.iter().position(|name| *name == named) {
                Some(at) => Ok(Choice::One(at)),
                None if named == ALL => Ok(Choice::All),
                None => {
                    let why = format!("{input} has no split {named}; {}", advice());
                    Err(Error::unchosen("split", splits, why))
                }
            },
        }
    }

    pub(super) fn add_configs(&mut self, names: Vec<String>) {
        join(&mut self.configs, names.into_iter());
    }

    /// Refuses a config or a split that was named in vain. `inputs` are the inputs' keys.
    pub(super) fn check(&self, inputs: &[String], options: &DatasetOptions) -> Result<(), Error> {
        let (what, named) = match (&options.config, options.one_split()) {
            (Some(config), _) if self.configs.is_empty() => ("config", &**config),
            (_, Some(split)) if self.splits.is_empty() => ("split", split),
            _ => return Ok(()),
        };
        let inputs = inputs.join(", ");
        Err(Error::Invalid(format!("the {what} {named} is named, but {inputs} has no {what}s")))
    }

    /// Takes the names that a card, or a dataset's folders, give. See [`learn`](Self::learn).
    pub(crate) fn declare(&mut self, names: ClassNames) -> Vec<String> {
        self.carded.extend(names.keys().cloned());
        self.learn(names, false)
    }

    /// Takes a shard's class names, and gives the fields whose names are in doubt from now on.
    pub(super) fn learn(&mut self, mut names: ClassNames, has_card: bool) -> Vec<String> {
        names.retain(|field, _| !(has_card && self.carded.contains(field)));
        names.retain(|field, names| {
            let known = self.classes.entry(field.clone()).or_insert_with(|| Some(names.clone()));
            known.take_if(|known| known != names).is_some()
        });
        names.into_keys().collect()
    }

    pub(super) fn add_folder(&mut self, name: &str) {
        if !self.folders.contains(name) {
            self.folders.insert(name.into());
        }
    }

    /// The class names of each field that has them.
    pub fn class_names(&self) -> ClassNames {
        let known =
            self.classes.iter().filter_map(|(field, it)| Some((field.clone(), it.clone()?)));
        let mut names = ClassNames::from_iter(known);
        if !self.folders.is_empty() {
            let all = names.entry(LABEL.into()).or_default();
            if !self.folders.is_subset(&all.iter().cloned().collect()) {
                *all = self.folders.iter().cloned().collect();
            }
        }
        names
    }

    /// The same, before any shard is opened. Folders' names are classes even where they are digits,
    /// so with `labels` that field has names, though none is known.
    pub fn known_to_a_stream(&self, options: &DatasetOptions) -> ClassNames {
        let mut names = self.class_names();
        if options.labels {
            names.entry(LABEL.into()).or_default();
        }
        names
    }
}

/// Those of the field `label`, or else of the only field that has any, or else of the objects.
pub(crate) fn classes(names: &ClassNames) -> Option<&[String]> {
    let only = |of_objects: bool| {
        let mut own = names.iter().filter(|(name, _)| is_of_objects(name) == of_objects);
        own.next().filter(|_| own.next().is_none()).map(|(_, names)| names)
    };
    names.get(LABEL).or(only(false)).or(only(true)).map(Vec::as_slice)
}

/// Whether class names under this key are those of a field's objects, as `objects.category` is.
pub(crate) fn is_of_objects(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, key)| CLASSES.contains(&key))
}

impl DatasetOptions {
    /// The split, if one alone is named.
    pub(crate) fn one_split(&self) -> Option<&str> {
        self.split.as_deref().filter(|split| *split != ALL)
    }
}

fn join(known: &mut Vec<String>, names: impl Iterator<Item = String>) {
    let new = Vec::from_iter(names.filter(|name| !known.contains(name)));
    known.extend(new);
}
