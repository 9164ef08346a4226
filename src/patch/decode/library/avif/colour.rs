//! Luma and chroma to RGB (ITU-T H.273), with chroma interpolated as libavif does it.

use oxideav_heif::rgb::matrix_kr_kb;

use super::planes::{FORMAT, Plane, Planes};
use crate::Fault;
use crate::patch::decode::fault::unsupported;
use crate::patch::decode::header::Channels;

enum Matrix {
    /// The planes are green, blue and red.
    Identity,
    YCgCo,
    /// The shares of red and of blue in luma.
    Weights(f32, f32),
}

/// The sample that is 0, and the distance from it to 1.
#[derive(Clone, Copy)]
struct Span(f32, f32);

impl Span {
    fn luma(bits: usize, is_full: bool) -> Self {
        let step = (1 << (bits - 8)) as f32;
        if is_full { Self(0.0, 256.0 * step - 1.0) } else { Self(16.0 * step, 219.0 * step) }
    }

    fn chroma(bits: usize, is_full: bool) -> Self {
        let step = (1 << (bits - 8)) as f32;
        Self(128.0 * step, if is_full { 256.0 * step - 1.0 } else { 224.0 * step })
    }

    fn unit(self, sample: f32) -> f32 {
        (sample - self.0) / self.1
    }
}

pub(super) struct Conversion {
    matrix: Matrix,
    luma: Span,
    chroma: Span,
    /// The recipe's black and white, as parts of the whole range.
    shown: Span,
    premultiplied: bool,
}

impl Conversion {
    /// `signal` is the container's matrix code and range, which override the stream's.
    pub(super) fn new(
        colour: &Planes,
        signal: Option<(u16, bool)>,
        range: Option<[f64; 2]>,
        premultiplied: bool,
    ) -> Result<Self, Fault> {
        let (code, is_full) = signal.unwrap_or(colour.signal);
        let matrix = match (code, matrix_kr_kb(code)) {
            _ if colour.planes.len() == 1 => Matrix::Identity,
            (0, _) => Matrix::Identity,
            (8, _) => Matrix::YCgCo,
            (_, Some((red, blue))) => Matrix::Weights(red as f32, blue as f32),
            _ => return Err(unsupported(FORMAT, format!("colour matrix {code}"))),
        };
        let luma = Span::luma(colour.bits, is_full);
        let chroma = if matches!(matrix, Matrix::Identity) {
            luma
        } else {
            Span::chroma(colour.bits, is_full)
        };
        let top = f64::from((1 << colour.bits) - 1);
        let [black, white] = range
            .filter(|_| colour.bits > 8)
            .map_or([0.0, 1.0], |ends| ends.map(|end| (end / top) as f32));
        Ok(Self { matrix, luma, chroma, shown: Span(black, white - black), premultiplied })
    }

    pub(super) fn row(
        &self,
        colour: &Planes,
        alpha: Option<&Planes>,
        y: usize,
        channels: Channels,
        out: &mut [u8],
    ) {
        let byte = |unit: f32| (255.0 * unit + 0.5) as u8;
        let chroma =
            Vec::from_iter(colour.planes[1..].iter().map(|plane| widen(plane, colour.halved, y)));
        let alpha =
            alpha.map(|alpha| (Span::luma(alpha.bits, alpha.signal.1), alpha.planes[0].row(y)));
        let pixels = out.chunks_exact_mut(channels.count()).zip(colour.planes[0].row(y));
        for (x, (pixel, &luma)) in pixels.enumerate() {
            let luma = self.luma.unit(luma.into());
            let rgb = match &chroma[..] {
                [u, v] => self.rgb(luma, self.chroma.unit(u[x]), self.chroma.unit(v[x])),
                _ => [luma; 3],
            };
            let opacity = alpha.map_or(1.0, |(span, row)| span.unit(row[x].into()));
            let divisor = if self.premultiplied && opacity > 0.0 { opacity } else { 1.0 };
            let (colours, rest) = pixel.split_at_mut(channels.colours());
            colours
                .iter_mut()
                .zip(rgb)
                .for_each(|(out, unit)| *out = byte(self.shown.unit(unit / divisor)));
            rest.fill(byte(opacity));
        }
    }

    fn rgb(&self, y: f32, u: f32, v: f32) -> [f32; 3] {
        match self.matrix {
            Matrix::Identity => [v, y, u],
            Matrix::YCgCo => [y - u + v, y + u, y - u - v],
            Matrix::Weights(red, blue) => {
                let (r, b) = (y + 2.0 * (1.0 - red) * v, y + 2.0 * (1.0 - blue) * u);
                [r, (y - red * r - blue * b) / (1.0 - red - blue), b]
            }
        }
    }
}

/// A chroma plane's samples for row `y` of the picture: three parts of the nearest to one of the next.
fn widen(plane: &Plane, (across, down): (usize, usize), y: usize) -> Vec<f32> {
    let nearest = |at: usize, halved: usize, len: usize| {
        let near = at >> halved;
        (
            near,
            if at.is_multiple_of(2) {
                near.saturating_sub(halved)
            } else {
                (near + halved).min(len - 1)
            },
        )
    };
    let (near, far) = nearest(y, down, plane.height);
    let (near, far) = (plane.row(near), plane.row(far));
    let column = |x: usize| 3 * u32::from(near[x]) + u32::from(far[x]);
    let sample = |x| {
        let (near, far) = nearest(x, across, plane.width);
        (3 * column(near) + column(far)) as f32 / 16.0
    };
    (0..plane.width << across).map(sample).collect()
}
