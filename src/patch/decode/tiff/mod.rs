//! TIFF and BigTIFF: the first page, a band of strips or tiles at a time.

mod blocks;
mod fax;
mod samples;
mod tags;
mod ycbcr;

use std::ops::ControlFlow;

use self::blocks::Blocks;
use self::samples::{Model, Samples};
use self::tags::{FORMAT, Tags, tag};
use super::decoder::{Decoder, Rows, Scratch};
use super::directory::Directory;
use super::fault::truncated;
use super::header::Header;
use super::options::Options;
use super::orientation;
use crate::Fault;

pub(super) struct Tiff<'a> {
    header: Header,
    samples: Samples,
    blocks: Blocks<'a>,
    keeps_numbers: bool,
}

impl<'a> Tiff<'a> {
    pub(super) fn open(bytes: &'a [u8], options: &Options) -> Result<Self, Fault> {
        let limits = &options.limits;
        let directory = Directory::first(bytes)
            .filter(|directory| directory.whole)
            .ok_or_else(|| truncated(FORMAT))?;
        let tags = Tags(directory);
        let samples = Samples::new(tags, options.sample_range)?;
        let size = (tags.number(tag::WIDTH, 0)?, tags.number(tag::HEIGHT, 0)?);
        let mut header = Header::new(FORMAT, size, samples.channels, limits)?;
        let blocks = Blocks::new(bytes, tags, &header, &samples, limits)?;
        let metadata = |tag| directory.values(tag).map(|values| values.bytes);
        header.orientation = orientation::find(Some(bytes), metadata(tag::XMP));
        header.always_turned = true;
        header.set_profile(metadata(tag::ICC), limits)?;
        header.memory_bytes = blocks.memory_bytes() + 6 * header.row_bytes() as u64;
        Ok(Self { header, samples, blocks, keeps_numbers: false })
    }
}

impl Decoder for Tiff<'_> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn keep_numbers(&mut self) -> bool {
        let is_plain = matches!(self.samples.model, Model::Direct | Model::Indexed(_));
        self.keeps_numbers = is_plain && self.samples.kept == 1;
        self.keeps_numbers
    }

    fn decode(self: Box<Self>, scratch: &mut Scratch, row: Rows<'_>) -> Result<(), Fault> {
        let Self { header, samples, mut blocks, keeps_numbers } = *self;
        let len = header.width as usize * samples.kept;
        if keeps_numbers {
            let mut values = vec![0.0; len];
            return blocks.for_each_row(scratch, &mut |parts| {
                parts.for_each(|part| samples.unpack_values(&part, &mut values));
                row(Vec::from_iter(values.iter().map(|&it| (it as i32).to_be_bytes()))
                    .as_flattened());
                ControlFlow::Continue(())
            });
        }
        let mut values = vec![0.0; if samples.depth.is_some() { len } else { 0 }];
        let scale = samples.depth.map(|depth| {
            depth.scale(header.pixels(), |survey| {
                blocks.for_each_row(scratch, &mut |parts| {
                    parts.for_each(|part| samples.unpack_values(&part, &mut values));
                    survey(&values)
                })
            })
        });
        let scale = scale.transpose()?.filter(|scale| !scale.is_high_byte());
        let (mut stored, mut colours) = (vec![0; len], vec![0; header.row_bytes()]);
        blocks.for_each_row(scratch, &mut |parts| {
            if let Some(scale) = &scale {
                parts.for_each(|part| samples.unpack_values(&part, &mut values));
                scale.apply(&values, &mut stored);
            } else {
                parts.for_each(|part| samples.unpack(&part, &mut stored));
            }
            row(samples.interpret(&mut stored, &mut colours));
            ControlFlow::Continue(())
        })
    }
}
