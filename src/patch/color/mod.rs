//! Decoded rows to opaque sRGB, one row per channel: the profile first, then alpha.
//! Reading a profile is left to `profile`.

mod blend;
mod matrix;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod wide_gamut;

use std::sync::Arc;

use matrix::Unchanged;

use super::Alpha;
use super::decode::Channels;
pub(crate) use super::decode::planar::interleave;
use super::decode::planar::split;
use super::plane::{Plane, Row};
use super::profile::Transform;

/// Buffers that a worker keeps between pictures.
#[derive(Default)]
pub(crate) struct Scratch {
    black: Plane,
    alpha: Plane,
    opaque: Vec<u8>,
    rgb: Vec<u8>,
}

/// A matrix profile that any thread can apply.
pub(crate) struct Matrix(Arc<Transform>);

impl Matrix {
    pub fn apply(&self, row: Row<'_>, width: usize) {
        if let Transform::Shaper(shaper) = &*self.0 {
            matrix::convert(shaper, None, row, width);
        }
    }
}

/// One picture's conversion.
pub(crate) struct Converter<'a> {
    channels: Channels,
    alpha: Alpha,
    transform: Option<Arc<Transform>>,
    unchanged: Option<Unchanged>,
    /// The matrix profile waits for [`after_resize`](Self::after_resize).
    deferred: bool,
    scratch: &'a mut Scratch,
}

impl<'a> Converter<'a> {
    /// With `defer`, a matrix profile is applied to the resized picture, unless alpha has to come after it.
    pub fn new(
        channels: Channels,
        alpha: Alpha,
        transform: Option<Arc<Transform>>,
        defer: bool,
        scratch: &'a mut Scratch,
    ) -> Self {
        let unchanged = match transform.as_deref() {
            Some(Transform::Shaper(shaper)) => Unchanged::of(shaper),
            _ => None,
        };
        Self {
            channels,
            alpha,
            transform,
            unchanged,
            deferred: defer && !channels.has_alpha(),
            scratch,
        }
    }

    /// Whether the result is grey, and so is written to the first row alone.
    pub fn is_grey(&self) -> bool {
        matches!(self.channels, Channels::Grey | Channels::GreyAlpha) && self.transform.is_none()
    }

    /// The profile, if it is a matrix that changes most pixels before they are resized. It is then all
    /// that [`convert_split`](Self::convert_split) does.
    pub fn costly_matrix(&self) -> Option<Matrix> {
        // There it takes less time than a JPEG's coded data.
        #[cfg(target_arch = "x86_64")]
        if super::simd::avx512().is_some() {
            return None;
        }
        let is_costly =
            !self.deferred && self.unchanged.is_none() && self.channels == Channels::Rgb;
        self.transform
            .clone()
            .filter(|it| is_costly && matches!(**it, Transform::Shaper(_)))
            .map(Matrix)
    }

    /// Whether nothing is done to a row before it is resized.
    pub fn waits(&self) -> bool {
        match self.transform.as_deref() {
            Some(Transform::Shaper(_)) => self.deferred,
            other => other.is_none(),
        }
    }

    /// Converts, in place, a row that comes as red, green and blue, or as grey in its first channel.
    pub fn convert_split(&mut self, mut row: Row<'_>, width: usize) {
        if let Some(Transform::General(general)) = self.transform.as_deref() {
            let Scratch { opaque, rgb, .. } = self.scratch;
            opaque.clear();
            if self.channels == Channels::Grey {
                opaque.extend_from_slice(&row[0][..width]);
            } else {
                interleave(row.each_ref().map(|samples| &**samples), width, opaque);
            }
            rgb.resize(3 * width, 0);
            general.to_rgb(opaque, rgb);
            split::<3>(rgb, &mut row);
        }
        self.before_resize(row, width);
    }

    fn before_resize(&self, row: Row<'_>, width: usize) {
        if !self.deferred {
            self.apply_matrix(row, width);
        }
    }

    pub fn after_resize(&self, row: Row<'_>, width: usize) {
        if self.deferred {
            self.apply_matrix(row, width);
        }
    }

    fn apply_matrix(&self, row: Row<'_>, width: usize) {
        if let Some(Transform::Shaper(shaper)) = self.transform.as_deref() {
            matrix::convert(shaper, self.unchanged, row, width);
        }
    }

    /// Converts a row of interleaved pixels.
    pub fn convert(&mut self, pixels: &[u8], row: Row<'_>) {
        let (count, width) = (self.channels.count(), pixels.len() / self.channels.count());
        let Scratch { black, alpha, opaque, rgb } = self.scratch;
        black.reshape(width, 1);
        alpha.reshape(width, 1);
        let ([r, g, b], black, alpha) = (row, black.row_mut(0), alpha.row_mut(0));
        match self.channels {
            Channels::Grey => r[..width].copy_from_slice(pixels),
            Channels::GreyAlpha => split::<2>(pixels, &mut [r, alpha]),
            Channels::Rgb => split::<3>(pixels, &mut [r, g, b]),
            Channels::Rgba => split::<4>(pixels, &mut [r, g, b, alpha]),
            Channels::Cmyk => split::<4>(pixels, &mut [r, g, b, black]),
            Channels::CmykAlpha => split::<5>(pixels, &mut [r, g, b, black, alpha]),
        }

        if let Some(Transform::General(general)) = self.transform.as_deref() {
            let colour = if self.channels.has_alpha() {
                opaque.clear();
                opaque.extend(pixels.chunks_exact(count).flat_map(|pixel| &pixel[..count - 1]));
                opaque
            } else {
                pixels
            };
            rgb.resize(3 * width, 0);
            general.to_rgb(colour, rgb);
            split::<3>(rgb, &mut [r, g, b]);
        } else if matches!(self.channels, Channels::Cmyk | Channels::CmykAlpha) {
            [&mut *r, g, b]
                .into_iter()
                .for_each(|ink| blend::multiply(ink, black, width, blend::INK));
        }
        self.before_resize([r, g, b], width);

        let background = match self.alpha {
            Alpha::Black if self.channels.has_alpha() => blend::ONTO_BLACK,
            Alpha::White if self.channels.has_alpha() => blend::ONTO_WHITE,
            _ => return,
        };
        for samples in [r, g, b].into_iter().take(if self.is_grey() { 1 } else { 3 }) {
            blend::multiply(samples, self.scratch.alpha.row(0), width, background);
        }
    }
}
