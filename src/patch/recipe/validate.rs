//! Refuses rules that cannot work, before any picture meets them.

use super::rules::*;
use crate::{DType, Error};

// These bounds are far beyond any model's, and keep the arithmetic on sizes inside a u64.
const MAX_PATCH_SIZE: u32 = 4096;
pub(super) const MAX_SEQ_LEN: u32 = 1 << 24;
const MAX_SIDE: u32 = 1 << 16;
const MAX_GROUP: u32 = 64;

pub(super) fn within(name: &str, value: u32, most: u32) -> Result<(), Error> {
    if (1..=most).contains(&value) {
        return Ok(());
    }
    Err(Error::Invalid(format!("{name} is {value}; it must be from 1 to {most}")))
}

fn require(holds: bool, otherwise: &str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Invalid(otherwise.into())) }
}

impl RecipeRules {
    pub(super) fn validate(&self) -> Result<(), Error> {
        self.validate_size()?;
        self.validate_crop()?;
        self.validate_layout()?;
        self.validate_numbers()?;
        self.validate_tensors()?;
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

    fn validate_size(&self) -> Result<(), Error> {
        within("patch_size", self.patch_size, MAX_PATCH_SIZE)?;
        match self.size {
            SizeRule::Shrink { max_seq_len } | SizeRule::Fit { max_seq_len } => {
                within("max_seq_len", max_seq_len, MAX_SEQ_LEN)
            }
            SizeRule::Area { min_pixels, max_pixels } => {
                require(min_pixels > 0 && max_pixels > 0, "min_pixels or max_pixels is 0")
            }
            SizeRule::Exact { width, height } => {
                within("the width of size", width, MAX_SIDE)?;
                within("the height of size", height, MAX_SIDE)
            }
            SizeRule::ShortestEdge { pixels } => {
                within("the shortest edge of size", pixels, MAX_SIDE)
            }
            SizeRule::Keep => Ok(()),
        }
    }

    fn validate_crop(&self) -> Result<(), Error> {
        let Some(crop) = self.crop else { return Ok(()) };
        within("the width of crop (crop_size)", crop.width, MAX_SIDE)?;
        within("the height of crop (crop_size)", crop.height, MAX_SIDE)?;
        let least = match self.size {
            SizeRule::Exact { width, height } => Size { width, height },
            SizeRule::ShortestEdge { pixels } => Size { width: pixels, height: pixels },
            SizeRule::Keep => return Ok(()),
            _ => return require(false, "crop needs the size rule exact, shortest_edge or keep"),
        };
        if crop.width > least.width || crop.height > least.height {
            return Err(Error::Invalid(format!(
                "crop (crop_size in a config) is {crop}, larger than a picture resized to {least}"
            )));
        }
        Ok(())
    }

    fn validate_layout(&self) -> Result<(), Error> {
        if let Layout::Packed { merge_size, temporal_patch_size } = self.layout {
            within("merge_size", merge_size, MAX_GROUP)?;
            within("temporal_patch_size", temporal_patch_size, MAX_GROUP)?;
            require(
                merge_size == 1 || self.budget().is_none(),
                "a merge_size over 1 does not go with the size rules shrink and fit; use area",
            )?;
        }
        match self.fixed_size() {
            Some(size) if !self.holds(size) || self.grid(size).tokens() == 0 => {
                Err(Error::Invalid(format!(
                    "a picture of {size} cannot be cut into squares of {} pixels; change \
                     patch_size or the size",
                    self.block()
                )))
            }
            Some(_) => Ok(()),
            None => require(
                self.layout == Layout::Image || !matches!(self.size, SizeRule::ShortestEdge { .. }),
                "the size rule shortest_edge needs a crop to give whole patches",
            ),
        }
    }

    fn validate_numbers(&self) -> Result<(), Error> {
        let positive = |value: f64| (value as f32).is_normal() && value > 0.0;
        require(
            self.sample_range.is_none_or(|[black, white]| positive(white - black)),
            "sample_range must be [black, white], with black below white",
        )?;
        require(self.rescale.is_none_or(positive), "rescale (rescale_factor) must be over 0")?;
        if let Some(Normalize { mean, std }) = self.normalize {
            require(
                mean.iter().all(|&v| (v as f32).is_finite()),
                "each mean (image_mean) must be finite",
            )?;
            require(std.into_iter().all(positive), "each std (image_std) must be over 0")?;
        }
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

    fn validate_tensors(&self) -> Result<(), Error> {
        let pixels = self.tensors.iter().filter(|tensor| tensor.holds == Content::Pixels);
        require(pixels.count() == 1, "exactly one of tensors must hold the pixels")?;
        for (index, Output { name, holds, dtype }) in self.tensors.iter().enumerate() {
            let word = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
            let fault = match (holds, dtype) {
                // Safetensors and JavaScript give names that start with "__" a meaning.
                _ if name.is_empty() || name.starts_with("__") || !name.chars().all(word) => {
                    "needs a name of letters, digits and _ . - that does not start with __"
                }
                _ if self.tensors[..index].iter().any(|other| other.name == *name) => {
                    "is listed twice"
                }
                (Content::Coords | Content::Valid, _)
                    if !matches!(self.layout, Layout::Patches { .. }) =>
                {
                    "needs the layout patches"
                }
                (Content::Pixels, None) => continue,
                (Content::Pixels, _) => "takes no dtype: rescale and normalize decide it",
                (_, Some(DType::I32 | DType::I64))
                | (Content::Coords, Some(DType::I16))
                | (Content::Valid, Some(DType::Bool | DType::U8)) => continue,
                _ => "needs a dtype of i32 or i64 (coords: also i16; valid: also bool or u8)",
            };
            return Err(Error::Invalid(format!("the tensor {name:?} {fault}")));
        }
        Ok(())
    }
}
