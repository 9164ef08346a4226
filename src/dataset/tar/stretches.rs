//! A remote shard's samples, a stretch at a time, so that the first are known before all is fetched.

use super::group::family;
use super::headers::{self, Member, Progress};
use super::{TarIndex, gzip};
use crate::dataset::columns::Columns;
use crate::dataset::host::{Host, REMOTE_READ_AHEAD_BYTES, Window};
use crate::dataset::names::extension;
use crate::{Error, StoredFile};

/// A shard whose headers are read up to some point.
#[derive(Clone)]
pub(in crate::dataset) struct Stretches {
    pub file: StoredFile,
    progress: Progress,
    /// The members of the sample that the last stretch ended in.
    held: Vec<Member>,
}

impl Stretches {
    pub fn new(file: StoredFile) -> Self {
        Self { file, progress: Progress::default(), held: Vec::new() }
    }

    /// The next samples, and what is left after them. A sample's members must lie together.
    pub async fn next(
        self,
        host: &impl Host,
        column: Columns<'_>,
    ) -> Result<(TarIndex, Option<Self>), Error> {
        let Self { file, mut progress, mut held } = self;
        // Its checksum comes last, so nothing of it is known sooner.
        if gzip::is_named(file.location()) {
            return Ok((TarIndex::of(host, &file, column).await?, None));
        }
        let mut whole = headers::Listing::default();
        loop {
            let (listing, rest) = headers::list(
                &mut Window::new(host, &file),
                progress,
                REMOTE_READ_AHEAD_BYTES,
                usize::MAX,
            )
            .await;
            held.extend(listing.members);
            whole.joins += listing.joins;
            whole.later_faults +=
                listing.later_faults + u64::from(whole.fault.is_some() && listing.fault.is_some());
            whole.fault = whole.fault.or(listing.fault);
            let end = if rest.is_some() { last_sample(&held) } else { held.len() };
            whole.members.extend(held.drain(..end));
            match rest {
                Some(rest) if end == 0 => progress = rest,
                _ => {
                    let index = TarIndex::of_members(&file, None, whole, column)?;
                    return Ok((index, rest.map(|progress| Self { file, progress, held })));
                }
            }
        }
    }
}

/// Where the last sample starts: with its family or, in `cat.1.jpg cat.1.txt cat.2.jpg`, with a repeat.
fn last_sample(members: &[Member]) -> usize {
    let names = Vec::from_iter(members.iter().map(|member| member.name.trim_start_matches("./")));
    let starts_family = |&at: &usize| family(names[at]) != family(names[at - 1]);
    let repeats = |&at: &usize| {
        let dots = |name: &str| name.matches('.').count();
        extension(names[at]) == extension(names[0]) && dots(names[at]) == dots(names[0])
    };
    let later = || 1..names.len();
    later().rfind(starts_family).or_else(|| later().rfind(repeats)).unwrap_or(0)
}
