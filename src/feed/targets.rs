//! What the model should answer: each sample's class as a number, or else its boxes or its mask.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::Soft;
use crate::dataset::catalog::is_of_objects;
use crate::dataset::{Host, Place};
use crate::error::require;
use crate::patch::{Marks, stack};
use crate::{Array, Error, Fault, Fields, Info, Mixed, RecipeRules, Sample, Tensors};

/// The name of the tensor of class numbers.
pub(crate) const LABELS: &str = "labels";
/// The fields that hold a class, in a dataset that names no classes.
const USUAL_FIELDS: [&str; 4] = ["label", "labels", "cls", "class"];
/// The number of a sample that has no class, as in `datasets`.
const NO_CLASS: i64 = -1;

/// A field with more different texts than this holds captions or ids.
const MAX_CLASSES: usize = 100_000;
const PEEKED_SAMPLES: usize = 8;
const READS_AT_ONCE: usize = 32;

/// Makes each batch's `labels`. The first batch that has a class settles which field holds them.
#[derive(Debug)]
pub(crate) struct Targets {
    named: Option<String>,
    /// Each field's class numbers by name. In any other, text that spells a whole number is that
    /// number, as in a tar's `.cls`.
    classes: BTreeMap<String, BTreeMap<String, i64>>,
    field: Option<String>,
    has_seen_samples: bool,
    /// Whether a batch has had boxes or masks, so that no later one has classes.
    has_seen_marks: bool,
    soft: Soft,
}

/// One batch's targets, and what to say of the samples that had none.
#[derive(Default)]
pub(crate) struct Answers {
    pub(crate) tensors: Tensors,
    pub(crate) note: Option<String>,
}

impl Answers {
    /// Those of samples with these infos and marks. They are empty if none has any.
    pub(crate) fn of_marks(
        rules: &RecipeRules,
        items: &[(&Info, Option<&Marks>)],
    ) -> Result<Self, Error> {
        let note = "some samples have no boxes or mask, and count as showing nothing";
        let note = items.iter().any(|(_, marks)| marks.is_none()).then(|| note.into());
        Ok(Self { tensors: stack(rules, items)?, note })
    }
}

impl Targets {
    /// `class_names` are those of the whole dataset, for each field that has any.
    pub(crate) fn new(named: Option<String>, class_names: &BTreeMap<String, Vec<String>>) -> Self {
        let number = |(field, names): (&String, &Vec<String>)| {
            (field.clone(), names.iter().cloned().zip(0..).collect())
        };
        let classes =
            class_names.iter().filter(|(name, _)| !is_of_objects(name)).map(number).collect();
        Self {
            named,
            classes,
            field: None,
            has_seen_samples: false,
            has_seen_marks: false,
            soft: Soft::default(),
        }
    }

    /// Whether a field of this name usually holds a class.
    pub(crate) fn is_usual(name: &str) -> bool {
        USUAL_FIELDS.contains(&name)
    }

    /// Refuses soft targets if nothing says how many classes there are.
    pub(crate) fn softened(self, soft: Soft) -> Result<Self, Error> {
        let targets = Self { soft, ..self };
        soft.check()?;
        if soft.is_on() { targets.count().map(|_| targets) } else { Ok(targets) }
    }

    fn count(&self) -> Result<usize, Error> {
        let field = self.field.as_deref().map_or(self.fields(), |field| vec![field]);
        let known = field.into_iter().find_map(|field| self.classes.get(field));
        let known = known.and_then(|classes| classes.values().max()).map(|last| *last as usize + 1);
        let why = "mixup, cutmix and label_smoothing need num_classes, as the dataset names no classes; \
                   they are not for boxes or masks";
        self.soft
            .classes
            .map(|count| count as usize)
            .or(known)
            .ok_or_else(|| Error::Invalid(why.into()))
    }

    /// The fields that it may read.
    pub(crate) fn fields(&self) -> Vec<&str> {
        match &self.named {
            Some(name) => vec![name],
            None if self.classes.is_empty() => USUAL_FIELDS.into(),
            None if self.classes.contains_key(USUAL_FIELDS[0]) => USUAL_FIELDS[..1].into(),
            None => self.classes.keys().map(String::as_str).collect(),
        }
    }

    /// The field whose classes must be [learnt](Self::learn), going by a dataset's first samples:
    /// the only one that it may read, if that holds words and has no class names.
    pub(crate) async fn unnumbered(
        &self,
        host: &impl Host,
        samples: impl Iterator<Item = Sample>,
    ) -> Result<Option<String>, Fault> {
        let mut present = self.fields();
        if present.iter().any(|name| self.classes.contains_key(*name)) {
            return Ok(None);
        }
        let samples = Vec::from_iter(samples.take(PEEKED_SAMPLES));
        let first = peek(host, &samples, &present).await?;
        if samples
            .iter()
            .zip(&first)
            .any(|(it, fields)| it.mask().is_some() || it.has_objects(fields))
        {
            return Ok(None);
        }
        present.retain(|name| first.iter().any(|fields| fields.contains_key(*name)));
        let [field] = present[..] else { return Ok(None) };
        let is_word = |it: &Fields| word(it, field).is_some() && self.number(it, field).is_none();
        Ok(first.iter().any(is_word).then(|| field.into()))
    }

    /// The sorted words of a field in all `samples`, unless they are too many to be classes.
    pub(crate) async fn learn(
        host: &impl Host,
        field: &str,
        mut samples: impl Iterator<Item = Sample>,
    ) -> Result<Option<Vec<String>>, Fault> {
        let mut names = BTreeSet::new();
        while let some @ [_, ..] = &Vec::from_iter(samples.by_ref().take(READS_AT_ONCE))[..] {
            let fields = peek(host, some, &[field]).await?;
            names.extend(fields.iter().filter_map(|it| word(it, field)).map(String::from));
            if names.len() > MAX_CLASSES {
                return Ok(None);
            }
        }
        Ok(Some(names.into_iter().collect()))
    }

    /// The targets of a batch whose boxes or masks came to `marked`.
    pub(crate) fn of_batch(
        &mut self,
        marked: Answers,
        samples: &[Fields],
        mixes: &[Mixed],
    ) -> Result<Answers, Error> {
        self.has_seen_marks |= marked.tensors.iter().len() > 0;
        if !self.has_seen_marks {
            return self.labels(samples, mixes);
        }
        require(!self.soft.is_on(), "label_smoothing is for classes, not for boxes or masks")?;
        Ok(marked)
    }

    /// Empty if the samples have no class, which is an error if the caller named its field.
    fn labels(&mut self, samples: &[Fields], mixes: &[Mixed]) -> Result<Answers, Error> {
        self.has_seen_samples |= !samples.is_empty();
        if self.field.is_none() {
            self.field = self.choose(samples)?;
        }
        // A rank's first batch can be empty, where the others' have labels.
        if self.field.is_none() && self.has_seen_samples {
            let why = "mixup, cutmix and label_smoothing need classes, and the samples have none";
            return require(!self.soft.is_on(), why).map(|()| Answers::default());
        }
        let field = self.field.as_deref().unwrap_or_default();
        let numbers = Vec::from_iter(samples.iter().map(|sample| self.number(sample, field)));
        let note = || format!("some samples' {field:?} is no class, so their label is {NO_CLASS}");
        let note = numbers.contains(&None).then(note);
        let numbers = Vec::from_iter(numbers.iter().map(|it| it.unwrap_or(NO_CLASS)));
        let tensor = match self.soft.is_on() {
            true => self.soft.rows(&numbers, self.count()?, mixes)?,
            false => Array::from_slice([numbers.len()], &numbers)?,
        };
        Ok(Answers { tensors: Tensors(vec![(LABELS.into(), tensor)]), note })
    }

    fn choose(&self, samples: &[Fields]) -> Result<Option<String>, Error> {
        let mut suited = self.fields();
        suited.retain(|name| samples.iter().any(|sample| self.number(sample, name).is_some()));
        let why = match (&suited[..], &self.named, samples.first()) {
            ([only], ..) => return Ok(Some((*only).into())),
            (_, Some(name), Some(first)) => match first.get(name) {
                Some(Value::String(_)) => format!("{name:?} is text, whose classes are not known"),
                Some(value) => format!("{name:?} holds {value}, which is no class"),
                None => format!("{name:?} is not among {:?}", Vec::from_iter(first.keys())),
            },
            _ => return Ok(None),
        };
        Err(Error::Invalid(format!("target: the field {why}")))
    }

    fn number(&self, sample: &Fields, field: &str) -> Option<i64> {
        match (sample.get(field)?, self.classes.get(field)) {
            (Value::String(name), Some(classes)) => {
                classes.get(name).or(classes.get(name.trim())).copied()
            }
            (Value::String(digits), None) => digits.trim().parse().ok(),
            (value, _) => value.as_i64(),
        }
    }
}

fn word<'a>(fields: &'a Fields, name: &str) -> Option<&'a str> {
    Some(fields.get(name)?.as_str()?.trim()).filter(|text| !text.is_empty())
}

/// Each of a remote tar's labels takes a request, so those are made side by side.
pub(crate) async fn peek(
    host: &impl Host,
    samples: &[Sample],
    names: &[&str],
) -> Result<Vec<Fields>, Fault> {
    let one = async |at: usize| samples[at].peek(host, names).await;
    if samples.iter().any(|it| matches!(it.place, Place::Member { .. }) && it.waits()) {
        return host.together(samples.len(), one).await.into_iter().collect();
    }
    let mut all = Vec::new();
    for at in 0..samples.len() {
        all.push(one(at).await?);
    }
    Ok(all)
}
