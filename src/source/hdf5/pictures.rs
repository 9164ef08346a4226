//! Pictures stored in HDF5, encoded or as pixels, on their way to the image path.

use super::dataset::Dataset;
use super::element::Element;
use super::{File, Key, Reader};
use crate::{
    DType, Draw, Fault, ImageWorker, Images, Kind, Load, Patches, Product, Stage, WorkerInfo,
};

/// A dataset can declare any number of rows without storing one, and each becomes a key.
const MAX_ROWS: usize = 100_000_000;

/// A source from [`Key`] to [`Patches`].
///
/// A key must lead to the bytes of an image file, or to `uint8` pixels of the shape (H, W) or
/// (H, W, C): grey, grey and alpha, RGB or RGBA.
#[derive(Clone)]
pub struct Pictures {
    file: File,
    images: Images,
}

impl Pictures {
    /// The pictures in `file`, with the recipe, limits and mode of `images`.
    pub fn new(file: File, images: Images) -> Self {
        Self { file, images }
    }
}

impl Load for Pictures {
    type Key = Key;
    type Item = Patches;
    type State = (Reader, ImageWorker);

    fn start(&self, worker: WorkerInfo) -> Result<Self::State, Fault> {
        Ok((self.file.reader(), self.images.start(worker)?))
    }

    fn load(&self, state: &mut Self::State, key: &Key, draw: Draw) -> Result<Patches, Fault> {
        state.0.read_picture(key, &mut state.1, draw)
    }

    fn joins(item: &Patches, first: &Patches) -> Result<(), Fault> {
        item.joins(first)
    }

    fn name(&self, key: &Key) -> String {
        format!("{}::{key}", self.file.path.display())
    }
}

impl File {
    /// The number of rows in the dataset `name`, if each has the form of a picture.
    pub fn count_pictures(&self, name: &str) -> Result<u64, Fault> {
        let dataset = Dataset::open(self, name)?;
        dataset.check_shape()?;
        // (H, W, 3) could be H grey pictures, each three pixels wide, but never is.
        let (rows, row) = match dataset.shape.as_deref() {
            Some([_, _, 1..=4]) | Some([]) | None => return Err(not_pictures(&dataset)),
            Some([rows, row @ ..]) => (*rows, row),
        };
        Form::of(&dataset, row)?;
        if rows > MAX_ROWS {
            let message = format!("it declares {rows} rows, over the limit of {MAX_ROWS}");
            return Err(Fault::new(Stage::Limits, message));
        }
        Ok(rows as u64)
    }
}

impl Reader {
    /// Loads the picture at `key` through `worker`, whose limits apply before it is read.
    pub fn read_picture<P: Product>(
        &mut self,
        key: &Key,
        worker: &mut ImageWorker<P>,
        draw: Draw,
    ) -> Result<P, Fault> {
        let mut form = Form::Encoded;
        let array = self.read_selected(key, |dataset| {
            let selection = dataset.select_any(&key.part)?;
            let own_axes = usize::from(!matches!(dataset.element, Element::Number(_)));
            form = Form::of(dataset, &selection.shape[..selection.shape.len() - own_axes])?;
            match form {
                Form::Encoded => worker.limits().check_file(selection.shape[0] as u64)?,
                Form::Pixels { width, height, .. } => worker.limits().check_size(width, height)?,
            }
            dataset.check_size(&selection)?;
            Ok(selection)
        })?;
        match form {
            Form::Encoded => worker.process(array.bytes(), draw),
            Form::Pixels { width, height, channels } => {
                worker.process_pixels(array.bytes(), width, height, channels, draw)
            }
        }
    }
}

#[derive(Clone, Copy)]
enum Form {
    Encoded,
    Pixels { width: u32, height: u32, channels: usize },
}

impl Form {
    /// The form of a picture that takes `shape` of the dataset's elements.
    fn of(dataset: &Dataset, shape: &[usize]) -> Result<Self, Fault> {
        let side = |len: usize| u32::try_from(len).unwrap_or(u32::MAX);
        let pixels =
            |h, w, channels| Ok(Self::Pixels { width: side(w), height: side(h), channels });
        match (&dataset.element, shape) {
            (Element::Bytes(..), []) => Ok(Self::Encoded),
            (Element::Sequence(byte), []) | (Element::Number(byte), [_])
                if matches!(byte.dtype, DType::U8 | DType::I8) =>
            {
                Ok(Self::Encoded)
            }
            (Element::Number(byte), &[h, w]) if byte.dtype == DType::U8 => pixels(h, w, 1),
            (Element::Number(byte), &[h, w, c @ 1..=4]) if byte.dtype == DType::U8 => {
                pixels(h, w, c)
            }
            _ => Err(not_pictures(dataset)),
        }
    }
}

fn not_pictures(dataset: &Dataset) -> Fault {
    let (element, shape) =
        (dataset.element.describe(), dataset.shape.as_deref().unwrap_or_default());
    Fault::new(
        Stage::Decode,
        format!(
            "it holds {element} in the shape {shape:?}; pictures are rows of encoded bytes, or a \
             uint8 stack of the shape (N, H, W) or (N, H, W, C) with 1 to 4 channels"
        ),
    )
    .of(Kind::Unsupported)
}
