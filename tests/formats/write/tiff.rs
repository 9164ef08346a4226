//! TIFFs in any layout.

use std::collections::BTreeMap;

use super::{Picture, pack, zlib};

#[derive(Clone, Debug, Default)]
pub struct Tiff {
    pub big_endian: bool,
    pub big_tiff: bool,
    pub planar: bool,
    /// Tiles of 16 x 16, in place of strips of 7 rows.
    pub tiled: bool,
    /// The value of the Compression tag, where 0 is none.
    pub compression: u32,
    pub predictor: bool,
    /// More tags of numbers, which override the writer's own.
    pub tags: Vec<(u16, Vec<u32>)>,
    pub byte_tags: Vec<(u16, Vec<u8>)>,
}

impl Tiff {
    pub fn write(&self, picture: &Picture, photometric: u32) -> Vec<u8> {
        let (width, height) = if self.tiled { (16, 16) } else { (picture.width, 7) };
        let step = if self.planar { 1 } else { picture.channels };
        let mut blocks = Vec::new();
        for plane in 0..picture.channels / step {
            for top in (0..picture.height).step_by(height) {
                for left in (0..picture.width).step_by(width) {
                    let rows = (top..top + height)
                        .filter(|&y| self.tiled || y < picture.height)
                        .flat_map(|y| {
                            let pixel = |x: usize| {
                                picture.pixel(x.min(picture.width - 1), y.min(picture.height - 1))
                            };
                            let row =
                                (left..left + width).flat_map(|x| &pixel(x)[plane..plane + step]);
                            self.row(row.copied().collect(), step, picture.bits)
                        });
                    blocks.push(self.compress(rows.collect()));
                }
            }
        }
        let shape = [picture.width, picture.height, picture.channels, picture.bits]
            .map(|number| number as u32);
        self.file(shape, photometric, &blocks)
    }

    /// A file of ready-made blocks, for a width, height, channel count and depth.
    pub fn file(
        &self,
        [width, height, channels, bits]: [u32; 4],
        photometric: u32,
        blocks: &[Vec<u8>],
    ) -> Vec<u8> {
        let sizes: Vec<u32> = blocks.iter().map(|block| block.len() as u32).collect();
        let offsets =
            sizes.iter().scan(16, |at, size| Some(std::mem::replace(at, *at + size))).collect();
        let mut tags = BTreeMap::from([(258, vec![bits; channels as usize])]);
        let single = [
            (256, width),
            (257, height),
            (259, self.compression.max(1)),
            (262, photometric),
            (277, channels),
        ];
        let flags = [(284, 1 + u32::from(self.planar)), (317, 1 + u32::from(self.predictor))];
        tags.extend(single.into_iter().chain(flags).map(|(tag, value)| (tag, vec![value])));
        if self.tiled {
            tags.extend([(322, vec![16]), (323, vec![16]), (324, offsets), (325, sizes)]);
        } else {
            tags.extend([(278, vec![7]), (273, offsets), (279, sizes)]);
        }
        if channels == 2 {
            tags.insert(338, vec![2]);
        }
        tags.extend(self.tags.clone());

        // Each entry is its type, its count and its bytes.
        let mut entries: BTreeMap<_, _> =
            self.byte_tags.iter().map(|(tag, b)| (*tag, (7, b.len(), b.clone()))).collect();
        for (tag, values) in tags {
            let (kind, size) =
                if values.iter().all(|&value| value < 1 << 16) { (3, 2) } else { (4, 4) };
            entries.insert(
                tag,
                (
                    kind,
                    values.len(),
                    values.iter().flat_map(|&v| self.number(v as usize, size)).collect(),
                ),
            );
        }
        let word = if self.big_tiff { 8 } else { 4 };
        let mut file = [vec![0; 16], blocks.concat()].concat();
        let mut directory = self.number(entries.len(), if self.big_tiff { 8 } else { 2 });
        for (tag, (kind, count, mut field)) in entries {
            if field.len() > word {
                let at = self.number(file.len(), word);
                file.extend(std::mem::replace(&mut field, at));
            }
            field.resize(word, 0);
            directory.extend(
                [self.number(tag.into(), 2), self.number(kind, 2), self.number(count, word), field]
                    .concat(),
            );
        }
        let version: &[usize] = if self.big_tiff { &[43, 8, 0] } else { &[42] };
        let mut header = vec![if self.big_endian { b'M' } else { b'I' }; 2];
        header.extend(
            version
                .iter()
                .flat_map(|&number| self.number(number, 2))
                .chain(self.number(file.len(), word)),
        );
        file[..header.len()].copy_from_slice(&header);
        [file, directory, vec![0; word]].concat()
    }

    fn number(&self, value: usize, size: usize) -> Vec<u8> {
        let value = value as u64;
        if self.big_endian {
            value.to_be_bytes()[8 - size..].to_vec()
        } else {
            value.to_le_bytes()[..size].to_vec()
        }
    }

    fn row(&self, mut samples: Vec<u16>, step: usize, bits: usize) -> Vec<u8> {
        if self.predictor {
            (step..samples.len())
                .rev()
                .for_each(|at| samples[at] = samples[at].wrapping_sub(samples[at - step]));
        }
        if bits == 16 && !self.big_endian {
            samples.iter_mut().for_each(|sample| *sample = sample.swap_bytes());
        }
        pack(&samples, bits)
    }

    fn compress(&self, bytes: Vec<u8>) -> Vec<u8> {
        let pack_bits = |run: &[u8]| match run {
            [first, second, ..] if run.iter().all(|byte| byte == first) => {
                vec![(257 - run.len()) as u8, *second]
            }
            _ => [&[128, run.len() as u8 - 1], run].concat(),
        };
        match self.compression {
            5 => weezl::encode::Encoder::with_tiff_size_switch(weezl::BitOrder::Msb, 8)
                .encode(&bytes)
                .unwrap(),
            8 | 32946 => zlib(&bytes),
            32773 => bytes.chunks(2).flat_map(pack_bits).collect(),
            _ => bytes,
        }
    }
}
