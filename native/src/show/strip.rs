//! Draws one row of a contact sheet.

use std::convert::Infallible;

use embedded_graphics::mono_font::iso_8859_1::FONT_6X13;
use embedded_graphics::mono_font::{MonoFont, MonoTextStyle};
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::text::{Baseline, Text};

const FONT: MonoFont<'_> = FONT_6X13;
/// What lies between a cell and the one below it: its name, and a gap.
const BELOW: usize = FONT.character_size.height as usize + GAP;
const GAP: usize = 8;
/// Not black or white, which are what transparency becomes.
const BACKGROUND: u8 = 0x38;
const CROSS: [u8; 3] = [0xe5, 0x48, 0x4d];

/// One row of cells, with their names and the gap below them.
pub struct Strip {
    cell: usize,
    pub width: usize,
    pub pixels: Vec<u8>,
}

impl Strip {
    pub fn new(cell: usize, columns: usize) -> Self {
        let width = GAP + columns * (cell + GAP);
        Self { cell, width, pixels: vec![BACKGROUND; width * (cell + BELOW) * 3] }
    }

    pub fn sheet_height(&self, rows: usize) -> usize {
        GAP + rows * (self.cell + BELOW)
    }

    /// The pixels above the first row, which are like those at the foot of each.
    pub fn top_margin(&self) -> &[u8] {
        &self.pixels[self.pixels.len() - self.width * GAP * 3..]
    }

    pub fn erase(&mut self) {
        self.pixels.fill(BACKGROUND);
    }

    /// Writes as much of the end of `key` as fits under a cell, since keys differ most there.
    pub fn name(&mut self, column: usize, key: &str) {
        let room = self.cell / FONT.character_size.width as usize;
        let mut letters = Vec::from_iter(key.chars().map(|c| if c.is_control() { '?' } else { c }));
        if letters.len() > room {
            letters.splice(..=letters.len() - room, ['«']);
        }
        let at = Point::new((GAP + column * (self.cell + GAP)) as i32, self.cell as i32);
        let style = MonoTextStyle::new(&FONT, Rgb888::WHITE);
        let Ok(_) =
            Text::with_baseline(&String::from_iter(letters), at, style, Baseline::Top).draw(self);
    }

    fn set(&mut self, column: usize, x: usize, y: usize, colour: [u8; 3]) {
        let left = GAP + column * (self.cell + GAP);
        self.pixels.as_chunks_mut().0[y * self.width + left + x] = colour;
    }

    /// Centres the picture in its cell. It is never enlarged, so one that fits keeps its pixels.
    pub fn draw(&mut self, column: usize, size: patchfeed::Size, pixels: &[u8]) {
        let (width, height) = (size.width as usize, size.height as usize);
        let longest = width.max(height).max(self.cell);
        let [across, down] = [width, height].map(|side| (side * self.cell / longest).max(1));
        let (left, top) = ((self.cell - across) / 2, (self.cell - down) / 2);
        let pixels = pixels.as_chunks::<3>().0;
        for (y, x) in (0..down).flat_map(|y| (0..across).map(move |x| (y, x))) {
            let (mut sum, mut count) = ([0; 3], 0);
            for row in y * height / down..(y + 1) * height / down {
                for pixel in &pixels[row * width..][x * width / across..(x + 1) * width / across] {
                    sum = std::array::from_fn(|c| sum[c] + u64::from(pixel[c]));
                    count += 1;
                }
            }
            self.set(column, left + x, top + y, sum.map(|sum| ((sum + count / 2) / count) as u8));
        }
    }

    /// Marks the cell of an input that failed.
    pub fn cross(&mut self, column: usize) {
        for y in self.cell * 3 / 8..self.cell * 5 / 8 {
            for x in y - self.cell / 100..=y + self.cell / 100 {
                self.set(column, x, y, CROSS);
                self.set(column, self.cell - 1 - x, y, CROSS);
            }
        }
    }
}

impl OriginDimensions for Strip {
    fn size(&self) -> Size {
        Size::new(self.width as u32, (self.cell + BELOW) as u32)
    }
}

impl DrawTarget for Strip {
    type Color = Rgb888;
    type Error = Infallible;

    fn draw_iter<I>(&mut self, pixels: I) -> Result<(), Infallible>
    where
        I: IntoIterator<Item = Pixel<Rgb888>>,
    {
        let bounds = self.bounding_box();
        for Pixel(at, colour) in pixels.into_iter().filter(|pixel| bounds.contains(pixel.0)) {
            let place = at.y as usize * self.width + at.x as usize;
            self.pixels.as_chunks_mut().0[place] = [colour.r(), colour.g(), colour.b()];
        }
        Ok(())
    }
}
