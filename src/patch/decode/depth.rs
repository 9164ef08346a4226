//! Samples of more than 8 bits to bytes. Their type seldom says what is white: masks, 12-bit scans
//! and full-range photographs all come in 16 bits. So the recipe says, or else the samples do.

use std::ops::ControlFlow;

use super::decoder::Rows;
use super::header::Channels;
use crate::{Fault, Kind, Stage};

/// How far past black or white a float may lie and still count as within: rounding and ringing.
const OVERSHOOT: f32 = 0.05;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Number {
    Unsigned,
    Signed,
    Float,
}

/// The samples of one picture, before any is seen.
#[derive(Clone, Copy)]
pub(super) struct Depth {
    pub(super) number: Number,
    pub(super) bits: usize,
    pub(super) channels: Channels,
    /// The recipe's black and white.
    pub(super) range: Option<[f64; 2]>,
}

/// Takes rows of interleaved samples, until it has seen enough.
pub(super) type Survey<'a> = &'a mut dyn FnMut(&[f32]) -> ControlFlow<()>;

impl Depth {
    pub(super) fn words(channels: Channels, range: Option<[f64; 2]>) -> Self {
        Self { number: Number::Unsigned, bits: 16, channels, range }
    }

    pub(super) fn floats(channels: Channels, range: Option<[f64; 2]>) -> Self {
        Self { number: Number::Float, bits: 32, channels, range }
    }

    /// Gives `out` the rows of a picture that is held whole, as bytes.
    pub(super) fn deliver<'s, T: Copy + Into<f32> + 's>(
        self,
        rows: impl Iterator<Item = &'s [T]> + Clone,
        out: Rows<'_>,
    ) -> Result<(), Fault> {
        let pixels = rows.clone().map(|row| (row.len() / self.channels.count()) as u64).sum();
        let values = rows.map(|row| Vec::from_iter(row.iter().map(|&sample| sample.into())));
        self.deliver_values(values, pixels, out)
    }

    /// The same for a picture of so many `pixels`, whose rows are made as they are read.
    pub(super) fn deliver_values(
        self,
        values: impl Iterator<Item = Vec<f32>> + Clone,
        pixels: u64,
        out: Rows<'_>,
    ) -> Result<(), Fault> {
        let scale = self.scale(pixels, |survey| {
            _ = values.clone().try_for_each(|row| survey(&row));
            Ok(())
        })?;
        let mut bytes = Vec::new();
        for row in values {
            bytes.resize(row.len(), 0);
            scale.apply(&row, &mut bytes);
            out(&bytes);
        }
        Ok(())
    }

    /// Finds black and white. If they depend on the samples, `read` is asked for the picture's rows.
    pub(super) fn scale(
        self,
        pixels: u64,
        read: impl FnOnce(Survey<'_>) -> Result<(), Fault>,
    ) -> Result<Scale, Fault> {
        let mut census = Census::default();
        if self.range.is_none() || self.channels.has_alpha() {
            read(&mut |row| {
                census.add(row, self.channels);
                let is_settled = self.range.is_none() && self.is_full_range(&census, pixels);
                if is_settled { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })?;
        }
        let colour = match self.range {
            Some([black, white]) => Ramp::rounding(black as f32, white as f32),
            None if self.is_full_range(&census, pixels) => Ramp::HIGH_BYTE,
            None => self.ramp(self.white(&census)?),
        };
        let alpha =
            if colour == Ramp::HIGH_BYTE { colour } else { self.ramp(self.opaque(&census)) };
        Ok(Scale { colour, alpha, channels: self.channels })
    }

    fn is_u16(self) -> bool {
        self.number == Number::Unsigned && self.bits == 16
    }

    /// Whether white is 65,535, whatever samples are still to come.
    fn is_full_range(self, census: &Census, pixels: u64) -> bool {
        match self.channels.colours() {
            _ if !self.is_u16() => false,
            1 => census.past_an_eighth > pixels.div_ceil(100),
            // Pillow keeps the high byte of colour, and so do we, unless that leaves nothing.
            _ => census.past_255 > 0,
        }
    }

    fn white(self, census: &Census) -> Result<f32, Fault> {
        // The second bound keeps a small object on an empty ground from passing for outliers.
        let few = census.finite.div_ceil(100).min(census.not_zero / 4);
        let holds = |past: u64| census.negative + past <= few;
        if self.number == Number::Float && holds(census.past_1) {
            return Ok(1.0);
        }
        let found = if self.number == Number::Float && holds(census.from_2) {
            "go past 1 but stay under 2"
        } else if holds(census.past_255) {
            return Ok(255.0);
        } else if !holds(census.past_65535) {
            if census.negative > census.past_65535 { "go below 0" } else { "go past 65535" }
        } else if census.past_an_eighth <= few {
            "go past 255 but stay under an eighth of 65535"
        } else {
            return Ok(65535.0);
        };
        let why = format!(
            "its {}-bit samples {found}, and nothing in the file says which is white; \
             set sample_range to [black, white] in the recipe, such as [0, 4095]",
            self.bits
        );
        Err(Fault::new(Stage::Decode, why).of(Kind::Mismatch))
    }

    /// Alpha has a range of its own, and no outliers.
    fn opaque(self, census: &Census) -> f32 {
        let (least, greatest) = match self.number {
            Number::Float => (1.0, 65535.0),
            Number::Signed => (255.0, (u64::MAX >> (65 - self.bits)) as f32),
            Number::Unsigned => (255.0, (u64::MAX >> (64 - self.bits)) as f32),
        };
        let holds = |&top: &f32| census.greatest_alpha <= top + OVERSHOOT;
        [least, 255.0, 65535.0].into_iter().find(holds).unwrap_or(greatest).min(greatest)
    }

    fn ramp(self, white: f32) -> Ramp {
        match white {
            255.0 => Ramp::UNCHANGED,
            65535.0 if self.is_u16() => Ramp::HIGH_BYTE,
            _ => Ramp::rounding(0.0, white),
        }
    }
}

/// How many colour samples lie where. Counts, unlike extremes, shrug off a hot pixel anywhere.
#[derive(Default)]
struct Census {
    finite: u64,
    not_zero: u64,
    negative: u64,
    past_1: u64,
    from_2: u64,
    past_255: u64,
    past_an_eighth: u64,
    past_65535: u64,
    greatest_alpha: f32,
}

impl Census {
    fn add(&mut self, row: &[f32], channels: Channels) {
        if !channels.has_alpha() {
            return self.add_colours(row);
        }
        for pixel in row.chunks_exact(channels.count()) {
            let (colours, alpha) = pixel.split_at(channels.colours());
            self.add_colours(colours);
            self.greatest_alpha = self.greatest_alpha.max(alpha[0]);
        }
    }

    fn add_colours(&mut self, samples: &[f32]) {
        // Narrow sums without branches, so that the loop is vectorized.
        let mut sums = [0_u32; 8];
        for &sample in samples {
            let is_finite = sample.is_finite();
            let sample = if is_finite { sample } else { 0.0 };
            sums[0] += u32::from(is_finite);
            sums[1] += u32::from(sample != 0.0);
            sums[2] += u32::from(sample < -OVERSHOOT);
            sums[3] += u32::from(sample > 1.0 + OVERSHOOT);
            sums[4] += u32::from(sample > 255.0 + OVERSHOOT);
            sums[5] += u32::from(sample > 65535.0 / 8.0);
            sums[6] += u32::from(sample > 65535.0 + OVERSHOOT);
            sums[7] += u32::from(sample >= 2.0);
        }
        let counts = [
            &mut self.finite,
            &mut self.not_zero,
            &mut self.negative,
            &mut self.past_1,
            &mut self.past_255,
            &mut self.past_an_eighth,
            &mut self.past_65535,
            &mut self.from_2,
        ];
        counts.into_iter().zip(sums).for_each(|(count, sum)| *count += u64::from(sum));
    }
}

/// A line from samples to bytes. What lies past its ends is clipped, and NaN is 0.
#[derive(Clone, Copy, PartialEq)]
struct Ramp {
    black: f32,
    gain: f32,
    bias: f32,
}

impl Ramp {
    // These two round down, as Pillow does.
    const UNCHANGED: Self = Self { black: 0.0, gain: 1.0, bias: 0.0 };
    const HIGH_BYTE: Self = Self { black: 0.0, gain: 1.0 / 256.0, bias: 0.0 };

    fn rounding(black: f32, white: f32) -> Self {
        Self { black, gain: 255.0 / (white - black), bias: 0.5 }
    }

    fn byte(self, sample: f32) -> u8 {
        ((sample - self.black) * self.gain + self.bias) as u8
    }
}

/// One picture's way from samples to bytes.
pub(super) struct Scale {
    colour: Ramp,
    alpha: Ramp,
    channels: Channels,
}

impl Scale {
    /// Whether every sample keeps the higher of its two bytes, which a decoder can do faster.
    pub(super) fn is_high_byte(&self) -> bool {
        self.colour == Ramp::HIGH_BYTE
    }

    pub(super) fn apply(&self, samples: &[f32], out: &mut [u8]) {
        out.iter_mut().zip(samples).for_each(|(out, &sample)| *out = self.colour.byte(sample));
        if self.channels.has_alpha() {
            let pairs = out.iter_mut().zip(samples).skip(self.channels.colours());
            pairs
                .step_by(self.channels.count())
                .for_each(|(out, &sample)| *out = self.alpha.byte(sample));
        }
    }
}
