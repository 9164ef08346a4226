//! Writes JPEGs of random coefficients, with any sampling, restart interval and sequence of scans.

use super::super::block::ZIGZAG;

#[derive(Clone, Debug)]
pub struct Shape {
    pub width: usize,
    pub height: usize,
    pub sampling: Vec<(usize, usize)>,
    pub restart_interval: usize,
}

/// Components, first and last coefficient, and high and low bit.
pub type Scan = (Vec<usize>, usize, usize, u8, u8);

pub struct Picture {
    shape: Shape,
    /// For each component, rows of blocks in the order of the file.
    blocks: Vec<Vec<Vec<[i32; 64]>>>,
}

/// One code table serves for all: the commonest symbols get the shortest codes, and the rest 13 or 16 bits.
const COUNTS: [u8; 16] = [0, 1, 2, 3, 2, 2, 2, 2, 2, 2, 2, 0, 36, 0, 0, 190];

fn symbols() -> Vec<u8> {
    let mut symbols: Vec<u8> = (0..=255).collect();
    symbols.sort_by_key(|symbol| if *symbol == 0xF0 { 4 } else { (symbol >> 4) + (symbol & 15) });
    symbols.truncate(COUNTS.iter().map(|&n| usize::from(n)).sum());
    symbols
}

struct Coder {
    codes: [(u32, u32); 256],
    bits: Vec<bool>,
    empty_blocks: u32,
    corrections: Vec<bool>,
}

impl Coder {
    fn new() -> Self {
        let (mut codes, mut code, mut symbols) = ([(0, 0); 256], 0, symbols().into_iter());
        for (length, count) in (1..).zip(COUNTS) {
            for symbol in symbols.by_ref().take(count.into()) {
                codes[usize::from(symbol)] = (code, length);
                code += 1;
            }
            code *= 2;
        }
        Self { codes, bits: Vec::new(), empty_blocks: 0, corrections: Vec::new() }
    }

    fn put(&mut self, value: u32, length: u32) {
        self.bits.extend((0..length).rev().map(|i| value >> i & 1 == 1));
    }

    fn symbol(&mut self, symbol: u32) {
        let (code, length) = self.codes[symbol as usize];
        self.put(code, length);
    }

    fn number(&mut self, run: u32, value: i32) {
        let size = 32 - value.abs().leading_zeros();
        self.symbol(16 * run + size);
        self.put((value - i32::from(value < 0)) as u32, size);
    }

    fn end_empty_blocks(&mut self) {
        if let Some(size) = self.empty_blocks.checked_ilog2() {
            self.symbol(16 * size);
            self.put(self.empty_blocks, size);
            self.bits.append(&mut self.corrections);
            self.empty_blocks = 0;
        }
    }

    /// Codes a band. In a refinement, values of 2 or more are known already, and get a correction bit.
    fn band(&mut self, values: &[i32], refines: bool) {
        let is_new = |value: &i32| *value != 0 && (!refines || value.abs() == 1);
        let (coded, rest) =
            values.split_at(values.iter().rposition(is_new).map_or(0, |last| last + 1));
        let (mut run, mut passed) = (0, Vec::new());
        for value in coded {
            self.end_empty_blocks();
            if is_new(value) {
                self.number(run, *value);
            } else if *value != 0 {
                passed.push(value & 1 == 1);
                continue;
            } else if run < 15 {
                run += 1;
                continue;
            } else {
                self.symbol(0xF0);
            }
            self.bits.append(&mut passed);
            run = 0;
        }
        self.empty_blocks += u32::from(!rest.is_empty());
        self.corrections
            .extend(rest.iter().filter(|&&value| value != 0).map(|value| value & 1 == 1));
    }

    fn flush(&mut self, file: &mut Vec<u8>) {
        self.end_empty_blocks();
        self.bits.resize(self.bits.len().next_multiple_of(8), true);
        for bits in std::mem::take(&mut self.bits).chunks(8) {
            let byte = bits.iter().fold(0, |byte, &bit| byte << 1 | u8::from(bit));
            file.extend(if byte == 0xFF { &[0xFF, 0][..] } else { std::slice::from_ref(&byte) });
        }
    }
}

fn segment(file: &mut Vec<u8>, marker: u8, body: &[u8]) {
    file.extend([&[0xFF, marker], &(body.len() as u16 + 2).to_be_bytes(), body].concat());
}

impl Picture {
    pub fn random(shape: &Shape, rng: &mut fastrand::Rng) -> Self {
        let (across, down) = shape.units();
        let mut block = || {
            let (percent, size) = [(0, 0), (0, 0), (5, 30), (30, 8), (100, 3)][rng.usize(..5)];
            let mut block =
                [0; 64].map(|_| if rng.u8(..100) < percent { rng.i32(-size..=size) } else { 0 });
            block[0] = rng.i32(-400..400);
            block
        };
        let plane = |&(h, v): &(usize, usize)| {
            (0..down * v).map(|_| (0..across * h).map(|_| block()).collect()).collect()
        };
        Self { shape: shape.clone(), blocks: shape.sampling.iter().map(plane).collect() }
    }

    pub fn baseline(&self) -> Vec<u8> {
        self.write(0xC0, &[((0..self.blocks.len()).collect(), 0, 63, 0, 0)])
    }

    pub fn write(&self, frame_marker: u8, scans: &[Scan]) -> Vec<u8> {
        let Shape { width, height, sampling, restart_interval } = &self.shape;
        let mut file = vec![0xFF, 0xD8];
        segment(
            &mut file,
            0xDB,
            &[&[0][..], &ZIGZAG[..64].iter().map(|place| 2 + place % 3).collect::<Vec<_>>()]
                .concat(),
        );
        let mut frame = [
            &[8][..],
            &(*height as u16).to_be_bytes(),
            &(*width as u16).to_be_bytes(),
            &[sampling.len() as u8],
        ]
        .concat();
        frame.extend((1..).zip(sampling).flat_map(|(id, (h, v))| [id, (16 * h + v) as u8, 0]));
        segment(&mut file, frame_marker, &frame);
        // The DC table gives the sizes 0 to 11 the same codes as the AC table does.
        let dc_symbols: Vec<u8> =
            symbols().iter().map(|&symbol| if symbol < 12 { symbol } else { 15 }).collect();
        segment(
            &mut file,
            0xC4,
            &[&[0][..], &COUNTS, &dc_symbols, &[0x10], &COUNTS, &symbols()].concat(),
        );
        segment(&mut file, 0xDD, &(*restart_interval as u16).to_be_bytes());
        scans.iter().for_each(|scan| self.write_scan(&mut file, scan));
        file.extend([0xFF, 0xD9]);
        file
    }

    fn write_scan(&self, file: &mut Vec<u8>, &(ref members, first, last, high, low): &Scan) {
        let selectors: Vec<u8> = members.iter().flat_map(|&c| [c as u8 + 1, 0]).collect();
        segment(
            file,
            0xDA,
            &[&[members.len() as u8][..], &selectors, &[first as u8, last as u8, 16 * high + low]]
                .concat(),
        );
        let Shape { width, height, sampling, restart_interval } = &self.shape;
        let (across, down) = if members == &[0] {
            (width.div_ceil(8), height.div_ceil(8))
        } else {
            self.shape.units()
        };
        let (mut coder, mut predictions) = (Coder::new(), [0; 3]);
        for unit in 0..across * down {
            if unit > 0 && unit.checked_rem(*restart_interval) == Some(0) {
                coder.flush(file);
                file.extend([0xFF, 0xD0 + ((unit / restart_interval - 1) % 8) as u8]);
                predictions = [0; 3];
            }
            for &c in members {
                let (h, v) = if members.len() == 1 { (1, 1) } else { sampling[c] };
                for block in (0..h * v)
                    .map(|i| &self.blocks[c][unit / across * v + i / h][unit % across * h + i % h])
                {
                    if first == 0 && high == 0 {
                        coder.number(
                            0,
                            (block[0] >> low)
                                - std::mem::replace(&mut predictions[c], block[0] >> low),
                        );
                    } else if first == 0 {
                        coder.put((block[0] >> low) as u32, 1);
                    }
                    let band: Vec<i32> = block[first.max(1)..last + 1]
                        .iter()
                        .map(|value| value / (1 << low))
                        .collect();
                    coder.band(&band, high > 0);
                    if first == 0 {
                        coder.end_empty_blocks();
                    }
                }
            }
        }
        coder.flush(file);
    }
}

impl Shape {
    fn units(&self) -> (usize, usize) {
        (self.width.div_ceil(8 * self.sampling[0].0), self.height.div_ceil(8 * self.sampling[0].1))
    }
}
