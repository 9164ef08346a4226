//! The source for the pictures that a Python caller hands over. Each key names its own recipe, so
//! that one pool serves every call.

use std::ffi::OsString;
use std::sync::Arc;

use bytemuck::try_cast_slice;
use patchfeed::patch::Frame;
use patchfeed::source::ImageWorker;
use patchfeed::{Draw, Fault, Images, Kind, Load, Location, Patches, Pixels, Stage, WorkerInfo};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::borrowed::Borrowed;
use crate::recipe::Ready;

/// How many recipes a worker keeps buffers for.
const KEPT_RECIPES: usize = 4;

/// What `_pictures.py` makes of one picture.
#[derive(FromPyObject)]
pub enum Picture {
    File(File),
    /// A file that is opened as `datasets` opens it.
    Cell {
        file: File,
    },
    Pixels(Decoded),
    /// Why Python could not get its pixels.
    Unreadable {
        why: String,
        is_damaged: bool,
    },
}

#[derive(FromPyObject)]
pub enum File {
    Bytes(PyBackedBytes),
    /// A path or a URL.
    Name(OsString),
}

impl Picture {
    /// Its path or URL, if it has one.
    pub fn name(&self) -> Option<&OsString> {
        match self {
            Self::File(File::Name(name)) | Self::Cell { file: File::Name(name) } => Some(name),
            _ => None,
        }
    }
}

pub struct Decoded {
    samples: Borrowed,
    /// Height, width and channels.
    shape: [usize; 3],
    is_array: bool,
}

impl<'py> FromPyObject<'_, 'py> for Decoded {
    type Error = PyErr;

    fn extract(it: pyo3::Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (shape, is_array) =
            (it.getattr("shape")?.extract()?, it.getattr("is_array")?.extract()?);
        Ok(Self { samples: Borrowed::new(&it.getattr("data")?, shape)?, shape, is_array })
    }
}

impl Decoded {
    fn pixels(&self, blends_floats: bool) -> Pixels<'_> {
        let (data, [height, width, channels]) = (self.samples.bytes(), self.shape);
        let (width, height) = (width as u32, height as u32);
        let pixels = match self.samples.size {
            2 => {
                Pixels::from_u16(try_cast_slice(data).unwrap_or_default(), width, height, channels)
            }
            4 => {
                Pixels::from_f32(try_cast_slice(data).unwrap_or_default(), width, height, channels)
            }
            _ if channels == 4 && self.is_array && blends_floats => {
                return Pixels::new(self.onto_white(), width, height, 3);
            }
            _ => Pixels::new(data, width, height, channels),
        };
        pixels.steps(self.samples.steps)
    }

    fn has_alpha(&self) -> bool {
        self.shape[2].is_multiple_of(2)
    }

    /// torchvision's way to floats and back, which can end a level away from Pillow's blend.
    fn onto_white(&self) -> Vec<u8> {
        let ([height, width, _], [down, across, between]) = (self.shape, self.samples.steps);
        let (bytes, mut rgb) = (self.samples.bytes(), vec![[0; 3]; height * width]);
        for (y, row) in (0..).zip(rgb.chunks_exact_mut(width.max(1))) {
            for (x, pixel) in (0..).zip(row) {
                let unit = |channel: isize| {
                    let offset = y * down + x * across + channel * between;
                    f32::from(bytes[self.samples.first.wrapping_add_signed(offset)]) * (1.0 / 255.0)
                };
                let alpha = unit(3);
                *pixel = [0, 1, 2]
                    .map(|channel| ((unit(channel) * alpha + (1.0 - alpha)) * 255.999) as u8);
            }
        }
        rgb.into_flattened()
    }
}

pub struct Key {
    pub name: String,
    pub picture: Picture,
    pub recipe: Arc<Ready>,
    pub draw: Draw,
    pub frame: Option<Frame>,
}

impl Key {
    fn remote(&self) -> Option<Location> {
        self.picture.name().map(Location::new).filter(|location| location.as_url().is_some())
    }
}

pub struct Pictures;

pub struct Worker {
    info: WorkerInfo,
    /// The one used last comes last.
    kept: Vec<(Arc<Images>, ImageWorker)>,
}

impl Worker {
    fn of_file(&mut self, key: &Key) -> Result<&mut ImageWorker, Fault> {
        let is_cell = matches!(key.picture, Picture::Cell { .. });
        Ok(self.of(&key.recipe.files)?.next_as_datasets(is_cell).next_as_frame(key.frame))
    }

    fn of(&mut self, images: &Arc<Images>) -> Result<&mut ImageWorker, Fault> {
        let entry = match self.kept.iter().position(|(known, _)| Arc::ptr_eq(known, images)) {
            Some(index) => self.kept.remove(index),
            None => (images.clone(), images.start(self.info)?),
        };
        self.kept.drain(..self.kept.len().saturating_sub(KEPT_RECIPES - 1));
        self.kept.push(entry);
        Ok(&mut self.kept.last_mut().expect("it was just added").1)
    }
}

impl Load for Pictures {
    type Key = Arc<Key>;
    type Item = Patches;
    type State = Worker;

    fn start(&self, info: WorkerInfo) -> Result<Worker, Fault> {
        Ok(Worker { info, kept: Vec::new() })
    }

    fn load(&self, worker: &mut Worker, key: &Arc<Key>, _: Draw) -> Result<Patches, Fault> {
        let draw = key.draw;
        let Ready { settings, files, pixels, blends_floats, .. } = &*key.recipe;
        match &key.picture {
            _ if self.reads(key) => self.decode(worker, key, self.read(key)?, draw),
            Picture::File(file) | Picture::Cell { file } => match file {
                File::Bytes(bytes) => worker.of_file(key)?.process(bytes, draw),
                File::Name(path) => worker.of_file(key)?.process_file(path.as_ref(), draw),
            },
            Picture::Pixels(decoded) if !decoded.has_alpha() => {
                let worker = worker.of(files)?.next_as_frame(key.frame);
                worker.process_decoded(decoded.pixels(false), draw)
            }
            Picture::Pixels(decoded) => {
                let item = worker
                    .of(pixels)?
                    .next_as_frame(key.frame)
                    .process_decoded(decoded.pixels(*blends_floats), draw)?;
                if *item.recipe() == settings.recipe {
                    return Ok(item);
                }
                // Only its alpha went another way, and a batch takes the items of one recipe.
                let (recipe, info) = (settings.recipe.clone().into(), item.info().clone());
                Patches::from_parts(recipe, info, item.bytes().into())
                    .map_err(|error| Fault::new(Stage::Worker, error))
            }
            Picture::Unreadable { why, is_damaged } => {
                let kind = if *is_damaged { Kind::Damaged } else { Kind::Unsupported };
                Err(Fault::new(Stage::Decode, why).of(kind))
            }
        }
    }

    fn name(&self, key: &Arc<Key>) -> String {
        key.name.clone()
    }

    fn reads(&self, key: &Arc<Key>) -> bool {
        key.remote().is_some()
    }

    fn read(&self, key: &Arc<Key>) -> Result<Vec<u8>, Fault> {
        key.remote()
            .map_or(Ok(Vec::new()), |url| url.read(key.recipe.settings.limits.max_file_bytes))
    }

    fn decode(
        &self,
        worker: &mut Worker,
        key: &Arc<Key>,
        bytes: Vec<u8>,
        _: Draw,
    ) -> Result<Patches, Fault> {
        worker.of_file(key)?.process(&bytes, key.draw)
    }
}
