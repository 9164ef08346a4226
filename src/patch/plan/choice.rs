//! What a draw chooses for each view of a picture.

use super::drawn::Drawing;
use super::{Info, Rect};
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
}

impl Choice {
    /// All of an upright picture.
    pub(crate) fn whole(source: Size) -> Self {
        let (steps, flip, seq_len, mixing) = Default::default();
        Self { orientation: 1, source, steps, region: Rect::whole(source), flip, seq_len, mixing }
    }

    /// One for each view of a picture that is stored at this size.
    pub(crate) fn draw(
        rules: &RecipeRules,
        stored: Size,
        orientation: u8,
        draw: Draw,
    ) -> Result<Vec<Self>, Fault> {
        let orientation = if (1..=8).contains(&orientation) { orientation } else { 1 };
        let source = if orientation >= 5 { stored.turned() } else { stored };
        let random = |purpose| Generator::new(draw, purpose);
        let mut choice = Self { orientation, ..Self::whole(source) };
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
        let rules = &*rules.of_length(choice.seq_len);
        let view = |(number, template)| {
            let (steps, size) =
                Drawing::view(rules, template, source, random(Purpose::View(number)))?;
            Ok(Self { steps, region: Rect::whole(size), ..choice.clone() })
        };
        augment.templates().iter().enumerate().map(view).collect()
    }

    /// The choice that `info` records, if it could have been made.
    pub(crate) fn of(rules: &RecipeRules, info: &Info) -> Option<Self> {
        let &Info { orientation, source, region, flip, seq_len, mixing, .. } = info;
        let is_possible = (1..=8).contains(&orientation)
            && region.lies_in(info.augmented())
            && (rules.augment.is_some() || info.steps.is_empty())
            && seq_len.map_or(rules.seq_lens.is_empty(), |length| rules.seq_lens.contains(&length));
        is_possible.then(|| Self {
            orientation,
            source,
            steps: info.steps.clone(),
            region,
            flip,
            seq_len,
            mixing,
        })
    }
}
