//! A mask's file to its class numbers: a palette's indices, or greys as they are stored.

use super::decoder::{Decoder, Scratch};
use super::{Opened, Options};
use crate::{Fault, Kind, Size, Stage};

/// The formats that can keep a number exactly.
const FORMATS: [&str; 5] = ["png", "tiff", "gif", "bmp", "webp"];

/// A mask whose header has been read.
pub(crate) struct MaskFile<'a>(Box<dyn Decoder + 'a>);

impl<'a> MaskFile<'a> {
    pub(crate) fn open(bytes: &'a [u8], options: &Options) -> Result<Self, Fault> {
        let decoder = Opened::file(bytes, options)?.general;
        match decoder.header().format {
            format if FORMATS.contains(&format) => Ok(Self(decoder)),
            format => Err(refuse(format!("{format} does not keep class numbers; save it as PNG"))),
        }
    }

    /// As it is stored.
    pub(crate) fn size(&self) -> Size {
        Size { width: self.0.header().width, height: self.0.header().height }
    }

    pub(crate) fn orientation(&self) -> u8 {
        self.0.header().orientation(true)
    }

    /// Row by row. Colours that are all greys count as those, and alpha counts for nothing.
    pub(crate) fn numbers(mut self) -> Result<Vec<i32>, Fault> {
        let (size, colours) = (self.size(), self.0.header().channels.colours());
        let (is_stored, mut numbers, mut colour) = (self.0.keep_numbers(), Vec::new(), None);
        numbers.try_reserve_exact(size.area() as usize).map_err(std::io::Error::from)?;
        self.0.decode(
            &mut Scratch::default(),
            &mut |row| match row.len() / size.width as usize {
                1 => numbers.extend(row.iter().map(|&byte| i32::from(byte))),
                len => numbers.extend(row.chunks_exact(len).map(|pixel| {
                    if is_stored {
                        return pixel.iter().fold(0, |number, &byte| number << 8 | i32::from(byte));
                    } else if pixel[1..colours].iter().any(|&other| other != pixel[0]) {
                        colour = Some([pixel[0], pixel[1], pixel[2]]);
                    }
                    pixel[0].into()
                })),
            },
        )?;
        let Some([red, green, blue]) = colour else { return Ok(numbers) };
        Err(refuse(format!(
            "it has colours, such as {red}, {green}, {blue}, in place of class numbers; save it in \
             grey or with a palette"
        )))
    }
}

fn refuse(why: String) -> Fault {
    Fault::new(Stage::Decode, why).of(Kind::Unsupported)
}
