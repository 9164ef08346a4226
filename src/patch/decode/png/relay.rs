//! One picture on two threads: a second inflates, while the first unfilters and takes the rows.

use std::ops::ControlFlow;
use std::{panic, thread};

use super::Bands;
use crate::patch::conveyor::conveyor;

/// Enough for waking a thread to cost little, and few enough to stay in cache.
const PARCEL_BYTES: usize = 256 << 10;
/// How many parcels the second thread may be ahead. Busy and plain parts of a picture then even out.
const AHEAD: usize = 6;

#[derive(Default)]
struct Parcel {
    bytes: Vec<u8>,
    lengths: Vec<usize>,
}

/// Runs `inflate` on a thread of its own, if one can be had, and gives `to` its bands on this one.
pub(super) fn relay<T: Send>(mut inflate: impl FnMut(Bands<'_>) -> T + Send, to: Bands<'_>) -> T {
    let relayed = thread::scope(|scope| {
        let ((feed, drain), inflate) = (conveyor::<Parcel>(AHEAD), &mut inflate);
        let send = move || {
            let mut parcel = Parcel::default();
            let result = inflate(&mut |band| {
                parcel.bytes.extend_from_slice(band);
                parcel.lengths.push(band.len());
                if parcel.bytes.len() >= PARCEL_BYTES {
                    feed.send(&mut parcel, |_| {});
                }
                ControlFlow::Continue(())
            });
            feed.send(&mut parcel, |_| {});
            result
        };
        let sender = thread::Builder::new().spawn_scoped(scope, send).ok()?;
        let mut is_wanted = true;
        drain.run(|Parcel { bytes, lengths }| {
            let mut rest = &bytes[..];
            for band in lengths.drain(..).filter_map(|len| rest.split_off(..len)) {
                is_wanted = is_wanted && to(band).is_continue();
            }
            bytes.clear();
        });
        Some(sender.join().unwrap_or_else(|payload| panic::resume_unwind(payload)))
    });
    relayed.unwrap_or_else(|| inflate(to))
}
