//! The tables and shapes that a file's segments set up, if they are of the kinds that are decoded here.

use super::block::{Block, ZIGZAG};
use super::huffman::Definition;
use super::irregular::Irregular;
use crate::patch::decode::jpeg::markers::{self, DHT, DQT, DRI, EOI, SOS, Segments, Start};

pub(super) struct Component {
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

    fn new(start: &Start<'_>, tables: &[Option<Block>; 4]) -> Result<Self, Irregular> {
        let Start { frame, ycbcr, streams, .. } = start;
        let (count, width, height) =
            (frame.components.len(), frame.size.0 as usize, frame.size.1 as usize);
        let is_coded_plainly = !frame.is_arithmetic() && (*streams || frame.is_progressive());
        // libjpeg upsamples the very narrowest pictures another way.
        if !is_coded_plainly
            || !matches!((count, ycbcr), (1, _) | (3, true))
            || width < 5
            || height == 0
        {
            return Err(Irregular);
        }
        let mut components = Vec::new();
        for (i, &[_, sampling, table]) in frame.components.iter().enumerate() {
            let (h, v) = match (count, i, sampling) {
                (1, _, 0x11 | 0x12 | 0x21 | 0x22) | (_, _, 0x11) => (1, 1),
                (_, 0, 0x12 | 0x21 | 0x22) => (sampling >> 4, sampling & 15),
                _ => return Err(Irregular),
            };
            let quantization =
                tables.get(usize::from(table)).copied().flatten().ok_or(Irregular)?;
            components.push(Component { h: h.into(), v: v.into(), quantization });
        }
        Ok(Self { progressive: frame.is_progressive(), width, height, components })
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

pub(super) struct Setup<'a> {
    /// What is not yet read.
    pub segments: Segments<'a>,
    frame: markers::Frame<'a>,
    huffman: [[Option<Definition<'a>>; 4]; 2],
    restart_interval: usize,
}

impl<'a> Setup<'a> {
    /// Reads up to the first scan's data.
    pub fn open(start: &Start<'a>) -> Result<(Self, Frame, Scan<'a>), Irregular> {
        let segments = Segments(start.file);
        let mut setup =
            Self { segments, frame: start.frame, huffman: Default::default(), restart_interval: 0 };
        let mut tables = [None; 4];
        let scan = loop {
            match setup.next()? {
                (DQT, body) => quantization(body, &mut tables)?,
                (SOS, body) => break setup.scan(body)?,
                _ => {}
            }
        };
        Ok((setup, Frame::new(start, &tables)?, scan))
    }

    /// Reads up to a later scan's data.
    pub fn next_scan(&mut self) -> Result<Scan<'a>, Irregular> {
        match self.next()? {
            (SOS, body) => self.scan(body),
            _ => Err(Irregular),
        }
    }

    /// The next segment that sets neither Huffman tables nor the restart interval.
    fn next(&mut self) -> Result<(u8, &'a [u8]), Irregular> {
        loop {
            match self.segments.next().ok_or(Irregular)? {
                (DHT, body) => self.define_huffman(body)?,
                (DRI, &[high, low]) => {
                    self.restart_interval = u16::from_be_bytes([high, low]).into()
                }
                (DRI | EOI, _) => return Err(Irregular),
                other => return Ok(other),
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

    fn scan(&self, body: &[u8]) -> Result<Scan<'a>, Irregular> {
        let markers::Scan { members, band: [first, last, bits] } =
            self.frame.scan(body).map_err(|_| Irregular)?;
        if !members.is_sorted() {
            return Err(Irregular);
        }
        let table = |class: usize, number: u8| {
            self.huffman[class].get(usize::from(number)).copied().flatten()
        };
        let member = |(component, tables)| Member {
            component,
            dc: table(0, tables >> 4),
            ac: table(1, tables & 15),
        };
        let members = members.into_iter().map(member).collect();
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
