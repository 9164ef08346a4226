//! Lists a dataset in steps, for whoever shows its start before the rest is fetched.

use std::collections::VecDeque;

use super::lister::SHARDS_AT_ONCE;
use super::names::Container;
use super::tar::stretches::Stretches;
use super::{Host, Lister, Sample, Sink, Unopened, shard};
use crate::{DatasetOptions, Error};

/// What is not listed yet. As a sink, it takes what the inputs name, and leaves shards unopened.
#[derive(Clone, Default)]
pub(crate) struct Steps {
    ahead: VecDeque<(Sample, u64)>,
    /// The remote tar that the last step ended in.
    tar: Option<(Stretches, Unopened)>,
    opened: usize,
}

impl Sink for Steps {
    const OPENS_SHARDS: bool = false;

    fn push(&mut self, first: Sample, count: u64) -> Result<(), Error> {
        self.ahead.push_back((first, count));
        Ok(())
    }

    fn len(&self) -> u64 {
        self.ahead.len() as u64
    }
}

impl Steps {
    pub fn is_done(&self) -> bool {
        self.ahead.is_empty() && self.tar.is_none()
    }

    /// Lists on, until it has some samples or there are no more.
    pub async fn take<H: Host, S: Sink>(
        &mut self,
        host: &H,
        options: &DatasetOptions,
        lister: &mut Lister<'_, H, S>,
    ) -> Result<(), Error> {
        while lister.len().await? == 0 && !self.is_done() {
            if let Some((tar, found)) = self.tar.take() {
                let (file, index) = (tar.file.clone(), tar.next(host, options.columns()));
                let (index, rest) = index.await?;
                lister.push_index(&found, shard::tar(&file, index), true).await?;
                self.tar = rest.map(|rest| (rest, found));
            } else if let Some((file, kind)) = self.take_shard(|_| true) {
                self.open(host, lister, file, kind).await?;
            }
            while self.tar.is_none()
                && self.ahead.front().is_some_and(|run| shard_in(run).is_none())
                && let Some((first, count)) = self.ahead.pop_front()
            {
                lister.push(first, count).await?;
            }
        }
        Ok(())
    }

    async fn open<H: Host, S: Sink>(
        &mut self,
        host: &H,
        lister: &mut Lister<'_, H, S>,
        found: Unopened,
        kind: Container,
    ) -> Result<(), Error> {
        if kind == Container::Tar && found.file.as_url().is_some() {
            return match host.open(&found.file).await {
                Ok(opened) => {
                    self.tar = Some((Stretches::new(opened), found));
                    Ok(())
                }
                Err(fault) => lister.fail(&found.file, fault, true).await,
            };
        }
        lister.add_file(found, true).await?;
        // Footers are small, so each step reads as many as all before it, side by side.
        for _ in 1..self.opened.min(SHARDS_AT_ONCE) {
            let Some((file, _)) = self.take_shard(|kind| kind == Container::Parquet) else { break };
            lister.add_file(file, true).await?;
        }
        Ok(())
    }

    /// The next input, if it is a shard or table of a kind that is wanted.
    fn take_shard(&mut self, wanted: fn(Container) -> bool) -> Option<(Unopened, Container)> {
        let shard = shard_in(self.ahead.front()?).filter(|(_, kind)| wanted(*kind))?;
        self.ahead.pop_front();
        self.opened += 1;
        Some(shard)
    }
}

fn shard_in((sample, _): &(Sample, u64)) -> Option<(Unopened, Container)> {
    let found = Unopened::of(sample)?;
    Container::of(&found.file.file_name()).map(|kind| (found, kind))
}
