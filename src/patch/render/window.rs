//! Decoded lines to rows of opaque sRGB, within the area that the resizes read.

use crate::patch::color::Converter;
use crate::patch::decode::{Area, Line};
use crate::patch::plane::Row;

pub(super) struct Window {
    pub area: Area,
    /// Of a whole line.
    pub width: usize,
}

impl Window {
    pub fn new(area: &Area, width: usize) -> Self {
        Self { area: area.grown(0, width, usize::MAX / 2), width }
    }

    /// Writes the window's columns of `line`.
    pub fn convert(&self, line: &mut Line<'_>, mut row: Row<'_>, converter: &mut Converter<'_>) {
        let columns = &self.area.columns;
        if let Line::Planar(write) = line {
            write(row.each_mut().map(|samples| &mut **samples));
        }
        let row = row.map(|samples| &mut samples[columns.start..]);
        match line {
            Line::Interleaved(pixels) => {
                let channels = pixels.len() / self.width;
                converter.convert(&pixels[columns.start * channels..columns.end * channels], row);
            }
            _ => converter.convert_split(row, columns.len()),
        }
    }
}
