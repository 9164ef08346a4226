//! A number of a step as a caller writes it: fixed, or drawn from a range or a list.

use serde_json::Value;

use super::Field;
use super::ops::Kind;
use crate::Error;
use crate::patch::random::Generator;

const MAX_CHOICES: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Number {
    LeftOut,
    Fixed(f64),
    Uniform([f64; 2]),
    /// A mean and a deviation, and the bounds that a draw is moved into.
    Normal([f64; 2], [f64; 2]),
    OneOf(Vec<Number>),
    RoundedDown(Box<Number>),
}

impl Number {
    /// Refuses one that could draw a value which `kind` does not have.
    pub(super) fn read(field: &Field, kind: Kind) -> Result<Self, Error> {
        if field.value.get("one_of").is_none() {
            return Self::simple(field, kind);
        }
        let mut keys = field.object()?;
        let list = keys.need("one_of")?;
        let choices = list.list()?;
        if !(1..=MAX_CHOICES).contains(&choices.len()) {
            return Err(list.refuse(&format!("it must have 1 to {MAX_CHOICES} choices")));
        }
        let choices = choices.iter().map(|it| Self::simple(it, kind)).collect::<Result<_, _>>()?;
        keys.finish().map(|()| Self::OneOf(choices))
    }

    fn simple(field: &Field, kind: Kind) -> Result<Self, Error> {
        let (least, most, is_whole) = match kind {
            Kind::Flag => return Ok(Self::Fixed(u8::from(field.flag()?).into())),
            Kind::Word(words) => {
                let word = field.text()?;
                let at = words.iter().position(|known| *known == word);
                let refuse = || field.refuse(&format!("use one of {}", words.join(", ")));
                return Ok(Self::Fixed(at.ok_or_else(refuse)? as f64));
            }
            Kind::Real(least, most) => (least, most, false),
            Kind::Whole(least, most) => (least, most, true),
        };
        let range = |field: &Field| match field.numbers()? {
            [low, high] if low <= high => Ok([low, high]),
            _ => Err(field.refuse("a range is [least, greatest]")),
        };
        let (number, bounds) = match field.value {
            Value::Object(map) => {
                let mut keys = field.object()?;
                let drawn = if map.contains_key("normal") {
                    let within = range(&keys.need("within")?)?;
                    (Self::Normal(keys.need("normal")?.numbers()?, within), within)
                } else {
                    let within = range(&keys.need("uniform")?)?;
                    (Self::Uniform(within), within)
                };
                keys.finish()?;
                (drawn.0, if is_whole { drawn.1.map(f64::floor) } else { drawn.1 })
            }
            Value::Array(_) => {
                let [low, high] = range(field)?;
                // A range of whole numbers has both of its ends.
                let end = if is_whole { (high + 1.0).next_down() } else { high };
                (Self::Uniform([low, end]), [low, high])
            }
            _ => field.number().map(|value| (Self::Fixed(value), [value; 2]))?,
        };
        let fits =
            |bound: &f64| (least..=most).contains(bound) && !(is_whole && bound.fract() != 0.0);
        if !bounds.iter().all(fits) {
            let whole = if is_whole { "whole, and " } else { "" };
            return Err(field.refuse(&format!("it must be {whole}from {least} to {most}")));
        }
        let is_fixed = matches!(number, Self::Fixed(_));
        Ok(if is_whole && !is_fixed { Self::RoundedDown(number.into()) } else { number })
    }

    /// NaN if it is left out.
    pub(crate) fn draw(&self, random: &mut Generator) -> f64 {
        match self {
            Self::LeftOut => f64::NAN,
            Self::Fixed(value) => *value,
            Self::Uniform(range) => random.between(*range).min(range[1]),
            Self::Normal([mean, deviation], [low, high]) => {
                (mean + deviation * random.normal()).max(*low).min(*high)
            }
            Self::OneOf(choices) => {
                choices[random.up_to(choices.len() as u32 - 1) as usize].draw(random)
            }
            Self::RoundedDown(number) => number.draw(random).floor(),
        }
    }

    pub(super) fn fixed(&self) -> Option<f64> {
        match *self {
            Self::LeftOut => Some(f64::NAN),
            Self::Fixed(value) => Some(value),
            _ => None,
        }
    }
}
