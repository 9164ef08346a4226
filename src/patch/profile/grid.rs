//! Grey, CMYK and table profiles: sampled once on the grid that Little CMS uses, then interpolated.

use std::array::from_fn;

use super::curve::{Curve, to_word};
use super::lut::Table;
use super::model::Model;

pub(crate) struct General {
    /// Where each 8-bit sample of each channel falls on the grid.
    positions: Vec<[u16; 256]>,
    table: Table,
    /// Every answer, for grey.
    greys: Option<Box<[[u8; 3]; 256]>>,
}

impl General {
    pub(super) fn new(model: &Model, colours: usize) -> Self {
        let nodes: usize = if colours == 4 { 23 } else { 49 };
        let even: Vec<u16> =
            (0..nodes).map(|node| to_word(node as f64 / (nodes - 1) as f64)).collect();
        let axes = if colours == 3 { grey_balanced(model, &even) } else { None };
        let axes = axes.unwrap_or_else(|| {
            (0..colours).map(|_| (from_fn(|i| 257 * i as u16), even.clone())).collect()
        });

        let count = nodes.pow(colours as u32);
        let mut values = Vec::with_capacity(3 * count);
        for mut index in 0..count {
            let mut colour = [0.0; 4];
            for (sample, (_, at_node)) in colour.iter_mut().zip(&axes).rev() {
                *sample = f64::from(at_node[index % nodes]) / 65535.0;
                index /= nodes;
            }
            values.extend(model.srgb(colour).map(to_word));
        }
        // Paper stays pure white, unless the profile plainly means another colour.
        let white = &mut values[if colours == 4 { 0 } else { 3 * (count - 1) }..][..3];
        if white.iter().find(|&&value| value != 0xFFFF).is_some_and(|&value| value >= 0x0FFF) {
            white.fill(0xFFFF);
        }

        let table = Table { nodes: vec![nodes; colours], outputs: 3, values };
        let mut general =
            Self { positions: axes.into_iter().map(|axis| axis.0).collect(), table, greys: None };
        if colours == 1 {
            general.greys = Some(Box::new(from_fn(|grey| general.convert(&[grey as u8]))));
        }
        general
    }

    /// Converts interleaved pixels that have no alpha.
    pub(crate) fn to_rgb(&self, colour: &[u8], rgb: &mut [u8]) {
        let pixels =
            rgb.as_chunks_mut().0.iter_mut().zip(colour.chunks_exact(self.positions.len()));
        match &self.greys {
            Some(greys) => pixels.for_each(|(rgb, grey)| *rgb = greys[usize::from(grey[0])]),
            None => pixels.for_each(|(rgb, pixel)| *rgb = self.convert(pixel)),
        }
    }

    fn convert(&self, pixel: &[u8]) -> [u8; 3] {
        let words = self.table.at(from_fn(|i| {
            pixel.get(i).map_or(0, |&sample| self.positions[i][usize::from(sample)])
        }));
        from_fn(|i| ((65281 * u32::from(words[i]) + (1 << 23)) >> 24) as u8)
    }
}

/// The position of each 8-bit sample, and the device value at each node.
type Axis = ([u16; 256], Vec<u16>);

/// RGB axes spaced so that the greys come out even, if the profile's greys rise steadily.
fn grey_balanced(model: &Model, even: &[u16]) -> Option<Vec<Axis>> {
    const SAMPLES: usize = 4096;
    // The darkest and lightest 2% are made straight, which bounds the slope there.
    const EDGE: usize = 82;
    const LAST: usize = SAMPLES - 1;
    let greys: Vec<_> =
        (0..SAMPLES).map(|i| model.srgb([i as f64 / LAST as f64; 4]).map(to_word)).collect();
    let axis = |channel: usize| {
        let mut ramp: Vec<u16> = greys.iter().map(|grey| grey[channel]).collect();
        let (low, high) = (f64::from(ramp[EDGE]) / 65535.0, f64::from(ramp[LAST - EDGE]) / 65535.0);
        for i in 0..EDGE {
            let part = i as f64 / EDGE as f64;
            (ramp[i], ramp[LAST - i]) = (to_word(low * part), to_word(1.0 - (1.0 - high) * part));
        }
        let is_flat = |end: u16| ramp.iter().filter(|&&value| value == end).count() > SAMPLES / 20;
        if is_flat(0)
            || is_flat(0xFFFF)
            || ramp.windows(2).any(|pair| pair[0].saturating_sub(pair[1]) > 2)
        {
            return None;
        }
        let inverse = |&word: &u16| {
            let cell = ramp[..LAST].iter().rposition(|&value| value <= word).unwrap_or(0);
            let rise = ramp[cell + 1].saturating_sub(ramp[cell]).max(1);
            to_word((cell as f64 + f64::from(word - ramp[cell]) / f64::from(rise)) / LAST as f64)
        };
        let at_node = even.iter().map(inverse).collect();
        let forward = Curve::Table(ramp);
        Some((from_fn(|i| to_word(forward.at(i as f64 / 255.0))), at_node))
    };
    (0..3).map(axis).collect()
}
