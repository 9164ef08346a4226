//! Luma and chroma to RGB (ITU-T H.273), as libavif does it: in fixed point for most 8-bit pictures,
//! and otherwise in floats.

use oxideav_heif::rgb::matrix_kr_kb;

use super::planes::{FORMAT, Planes, nearest};
use super::short::{Short, straight};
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

pub(super) struct Conversion<'a> {
    colour: &'a Planes,
    alpha: Option<&'a Planes>,
    /// It takes the place of the floats.
    short: Option<Short>,
    matrix: Matrix,
    luma: Span,
    chroma: Span,
    /// The recipe's black and white, as parts of the whole range.
    shown: Span,
    premultiplied: Option<Premultiplied>,
    rgb: Vec<u8>,
}

/// Where a premultiplied colour is divided by its alpha.
#[derive(Clone, Copy, PartialEq)]
enum Premultiplied {
    Floats,
    Bytes,
}

impl<'a> Conversion<'a> {
    /// `signal` is the container's matrix code and range, which override the stream's.
    pub(super) fn new(
        (colour, alpha): (&'a Planes, Option<&'a Planes>),
        signal: Option<(u16, bool)>,
        range: Option<[f64; 2]>,
        premultiplied: bool,
    ) -> Result<Self, Fault> {
        let ((code, is_full), is_grey) =
            (signal.unwrap_or(colour.signal), colour.planes.len() == 1);
        let matrix = match (code, matrix_kr_kb(code)) {
            _ if is_grey => Matrix::Identity,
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

        // Pillow asks for grey with alpha as RGBA, and libyuv gives no plain grey.
        let is_short = colour.bits == 8 && (!is_grey || alpha.is_some());
        let code = if is_grey && code == 0 { 6 } else { code };
        let short = Short::new(code, is_full, colour.planes[0].width).filter(|_| is_short);
        let is_plain = colour.halved == (0, 0) && code != 8 && (code != 0 || is_full);
        let premultiplied =
            premultiplied.then_some(match short.is_some() || is_short && is_plain {
                true => Premultiplied::Bytes,
                false => Premultiplied::Floats,
            });
        let (shown, rgb) = (Span(black, white - black), Vec::new());
        Ok(Self { colour, alpha, short, matrix, luma, chroma, shown, premultiplied, rgb })
    }

    /// Row `y` in these channels, which may be written to `out`.
    pub(super) fn row<'r>(
        &'r mut self,
        y: usize,
        channels: Channels,
        out: &'r mut [u8],
    ) -> &'r [u8] {
        self.rgb.clear();
        match &mut self.short {
            Some(short) => short.row(self.colour, y, &mut self.rgb),
            None => self.in_floats(y),
        }
        if channels == Channels::Rgb {
            return &self.rgb;
        }
        let (opacity, is_divided) =
            (self.opacity(y), self.premultiplied == Some(Premultiplied::Bytes));
        let pixels = out.chunks_exact_mut(channels.count()).zip(self.rgb.as_chunks::<3>().0);
        for (x, (pixel, rgb)) in pixels.enumerate() {
            let (alpha, (colours, rest)) =
                (byte(opacity(x)), pixel.split_at_mut(channels.colours()));
            for (out, &sample) in colours.iter_mut().zip(rgb) {
                *out = if is_divided { straight(sample, alpha) } else { sample };
            }
            rest.fill(alpha);
        }
        out
    }

    /// That of each pixel in row `y`.
    fn opacity(&self, y: usize) -> impl Fn(usize) -> f32 + use<'a> {
        let row = self.alpha.map(|it| (Span::luma(it.bits, it.signal.1), it.planes[0].row(y)));
        move |x| row.map_or(1.0, |(span, row)| span.unit(row[x].into()))
    }

    fn in_floats(&mut self, y: usize) {
        let (Planes { planes, halved, .. }, opacity) = (self.colour, self.opacity(y));
        for (x, &luma) in planes[0].row(y).iter().enumerate() {
            let luma = self.luma.unit(luma.into());
            let rgb = match &planes[1..] {
                [u, v] => {
                    let [u, v] = [u, v].map(|plane| {
                        let [near, far] = nearest(y, halved.1, plane.height).map(|y| {
                            nearest(x, halved.0, plane.width)
                                .map(|x| self.chroma.unit(plane.row(y)[x].into()))
                        });
                        match halved {
                            (0, 0) => near[0],
                            _ => (9.0 * near[0] + 3.0 * near[1] + 3.0 * far[0] + far[1]) / 16.0,
                        }
                    });
                    self.matrix.rgb(luma, u, v)
                }
                _ => [luma; 3],
            };
            let rgb = match (self.premultiplied, opacity(x)) {
                (Some(Premultiplied::Floats), ..=0.0) => [0.0; 3],
                (Some(Premultiplied::Floats), opacity) => rgb.map(|unit| unit / opacity),
                _ => rgb,
            };
            self.rgb.extend(rgb.map(|unit| byte(self.shown.unit(unit))));
        }
    }
}

impl Matrix {
    fn rgb(&self, y: f32, u: f32, v: f32) -> [f32; 3] {
        match *self {
            Self::Identity => [v, y, u],
            Self::YCgCo => [y - u + v, y + u, y - u - v],
            Self::Weights(red, blue) => {
                let taken =
                    2.0 * (red * (1.0 - red) * v + blue * (1.0 - blue) * u) / (1.0 - red - blue);
                [y + 2.0 * (1.0 - red) * v, y - taken, y + 2.0 * (1.0 - blue) * u]
            }
        }
    }
}

fn byte(unit: f32) -> u8 {
    (255.0 * unit + 0.5) as u8
}
