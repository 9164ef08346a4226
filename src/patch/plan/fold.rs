//! Between a list of steps and a view, in which neighbouring crops, turns and resizes are one pass.

use super::view::{Resize, View, Work};
use super::{Rect, mismatch};
use crate::{Fault, Size, Step};

/// The orientation that turns a picture as each of 1 to 8 does, and then so.
const THEN_CLOCKWISE: [u8; 8] = [6, 7, 8, 5, 2, 3, 4, 1];
const THEN_MIRRORED: [u8; 8] = [2, 1, 4, 3, 6, 5, 8, 7];
const THEN_UPENDED: [u8; 8] = [4, 3, 2, 1, 8, 7, 6, 5];

impl Resize {
    /// Does `step` too, if the same pass can. A crop must lie within the result so far.
    pub(super) fn absorb(&mut self, step: &Step) -> bool {
        let Self { upright, source, resized, crop, flip, .. } = *self;
        let is_unscaled = resized == source.size() && crop == Rect::whole(resized) && !flip;
        let then = |table: [u8; 8]| table[usize::from(self.orientation) - 1];
        let cut = |orientation, upright, source| {
            Self { source, ..Self::copy(orientation, upright) }.to(Rect::size(source))
        };
        *self = match (*step, is_unscaled) {
            (Step::Crop(part), true) => cut(self.orientation, upright, source.part(part)),
            (Step::Flip, true) => cut(then(THEN_MIRRORED), upright, source.mirrored(upright)),
            (Step::FlipVertical, true) => {
                let y = upright.height - source.y - source.height;
                cut(then(THEN_UPENDED), upright, Rect { y, ..source })
            }
            (Step::Turn, true) => {
                cut(then(THEN_CLOCKWISE), upright.turned(), source.turned(upright))
            }
            (Step::Resize { size, filter, resampler, gap }, true) => {
                Self { filter, resampler, gap, ..*self }.to(size)
            }
            (Step::Crop(part), false) => Self {
                crop: crop.part(if flip { part.mirrored(crop.size()) } else { part }),
                ..*self
            },
            (Step::Flip, false) => Self { flip: !flip, ..*self },
            _ => return false,
        };
        true
    }

    /// What it does to the upright picture. Unless it `is_shown`, a resize that changes nothing is left out.
    fn spell(&self, is_shown: bool, steps: &mut Vec<Step>) {
        let Self { upright, source, resized: size, crop, flip, filter, resampler, gap, .. } = *self;
        let reduces = |gap: &u32| {
            (0..2).any(|i| source.size().sides()[i] >= f64::from(2 * gap) * size.sides()[i])
        };
        let all = [
            (source.size() != upright, Step::Crop(source)),
            (
                is_shown || size != source.size(),
                Step::Resize { size, filter, resampler, gap: gap.filter(reduces) },
            ),
            (crop.size() != size, Step::Crop(crop)),
            (flip, Step::Flip),
        ];
        steps.extend(all.into_iter().filter_map(|(is_done, step)| is_done.then_some(step)));
    }
}

impl View {
    /// The work that `steps` are, on a picture that `orientation` turns upright at this size.
    pub(super) fn of(orientation: u8, mut size: Size, steps: &[Step]) -> Result<Self, Fault> {
        let (mut first, mut works) = (Resize::copy(orientation, size), Vec::new());
        for step in steps {
            if let Step::Crop(part @ Rect { x, y, .. }) = *step
                && !(part.lies_in(size) && part.size().area() > 0)
            {
                let part = part.size();
                return Err(mismatch(format!(
                    "the crop of {part} at {x}, {y} is not a part of {size}"
                )));
            }
            let is_taken = match works.last_mut() {
                None => first.absorb(step),
                Some(Work::Resize(resize)) => resize.absorb(step),
                _ => false,
            };
            let mut fresh = Resize::copy(1, size);
            match (step, works.last_mut()) {
                _ if is_taken => {}
                _ if fresh.absorb(step) => works.push(Work::Resize(fresh)),
                (Step::Pad(margins), _) => works.push(Work::Fill(*margins)),
                (_, Some(Work::Paint(painted))) => painted.push(*step),
                _ => works.push(Work::Paint(vec![*step])),
            }
            size = step.size(size);
        }
        Ok(Self { first: Some(first), works })
    }

    /// The steps of a view that only sizes, up to any resize of floats. They always have a resize.
    pub(super) fn spell(&self, steps: &mut Vec<Step>) {
        let is_only = !self.works.iter().any(|work| matches!(work, Work::Resize(_)));
        self.first.iter().for_each(|first| first.spell(is_only, steps));
        for work in &self.works {
            match work {
                Work::Resize(resize) => resize.spell(true, steps),
                Work::Fill(margins) => steps.push(Step::Pad(*margins)),
                Work::Paint(_) | Work::Floats(_) | Work::Points(..) => {}
            }
        }
    }
}
