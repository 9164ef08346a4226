//! GIF: the first frame, in its place on the screen.

use super::bytes::little;
use super::decoder::{Decoder, Rows, Scratch};
use super::fault::{damaged, truncated};
use super::header::Header;
use super::lzw;
use super::palette::Palette;
use crate::{Fault, Limits};

const FORMAT: &str = "gif";

pub(super) struct Gif<'a> {
    header: Header,
    frame: Frame<'a>,
}

struct Frame<'a> {
    screen: (u32, u32),
    corner: (u32, u32),
    size: (u32, u32),
    interlaced: bool,
    palette: Palette,
    /// The index around a frame that is smaller than the screen: the transparent one, else 0, as in Pillow.
    background: u8,
    code_size: u8,
    blocks: &'a [u8],
}

impl<'a> Frame<'a> {
    /// `None` if the file ends first.
    fn first(bytes: &'a [u8]) -> Option<Self> {
        let pair = |bytes, at| Some((little(bytes, at, 2)?, little(bytes, at + 2, 2)?));
        let table = |flags: u8, rest: &'a [u8]| {
            rest.split_at_checked(usize::from(flags >> 7) * (6 << (flags & 7)))
        };
        let (global, mut rest) = table(*bytes.get(10)?, bytes.get(13..)?)?;
        let mut transparent = None;
        let descriptor = loop {
            match rest {
                [b',', descriptor @ ..] => break descriptor,
                [b'!', label, blocks @ ..] => {
                    if let (0xF9, [4..=255, flags, _, _, index, ..]) = (label, blocks) {
                        transparent = (flags & 1 == 1).then_some(*index).or(transparent);
                    }
                    rest = blocks;
                    while next_block(&mut rest).is_some() {}
                }
                [] | [b';', ..] => return None,
                [_stray, after @ ..] => rest = after,
            }
        };
        let flags = *descriptor.get(8)?;
        let (local, rest) = table(flags, &descriptor[9..])?;
        let mut palette = match if local.is_empty() { global } else { local } {
            [] => Palette::grey(8),
            colours => Palette::rgb(colours.as_chunks().0.iter().copied()),
        };
        if let Some(index) = transparent {
            palette.set_alpha(index.into(), 0);
        }
        let (&code_size, blocks) = rest.split_first()?;
        Some(Self {
            screen: pair(bytes, 6)?,
            corner: pair(descriptor, 0)?,
            size: pair(descriptor, 4)?,
            interlaced: flags & 0x40 != 0,
            palette,
            background: transparent.unwrap_or(0),
            code_size,
            blocks,
        })
    }

    /// Where row `y` of the frame is stored.
    fn stored_row(&self, y: usize) -> usize {
        let height = self.size.1 as usize;
        match y.trailing_zeros() {
            _ if !self.interlaced => y,
            0 => height.div_ceil(2) + y / 2,
            1 => height.div_ceil(4) + y / 4,
            2 => height.div_ceil(8) + y / 8,
            _ => y / 8,
        }
    }
}

/// Takes a data sub-block, or the terminator. The last may be cut short.
fn next_block<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (&len, after) = rest.split_first()?;
    let block;
    (block, *rest) = after.split_at(after.len().min(len.into()));
    (len > 0).then_some(block)
}

impl<'a> Gif<'a> {
    pub(super) fn open(bytes: &'a [u8], limits: &Limits) -> Result<Self, Fault> {
        let frame = Frame::first(bytes).ok_or_else(|| truncated(FORMAT))?;
        let Frame { screen, corner, size, .. } = frame;
        if size.0 == 0 || size.1 == 0 || !(1..=11).contains(&frame.code_size) {
            return Err(damaged(FORMAT, "its first frame has no size, or an impossible code size"));
        }
        // A screen that is too small grows to hold the frame.
        let screen = (screen.0.max(corner.0 + size.0), screen.1.max(corner.1 + size.1));
        let mut header = Header::new(FORMAT, screen, frame.palette.channels, limits)?;
        header.memory_bytes = u64::from(size.0) * u64::from(size.1) + bytes.len() as u64;
        Ok(Self { header, frame })
    }
}

impl Decoder for Gif<'_> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn keep_numbers(&mut self) -> bool {
        self.frame.palette = Palette::grey(8);
        self.header.channels = self.frame.palette.channels;
        true
    }

    fn decode(self: Box<Self>, _: &mut Scratch, row: Rows<'_>) -> Result<(), Fault> {
        let Self { header, mut frame } = *self;
        let ((left, top), (width, height)) = (frame.corner, frame.size);
        let mut stream = Vec::new();
        while let Some(block) = next_block(&mut frame.blocks) {
            stream.extend_from_slice(block);
        }
        let coding = lzw::Coding::Gif(frame.code_size);
        let indices = lzw::expand(FORMAT, coding, &stream, u64::from(width) * u64::from(height))?;

        let width = width as usize;
        let (mut line, mut colours) = (vec![0; header.width as usize], vec![0; header.row_bytes()]);
        for y in 0..header.height {
            line.fill(frame.background);
            if (top..top + height).contains(&y) {
                let stored = &indices[frame.stored_row((y - top) as usize) * width..][..width];
                line[left as usize..][..width].copy_from_slice(stored);
            }
            frame.palette.expand(&line, 8, &mut colours);
            row(&colours);
        }
        Ok(())
    }
}
