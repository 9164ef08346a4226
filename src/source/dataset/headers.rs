//! The source that reads no more of a sample than its picture's header takes.

use std::io::Read;

use super::load::{SampleWorker, Samples, packed};
use crate::dataset::{Extras, Host, Place};
use crate::load::retrying;
use crate::patch::bundle::{Bundle, Part, blame};
use crate::patch::holds_header;
use crate::source::host::now;
use crate::{Draw, Fault, Fields, Images, Info, Load, Sample, WorkerInfo};

/// Room for a camera's EXIF, which is at most 64 KiB, and an RGB profile.
const START_BYTES: u64 = 96 << 10;

/// The source from a [`Sample`] to what its picture's header tells. Nothing is decoded.
///
/// Of a JPEG that is a file or a tar member, it reads only the start.
#[derive(Clone, Debug)]
pub struct Headers {
    samples: Samples,
    /// Whether a tar's other members must be read too.
    wants_fields: bool,
}

impl Headers {
    /// Plans pictures with the recipe and limits of `images`.
    pub fn new(images: Images) -> Self {
        Self { samples: Samples::new(images), wants_fields: false }
    }

    fn make(
        &self,
        worker: &mut SampleWorker<Info>,
        sample: &Sample,
        draw: Draw,
    ) -> Result<(Info, Extras), Fault> {
        let Some(start) = retrying(|| self.start_of(sample))? else {
            return self.samples.make(worker, sample, draw);
        };
        Ok((
            worker.images.next_as_datasets(sample.as_datasets).process(&start, draw)?,
            Extras::default(),
        ))
    }

    /// The start of each picture, where those can be read alone and are enough.
    fn start_of(&self, sample: &Sample) -> Result<Option<Vec<u8>>, Fault> {
        let (limits, mut bundle) = (&self.samples.images.limits, Bundle::default());
        for (role, name, place) in sample.parts(limits)? {
            let start = self.start_at(sample, place).map_err(|fault| blame(&name, fault))?;
            let Some(start) = start else { return Ok(None) };
            bundle.push(Part::file(role, name, start), limits)?;
        }
        bundle.into_bytes().map(Some)
    }

    fn start_at(&self, sample: &Sample, place: &Place) -> Result<Option<Vec<u8>>, Fault> {
        let (images, name) = (&self.samples.images, place.key().to_ascii_lowercase());
        // The caller's decoder is shown whole files.
        if !images.decoders.is_empty() || !(name.contains(".jpg") || name.contains(".jpeg")) {
            return Ok(None);
        }
        let start = match place {
            // A pipe cannot be read twice.
            Place::File(file) if file.as_path().is_none_or(|path| path.is_file()) => {
                let body = file.body()?;
                images.limits.check_file(body.expected_bytes().unwrap_or(0))?;
                let mut start = Vec::with_capacity(START_BYTES as usize);
                body.take(START_BYTES).read_to_end(&mut start).map(|_| start)?
            }
            Place::Member { shard, entry }
                if !self.wants_fields && entry.inflated.is_none() && entry.listed.is_none() =>
            {
                let entry = entry.wanted(None, &mut Vec::new())?;
                entry.check(&images.limits)?;
                let (file, bytes) = entry.whole_picture(shard)?;
                let start = bytes.start..bytes.end.min(bytes.start + START_BYTES);
                now(self.samples.stores.of(sample).read(&file, start))?
            }
            _ => return Ok(None),
        };
        Ok(holds_header(&start).then_some(start))
    }
}

impl Load for Headers {
    type Key = Sample;
    type Item = Info;
    type State = SampleWorker<Info>;

    fn start(&self, worker: WorkerInfo) -> Result<Self::State, Fault> {
        let SampleWorker { images, rows } = self.samples.start(worker)?;
        Ok(SampleWorker { images: images.headers(), rows })
    }

    fn load(&self, worker: &mut Self::State, sample: &Sample, draw: Draw) -> Result<Info, Fault> {
        Ok(self.make(worker, sample, draw)?.0)
    }

    fn reads(&self, sample: &Sample) -> bool {
        self.samples.reads(sample)
    }

    fn read(&self, sample: &Sample) -> Result<Vec<u8>, Fault> {
        match self.start_of(sample)? {
            Some(start) => packed(start, &Extras::default()),
            None => self.samples.read(sample),
        }
    }

    fn decode(
        &self,
        worker: &mut Self::State,
        sample: &Sample,
        bytes: Vec<u8>,
        draw: Draw,
    ) -> Result<Info, Fault> {
        Ok(worker.decode(sample, &bytes, draw)?.0)
    }

    fn name(&self, sample: &Sample) -> String {
        sample.key()
    }
}

/// The same source, which gives all of a sample's fields too.
pub(crate) struct Outlines(Headers);

impl Outlines {
    pub fn new(images: Images) -> Self {
        Self(Headers { wants_fields: true, ..Headers::new(images) })
    }
}

impl Load for Outlines {
    type Key = Sample;
    type Item = (Info, Fields);
    type State = SampleWorker<Info>;

    fn start(&self, worker: WorkerInfo) -> Result<Self::State, Fault> {
        self.0.start(worker)
    }

    fn load(
        &self,
        worker: &mut Self::State,
        key: &Sample,
        draw: Draw,
    ) -> Result<Self::Item, Fault> {
        let (info, extras) = self.0.make(worker, key, draw)?;
        Ok((info, extras.fields(key)?))
    }

    fn reads(&self, key: &Sample) -> bool {
        self.0.reads(key)
    }

    fn read(&self, key: &Sample) -> Result<Vec<u8>, Fault> {
        self.0.read(key)
    }

    fn decode(
        &self,
        worker: &mut Self::State,
        key: &Sample,
        bytes: Vec<u8>,
        draw: Draw,
    ) -> Result<Self::Item, Fault> {
        let (info, extras) = worker.decode(key, &bytes, draw)?;
        Ok((info, extras.fields(key)?))
    }

    fn name(&self, key: &Sample) -> String {
        key.key()
    }
}
