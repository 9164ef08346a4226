//! Pictures that the caller already holds.

use std::fmt;
use std::sync::Arc;

use super::{ImageWorker, Images};
use crate::{Draw, Fault, Load, Patches, Pixels, WorkerInfo};

/// A picture in memory, with the name that its errors carry. Clones share it.
#[derive(Clone)]
pub struct InMemory {
    name: Arc<str>,
    picture: Held,
}

#[derive(Clone)]
enum Held {
    File(Arc<dyn AsRef<[u8]> + Send + Sync>),
    Pixels(Arc<Pixels<'static>>),
}

impl InMemory {
    /// An image file's bytes, which are not copied.
    pub fn new(name: impl fmt::Display, bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self { name: name.to_string().into(), picture: Held::File(Arc::new(bytes)) }
    }

    /// A picture that is already decoded: [`Pixels`] that own their samples, or a `DynamicImage`.
    pub fn pixels(name: impl fmt::Display, pixels: impl Into<Pixels<'static>>) -> Self {
        Self { name: name.to_string().into(), picture: Held::Pixels(Arc::new(pixels.into())) }
    }

    /// The name that it was given.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl fmt::Debug for InMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("InMemory").field(&self.name).finish()
    }
}

/// The source that [`Images::in_memory`] makes.
#[derive(Clone, Debug)]
pub struct MemoryImages(Images);

impl Images {
    /// The same preprocessing, for keys that hold their own picture.
    ///
    /// ```
    /// use patchfeed::{Images, InMemory, Pool, Recipe};
    ///
    /// let pool = Pool::builder().build(Images::new(Recipe::named("vit")?).in_memory())?;
    /// let upload = std::fs::read("samples/planet.jpg")?;
    /// assert!(pool.load([InMemory::new("upload 1", upload)])[0].is_ok());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn in_memory(self) -> MemoryImages {
        MemoryImages(self)
    }
}

impl Load for MemoryImages {
    type Key = InMemory;
    type Item = Patches;
    type State = ImageWorker;

    fn start(&self, worker: WorkerInfo) -> Result<ImageWorker, Fault> {
        self.0.start(worker)
    }

    fn load(&self, worker: &mut ImageWorker, key: &InMemory, draw: Draw) -> Result<Patches, Fault> {
        match &key.picture {
            Held::File(bytes) => worker.process((**bytes).as_ref(), draw),
            Held::Pixels(pixels) => worker.process_decoded(pixels.borrowed(), draw),
        }
    }

    fn name(&self, key: &InMemory) -> String {
        key.name().into()
    }

    fn joins(item: &Patches, first: &Patches) -> Result<(), Fault> {
        item.joins(first)
    }
}
