//! The things that were used last, within a room.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, DefaultHasher, Hash};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use crate::lock::lock;
use crate::{Fault, Kind};

/// Up to so many bytes, nothing goes for being idle.
const AMPLE_BYTES: u64 = 64 << 20;
/// A thing is idle once each of the others could have been used so often since it was. In a
/// shuffle's window, the chance of that is one in 10^14.
const IDLE_ROUNDS: u64 = 32;
/// Reading a picture again can cost 64 KiB more than its own size, so a small one is kept, until
/// so many bytes are.
const SMALL_BYTES: usize = 8 << 10;
const CROWDED_BYTES: u64 = 256 << 20;

/// How many things are kept.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    pub least: usize,
    /// Past the least, fewer than fill this.
    pub bytes: u64,
}

struct Entry<V> {
    value: V,
    bytes: u64,
    /// The count of uses, as it was at its last.
    used: u64,
}

/// Decides what goes.
pub(crate) struct Usage<K, V> {
    room: Room,
    entries: HashMap<K, Entry<V>, BuildHasherDefault<DefaultHasher>>,
    uses: u64,
    bytes: u64,
}

impl<K: Clone + Eq + Hash, V: Clone + Default> Usage<K, V> {
    pub const fn new(room: Room) -> Self {
        Self { room, entries: HashMap::with_hasher(BuildHasherDefault::new()), uses: 0, bytes: 0 }
    }

    /// The value of `key`, which is the default if it is new, and the keys that go to make room.
    pub fn touch(&mut self, key: &K) -> (V, Vec<K>) {
        self.uses += 1;
        if let Some(entry) = self.entries.get_mut(key) {
            entry.used = self.uses;
            return (entry.value.clone(), Vec::new());
        }
        let (gone, value) = (self.make_room(), V::default());
        self.entries.insert(key.clone(), Entry { value: value.clone(), bytes: 0, used: self.uses });
        (value, gone)
    }

    /// Its value has been made, and takes so many `bytes`.
    pub fn weigh(&mut self, key: &K, bytes: u64) {
        if let Some(entry) = self.entries.get_mut(key) {
            self.bytes = self.bytes - std::mem::replace(&mut entry.bytes, bytes) + bytes;
        }
    }

    pub fn forget(&mut self, key: &K) {
        self.bytes -= self.entries.remove(key).map_or(0, |entry| entry.bytes);
    }

    /// The size from which a picture that lies on a disk is left there.
    pub fn least_left(&self) -> usize {
        if self.bytes < CROWDED_BYTES { SMALL_BYTES } else { 1 }
    }

    fn make_room(&mut self) -> Vec<K> {
        let idle = self.uses.saturating_sub(IDLE_ROUNDS * self.entries.len() as u64);
        let mut gone = Vec::new();
        while self.bytes >= AMPLE_BYTES.min(self.room.bytes) {
            let made = self.entries.iter().filter(|(_, entry)| entry.bytes > 0);
            let is_full = self.entries.len() >= self.room.least && self.bytes >= self.room.bytes;
            let oldest = made.min_by_key(|(_, entry)| entry.used);
            let Some((key, _)) = oldest.filter(|(_, entry)| is_full || entry.used < idle) else {
                break;
            };
            gone.push(key.clone());
            self.forget(&gone[gone.len() - 1]);
        }
        gone
    }
}

type Slot<V> = Arc<OnceLock<Result<Arc<V>, Fault>>>;

/// Makes each thing once, however many threads ask for it.
pub(crate) struct Recent<K, V>(Mutex<Usage<K, Slot<V>>>);

impl<K: Clone + Eq + Hash, V> Recent<K, V> {
    pub const fn new(room: Room) -> Self {
        Self(Mutex::new(Usage::new(room)))
    }

    /// The value of `key`. `make` gives it and its bytes. A fault is kept too, if the file's own
    /// bytes are its cause.
    pub fn get(
        &self,
        key: &K,
        make: impl FnOnce() -> Result<(V, u64), Fault>,
    ) -> Result<Arc<V>, Fault> {
        let slot = self.usage().touch(key).0;
        let settle = || {
            let made = make();
            match made.as_ref().map_err(|fault| fault.kind) {
                Ok((_, bytes)) => self.usage().weigh(key, *bytes),
                Err(Kind::Damaged | Kind::TooLarge | Kind::Unsupported) => {
                    self.usage().weigh(key, 1)
                }
                Err(_) => self.usage().forget(key),
            }
            made.map(|(value, _)| Arc::new(value))
        };
        slot.get_or_init(settle).clone()
    }

    /// The value of `key`, if it has been made.
    #[cfg(feature = "wasm-datasets")]
    pub fn find(&self, key: &K) -> Option<Result<Arc<V>, Fault>> {
        self.usage().touch(key).0.get().cloned()
    }

    /// The value of `key`, if it has been made well. This does not count as a use.
    #[cfg(feature = "parquet")]
    pub fn peek(&self, key: &K) -> Option<Arc<V>> {
        self.usage().entries.get(key)?.value.get()?.as_ref().ok().cloned()
    }

    pub fn usage(&self) -> MutexGuard<'_, Usage<K, Slot<V>>> {
        lock(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::{AMPLE_BYTES, Room, Usage};

    /// Uses these keys in turn, each of `bytes`, and gives those that go.
    fn gone(room: Room, bytes: u64, keys: impl Iterator<Item = u32>) -> Vec<u32> {
        let mut usage = Usage::<u32, ()>::new(room);
        let used = |key| (usage.touch(&key).1, usage.weigh(&key, bytes)).0;
        keys.flat_map(used).collect()
    }

    #[test]
    fn what_is_passed_goes_and_what_a_window_holds_stays() {
        let room = Room { least: 2, bytes: 100 * AMPLE_BYTES };
        assert_eq!(gone(room, AMPLE_BYTES, (0..800).map(|row| row / 200)), [0, 1]);
        assert_eq!(gone(room, 1, (0..800).map(|row| row / 200)), [0; 0]);
        assert_eq!(gone(room, AMPLE_BYTES, (0..9000).map(|row| row % (1 + row / 100))), [0; 0]);
    }

    #[test]
    fn a_full_room_loses_its_oldest_but_keeps_its_least() {
        assert_eq!(gone(Room { least: 2, bytes: 30 }, 10, [0, 1, 2, 0, 3, 4].into_iter()), [1, 2]);
        assert_eq!(gone(Room { least: 3, bytes: 0 }, 10, 0..5), [0, 1]);
    }
}
