//! One channel of a picture, or a sliding window of its rows, laid out for the vector kernels.

use super::simd::MAX_BYTES;

const CACHE_LINE: usize = 64;

/// Scratch above this size is freed after its item, so that one huge picture does not pin its memory.
const MAX_KEPT_BYTES: usize = 48 << 20;

/// Frees `buffer` if it is too large to keep between items.
pub(crate) fn trim<T>(buffer: &mut Vec<T>) {
    if buffer.capacity() * size_of::<T>() > MAX_KEPT_BYTES {
        *buffer = Vec::new();
    }
}

/// A ring of rows: row `y` takes the place of row `y - rows`. Each row ends in slack that kernels
/// may read and overwrite.
#[derive(Default)]
pub(crate) struct Plane {
    bytes: Vec<u8>,
    start: usize,
    stride: usize,
    rows: usize,
}

impl Plane {
    /// Makes room for `rows` rows of `width` bytes. What they hold is left over from earlier use.
    pub fn reshape(&mut self, width: usize, rows: usize) {
        // An odd number of cache lines keeps the rows of one column out of each other's cache sets.
        self.stride = ((width + MAX_BYTES).div_ceil(CACHE_LINE) | 1) * CACHE_LINE;
        self.rows = rows;
        let needed = self.stride * rows + CACHE_LINE;
        if self.bytes.len() < needed {
            self.bytes = vec![0; needed];
        }
        self.start = self.bytes.as_ptr().addr().wrapping_neg() % CACHE_LINE;
    }

    pub fn trim(&mut self) {
        trim(&mut self.bytes);
    }

    pub fn stride(&self) -> usize {
        self.stride
    }

    fn offset(&self, y: usize) -> usize {
        // Few rings need the division, which is slow enough to show on short rows.
        let place = match self.rows.is_power_of_two() {
            true => y & (self.rows - 1),
            false if y < self.rows => y,
            false => y % self.rows,
        };
        self.start + place * self.stride
    }

    /// `count` rows from `y` on. They must not wrap around the ring.
    pub fn rows(&self, y: usize, count: usize) -> &[u8] {
        &self.bytes[self.offset(y)..][..count * self.stride]
    }

    pub fn rows_mut(&mut self, y: usize, count: usize) -> &mut [u8] {
        let offset = self.offset(y);
        &mut self.bytes[offset..][..count * self.stride]
    }

    pub fn row(&self, y: usize) -> &[u8] {
        self.rows(y, 1)
    }

    pub fn row_mut(&mut self, y: usize) -> &mut [u8] {
        self.rows_mut(y, 1)
    }
}

/// One row of red, green and blue, each with a [`Plane`]'s slack.
pub(crate) type Row<'a> = [&'a mut [u8]; 3];

/// Row `y` of three planes.
pub(crate) fn row_of(planes: &mut [Plane; 3], y: usize) -> Row<'_> {
    planes.each_mut().map(|plane| plane.row_mut(y))
}
