//! Sequential scans. Each run of blocks goes to the inverse DCT while it is in cache.

use std::ops::Range;

use super::bits::{Bits, Intervals};
use super::huffman::{AcTable, END, PAIR_BITS, Table, advance};
use super::markers::{Component, Frame, Scan, coefficient};
use super::rows::Rows;
use super::{Block, Irregular, Tables};
use crate::patch::simd::kernel;

/// MCUs per run.
const RUN: usize = 16;

/// For each component, each of an MCU's rows of blocks.
pub(super) type Run = [[[Block; 2 * RUN]; 2]; 3];

pub(super) fn decode(
    frame: &Frame,
    scan: &Scan<'_>,
    mut intervals: Intervals<'_>,
    tables: &mut Tables,
    rows: &mut Rows<'_, '_>,
) -> Result<(), Irregular> {
    if scan.members.len() != frame.components.len() {
        return Err(Irregular);
    }
    for (c, member) in scan.members.iter().enumerate() {
        tables.dc[c].build(member.dc.ok_or(Irregular)?)?;
        // The two chroma components nearly always share a table, and one copy is kinder to the cache.
        if c < 2 || member.ac != scan.members[1].ac {
            tables.ac[c].build(member.ac.ok_or(Irregular)?)?;
        }
    }
    let last =
        if scan.members.len() == 3 && scan.members[2].ac != scan.members[1].ac { 2 } else { 1 };
    let coders = [
        (&tables.dc[0], &tables.ac[0]),
        (&tables.dc[1], &tables.ac[1]),
        (&tables.dc[2], &tables.ac[last]),
    ];

    let (across, down) = frame.units();
    let mut run: Box<Run> = bytemuck::zeroed_box();
    let mut predictions = [0; 3];
    for y in 0..down {
        for x in (0..across).step_by(RUN) {
            let len = (across - x).min(RUN);
            let mut done = 0;
            while done < len {
                let (units, restarted) = intervals.claim(len - done)?;
                if restarted {
                    predictions = [0; 3];
                }
                read_units(
                    &mut intervals.bits,
                    &frame.components,
                    &coders,
                    done..done + units,
                    &mut predictions,
                    &mut run,
                )?;
                done += units;
            }
            for (c, (component, blocks)) in frame.components.iter().zip(&mut *run).enumerate() {
                for (dy, blocks) in blocks[..component.v].iter_mut().enumerate() {
                    let count = (len * component.h).next_multiple_of(2);
                    rows.transform(c, x * component.h, y * component.v + dy, &mut blocks[..count]);
                }
            }
        }
        rows.emit(y);
    }
    intervals.check()
}

kernel! {
    /// No vectors here, but the instruction set's shifts help.
    fn read_units(
        _s: S,
        reader: &mut Bits<'_>,
        components: &[Component],
        coders: &[(&Table, &AcTable); 3],
        units: Range<usize>,
        predictions: &mut [i16; 3],
        run: &mut Run,
    ) -> Result<(), Irregular> {
        let mut order = [(0, 0, 0, 0); 6];
        let places = components.iter().enumerate().flat_map(|(c, k)| (0..k.h * k.v).map(move |i| (c, i / k.h, k.h, i % k.h)));
        let count = order.iter_mut().zip(places).map(|(slot, place)| *slot = place).count();
        let mut bits = *reader;
        for x in units {
            for &(c, dy, h, dx) in &order[..count] {
                let block = &mut run[c][dy][x * h + dx];
                predictions[c] = predictions[c].wrapping_add(coders[c].0.read_dc(&mut bits)?);
                read_ac(&mut bits, coders[c].1, block)?;
                block[0] = predictions[c];
            }
        }
        *reader = bits;
        Ok(())
    }
}

/// Reads coefficients 1 to 63, and leaves rubbish in coefficient 0.
#[inline(always)]
fn read_ac(bits: &mut Bits<'_>, ac: &AcTable, block: &mut Block) -> Result<(), Irregular> {
    let mut k = 0u8;
    let end = loop {
        // Looking up before the refill keeps the refill out of the chain of dependencies.
        let step = &ac.steps[bits.peek(PAIR_BITS)];
        bits.refill();
        if step.length == 0 {
            let symbol = ac.table.read(bits)?;
            k += advance(symbol);
            *coefficient(block, k.into()) = bits.take_signed((symbol & 15).into());
            if k >= 63 {
                break k;
            }
            continue;
        }
        let first = k + step.advance[0];
        k += step.advance[1];
        *coefficient(block, first.into()) = step.first_value;
        *coefficient(block, k.into()) = step.last_value(bits);
        if k >= 63 {
            // If the first coefficient ended the block, the second one's bits belong to the next.
            let (length, end) =
                if first >= 63 { (step.first_length, first) } else { (step.length, k) };
            bits.skip(length.into());
            break end;
        }
        bits.skip(step.length.into());
    };
    if (64..END).contains(&end) { Err(Irregular) } else { Ok(()) }
}
