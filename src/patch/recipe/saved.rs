//! The project's own recipe format: versioned JSON whose keys are the fields of `RecipeRules`.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

use super::fields::Field;
use super::rules::*;
use super::{Recipe, named};
use crate::{DType, Error};

const VERSION: u32 = 1;

#[derive(Serialize)]
struct Saved<'a> {
    version: u32,
    #[serde(flatten)]
    rules: &'a RecipeRules,
}

pub(super) fn write(rules: &RecipeRules) -> String {
    serde_json::to_string_pretty(&Saved { version: VERSION, rules }).expect("rules are plain data")
}

/// The recipe's `base`, if only a host can find it.
pub(super) fn outside_base(value: &Value) -> Option<&str> {
    value.get("base")?.as_str().filter(|base| !Recipe::NAMES.contains(base))
}

/// Reads a saved recipe. The keys that it leaves out come from its base, which may be `outside`.
pub(super) fn read(value: &Value, outside: Option<Recipe>) -> Result<RecipeRules, Error> {
    let mut saved = Field::root(value).object()?;
    let version = saved.need("version")?;
    if version.whole::<u32>()? != VERSION {
        return Err(version.refuse("this patchfeed reads recipes of version 1"));
    }
    let mut rules = match saved.take("base") {
        Some(base) => outside.map_or_else(|| Recipe::named(base.text()?), Ok)?.0,
        None => named::jtp3(),
    };
    saved.read("name", &mut rules.name, |name| name.text().map(String::from))?;
    saved.read_option("sample_range", &mut rules.sample_range, Field::numbers)?;
    saved.read("exif", &mut rules.exif, Field::flag)?;
    saved.read("icc", &mut rules.icc, Field::flag)?;
    saved.read("alpha", &mut rules.alpha, Field::word)?;
    saved.read_option("random_crop", &mut rules.random_crop, random_crop)?;
    saved.read("patch_size", &mut rules.patch_size, Field::whole)?;
    saved.read("size", &mut rules.size, size_rule)?;
    saved.read("filter", &mut rules.filter, Field::word)?;
    saved.read("resampler", &mut rules.resampler, Field::word)?;
    saved.read("reduce", &mut rules.reduce, Field::flag)?;
    saved.read_option("crop", &mut rules.crop, size)?;
    saved.read("flip", &mut rules.flip, Field::number)?;
    saved.read_option("rescale", &mut rules.rescale, Field::number)?;
    saved.read_option("normalize", &mut rules.normalize, normalize)?;
    saved.read("arithmetic", &mut rules.arithmetic, Field::word)?;
    saved.read("layout", &mut rules.layout, layout)?;
    saved.read("tensors", &mut rules.tensors, |list| list.list()?.iter().map(output).collect())?;
    saved.finish().map(|()| rules)
}

fn random_crop(field: &Field) -> Result<RandomCrop, Error> {
    let (mut keys, mut crop) = (field.object()?, RandomCrop::default());
    keys.read("scale", &mut crop.scale, Field::numbers)?;
    keys.read("ratio", &mut crop.ratio, Field::numbers)?;
    keys.finish().map(|()| crop)
}

fn size_rule(field: &Field) -> Result<SizeRule, Error> {
    let mut keys = field.object()?;
    let name = keys.need("rule")?;
    let rule = match name.text()? {
        "shrink" => SizeRule::Shrink { max_seq_len: keys.need("max_seq_len")?.whole()? },
        "fit" => SizeRule::Fit { max_seq_len: keys.need("max_seq_len")?.whole()? },
        "area" => SizeRule::Area {
            min_pixels: keys.need("min_pixels")?.whole()?,
            max_pixels: keys.need("max_pixels")?.whole()?,
        },
        "exact" => SizeRule::Exact {
            width: keys.need("width")?.whole()?,
            height: keys.need("height")?.whole()?,
        },
        "shortest_edge" => SizeRule::ShortestEdge { pixels: keys.need("pixels")?.whole()? },
        "keep" => SizeRule::Keep,
        _ => return Err(name.refuse("use shrink, fit, area, exact, shortest_edge or keep")),
    };
    keys.finish().map(|()| rule)
}

fn size(field: &Field) -> Result<Size, Error> {
    let mut keys = field.object()?;
    let size = Size { width: keys.need("width")?.whole()?, height: keys.need("height")?.whole()? };
    keys.finish().map(|()| size)
}

fn normalize(field: &Field) -> Result<Normalize, Error> {
    let mut keys = field.object()?;
    let (mean, std) = (keys.need("mean")?.numbers()?, keys.need("std")?.numbers()?);
    keys.finish().map(|()| Normalize { mean, std })
}

fn layout(field: &Field) -> Result<Layout, Error> {
    let mut keys = field.object()?;
    let kind = keys.need("kind")?;
    let layout = match kind.text()? {
        "patches" => Layout::Patches { channels_last: keys.need("channels_last")?.flag()? },
        "packed" => Layout::Packed {
            merge_size: keys.need("merge_size")?.whole()?,
            temporal_patch_size: keys.need("temporal_patch_size")?.whole()?,
        },
        "image" => Layout::Image,
        _ => return Err(kind.refuse("use patches, packed or image")),
    };
    keys.finish().map(|()| layout)
}

fn output(field: &Field) -> Result<Output, Error> {
    let mut keys = field.object()?;
    let mut output = Output::pixels(keys.need("name")?.text()?);
    output.holds = keys.need("holds")?.word()?;
    keys.read_option("dtype", &mut output.dtype, |dtype| match dtype.text()? {
        "bool" => Ok(DType::Bool),
        "u8" => Ok(DType::U8),
        "i16" => Ok(DType::I16),
        "i32" => Ok(DType::I32),
        "i64" => Ok(DType::I64),
        _ => Err(dtype.refuse("use bool, u8, i16, i32 or i64; pixels take no dtype")),
    })?;
    keys.finish().map(|()| output)
}

// Binary formats such as postcard do not describe their own structure, so they carry the text.
impl Serialize for Recipe {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            Saved { version: VERSION, rules: &self.0 }.serialize(serializer)
        } else {
            serializer.serialize_str(&self.to_json())
        }
    }
}

impl<'de> Deserialize<'de> for Recipe {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let recipe = if deserializer.is_human_readable() {
            Self::from_value(&Value::deserialize(deserializer)?, Default::default(), None)
        } else {
            Self::from_json(&String::deserialize(deserializer)?)
        };
        recipe.map_err(de::Error::custom)
    }
}
