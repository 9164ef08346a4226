//! Turns rows of packed indices into colours. Grey of under 8 bits is a palette too.

use super::header::Channels;

pub(super) struct Palette {
    /// The samples of each index. An index that the file does not define is opaque black.
    entries: Box<[[u8; 4]; 256]>,
    pub(super) channels: Channels,
}

impl Palette {
    pub(super) fn rgb(colours: impl Iterator<Item = [u8; 3]>) -> Self {
        let mut entries = Box::new([[0, 0, 0, 255]; 256]);
        for (entry, colour) in entries.iter_mut().zip(colours) {
            entry[..3].copy_from_slice(&colour);
        }
        Self { entries, channels: Channels::Rgb }
    }

    /// Even steps from black to white, for 1 to 8 bits.
    pub(super) fn grey(bits: usize) -> Self {
        let top = (1 << bits) - 1;
        let entries =
            Box::new(std::array::from_fn(|index| [(index.min(top) * 255 / top) as u8, 255, 0, 0]));
        Self { entries, channels: Channels::Grey }
    }

    pub(super) fn set_alpha(&mut self, index: usize, alpha: u8) {
        self.channels = self.channels.with_alpha(true);
        if let Some(entry) = self.entries.get_mut(index) {
            entry[self.channels.count() - 1] = alpha;
        }
    }

    /// Fills `out` from indices of 1, 2, 4 or 8 bits, the first in the highest bits.
    pub(super) fn expand(&self, packed: &[u8], bits: usize, out: &mut [u8]) {
        match self.channels.count() {
            1 => self.expand_to::<1>(packed, bits, out),
            2 => self.expand_to::<2>(packed, bits, out),
            3 => self.expand_to::<3>(packed, bits, out),
            _ => self.expand_to::<4>(packed, bits, out),
        }
    }

    fn expand_to<const N: usize>(&self, packed: &[u8], bits: usize, out: &mut [u8]) {
        let pixels = out.as_chunks_mut::<N>().0.iter_mut();
        let paint = |pixel: &mut [u8; N], index: u8| {
            pixel.copy_from_slice(&self.entries[usize::from(index)][..N])
        };
        if bits == 8 {
            pixels.zip(packed).for_each(|(pixel, &index)| paint(pixel, index));
        } else {
            pixels.enumerate().for_each(|(x, pixel)| {
                paint(pixel, packed[x * bits / 8] << (x * bits % 8) >> (8 - bits))
            });
        }
    }
}
