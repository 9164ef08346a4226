//! Reads the steps of one view, with their chances, ranges and choices.

use serde_json::Value;

use super::fields::Object;
use super::ops::{Key, Kind};
use super::{Augment, Field, Number, Numbers, Op, named, rand_augment};
use crate::Error;

/// How many steps a view may list, drawn or not.
const MAX_LISTED: usize = 1024;

/// What steps are drawn from.
#[derive(Clone, Debug)]
pub(crate) struct Template {
    pub(crate) chance: f64,
    pub(crate) action: Action,
}

#[derive(Clone, Debug)]
pub(crate) enum Action {
    /// An operation, and the numbers of its keys.
    One(Op, Vec<Number>),
    InOrder(Vec<Template>),
    /// So many of the steps by their weights and, if `distinct`, none twice.
    Some {
        steps: Vec<Template>,
        weights: Vec<f64>,
        count: usize,
        distinct: bool,
    },
}

impl Template {
    /// Where the list has no `resize`, the model's own follows the last step that changes the size.
    pub(super) fn view(field: &Field) -> Result<Self, Error> {
        let mut steps = list(field, &mut 0)?;
        if !steps.iter().any(|step| step.has(&[Op::Resize])) {
            let sized =
                steps.iter().rposition(|it| it.has(&[Op::Crop, Op::RandomCrop, Op::Turn, Op::Pad]));
            let numbers = vec![Number::LeftOut; Numbers::new(Op::Resize).all.len()];
            let resize = Self { chance: 1.0, action: Action::One(Op::Resize, numbers) };
            steps.insert(sized.map_or(0, |at| at + 1), resize);
        }
        let view = Self { chance: 1.0, action: Action::InOrder(steps) };
        if view.most_steps() > Augment::MAX_STEPS {
            return Err(field.refuse(&format!("it could draw over {} steps", Augment::MAX_STEPS)));
        }
        Ok(view)
    }

    /// `listed` counts the steps that have been read.
    pub(super) fn read(field: &Field, listed: &mut usize) -> Result<Self, Error> {
        *listed += 1;
        if *listed > MAX_LISTED {
            return Err(field.refuse(&format!("a view may list {MAX_LISTED} steps")));
        }
        if field.value.is_string() {
            return Ok(Self { chance: 1.0, action: Action::InOrder(list(field, listed)?) });
        }
        let mut keys = field.object()?;
        let op = keys.need("op")?.word()?;
        let chance = match keys.take("chance") {
            Some(chance) if !(0.0..=1.0).contains(&chance.number()?) => {
                return Err(chance.refuse("a chance is from 0 to 1"));
            }
            chance => chance.map_or(Ok(1.0), |it| it.number())?,
        };
        let action = match op {
            Op::Each | Op::OneOf => group(op, &mut keys, listed)?,
            Op::RandAugment => {
                let filter = keys.take("filter").map(|it| it.value);
                let steps = rand_augment::steps(&keys.need("policy")?, filter)?;
                Self::read(&field.holding(&steps), listed)?.action
            }
            _ => Action::One(op, numbers(op, field, &mut keys)?),
        };
        keys.finish().map(|()| Self { chance, action })
    }

    fn parts(&self) -> &[Self] {
        match &self.action {
            Action::One(..) => &[],
            Action::InOrder(steps) | Action::Some { steps, .. } => steps,
        }
    }

    pub(crate) fn has(&self, ops: &[Op]) -> bool {
        matches!(&self.action, Action::One(op, _) if ops.contains(op))
            || self.parts().iter().any(|part| part.has(ops))
    }

    /// An empty list counts as a step, so that the work of drawing is bounded too.
    fn most_steps(&self) -> usize {
        let each = self.parts().iter().map(Self::most_steps);
        match self.action {
            Action::Some { count, distinct: false, .. } => {
                count.saturating_mul(each.max().unwrap_or(0))
            }
            Action::Some { count, .. } => {
                let each = Vec::from_iter(each);
                let most = count.saturating_mul(each.iter().copied().max().unwrap_or(0));
                most.min(each.into_iter().fold(0, usize::saturating_add))
            }
            _ => each.fold(0, usize::saturating_add),
        }
        .max(1)
    }

    /// The `size` and `scale` of its last resize, which tell the views of one size.
    pub(super) fn size(&self) -> Option<Vec<Number>> {
        match &self.action {
            Action::One(Op::Resize, numbers) => Some(numbers[..3].into()),
            _ => self.parts().iter().rev().find_map(Self::size),
        }
    }
}

/// A list of steps, or the name of one.
fn list(field: &Field, listed: &mut usize) -> Result<Vec<Template>, Error> {
    if field.value.is_string() {
        return list(&field.holding(&named(field)?), listed);
    }
    field.list()?.iter().map(|step| Template::read(step, listed)).collect()
}

fn group(op: Op, keys: &mut Object, listed: &mut usize) -> Result<Action, Error> {
    let field = keys.need("steps")?;
    let steps = list(&field, listed)?;
    let (mut weights, mut count, mut distinct) = (vec![1.0; steps.len()], 1, false);
    if op == Op::Each {
        keys.read("shuffle", &mut distinct, Field::flag)?;
        return Ok(match distinct {
            true => Action::Some { count: steps.len(), steps, weights, distinct },
            false => Action::InOrder(steps),
        });
    }
    keys.read("weights", &mut weights, |all| all.list()?.iter().map(Field::number).collect())?;
    keys.read("count", &mut count, Field::whole)?;
    keys.read("distinct", &mut distinct, Field::flag)?;
    if weights.len() != steps.len() || !weights.iter().all(|it| (1e-9..=1e9).contains(it)) {
        return Err(field.refuse("weights must have a number above 0 for each of these"));
    }
    if steps.len() < if distinct { count } else { 1 } {
        return Err(field.refuse("these are too few to choose from"));
    }
    Ok(Action::Some { steps, weights, count, distinct })
}

fn numbers(op: Op, step: &Field, keys: &mut Object) -> Result<Vec<Number>, Error> {
    let mut all = Vec::new();
    for &Key { name, len, kind, is_needed } in op.keys() {
        let field = if is_needed { Some(keys.need(name)?) } else { keys.some(name) };
        match (field, kind) {
            (None, _) => all.resize(all.len() + len, Number::LeftOut),
            // Noise of any seed, or none.
            (Some(Field { value: Value::Bool(is_on), .. }), Kind::Whole(least, most))
                if name == "noise" =>
            {
                let any = Number::RoundedDown(Number::Uniform([least, most]).into());
                all.push(if *is_on { any } else { Number::LeftOut });
            }
            (Some(field), _) if len == 1 => all.push(Number::read(&field, kind)?),
            (Some(field), _) => {
                let list = field.list().ok().filter(|list| list.len() == len);
                let refuse = || field.refuse(&format!("it must be a list of {len} numbers"));
                for number in list.ok_or_else(refuse)? {
                    all.push(Number::read(&number, kind)?);
                }
            }
        }
    }
    conflict(op, &all).map_or(Ok(all), |why| Err(step.refuse(why)))
}

/// What is wrong with numbers that are each within their bounds.
fn conflict(op: Op, numbers: &[Number]) -> Option<&'static str> {
    let is_given = |at: usize| numbers[at] != Number::LeftOut;
    let fixed =
        Numbers { op, all: numbers.iter().map(|it| it.fixed().unwrap_or(f64::NAN)).collect() };
    let is_crossed = |name| fixed.list(name).is_some_and(|[low, high]| low > high);
    let is_empty = || fixed.list("box").is_some_and(|[a, b, c, d]| a >= c || b >= d);
    Some(match op {
        Op::Crop | Op::Erase if is_empty() => "a box is [left, top, right, bottom], and not empty",
        Op::RandomCrop | Op::Erase if is_crossed("scale") || is_crossed("ratio") => {
            "scale and ratio are [least, greatest]"
        }
        Op::Erase if is_given(0) && (is_given(4) || is_given(6)) => {
            "give a box, or scale and ratio"
        }
        Op::Resize if is_given(0) && is_given(2) => "give a size or a scale",
        Op::Gaussian if fixed.one("side").is_some_and(|side| side % 2.0 == 0.0) => {
            "side must be odd"
        }
        _ => return None,
    })
}
