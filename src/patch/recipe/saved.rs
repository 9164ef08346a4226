//! The project's own recipe format: versioned JSON whose keys are the fields of `RecipeRules`.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

use super::fields::Field;
use super::{Recipe, named};
use crate::{
    Augment, Canvas, Dense, Error, Grid, Layout, Multiple, Normalize, Output, Pad, RandomCrop,
    RecipeRules, Size, SizeRule, TargetRules, Tiles,
};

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
    if let Some(clip) = saved.take("clip") {
        let own = rules.clip.unwrap_or_default();
        rules.clip = clip.nullable().map(|keys| own.read(&keys)).transpose()?;
    }
    saved.read_option("sample_range", &mut rules.sample_range, Field::numbers)?;
    saved.read("exif", &mut rules.exif, Field::flag)?;
    saved.read("icc", &mut rules.icc, Field::flag)?;
    // An alpha that the file names holds for every picture, unless the file also says otherwise.
    rules.convert_rgb &= value.get("alpha").is_none();
    saved.read("alpha", &mut rules.alpha, Field::word)?;
    saved.read("convert_rgb", &mut rules.convert_rgb, Field::flag)?;
    saved.read_option("augment", &mut rules.augment, Augment::read)?;
    saved.read("mixup", &mut rules.mixup, Field::number)?;
    saved.read("cutmix", &mut rules.cutmix, Field::number)?;
    saved.read("seq_lens", &mut rules.seq_lens, |all| {
        all.list()?.iter().map(Field::whole).collect()
    })?;
    saved.read_option("random_crop", &mut rules.random_crop, random_crop)?;
    saved.read_option("middle", &mut rules.middle, Field::numbers)?;
    saved.read("trim", &mut rules.trim, Field::flag)?;
    saved.read("align", &mut rules.align, Field::flag)?;
    saved.read_option("square", &mut rules.square, Field::word)?;
    saved.read("patch_size", &mut rules.patch_size, Field::whole)?;
    saved.read("size", &mut rules.size, SizeRule::read)?;
    saved.read_option("multiple", &mut rules.multiple, multiple)?;
    saved.read("filter", &mut rules.filter, Field::word)?;
    saved.read("resampler", &mut rules.resampler, Field::word)?;
    saved.read_option("floats", &mut rules.floats, Field::word)?;
    saved.read_option("points", &mut rules.points, Field::word)?;
    saved.read("reduce", &mut rules.reduce, Field::flag)?;
    saved.read_option("crop", &mut rules.crop, size)?;
    saved.read("crop_round", &mut rules.crop_round, Field::word)?;
    saved.read_option("canvas", &mut rules.canvas, canvas)?;
    saved.read_option("tiles", &mut rules.tiles, tiles)?;
    saved.read("fill", &mut rules.fill, |list| list.several(Field::whole))?;
    saved.read("flip", &mut rules.flip, Field::number)?;
    saved.read_option("rescale", &mut rules.rescale, Field::number)?;
    saved.read("offset", &mut rules.offset, Field::number)?;
    saved.read_option("normalize", &mut rules.normalize, normalize)?;
    saved.read_option("divide", &mut rules.divide, Field::numbers)?;
    saved.read("arithmetic", &mut rules.arithmetic, Field::word)?;
    saved.read("dtype", &mut rules.dtype, Field::word)?;
    saved.read("bgr", &mut rules.bgr, Field::flag)?;
    saved.read_option("pad", &mut rules.pad, Pad::read)?;
    saved.read("layout", &mut rules.layout, Layout::read)?;
    saved.read("tensors", &mut rules.tensors, |list| list.list()?.iter().map(output).collect())?;
    saved.read_option("targets", &mut rules.targets, |field| TargetRules::read(field, size))?;
    saved.finish().map(|()| rules)
}

fn random_crop(field: &Field) -> Result<RandomCrop, Error> {
    let (mut keys, mut crop) = (field.object()?, RandomCrop::default());
    keys.read("scale", &mut crop.scale, Field::numbers)?;
    keys.read("ratio", &mut crop.ratio, Field::numbers)?;
    keys.finish().map(|()| crop)
}

fn multiple(field: &Field) -> Result<Multiple, Error> {
    let mut keys = field.object()?;
    let (pixels, round) = (keys.need("pixels")?.whole()?, keys.need("round")?.word()?);
    keys.finish().map(|()| Multiple { pixels, round })
}

fn canvas(field: &Field) -> Result<Canvas, Error> {
    let mut keys = field.object()?;
    let (width, height) = (keys.need("width")?.whole()?, keys.need("height")?.whole()?);
    let anchor = keys.need("anchor")?.word()?;
    keys.finish().map(|()| Canvas { width, height, anchor })
}

fn tiles(field: &Field) -> Result<Tiles, Error> {
    let mut keys = field.object()?;
    let (rule, side) = (keys.need("rule")?.word()?, keys.need("side")?.whole()?);
    let mut tiles = Tiles::new(rule, side, keys.need("max")?.whole()?);
    keys.read("min", &mut tiles.min, Field::whole)?;
    keys.read("thumbnail", &mut tiles.thumbnail, Field::flag)?;
    keys.read("grids", &mut tiles.grids, |list| list.list()?.iter().map(grid).collect())?;
    keys.read("tolerance", &mut tiles.tolerance, Field::number)?;
    keys.read("edge", &mut tiles.edge, Field::whole)?;
    keys.read("overlap", &mut tiles.overlap, |list| list.several(Field::whole))?;
    keys.read_option("pool", &mut tiles.pool, grid)?;
    keys.read_option("dense", &mut tiles.dense, dense)?;
    keys.read_option("filter", &mut tiles.filter, Field::word)?;
    keys.read_option("normalize", &mut tiles.normalize, normalize)?;
    keys.finish().map(|()| tiles)
}

fn dense(field: &Field) -> Result<Dense, Error> {
    let mut keys = field.object()?;
    let (max, scale) = (keys.need("max")?.whole()?, keys.need("scale")?.number()?);
    let ratio = keys.need("ratio")?.numbers()?;
    keys.finish().map(|()| Dense { max, scale, ratio })
}

fn grid(field: &Field) -> Result<Grid, Error> {
    let mut keys = field.object()?;
    let grid = Grid { rows: keys.need("rows")?.whole()?, columns: keys.need("columns")?.whole()? };
    keys.finish().map(|()| grid)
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

fn output(field: &Field) -> Result<Output, Error> {
    let mut keys = field.object()?;
    let mut output = Output::pixels(keys.need("name")?.text()?);
    output.holds = keys.need("holds")?.word()?;
    keys.read_option("dtype", &mut output.dtype, Field::word)?;
    keys.read("nested", &mut output.nested, Field::flag)?;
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
