//! Every step that moves a picture, for what must follow it.

use super::{Info, Rect, margins, size};
use crate::{
    Anchor, Fault, Filter, Limits, Pad, Recipe, RecipeRules, Resampler, Size, SizeRule, Step,
};

impl Info {
    /// What it records, as steps from the upright picture to the canvas.
    pub(super) fn way(&self, resampler: Resampler) -> Vec<Step> {
        let crop = if self.flip { self.crop.mirrored(self.resized) } else { self.crop };
        let sizing = [
            (self.region != Rect::whole(self.augmented()), Step::Crop(self.region)),
            (self.turned, Step::Turn),
            (self.flip, Step::Flip),
            (!self.border.is_empty(), Step::Pad(self.border)),
            (true, resize(self.resized, resampler)),
            (crop.size() != self.resized, Step::Crop(crop)),
            (!self.padding.is_empty(), Step::Pad(self.padding)),
        ];
        let sizing = sizing.into_iter().filter_map(|(is_done, step)| is_done.then_some(step));
        self.steps.iter().copied().chain(sizing).collect()
    }
}

impl Recipe {
    /// Its [`steps`](Self::steps) for the first view, with any sizing that those leave out, and
    /// any zeros that lie on all sides.
    pub(crate) fn way(&self, info: &Info) -> Vec<Step> {
        let rules = self.rules();
        let mut steps =
            if rules.sizes_last() { info.way(rules.resampler) } else { self.steps(info).remove(0) };
        if let Some(Pad::Multiple { .. }) = rules.pad {
            steps.push(Step::Pad(info.zeros));
        }
        steps
    }

    /// That way, for a mask that has a size of its own.
    pub(crate) fn way_of_mask(
        &self,
        info: &Info,
        mut steps: Vec<Step>,
    ) -> Result<Vec<Step>, Fault> {
        let rules = self.rules();
        let Some((mut own, pad)) = rules.targets.and_then(|it| Some((it.size?, it.pad))) else {
            return Ok(steps);
        };
        let mut from = info.size();
        let last = steps.iter().rposition(|step| matches!(step, Step::Resize { .. }));
        let at = match last.filter(|&at| steps[at + 1..].iter().all(|it| *it == Step::Flip)) {
            // It is resized once, from its own pixels, as in transformers.
            Some(at) if rules.augment.is_none() => {
                steps.remove(at);
                from = steps.iter().fold(info.source, |size, step| step.size(size));
                at
            }
            _ => {
                // The steps may have chosen another size than the recipe's.
                if let (SizeRule::Sam { longest }, SizeRule::Sam { longest: usual }) =
                    (&mut own, rules.size)
                {
                    let side = u64::from(from.width.max(from.height)) * u64::from(*longest);
                    *longest = (side / u64::from(usual)).max(1) as u32;
                }
                steps.len()
            }
        };
        let to = size::resized(&RecipeRules { size: own, multiple: None, ..rules.clone() }, from)?;
        let whole = pad.unwrap_or(to);
        Limits::default().check_size(whole.width, whole.height)?;
        let around = margins(to, whole, Anchor::Corner)?;
        steps.insert(at, resize(to, rules.resampler));
        steps.push(Step::Pad(around));
        Ok(steps)
    }
}

fn resize(size: Size, resampler: Resampler) -> Step {
    Step::Resize { size, filter: Filter::Nearest, resampler, gap: None }
}
