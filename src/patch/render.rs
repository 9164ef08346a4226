//! Carries out a plan's views: the first resizes on rows as they are decoded, and the rest in memory.

use std::ops::Range;

use super::collate::levels;
use super::color::{self, Converter};
use super::decode::{Area, Channels, Line, Order, Pass, ycbcr_to_rgb};
use super::plan::{FloatResize, Plan, Resize, Step};
use super::plane::{Plane, Row};
use super::resize::{self, Layout, Resizer, floats};
use super::share::share;
use super::simd::{kernel, nearest_byte};
use crate::{Alpha, Fault, Floats, Kind, Margins, Picture, RecipeRules, Resampler, Stage};

/// Buffers that a worker keeps between pictures.
#[derive(Default)]
pub(super) struct Scratch {
    /// One for each resize that runs at a time: the canvas's and the thumbnail's.
    resize: [resize::Scratch; 2],
    /// Likewise, where chroma is resized apart, and a row for joining it to its luma.
    chroma: [resize::Scratch; 2],
    luma: Plane,
}

impl Scratch {
    pub(super) fn trim(&mut self) {
        self.resize.iter_mut().chain(&mut self.chroma).for_each(resize::Scratch::trim);
    }
}

pub(super) struct Renderer<'a> {
    pub(super) rules: &'a RecipeRules,
    pub(super) fast: bool,
    /// Room to leave after each picture, so that the canvas takes its thumbnail without moving.
    pub(super) spare: usize,
    /// The profile that a second thread helps with, if one does.
    pub(super) shared: Option<color::Matrix>,
    pub(super) scratch: &'a mut Scratch,
}

impl Renderer<'_> {
    /// Runs `resizes` side by side, on a picture that `pass` gives as `order` says.
    pub(super) fn decode(
        &mut self,
        pass: Pass<'_>,
        order: &Order,
        resizes: &[&Resize],
        converter: &mut Converter<'_>,
        grey: bool,
    ) -> Result<Vec<Picture>, Fault> {
        let start =
            |shrink, channels, scratch| resizers(resizes, shrink, self.fast, channels, scratch);
        let Scratch { resize, chroma, luma } = &mut *self.scratch;
        let channels = if converter.is_grey() || order.apart { 1 } else { 3 };
        let mut resizers = start(order.shrink, channels, &mut resize[..]);
        let mut chromas = start(2, 2, if order.apart { chroma } else { &mut [] });
        let width = Layout::new(resizes[0], order.shrink).width();
        let Area { columns, rows } = area(resizes, order.shrink).grown(0, width, usize::MAX / 2);
        let mut y = 0;
        let fill = &mut |line: &mut Line<'_>, row: Row<'_>| {
            y += 1;
            match line {
                _ if !rows.contains(&(y - 1)) => return false,
                Line::Planar(write) => write(row),
                _ => convert(line, row, (&columns, width), converter, grey),
            }
            matches!(line, Line::Planar(_))
        };
        let shared = match &self.shared {
            Some(matrix) if cfg!(not(target_family = "wasm")) => {
                share(pass, fill, (matrix, &columns, width), &mut resizers)
            }
            _ => Err(pass),
        };
        let lines = &mut |mut line: Line<'_>| {
            if let Line::Apart(planes) = line {
                let resizers = if planes.len() == 1 { &mut resizers } else { &mut chromas };
                return resizers.iter_mut().for_each(|resizer| resizer.push_planes(planes));
            }
            for resizer in &mut resizers {
                if let Some(row) = resizer.row().filter(|_| rows.contains(&y)) {
                    convert(&mut line, row, (&columns, width), converter, grey);
                }
                resizer.push();
            }
            y += 1;
        };
        shared.unwrap_or_else(|pass| pass(lines))?;
        let mut chromas = chromas.into_iter();
        let finish = |(resizer, resize): (Resizer, &&Resize)| {
            let Some(chroma) = chromas.next() else {
                let recolor = |row: Row<'_>, width| converter.after_resize(row, width);
                return Some(Picture {
                    size: resize.crop.size(),
                    pixels: resizer.finish(self.spare, recolor)?,
                });
            };
            let mut chroma_rows = chroma.results()?;
            let pixels = resizer.in_color().finish(self.spare, |mut row, width| {
                luma.reshape(width, 1);
                luma.row_mut(0)[..width].copy_from_slice(&row[0][..width]);
                let chroma = chroma_rows.next().expect("both were resized alike");
                ycbcr_to_rgb(
                    luma.row(0),
                    chroma,
                    width,
                    row.each_mut().map(|samples| &mut **samples),
                );
                converter.after_resize(row, width);
            })?;
            Some(Picture { size: resize.crop.size(), pixels })
        };
        resizers.into_iter().zip(resizes).map(finish).collect::<Option<_>>().ok_or_else(|| {
            Fault::new(Stage::Decode, "the picture ends before its last row").of(Kind::CutShort)
        })
    }

    /// The same on a picture in memory.
    pub(super) fn resize(&mut self, picture: &Picture, resizes: &[&Resize]) -> Vec<Picture> {
        let color = &mut color::Scratch::default();
        let converter = &mut Converter::new(Channels::Rgb, Alpha::Drop, None, false, color);
        let pass: Pass = Box::new(|line| {
            picture.rows().for_each(|row| line(Line::Interleaved(row)));
            Ok(())
        });
        self.decode(pass, &Order::whole(1), resizes, converter, false).expect("no row is missing")
    }

    /// Takes each view from its first resize to its end, and gives an item's bytes.
    pub(super) fn finish(&mut self, plan: &Plan, firsts: Vec<Picture>) -> Vec<u8> {
        let (mut firsts, mut canvas) = (firsts.into_iter(), None::<Picture>);
        for view in &plan.views {
            let mut picture = view.first.as_ref().and_then(|_| firsts.next());
            for step in &view.steps {
                let from = picture.as_ref().or(canvas.as_ref()).expect("the canvas comes first");
                picture = match step {
                    Step::Resize(resize) => self.resize(from, &[resize]).pop(),
                    Step::Fill(margins) => Some(self.filled(from, *margins)),
                    Step::Floats(resize) => Some(self.resize_floats(from, resize)),
                };
            }
            match (&mut canvas, picture) {
                (Some(canvas), Some(thumbnail)) => canvas.pixels.extend(thumbnail.pixels),
                (_, picture) => canvas = picture,
            }
        }
        canvas.expect("a plan has a view").pixels
    }

    fn filled(&self, picture: &Picture, margins: Margins) -> Picture {
        let size = margins.grow(picture.size);
        let blank = self.rules.fill.repeat(size.width as usize);
        let mut pixels = Vec::with_capacity(blank.len() * size.height as usize + self.spare);
        (0..margins.top).for_each(|_| pixels.extend_from_slice(&blank));
        for row in picture.rows() {
            let [left, right] = [margins.left, margins.right].map(|n| &blank[..3 * n as usize]);
            [left, row, right].iter().for_each(|part| pixels.extend_from_slice(part));
        }
        (0..margins.bottom).for_each(|_| pixels.extend_from_slice(&blank));
        Picture { size, pixels }
    }

    /// Gives the nearest 8-bit picture, with the tensor's own elements after its last row.
    fn resize_floats(&self, from: &Picture, plan: &FloatResize) -> Picture {
        let (size, dtype) = (plan.crop.size(), self.rules.dtype);
        let (mut centre, mut lines) = (127.5, levels::lines(self.rules));
        if plan.manner == Some(Floats::Standardized) {
            let deviation;
            (centre, deviation) = statistics(&from.pixels, self.rules.resampler);
            lines = [[-f64::from(centre) / deviation, 1.0 / deviation]; 3];
        }
        // One value for each sample of a row keeps the loop free of channels.
        let each = |value: &dyn Fn([f64; 2]) -> f64| {
            lines.map(|line| value(line) as f32).repeat(size.width as usize)
        };
        let (starts, slopes) = (each(&|[at, by]| at + by * f64::from(centre)), each(&|[_, by]| by));

        let (samples, mut at) = (3 * size.area() as usize, 0);
        let mut pixels = Vec::with_capacity(samples * (1 + dtype.size()));
        pixels.resize(samples, 0);
        floats::resize(&from.pixels, from.size, plan, centre, &mut |row| {
            normalise(row, centre, &starts, &slopes, &mut pixels[at..]);
            levels::append(row, dtype, &mut pixels);
            at += row.len();
        });
        Picture { size, pixels }
    }
}

/// The pixels that `resizes` depend on, in a picture that is decoded at `1 / shrink` of its size.
pub(super) fn area(resizes: &[&Resize], shrink: usize) -> Area {
    let areas = resizes.iter().map(|resize| Layout::new(resize, shrink).area());
    areas.reduce(Area::union).expect("a plan has a resize")
}

/// One for each resize that has a scratch.
fn resizers<'a>(
    resizes: &[&Resize],
    shrink: usize,
    fast: bool,
    channels: usize,
    scratch: &'a mut [resize::Scratch],
) -> Vec<Resizer<'a>> {
    let start = |(resize, scratch): (&&Resize, _)| {
        let layout = Layout::new(resize, shrink);
        Resizer::new(if fast { layout.roughly() } else { layout }, channels, scratch)
    };
    resizes.iter().zip(scratch).map(start).collect()
}

/// Writes these `columns` of a line that is `width` wide.
fn convert(
    line: &mut Line<'_>,
    mut row: Row<'_>,
    (columns, width): (&Range<usize>, usize),
    converter: &mut Converter<'_>,
    grey: bool,
) {
    if let Line::Planar(write) = line {
        write(row.each_mut().map(|samples| &mut **samples));
    }
    let row = row.map(|samples| &mut samples[columns.start..]);
    match line {
        Line::Interleaved(pixels) => {
            let channels = pixels.len() / width;
            converter.convert(&pixels[columns.start * channels..columns.end * channels], row);
        }
        _ => converter.convert_split(row, grey, columns.len()),
    }
}

/// The mean of all samples, and their deviation, which is kept from 0.
fn statistics(samples: &[u8], resampler: Resampler) -> (f32, f64) {
    let (sum, squares) = sums(samples);
    let count = samples.len() as u128;
    // torch divides by one less than the count, and NumPy does not.
    let divisor = count * (count - u128::from(resampler == Resampler::Torchvision));
    let variance = (count * u128::from(squares) - u128::from(sum).pow(2)) as f64 / divisor as f64;
    ((sum as f64 / count as f64) as f32, variance.max(1.0 / count as f64).sqrt())
}

kernel! {
    fn sums(_s: S, samples: &[u8]) -> (u64, u64) {
        let mut totals = (0, 0);
        // The squares of this many fit 32 bits.
        for chunk in samples.chunks(1 << 16) {
            let (mut sum, mut squares) = (0_u32, 0_u32);
            for &sample in chunk {
                sum = sum.wrapping_add(sample.into());
                squares = squares.wrapping_add(u32::from(sample) * u32::from(sample));
            }
            totals = (totals.0 + u64::from(sum), totals.1 + u64::from(squares));
        }
        totals
    }
}

kernel! {
    /// Writes the byte nearest to each sample, and then puts the sample on its line.
    fn normalise(_s: S, row: &mut [f32], centre: f32, starts: &[f32], slopes: &[f32], bytes: &mut [u8]) {
        for (((sample, byte), start), slope) in row.iter_mut().zip(bytes).zip(starts).zip(slopes) {
            *byte = nearest_byte((*sample + centre).clamp(0.0, 255.0));
            *sample = *sample * slope + start;
        }
    }
}
