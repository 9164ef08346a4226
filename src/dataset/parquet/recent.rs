//! The few things that were made last, each made once however many threads ask for it.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::Room;
use crate::{Fault, Kind};

type Slot<V> = Arc<OnceLock<Result<Arc<V>, Fault>>>;

pub(crate) struct Recent<K, V> {
    room: Room,
    bytes_of: fn(&V) -> u64,
    /// The one that was used last comes last.
    slots: Mutex<Vec<(K, Slot<V>)>>,
}

impl<K: Clone + PartialEq, V> Recent<K, V> {
    pub const fn new(room: Room, bytes_of: fn(&V) -> u64) -> Self {
        Self { room, bytes_of, slots: Mutex::new(Vec::new()) }
    }

    /// The value of `key`. A fault is kept too, if the file's own bytes are its cause.
    pub fn get(&self, key: &K, make: impl FnOnce() -> Result<V, Fault>) -> Result<Arc<V>, Fault> {
        let slot = self.slot(key);
        let made = slot.get_or_init(|| make().map(Arc::new)).clone();
        let lasts = |kind| matches!(kind, Kind::Damaged | Kind::TooLarge | Kind::Unsupported);
        if made.as_ref().is_err_and(|fault| !lasts(fault.kind)) {
            self.slots().retain(|(_, other)| !Arc::ptr_eq(other, &slot));
        }
        made
    }

    /// The value of `key`, if it has been made.
    #[cfg(feature = "wasm-datasets")]
    pub fn find(&self, key: &K) -> Option<Result<Arc<V>, Fault>> {
        self.slot(key).get().cloned()
    }

    #[cfg(feature = "parquet")]
    pub fn forget(&self, key: &K) {
        self.slots().retain(|(other, _)| other != key);
    }

    fn slot(&self, key: &K) -> Slot<V> {
        let mut slots = self.slots();
        let entry = match slots.iter().position(|(other, _)| other == key) {
            Some(at) => slots.remove(at),
            None => {
                let Room { least, most, bytes } = self.room;
                let mut sum = 0;
                let fits = |(_, slot): &&(K, Slot<V>)| {
                    sum += slot.get().and_then(|it| it.as_deref().ok()).map_or(0, self.bytes_of);
                    sum <= bytes
                };
                let kept = slots.iter().rev().take_while(fits).count().clamp(least - 1, most - 1);
                let dropped = slots.len().saturating_sub(kept);
                slots.drain(..dropped);
                (key.clone(), Slot::default())
            }
        };
        let slot = entry.1.clone();
        slots.push(entry);
        slot
    }

    fn slots(&self) -> MutexGuard<'_, Vec<(K, Slot<V>)>> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
