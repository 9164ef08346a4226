//! One operation on a picture, with all its numbers.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

use super::{Action, Field, Number, Numbers, Op, Template};
use crate::{Error, Filter, Margins, Rect, Resampler, Size};

/// One operation on a picture. Each gives the bytes that Pillow gives, unless it says otherwise.
///
/// In JSON it is `{"op": NAME, ...}`, which an [`Augment`](crate::Augment) takes back.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Step {
    /// Keeps this part.
    Crop(Rect),
    /// With a `gap`, blocks are averaged first, as under Pillow's `reducing_gap`.
    Resize {
        size: Size,
        filter: Filter,
        resampler: Resampler,
        gap: Option<u32>,
    },
    /// Mirrors left to right.
    Flip,
    /// Mirrors top to bottom.
    FlipVertical,
    /// Turns by a quarter, clockwise.
    Turn,
    /// Adds margins of the recipe's `fill`.
    Pad(Margins),
    /// The matrix leads from the result to its source. What lies outside that has the `fill`.
    Affine {
        matrix: [f64; 6],
        filter: Filter,
        fill: [u8; 3],
    },
    /// By this factor, where 1 changes nothing; so too the next three.
    Brightness(f64),
    Contrast(f64),
    Saturation(f64),
    Sharpness(f64),
    /// By this share of a whole turn.
    Hue(f64),
    Grey,
    Invert,
    Equalize,
    Autocontrast,
    /// Keeps so many bits of each level.
    Posterize(u8),
    /// Inverts the levels from this one on.
    Solarize(u16),
    /// Adds this to the levels under 128.
    SolarizeAdd(u8),
    /// Pillow's Gaussian blur of this radius.
    Blur(f64),
    /// torchvision's blur, to within a level.
    Gaussian {
        side: u32,
        sigma: f64,
    },
    /// Sets this part of the normalised picture to zeros, or to the noise of a seed.
    Erase {
        rect: Rect,
        noise: Option<u32>,
    },
}

/// Its numbers are never NaN.
impl Eq for Step {}

impl Step {
    /// The step that `numbers` spell out in full, or `None` if the picture decides some of it.
    /// What they leave out is the `usual` resampler and fill.
    pub(crate) fn of(numbers: &Numbers, usual: (Resampler, [u8; 3])) -> Option<Self> {
        let first = numbers.all.first().copied().unwrap_or_default();
        Some(match numbers.op {
            Op::Crop => Self::Crop(numbers.rect()?),
            Op::Resize => Self::resize(numbers.size()?, Filter::Bicubic, numbers, usual.0),
            Op::Flip => Self::Flip,
            Op::FlipVertical => Self::FlipVertical,
            Op::Turn => Self::Turn,
            Op::Pad => {
                let [left, top, right, bottom] = numbers.list("margins")?.map(|it| it as u32);
                Self::Pad(Margins { left, top, right, bottom })
            }
            Op::Affine => Self::affine(numbers.list("matrix")?, numbers, usual.1),
            Op::Brightness => Self::Brightness(first),
            Op::Contrast => Self::Contrast(first),
            Op::Saturation => Self::Saturation(first),
            Op::Sharpness => Self::Sharpness(first),
            Op::Hue => Self::Hue(first),
            Op::Grey => Self::Grey,
            Op::Invert => Self::Invert,
            Op::Equalize => Self::Equalize,
            Op::Autocontrast => Self::Autocontrast,
            Op::Posterize => Self::Posterize(first as u8),
            Op::Solarize => Self::Solarize(numbers.one("threshold").map_or(128, |it| it as u16)),
            Op::SolarizeAdd => Self::SolarizeAdd(first as u8),
            Op::Blur => Self::Blur(first),
            Op::Gaussian => Self::Gaussian { side: first as u32 | 1, sigma: numbers.one("sigma")? },
            Op::Erase => Self::erase(numbers.rect()?, numbers),
            _ => return None,
        })
    }

    pub(crate) fn resize(size: Size, filter: Filter, rest: &Numbers, resampler: Resampler) -> Self {
        let filter = rest.word("filter").unwrap_or(filter);
        let resampler = rest.word("resampler").unwrap_or(resampler);
        let gap = rest.one("reducing_gap").filter(|_| filter != Filter::Nearest);
        Self::Resize { size, filter, resampler, gap: gap.map(|gap| gap as u32) }
    }

    pub(crate) fn affine(matrix: [f64; 6], rest: &Numbers, fill: [u8; 3]) -> Self {
        let fill = rest.list("fill").map_or(fill, |levels| levels.map(|level| level as u8));
        Self::Affine { matrix, filter: rest.word("filter").unwrap_or(Filter::Bilinear), fill }
    }

    pub(crate) fn erase(rect: Rect, rest: &Numbers) -> Self {
        Self::Erase { rect, noise: rest.one("noise").map(|seed| seed as u32) }
    }

    /// The size that it makes of a picture of this size.
    pub fn size(&self, before: Size) -> Size {
        match *self {
            Self::Crop(rect) => rect.size(),
            Self::Resize { size, .. } => size,
            Self::Turn => before.turned(),
            Self::Pad(margins) => margins.grow(before),
            _ => before,
        }
    }

    fn numbers(self) -> Numbers {
        let plain = Numbers::new;
        let only = |op, number: f64| Numbers { op, all: vec![number] };
        let or_nan = |number: Option<u32>| [number.map_or(f64::NAN, f64::from)];
        let boxed = |op, Rect { x, y, width, height }| {
            plain(op).with("box", &[x, y, x + width, y + height].map(f64::from))
        };
        match self {
            Self::Crop(rect) => boxed(Op::Crop, rect),
            Self::Resize { size, filter, resampler, gap } => {
                let resize =
                    plain(Op::Resize).with("size", &size.sides()).with_word("filter", &filter);
                let resize = resize.with("reducing_gap", &or_nan(gap));
                match resampler {
                    Resampler::Pillow => resize,
                    other => resize.with_word("resampler", &other),
                }
            }
            Self::Flip => plain(Op::Flip),
            Self::FlipVertical => plain(Op::FlipVertical),
            Self::Turn => plain(Op::Turn),
            Self::Pad(Margins { left, top, right, bottom }) => {
                plain(Op::Pad).with("margins", &[left, top, right, bottom].map(f64::from))
            }
            Self::Affine { matrix, filter, fill } => {
                let affine = plain(Op::Affine).with("matrix", &matrix).with_word("filter", &filter);
                affine.with("fill", &fill.map(f64::from))
            }
            Self::Brightness(factor) => only(Op::Brightness, factor),
            Self::Contrast(factor) => only(Op::Contrast, factor),
            Self::Saturation(factor) => only(Op::Saturation, factor),
            Self::Sharpness(factor) => only(Op::Sharpness, factor),
            Self::Hue(shift) => only(Op::Hue, shift),
            Self::Grey => plain(Op::Grey),
            Self::Invert => plain(Op::Invert),
            Self::Equalize => plain(Op::Equalize),
            Self::Autocontrast => plain(Op::Autocontrast),
            Self::Posterize(bits) => only(Op::Posterize, bits.into()),
            Self::Solarize(threshold) => only(Op::Solarize, threshold.into()),
            Self::SolarizeAdd(add) => only(Op::SolarizeAdd, add.into()),
            Self::Blur(radius) => only(Op::Blur, radius),
            Self::Gaussian { side, sigma } => {
                Numbers { op: Op::Gaussian, all: vec![side.into(), sigma] }
            }
            Self::Erase { rect, noise } => boxed(Op::Erase, rect).with("noise", &or_nan(noise)),
        }
    }

    fn read(value: &Value) -> Result<Self, Error> {
        let field = Field::named("step", value);
        let step = match Template::read(&field, &mut 0)?.action {
            Action::One(op, numbers) => {
                let all = numbers.iter().map(Number::fixed).collect::<Option<_>>();
                all.and_then(|all| Self::of(&Numbers { op, all }, (Resampler::Pillow, [0; 3])))
            }
            _ => None,
        };
        step.ok_or_else(|| field.refuse("it has yet to be drawn"))
    }
}

// Binary formats such as postcard do not describe their own structure, so they carry the text.
impl Serialize for Step {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let entries = self.numbers().entries();
        match to.is_human_readable() {
            true => to.collect_map(entries),
            false => to.collect_str(&Value::from_iter(entries)),
        }
    }
}

impl<'de> Deserialize<'de> for Step {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let value = match from.is_human_readable() {
            true => Ok(Value::deserialize(from)?),
            false => super::fields::parse(&String::deserialize(from)?),
        };
        value.and_then(|value| Self::read(&value)).map_err(de::Error::custom)
    }
}
