//! The samples of a COCO file: its images, each with the places of its annotations.

use serde_json::Value;

use super::{Lister, Sink, Unopened};
use crate::dataset::annotations::coco::Index;
use crate::dataset::annotations::{Beside, CATEGORIES};
use crate::dataset::host::Host;
use crate::dataset::{Place, Sample, Trouble, table};
use crate::{Fault, Kind, Location, Stage, StoredFile};

/// How many pictures are looked for, to tell which folder has them.
const SOUGHT_PICTURES: usize = 8;

impl<H: Host, S: Sink> Lister<'_, H, S> {
    /// Tells whether `file` is one.
    pub(super) async fn add_coco(
        &mut self,
        file: &StoredFile,
        within: &Unopened,
    ) -> Result<bool, Trouble> {
        let (host, json) = (self.host, file.location());
        let Some(mut index) = Index::of(host, file).await? else { return Ok(false) };
        self.name_objects(json, index.class_names());
        let folder = self.folder_of_pictures(&index, file).await?;
        let mut images = index.images(host, file);
        for number in 0_u64.. {
            let Some(image) = images.image().await? else { break };
            let sample = async {
                let mut image = image?;
                let entries = index.take(file, &image["id"])?;
                let picture = table::at_path(host, json, &under(&folder, name_in(&image)?)).await?;
                let mut sample = Sample::at(Place::File(picture));
                *sample.fields = image.as_object_mut().map(std::mem::take).unwrap_or_default();
                sample.fields.remove("file_name");
                let id = sample.fields.remove("id");
                sample.fields.extend(id.map(|id| ("image_id".into(), id)));
                Ok(Sample { beside: Some(Beside::Coco(entries).into()), ..sample })
            };
            let failed = |fault| Sample::failed(format_args!("{json}::images[{number}]"), fault);
            self.push_labelled(within.holding(sample.await.unwrap_or_else(failed)), 1).await?;
        }
        index.strays(host, file).await?.into_iter().for_each(|note| self.remarks.note(json, note));
        Ok(true)
    }

    pub(super) fn name_objects(&mut self, input: &Location, names: Option<Vec<String>>) {
        let names = names.map(|names| (CATEGORIES.into(), names)).into_iter().collect();
        let doubted = self.remarks.catalog.learn(names, false);
        self.remarks.doubted(input, doubted);
    }

    /// The way from the file to its pictures: those of `annotations/instances_val2017.json` are in
    /// `../val2017/`, for one.
    async fn folder_of_pictures(
        &mut self,
        index: &Index,
        file: &StoredFile,
    ) -> Result<String, Fault> {
        let (host, json) = (self.host, file.location());
        let name = json.file_name();
        let stem = name.rsplit_once('.').map_or(&*name, |(stem, _)| stem);
        let split = stem.rsplit('_').next().unwrap_or(stem);
        let below = [
            "".into(),
            format!("{split}/"),
            format!("images/{split}/"),
            "images/".into(),
            "data/".into(),
        ];
        let folders = Vec::from_iter(
            ["", "../"].iter().flat_map(|up| below.iter().map(move |it| format!("{up}{it}"))),
        );
        let mut images = index.images(host, file);
        for _ in 0..SOUGHT_PICTURES {
            let Some(image) = images.image().await? else { break };
            let image = image.unwrap_or_default();
            let Ok(name) = name_in(&image) else { continue };
            for folder in &folders {
                // A URL that the file names is tried with its row, and never holds up the listing.
                if Location::new(name).as_url().is_some() {
                    return Ok(String::new());
                }
                match async {
                    host.open(&table::at_path(host, json, &under(folder, name)).await?).await
                }
                .await
                {
                    Ok(_) => return Ok(folder.clone()),
                    Err(fault) if fault.may_pass() => return Err(fault),
                    Err(_) => {}
                }
            }
        }
        let tried = folders[1..].join(", ");
        self.remarks
            .note(json, format_args!("its first pictures are not beside it, nor in {tried}"));
        Ok(String::new())
    }
}

fn name_in(image: &Value) -> Result<&str, Fault> {
    let missing = || Fault::new(Stage::Read, "the image has no file_name").of(Kind::NotFound);
    image["file_name"].as_str().filter(|name| !name.trim().is_empty()).ok_or_else(missing)
}

fn under(folder: &str, name: &str) -> String {
    if name.contains("://") || name.starts_with('/') {
        name.into()
    } else {
        format!("{folder}{name}")
    }
}
