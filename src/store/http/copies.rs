//! Temporary copies of files whose servers ignore `Range`, so that each is fetched once.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::lock;
use crate::store::Location;
use crate::store::body::{Body, Flow};
use crate::store::version::Version;
use crate::{Fault, Stage};

/// The most that one copy may hold. Past it in all, the copies that were used least lately go.
const MAX_COPIED_BYTES: u64 = 32 << 30;
/// Each holds a file descriptor.
const MAX_COPIES: usize = 128;

/// The one used last comes first.
static SLOTS: Mutex<VecDeque<Arc<Slot>>> = Mutex::new(VecDeque::new());

struct Slot {
    location: Location,
    bytes: AtomicU64,
    /// Locked while it is filled, so that other readers wait and do not fetch it too.
    copy: Mutex<Option<Copy>>,
}

/// One version of a remote file, in a local one that has no name.
#[derive(Clone)]
pub(super) struct Copy {
    pub version: Version,
    file: Arc<File>,
}

/// The copy of this version, if there is one.
pub(super) fn find(location: &Location, version: &Version) -> Option<Copy> {
    let slot = touch(&mut lock(&SLOTS), location)?;
    lock(&slot.copy).clone().filter(|copy| copy.version == *version)
}

/// Copies `body`, unless a copy is `wanted` as it is. `version` is told the length.
pub(super) fn make(
    location: &Location,
    body: Body,
    wanted: impl FnOnce(&Version) -> bool,
    version: impl FnOnce(u64) -> Version,
) -> Result<Copy, Fault> {
    let slot = slot_for(location);
    let mut held = lock(&slot.copy);
    if let Some(copy) = held.clone().filter(|copy| wanted(&copy.version)) {
        return Ok(copy);
    }
    let too_large = || {
        let limit = MAX_COPIED_BYTES >> 30;
        let why =
            format!("the server ignores ranges, and the file is over {limit} GiB; download it");
        Err(Fault::new(Stage::Limits, why))
    };
    if body.expected_bytes() > Some(MAX_COPIED_BYTES) {
        return too_large();
    }
    let in_temporary = |error: io::Error| Fault::from(error).within("a temporary copy");
    let mut file = tempfile::tempfile().map_err(in_temporary)?;
    let len = io::copy(&mut body.take(MAX_COPIED_BYTES + 1), &mut file)?;
    if len > MAX_COPIED_BYTES {
        return too_large();
    }
    slot.bytes.store(len, Ordering::Relaxed);
    Ok(held.insert(Copy { version: version(len), file: Arc::new(file) }).clone())
}

fn slot_for(location: &Location) -> Arc<Slot> {
    let mut slots = lock(&SLOTS);
    touch(&mut slots, location).unwrap_or_else(|| {
        let mut bytes = 0;
        let fitting = slots.iter().take(MAX_COPIES - 1).take_while(|slot| {
            bytes += slot.bytes.load(Ordering::Relaxed);
            bytes <= MAX_COPIED_BYTES
        });
        let kept = fitting.count();
        slots.truncate(kept);
        let slot = Slot { location: location.clone(), bytes: 0.into(), copy: None.into() };
        slots.push_front(slot.into());
        slots[0].clone()
    })
}

fn touch(slots: &mut VecDeque<Arc<Slot>>, location: &Location) -> Option<Arc<Slot>> {
    let slot = slots.remove(slots.iter().position(|slot| slot.location == *location)?)?;
    slots.push_front(slot.clone());
    Some(slot)
}

impl Copy {
    pub fn body(self, range: Range<u64>) -> Body {
        let len = range.end - range.start;
        Body::new(Part { file: self.file, range }, Some(len))
    }
}

/// What is left to read of a range.
struct Part {
    file: Arc<File>,
    range: Range<u64>,
}

impl Read for Part {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = (buffer.len() as u64).min(self.range.end - self.range.start) as usize;
        // Without a seek, since a forked process shares the file's position.
        #[cfg(unix)]
        let read_at = std::os::unix::fs::FileExt::read_at;
        #[cfg(windows)]
        let read_at = std::os::windows::fs::FileExt::seek_read;
        let found = read_at(self.file.as_ref(), &mut buffer[..len], self.range.start)?;
        self.range.start += found as u64;
        Ok(found)
    }
}

impl Flow for Part {}
