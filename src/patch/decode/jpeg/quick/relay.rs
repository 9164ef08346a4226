//! One picture on two threads: a second reads the coded data, while the first makes the pixels.

use std::{panic, thread};

use super::block::Block;
use super::blocks::Blocks;
use crate::patch::conveyor::{Feed, conveyor};

/// How many rows of MCUs the reader may be ahead. Busy and plain parts of a picture then even out.
const AHEAD: usize = 8;

/// One row of MCUs.
#[derive(Default)]
struct Band {
    y: usize,
    blocks: Vec<Block>,
    /// The component, place and length of each run of `blocks`.
    runs: Vec<[usize; 4]>,
}

struct Sender {
    band: Band,
    feed: Feed<Band>,
}

impl Blocks for Sender {
    fn take(&mut self, c: usize, x: usize, y: usize, blocks: &mut [Block]) {
        self.band.runs.push([c, x, y, blocks.len()]);
        self.band.blocks.extend_from_slice(blocks);
        blocks.as_flattened_mut().fill(0);
    }

    fn end_row(&mut self, y: usize) {
        self.band.y = y;
        self.feed.send(&mut self.band, |_| {});
    }
}

/// Runs `read` on a thread of its own, if one can be had, and gives `to` its blocks on this one.
pub(super) fn relay<T: Send>(
    mut read: impl FnMut(&mut dyn Blocks) -> T + Send,
    to: &mut dyn Blocks,
) -> T {
    let relayed = thread::scope(|scope| {
        let (feed, drain) = conveyor(AHEAD);
        let (mut sender, read) = (Sender { band: Band::default(), feed }, &mut read);
        let reader = thread::Builder::new().spawn_scoped(scope, move || read(&mut sender)).ok()?;
        drain.run(|band| {
            let mut rest = &mut band.blocks[..];
            for [c, x, y, len] in band.runs.drain(..) {
                let run;
                (run, rest) = rest.split_at_mut(len);
                to.take(c, x, y, run);
            }
            to.end_row(band.y);
            band.blocks.clear();
        });
        Some(reader.join().unwrap_or_else(|payload| panic::resume_unwind(payload)))
    });
    relayed.unwrap_or_else(|| read(to))
}
