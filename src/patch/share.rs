//! One picture on two threads, where its colour profile is most of the work. The first decodes and a
//! second resizes, and whichever has the time converts each band of rows between them.

use std::ops::Range;
use std::sync::mpsc::{TrySendError, sync_channel};
use std::{mem, thread};

use super::color::Matrix;
use super::decode::{Line, Pass};
use super::plane::{Plane, Row, row_of};
use super::resize::Resizer;
use crate::Fault;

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

/// Takes each line, and writes it if it is wanted. It says whether that row is left for the matrix.
pub(super) type Fill<'a> = &'a mut dyn FnMut(&mut Line<'_>, Row<'_>) -> bool;

/// Gives the pass back if no thread can be had. Rows are `width` wide, of which `columns` count.
pub(super) fn share<'a>(
    pass: Pass<'a>,
    fill: Fill<'_>,
    (matrix, columns, width): (&Matrix, &Range<usize>, usize),
    resizers: &mut [Resizer<'_>],
) -> Result<Result<(), Fault>, Pass<'a>> {
    thread::scope(|scope| {
        let ((full, bands), (back, spent)) = (sync_channel::<Band>(AHEAD), sync_channel(AHEAD + 2));
        let resize = move || {
            for mut band in bands {
                band.convert(matrix, columns);
                for y in 0..band.waiting.len() {
                    let row = band.planes.each_ref().map(|plane| plane.row(y));
                    resizers.iter_mut().for_each(|resizer| resizer.push_planes(&row));
                }
                band.waiting.clear();
                let _ = back.try_send(band);
            }
        };
        if thread::Builder::new().spawn_scoped(scope, resize).is_err() {
            return Err(pass);
        }
        // Sending fails only after a panic on the other thread, which the scope reports.
        let send = |band| {
            if let Err(TrySendError::Full(mut band)) = full.try_send(band) {
                band.convert(matrix, columns);
                let _ = full.send(band);
            }
        };
        let mut band = Band::default();
        let passed = pass(&mut |mut line| {
            let y = band.waiting.len();
            if y == 0 {
                band.planes.iter_mut().for_each(|plane| plane.reshape(width, BAND_ROWS));
            }
            band.waiting.push(fill(&mut line, row_of(&mut band.planes, y)));
            if y + 1 == BAND_ROWS {
                send(mem::replace(&mut band, spent.try_recv().unwrap_or_default()));
            }
        });
        send(band);
        Ok(passed)
    })
}
