//! The segments that say how to decode: tables, the frame and scan headers. Metadata is left to `decode`.

use super::Irregular;
use super::block::{Block, ZIGZAG};
use super::huffman::Definition;

pub(super) struct Component {
    id: u8,
    table: usize,
    /// Blocks per minimum coded unit (MCU), across and down.
    pub h: usize,
    pub v: usize,
    pub quantization: Block,
}

/// A grey picture, or a YCbCr one whose luma is sampled once or twice per chroma sample each way.
pub(super) struct Frame {
    pub progressive: bool,
    pub width: usize,
    pub height: usize,
    pub components: Vec<Component>,
}

impl Frame {
    /// The number of MCUs across and down.
    pub fn units(&self) -> (usize, usize) {
        (
            self.width.div_ceil(8 * self.components[0].h),
            self.height.div_ceil(8 * self.components[0].v),
        )
    }

    fn parse(progressive: bool, body: &[u8]) -> Result<Self, Irregular> {
        let [8, h1, h0, w1, w0, count @ (1 | 3), ref specs @ ..] = *body else {
            return Err(Irregular);
        };
        let (specs, []) = specs.as_chunks::<3>() else { return Err(Irregular) };
        let [width, height] =
            [[w1, w0], [h1, h0]].map(|bytes| usize::from(u16::from_be_bytes(bytes)));
        let mut components = Vec::new();
        for (i, &[id, sampling, table]) in specs.iter().enumerate() {
            let (h, v) = match (count, i, sampling) {
                (1, _, 0x11 | 0x12 | 0x21 | 0x22) | (_, _, 0x11) => (1, 1),
                (_, 0, 0x12 | 0x21 | 0x22) => (sampling >> 4, sampling & 15),
                _ => return Err(Irregular),
            };
            components.push(Component {
                id,
                table: table.into(),
                h: h.into(),
                v: v.into(),
                quantization: [0; 64],
            });
        }
        // libjpeg upsamples the very narrowest pictures another way.
        if specs.len() != usize::from(count) || width < 5 || height == 0 {
            return Err(Irregular);
        }
        Ok(Self { progressive, width, height, components })
    }
}

pub(super) struct Member<'a> {
    pub component: usize,
    pub dc: Option<Definition<'a>>,
    pub ac: Option<Definition<'a>>,
}

pub(super) struct Scan<'a> {
    pub members: Vec<Member<'a>>,
    /// The first and last coefficient, and the bit that the scan before stopped at and that this one stops at.
    pub first: usize,
    pub last: usize,
    pub high: u8,
    pub low: u8,
    pub restart_interval: usize,
}

#[derive(Default)]
pub(super) struct Markers<'a> {
    /// What is not yet read.
    pub rest: &'a [u8],
    huffman: [[Option<Definition<'a>>; 4]; 2],
    restart_interval: usize,
}

const START_OF_SCAN: u8 = 0xDA;

impl<'a> Markers<'a> {
    /// Reads up to the first scan's data.
    pub fn open(bytes: &'a [u8]) -> Result<(Self, Frame, Scan<'a>), Irregular> {
        let rest = bytes.strip_prefix(&[0xFF, 0xD8]).ok_or(Irregular)?;
        let mut markers = Self { rest, ..Self::default() };
        let (mut frame, mut tables, mut jfif, mut adobe) = (None, [None; 4], false, None);
        let header = loop {
            match markers.next()? {
                (marker @ 0xC0..=0xC2, body) if frame.is_none() => {
                    frame = Some(Frame::parse(marker == 0xC2, body)?)
                }
                (0xDB, body) => quantization(body, &mut tables)?,
                (0xE0, body) => jfif |= body.len() >= 14 && body.starts_with(b"JFIF\0"),
                (0xEE, body) if body.starts_with(b"Adobe") => {
                    adobe = body.get(11).copied().or(adobe)
                }
                (0xE1..=0xEF | 0xFE, _) => {}
                (START_OF_SCAN, body) => break body,
                _ => return Err(Irregular),
            }
        };
        let mut frame = frame.ok_or(Irregular)?;
        let named_rgb = frame.components.iter().map(|component| component.id).eq(*b"RGB");
        if frame.components.len() == 3
            && !jfif
            && adobe.map_or(named_rgb, |transform| transform == 0)
        {
            return Err(Irregular);
        }
        for component in &mut frame.components {
            component.quantization =
                tables.get(component.table).copied().flatten().ok_or(Irregular)?;
        }
        let scan = markers.scan(&frame, header)?;
        Ok((markers, frame, scan))
    }

    /// Reads up to a later scan's data.
    pub fn next_scan(&mut self, frame: &Frame) -> Result<Scan<'a>, Irregular> {
        match self.next()? {
            (START_OF_SCAN, body) => self.scan(frame, body),
            _ => Err(Irregular),
        }
    }

    /// The next segment that sets neither Huffman tables nor the restart interval.
    fn next(&mut self) -> Result<(u8, &'a [u8]), Irregular> {
        loop {
            let [0xFF, marker, high, low, ref rest @ ..] = *self.rest else {
                return Err(Irregular);
            };
            let length =
                usize::from(u16::from_be_bytes([high, low])).checked_sub(2).ok_or(Irregular)?;
            let body;
            (body, self.rest) = rest.split_at_checked(length).ok_or(Irregular)?;
            match (marker, body) {
                (0xC4, _) => self.define_huffman(body)?,
                (0xDD, &[high, low]) => {
                    self.restart_interval = u16::from_be_bytes([high, low]).into()
                }
                _ => return Ok((marker, body)),
            }
        }
    }

    fn define_huffman(&mut self, mut body: &'a [u8]) -> Result<(), Irregular> {
        while let [name, rest @ ..] = body {
            let (counts, rest) = rest.split_first_chunk::<16>().ok_or(Irregular)?;
            let symbols;
            (symbols, body) = rest
                .split_at_checked(counts.iter().copied().map(usize::from).sum())
                .ok_or(Irregular)?;
            let class = self.huffman.get_mut(usize::from(name >> 4)).ok_or(Irregular)?;
            *class.get_mut(usize::from(name & 15)).ok_or(Irregular)? = Some((counts, symbols));
        }
        Ok(())
    }

    fn scan(&self, frame: &Frame, body: &[u8]) -> Result<Scan<'a>, Irregular> {
        let [count @ 1..=3, ref specs @ .., first, last, bits] = *body else {
            return Err(Irregular);
        };
        if specs.len() != 2 * usize::from(count) {
            return Err(Irregular);
        }
        let table = |class: usize, number: u8| {
            self.huffman[class].get(usize::from(number)).copied().flatten()
        };
        let mut members: Vec<Member<'a>> = Vec::new();
        for &[id, tables] in specs.as_chunks().0 {
            let component = frame
                .components
                .iter()
                .position(|component| component.id == id)
                .ok_or(Irregular)?;
            if members.last().is_some_and(|before| before.component >= component) {
                return Err(Irregular);
            }
            members.push(Member {
                component,
                dc: table(0, tables >> 4),
                ac: table(1, tables & 15),
            });
        }
        let restart_interval = self.restart_interval;
        Ok(Scan {
            members,
            first: first.into(),
            last: last.into(),
            high: bits >> 4,
            low: bits & 15,
            restart_interval,
        })
    }
}

fn quantization(body: &[u8], tables: &mut [Option<[i16; 64]>; 4]) -> Result<(), Irregular> {
    let (definitions, []) = body.as_chunks::<65>() else { return Err(Irregular) };
    for [name, steps @ ..] in definitions {
        // A table of 16-bit steps has a name of 16 or more.
        let table = tables.get_mut(usize::from(*name)).ok_or(Irregular)?.insert([0; 64]);
        for (&place, &step) in ZIGZAG.iter().zip(steps) {
            table[usize::from(place)] = step.into();
        }
    }
    Ok(())
}
