//! Sequential scans. Each run of blocks goes to the inverse DCT while it is in cache.

use std::hint::select_unpredictable;

use super::bits::{Bits, Intervals};
use super::block::{Block, GROUP, SLACK, Window};
use super::blocks::Blocks;
use super::irregular::Irregular;
use super::setup::{Component, Frame, Scan};
use super::steps::{AcTable, END, LoneTable, Tables, advance};
use crate::patch::simd::kernel;

/// MCUs per run.
const RUN: usize = 16;

/// Room for a run's blocks, and for any byte to be a place. Each component has two rows of `2 * RUN`.
#[repr(align(64))]
struct Run([Block; 256 + SLACK]);

fn row_start(component: usize, row: usize) -> usize {
    (2 * component + row) * 2 * RUN
}

/// One of a run's blocks, in the order of the file.
struct Slot<'a> {
    dc: &'a LoneTable,
    ac: &'a AcTable,
    component: u8,
    place: u8,
}

pub(super) fn decode(
    frame: &Frame,
    scan: &Scan<'_>,
    mut intervals: Intervals<'_>,
    tables: &mut Tables,
    to: &mut dyn Blocks,
) -> Result<(), Irregular> {
    if scan.members.len() != frame.components.len() {
        return Err(Irregular);
    }
    tables.make_room(3, 0);
    for (c, member) in scan.members.iter().enumerate() {
        tables.dc[c].build_dc(member.dc.ok_or(Irregular)?)?;
        // The two chroma components nearly always share a table, and one copy is kinder to the cache.
        if c < 2 || member.ac != scan.members[1].ac {
            tables.ac[c].build(member.ac.ok_or(Irregular)?)?;
        }
    }
    let last =
        if scan.members.len() == 3 && scan.members[2].ac != scan.members[1].ac { 2 } else { 1 };
    let mut slots = Vec::new();
    for x in 0..RUN {
        for (c, &Component { h, v, .. }) in frame.components.iter().enumerate() {
            slots.extend((0..h * v).map(|i| Slot {
                dc: &tables.dc[c],
                ac: &tables.ac[c.min(last)],
                component: c as u8,
                place: (row_start(c, i / h) + x * h + i % h) as u8,
            }));
        }
    }
    let per_unit = slots.len() / RUN;

    let (across, down) = frame.units();
    let mut run = Box::new(Run([[0; 64]; _]));
    let mut predictions = [0; 4];
    for y in 0..down {
        for x in (0..across).step_by(RUN) {
            let len = (across - x).min(RUN);
            let mut done = 0;
            while done < len {
                let (units, restarted) = intervals.claim(len - done)?;
                if restarted {
                    predictions = [0; 4];
                }
                let slots = &slots[done * per_unit..][..units * per_unit];
                read_blocks(&mut intervals.bits, slots, &mut predictions, &mut run)?;
                done += units;
            }
            for (c, component) in frame.components.iter().enumerate() {
                let count = (len * component.h).next_multiple_of(GROUP);
                for dy in 0..component.v {
                    let blocks = &mut run.0[row_start(c, dy)..][..count];
                    to.take(c, x * component.h, y * component.v + dy, blocks);
                }
            }
        }
        to.end_row(y);
    }
    intervals.check()
}

kernel! {
    /// No vectors here, but the instruction set's shifts help.
    fn read_blocks(
        _s: S,
        reader: &mut Bits<'_>,
        slots: &[Slot<'_>],
        predictions: &mut [i16; 4],
        run: &mut Run,
    ) -> Result<(), Irregular> {
        let mut bits = reader.copy();
        for slot in slots {
            let mut block = Window::at(&mut run.0, slot.place.into());
            let prediction = &mut predictions[usize::from(slot.component % 4)];
            *prediction = prediction.wrapping_add(slot.dc.read_dc(&mut bits)?);
            read_ac(&mut bits, slot.ac, &mut block)?;
            *block.coefficient(0) = *prediction;
        }
        *reader = bits;
        Ok(())
    }
}

/// Reads coefficients 1 to 63, and leaves rubbish in coefficient 0. The reader must hold 36 bits, and keeps 16.
#[inline(always)]
fn read_ac(bits: &mut Bits<'_>, ac: &AcTable, block: &mut Window<'_>) -> Result<(), Irregular> {
    let mut k = 0;
    'block: loop {
        for refills in [false, true] {
            let step = ac.look_up(bits);
            if refills {
                bits.refill();
            }
            if step.length == 0 {
                bits.refill();
                let symbol = ac.table.read(bits)?;
                k += usize::from(advance(symbol));
                *block.coefficient(k) = bits.take_signed((symbol & 15).into());
                bits.refill();
                if k >= 63 {
                    return if (64..END.into()).contains(&k) { Err(Irregular) } else { Ok(()) };
                }
                continue 'block;
            }
            let first = k + usize::from(step.advance[0]);
            k = first + usize::from(step.advance[1]);
            *block.coefficient(first) = step.first_value;
            *block.coefficient(k) = step.last_value(bits);
            if k < 63 {
                bits.skip(step.length.into());
                continue;
            }
            // One test that is easy to predict: whether the first is the last or beyond it, or the second beyond.
            if ((first + 1) | k) & 64 == 0 {
                bits.skip(step.length.into());
                return Ok(());
            }
            // If the first coefficient ended the block, a second one's bits belong to the next.
            bits.skip(select_unpredictable(step.is_pair(), step.first_length, step.length).into());
            return if first == 63 { Ok(()) } else { Err(Irregular) };
        }
    }
}
