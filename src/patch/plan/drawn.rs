//! Draws one view's steps from what the recipe's `augment` lists.

use std::f64::consts::PI;

use super::{Choice, Plan, Sizing};
use crate::patch::random::Generator;
use crate::patch::recipe::{Action, Numbers, Op, Template};
use crate::{Fault, RandomCrop, RecipeRules, Resampler, Size, Step};

/// timm's ranges for an erased box.
const ERASED: RandomCrop = RandomCrop { scale: [0.02, 1.0 / 3.0], ratio: [0.3, 1.0 / 0.3] };

pub(super) struct Drawing<'a> {
    rules: &'a RecipeRules,
    random: Generator,
    steps: Vec<Step>,
    /// After those.
    size: Size,
    /// What a step has for the resampler and the fill that it does not name.
    usual: (Resampler, [u8; 3]),
}

impl<'a> Drawing<'a> {
    /// The steps for an upright picture of this size, and the size that they leave.
    pub(super) fn view(
        rules: &'a RecipeRules,
        template: &Template,
        size: Size,
        random: Generator,
    ) -> Result<(Vec<Step>, Size), Fault> {
        // The training recipes resize with Pillow, whatever a model's processor does.
        let resampler = if rules.resampler == Resampler::Pillow12 {
            Resampler::Pillow12
        } else {
            Resampler::Pillow
        };
        let fill = rules.statistics().map(|[mean, _]| mean.round_ties_even() as u8);
        let mut drawing = Self { rules, random, steps: Vec::new(), size, usual: (resampler, fill) };
        drawing.draw(template)?;
        if !drawing.steps.iter().any(|step| matches!(step, Step::Resize { .. })) {
            drawing.size_for_model(&Numbers::new(Op::Resize))?;
        }
        Ok((drawing.steps, drawing.size))
    }

    fn draw(&mut self, template: &Template) -> Result<(), Fault> {
        if template.chance < 1.0 && self.random.unit() >= template.chance {
            return Ok(());
        }
        match &template.action {
            Action::One(op, numbers) => {
                let all = numbers.iter().map(|number| number.draw(&mut self.random)).collect();
                self.take(&Numbers { op: *op, all })
            }
            Action::InOrder(steps) => steps.iter().try_for_each(|step| self.draw(step)),
            Action::Some { steps, weights, count, distinct } => {
                let mut weights = weights.clone();
                for _ in 0..*count {
                    let (mut left, mut chosen) =
                        (self.random.between([0.0, weights.iter().sum()]), 0);
                    for (at, &weight) in weights.iter().enumerate() {
                        chosen = if weight > 0.0 && left >= 0.0 { at } else { chosen };
                        left -= weight;
                    }
                    if *distinct {
                        weights[chosen] = 0.0;
                    }
                    self.draw(&steps[chosen])?;
                }
                Ok(())
            }
        }
    }

    fn push(&mut self, step: Step) {
        self.size = step.size(self.size);
        self.steps.push(step);
    }

    fn take(&mut self, numbers: &Numbers) -> Result<(), Fault> {
        let (size, [width, height]) = (self.size, self.size.sides());
        let ranges = |usual: RandomCrop| RandomCrop {
            scale: numbers.list("scale").unwrap_or(usual.scale),
            ratio: numbers.list("ratio").unwrap_or(usual.ratio),
        };
        let step = match (Step::of(numbers, self.usual), numbers.op) {
            (step @ Some(_), _) => step,
            (_, Op::Resize) => return self.size_for_model(numbers),
            (_, Op::RandomCrop) => {
                // As in timm's NaFlex, a model that takes any shape gets about the picture's own.
                let is_relative = numbers
                    .one("relative")
                    .map_or(self.rules.fixed_size().is_none(), |it| it != 0.0);
                let RandomCrop { scale, ratio } = ranges(RandomCrop::default());
                let ratio =
                    ratio.map(|ratio| if is_relative { ratio * width / height } else { ratio });
                Some(Step::Crop(self.random.crop(&RandomCrop { scale, ratio }, size)))
            }
            (_, Op::Erase) => {
                let room = Size {
                    width: size.width.saturating_sub(1),
                    height: size.height.saturating_sub(1),
                };
                self.random.part(&ranges(ERASED), size, room).map(|rect| Step::erase(rect, numbers))
            }
            _ => Some(Step::affine(matrix(numbers, size), numbers, self.usual.1)),
        };
        step.into_iter().for_each(|step| self.push(step));
        Ok(())
    }

    /// Adds the recipe's own steps or, after a crop or with any `numbers`, one resize to their size.
    fn size_for_model(&mut self, numbers: &Numbers) -> Result<(), Fault> {
        let rules = self.rules;
        if rules.sizes_last() {
            return Ok(());
        }
        let is_cropped = self.steps.iter().any(|step| matches!(step, Step::Crop(_)));
        let sizing = if is_cropped { Sizing::OfCrop } else { Sizing::Own };
        let plan = Plan::sized(rules, Choice::whole(self.size), sizing)?;
        if let Some(scale) = numbers.one("scale") {
            let block = f64::from(rules.block());
            let side =
                |side: f64| ((side * scale / block).round_ties_even().max(1.0) * block) as u32;
            let [width, height] = plan.info.size().sides().map(side);
            self.push(Step::resize(Size { width, height }, rules.filter, numbers, self.usual.0));
            return Ok(());
        }
        let is_own = !is_cropped && numbers.all.iter().all(|number| number.is_nan());
        for step in plan.steps() {
            self.push(match step {
                Step::Resize { size, filter, .. } if !is_own => {
                    Step::resize(size, filter, numbers, self.usual.0)
                }
                step => step,
            });
        }
        Ok(())
    }
}

/// The way from the result of a rotation, shear or shift back to its source, with timm's signs.
fn matrix(numbers: &Numbers, size: Size) -> [f64; 6] {
    let [width, height] = size.sides();
    if numbers.op == Op::Rotate {
        let angle = -numbers.all[0] * (PI / 180.0);
        // As in Pillow, rounding makes a quarter turn exact.
        let [cos, sin] =
            [libm::cos(angle), libm::sin(angle)].map(|it| (it * 1e15).round_ties_even() / 1e15);
        let (x, y) = (width / 2.0, height / 2.0);
        return [cos, sin, cos * -x + sin * -y + x, -sin, cos, sin * x + cos * -y + y];
    }
    let [x, y] = ["x", "y"].map(|name| numbers.one(name).unwrap_or(0.0));
    match numbers.op {
        Op::Shear => [1.0, x, 0.0, y, 1.0, 0.0],
        Op::Shift => [1.0, 0.0, x * width, 0.0, 1.0, y * height],
        _ => [1.0, 0.0, x, 0.0, 1.0, y],
    }
}
