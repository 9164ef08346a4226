//! The disk cache of remote files: what is kept under which name, when it is believed, and what
//! goes when there is too much. A host only reads and writes the files.
//!
//! Every entry has a checksum, and one that fails it is fetched again. So a kill, a full disk or
//! two writers at once can cost a fetch and nothing else, and no write needs a lock or a sync.

mod blocks;
mod disk;
mod option;
mod records;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use serde::Serialize;
use sha2::{Digest, Sha256};
use web_time::{SystemTime, UNIX_EPOCH};

use super::{DatasetOptions, Host};
use crate::lock::lock;
use crate::store::hub::Settings;
use crate::store::{self, Address, Version};
use crate::{Location, StoredFile};
pub(crate) use blocks::SEGMENT_BYTES;
pub(crate) use disk::{Disk, Held, Inventory};
pub use option::Cache;

/// The most that a cache holds, unless the option `cache_bytes` says.
const DEFAULT_BYTES: u64 = 50 << 30;
/// A process looks over the folder each time it has written so small a part of the limit.
const SWEEPS_PER_FILL: u64 = 64;
/// These decide which server a name means: the first on the hub, and the others in a bucket.
const SERVERS: [&str; 4] =
    ["HF_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_PROFILE"];

/// One run's use of a cache.
#[derive(Debug)]
pub(crate) struct Keeper {
    /// The user's own folder, inside the one that was named.
    pub folder: PathBuf,
    max_bytes: u64,
    servers: [Option<String>; SERVERS.len()],
    hub_is_offline: bool,
    /// In milliseconds. What was checked since then is not checked again.
    began: u64,
    is_usable: OnceLock<bool>,
    is_full: AtomicBool,
    /// The stores that could not be reached.
    offline: Mutex<BTreeSet<String>>,
}

impl Keeper {
    /// `None` if the cache is off. It touches no file.
    pub fn new(options: &DatasetOptions, machine: &impl store::Host, user: u32) -> Option<Self> {
        let settings = Settings::of(machine);
        Some(Self {
            folder: options.cache.folder(&settings)?.join(format!("user-{user}")),
            max_bytes: Some(options.cache_bytes.unwrap_or(DEFAULT_BYTES)).filter(|&it| it > 0)?,
            servers: SERVERS.map(|name| machine.var(name)),
            hub_is_offline: settings.offline,
            began: now(),
            is_usable: OnceLock::new(),
            is_full: false.into(),
            offline: Mutex::default(),
        })
    }

    /// The most that it may hold: never over half of the room that the disk has for it.
    pub fn limit(&self, inventory: &Inventory) -> u64 {
        let room = inventory.free.map(|free| free.saturating_add(inventory.bytes()) / 2);
        self.max_bytes.min(room.unwrap_or(u64::MAX))
    }
}

/// What the cache has of one remote location.
pub(crate) struct Cached<'a, H> {
    host: &'a H,
    keeper: &'a Keeper,
    location: &'a Location,
}

impl<'a, H: Host> Cached<'a, H> {
    /// `None` for a local file, and where there is no cache.
    pub async fn of(host: &'a H, location: &'a Location) -> Option<Self> {
        let keeper = location.as_url().and(host.keeper())?;
        if keeper.is_usable.get().is_none() {
            let made = host.make_private(&keeper.folder).await;
            if let (Ok(()), Err(fault)) = (keeper.is_usable.set(made.is_ok()), made) {
                let folder = keeper.folder.display();
                host.warn(format!("nothing is cached in {folder}: {}", fault.message)).await;
            }
        }
        keeper.is_usable.get()?.then_some(Self { host, keeper, location })
    }

    /// The same for a file, if its version tells it from any other.
    pub async fn of_file(host: &'a H, file: &'a StoredFile) -> Option<Self> {
        Self::of(host, file.location()).await.filter(|_| is_lasting(file.version()))
    }

    /// Whether what is fetched now will be kept.
    pub fn has_room(&self) -> bool {
        !self.keeper.is_full.load(Relaxed) && !self.is_told_offline()
    }

    /// Under `HF_HUB_OFFLINE`, what is read of the hub comes from the hub's own cache.
    fn is_told_offline(&self) -> bool {
        self.keeper.hub_is_offline && matches!(self.location.address(), Address::Hub(_))
    }

    /// The name of an entry. The hash hides a URL's secrets, and no dataset can forge another's.
    fn entry(&self, what: impl Serialize) -> Entry {
        let servers = match self.location.address() {
            Address::Hub(_) => &self.keeper.servers[..1],
            Address::Bucket(_) => &self.keeper.servers[1..],
            _ => &[],
        };
        let key = (env!("CARGO_PKG_VERSION"), servers, self.location, what);
        let digest = Sha256::digest(postcard::to_stdvec(&key).expect("it is plain data"));
        let word = |at: usize| u64::from_le_bytes(digest[8 * at..][..8].try_into().expect("8"));
        let name = format!("{:016x}{:016x}{:016x}", word(0), word(1), word(2));
        Entry { path: self.keeper.folder.join(name), seed: word(3) }
    }

    async fn write(&self, entry: &Entry, offset: u64, bytes: Vec<u8>) {
        /// For each folder, what this process may write before it sweeps.
        static ALLOWED: Mutex<BTreeMap<PathBuf, u64>> = Mutex::new(BTreeMap::new());
        let (Self { host, keeper, .. }, folder) = (self, &self.keeper.folder);
        if !self.has_room() {
            return;
        }
        let len = (bytes.len() as u64).next_multiple_of(blocks::BLOCK_BYTES);
        if let Err(fault) = host.write_at(&entry.path, offset, bytes).await
            && !keeper.is_full.swap(true, Relaxed)
        {
            let folder = folder.display();
            host.warn(format!("no more is cached in {folder}: {}", fault.message)).await;
        }
        let is_due = {
            let mut allowed = lock(&ALLOWED);
            let allowed = allowed.entry(folder.clone()).or_default();
            let (most, is_due) = (keeper.max_bytes / SWEEPS_PER_FILL, len >= *allowed);
            *allowed = if is_due { most } else { most.min(*allowed - len) };
            is_due
        };
        if is_due {
            let limit = self.sweep().await;
            lock(&ALLOWED).insert(folder.clone(), limit / SWEEPS_PER_FILL);
        }
    }

    /// Removes the files that were used least lately, and leaves room for what eight processes
    /// write between two sweeps. Gives the limit.
    async fn sweep(&self) -> u64 {
        let mut inventory = self.host.inventory(&self.keeper.folder).await;
        let limit = self.keeper.limit(&inventory);
        let mut excess = inventory.bytes().saturating_sub(limit - limit / SWEEPS_PER_FILL * 8);
        inventory.files.sort_unstable_by_key(|file| file.used);
        let oldest = inventory.files.iter().map_while(|file| {
            excess = Some(excess).filter(|&excess| excess > 0)?.saturating_sub(file.bytes);
            Some(self.keeper.folder.join(&file.name))
        });
        self.host.remove(oldest.collect()).await;
        limit
    }
}

struct Entry {
    path: PathBuf,
    /// Of its checksums, so that another entry's bytes fail them.
    seed: u64,
}

/// A time has whole seconds, so a file that was written just now may change and keep it.
fn is_lasting(version: &Version) -> bool {
    let modified = version.modified.as_deref().and_then(|it| httpdate::parse_http_date(it).ok());
    let modified = modified.and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    version.tag.is_some() || modified.is_some_and(|time| time.as_secs() + 2 < now() / 1000)
}

/// In milliseconds, on a clock that all processes share.
fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_millis() as u64)
}
