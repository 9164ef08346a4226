//! Reads the keys that many image processors share, and refuses those that nobody read.

use serde_json::Value;

use super::{Around, Family};
use crate::patch::recipe::fields::{Field, Object};
use crate::patch::recipe::named;
use crate::{
    Content, DType, Error, Filter, Floats, Multiple, Normalize, Output, Pad, Points, RecipeRules,
    Resampler, Round, Size, SizeRule,
};

/// A kind of image processor, and what reads its own keys.
pub(super) type Kind = (&'static str, fn(&mut Reader) -> Result<(), Error>);

/// Keys that are for labels, masks, text or opened pictures, or that matter only under another switch.
const INERT: &str = "apply_ocr class_info_file codebook_* crop_size do_convert_annotations \
    do_convert_rgb do_reduce_labels format ignore_index image_mean image_num_channels image_std \
    input_size_patches keypoint_* mask_* num_labels num_text ocr_lang pad_size pan_and_scan_* \
    prompt_scale_to_meter repo_path resample rescale_factor size tesseract_config \
    total_mask_patches use_image_id";

pub(super) struct Reader<'a> {
    pub(super) rules: RecipeRules,
    /// The class's defaults, under the config's values.
    pub(super) keys: Object<'a>,
    /// The config as it was given.
    pub(super) given: &'a Value,
    pub(super) around: Around<'a>,
    pub(super) family: &'a Family,
    /// Whether a bare number for `size` is the side of a square, and not the shortest edge.
    square: bool,
}

impl<'a> Reader<'a> {
    pub(super) fn new(
        family: &'a Family,
        settings: &'a Value,
        given: &'a Value,
        around: Around<'a>,
    ) -> Result<Self, Error> {
        let rules = RecipeRules {
            name: family.class.to_ascii_lowercase(),
            patch_size: match family.class.as_str() {
                "CLIP" => 32,
                "Bit" => 14,
                _ => 16,
            },
            size: SizeRule::Keep,
            resampler: Resampler::Torchvision,
            ..named::vit()
        };
        let keys = Field::root(settings).object()?;
        let mut reader = Self { rules, keys, given, around, family, square: true };
        reader.square = reader.on("default_to_square")?;
        reader.keys.read("resample", &mut reader.rules.filter, filter)?;
        reader.levels().map(|()| reader)
    }

    /// Refuses a key that differs from its default, and was not read.
    pub(super) fn finish(self) -> Result<RecipeRules, Error> {
        let is_off = |value: &Value| value.is_null() || *value == false;
        let matters = |(key, field): &(&str, Field)| {
            let default = &self.family.defaults[*key];
            let is_default = field.value == default || is_off(field.value) && is_off(default);
            let names = |inert: &str| {
                inert.strip_suffix('*').map_or(inert == *key, |start| key.starts_with(start))
            };
            !is_default && !INERT.split(' ').any(names)
        };
        let ignored = self.keys.rest().find(matters);
        ignored.map_or(Ok(self.rules), |(_, field)| Err(field.cannot_honour()))
    }

    /// In transformers a null does not mean the default: it turns a switch off.
    pub(super) fn on(&mut self, key: &'static str) -> Result<bool, Error> {
        self.keys.some(key).map_or(Ok(false), |switch| switch.flag())
    }

    pub(super) fn count(&mut self, key: &'static str) -> Result<u32, Error> {
        self.keys.need(key)?.positive()
    }

    /// The same, unless it is null.
    pub(super) fn count_if_set(&mut self, key: &'static str) -> Result<Option<u32>, Error> {
        self.keys.some(key).map(|field| field.positive()).transpose()
    }

    pub(super) fn number(&mut self, key: &'static str) -> Result<f64, Error> {
        self.keys.need(key)?.number()
    }

    /// The error for a key whose value the class takes, and no recipe can follow.
    pub(super) fn refused(&mut self, key: &'static str) -> Error {
        self.keys.need(key).map_or_else(|missing| missing, |field| field.cannot_honour())
    }

    /// Marks keys that, under the other settings, change nothing.
    pub(super) fn unused(&mut self, keys: &[&'static str]) {
        keys.iter().for_each(|key| drop(self.keys.take(key)));
    }

    fn levels(&mut self) -> Result<(), Error> {
        // OWL-ViT's old name for the switch wins.
        let rescale = self.on("do_rescale")?;
        let rescale = self.keys.some("rescale").map_or(Ok(rescale), |old| old.flag())?;
        let factor = rescale.then(|| self.keys.need("rescale_factor")?.number());
        self.rules.rescale = factor.transpose()?;
        if (self.on("rescale_offset")? | self.on("offset")?) && rescale {
            self.rules.offset = 1.0;
        }
        self.rules.normalize = None;
        // A class without statistics takes them from each picture, and its kind says so.
        if self.keys.take("image_mean").is_some() && self.on("do_normalize")? {
            let (mean, std) = (self.channels("image_mean")?, self.channels("image_std")?);
            self.rules.normalize = Some(Normalize { mean, std });
        }
        if self.on("include_top")? {
            self.rules.divide = Some(self.channels("image_std")?);
        }
        self.rules.bgr = self.on("do_flip_channel_order")?;
        Ok(())
    }

    pub(super) fn channels(&mut self, key: &'static str) -> Result<[f64; 3], Error> {
        let field = self.keys.need(key)?;
        field.value.as_f64().map_or_else(|| field.numbers(), |all| Ok([all; 3]))
    }

    pub(super) fn fill_with(&mut self, mean: &'static str) -> Result<(), Error> {
        self.rules.fill = self.channels(mean)?.map(|mean| (mean * 255.0) as u8);
        Ok(())
    }

    /// A size in any of its spellings: `224`, `[height, width]`, or an object. A `longest_edge`
    /// alone comes back as [`SizeRule::Sam`].
    pub(super) fn size(&mut self, key: &'static str) -> Result<SizeRule, Error> {
        let field = self.keys.need(key)?;
        let sides = match field.value {
            Value::Number(_) if self.square || key != "size" => {
                [field.positive()?, field.positive()?, 0, 0, 0, 0]
            }
            Value::Number(_) => [0, 0, field.positive()?, 0, 0, 0],
            Value::Array(_) => field.several(Field::positive).map(|[h, w]| [h, w, 0, 0, 0, 0])?,
            Value::Object(_) => {
                let names =
                    ["height", "width", "shortest_edge", "longest_edge", "max_height", "max_width"];
                let (mut keys, mut sides) = (field.object()?, [0; 6]);
                for (side, name) in sides.iter_mut().zip(names) {
                    *side = keys.some(name).map_or(Ok(0), |side| side.positive())?;
                }
                keys.honoured().map(|()| sides)?
            }
            _ => [0; 6],
        };
        Ok(match sides {
            [height @ (1..), width @ (1..), 0, 0, 0, 0] => SizeRule::Exact { width, height },
            [0, 0, pixels @ (1..), 0, 0, 0] => SizeRule::ShortestEdge { pixels },
            [0, 0, 0, longest @ (1..), 0, 0] => SizeRule::Sam { longest },
            [0, 0, shortest @ (1..), longest, 0, 0] => SizeRule::Edges { shortest, longest },
            [0, 0, 0, 0, height @ (1..), width @ (1..)] => SizeRule::Within { width, height },
            _ => return Err(field.refuse("it must be a number, a height and a width, or edges")),
        })
    }

    /// The error for a size that is well formed, but not what the class `takes`.
    pub(super) fn wrong(&mut self, key: &'static str, takes: &str) -> Error {
        let why = format!("this processor takes {takes}");
        self.keys.need(key).map_or_else(|missing| missing, |field| field.refuse(&why))
    }

    pub(super) fn exact(&mut self, key: &'static str) -> Result<Size, Error> {
        match self.size(key)? {
            SizeRule::Exact { width, height } => Ok(Size { width, height }),
            _ => Err(self.wrong(key, "a height and a width")),
        }
    }

    pub(super) fn side(&mut self, key: &'static str) -> Result<u32, Error> {
        let Size { width, height } = self.exact(key)?;
        if width == height { Ok(width) } else { Err(self.wrong(key, "a square")) }
    }

    pub(super) fn shortest(&mut self, key: &'static str) -> Result<u32, Error> {
        match self.size(key)? {
            SizeRule::ShortestEdge { pixels } => Ok(pixels),
            _ => Err(self.wrong(key, "a shortest_edge")),
        }
    }

    pub(super) fn longest(&mut self, key: &'static str) -> Result<u32, Error> {
        match self.size(key)? {
            SizeRule::Sam { longest } => Ok(longest),
            _ => Err(self.wrong(key, "a longest_edge")),
        }
    }

    /// Reads `do_resize` and `size` as the base class does.
    pub(super) fn resize(&mut self) -> Result<(), Error> {
        if self.on("do_resize")? {
            self.rules.size = self.size("size")?;
        }
        match self.rules.size {
            SizeRule::Sam { .. } => Err(self.wrong("size", "no longest_edge alone")),
            _ => Ok(()),
        }
    }

    /// Rounds the resized sides to a multiple of the number under `key`, unless it is 0 or null.
    pub(super) fn round(&mut self, key: &'static str, round: Round) -> Result<(), Error> {
        let pixels = self.keys.some(key).map_or(Ok(0), |field| field.whole())?;
        let whole = |side| round.apply(f64::from(side) / f64::from(pixels)) as u32 * pixels;
        match self.rules.size {
            _ if pixels == 0 => {}
            SizeRule::Exact { width, height } if width.max(height).max(pixels) < 1 << 30 => {
                self.rules.size = SizeRule::Exact { width: whole(width), height: whole(height) };
            }
            _ => self.rules.multiple = Some(Multiple { pixels, round }),
        }
        Ok(())
    }

    pub(super) fn crop(&mut self) -> Result<(), Error> {
        if self.on("do_center_crop")? {
            self.rules.crop = Some(self.exact("crop_size")?);
        }
        Ok(())
    }

    /// Pads to `pad_size`, or without one to the batch.
    pub(super) fn pad(&mut self) -> Result<(), Error> {
        let size = self.keys.some("pad_size").map(|_| self.exact("pad_size")).transpose()?;
        self.rules.pad = match (size, self.rules.fixed_size()) {
            (Some(Size { width, height }), _) => Some(Pad::Size { width, height }),
            (None, Some(_)) => None,
            (None, None) => Some(Pad::Batch),
        };
        Ok(())
    }

    /// The least and the most area, under `size` or the keys of their own.
    pub(super) fn areas(&mut self) -> Result<[Option<u64>; 2], Error> {
        let usual = &self.family.defaults["size"];
        let Some(size) = self.keys.some("size").or(Field::root(usual).nullable()) else {
            return Ok([None; 2]);
        };
        let mut size = size.object()?;
        let mut bound = |key, edge| {
            let given = [self.keys.some(key), size.some(edge), size.some(key)];
            let usual = [&usual[edge], &usual[key]].map(|value| Field::root(value).nullable());
            given.into_iter().chain(usual).flatten().next().map(|area| area.whole()).transpose()
        };
        let areas = [bound("min_pixels", "shortest_edge")?, bound("max_pixels", "longest_edge")?];
        size.honoured().map(|()| areas)
    }

    /// Makes the size rule count blocks of so many pixels.
    pub(super) fn blocks(&mut self, pixels: u32) {
        self.rules.multiple = Some(Multiple { pixels, round: Round::Nearest });
    }

    /// Samples the picture at points, as a resize without `antialias` does.
    pub(super) fn points(&mut self, points: Points) -> Result<(), Error> {
        self.rules.points = Some(points);
        self.interpolates()
    }

    /// Resizes floats. Unless they are rescaled, Python resizes bytes, or floats so large that their
    /// last bits pass our bound.
    pub(super) fn floats(&mut self, floats: Floats) -> Result<(), Error> {
        self.rules.floats = Some(floats);
        if self.rules.rescale.is_some() { Ok(()) } else { Err(self.refused("do_rescale")) }
    }

    pub(super) fn interpolates(&mut self) -> Result<(), Error> {
        let is_known = matches!(self.rules.filter, Filter::Bilinear | Filter::Bicubic);
        if is_known { Ok(()) } else { Err(self.refused("resample")) }
    }

    /// Adds a tensor of `i64`.
    pub(super) fn output(&mut self, name: &str, holds: Content) {
        self.typed(name, holds, DType::I64);
    }

    pub(super) fn typed(&mut self, name: &str, holds: Content, dtype: DType) {
        self.rules.tensors.push(Output::new(name, holds, dtype));
    }

    /// Gives every tensor so far an axis for the pictures of one sample.
    pub(super) fn nest(&mut self) {
        self.rules.tensors.iter_mut().for_each(|output| output.nested = true);
    }

    /// Whether the model's processor is one of `classes` or, if none is named, the model is one of
    /// `models`. Some pass options of their own to their image processor.
    pub(super) fn is_called_by(&self, classes: &[&str], models: &[&str]) -> bool {
        let text = |file: Option<&'a Value>, key| file?.get(key)?.as_str();
        let files = [self.around.processor, Some(self.given)];
        match files.into_iter().find_map(|file| text(file, "processor_class")) {
            Some(class) => classes.contains(&class),
            None => {
                text(self.around.model, "model_type").is_some_and(|name| models.contains(&name))
            }
        }
    }
}

pub(super) fn filter(field: &Field) -> Result<Filter, Error> {
    let filters = [Filter::Nearest, Filter::Lanczos, Filter::Bilinear, Filter::Bicubic];
    field.whole().ok().and_then(|number: usize| filters.get(number).copied()).ok_or_else(|| {
        field.refuse("use the number 0 (nearest), 1 (Lanczos), 2 (bilinear) or 3 (bicubic)")
    })
}
