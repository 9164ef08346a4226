//! What is kept whole: small files, indexes, and a store's last answers, which serve offline.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_bytes::{ByteBuf, Bytes};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Cached, Entry, is_lasting, now};
use crate::Fault;
use crate::dataset::Host;
use crate::lock::lock;
use crate::store::Version;

/// A record starts with the length and the checksum of the rest.
const HEADER_BYTES: usize = 16;
const MAX_RECORD_BYTES: usize = 256 << 20;

impl<H: Host> Cached<'_, H> {
    /// What was remembered of this location under `what`.
    pub async fn recall<T: DeserializeOwned>(&self, what: impl Serialize) -> Option<T> {
        let Entry { path, seed } = self.entry(what);
        let bytes = self.host.read_at(&path, 0..MAX_RECORD_BYTES as u64).await;
        let (len, rest) = bytes.split_first_chunk()?;
        let (sum, rest) = rest.split_first_chunk()?;
        let value = rest.get(..usize::try_from(u64::from_le_bytes(*len)).ok()?)?;
        let is_whole = xxh3_64_with_seed(value, seed) == u64::from_le_bytes(*sum);
        postcard::from_bytes(Some(value).filter(|_| is_whole)?).ok()
    }

    pub async fn remember(&self, what: impl Serialize, value: &impl Serialize) {
        let bytes = postcard::to_extend(value, vec![0; HEADER_BYTES]).ok();
        let Some(mut bytes) = bytes.filter(|it| it.len() <= MAX_RECORD_BYTES) else { return };
        let (entry, (header, value)) = (self.entry(what), bytes.split_at_mut(HEADER_BYTES));
        let words = [value.len() as u64, xxh3_64_with_seed(value, entry.seed)];
        header.copy_from_slice(words.map(u64::to_le_bytes).as_flattened());
        self.write(&entry, 0, bytes).await;
    }

    /// The store's answer to a question or, offline, its last one.
    pub async fn asked<T: Serialize + DeserializeOwned + PartialEq>(
        &self,
        question: &str,
        ask: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        let answer = match self.recall::<T>(question).await {
            Some(last) => match self.if_online(ask).await? {
                Some(answer) if answer != last => answer,
                _ => return Ok(last),
            },
            None => ask.await?,
        };
        self.remember(question, &answer).await;
        Ok(answer)
    }

    /// All of the file. One that an earlier run kept is used once its version has been checked.
    pub async fn whole(&self, max_bytes: u64) -> Result<Vec<u8>, Fault> {
        let keep = async |version: &Version, bytes: &[u8]| {
            self.remember("whole", &(now(), version, Bytes::new(bytes))).await;
        };
        let kept = self.recall::<(u64, Version, ByteBuf)>("whole").await;
        if let Some((checked, version, bytes)) = kept.filter(|it| it.2.len() as u64 <= max_bytes) {
            if (self.keeper.began..=now()).contains(&checked) {
                return Ok(bytes.into_vec());
            }
            match self.if_online(self.host.fetch_version(self.location)).await {
                Ok(None) => return Ok(bytes.into_vec()),
                Ok(Some(found)) if found == version => {
                    keep(&version, &bytes).await;
                    return Ok(bytes.into_vec());
                }
                Err(fault) if fault.is_passing() => return Err(fault),
                _ => {}
            }
        }
        let (bytes, version) = self.host.fetch_whole(self.location, max_bytes).await?;
        if let Some(version) = version.filter(is_lasting) {
            keep(&Version { len: bytes.len() as u64, ..version }, &bytes).await;
        }
        Ok(bytes)
    }

    /// Gives nothing if the store has never answered and cannot be reached. One that has answered
    /// is waited for instead, so that an outage changes no listing.
    async fn if_online<T>(
        &self,
        ask: impl Future<Output = Result<T, Fault>>,
    ) -> Result<Option<T>, Fault> {
        let key = self.location.to_string();
        let store = Vec::from_iter(key.split('/').take(3)).join("/");
        if lock(&self.keeper.offline).contains(&store) {
            return Ok(None);
        }
        match ask.await {
            Err(_) if self.is_told_offline() => Ok(None),
            Err(fault) if fault.is_passing() && fault.away.is_none() => {
                if self.location.is_trusted() && lock(&self.keeper.offline).insert(store.clone()) {
                    let why = fault.message;
                    let line = format!("{store} cannot be reached, so the cache is used: {why}");
                    self.host.warn(line).await;
                }
                Ok(None)
            }
            answer => answer.map(Some),
        }
    }
}
