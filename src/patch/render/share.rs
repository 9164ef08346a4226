//! One picture on two threads, where its colour profile is most of the work. The first decodes and a
//! second resizes, and whichever has the time converts each band of rows between them.

use std::ops::Range;
use std::{mem, thread};

use super::window::Window;
use crate::Fault;
use crate::patch::color::{Converter, Matrix};
use crate::patch::conveyor::conveyor;
use crate::patch::decode::{Line, Pass};
use crate::patch::plane::{Plane, row_of};
use crate::patch::resize::Resizer;

const BAND_ROWS: usize = 8;
/// With this many bands waiting, the second thread is behind.
const AHEAD: usize = 3;

#[derive(Default)]
struct Band {
    planes: [Plane; 3],
    /// Whether each row is yet to be converted.
    waiting: Vec<bool>,
}

impl Band {
    fn convert(&mut self, matrix: &Matrix, columns: &Range<usize>) {
        for (y, waiting) in self.waiting.iter_mut().enumerate() {
            if mem::take(waiting) {
                let row = row_of(&mut self.planes, y).map(|row| &mut row[columns.start..]);
                matrix.apply(row, columns.len());
            }
        }
    }
}

/// Gives the pass back if no thread can be had. `matrix` is all that `converter` does to a planar line.
pub(super) fn share<'a>(
    pass: Pass<'a>,
    window: &Window,
    converter: &mut Converter<'_>,
    matrix: &Matrix,
    resizers: &mut [Resizer<'_>],
) -> Result<Result<(), Fault>, Pass<'a>> {
    let convert = |band: &mut Band| band.convert(matrix, &window.area.columns);
    let resize = |band: &mut Band| {
        convert(band);
        for y in 0..band.waiting.len() {
            let row = band.planes.each_ref().map(|plane| plane.row(y));
            resizers.iter_mut().for_each(|resizer| resizer.push_planes(&row));
        }
        band.waiting.clear();
    };
    thread::scope(|scope| {
        let (feed, drain) = conveyor(AHEAD);
        if thread::Builder::new().spawn_scoped(scope, || drain.run(resize)).is_err() {
            return Err(pass);
        }
        let (mut band, mut y) = (Band::default(), 0);
        let passed = pass(&mut |mut line| {
            if band.waiting.is_empty() {
                band.planes.iter_mut().for_each(|plane| plane.reshape(window.width, BAND_ROWS));
            }
            let row = row_of(&mut band.planes, band.waiting.len());
            let is_wanted = window.area.rows.contains(&y);
            match &mut line {
                _ if !is_wanted => {}
                Line::Planar(write) => write(row),
                line => window.convert(line, row, converter),
            }
            band.waiting.push(is_wanted && matches!(line, Line::Planar(_)));
            if band.waiting.len() == BAND_ROWS {
                feed.send(&mut band, convert);
            }
            y += 1;
        });
        feed.send(&mut band, convert);
        Ok(passed)
    })
}
