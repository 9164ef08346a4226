//! A dataset's samples, and a stream's shards.

use std::cell::RefCell;
use std::io::Cursor;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use js_sys::{Array, Object, Reflect, Uint8Array};
use serde::Deserialize;
use serde_bytes::ByteBuf;
use serde_json::{Map, Value, json};
use wasm_bindgen::prelude::*;

use super::job::Job;
use super::{Thrown, parse, place};
use crate::dataset::parquet::Means;
use crate::dataset::relay::Relay;
use crate::dataset::steps::Steps;
use crate::dataset::stream::Names;
use crate::dataset::{Extras, Host, Lister, Place, Remarks, Sample, Sink, Spool, catalog};
use crate::feed::{self, Targets};
use crate::{DatasetOptions, Error, Limits, Location, Recipe, Wanted};

/// A `File` may have a name that looks like a URL, so JavaScript says which it is.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Input {
    Path(PathBuf),
    Url(String),
}

async fn list<S: Sink>(
    host: &Relay,
    inputs: &str,
    options: &DatasetOptions,
    sink: S,
) -> Result<(S, Remarks, Vec<String>), Thrown> {
    let (mut lister, mut keys) = (Lister::new(host, options, sink), Vec::new());
    for input in parse::<Vec<Input>>(inputs)? {
        let input = match input {
            Input::Path(path) => path.into(),
            Input::Url(url) => Location::new(url),
        };
        keys.push(input.to_string());
        lister.begin_input();
        lister.add(input, false).await?;
    }
    let (sink, remarks) = lister.finish_some(&keys).await?;
    Ok((sink, remarks, keys))
}

/// The samples that one step found.
#[derive(Default)]
struct Runs(Vec<(Sample, u64)>, u64);

impl Sink for Runs {
    fn push(&mut self, first: Sample, count: u64) -> Result<(), Error> {
        self.0.push((first, count));
        self.1 = self.1.saturating_add(count);
        Ok(())
    }

    fn len(&self) -> u64 {
        self.1
    }
}

/// What a step adds to its listing. A step that is dropped leaves the listing as it was.
#[wasm_bindgen]
pub struct Step(Runs, Remarks, Steps);

/// The numbered samples.
#[wasm_bindgen]
pub struct Listing(Rc<RefCell<Spooled>>, Remarks, Steps, Arc<Wanted>);

type Spooled = Spool<Cursor<Vec<u8>>>;

fn listing(spool: Spooled, remarks: Remarks, steps: Steps, options: &DatasetOptions) -> Listing {
    Listing(Rc::new(spool.into()), remarks, steps, options.wanted.clone().into())
}

#[wasm_bindgen]
impl Listing {
    /// Takes JSON. The job gives a listing.
    pub fn open(inputs: String, options: String) -> Job {
        Job::new(async move |host| {
            let (spool, options) = (Spool::new(Cursor::default()), parse(&options)?);
            let (spool, remarks, _) = list(&host, &inputs, &options, spool).await?;
            remarks.require_existing(spool.len())?;
            Ok(listing(spool, remarks, Steps::default(), &options))
        })
    }

    /// The same, but it takes only the first step.
    pub fn start(inputs: String, options: String) -> Job {
        Job::new(async move |host| {
            let options = parse(&options)?;
            let (mut steps, remarks, keys) =
                list(&host, &inputs, &options, Steps::default()).await?;
            let mut lister = Lister::new(&host, &options, Spool::new(Cursor::default()));
            lister.remarks = remarks;
            lister.remarks.starts.clear();
            steps.take(&host, &options, &mut lister).await?;
            let (spool, remarks) = lister.finish_some(&keys).await?;
            if steps.is_done() {
                remarks.require_existing(spool.len())?;
            }
            Ok(listing(spool, remarks, steps, &options))
        })
    }

    /// The job gives the next step.
    pub fn step(&self, options: String) -> Job {
        let (remarks, mut steps) = (self.1.clone(), self.2.clone());
        Job::new(async move |host| {
            let options = parse(&options)?;
            let mut lister = Lister::new(&host, &options, Runs::default());
            lister.remarks = remarks;
            steps.take(&host, &options, &mut lister).await?;
            let (runs, remarks) = lister.finish().await?;
            Ok(Step(runs, remarks, steps))
        })
    }

    /// Adds the next step's samples.
    pub fn extend(&mut self, step: Step) -> Result<(), Thrown> {
        let Step(runs, remarks, steps) = step;
        (self.1, self.2) = (remarks, steps);
        Ok(runs
            .0
            .into_iter()
            .try_for_each(|(first, count)| self.0.borrow_mut().push(first, count))?)
    }

    /// Its length, blocks and remarks, as JSON.
    pub fn about(&self, has_disk: bool) -> String {
        let Self(spool, Remarks { notes, missing, lost, catalog, starts, .. }, steps, _) = self;
        let (spool, class_names) = (spool.borrow(), catalog.class_names());
        let about = json!({
            "length": spool.len(),
            "complete": steps.is_done(),
            "blocks": spool.blocks.starts(),
            "window": spool.blocks.window(Means::of(has_disk)),
            "starts": starts,
            "notes": notes,
            "missing": missing,
            "unlisted": lost,
            "configs": catalog.configs,
            "splits": catalog.splits,
            "undecided": catalog.undecided,
            "classes": catalog::classes(&class_names),
            "classFields": Targets::new(None, &class_names).fields(),
            "classNames": class_names,
        });
        about.to_string()
    }

    /// A sample's key, the fields that are known so far, its place if it is a file of its own, and
    /// whether it is opened as `datasets` opens it.
    pub fn sample(&mut self, index: f64) -> Result<Array, Thrown> {
        let sample = self.get(index)?;
        let file = match &sample.place {
            Place::File(file) if !sample.has_annotation() => place(file),
            _ => Value::Null,
        };
        let (key, as_datasets) = (sample.key().into(), sample.as_datasets.into());
        Ok(Array::of4(&key, &object(sample.fields()), &value(&file), &as_datasets))
    }

    /// The job gives a list of the field that [`Targets::unnumbered`] finds, or an empty one.
    pub fn unnumbered(&self, named: Option<String>) -> Job {
        let (targets, samples) =
            (Targets::new(named, &self.1.catalog.class_names()), self.samples());
        Job::new(async move |host| Ok(Vec::from_iter(targets.unnumbered(&host, samples).await?)))
    }

    /// The job gives the words that [`Targets::learn`] finds, or none.
    pub fn learn(&self, field: String) -> Job {
        let samples = self.samples();
        Job::new(async move |host| {
            Ok(Targets::learn(&host, &field, samples).await?.unwrap_or_default())
        })
    }

    /// The job gives the fields of these samples, with those named, and reads none of their pictures.
    pub fn peek(&self, start: f64, end: f64, names: Vec<String>) -> Result<Job, Thrown> {
        let samples = (start as u64..end as u64).map(|index| self.get(index as f64));
        let samples = samples.collect::<Result<Vec<_>, _>>()?;
        Ok(Job::new(async move |host| {
            let names = Vec::from_iter(names.iter().map(String::as_str));
            let found = feed::peek(&host, &samples, &names).await?;
            Ok(found.iter().map(|fields| object(fields)).collect::<Array>())
        }))
    }

    fn samples(&self) -> impl Iterator<Item = Sample> + use<> {
        let (spool, len, wanted) = (self.0.clone(), self.0.borrow().len(), self.3.clone());
        let listed = (0..len).filter_map(move |index| spool.borrow_mut().get(index).ok());
        listed.map(move |sample| sample.handed_out(&wanted, <_>::default()))
    }

    fn get(&self, index: f64) -> Result<Sample, Error> {
        Ok(self.0.borrow_mut().get(index as u64)?.handed_out(&self.3, <_>::default()))
    }

    /// The same samples, with the boxes or masks that a loader takes. Both arguments are JSON.
    #[wasm_bindgen(js_name = forModel)]
    pub fn for_model(&self, recipe: &str, wanted: &str) -> Result<Listing, Thrown> {
        let wanted = parse::<Wanted>(wanted)?.under(&Recipe::from_json(recipe)?, &self.3);
        Ok(Self(self.0.clone(), self.1.clone(), self.2.clone(), wanted.into()))
    }

    /// The job unpacks the sample's row group, if that is read from a disk, and gives an empty list.
    pub fn expect(&self, index: f64) -> Result<Job, Thrown> {
        let sample = self.get(index)?;
        Ok(Job::new(async move |host| {
            if let Place::Row { group, .. } = &sample.place
                && (group.is_light() || group.file.location().as_url().is_some())
                && host.has_on_disk(&group.file).await
            {
                host.rows(group, 0..0).await?;
            }
            Ok(Array::new())
        }))
    }

    /// Whether the sample stands for something that could not be listed.
    #[wasm_bindgen(js_name = isUnlisted)]
    pub fn is_unlisted(&mut self, index: f64) -> Result<bool, Thrown> {
        Ok(matches!(self.get(index)?.place, Place::Failed(_)))
    }

    /// The job gives a sample's picture and its notes. Its fields go into `fields`, even if it
    /// fails, and its parts into `parts`.
    pub fn fetch(
        &mut self,
        index: f64,
        max_file_bytes: f64,
        max_pictures: Option<u32>,
        fields: Object,
        parts: Object,
    ) -> Result<Job, Thrown> {
        let sample = self.get(index)?;
        let mut limits = Limits { max_file_bytes: max_file_bytes as u64, ..Limits::default() };
        limits.max_pictures = max_pictures.unwrap_or(limits.max_pictures);
        Ok(Job::new(async move |host| {
            let mut extras = Extras::default();
            let picture = sample.fetch_into(&host, &limits, &mut extras).await;
            Object::assign(&fields, object(&*extras.fields(&sample)?).unchecked_ref());
            extras
                .hidden
                .iter()
                .for_each(|name| drop(Reflect::delete_property(&fields, &name.into())));
            let pair = |(name, bytes): (&String, &ByteBuf)| {
                Array::of2(&name.into(), &Uint8Array::from(&bytes[..]))
            };
            Object::assign(&parts, from_pairs(extras.parts.iter().map(pair)).unchecked_ref());
            Ok(Array::of2(&Uint8Array::from(&picture?[..]), &value(&extras.notes.into())))
        }))
    }
}

/// The shards of a stream.
#[wasm_bindgen]
pub struct ShardStream(Names, Remarks, DatasetOptions);

#[wasm_bindgen]
impl ShardStream {
    /// Takes JSON. The job gives a stream.
    pub fn open(inputs: String, options: String) -> Job {
        Job::new(async move |host| {
            let options = parse::<DatasetOptions>(&options)?.for_loader();
            let (names, remarks, _) = list(&host, &inputs, &options, Names::default()).await?;
            Ok(Self(names, remarks, options))
        })
    }

    /// Has its samples come with the boxes or masks that this saved recipe takes.
    #[wasm_bindgen(js_name = setModel)]
    pub fn set_model(&mut self, recipe: &str) -> Result<(), Thrown> {
        self.2 = self.2.clone().for_model(&Recipe::from_json(recipe)?);
        Ok(())
    }

    /// Its length, digest, notes and class names, as JSON.
    pub fn about(&self) -> String {
        let Self(names, Remarks { notes, catalog, .. }, options) = self;
        let (length, digest, classes) =
            (names.len(), names.digest(), catalog.known_to_a_stream(options));
        json!({ "length": length, "digest": digest, "notes": notes, "classNames": classes })
            .to_string()
    }

    /// The job gives the listing of the shards with these numbers, or of a slice of them.
    pub fn list(&self, numbers: &[u32], slice: Option<u32>) -> Job {
        let numbers = Vec::from_iter(numbers.iter().copied().map(u64::from));
        let shards = self.0.part(&numbers, slice.map(u64::from));
        let options = self.2.clone();
        Job::new(async move |host| {
            let mut lister = Lister::new(&host, &options, Spool::new(Cursor::default()));
            for shard in shards {
                lister.add_file(shard, false).await?;
            }
            let (spool, remarks) = lister.finish().await?;
            Ok(listing(spool, remarks, Steps::default(), &options))
        })
    }
}

fn object(map: &Map<String, Value>) -> JsValue {
    from_pairs(map.iter().map(|(name, part)| Array::of2(&name.into(), &value(part))))
}

fn from_pairs(pairs: impl Iterator<Item = Array>) -> JsValue {
    Object::from_entries(&pairs.collect::<Array>()).expect("they are pairs").into()
}

/// `JSON.parse` would round a whole number from 2^53 on. Here it becomes a `bigint`.
pub(super) fn value(json: &Value) -> JsValue {
    match json {
        Value::Null => JsValue::NULL,
        Value::Bool(flag) => (*flag).into(),
        Value::String(text) => text.into(),
        Value::Array(parts) => parts.iter().map(value).collect::<Array>().into(),
        Value::Object(map) => object(map),
        Value::Number(number) => match number.as_i128() {
            Some(whole) if whole.abs() >= 1 << 53 => whole.into(),
            _ => number.as_f64().into(),
        },
    }
}
