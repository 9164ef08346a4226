//! Between interleaved pixels and one row per channel.

use crate::patch::simd::{MAX_BYTES, Vector, kernel};

/// With `N` channels, 16 pixels fill `N` blocks. Entry `[block][channel]` is the shuffle that
/// takes that channel's samples from that block or, unless `splitting`, puts them there.
const fn shuffles<const N: usize>(splitting: bool) -> [[[u8; 16]; N]; N] {
    let mut table = [[[128; 16]; N]; N];
    let mut byte = 0;
    while byte < 16 * N {
        let (place, pixel) = (byte % 16, byte / N);
        let (to, from) = if splitting { (pixel, place) } else { (place, pixel) };
        table[byte / 16][byte % N][to] = from as u8;
        byte += 1;
    }
    table
}

kernel! {
    /// Splits pixels of `N` channels into rows that have a plane's slack.
    pub(crate) fn split<const N: usize>(s: S, pixels: &[u8], rows: &mut [&mut [u8]]) {
        let table = const { &shuffles::<N>(true) };
        let whole = pixels.chunks_exact(N * S::BYTES);
        let mut last = [[0; MAX_BYTES]; N];
        let last = &mut last.as_flattened_mut()[..N * S::BYTES];
        last[..whole.remainder().len()].copy_from_slice(whole.remainder());
        for (i, chunk) in whole.chain([&*last]).enumerate() {
            for (channel, row) in rows[..N].iter_mut().enumerate() {
                let mut samples = s.zero();
                for (block, shuffles) in table.iter().enumerate() {
                    let bytes = s.load_blocks(&chunk[16 * block..], 16 * N);
                    samples = samples.or(bytes.shuffle8(s.load_blocks(&shuffles[channel], 0)));
                }
                samples.store(&mut row[i * S::BYTES..]);
            }
        }
    }
}

kernel! { widest:
    /// Appends `width` RGB pixels, from rows that have a plane's slack.
    pub(crate) fn interleave(s: S, rows: [&[u8]; 3], width: usize, rgb: &mut Vec<u8>) {
        let table = const { &shuffles::<3>(false) };
        let start = rgb.len();
        rgb.resize(start + 3 * width.next_multiple_of(S::BYTES), 0);
        let [red, green, blue] = rows.map(|row| row[..width.next_multiple_of(S::BYTES)].chunks_exact(S::BYTES));
        for (chunk, (r, (g, b))) in rgb[start..].chunks_exact_mut(3 * S::BYTES).zip(red.zip(green.zip(blue))) {
            let channels = [s.load(r), s.load(g), s.load(b)];
            for (block, shuffles) in table.iter().enumerate() {
                let mut bytes = s.zero();
                for (samples, shuffle) in channels.iter().zip(shuffles) {
                    bytes = bytes.or(samples.shuffle8(s.load_blocks(shuffle, 0)));
                }
                bytes.store_blocks(&mut chunk[16 * block..], 48);
            }
        }
        rgb.truncate(start + 3 * width);
    }
}
