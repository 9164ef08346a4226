//! One worker's view of a file: its buffers, and what it keeps to make the next row quick.

use super::chunks::Chunks;
use super::dataset::{Dataset, Selection};
use super::element::Element;
use super::key::Part;
use super::region::Region;
use super::{File, Key};
use crate::{Array, Fault};

/// The most that a reader keeps of decoded rows.
const MAX_BAND_BYTES: u64 = 128 << 20;

/// Reads keys on the caller's thread. A pool makes one for each worker.
pub struct Reader {
    file: File,
    chunks: Chunks,
    last: Option<Last>,
}

/// The dataset that was read last.
struct Last {
    name: String,
    dataset: Dataset,
    band: Band,
}

/// The rows that share their chunks with the last row read, so that these are decoded only once.
#[derive(Default)]
struct Band {
    last_row: Option<usize>,
    rows: Option<(Region, Array)>,
}

impl Reader {
    pub(super) fn new(file: File) -> Self {
        Self { file, chunks: Chunks::default(), last: None }
    }

    /// Loads one key.
    pub fn read(&mut self, key: &Key) -> Result<Array, Fault> {
        self.read_selected(key, |dataset| dataset.select(&key.part))
    }

    /// The dataset `name`, which stays open until another is asked for.
    pub(super) fn dataset(&mut self, name: &str) -> Result<&Dataset, Fault> {
        let last = match self.last.take() {
            Some(last) if last.name == name => last,
            _ => {
                let dataset = Dataset::open(&self.file, name)?;
                Last { name: name.into(), dataset, band: Band::default() }
            }
        };
        Ok(&self.last.insert(last).dataset)
    }

    /// Loads what `select` chooses of the key's dataset.
    pub(super) fn read_selected(
        &mut self,
        key: &Key,
        select: impl FnOnce(&Dataset) -> Result<Selection<'_>, Fault>,
    ) -> Result<Array, Fault> {
        self.dataset(&key.name)?;
        let Last { dataset, band, .. } = self.last.as_mut().expect("it was just opened");
        let selection = select(dataset)?;
        match key.part {
            Part::Row(_) => band.read(dataset, &selection, &mut self.chunks),
            _ => dataset.read(&selection, &mut self.chunks),
        }
    }
}

impl Band {
    fn read(
        &mut self,
        dataset: &Dataset,
        row: &Selection,
        chunks: &mut Chunks,
    ) -> Result<Array, Fault> {
        let last_row = self.last_row.replace(row.region.start[0]);
        if !self.rows.as_ref().is_some_and(|(region, _)| region.contains(&row.region)) {
            self.rows = None;
            if let Some(band) = last_row.and_then(|last_row| worth_keeping(dataset, row, last_row))
            {
                let rows = dataset.read(&band, chunks)?;
                self.rows = Some((band.region, rows));
            }
        }
        let Some((region, rows)) = &self.rows else { return dataset.read(row, chunks) };
        let mut array = Array::zeros(row.number.dtype, row.shape.clone());
        let (from, to) = ((region, rows.bytes()), (&row.region, array.bytes_mut()));
        row.region.copy(from, to, row.number.item_bytes);
        Ok(array)
    }
}

/// The band around `row`, if rows are being read in short steps and it is small enough to keep.
fn worth_keeping<'a>(
    dataset: &Dataset,
    row: &Selection<'a>,
    last_row: usize,
) -> Option<Selection<'a>> {
    let (rows, height) = (dataset.shape.as_ref()?[0], dataset.chunk.as_ref()?[0]);
    let at = row.region.start[0];
    let is_sequence = matches!(dataset.element, Element::Sequence(_));
    if is_sequence || dataset.filters.is_empty() || height == 1 || at.abs_diff(last_row) >= height {
        return None;
    }
    let mut region = row.region.clone();
    region.start[0] = at - at % height;
    region.shape[0] = height.min(rows - region.start[0]);
    let shape = [&region.shape[..1], &row.shape].concat();
    let band = Selection { number: row.number, region, shape };
    let is_small = band.region.bytes(row.number.item_bytes) <= MAX_BAND_BYTES;
    (is_small && dataset.check_size(&band).is_ok()).then_some(band)
}
