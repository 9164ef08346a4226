//! Progressive files: every scan adds to the whole picture's coefficients, which are transformed at the end.

use std::ops::Range;

use super::bands::{Band, first_pass, refine};
use super::bits::{Bits, Entropy, Intervals};
use super::huffman::Table;
use super::markers::{Frame, Markers, Scan};
use super::rows::Rows;
use super::{Block, Irregular, Tables};
use crate::patch::plane::trim;

/// More than encoders write. A file of very many tiny scans would take long for nothing.
const MAX_SCANS: usize = 64;

/// One component's blocks.
#[derive(Default)]
pub(super) struct Coefficients {
    /// All zero but for the AC coefficients of the picture in hand.
    blocks: Vec<Block>,
    /// Apart from the blocks, so that a DC scan does not have to touch them.
    dc: Vec<i16>,
    /// For each block, which coefficients are not zero, in the order of the file.
    nonzero: Vec<u64>,
    stride: usize,
    /// A picture failed, so its blocks were never transformed and cleared.
    dirty: bool,
}

impl Coefficients {
    fn start(&mut self, across: usize, down: usize) -> Result<(), Irregular> {
        self.stride = across.next_multiple_of(2);
        let count = self.stride * down;
        if self.dirty || self.blocks.len() < count {
            self.blocks = Vec::new();
            self.blocks = bytemuck::try_zeroed_vec(count).map_err(|()| Irregular)?;
        }
        self.dirty = true;
        self.dc.clear();
        self.dc.resize(count, 0);
        self.nonzero.clear();
        self.nonzero.resize(count, 0);
        Ok(())
    }

    pub fn trim(&mut self) {
        trim(&mut self.blocks);
        trim(&mut self.dc);
        trim(&mut self.nonzero);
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
    (mut markers, frame, mut scan): (Markers<'a>, &Frame, Scan<'a>),
    entropy: &mut Entropy,
    tables: &mut Tables,
    coefficients: &mut [Coefficients; 3],
    rows: &mut Rows<'_, '_>,
) -> Result<(), Irregular> {
    let (across, down) = frame.units();
    for (component, coefficients) in frame.components.iter().zip(&mut *coefficients) {
        coefficients.start(across * component.h, down * component.v)?;
    }
    let mut progress = Progress(vec![[None; 64]; frame.components.len()]);
    for number in 1.. {
        progress.add(&scan)?;
        markers.rest = entropy.read(markers.rest)?;
        read_scan(
            frame,
            &scan,
            Intervals::new(entropy, scan.restart_interval),
            tables,
            coefficients,
        )?;
        if progress.is_complete() {
            break;
        } else if number == MAX_SCANS {
            return Err(Irregular);
        }
        scan = markers.next_scan(frame)?;
    }

    for y in 0..down {
        for (c, (component, coefficients)) in
            frame.components.iter().zip(&mut *coefficients).enumerate()
        {
            for y in y * component.v..(y + 1) * component.v {
                let row = y * coefficients.stride..(y + 1) * coefficients.stride;
                let runs = coefficients.blocks[row.clone()]
                    .chunks_mut(32)
                    .zip(coefficients.dc[row].chunks(32));
                for (i, (blocks, dc)) in runs.enumerate() {
                    blocks.iter_mut().zip(dc).for_each(|(block, &dc)| block[0] = dc);
                    rows.transform(c, 32 * i, y, blocks);
                }
            }
        }
        rows.emit(y);
    }
    coefficients[..frame.components.len()]
        .iter_mut()
        .for_each(|coefficients| coefficients.dirty = false);
    Ok(())
}

fn read_scan(
    frame: &Frame,
    scan: &Scan<'_>,
    mut intervals: Intervals<'_>,
    tables: &mut Tables,
    coefficients: &mut [Coefficients; 3],
) -> Result<(), Irregular> {
    for member in &scan.members {
        if scan.first > 0 && scan.high > 0 {
            tables.ac[0].table.build(member.ac.ok_or(Irregular)?)?;
        } else if scan.first > 0 {
            tables.ac[0].build(member.ac.ok_or(Irregular)?)?;
        } else if scan.high == 0 {
            tables.dc[member.component].build(member.dc.ok_or(Irregular)?)?;
        }
    }
    // A scan of luma alone goes block by block, and leaves out those that only pad an MCU.
    let c = scan.members[0].component;
    let luma_alone = c == 0 && scan.members.len() == 1;
    let (across, down) = if luma_alone {
        (frame.width.div_ceil(8), frame.height.div_ceil(8))
    } else {
        frame.units()
    };

    let mut predictions = [0; 3];
    let mut band =
        Band { first: scan.first, last: scan.last, shift: scan.low.into(), empty_blocks: 0 };
    for y in 0..down {
        let mut x = 0;
        while x < across {
            let (units, restarted) = intervals.claim(across - x)?;
            if restarted {
                (predictions, band.empty_blocks) = ([0; 3], 0);
            }
            let bits = &mut intervals.bits;
            if scan.first == 0 {
                read_dc(
                    bits,
                    (frame, scan),
                    &tables.dc,
                    (x..x + units, y),
                    &mut predictions,
                    coefficients,
                )?;
            } else {
                let Coefficients { blocks, nonzero, stride, .. } = &mut coefficients[c];
                let run = y * *stride + x..y * *stride + x + units;
                let pass = if scan.high == 0 { first_pass } else { refine };
                pass(bits, &tables.ac[0], &mut band, &mut blocks[run.clone()], &mut nonzero[run])?;
            }
            x += units;
        }
    }
    intervals.check()
}

fn read_dc(
    reader: &mut Bits<'_>,
    (frame, scan): (&Frame, &Scan<'_>),
    tables: &[Table; 3],
    (units, y): (Range<usize>, usize),
    predictions: &mut [i16; 3],
    coefficients: &mut [Coefficients; 3],
) -> Result<(), Irregular> {
    let mut order = Vec::with_capacity(6);
    for member in &scan.members {
        let (c, component) = (member.component, &frame.components[member.component]);
        let (h, v) = if scan.members.len() == 1 { (1, 1) } else { (component.h, component.v) };
        order.extend((0..h * v).map(|i| (c, h, (y * v + i / h) * coefficients[c].stride + i % h)));
    }
    let mut bits = *reader;
    for x in units {
        bits.refill();
        for &(c, h, start) in &order {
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
