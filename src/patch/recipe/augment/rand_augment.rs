//! timm's strings for RandAugment, such as `rand-m9-mstd0.5-inc1`, as steps in the usual form.

use serde_json::{Map, Value, json};

use super::Field;
use crate::Error;

/// A number that is `at + by * magnitude`, kept from falling below `least`.
#[derive(Clone, Copy)]
struct Line {
    at: f64,
    by: f64,
    least: f64,
    most: f64,
    /// Whether `by` is negated half of the time.
    is_signed: bool,
}

const fn line(at: f64, by_ten: f64, [least, most]: [f64; 2]) -> Line {
    Line { at, by: by_ten / 10.0, least, most, is_signed: false }
}

const fn signed(at: f64, by_ten: f64, bounds: [f64; 2]) -> Line {
    Line { is_signed: true, ..line(at, by_ten, bounds) }
}

/// timm takes a rounded number away, where a step rounds what is left.
const ALMOST: f64 = 1.0 - 1e-9;
const FACTOR: [f64; 2] = [0.1, 100.0];
const ENHANCE: [Line; 2] = [line(0.1, 1.8, FACTOR), signed(1.0, 0.9, FACTOR)];
const SHEAR: [Line; 2] = [signed(0.0, 0.3, [-10.0, 10.0]); 2];
const SHIFT: [Line; 2] = [signed(0.0, 0.45, [-10.0, 10.0]); 2];
const NONE: [Line; 2] = [line(0.0, 0.0, [0.0; 2]); 2];

/// An operation, its key, its number without and with `inc`, and its weight in each of [`SETS`].
const OPS: [(&str, &str, [Line; 2], [f64; 4]); 17] = [
    ("autocontrast", "", NONE, [1.0, 0.25, 0.0, 1.0]),
    ("equalize", "", NONE, [1.0, 0.05, 0.0, 1.0]),
    ("invert", "", NONE, [1.0, 0.05, 0.0, 1.0]),
    ("rotate", "degrees", [signed(0.0, 30.0, [-360.0, 360.0]); 2], [1.0, 3.0, 0.0, 3.0]),
    (
        "posterize",
        "bits",
        [line(0.0, 4.0, [0.0, 8.0]), line(4.0 + ALMOST, -4.0, [0.0, 8.0])],
        [1.0, 0.05, 0.0, 1.0],
    ),
    (
        "solarize",
        "threshold",
        [line(0.0, 256.0, [0.0, 256.0]), line(256.0 + ALMOST, -256.0, [0.0, 256.5])],
        [1.0, 0.05, 1.0, 6.0],
    ),
    ("solarize_add", "add", [line(0.0, 110.0, [0.0, 128.0]); 2], [1.0, 0.05, 0.0, 0.0]),
    ("saturation", "factor", ENHANCE, [1.0, 0.25, 0.0, 1.0]),
    ("contrast", "factor", ENHANCE, [1.0, 0.05, 0.0, 1.0]),
    ("brightness", "factor", ENHANCE, [1.0, 0.05, 0.0, 1.0]),
    ("sharpness", "factor", ENHANCE, [1.0, 0.25, 0.0, 1.0]),
    ("shear", "x", SHEAR, [1.0, 2.0, 0.0, 2.0]),
    ("shear", "y", SHEAR, [1.0, 2.0, 0.0, 2.0]),
    ("shift", "x", SHIFT, [1.0, 1.0, 0.0, 0.0]),
    ("shift", "y", SHIFT, [1.0, 1.0, 0.0, 0.0]),
    ("saturation", "factor", [line(0.5, -0.5, [0.0, 0.5]); 2], [0.0, 0.0, 1.0, 6.0]),
    ("blur", "radius", [line(0.1, 1.9, [0.1, 2.0]); 2], [0.0, 0.0, 1.0, 6.0]),
];
/// What may follow `t`. The weighted sets draw no operation twice.
const SETS: [&str; 4] = ["", "weights", "3a", "3aw"];

struct Policy {
    magnitude: f64,
    deviation: f64,
    most: f64,
    count: f64,
    chance: f64,
    increases: bool,
    set: usize,
}

impl Policy {
    fn read(field: &Field) -> Result<Self, Error> {
        let (magnitude, deviation, most, count, chance) = (10.0, 0.0, 10.0, 2.0, 0.5);
        let mut policy =
            Self { magnitude, deviation, most, count, chance, increases: false, set: 0 };
        let mut parts = field.text()?.split('-');
        if parts.next() != Some("rand") {
            return Err(field.refuse("it must start with rand-"));
        }
        for part in parts {
            policy.take(part).ok_or_else(|| {
                field.refuse(&format!(
                    "{part:?} is not one of m, mmax and n to 100, mstd, p to 1, inc0, inc1, \
                     tweights, t3a and t3aw"
                ))
            })?;
        }
        Ok(policy)
    }

    fn take(&mut self, part: &str) -> Option<()> {
        if let Some(set) = part.strip_prefix('t') {
            self.set = SETS.iter().position(|known| *known == set)?;
            return Some(());
        }
        let (key, number) = part.split_at(part.find(|c: char| c.is_ascii_digit())?);
        let number = super::fields::parse(number).ok()?.as_f64()?;
        match key {
            "m" if number <= 100.0 => self.magnitude = number,
            "mmax" if number <= 100.0 => self.most = if number == 0.0 { 10.0 } else { number },
            "mstd" => self.deviation = number,
            "n" if number <= 100.0 => self.count = number,
            "p" if number <= 1.0 => self.chance = number,
            "inc" => self.increases = number != 0.0,
            _ => return None,
        }
        Some(())
    }

    fn number(&self, line: Line) -> Value {
        let Line { at, by, least, most, is_signed } = line;
        if is_signed {
            let either = [by, -by].map(|by| self.number(Line { by, is_signed: false, ..line }));
            return json!({ "one_of": either });
        }
        let ends = |to: f64| {
            let [a, b] = [at, at + by * to].map(|end| end.max(least).min(most));
            [a.min(b), a.max(b)]
        };
        // Above 100, the deviation means any magnitude up to the one that is named.
        if self.deviation > 100.0 {
            return json!({ "uniform": ends(self.magnitude.min(self.most)) });
        }
        json!({ "normal": [at + by * self.magnitude, by * self.deviation], "within": ends(self.most) })
    }
}

fn either_filter() -> Value {
    json!({ "one_of": ["bilinear", "bicubic"] })
}

/// The step that the policy in `field` stands for.
pub(super) fn steps(field: &Field, filter: Option<&Value>) -> Result<Value, Error> {
    let policy = Policy::read(field)?;
    let (mut steps, mut weights) = (Vec::new(), Vec::new());
    for (op, key, lines, weight) in OPS.iter().filter(|op| op.3[policy.set] > 0.0) {
        let mut step = Map::new();
        step.insert("op".into(), json!(op));
        step.insert("chance".into(), json!(policy.chance));
        if !key.is_empty() {
            let line = lines[usize::from(policy.increases || policy.set > 0)];
            step.insert((*key).into(), policy.number(line));
        }
        if matches!(*op, "rotate" | "shear" | "shift") {
            step.insert("filter".into(), filter.cloned().unwrap_or_else(either_filter));
        }
        steps.push(Value::Object(step));
        weights.push(weight[policy.set]);
    }
    let (count, distinct) = (policy.count, policy.set % 2 == 1);
    Ok(
        json!({ "op": "one_of", "steps": steps, "weights": weights, "count": count, "distinct": distinct }),
    )
}

/// What timm's training script does with the policy: it takes the place of the jitter, or with `3a` precedes it.
pub(super) fn whole(field: &Field) -> Result<Value, Error> {
    let mut whole = super::named(&field.holding(&json!("timm")))?;
    if let Value::Array(list) = &mut whole {
        let jitter = list.pop().filter(|_| field.text().is_ok_and(|policy| policy.contains("3a")));
        list.push(steps(field, None)?);
        list.extend(jitter);
    }
    Ok(whole)
}
