//! A folder: a dataset by name, or else its pictures, or else its shards.

use super::{Lister, Sink};
use crate::dataset::host::Host;
use crate::dataset::hub::card;
use crate::dataset::names::{Container, LeftOut, file_name, has_image_extension, hub_split};
use crate::dataset::tree::Tree;
use crate::dataset::walk::Walker;
use crate::dataset::{Place, Sample};
use crate::{Error, Location};

/// What a folder has shown so far, beside its pictures.
#[derive(Default)]
struct Scan {
    /// Its loose pictures are then those of its README.
    is_from_hub: bool,
    has_pictures: bool,
    shards: Vec<(Container, Location)>,
    left_out: LeftOut,
}

impl<H: Host, S: Sink> Lister<'_, H, S> {
    /// A remote one comes with the `files` in it.
    pub(super) async fn add_folder(
        &mut self,
        folder: &Location,
        files: Option<Vec<String>>,
    ) -> Result<(), Error> {
        let before = self.len().await?;
        let mut tree = files.map(|files| Tree::of_remote(folder, files));
        let papers = self.papers(folder, tree.as_ref()).await?;
        if papers.is_some() || self.options.one_split().is_some() {
            tree = Some(match tree {
                Some(tree) => tree,
                None => Tree::of_local(self.host, folder).await,
            });
        }
        let is_numbered = |path: &String| hub_split(file_name(path)).is_some();
        match (papers, tree) {
            (Some(papers), Some(tree)) => self.add_named(tree, Some(papers)).await?,
            (_, Some(tree))
                if self.options.one_split().is_some() && !tree.paths.iter().any(is_numbered) =>
            {
                self.add_named(tree, None).await?;
            }
            (_, tree) => self.add_plain(folder, tree.filter(|_| folder.as_url().is_some())).await?,
        }
        let count = self.len().await? - before;
        self.remarks.gave(folder, count);
        Ok(())
    }

    /// A local folder is walked as it is added, so that memory does not grow with it.
    async fn add_plain(&mut self, folder: &Location, remote: Option<Tree>) -> Result<(), Error> {
        let Tree { paths, left_out, .. } =
            remote.unwrap_or_else(|| Tree::of_remote(folder, vec![]));
        let is_from_hub = self.is_from_hub(folder, &paths).await;
        let mut scan = Scan { is_from_hub, left_out, ..Scan::default() };
        for path in paths {
            self.scan(folder.join(&path), &mut scan).await?;
        }
        if let Some(path) = folder.as_path() {
            let mut walker = Walker::new(path.into());
            while let Some(found) = walker.next(self.host).await {
                match found {
                    Ok(path) => self.scan(path.into(), &mut scan).await?,
                    Err(failure) => self.keep(Sample::at(Place::Failed(failure)), 1)?,
                }
            }
            scan.left_out.merge(&walker.left_out);
        }
        // Tools write the same samples twice, as a tar with a Parquet file of its captions.
        let wanted = scan.shards.iter().map(|(kind, _)| *kind).min().filter(|_| !scan.has_pictures);
        let mut shards = Vec::new();
        for (kind, shard) in scan.shards {
            match Some(kind) == wanted {
                true => shards.push(shard),
                false => scan.left_out.add(&shard.file_name()),
            }
        }
        for shard in self.of_wanted_splits(folder, shards)? {
            self.add_file(shard, false).await?;
        }
        self.index_waiting().await?;
        self.remarks.left_out(folder, &scan.left_out);
        Ok(())
    }

    /// Whether a folder has a README, and the hub's shards beside it or in `data`.
    async fn is_from_hub(&self, folder: &Location, remote: &[String]) -> bool {
        let is_shard = |name: &str| !name.contains('/') && hub_split(name).is_some();
        let Some(path) = folder.as_path() else {
            return remote.iter().any(|file| file == card::FILE_NAME)
                && remote.iter().any(|file| is_shard(file.strip_prefix("data/").unwrap_or(file)));
        };
        if self.host.node(&path.join(card::FILE_NAME)).await.is_err() {
            return false;
        }
        for place in [path.join("data"), path.into()] {
            let names = self.host.entries(&place).await.unwrap_or_default();
            if names.iter().any(|(name, _)| is_shard(&name.to_string_lossy())) {
                return true;
            }
        }
        false
    }

    async fn scan(&mut self, file: Location, scan: &mut Scan) -> Result<(), Error> {
        if !scan.is_from_hub && has_image_extension(&*file.file_name()) {
            scan.has_pictures = true;
            return self.add_loose(Sample::at(Place::File(file))).await;
        }
        match Container::of(&file.file_name()) {
            Some(kind) if kind <= Container::Zip && !scan.has_pictures => {
                scan.shards.push((kind, file))
            }
            _ => scan.left_out.add(&file.file_name()),
        }
        Ok(())
    }
}
