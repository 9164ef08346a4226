//! The steps that look each level up in a table.

use std::array::from_fn;

use super::{Planes, blend, colour};
use crate::Step;

type Table = [u8; 256];
type Histogram = [u64; 256];

/// For each channel, what the steps so far make of each level, if any are yet to be applied.
#[derive(Default)]
pub(super) struct Tables(Option<[Table; 3]>);

impl Tables {
    /// Adds `step`, or says that it is of another kind.
    pub(super) fn take(&mut self, step: &Step, planes: &mut Planes) -> bool {
        match *step {
            Step::Brightness(factor) => self.then(&|level| blend(0, level, factor as f32)),
            Step::Contrast(factor) => {
                self.apply(planes);
                let mean = colour::mean_grey(planes.each());
                self.then(&|level| blend(mean, level, factor as f32));
            }
            Step::Invert => self.then(&|level| !level),
            Step::Posterize(bits) => self.then(&|level| level & (0xff00_u16 >> bits) as u8),
            Step::Solarize(from) => self.then(&|it| if u16::from(it) < from { it } else { !it }),
            Step::SolarizeAdd(add) => {
                self.then(&|it| if it < 128 { it.saturating_add(add) } else { it })
            }
            Step::Equalize => self.by_histogram(planes, equalized),
            Step::Autocontrast => self.by_histogram(planes, stretched),
            _ => return false,
        }
        true
    }

    pub(super) fn apply(&mut self, planes: &mut Planes) {
        for (table, samples) in self.0.take().iter().flatten().zip(planes.each()) {
            look_up(table, samples);
        }
    }

    fn each(&mut self) -> &mut [Table; 3] {
        self.0.get_or_insert([from_fn(|level| level as u8); 3])
    }

    fn then(&mut self, change: &dyn Fn(u8) -> u8) {
        let next: Table = from_fn(|level| change(level as u8));
        self.each().iter_mut().for_each(|table| look_up(&next, table));
    }

    fn by_histogram(&mut self, planes: &mut Planes, make: fn(&Histogram) -> Option<Table>) {
        for (table, samples) in self.each().iter_mut().zip(planes.each()) {
            // Neighbours are often equal, and one count would have each wait for the last.
            let mut counts = [[0; 256]; 4];
            let (fours, rest) = samples.as_chunks::<4>();
            for four in fours {
                (0..4).for_each(|at| counts[at][usize::from(four[at])] += 1);
            }
            rest.iter().for_each(|&level| counts[0][usize::from(level)] += 1);
            let mut histogram = [0; 256];
            for counts in &counts {
                table
                    .iter()
                    .zip(counts)
                    .for_each(|(&to, count)| histogram[usize::from(to)] += count);
            }
            if let Some(next) = make(&histogram) {
                look_up(&next, table);
            }
        }
    }
}

fn look_up(table: &Table, #[allow(unused_mut)] mut samples: &mut [u8]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(s) = crate::patch::simd::avx512() {
        use crate::patch::simd::{Simd, Vector};
        let vectors;
        (vectors, samples) = samples.as_chunks_mut::<64>();
        s.enable(
            #[inline(always)]
            || {
                for vector in vectors {
                    s.load(vector).look_up8(table).store(vector);
                }
            },
        );
    }
    samples.iter_mut().for_each(|level| *level = table[usize::from(*level)]);
}

fn equalized(histogram: &Histogram) -> Option<Table> {
    let highest = histogram.iter().rposition(|&count| count > 0)?;
    let step = Some(histogram[..highest].iter().sum::<u64>() / 255).filter(|&step| step > 0)?;
    let mut below = step / 2;
    Some(histogram.map(|count| {
        below += count;
        ((below - count) / step).min(255) as u8
    }))
}

fn stretched(histogram: &Histogram) -> Option<Table> {
    let lowest = histogram.iter().position(|&count| count > 0)?;
    let highest = histogram.iter().rposition(|&count| count > 0).filter(|&it| it > lowest)?;
    let scale = 255.0 / (highest - lowest) as f64;
    Some(from_fn(|level| (level as f64 * scale - lowest as f64 * scale) as u8))
}
