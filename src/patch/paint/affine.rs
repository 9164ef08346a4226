//! Rotations, shears and shifts, as Pillow's `Image.transform` samples them.

use super::whole;
use crate::Filter;
use crate::patch::simd::kernel;

/// How many outputs of a row go through each loop together.
const RUN: usize = 32;
/// The copies of a plane's edge that lie around it. A cubic reads two samples past it.
const MARGIN: usize = 2;

pub(super) fn transform(
    mut planes: [&mut [u8]; 3],
    width: usize,
    matrix: [f64; 6],
    filter: Filter,
    fill: [u8; 3],
    spare: &mut Vec<u8>,
) {
    let height = planes[0].len() / width;
    spare.clear();
    for plane in &planes {
        for y in 0..height + 2 * MARGIN {
            let row = &plane[y.saturating_sub(MARGIN).min(height - 1) * width..][..width];
            for part in [&[row[0]; MARGIN], row, &[row[width - 1]; MARGIN]] {
                spare.extend_from_slice(part);
            }
        }
    }
    if filter != Filter::Nearest {
        return interpolate(
            spare,
            [width, height],
            matrix,
            filter == Filter::Bicubic,
            fill,
            planes,
        );
    }
    let (stride, len) = (width + 2 * MARGIN, spare.len() / 3);
    nearest([width, height], matrix, &mut |to, from| {
        let from = from.map(|[x, y]| (y + MARGIN) * stride + x + MARGIN);
        for (channel, plane) in planes.iter_mut().enumerate() {
            plane[to] = from.map_or(fill[channel], |at| spare[channel * len + at]);
        }
    });
}

/// Gives `take` the index of each output, and its source if it has one. Pillow adds up the steps
/// from pixel to pixel, and in fixed point unless the picture is only scaled or the numbers are large.
pub(in crate::patch) fn nearest(
    size: [usize; 2],
    matrix: [f64; 6],
    take: &mut dyn FnMut(usize, Option<[usize; 2]>),
) {
    let ([width, height], [a, b, c, d, e, f]) = (size, matrix);
    let fits = |(x, y): (usize, usize)| {
        let (x, y) = (x as f64, y as f64);
        (x * a + y * b + c).abs() < 32768.0 && (x * d + y * e + f).abs() < 32768.0
    };
    let (mut start, mut across, mut down) =
        ([c + b * 0.5 + a * 0.5, f + e * 0.5 + d * 0.5], [a, d], [b, e]);
    if (b != 0.0 || d != 0.0)
        && [(0, 0), (width, 0), (0, height), (width, height)].into_iter().all(fits)
    {
        // Sums of these are exact in floats too.
        let fixed = |value: f64| (value * 65536.0 + 0.5).floor() / 65536.0;
        start = [c + a * 0.5 + b * 0.5, f + d * 0.5 + e * 0.5].map(fixed);
        (across, down) = (across.map(fixed), down.map(fixed));
    }
    for row in 0..height {
        let [mut x, mut y] = start;
        for column in 0..width {
            let is_inside = (0.0..width as f64).contains(&x) && (0.0..height as f64).contains(&y);
            take(row * width + column, is_inside.then_some([x as usize, y as usize]));
            (x, y) = (x + across[0], y + across[1]);
        }
        start = [start[0] + down[0], start[1] + down[1]];
    }
}

/// Where a run of outputs lies in the source.
#[derive(Default)]
struct Places {
    /// The first of the four by four samples around each, in a plane with margins.
    columns: [u32; RUN],
    rows: [u32; RUN],
    /// How far each is past the second of those.
    across: [f64; RUN],
    down: [f64; RUN],
    is_inside: [bool; RUN],
}

impl Places {
    #[inline(always)]
    fn find(
        &mut self,
        [left, top]: [usize; 2],
        [width, height]: [usize; 2],
        [a, b, c, d, e, f]: [f64; 6],
    ) {
        let (y, width, height) = (top as f64 + 0.5, width as f64, height as f64);
        for i in 0..RUN {
            let x = left as f64 + 0.5 + f64::from(i as i32);
            let (x, y) = (a * x + b * y + c, d * x + e * y + f);
            let is_inside = (x >= 0.0) & (x < width) & (y >= 0.0) & (y < height);
            let (x, y) = if is_inside { (x - 0.5, y - 0.5) } else { (0.0, 0.0) };
            let (column, row) = (x.floor(), y.floor());
            (self.columns[i], self.rows[i]) = (whole(column + 1.0), whole(row + 1.0));
            (self.across[i], self.down[i], self.is_inside[i]) = (x - column, y - row, is_inside);
        }
    }

    /// The value at each place's column, in the row that is `row` below its first.
    #[inline(always)]
    fn along(&self, row: &[u8], starts: &[usize; RUN], is_cubic: bool) -> [f64; RUN] {
        let (mut fours, mut values) = ([0; RUN], [0.0; RUN]);
        for i in 0..RUN {
            fours[i] =
                i32::from_le_bytes(*row[starts[i]..].first_chunk().expect("it has a margin"));
        }
        if is_cubic {
            for i in 0..RUN {
                let four = fours[i];
                let (a, b, c, d) =
                    (four & 255, four >> 8 & 255, four >> 16 & 255, four >> 24 & 255);
                let terms = [
                    b.into(),
                    (c - a).into(),
                    (2 * (a - b) + c - d).into(),
                    (b - a - c + d).into(),
                ];
                values[i] = cubic(terms, self.across[i]);
            }
        } else {
            for i in 0..RUN {
                let (b, c) = (fours[i] >> 8 & 255, fours[i] >> 16 & 255);
                values[i] = f64::from(b) + f64::from(c - b) * self.across[i];
            }
        }
        values
    }
}

#[inline(always)]
fn cubic([p, q, r, s]: [f64; 4], at: f64) -> f64 {
    p + at * (q + at * (r + at * s))
}

kernel! { widest:
    fn interpolate(_s: S, from: &[u8], size: [usize; 2], matrix: [f64; 6], is_cubic: bool, fill: [u8; 3], planes: [&mut [u8]; 3]) {
        let ([width, height], mut planes) = (size, planes);
        let (stride, mut places, mut starts) = (width + 2 * MARGIN, Places::default(), [0; RUN]);
        let mut lines = [[0.0; RUN]; 4];
        for (y, left) in (0..height).flat_map(|y| (0..width).step_by(RUN).map(move |x| (y, x))) {
            places.find([left, y], size, matrix);
            let (mut is_between_rows, mut is_any_inside) = (false, false);
            for (i, start) in starts.iter_mut().enumerate() {
                *start = places.rows[i] as usize * stride + places.columns[i] as usize;
                is_between_rows |= places.down[i] != 0.0;
                is_any_inside |= places.is_inside[i];
            }
            let rows = match (is_any_inside, is_between_rows, is_cubic) {
                (false, ..) => 0..0,
                (_, false, _) => 1..2,
                (_, _, false) => 1..3,
                _ => 0..4,
            };
            for ((plane, from), fill) in planes.iter_mut().zip(from.chunks_exact(from.len() / 3)).zip(fill) {
                for row in rows.clone() {
                    lines[row] = places.along(&from[row * stride..], &starts, is_cubic);
                }
                let ([a, b, c, d], mut levels) = (&mut lines, [0; RUN]);
                if is_between_rows && is_cubic {
                    for i in 0..RUN {
                        let (a, c, d) = (a[i], c[i], d[i]);
                        b[i] = cubic([b[i], c - a, 2.0 * (a - b[i]) + c - d, b[i] - a - c + d], places.down[i]);
                    }
                } else if is_between_rows {
                    for i in 0..RUN {
                        b[i] += (c[i] - b[i]) * places.down[i];
                    }
                }
                for i in 0..RUN {
                    levels[i] = if places.is_inside[i] { whole(b[i].clamp(0.0, 255.0)) as u8 } else { fill };
                }
                let len = RUN.min(width - left);
                plane[y * width + left..][..len].copy_from_slice(&levels[..len]);
            }
        }
    }
}
