//! Refuses rules that cannot work, before any picture meets them.

mod tiles;

use serde_json::Value;

use crate::error::require;
use crate::{
    Arithmetic, Content, DType, Error, Filter, Floats, Layout, Normalize, Output, Points,
    RandomCrop, RecipeRules, Resampler, Size, SizeRule,
};

// These bounds are far beyond any model's, and keep the arithmetic on sizes inside a u64.
const MAX_PATCH_SIZE: u32 = 4096;
pub(super) const MAX_SEQ_LEN: u32 = 1 << 24;
const MAX_SIDE: u32 = 1 << 16;
const MAX_GROUP: u32 = 64;
const MAX_TENSORS: u32 = 64;
const MAX_LENGTHS: u32 = 64;

pub(super) fn within(name: &str, value: u32, most: u32) -> Result<(), Error> {
    if (1..=most).contains(&value) {
        return Ok(());
    }
    Err(Error::Invalid(format!("{name} is {value}; it must be from 1 to {most}")))
}

/// Checks the numbers in the rule under `key`, each by its name.
fn parts(key: &str, (_, parts): (&str, Vec<(&str, Value)>)) -> Result<(), Error> {
    for (name, value) in parts {
        let Some(value) = value.as_u64() else { continue };
        match name {
            "min_pixels" | "max_pixels" => require(value > 0, "min_pixels or max_pixels is 0"),
            "max_seq_len" => within(name, value as u32, MAX_SEQ_LEN),
            "merge_size" | "temporal_patch_size" | "frames" => {
                within(name, value as u32, MAX_GROUP)
            }
            _ => within(&format!("{key}.{name}"), value as u32, MAX_SIDE),
        }?;
    }
    Ok(())
}

fn sides(key: &str, size: Option<Size>) -> Result<(), Error> {
    let Some(Size { width, height }) = size else { return Ok(()) };
    within(&format!("the width of {key}"), width, MAX_SIDE)?;
    within(&format!("the height of {key}"), height, MAX_SIDE)
}

pub(super) fn bytes_have_no_dtype(rules: &RecipeRules) -> String {
    format!("dtype does not apply to the recipe {:?}, whose pixels are bytes", rules.name)
}

impl RecipeRules {
    pub(super) fn validate(&self) -> Result<(), Error> {
        super::targets::validate(self)?;
        self.validate_sizes()?;
        self.validate_tiles()?;
        self.validate_layout()?;
        self.validate_floats()?;
        self.validate_points()?;
        self.validate_numbers()?;
        self.validate_training()?;
        self.validate_tensors()?;
        self.validate_clip()?;
        if self.resampler == Resampler::Torchvision
            && (self.reduce || self.arithmetic == Arithmetic::Timm)
        {
            return Err(Error::Invalid(format!(
                "resampler torchvision does not apply to the recipe {:?}: with reduce or timm's \
                 arithmetic, Python always resizes with Pillow; use pillow or pillow12",
                self.name
            )));
        }
        Ok(())
    }

    fn validate_sizes(&self) -> Result<(), Error> {
        within("patch_size", self.patch_size, MAX_PATCH_SIZE)?;
        parts("size", self.size.parts())?;
        parts("layout", self.layout.parts())?;
        self.pad.map_or(Ok(()), |pad| parts("pad", pad.parts()))?;
        self.multiple.map_or(Ok(()), |to| within("multiple.pixels", to.pixels, MAX_SIDE))?;
        sides("crop (crop_size)", self.crop)?;
        sides("canvas", self.canvas.map(|canvas| canvas.size()))?;
        let counts_patches = self.budget().is_some() || { self.size }.most_area().is_some();
        require(
            !counts_patches || self.crop.is_none() && self.canvas.is_none(),
            "a canvas or a crop needs a size rule that counts pixels, and not patches",
        )?;
        require(
            !matches!(self.size, SizeRule::Glm5 { .. })
                || self.resampler == Resampler::Torchvision
                || self.block() == self.merged_side(),
            "a patch_expand_factor over 1 needs the resampler torchvision: Python's other backend ignores it",
        )?;
        require(self.canvas.is_some() || !self.align, "align needs a canvas")
    }

    fn validate_layout(&self) -> Result<(), Error> {
        let is_image = self.layout == Layout::Image;
        require(is_image || self.pad.is_none() && !self.bgr, "pad and bgr need the layout image")?;
        require(
            self.merge_size() == 1 || self.budget().is_none(),
            "a merge_size over 1 does not go with a size rule that has max_seq_len; use area",
        )?;
        match self.fixed_size() {
            Some(size) if !self.holds(size) || self.grid(size).tokens() == 0 => {
                Err(Error::Invalid(format!(
                    "a picture of {size} cannot be cut into squares of {} pixels; change \
                     patch_size or the size",
                    self.merged_side()
                )))
            }
            Some(_) => Ok(()),
            None if self.multiple.is_some() => require(
                self.holds(Size::square(self.block())),
                format_args!("patch_size must divide the recipe's multiple of {}", self.block()),
            ),
            None => require(
                is_image || !matches!(self.size, SizeRule::ShortestEdge { .. }),
                "the size rule shortest_edge needs a crop to give whole patches",
            ),
        }
    }

    fn validate_floats(&self) -> Result<(), Error> {
        let is_known = matches!(self.dtype, DType::F32 | DType::F16 | DType::BF16 | DType::U8);
        require(is_known, "dtype must be f32, f16, bf16 or u8")?;
        require(
            self.dtype != DType::U8 || self.floats.is_none() && self.layout != Layout::Numbered,
            format_args!(
                "dtype u8 does not apply to the recipe {:?}, which resizes floats",
                self.name
            ),
        )?;
        if !self.makes_floats() {
            require(self.dtype == DType::F32, bytes_have_no_dtype(self))?;
            require(
                self.offset == 0.0 && self.divide.is_none() && self.layout != Layout::Numbered,
                "offset, divide and the layout numbered need rescale or normalize",
            )?;
        }
        let Some(floats) = self.floats else { return Ok(()) };
        let has_fill = self.canvas.is_some() || self.size.fills();
        require(
            self.filter != Filter::Nearest && !has_fill && !self.reduce,
            "floats do not go with the filter nearest, a canvas, a size rule that fills, or reduce",
        )?;
        match floats {
            Floats::Standardized => require(
                self.rescale.is_none() && self.normalize.is_none(),
                "standardized floats do not go with rescale or normalize",
            ),
            _ if self.resampler != Resampler::Torchvision => Err(Error::Invalid(format!(
                "resampler {} does not apply to the recipe {:?}, which resizes floats as \
                 torchvision does",
                self.resampler, self.name
            ))),
            Floats::Gaussian => {
                require(self.filter == Filter::Bilinear, "gaussian floats need the filter bilinear")
            }
            Floats::Points => {
                require(self.filter != Filter::Lanczos, "floats at points take no filter lanczos")
            }
            Floats::Antialias => Ok(()),
        }
    }

    fn validate_points(&self) -> Result<(), Error> {
        let Some(points) = self.points else { return Ok(()) };
        let is_known = |filter| {
            filter == Filter::Bilinear || filter == Filter::Bicubic && points != Points::OpenCv
        };
        let own = self.tiles.as_ref().and_then(|tiles| tiles.filter);
        require(
            is_known(self.filter) && own.is_none_or(is_known) && self.floats.is_none(),
            "points need the filter bilinear or, but for opencv, bicubic; and no floats",
        )?;
        require(
            self.resampler == Resampler::Torchvision,
            format_args!(
                "resampler {} does not apply to the recipe {:?}, which resizes at points",
                self.resampler, self.name
            ),
        )
    }

    fn validate_numbers(&self) -> Result<(), Error> {
        let positive = |value: f64| (value as f32).is_normal() && value > 0.0;
        require(
            self.sample_range.is_none_or(|[black, white]| positive(white - black)),
            "sample_range must be [black, white], with black below white",
        )?;
        require(self.rescale.is_none_or(positive), "rescale (rescale_factor) must be over 0")?;
        require(
            self.middle.into_iter().flatten().all(|share| positive(share) && share <= 1.0),
            "middle must be two shares, over 0 and at most 1",
        )?;
        let own = self.tiles.as_ref().and_then(|tiles| tiles.normalize);
        require(own.is_none() || self.normalize.is_some(), "tiles.normalize needs normalize")?;
        for Normalize { mean, std } in self.normalize.into_iter().chain(own) {
            require(
                mean.iter().all(|&v| (v as f32).is_finite()),
                "each mean (image_mean) must be finite",
            )?;
            require(std.into_iter().all(positive), "each std (image_std) must be over 0")?;
        }
        require((self.offset as f32).is_finite(), "offset must be finite")?;
        require(self.divide.into_iter().flatten().all(positive), "divide must be over 0")?;
        require((0.0..=1.0).contains(&self.flip), "flip is a chance, from 0 to 1")?;
        if let Some(RandomCrop { scale, ratio }) = self.random_crop {
            require(
                positive(scale[0]) && scale[0] <= scale[1] && scale[1] <= 1.0,
                "random_crop.scale must be [least, greatest], over 0 and at most 1",
            )?;
            require(
                ratio.into_iter().all(positive) && ratio[0] <= ratio[1],
                "random_crop.ratio must be [least, greatest], both over 0",
            )?;
        }
        Ok(())
    }

    fn validate_training(&self) -> Result<(), Error> {
        require(
            self.augment.is_none() || self.random_crop.is_none() && self.flip == 0.0,
            "choose augment, or random_crop and flip; a list of steps can have both of those",
        )?;
        for (name, alpha) in [("mixup", self.mixup), ("cutmix", self.cutmix)] {
            let why = format_args!("{name} is {alpha}; it must be 0, or from 0.001 to 1000");
            require(alpha == 0.0 || (1e-3..=1e3).contains(&alpha), why)?;
        }
        require(
            !self.mixes() || self.tiles.is_none() && self.view_groups().is_none(),
            "mixup and cutmix do not go with tiles or several views",
        )?;
        if self.seq_lens.is_empty() {
            return Ok(());
        }
        within("the number of seq_lens", self.seq_lens.len() as u32, MAX_LENGTHS)?;
        self.seq_lens
            .iter()
            .try_for_each(|&length| within("one of seq_lens", length, MAX_SEQ_LEN))?;
        require(
            self.budget().is_some() && self.tiles.is_none(),
            format_args!(
                "seq_lens does not apply to the recipe {:?}, which pads to no max_seq_len",
                self.name
            ),
        )
    }

    fn validate_tensors(&self) -> Result<(), Error> {
        let pixels = self.tensors.iter().filter(|tensor| tensor.holds == Content::Pixels);
        require(pixels.count() == 1, "exactly one of tensors must hold the pixels")?;
        let count = self.tensors.len().try_into().unwrap_or(u32::MAX);
        within("the number of tensors", count, MAX_TENSORS)?;
        for (index, output) in self.tensors.iter().enumerate() {
            if let Some(fault) = self.tensor_fault(output, &self.tensors[..index]) {
                return Err(Error::Invalid(format!("the tensor {:?} {fault}", output.name)));
            }
        }
        Ok(())
    }

    fn tensor_fault(&self, output: &Output, before: &[Output]) -> Option<&'static str> {
        let (name, word) = (&output.name, |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c));
        Some(match (output.holds, output.dtype) {
            // Safetensors and JavaScript give names that start with "__" a meaning.
            _ if name.is_empty() || name.starts_with("__") || !name.chars().all(word) => {
                "needs a name of letters, digits and _ . - that does not start with __"
            }
            _ if before.iter().any(|other| other.name == *name) => "is listed twice",
            _ if output.nested && self.lies_end_to_end(output.holds) => {
                "cannot be nested, as a batch's lie end to end"
            }
            (Content::Coords | Content::Valid | Content::Positions, _)
                if !self.pads_sequences() =>
            {
                "needs the layout patches"
            }
            (Content::Mask | Content::PatchMask | Content::Shown, _)
                if self.layout != Layout::Image =>
            {
                "needs the layout image"
            }
            (
                Content::PatchMask
                | Content::TileGridId
                | Content::TileMask
                | Content::TileValid
                | Content::Tiles
                | Content::PooledTokens,
                _,
            ) if self.tiles.is_none() => "needs tiles",
            (Content::Shown, _) if self.tiles.is_some() => "does not go with tiles",
            (Content::Pools | Content::PoolGrids, _)
                if !self.tiles.as_ref().is_some_and(|it| it.pool.is_some() && it.thumbnail) =>
            {
                "needs tiles with a pool and a thumbnail"
            }
            (holds, None) if holds.is_pixels() => return None,
            (holds, _) if holds.is_pixels() => "takes no dtype: the recipe's own decides it",
            (Content::Scale | Content::SourceSize, Some(DType::F32)) => return None,
            (Content::Scale, _) => "needs the dtype f32",
            (_, Some(DType::I32 | DType::I64)) | (Content::Coords, Some(DType::I16)) => {
                return None;
            }
            (holds, Some(DType::Bool | DType::U8 | DType::F32)) if holds.is_mask() => return None,
            _ => {
                "needs a dtype of i32 or i64 (coords: also i16; source_size: also f32; a mask: also bool, u8 or f32)"
            }
        })
    }
}
