//! The samples in one tar, Parquet or Arrow file.

use std::ops::Range;

use super::host::Host;
use super::names::Container;
use super::stream::Slice;
use super::tar::{Stretch, slice};
use super::{Place, Sample, TarEntry, TarIndex, Trouble, parquet};
use crate::dataset::columns::Columns;
use crate::{Error, Fault, Location, StoredFile};

#[derive(Default)]
pub(super) struct Index {
    /// Each run's first sample, and its length.
    pub runs: Vec<(Sample, u64)>,
    /// Those of a long tar come from here instead.
    pub stretches: Vec<Stretch>,
    /// Of a tar that is taken in slices, only the samples that lie here are wanted.
    pub wanted: Option<Range<u64>>,
    /// Why some or all of the shard could not be read.
    pub fault: Option<Fault>,
    pub notes: Vec<String>,
    /// What `datasets` says of the columns: the JSON under `huggingface` in the schema's metadata.
    pub features: Option<String>,
}

pub(super) async fn index(
    host: &impl Host,
    shard: &Location,
    column: Columns<'_>,
    part: Option<&Slice>,
) -> Result<Index, Error> {
    let indexed = async {
        if let Some(part) = part {
            let Some(file) = part.open(host, shard).await? else { return Ok(Index::default()) };
            let (index, wanted) = slice::index(host, &file, column, part.number).await?;
            return Ok(Index { wanted: Some(wanted), ..tar(&file, index) });
        }
        let file = host.open(shard).await?;
        match Container::of(&shard.file_name()) {
            Some(Container::Parquet) => parquet::index(host, &file, column).await,
            #[cfg(feature = "columnar")]
            Some(Container::Arrow) => super::arrow::index(host, &file, column).await,
            #[cfg(not(feature = "columnar"))]
            Some(Container::Arrow) => Err(super::typed::unbuilt().into()),
            _ => Ok(tar(&file, TarIndex::of(host, &file, column).await?)),
        }
    };
    match indexed.await {
        Ok(index) => Ok(index),
        Err(Trouble::Input(fault)) => Ok(Index { fault: Some(fault), ..Index::default() }),
        Err(Trouble::Job(error)) => Err(error),
    }
}

pub(super) fn tar(file: &StoredFile, index: TarIndex) -> Index {
    let TarIndex { entries, stretches, fault, left_out, joins } = index;
    let notes = [
        (joins > 0).then(|| format!("read as {} joined archives", joins + 1)),
        (!left_out.is_empty()).then(|| format!("left out {left_out}")),
    ];
    let notes = notes.into_iter().flatten().collect();
    Index { runs: runs(file.location(), entries), stretches, fault, notes, ..Index::default() }
}

pub(super) fn runs(shard: &Location, entries: Vec<TarEntry>) -> Vec<(Sample, u64)> {
    let run = |entry| (Sample::at(Place::Member { shard: shard.clone(), entry }), 1);
    entries.into_iter().map(run).collect()
}
