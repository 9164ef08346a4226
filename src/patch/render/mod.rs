//! Carries out a plan's views: the first resizes on rows as they are decoded, and the rest in memory.

mod floats;
mod share;
mod window;

use std::ops::Range;

use self::share::share;
use self::window::Window;
use super::color::{self, Converter};
use super::decode::{Area, Channels, Line, Order, Pass, ycbcr_to_rgb};
use super::fast::{is_oversampled, may_resize_apart};
use super::paint::{self, paint};
use super::plan::{Plan, Resize, Work};
use super::plane::{Plane, Row, row_of};
use super::resize::{self, Layout, Resizer};
use crate::{Alpha, Fault, Kind, Margins, Picture, RecipeRules, Stage};

/// Buffers that a worker keeps between pictures.
#[derive(Default)]
pub(super) struct Scratch {
    /// One for each resize that runs at a time.
    resize: Vec<resize::Scratch>,
    /// Likewise, where chroma is resized apart, and a row for joining it to its luma.
    chroma: Vec<resize::Scratch>,
    luma: Plane,
    /// The row that several resizes read.
    shared: [Plane; 3],
    paint: paint::Scratch,
}

impl Scratch {
    pub(super) fn trim(&mut self) {
        self.resize.iter_mut().chain(&mut self.chroma).for_each(resize::Scratch::trim);
        self.paint.trim();
    }
}

/// A resize's pixels, unless rows were missing.
type Resized = Option<Vec<u8>>;

pub(super) struct Renderer<'a> {
    pub(super) rules: &'a RecipeRules,
    pub(super) fast: bool,
    /// Room to leave after each picture, so that the first view takes the others without moving.
    pub(super) spare: usize,
    /// The profile that a second thread helps with, if one does.
    pub(super) shared: Option<color::Matrix>,
    pub(super) scratch: &'a mut Scratch,
}

impl Renderer<'_> {
    /// The least that a decoder must give for `resizes`.
    pub(super) fn order(&self, resizes: &[&Resize], converter: &Converter<'_>) -> Order {
        let may_shrink =
            |&shrink: &u64| self.fast && resizes.iter().all(|first| is_oversampled(first, shrink));
        let shrink = [8, 4, 2].into_iter().find(may_shrink).unwrap_or(1) as usize;
        let apart = self.fast
            && shrink == 1
            && converter.waits()
            && resizes.iter().all(|first| may_resize_apart(first));
        let mut read = area(resizes, shrink);
        if apart {
            let Area { columns, rows } = area(resizes, 2);
            let doubled = |range: Range<usize>| 2 * range.start..2 * range.end;
            read = read.union(Area { columns: doubled(columns), rows: doubled(rows) });
        }
        Order { shrink, area: read, apart, helped: false }
    }

    /// Runs `resizes` side by side, on a picture that `pass` gives as `order` says.
    pub(super) fn decode(
        &mut self,
        pass: Pass<'_>,
        order: &Order,
        resizes: &[&Resize],
        converter: &mut Converter<'_>,
    ) -> Result<Vec<Picture>, Fault> {
        let results = match order.apart {
            true => self.resize_apart(pass, resizes, converter)?,
            false => self.resize_together(pass, order.shrink, resizes, converter)?,
        };
        let picture = |(pixels, resize): (Resized, &&Resize)| {
            Some(Picture { size: resize.crop.size(), pixels: pixels? })
        };
        results.into_iter().zip(resizes).map(picture).collect::<Option<_>>().ok_or_else(|| {
            Fault::new(Stage::Decode, "the picture ends before its last row").of(Kind::CutShort)
        })
    }

    /// Converts each line, and then resizes it.
    fn resize_together(
        &mut self,
        pass: Pass<'_>,
        shrink: usize,
        resizes: &[&Resize],
        converter: &mut Converter<'_>,
    ) -> Result<Vec<Resized>, Fault> {
        let channels = if converter.is_grey() { 1 } else { 3 };
        let mut resizers = resizers(resizes, shrink, self.fast, channels, &mut self.scratch.resize);
        let window = Window::new(&area(resizes, shrink), Layout::new(resizes[0], shrink).width());
        let shared = match &self.shared {
            Some(matrix) if cfg!(not(target_family = "wasm")) => {
                share(pass, &window, converter, matrix, &mut resizers)
            }
            _ => Err(pass),
        };
        let mut y = 0;
        let planes = &mut self.scratch.shared;
        planes.iter_mut().for_each(|plane| plane.reshape(window.width, 1));
        let lines = &mut |mut line: Line<'_>| {
            let is_wanted = window.area.rows.contains(&y);
            if let [only] = &mut resizers[..] {
                if let Some(row) = only.row().filter(|_| is_wanted) {
                    window.convert(&mut line, row, converter);
                }
                only.push();
            } else {
                if is_wanted {
                    window.convert(&mut line, row_of(planes, 0), converter);
                }
                let row = planes.each_ref().map(|plane| plane.row(0));
                resizers.iter_mut().for_each(|resizer| resizer.push_planes(&row));
            }
            y += 1;
        };
        shared.unwrap_or_else(|pass| pass(lines))?;
        let recolor = |row: Row<'_>, width| converter.after_resize(row, width);
        Ok(resizers.into_iter().map(|resizer| resizer.finish(self.spare, recolor)).collect())
    }

    /// Resizes luma and halved chroma, each from its own size, and then makes them RGB.
    fn resize_apart(
        &mut self,
        pass: Pass<'_>,
        resizes: &[&Resize],
        converter: &Converter<'_>,
    ) -> Result<Vec<Resized>, Fault> {
        let Scratch { resize, chroma, luma, .. } = &mut *self.scratch;
        let mut lumas = resizers(resizes, 1, self.fast, 1, resize);
        let mut chromas = resizers(resizes, 2, self.fast, 2, chroma);
        pass(&mut |line| {
            let Line::Apart(planes) = line else { unreachable!("the pass follows its order") };
            let resizers = if planes.len() == 1 { &mut lumas } else { &mut chromas };
            resizers.iter_mut().for_each(|resizer| resizer.push_planes(planes));
        })?;
        let join = |(resizer, chroma): (Resizer, Resizer)| {
            let mut chroma_rows = chroma.results()?;
            resizer.in_color().finish(self.spare, |mut row, width| {
                luma.reshape(width, 1);
                luma.row_mut(0)[..width].copy_from_slice(&row[0][..width]);
                let chroma = chroma_rows.next().expect("both were resized alike");
                let rgb = row.each_mut().map(|samples| &mut **samples);
                ycbcr_to_rgb(luma.row(0), chroma, width, rgb);
                converter.after_resize(row, width);
            })
        };
        Ok(lumas.into_iter().zip(chromas).map(join).collect())
    }

    /// [`decode`](Self::decode), for a picture in memory.
    pub(super) fn resize(&mut self, picture: &Picture, resizes: &[&Resize]) -> Vec<Picture> {
        let color = &mut color::Scratch::default();
        let converter = &mut Converter::new(Channels::Rgb, Alpha::Drop, None, false, color);
        let pass: Pass = Box::new(|line| {
            picture.rows().for_each(|row| line(Line::Interleaved(row)));
            Ok(())
        });
        self.decode(pass, &Order::whole(1), resizes, converter).expect("no row is missing")
    }

    /// Takes each view from its first resize to its end, and gives an item's bytes.
    pub(super) fn finish(&mut self, plan: &Plan, firsts: Vec<Picture>) -> Vec<u8> {
        let (mut firsts, mut canvas) = (firsts.into_iter(), None::<Picture>);
        for view in &plan.views {
            let mut picture = view.first.as_ref().and_then(|_| firsts.next());
            for work in &view.works {
                picture = Some(self.work(work, picture, canvas.as_ref()));
            }
            match (&mut canvas, picture) {
                (Some(canvas), Some(other)) => canvas.pixels.extend(other.pixels),
                (_, picture) => canvas = picture,
            }
        }
        canvas.expect("a plan has a view").pixels
    }

    /// Does `work` on a view's `own` picture or, before it has one, on the `canvas`.
    pub(super) fn work(
        &mut self,
        work: &Work,
        own: Option<Picture>,
        canvas: Option<&Picture>,
    ) -> Picture {
        let from = own.as_ref().or(canvas).expect("the canvas comes first");
        match work {
            Work::Resize(resize) => self.resize(from, &[resize]).remove(0),
            Work::Fill(margins) => self.filled(from, *margins),
            Work::Points(plan, points) => resize::points::resize(from, plan, *points),
            Work::Floats(resize) => floats::resize(self.rules, from, resize),
            Work::Paint(steps) => {
                let mut picture = own.expect("only a view that has its own picture is painted");
                paint(self.rules, &mut picture, steps, &mut self.scratch.paint);
                picture
            }
        }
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
}

/// The pixels that `resizes` depend on, in a picture that is decoded at `1 / shrink` of its size.
fn area(resizes: &[&Resize], shrink: usize) -> Area {
    let areas = resizes.iter().map(|resize| Layout::new(resize, shrink).area());
    areas.reduce(Area::union).expect("a plan has a resize")
}

fn resizers<'a>(
    resizes: &[&Resize],
    shrink: usize,
    fast: bool,
    channels: usize,
    scratch: &'a mut Vec<resize::Scratch>,
) -> Vec<Resizer<'a>> {
    scratch.resize_with(scratch.len().max(resizes.len()), Default::default);
    let start = |(resize, scratch): (&&Resize, _)| {
        let layout = Layout::new(resize, shrink);
        Resizer::new(if fast { layout.roughly() } else { layout }, channels, scratch)
    };
    resizes.iter().zip(scratch).map(start).collect()
}
