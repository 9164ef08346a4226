//! Looks for a power cut's traces in a batch that has no checksum, as the first release wrote them.

use std::io::{self, Read};

use super::{BLOCK_BYTES, Stored, Tensor, is_blank};

impl Stored {
    /// Whether its blocks of zeros are all padding, and its mask still
    /// agrees with its pixels on where that is. A picture that is largely black fails this too.
    pub(super) fn has_no_holes(&self) -> io::Result<bool> {
        let Some(used) = self.used_bytes()? else { return Ok(false) };
        let first = self.data_start - self.data_start % BLOCK_BYTES;
        let (mut bytes, mut block) = (self.read_from(first)?, Vec::new());
        for start in (first..self.file.metadata()?.len()).step_by(BLOCK_BYTES as usize) {
            block.clear();
            bytes.by_ref().take(BLOCK_BYTES).read_to_end(&mut block)?;
            let next = used.get(used.partition_point(|&[_, end]| end <= start));
            let is_used = next.is_some_and(|&[from, _]| from < start + BLOCK_BYTES);
            if is_used == is_blank(&block) && (is_used || start >= self.data_start) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The runs of the file that are not padding, in order. `None` if the shapes make no sense.
    fn used_bytes(&self) -> io::Result<Option<Vec<[u64; 2]>>> {
        let mut tensors = Vec::from_iter(self.header.tensors.values());
        tensors.sort_by_key(|tensor| tensor.data_offsets);
        let is_sane = |it: &&Tensor| {
            let items = it.shape.iter().try_fold(1_u64, |items, &len| items.checked_mul(len));
            let bytes = it.data_offsets[1].saturating_sub(it.data_offsets[0]);
            items.is_some_and(|items| (1..=bytes).contains(&items))
        };
        if tensors.is_empty() || !tensors.iter().all(is_sane) {
            return Ok(None);
        }
        // Padded patches are [items, rows, values], and their mask is [items, rows].
        let pixels = tensors.iter().max_by_key(|it| it.data_offsets[1] - it.data_offsets[0]);
        let grid = pixels.and_then(|it| it.shape.get(..2).filter(|_| it.shape.len() == 3));
        let mask = tensors.iter().find(|it| Some(&it.shape[..]) == grid);
        let counts = mask.map(|mask| self.count_rows(mask)).transpose()?;
        let mut used = Vec::new();
        for Tensor { shape, data_offsets } in tensors {
            let [start, end] = data_offsets.map(|offset| self.data_start + offset);
            let Some(counts) = counts.as_ref().filter(|_| shape.get(..2) == grid) else {
                used.push([start, end]);
                continue;
            };
            let row = (end - start) / (shape[0] * shape[1]);
            let starts = (0..).map(|item| start + item * shape[1] * row);
            used.extend(starts.zip(counts).map(|(start, rows)| [start, start + rows * row]));
        }
        Ok(Some(used))
    }

    /// How many rows of each item a mask marks. Every picture has at least one.
    fn count_rows(&self, mask: &Tensor) -> io::Result<Vec<u64>> {
        let [start, end] = mask.data_offsets;
        let mut bytes = self.read_from(self.data_start + start)?;
        let item_bytes = (end - start) / mask.shape[0];
        let (mut item, row_bytes) = (vec![0; item_bytes as usize], item_bytes / mask.shape[1]);
        let count = |_| {
            bytes.read_exact(&mut item)?;
            Ok(item.iter().rposition(|&byte| byte != 0).unwrap_or(0) as u64 / row_bytes + 1)
        };
        (0..mask.shape[0]).map(count).collect()
    }
}
