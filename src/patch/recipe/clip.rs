//! The rules of a recipe whose samples are clips. `plan::frames` chooses the frames by them.

use std::borrow::Cow;

use serde::Serialize;

use super::fields::Field;
use super::spelling::words;
use super::validate::within;
use crate::error::require;
use crate::{Content, Error, Layout, RecipeRules, SizeRule};

/// How a video's frames are chosen, and what they share.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Clip {
    /// Whether `rule` chooses among the frames that a sample has. Otherwise all are taken.
    pub sample: bool,
    /// Which frames are chosen.
    pub rule: FrameRule,
    /// How many. Without it, `fps` decides.
    pub frames: Option<u32>,
    /// How many for each second of the video. Without it too, all.
    pub fps: Option<f64>,
    /// The rate of a video that tells none.
    pub source_fps: Option<f64>,
    /// The fewest frames that `fps` leads to, under the rules of Qwen's models.
    pub min: u32,
    /// The most. Under the rule `glm4v` it counts seconds.
    pub max: u32,
    /// The first frame, under the rule `internvl`. Without it, half a stride.
    pub start: Option<f64>,
    /// Caps each frame's area as `cap_pixels_per_frame` does, with this as `max_video_tokens`.
    pub max_tokens: Option<u32>,
    /// How many frames one row of `grid_thw` describes at most.
    pub chunk: Option<u32>,
}

words! {
    /// Which `n` of `T` frames are chosen. A rule with a model's name is that model's Python's.
    FrameRule {
        /// Frame `i·T/n`, rounded down.
        Even = "even",
        /// The same in floats, with `n` in whole temporal patches.
        Qwen2 = "qwen2_vl",
        /// From the first to the last, rounded to the nearest.
        Qwen3 = "qwen3_vl",
        /// From the first to the last, rounded down.
        Ends = "ends",
        /// As `Qwen2`, from `start` on.
        InternVl = "internvl",
        /// By `fps` alone.
        Glm4 = "glm4v",
        /// At a rate that falls with the video's length.
        Glm46 = "glm46v",
        /// As `Glm46`, by `fps`.
        Glmga = "glmga",
        /// As `Ends`, by `fps` up to `frames`, and without a long video's first and last second.
        SmolVlm = "smolvlm",
    }
}

impl Default for Clip {
    fn default() -> Self {
        let (frames, fps, source_fps, start, max_tokens, chunk) = Default::default();
        let (sample, rule, min, max) = (false, FrameRule::Even, 1, Self::MAX_FRAMES);
        Self { sample, rule, frames, fps, source_fps, min, max, start, max_tokens, chunk }
    }
}

impl Clip {
    /// The most frames that are chosen for one clip.
    pub const MAX_FRAMES: u32 = 1 << 16;

    /// These rules under the keys of a saved recipe.
    pub(super) fn read(mut self, field: &Field) -> Result<Self, Error> {
        let mut keys = field.object()?;
        keys.read("sample", &mut self.sample, Field::flag)?;
        keys.read("rule", &mut self.rule, Field::word)?;
        keys.read_option("frames", &mut self.frames, Field::whole)?;
        keys.read_option("fps", &mut self.fps, Field::number)?;
        keys.read_option("source_fps", &mut self.source_fps, Field::number)?;
        keys.read("min", &mut self.min, Field::whole)?;
        keys.read("max", &mut self.max, Field::whole)?;
        keys.read_option("start", &mut self.start, Field::number)?;
        keys.read_option("max_tokens", &mut self.max_tokens, Field::whole)?;
        keys.read_option("chunk", &mut self.chunk, Field::whole)?;
        keys.finish().map(|()| self)
    }
}

impl RecipeRules {
    /// How many frames share a patch.
    pub(crate) fn temporal_patch_size(&self) -> u32 {
        match self.layout {
            Layout::Packed { temporal_patch_size, .. } => temporal_patch_size,
            _ => 1,
        }
    }

    /// These rules, for a frame of a clip of `count`. Some have one budget of pixels for all frames.
    pub(crate) fn of_frames(&self, count: u32) -> Cow<'_, Self> {
        let mut rules = Cow::Borrowed(self);
        let Some(clip) = self.clip else { return rules };
        let (group, all) = (self.temporal_patch_size(), u64::from(count));
        let cap = clip.max_tokens.map(|it| f64::from(it) * f64::from(self.block()).powi(2));
        let floor = |min_pixels: u64| (min_pixels as f64 * 1.05) as u64;
        match (&mut rules.to_mut().size, cap) {
            (SizeRule::Area { min_pixels, max_pixels }, Some(cap)) => {
                let share = ((cap * 0.9) as u64).saturating_mul(group.into()) / all;
                *max_pixels = share.min(*max_pixels).max(floor(*min_pixels));
            }
            (SizeRule::Glm { min_pixels, max_pixels, frames }, cap) => {
                *frames = count.next_multiple_of(group);
                let each =
                    cap.map(|cap| (*max_pixels / all).min(cap as u64).max(floor(*min_pixels)));
                *max_pixels = each.map_or(*max_pixels, |each| each.saturating_mul(all));
            }
            _ => {}
        }
        rules
    }

    pub(super) fn validate_clip(&self) -> Result<(), Error> {
        let Some(clip) = self.clip else { return Ok(()) };
        let counts = [
            ("clip.frames (num_frames)", clip.frames),
            ("clip.min (min_frames)", Some(clip.min)),
            ("clip.max (max_frames)", Some(clip.max)),
            ("clip.chunk", clip.chunk),
        ];
        for (name, count) in counts {
            within(name, count.unwrap_or(1), Clip::MAX_FRAMES)?;
        }
        require(
            clip.fps.into_iter().chain(clip.source_fps).all(|fps| fps > 0.0 && fps.is_finite())
                && clip.start.is_none_or(|start| start >= 0.0),
            "clip.fps and clip.source_fps must be over 0, and clip.start (initial_shift) at least 0",
        )?;
        require(
            !self.mixes() && self.view_groups().is_none() && self.seq_lens.is_empty(),
            "clips do not go with mixup, cutmix, seq_lens or several views",
        )?;
        let is_plain =
            |holds| !matches!(holds, Content::Tiles | Content::Pools | Content::BatchOne);
        require(
            !matches!(self.layout, Layout::Frames { .. } | Layout::Strip)
                && !self.trim
                && self.tiles.as_ref().is_none_or(|tiles| tiles.max == 1 && !tiles.are_joined())
                && self.tensors.iter().all(|output| !output.nested && is_plain(output.holds))
                && clip.chunk.is_none_or(|chunk| chunk.is_multiple_of(self.temporal_patch_size())),
            "clips do not go with trim, several tiles, nested tensors, the layouts frames and \
             strip, or a chunk that splits a temporal patch",
        )
    }
}
