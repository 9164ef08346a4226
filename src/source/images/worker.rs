//! The worker state that every source of pictures uses.

use std::marker::PhantomData;
use std::path::Path;
use std::{fmt, io};

use super::Images;
use crate::source::budget::{Account, Claim};
use crate::{
    Draw, Fault, Info, Limits, Location, Patches, Pixels, Prepared, Preprocessor, Stage, WorkerInfo,
};

/// One worker's buffers, from [`Images::start`](crate::Load::start). Each call waits for the pool's
/// decoding budget, so a source of your own can keep one in its state.
///
/// It makes [`Patches`], or after [`headers`](Self::headers) only their [`Info`].
pub struct ImageWorker<P = Patches> {
    product: PhantomData<fn() -> P>,
    images: Images,
    account: Account,
    scratch: Scratch,
}

struct Scratch {
    preprocessor: Preprocessor,
    file: Vec<u8>,
}

impl Scratch {
    fn new(images: &Images) -> Self {
        Self { preprocessor: images.preprocessor(), file: Vec::new() }
    }
}

impl ImageWorker {
    pub(super) fn new(images: &Images, worker: WorkerInfo) -> Result<Self, Fault> {
        images.limits.validate().map_err(|error| Fault::new(Stage::Limits, error))?;
        let account =
            Account::new(images.budget.clone(), worker.workers, images.budget_file.as_deref())
                .map_err(|error| Fault::new(Stage::Worker, format!("the budget file: {error}")))?;
        Ok(Self {
            images: images.clone(),
            account,
            scratch: Scratch::new(images),
            product: PhantomData,
        })
    }

    /// The same worker, which stops at each picture's header and decodes nothing.
    pub fn headers(self) -> ImageWorker<Info> {
        let Self { images, account, scratch, .. } = self;
        ImageWorker { images, account, scratch, product: PhantomData }
    }
}

impl<P: Product> ImageWorker<P> {
    /// The limits that it applies.
    pub fn limits(&self) -> &Limits {
        &self.images.limits
    }

    /// Sets whether the next picture is opened as those of a dataset by name are: upright, and with
    /// its alpha left to the model's processor.
    pub fn next_as_datasets(&mut self, on: bool) -> &mut Self {
        self.scratch.preprocessor.open_as_datasets(on);
        self
    }

    /// Sets which frame of a clip the next picture is. A clip's frames may then load on several
    /// workers, with one draw, and be collated in their order.
    pub fn next_as_frame(&mut self, frame: Option<crate::patch::Frame>) -> &mut Self {
        self.scratch.preprocessor.open_as_frame(frame);
        self
    }

    /// Reads and processes a file. A pipe is read to its end.
    pub fn process_file(&mut self, path: &Path, draw: Draw) -> Result<P, Fault> {
        let (body, limits) = (Location::from(path).body()?, self.limits().clone());
        let bytes = body.expected_bytes().unwrap_or(0);
        // A pipe's length shows only as it is read.
        let read = |buffer: &mut Vec<u8>| {
            let read = body.read_into(buffer, limits.max_file_bytes);
            limits.check_file(buffer.len() as u64).and(read)
        };
        self.read_and_process(bytes, read, draw)
    }

    /// Processes a file's bytes.
    pub fn process(&mut self, bytes: &[u8], draw: Draw) -> Result<P, Fault> {
        self.within_budget(|scratch, claim| run(scratch.preprocessor.prepare(bytes, draw)?, claim))
    }

    /// Processes decoded pixels, as [`Preprocessor::prepare_pixels`] takes them.
    pub fn process_pixels(
        &mut self,
        pixels: &[u8],
        width: u32,
        height: u32,
        channels: usize,
        draw: Draw,
    ) -> Result<P, Fault> {
        self.process_decoded(Pixels::new(pixels, width, height, channels), draw)
    }

    /// Processes decoded pixels.
    pub fn process_decoded(&mut self, pixels: Pixels<'_>, draw: Draw) -> Result<P, Fault> {
        self.within_budget(|scratch, claim| {
            run(scratch.preprocessor.prepare_decoded(pixels, draw)?, claim)
        })
    }

    /// Processes the `bytes` that `read` appends to an empty buffer. They count against the budget.
    pub(in crate::source) fn read_and_process(
        &mut self,
        bytes: u64,
        read: impl FnOnce(&mut Vec<u8>) -> Result<(), Fault>,
        draw: Draw,
    ) -> Result<P, Fault> {
        self.limits().check_file(bytes)?;
        self.within_budget(|Scratch { preprocessor, file }, claim| {
            claim.grow(bytes)?;
            file.clear();
            // One byte over, so that finding the end of the file does not grow the buffer.
            let room = usize::try_from(bytes).unwrap_or(usize::MAX).saturating_add(1);
            file.try_reserve_exact(room).map_err(io::Error::from)?;
            read(file)?;
            // The length of a pipe, or of a list of files, is known only now.
            if let Some(more @ 1..) = (file.len() as u64).checked_sub(bytes) {
                claim.grow(more)?;
            }
            run(preprocessor.prepare(file, draw)?, claim)
        })
    }

    fn within_budget(
        &mut self,
        work: impl FnOnce(&mut Scratch, &mut Claim<'_>) -> Result<P, Fault>,
    ) -> Result<P, Fault> {
        let mut claim = self.account.claim();
        let result = work(&mut self.scratch, &mut claim);
        self.scratch.preprocessor.open_as_datasets(false);
        if claim.is_over_share() {
            // Buffers this large, kept by every worker, would add up to more than the budget.
            self.scratch = Scratch::new(&self.images);
        }
        result
    }
}

fn run<P: Product>(prepared: Prepared<'_>, claim: &mut Claim<'_>) -> Result<P, Fault> {
    P::make(prepared.with_second_thread(claim.has_spare_core()), |bytes| Ok(claim.grow(bytes)?))
}

/// What an [`ImageWorker`] makes of a picture whose header it has read.
pub trait Product: Sized {
    /// Asks `reserve` for any memory before it takes it.
    fn make(
        prepared: Prepared<'_>,
        reserve: impl FnMut(u64) -> Result<(), Fault>,
    ) -> Result<Self, Fault>;
}

impl Product for Patches {
    fn make(
        prepared: Prepared<'_>,
        mut reserve: impl FnMut(u64) -> Result<(), Fault>,
    ) -> Result<Self, Fault> {
        reserve(prepared.memory_bytes())?;
        prepared.run_within(reserve)
    }
}

impl Product for Info {
    fn make(
        prepared: Prepared<'_>,
        _: impl FnMut(u64) -> Result<(), Fault>,
    ) -> Result<Self, Fault> {
        Ok(prepared.info().clone())
    }
}

impl<P> fmt::Debug for ImageWorker<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ImageWorker").field("images", &self.images).finish_non_exhaustive()
    }
}
