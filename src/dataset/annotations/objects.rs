//! Objects in JSON: a list of them as in COCO, or a list for each of their keys as on the hub.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::{OBJECTS, Task, Wanted, damaged, yolo};
use crate::dataset::Fields;
use crate::dataset::table::parse_json;
use crate::patch::{Annotation, BoxFormat, Object, Objects, Outline, Outlines, Trust};
use crate::{Fault, Stage};

/// The most objects in one picture.
pub(super) const MAX_OBJECTS: usize = 100_000;

const LISTS: &[&str] = &[OBJECTS, "annotations"];
pub(in crate::dataset) const BOXES: &[&str] = &["bbox", "bboxes", "boxes", "box"];
pub(in crate::dataset) const CLASSES: &[&str] = &[
    "category_id",
    "category",
    "categories",
    "class_labels",
    "class_id",
    "class",
    "classes",
    "label",
    "labels",
];

/// The field that holds a sample's objects.
pub(super) struct Found<'a> {
    pub field: &'a str,
    pub value: Cow<'a, Value>,
    /// The one that its boxes should have.
    pub format: BoxFormat,
}

/// The field that is named, if it holds objects; or else the only one that does.
pub(super) fn find<'a>(fields: &'a Fields, wanted: &Wanted) -> Result<Option<Found<'a>>, Fault> {
    let mut all = Vec::new();
    for (field, value) in fields.iter() {
        let is_named = wanted.target.as_ref() == Some(field);
        if !is_named && wanted.target.is_some() {
            continue;
        }
        let (is_usual, mut format) = (is_named || LISTS.contains(&&**field), BoxFormat::Xywh);
        let value = match value {
            Value::String(text)
                if is_named && field == yolo::EXTENSION && wanted.task.is_some() =>
            {
                format = BoxFormat::CxcywhShares;
                Cow::Owned(yolo::parse(text)?.into())
            }
            Value::String(text) if text.trim_start().starts_with(['{', '[']) => {
                match parse_json(text) {
                    Ok(value) => Cow::Owned(value),
                    Err(why) if (is_usual || field == "json") && text.contains("box") => {
                        return Err(damaged(format!("its field {field} is not JSON: {why}")));
                    }
                    Err(_) => continue,
                }
            }
            // The boxes are a column of their own, and their classes another.
            Value::Array(_)
                if BOXES.contains(&&**field) && (is_named || key(fields, CLASSES).is_some()) =>
            {
                Cow::Owned(Map::clone(fields).into())
            }
            other => Cow::Borrowed(other),
        };
        if holder(&value, is_usual).is_some() {
            all.push(Found { field, value, format });
        }
    }
    if let Some(usual) = all.iter().position(|found| found.field == OBJECTS) {
        return Ok(Some(all.swap_remove(usual)));
    } else if let [first, second, ..] = &all[..] {
        let why =
            format!("{} and {} both hold boxes; name one as target", first.field, second.field);
        return Err(Fault::new(Stage::Read, why));
    }
    Ok(all.pop())
}

fn key<'a>(object: &'a Map<String, Value>, names: &[&str]) -> Option<&'a Value> {
    names.iter().find_map(|name| object.get(*name).filter(|value| !value.is_null()))
}

/// The list of objects in `value`, or their lists. Under a usual name, it need have no box.
fn holder(value: &Value, is_usual: bool) -> Option<&Value> {
    let has_box = |value: &Value| BOXES.iter().any(|name| value.get(name).is_some());
    match value {
        Value::Array(list) if list.iter().any(has_box) => Some(value),
        Value::Array(list) if is_usual && list.is_empty() => Some(value),
        Value::Object(_) if has_box(value) => Some(value),
        Value::Object(keys) => holder(key(keys, LISTS)?, true),
        _ => None,
    }
}

impl Found<'_> {
    /// `fields` are all of its sample's.
    pub fn read(&self, fields: &Fields, wanted: &Wanted) -> Result<Objects, Fault> {
        let outlines = match wanted.task {
            Some(Task::Segmentation) => Outlines::Segments,
            _ if wanted.object_masks => Outlines::Each,
            _ => Outlines::None,
        };
        let needs_outlines = outlines != Outlines::None && wanted.task != Some(Task::Any);
        let each = each(holder(&self.value, true).unwrap_or(&self.value))?;
        let read = |(at, entry): (_, &Entry)| entry.object(at, outlines, needs_outlines);
        let ids = [self.value.get("image_id"), fields.get("image_id"), fields.get("id")];
        Ok(Objects {
            image_id: ids.into_iter().flatten().find_map(whole),
            stated: None,
            format: wanted.box_format.unwrap_or(self.format),
            trust: if wanted.box_format.is_some() { Trust::Named } else { Trust::Usual },
            outlines,
            list: each.iter().enumerate().map(read).collect::<Result<_, _>>()?,
        })
    }
}

impl Annotation {
    /// One picture's entry in the `annotations` of a transformers image processor: its `image_id`,
    /// and its `annotations` as COCO has them. `has_masks` is `return_segmentation_masks`.
    pub fn from_coco(entry: &Value, has_masks: bool) -> Result<Self, Fault> {
        let (Some(_), Some(list)) = (whole(&entry["image_id"]), entry["annotations"].as_array())
        else {
            return Err(damaged(match entry.get("segments_info") {
                Some(_) => "the format coco_panoptic is not read",
                None => "its annotation needs a number as image_id, and a list of annotations",
            }));
        };
        let wanted = Wanted { object_masks: has_masks, ..Wanted::default() };
        let found = Found {
            field: "",
            value: Cow::Borrowed(&entry["annotations"]),
            format: BoxFormat::Xywh,
        };
        let mut objects = found.read(&Fields::default(), &wanted)?;
        objects.image_id = whole(&entry["image_id"]);
        for (object, given) in objects.list.iter_mut().zip(list) {
            let points = given["keypoints"].as_array().into_iter().flatten();
            let flat =
                points.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), |it| it));
            object.keypoints = flat.filter_map(Value::as_f64).map(|it| it as f32).collect();
        }
        Ok(Self::of_objects(objects))
    }
}

/// One object's keys: its own, or with a place, those of all objects.
struct Entry<'a>(&'a Value, Option<usize>);

fn each(holder: &Value) -> Result<Vec<Entry<'_>>, Fault> {
    let entries: Vec<_> = match holder {
        Value::Array(list) => list.iter().map(|keys| Entry(keys, None)).collect(),
        _ => {
            let list = |names| Entry(holder, None).get(names).and_then(Value::as_array);
            let boxes = list(BOXES).map_or(&[][..], |boxes| boxes);
            if boxes.first().is_some_and(Value::is_number) {
                return Ok(vec![Entry(holder, None)]);
            } else if let Some(classes) = list(CLASSES).filter(|it| it.len() != boxes.len()) {
                let why = format!("it has {} boxes, and {} classes", boxes.len(), classes.len());
                return Err(damaged(why));
            }
            (0..boxes.len()).map(|at| Entry(holder, Some(at))).collect()
        }
    };
    if entries.len() > MAX_OBJECTS {
        return Err(too_many(entries.len()));
    }
    Ok(entries)
}

pub(super) fn too_many(count: usize) -> Fault {
    Fault::new(Stage::Limits, format!("it has {count} objects, over the limit of {MAX_OBJECTS}"))
}

impl<'a> Entry<'a> {
    fn get(&self, names: &[&str]) -> Option<&'a Value> {
        let value = key(self.0.as_object()?, names)?;
        match (self.1, value) {
            (Some(at), Value::Array(list)) => list.get(at).filter(|value| !value.is_null()),
            (Some(_), _) => None,
            (None, _) => Some(value),
        }
    }

    fn object(&self, at: usize, outlines: Outlines, needs_outline: bool) -> Result<Object, Fault> {
        let name = match (self.get(&["id", "bbox_id"]), self.get(&[yolo::LINE])) {
            (Some(id), _) => format!("annotation {}", brief(id)),
            (_, Some(line)) => format!("line {}", brief(line)),
            _ => format!("object {at}"),
        };
        let refuse = |what: &str, value: Option<&Value>, wanted: &str| match value {
            Some(value) => {
                damaged(format!("{name}: its {what}, {}, is not {wanted}", brief(value)))
            }
            None => damaged(format!("{name}: it has no {what}")),
        };
        let (place, class) = (self.get(BOXES), self.get(CLASSES));
        let numbers = place.and_then(numbers).and_then(|four| four.try_into().ok());
        let is_crowd = self
            .get(&["iscrowd", "is_crowd"])
            .is_some_and(|it| *it == true || whole(it).is_some_and(|it| it != 0));
        let given =
            self.get(&["segmentation"]).filter(|it| it.as_array().is_none_or(|it| !it.is_empty()));
        let outline = given.filter(|_| outlines != Outlines::None).and_then(outline);
        if needs_outline && outline.is_none() && (given.is_some() || !is_crowd) {
            return Err(refuse("segmentation", given, "polygons or run lengths"));
        }
        Ok(Object {
            numbers: numbers.ok_or_else(|| refuse("bbox", place, "four numbers"))?,
            class: class
                .and_then(whole)
                .ok_or_else(|| refuse("category", class, "a whole number"))?,
            area: self.get(&["area"]).and_then(Value::as_f64),
            is_crowd,
            outline,
            keypoints: Vec::new(),
            name,
        })
    }
}

/// The start of a value, for a message.
pub(super) fn brief(value: &Value) -> String {
    let text = value.to_string();
    text.char_indices().nth(60).map_or(text.clone(), |(end, _)| format!("{}...", &text[..end]))
}

/// Tools write `3`, `3.0` and `"3"`.
pub(super) fn whole(value: &Value) -> Option<i64> {
    let is_whole = |number: &f64| number.fract() == 0.0 && number.abs() < 1e15;
    value.as_i64().or_else(|| Some(number(value).filter(is_whole)? as i64))
}

fn number(value: &Value) -> Option<f64> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    number.filter(|number| (*number as f32).is_finite())
}

fn numbers(list: &Value) -> Option<Vec<f64>> {
    list.as_array()?.iter().map(number).collect()
}

fn outline(value: &Value) -> Option<Outline> {
    if let Value::Array(list) = value {
        let polygons = if list[0].is_array() { list } else { std::slice::from_ref(value) };
        let polygon = |points| numbers(points).filter(|points| points.len() % 2 == 0);
        return polygons.iter().map(polygon).collect::<Option<_>>().map(Outline::Polygons);
    }
    let count = |value: &Value| u32::try_from(whole(value)?).ok();
    let counts = match &value["counts"] {
        Value::String(packed) => unpack(packed)?,
        counts => counts.as_array()?.iter().map(count).collect::<Option<_>>()?,
    };
    Some(Outline::Runs {
        height: count(&value["size"][0])?,
        width: count(&value["size"][1])?,
        counts,
    })
}

/// COCO's text of run lengths: five bits to a letter, the lowest first, and a sixth that says that
/// more follow. From the fourth on, each is a signed difference from the one before the last.
fn unpack(text: &str) -> Option<Vec<u32>> {
    let (mut counts, mut value, mut bits) = (Vec::<u32>::new(), 0_i64, 0);
    for letter in text.bytes() {
        let code = letter.checked_sub(b'0').filter(|code| *code < 64 && bits < 40)?;
        value |= i64::from(code & 31) << bits;
        bits += 5;
        if code & 32 == 0 {
            let signed = value << (64 - bits) >> (64 - bits);
            let base = if counts.len() > 2 { counts[counts.len() - 2] } else { 0 };
            counts.push((signed + i64::from(base)).try_into().ok()?);
            (value, bits) = (0, 0);
        }
    }
    (bits == 0).then_some(counts)
}
