//! An object's pixels, from COCO's polygons and run lengths. They are those that pycocotools gives.

use serde::{Deserialize, Serialize};

use super::mask::Plane;
use super::mismatch;
use crate::{Fault, Size, Stage};

/// COCO walks a polygon's edges on a grid that is so many times finer than the pixels.
const FINE: i64 = 5;
/// The longest way around one polygon, in pixels.
const MAX_PERIMETER: f64 = 4e6;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Outline {
    /// Each is x, y, x, y and so on. The object is wherever one of them is.
    Polygons(Vec<Vec<f64>>),
    /// How many pixels are outside and inside in turn, column by column.
    Runs { width: u32, height: u32, counts: Vec<u32> },
}

impl Outline {
    /// Gives its pixels this `number`. A polygon's 1 is `unit` pixels, across and down.
    pub(super) fn draw(&self, unit: [f64; 2], number: i32, plane: &mut Plane) -> Result<(), Fault> {
        let size = plane.size;
        match self {
            Self::Polygons(polygons) => {
                for points in polygons {
                    fill(&crossings(points, unit, size)?, number, plane);
                }
            }
            &Self::Runs { width, height, ref counts } => {
                let (own, mut end) = (Size { width, height }, 0);
                let add = |&count: &u32| {
                    end += u64::from(count);
                    end
                };
                let turns = Vec::from_iter(counts.iter().map(add));
                if own != size || end != size.area() {
                    let why = format!("its run lengths have {end} pixels of {own}");
                    return Err(mismatch(format!("{why}, and its picture is {size}")));
                }
                fill(&turns, number, plane);
            }
        }
        Ok(())
    }
}

/// The places, counted down each column in turn, at which the polygon is entered or left; in order.
fn crossings(points: &[f64], unit: [f64; 2], size: Size) -> Result<Vec<u64>, Fault> {
    let fine = |point: &[f64; 2]| [0, 1].map(|i| (FINE as f64 * (point[i] * unit[i]) + 0.5) as i32);
    let corners = Vec::from_iter(points.as_chunks().0.iter().map(|it| fine(it).map(i64::from)));
    let (mut found, mut last, mut walked) = (Vec::new(), None::<[i64; 2]>, 0.0);
    for (at, &from) in corners.iter().enumerate() {
        let to = corners[(at + 1) % corners.len()];
        let long = usize::from((to[0] - from[0]).abs() < (to[1] - from[1]).abs());
        // The line is reckoned from its lower end, whichever way it is walked.
        let is_back = from[long] > to[long];
        let [low, high] = if is_back { [to, from] } else { [from, to] };
        let len = high[long] - low[long];
        let slope = (high[1 - long] - low[1 - long]) as f64 / len.max(1) as f64;
        walked += len as f64 / FINE as f64;
        if walked > MAX_PERIMETER {
            let why = format!("its polygon is over the limit of {MAX_PERIMETER} pixels around");
            return Err(Fault::new(Stage::Limits, why));
        }
        for step in 0..=len {
            let along = if is_back { len - step } else { step };
            let mut here = [low[long] + along; 2];
            here[1 - long] = (low[1 - long] as f64 + slope * along as f64 + 0.5) as i64;
            let Some(before) = last.replace(here).filter(|before| before[0] != here[0]) else {
                continue;
            };
            // It counts where it passes the middle of a column of pixels.
            let x = here[0] - i64::from(here[0] > before[0]) - FINE / 2;
            if x % FINE == 0 && (0..i64::from(size.width)).contains(&(x / FINE)) {
                let y = (here[1].min(before[1]) + FINE / 2).div_euclid(FINE);
                let height = i64::from(size.height);
                found.push((x / FINE * height + y.clamp(0, height)) as u64);
            }
        }
    }
    found.sort_unstable();
    Ok(found)
}

/// Sets the pixels from every other of these places to the next, or to the end.
fn fill(turns: &[u64], number: i32, plane: &mut Plane) {
    let (width, height) = (plane.size.width as usize, plane.size.height as usize);
    for pair in turns.chunks(2) {
        let (start, end) =
            (pair[0] as usize, pair.get(1).map_or(width * height, |it| *it as usize));
        let (mut x, mut y) = (start / height, start % height);
        for _ in start..end {
            plane.numbers[y * width + x] = number;
            (x, y) = if y + 1 == height { (x + 1, 0) } else { (x, y + 1) };
        }
    }
}
