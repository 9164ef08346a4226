//! The index of a shard with very many members, made a stretch at a time and kept in scratch
//! storage, so that memory does not grow with them.
//!
//! That gives what grouping them all at once gives, unless a sample's members lie far apart, or the
//! shard is damaged. Then it gives up, and the shard is read again, whole.

use std::collections::BTreeSet;

use xxhash_rust::xxh3::xxh3_64;

use super::gzip::Inflated;
use super::headers::{self, Listing, Member, Progress};
use super::{TarEntry, TarIndex, group};
use crate::dataset::columns::Columns;
use crate::dataset::host::{Host, Kept, Window};
use crate::dataset::names::is_hidden;
use crate::{Fault, Kind, Stage, StoredFile};

pub(super) const STRETCH_MEMBERS: usize = 32_768;
/// So many stretches' worth of names are compared at a time.
const COMPARED_STRETCHES: usize = 8;

/// Some of a shard's entries, in scratch storage.
#[derive(Clone, Debug)]
pub(crate) struct Stretch {
    entries: Stored,
    /// The hashes of their families.
    families: Stored,
    inflated: Option<Inflated>,
}

#[derive(Clone, Debug)]
struct Stored(Kept, u64);

impl Stored {
    async fn keep(host: &impl Host, value: &impl serde::Serialize) -> Option<Self> {
        let bytes = postcard::to_stdvec(value).ok()?;
        let len = bytes.len() as u64;
        Some(Self(host.keep(bytes).await.ok()?, len))
    }

    async fn read<T: serde::de::DeserializeOwned>(&self, host: &impl Host) -> Result<T, Fault> {
        let bytes = host.kept(&self.0, 0..self.1).await?;
        postcard::from_bytes(&bytes).map_err(|why| Fault::new(Stage::Read, why))
    }
}

impl Stretch {
    pub(crate) async fn entries(&self, host: &impl Host) -> Result<Vec<TarEntry>, Fault> {
        let mut entries: Vec<TarEntry> = self.entries.read(host).await?;
        entries.iter_mut().for_each(|entry| entry.inflated.clone_from(&self.inflated));
        Ok(entries)
    }
}

/// Goes on from the shard's first stretch of headers.
pub(super) async fn index<H: Host>(
    (host, window): (&H, &mut Window<'_, H>),
    (shard, inflated): (&StoredFile, Option<&Inflated>),
    (mut listing, mut rest): (Listing, Option<Progress>),
    column: Columns<'_>,
) -> Option<TarIndex> {
    let column = Columns { picture: column.picture.map(|it| it.trim_start_matches('.')), ..column };
    let (mut index, mut held) = (TarIndex::default(), Vec::new());
    // Whether a member without a picture is left out depends on the extensions that samples have.
    let (mut extensions, mut has_strays) = (BTreeSet::new(), false);
    loop {
        let is_unlinked =
            |it: &Member| it.bytes.as_ref().is_err_and(|why| why.kind == Kind::NotFound);
        if listing.fault.is_some() || listing.members.iter().any(is_unlinked) {
            return None;
        }
        index.joins += listing.joins;
        for member in listing.members {
            if is_hidden(&member.name) { index.left_out.add_hidden() } else { held.push(member) }
        }
        let end = match rest {
            Some(_) => {
                held.iter().rposition(|it| it.family() != held[held.len() - 1].family())? + 1
            }
            None => held.len(),
        };
        let members = Vec::from_iter(held.drain(..end));
        if column.picture.is_some_and(|column| !group::is_whole_extension(&members, column)) {
            return None;
        }
        let families =
            BTreeSet::from_iter(members.iter().map(|it| xxh3_64(it.family().as_bytes())));
        let before = index.left_out.clone();
        let groups = group::group(&members, column, &mut index.left_out);
        let entries = TarEntry::all(shard, None, &members, groups);
        let own = entries.iter().flat_map(|entry| &entry.members).map(|(extension, _)| extension);
        extensions.insert(BTreeSet::from_iter(own).into_iter().cloned().collect::<Vec<_>>());
        has_strays |= index.left_out != before;
        index.stretches.push(Stretch {
            entries: Stored::keep(host, &entries).await?,
            families: Stored::keep(host, &families).await?,
            inflated: inflated.cloned(),
        });
        let Some(progress) = rest else { break };
        (listing, rest) =
            headers::list(window, progress.unlinked(), u64::MAX, STRETCH_MEMBERS).await;
    }
    let is_sure =
        (!has_strays || extensions.len() == 1) && are_apart(host, &index.stretches).await?;
    is_sure.then_some(index)
}

/// Whether no family is in two stretches.
async fn are_apart(host: &impl Host, stretches: &[Stretch]) -> Option<bool> {
    let passes = stretches.len().div_ceil(COMPARED_STRETCHES) as u64;
    for pass in 0..passes {
        let mut hashes = Vec::new();
        for stretch in stretches {
            let all: Vec<u64> = stretch.families.read(host).await.ok()?;
            hashes.extend(all.into_iter().filter(|hash| hash % passes == pass));
        }
        hashes.sort_unstable();
        if !hashes.is_sorted_by(|a, b| a < b) {
            return Some(false);
        }
    }
    Some(true)
}
