//! Sums up the sizes of a dataset's pictures, and what a recipe does to them.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{Info, Space};

impl Info {
    /// How much the picture is enlarged, along the axis on which that is most. Below 1 it shrinks.
    pub fn scale(&self) -> f64 {
        let [a, b, c, d, ..] = self.transform(Space::Upright, Space::Model).unwrap_or_default();
        [a, b, c, d].map(f64::abs).into_iter().fold(0.0, f64::max)
    }
}

/// Takes each picture's [`Info`], which its header is enough for. Its memory grows only with the
/// number of different sizes.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    summary: Summary,
    /// How many pictures have each width, height and number of tokens.
    counts: [BTreeMap<u64, u64>; 3],
}

/// What a [`Survey`] found.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// How many pictures there were.
    pub pictures: u64,
    /// How many of each format.
    pub formats: BTreeMap<String, u64>,
    /// Their upright widths.
    pub width: Spread,
    /// Their upright heights.
    pub height: Spread,
    /// Their tokens under the recipe.
    pub tokens: Spread,
    /// How many are turned or mirrored by their orientation.
    pub turned: u64,
    /// How many the recipe enlarges.
    pub enlarged: u64,
    /// The key of the one that it enlarges most, and its [`Info::scale`].
    pub most_enlarged: Option<(String, f64)>,
    /// How many the recipe cuts.
    pub cut: u64,
    /// The key of the one that loses most, and its [`Info::cut`].
    pub most_cut: Option<(String, f64)>,
}

/// Some whole numbers in brief. With none, all of it is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Spread {
    /// The least.
    pub min: u64,
    /// The middle one, or the lower of two.
    pub median: u64,
    /// The greatest.
    pub max: u64,
    /// Their sum.
    pub total: u64,
}

impl Survey {
    /// Counts one picture.
    pub fn add(&mut self, key: &str, info: &Info) {
        let summary = &mut self.summary;
        summary.pictures += 1;
        *summary.formats.entry(info.format.clone()).or_default() += 1;
        summary.turned += u64::from(info.orientation > 1);
        let values = [info.source.width.into(), info.source.height.into(), info.tokens as u64];
        for (counts, value) in self.counts.iter_mut().zip(values) {
            *counts.entry(value).or_default() += 1;
        }
        for (value, none, count, most) in [
            (info.scale(), 1.0, &mut summary.enlarged, &mut summary.most_enlarged),
            (info.cut(), 0.0, &mut summary.cut, &mut summary.most_cut),
        ] {
            *count += u64::from(value > none);
            if value > most.as_ref().map_or(none, |(_, most)| *most) {
                *most = Some((key.into(), value));
            }
        }
    }

    /// The pictures so far.
    pub fn summary(&self) -> Summary {
        let [width, height, tokens] = self.counts.each_ref().map(|counts| {
            let nth = |place: u64| {
                let mut passed = 0;
                let found = counts.iter().find(|(_, count)| {
                    passed += **count;
                    passed > place
                });
                found.map_or(0, |(value, _)| *value)
            };
            let last = self.summary.pictures.saturating_sub(1);
            let total = counts.iter().map(|(value, count)| value * count).sum();
            Spread { min: nth(0), median: nth(last / 2), max: nth(last), total }
        });
        Summary { width, height, tokens, ..self.summary.clone() }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Draw, Pixels, Preprocessor, Recipe};

    #[test]
    fn zeros_around_a_picture_cut_nothing_from_it() {
        let recipe = r#"{"version": 1, "base": "vit", "size": {"rule": "keep"},
            "pad": {"to": "multiple", "pixels": 64}}"#;
        let mut preprocessor = Preprocessor::new(Recipe::from_json(recipe).unwrap());
        let pixels = Pixels::new(&[0; 32 * 32], 32, 32, 1);
        let prepared = preprocessor.prepare_decoded(pixels, Draw::default()).unwrap();
        assert_eq!((prepared.info().zeros.left, prepared.info().cut()), (16, 0.0));
    }
}
