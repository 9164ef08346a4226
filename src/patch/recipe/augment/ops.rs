//! The table of operations: each one's keys, and the values that those may have.

use std::str::FromStr;

use serde_json::Value;

use super::spelling::words;
use crate::{Error, Rect, Size};

words! {
    /// What may stand under a step's `op`.
    Op {
        /// Keeps a box.
        Crop = "crop",
        /// Draws a `Crop`.
        RandomCrop = "random_crop",
        /// To a size, or to the model's.
        Resize = "resize",
        /// Left to right.
        Flip = "flip",
        /// Top to bottom.
        FlipVertical = "flip_vertical",
        /// A quarter, clockwise.
        Turn = "turn",
        /// With the recipe's fill.
        Pad = "pad",
        /// By a matrix.
        Affine = "affine",
        /// Draws an `Affine`, as the next three do.
        Rotate = "rotate",
        /// By a slope.
        Shear = "shear",
        /// By a share of the side.
        Shift = "shift",
        /// By whole pixels.
        ShiftPixels = "shift_pixels",
        /// Away from black.
        Brightness = "brightness",
        /// Away from the mean grey.
        Contrast = "contrast",
        /// Away from each pixel's grey.
        Saturation = "saturation",
        /// Away from a smoothed picture.
        Sharpness = "sharpness",
        /// Round the circle of hues.
        Hue = "hue",
        /// In all three channels.
        Grey = "grey",
        /// Every level.
        Invert = "invert",
        /// Each channel's histogram.
        Equalize = "equalize",
        /// Stretches each channel.
        Autocontrast = "autocontrast",
        /// Keeps the high bits.
        Posterize = "posterize",
        /// Inverts the high levels.
        Solarize = "solarize",
        /// Raises the low levels.
        SolarizeAdd = "solarize_add",
        /// Pillow's.
        Blur = "blur",
        /// torchvision's.
        Gaussian = "gaussian",
        /// A box, given or drawn.
        Erase = "erase",
        /// A list, in order or shuffled.
        Each = "each",
        /// Some of a list.
        OneOf = "one_of",
        /// A `OneOf`, from timm's string.
        RandAugment = "rand_augment",
    }
}

/// What each number of a key may be. A word is held as its place in the list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Real(f64, f64),
    Whole(f64, f64),
    Word(&'static [&'static str]),
    Flag,
}

#[derive(Clone, Copy)]
pub(super) struct Key {
    pub(super) name: &'static str,
    /// How many numbers it has. More than one are a list.
    pub(super) len: usize,
    pub(super) kind: Kind,
    pub(super) is_needed: bool,
}

const fn need(name: &'static str, len: usize, kind: Kind) -> Key {
    Key { name, len, kind, is_needed: true }
}

const fn may(name: &'static str, len: usize, kind: Kind) -> Key {
    Key { name, len, kind, is_needed: false }
}

impl Op {
    pub(super) fn keys(self) -> &'static [Key] {
        use Kind::*;
        const SIDE: f64 = (1 << 20) as f64;
        const FILTERS: &[&str] = &["nearest", "bilinear", "bicubic", "lanczos"];
        const BOX: Key = need("box", 4, Whole(0.0, SIDE));
        const SCALE: Key = may("scale", 2, Real(1e-6, 1.0));
        const RATIO: Key = may("ratio", 2, Real(1e-3, 1e3));
        const FILTER: Key = may("filter", 1, Word(FILTERS.split_at(3).0));
        const FILL: Key = may("fill", 3, Whole(0.0, 255.0));
        const fn along(kind: Kind) -> [Key; 4] {
            [may("x", 1, kind), may("y", 1, kind), FILTER, FILL]
        }
        match self {
            Self::Crop => &[BOX],
            Self::RandomCrop => const { &[SCALE, RATIO, may("relative", 1, Flag)] },
            Self::Resize => {
                const {
                    &[
                        may("size", 2, Whole(1.0, SIDE)),
                        may("scale", 1, Real(0.01, 16.0)),
                        may("filter", 1, Word(FILTERS)),
                        may("resampler", 1, Word(&["pillow", "pillow12", "torchvision"])),
                        may("reducing_gap", 1, Whole(1.0, 16.0)),
                    ]
                }
            }
            Self::Pad => const { &[need("margins", 4, Whole(0.0, SIDE))] },
            Self::Affine => const { &[need("matrix", 6, Real(-1e9, 1e9)), FILTER, FILL] },
            Self::Rotate => const { &[need("degrees", 1, Real(-360.0, 360.0)), FILTER, FILL] },
            Self::Shear | Self::Shift => const { &along(Real(-10.0, 10.0)) },
            Self::ShiftPixels => const { &along(Whole(-SIDE, SIDE)) },
            Self::Brightness | Self::Contrast | Self::Saturation | Self::Sharpness => {
                const { &[need("factor", 1, Real(0.0, 100.0))] }
            }
            Self::Hue => const { &[need("shift", 1, Real(-0.5, 0.5))] },
            Self::Posterize => const { &[need("bits", 1, Whole(0.0, 8.0))] },
            Self::Solarize => const { &[may("threshold", 1, Whole(0.0, 256.0))] },
            Self::SolarizeAdd => const { &[need("add", 1, Whole(0.0, 255.0))] },
            Self::Blur => const { &[need("radius", 1, Real(0.0, 50.0))] },
            Self::Gaussian => {
                const { &[need("side", 1, Whole(1.0, 101.0)), need("sigma", 1, Real(0.01, 100.0))] }
            }
            Self::Erase => {
                const {
                    let noise = may("noise", 1, Whole(0.0, u32::MAX as f64));
                    &[Key { is_needed: false, ..BOX }, SCALE, RATIO, noise]
                }
            }
            _ => &[],
        }
    }
}

/// One step's numbers, key after key. Those of a key that is left out are NaN.
pub(crate) struct Numbers {
    pub(crate) op: Op,
    pub(crate) all: Vec<f64>,
}

impl Numbers {
    pub(crate) fn new(op: Op) -> Self {
        Self { op, all: vec![f64::NAN; op.keys().iter().map(|key| key.len).sum()] }
    }

    /// A key of this operation, and where its numbers start.
    fn find(&self, name: &str) -> (Key, usize) {
        let keys = self.op.keys();
        let at = keys.iter().position(|key| key.name == name).expect("the table has the key");
        (keys[at], keys[..at].iter().map(|key| key.len).sum())
    }

    fn slice(&self, name: &str) -> Option<&[f64]> {
        let (key, start) = self.find(name);
        Some(&self.all[start..][..key.len]).filter(|numbers| !numbers[0].is_nan())
    }

    pub(crate) fn list<const N: usize>(&self, name: &str) -> Option<[f64; N]> {
        self.slice(name)?.try_into().ok()
    }

    pub(crate) fn one(&self, name: &str) -> Option<f64> {
        Some(self.slice(name)?[0])
    }

    pub(crate) fn word<T: FromStr<Err = Error>>(&self, name: &str) -> Option<T> {
        let Kind::Word(words) = self.find(name).0.kind else { return None };
        words[self.one(name)? as usize].parse().ok()
    }

    pub(crate) fn size(&self) -> Option<Size> {
        self.list("size").map(|[width, height]| Size { width: width as u32, height: height as u32 })
    }

    /// An empty one, if its edges are crossed.
    pub(crate) fn rect(&self) -> Option<Rect> {
        let [x, y, right, bottom] = self.list("box")?.map(|edge| edge as u32);
        Some(Rect { x, y, width: right.saturating_sub(x), height: bottom.saturating_sub(y) })
    }

    pub(super) fn with(mut self, name: &str, numbers: &[f64]) -> Self {
        let start = self.find(name).1;
        self.all[start..][..numbers.len()].copy_from_slice(numbers);
        self
    }

    pub(super) fn with_word(self, name: &str, word: &dyn ToString) -> Self {
        let Kind::Word(words) = self.find(name).0.kind else { return self };
        let (word, unknown) = (word.to_string(), f64::NAN);
        self.with(name, &[words.iter().position(|it| *it == word).map_or(unknown, |at| at as f64)])
    }

    /// The keys that it has, with their values as a caller would write them.
    pub(super) fn entries(&self) -> Vec<(&'static str, Value)> {
        let mut entries = vec![("op", self.op.to_string().into())];
        for key in self.op.keys() {
            let spell = |&number: &f64| match key.kind {
                Kind::Real(..) => Value::from(number),
                Kind::Whole(..) => Value::from(number as i64),
                Kind::Word(words) => Value::from(words[number as usize]),
                Kind::Flag => Value::from(number != 0.0),
            };
            entries.extend(self.slice(key.name).map(|numbers| match numbers {
                [one] => (key.name, spell(one)),
                _ => (key.name, numbers.iter().map(spell).collect()),
            }));
        }
        entries
    }
}
