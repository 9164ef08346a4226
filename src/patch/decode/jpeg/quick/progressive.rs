//! Progressive files. Their scans are read side by side, a row of MCUs at a time, so that the
//! coefficients stay in cache and the whole picture's are never held.

use std::ops::Range;

use super::bands::{Band, first_pass, refine};
use super::bits::{Bits, Entropy, Intervals};
use super::block::{Block, GROUP, SLACK};
use super::blocks::Blocks;
use super::irregular::Irregular;
use super::setup::{Component, Frame, Scan, Setup};
use super::steps::{LoneTable, Tables};
use crate::patch::simd::kernel;

/// More than encoders write. A file of very many tiny scans would take long for nothing.
const MAX_SCANS: usize = 64;

/// One component's blocks in a row of MCUs.
struct Coefficients {
    blocks: Vec<Block>,
    /// Apart from the blocks, where the AC scans leave rubbish.
    dc: Vec<i16>,
    /// For each block, which coefficients are not zero, in the order of the file.
    nonzero: Vec<u64>,
    stride: usize,
    /// Blocks per MCU, across and down.
    shape: (usize, usize),
}

impl Coefficients {
    fn new(component: &Component, units: usize) -> Self {
        let stride = (units * component.h).next_multiple_of(GROUP);
        let count = stride * component.v;
        let blocks = vec![[0; 64]; count + SLACK];
        let shape = (component.h, component.v);
        Self { blocks, dc: vec![0; count], nonzero: vec![0; count], stride, shape }
    }

    /// Hands the blocks on as component `c`'s in MCU row `y`, which leaves them empty.
    fn hand_on(&mut self, c: usize, y: usize, to: &mut dyn Blocks) {
        const RUN: usize = 32;
        let lines = self.blocks.chunks_mut(self.stride).zip(self.dc.chunks(self.stride));
        for (y, (blocks, dc)) in (y * self.shape.1..).zip(lines) {
            for (i, (blocks, dc)) in blocks.chunks_mut(RUN).zip(dc.chunks(RUN)).enumerate() {
                blocks.iter_mut().zip(dc).for_each(|(block, &dc)| block[0] = dc);
                to.take(c, RUN * i, y, blocks);
            }
        }
        self.dc.fill(0);
        self.nonzero.fill(0);
    }
}

/// For each component and coefficient, the lowest bit that has arrived.
struct Progress(Vec<[Option<u8>; 64]>);

impl Progress {
    /// Refuses a scan that does not follow on from the ones before it.
    fn add(&mut self, scan: &Scan<'_>) -> Result<(), Irregular> {
        let shaped = if scan.first == 0 { scan.last == 0 } else { scan.members.len() == 1 };
        if !shaped
            || scan.first > scan.last
            || scan.last > 63
            || scan.low > 13
            || scan.high > 0 && scan.high != scan.low + 1
        {
            return Err(Irregular);
        }
        for member in &scan.members {
            for known in &mut self.0[member.component][scan.first..=scan.last] {
                if known.replace(scan.low) != (scan.high > 0).then_some(scan.high) {
                    return Err(Irregular);
                }
            }
        }
        Ok(())
    }

    fn is_complete(&self) -> bool {
        self.0.as_flattened().iter().all(|&known| known == Some(0))
    }
}

pub(super) fn decode<'a>(
    (mut setup, frame, mut scan): (Setup<'a>, &Frame, Scan<'a>),
    entropy: &mut Entropy,
    tables: &mut Tables,
    to: &mut dyn Blocks,
) -> Result<(), Irregular> {
    let mut progress = Progress(vec![[None; 64]; frame.components.len()]);
    let (mut scans, mut built) = (Vec::new(), [0; 2]);
    loop {
        progress.add(&scan)?;
        let table = build_tables(&scan, tables, &mut built)?;
        scans.push((entropy.read(&mut setup.segments.0)?, scan, table));
        if progress.is_complete() {
            break;
        } else if scans.len() == MAX_SCANS {
            return Err(Irregular);
        }
        scan = setup.next_scan()?;
    }
    let mut readers = Vec::from_iter(scans.into_iter().map(|(stored, scan, table)| Reader {
        intervals: Intervals::new(entropy, stored, scan.restart_interval),
        band: Band { first: scan.first, last: scan.last, shift: scan.low.into(), empty_blocks: 0 },
        predictions: [0; 3],
        scan,
        table,
    }));

    let (across, down) = frame.units();
    let mut coefficients = Vec::from_iter(
        frame.components.iter().map(|component| Coefficients::new(component, across)),
    );
    for y in 0..down {
        for reader in &mut readers {
            reader.read_row(frame, y, tables, &mut coefficients)?;
        }
        for (c, coefficients) in coefficients.iter_mut().enumerate() {
            coefficients.hand_on(c, y, to);
        }
        to.end_row(y);
    }
    readers.iter().try_for_each(|reader| reader.intervals.check())
}

/// Returns the number of an AC scan's table. `built` counts those of first passes, and of refinements.
fn build_tables(
    scan: &Scan<'_>,
    tables: &mut Tables,
    built: &mut [usize; 2],
) -> Result<usize, Irregular> {
    if scan.first == 0 {
        for member in scan.members.iter().filter(|_| scan.high == 0) {
            tables.dc[member.component].build_dc(member.dc.ok_or(Irregular)?)?;
        }
        return Ok(0);
    }
    let (definition, kind) = (scan.members[0].ac.ok_or(Irregular)?, usize::from(scan.high > 0));
    let number = built[kind];
    built[kind] += 1;
    tables.make_room(built[0], built[1]);
    match scan.high {
        0 => tables.ac[number].build(definition)?,
        _ => tables.signs[number].build_signs(definition)?,
    }
    Ok(number)
}

/// One scan, and how far it is read.
struct Reader<'a> {
    scan: Scan<'a>,
    table: usize,
    intervals: Intervals<'a>,
    band: Band,
    predictions: [i16; 3],
}

impl Reader<'_> {
    /// Adds what the scan holds for MCU row `y`.
    fn read_row(
        &mut self,
        frame: &Frame,
        y: usize,
        tables: &Tables,
        coefficients: &mut [Coefficients],
    ) -> Result<(), Irregular> {
        let Self { scan, table, intervals, band, predictions } = self;
        // A scan of luma alone goes block by block, and leaves out those that only pad an MCU.
        let (c, v) = (scan.members[0].component, frame.components[0].v);
        let (across, lines) = if c == 0 && scan.members.len() == 1 {
            (frame.width.div_ceil(8), v.min(frame.height.div_ceil(8) - y * v))
        } else {
            (frame.units().0, 1)
        };
        for line in 0..lines {
            let mut x = 0;
            while x < across {
                let (units, restarted) = intervals.claim(across - x)?;
                if restarted {
                    (*predictions, band.empty_blocks) = ([0; 3], 0);
                }
                let Coefficients { blocks, nonzero, stride, .. } = &mut coefficients[c];
                let (bits, start) = (&mut intervals.bits, line * *stride + x);
                let run = start..start + units;
                let (blocks, nonzero) = (&mut blocks[start..], &mut nonzero[run.clone()]);
                match (scan.first, scan.high) {
                    (0, _) => read_dc(bits, scan, &tables.dc, run, predictions, coefficients),
                    (_, 0) => first_pass(bits, &tables.ac[*table], band, blocks, nonzero),
                    _ => refine(bits, &tables.signs[*table], band, blocks, nonzero),
                }?;
                x += units;
            }
        }
        Ok(())
    }
}

kernel! {
    /// `units` are MCUs or, in a scan of one component, blocks.
    fn read_dc(
        _s: S,
        reader: &mut Bits<'_>,
        scan: &Scan<'_>,
        tables: &[LoneTable; 3],
        units: Range<usize>,
        predictions: &mut [i16; 3],
        coefficients: &mut [Coefficients],
    ) -> Result<(), Irregular> {
        // An MCU has at most four blocks of luma and two of chroma.
        let (mut order, mut len) = ([(0, 0, 0); 6], 0);
        for member in &scan.members {
            let c = member.component;
            let (h, v) = if scan.members.len() == 1 { (1, 1) } else { coefficients[c].shape };
            for i in 0..h * v {
                order[len] = (c, h, i / h * coefficients[c].stride + i % h);
                len += 1;
            }
        }
        let mut bits = reader.copy();
        for x in units {
            bits.refill();
            for &(c, h, start) in &order[..len] {
                let dc = &mut coefficients[c].dc[start + x * h];
                if scan.high == 0 {
                    predictions[c] = predictions[c].wrapping_add(tables[c].read_dc(&mut bits)?);
                    *dc = predictions[c] << scan.low;
                } else {
                    *dc |= (bits.take(1) as i16) << scan.low;
                }
            }
        }
        *reader = bits;
        Ok(())
    }
}
