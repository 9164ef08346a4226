//! What a draw chooses for each view of a picture.

use std::borrow::Cow;

use super::drawn::Drawing;
use super::{Frame, Info, Rect};
use crate::patch::random::{Generator, Purpose};
use crate::{Draw, Fault, Mixing, RecipeRules, Size, Step};

/// All that a plan needs beside the recipe.
#[derive(Clone)]
pub(crate) struct Choice {
    pub(crate) orientation: u8,
    pub(crate) source: Size,
    /// What the recipe's `augment` drew.
    pub(crate) steps: Vec<Step>,
    /// The part of the picture that those leave which the recipe sizes.
    pub(crate) region: Rect,
    pub(crate) flip: bool,
    pub(crate) seq_len: Option<u32>,
    pub(crate) mixing: Option<Mixing>,
    pub(crate) frame: Option<Frame>,
}

impl Choice {
    /// All of an upright picture.
    pub(crate) fn whole(source: Size) -> Self {
        let (steps, flip, seq_len, mixing, frame) = Default::default();
        Self {
            orientation: 1,
            source,
            steps,
            region: Rect::whole(source),
            flip,
            seq_len,
            mixing,
            frame,
        }
    }

    /// One for each view of a picture that is stored at this size.
    pub(crate) fn draw(
        rules: &RecipeRules,
        stored: Size,
        orientation: u8,
        draw: Draw,
        frame: Option<Frame>,
    ) -> Result<Vec<Self>, Fault> {
        let orientation = if (1..=8).contains(&orientation) { orientation } else { 1 };
        let source = if orientation >= 5 { stored.turned() } else { stored };
        let random = |purpose| Generator::new(draw, purpose);
        let frame = rules.clip.map(|_| frame.unwrap_or(Frame::ONLY));
        let mut choice = Self { orientation, frame, ..Self::whole(source) };
        // The schedule gives a batch's draws the seeds that choose its length.
        let length = draw.seed.checked_rem(rules.seq_lens.len() as u64);
        choice.seq_len = length.map(|at| rules.seq_lens[at as usize]);
        choice.mixing = Mixing::draw(rules, &mut random(Purpose::Mixing));
        if source.area() == 0 {
            return Ok(vec![choice]);
        }
        let Some(augment) = &rules.augment else {
            if let Some(ranges) = &rules.random_crop {
                choice.region = random(Purpose::Crop).crop(ranges, source);
            }
            choice.flip = random(Purpose::Flip).unit() < rules.flip;
            return Ok(vec![choice]);
        };
        let rules = &*choice.rules(rules);
        let view = |(number, template)| {
            let (steps, size) =
                Drawing::view(rules, template, source, random(Purpose::View(number)))?;
            Ok(Self { steps, region: Rect::whole(size), ..choice.clone() })
        };
        augment.templates().iter().enumerate().map(view).collect()
    }

    /// The rules with the budget that it leaves: a drawn length, or a clip's share.
    pub(super) fn rules<'r>(&self, rules: &'r RecipeRules) -> Cow<'r, RecipeRules> {
        self.frame.map_or_else(|| rules.of_length(self.seq_len), |it| rules.of_frames(it.count))
    }

    /// The choice that `info` records, if it could have been made.
    pub(crate) fn of(rules: &RecipeRules, info: &Info) -> Option<Self> {
        let &Info { orientation, source, region, flip, seq_len, mixing, frame, .. } = info;
        let is_possible = (1..=8).contains(&orientation)
            && region.lies_in(info.augmented())
            && (rules.augment.is_some() || info.steps.is_empty())
            && frame.map_or(rules.clip.is_none(), |it| rules.clip.is_some() && it.is_possible())
            && seq_len.map_or(rules.seq_lens.is_empty(), |length| rules.seq_lens.contains(&length));
        is_possible.then(|| Self {
            orientation,
            source,
            steps: info.steps.clone(),
            region,
            flip,
            seq_len,
            mixing,
            frame,
        })
    }
}
