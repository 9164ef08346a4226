//! Which samples a shard has.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::gzip::{self, Inflated, Stop};
use super::long::{self, STRETCH_MEMBERS, Stretch};
use super::{TarEntry, group, headers};
use crate::dataset::cache::Cached;
use crate::dataset::columns::Columns;
use crate::dataset::host::{Host, Window};
use crate::dataset::names::{LeftOut, file_name, is_hidden};
use crate::{Error, Fault, Kind, StoredFile};

/// The samples in one shard, for loading in any order.
///
/// Members belong together when their paths are equal up to the first dot of the file name. Every
/// picture is an entry, and so is a sample that has lost its picture, which fails to load.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct TarIndex {
    /// The samples, as stored.
    pub entries: Vec<TarEntry>,
    /// Or, if they are very many, where they are.
    #[serde(skip)]
    pub stretches: Vec<Stretch>,
    /// Why some of the shard could not be read. `entries` holds the rest.
    pub fault: Option<Fault>,
    /// The members that belong to no sample, such as a README.
    pub left_out: LeftOut,
    /// How many times one archive ends and another follows, as after `cat`.
    pub joins: u64,
}

impl TarIndex {
    /// Reads the shard's headers, unless the cache has its index. `column` is the extension of its
    /// pictures, which some must have.
    pub(crate) async fn of(
        host: &impl Host,
        shard: &StoredFile,
        column: Columns<'_>,
    ) -> Result<Self, Error> {
        // The index of a gzipped shard points into scratch storage.
        let cached =
            Cached::of_file(host, shard).await.filter(|_| !gzip::is_named(shard.location()));
        let Some(cached) = cached else { return Self::read(host, shard, column).await };
        // The number changes with the form of an entry.
        let what =
            ("tar 2", shard.version(), column.picture, &column.wanted.target, column.wanted.task);
        if let Some(index) = cached.recall(what).await {
            return Ok(index);
        }
        let index = Self::read(host, shard, column).await?;
        if index.fault.is_none() && index.stretches.is_empty() {
            cached.remember(what, &index).await;
        }
        Ok(index)
    }

    async fn read(
        host: &impl Host,
        shard: &StoredFile,
        column: Columns<'_>,
    ) -> Result<Self, Error> {
        let found = if gzip::is_named(shard.location()) {
            Inflated::of(host, shard).await
        } else {
            Ok(None)
        };
        let inflated = match found {
            Ok(Some((mut inflated, Some(stop)))) => {
                let listing = headers_before(stop, host, shard, &mut inflated).await;
                return Self::of_members(shard, Some(inflated), listing, column);
            }
            Ok(found) => found.map(|(inflated, _)| inflated),
            Err(fault) => return Ok(Self { fault: Some(fault), ..Self::default() }),
        };
        let mut window = match &inflated {
            Some(inflated) => Window::inflated(host, shard, inflated),
            None => Window::new(host, shard),
        };
        let first = headers::list(&mut window, <_>::default(), u64::MAX, STRETCH_MEMBERS).await;
        let listing = match first {
            (listing, None) => listing,
            _ => match long::index((host, &mut window), (shard, inflated.as_ref()), first, column)
                .await
            {
                Some(index) => return Ok(index),
                None => all_headers(window).await,
            },
        };
        Self::of_members(shard, inflated, listing, column)
    }

    pub(super) fn of_members(
        shard: &StoredFile,
        inflated: Option<Inflated>,
        headers::Listing { mut members, mut fault, later_faults, joins }: headers::Listing,
        column: Columns<'_>,
    ) -> Result<Self, Error> {
        let mut left_out = LeftOut::default();
        members
            .extract_if(.., |member| is_hidden(&member.name))
            .for_each(|_| left_out.add_hidden());

        let column =
            Columns { picture: column.picture.map(|it| it.trim_start_matches('.')), ..column };
        let lacks =
            |column| !members.iter().any(|member| group::is_in_column(&member.name, column));
        if let Some(column) = column.picture.filter(|column| lacks(*column))
            && fault.is_none()
            && !members.is_empty()
        {
            let names = members.iter().filter_map(|member| file_name(&member.name).split_once('.'));
            let found = BTreeSet::from_iter(names.map(|(_, extension)| extension).take(100));
            let (shard, found) = (shard.location(), Vec::from_iter(found).join(", "));
            let why = format!("{shard} has no member that ends in {column}; it has {found}");
            return Err(Error::Invalid(why));
        }
        let mut groups = group::group(&members, column, &mut left_out);
        if let Some(fault) = &mut fault {
            // The sample that the cut went through is the shard's failure, not another.
            let lost = |last: &mut group::Group| {
                last.picture.as_ref().is_err_and(|fault| fault.kind == Kind::NotFound)
            };
            groups.pop_if(|last| fault.kind == Kind::CutShort && lost(last));
            if later_faults > 0 {
                fault.message += &format!("; {later_faults} more places are faulty");
            }
        }
        let entries = TarEntry::all(shard, inflated.as_ref(), &members, groups);
        Ok(Self { entries, stretches: Vec::new(), fault, left_out, joins })
    }
}

async fn all_headers(mut window: Window<'_, impl Host>) -> headers::Listing {
    headers::list(&mut window, <_>::default(), u64::MAX, usize::MAX).await.0
}

/// Damage can show long after it began, so it shortens `inflated` to what a checksum has passed.
async fn headers_before(
    Stop { fault, checked }: Stop,
    host: &impl Host,
    shard: &StoredFile,
    inflated: &mut Inflated,
) -> headers::Listing {
    let listing = all_headers(Window::inflated(host, shard, inflated)).await;
    let is_damage = |fault: &&Fault| fault.kind == Kind::Damaged;
    // Damage can also hide the end of the stream, and so look like a cut.
    let fault = [Some(&fault), listing.fault.as_ref()]
        .into_iter()
        .flatten()
        .find(is_damage)
        .unwrap_or(&fault)
        .clone();
    let listing = match fault.kind {
        Kind::Damaged => {
            inflated.len = checked;
            all_headers(Window::inflated(host, shard, inflated)).await
        }
        _ => listing,
    };
    headers::Listing { fault: Some(fault), ..listing }
}
