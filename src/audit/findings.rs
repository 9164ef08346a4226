//! Pictures that load, and still teach a model nothing new.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::{Info, Margins, Patches, Size, Space};

/// A lossy file of one colour varies by this many levels.
const FLAT_LEVELS: u8 = 2;
/// How far the widest filter blends a border into its picture, in pixels of the coarser size.
const BLEND_PIXELS: f64 = 3.0;

/// What is wrong with a picture that loads. In JSON, the key `problem` names the variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "problem", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Finding {
    /// The model sees one colour, apart from any padding.
    Flat {
        /// Its red, green and blue.
        colour: [u8; 3],
        /// Whether the picture had transparency, as a black logo that is blended on black has.
        transparent: bool,
    },
    /// An earlier picture of the same size gives the model the same bytes.
    Duplicate {
        /// That picture's index.
        of: u64,
    },
}

/// Finds flat pictures and exact duplicates. It keeps a hash and an index for each picture.
///
/// ```
/// use patchfeed::audit::{Finding};
/// use patchfeed::{Audit, Preprocessor, Recipe};
///
/// let item = Preprocessor::new(Recipe::jtp3()).process(&std::fs::read("samples/balloons.jpg")?)?;
/// let mut audit = Audit::default();
/// assert_eq!(audit.add(0, &item), None);
/// assert_eq!(audit.add(1, &item), Some(Finding::Duplicate { of: 0 }));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Default)]
pub struct Audit {
    seen: HashMap<[u8; 16], u64>,
}

impl Audit {
    /// Looks at the picture that the caller calls `index`. A random crop or flip hides duplicates.
    pub fn add(&mut self, index: u64, item: &Patches) -> Option<Finding> {
        // Of a list, the first picture may be flat, and all of them together a duplicate.
        self.add_canvas::<3>(index, item.each_picture().first()?.info(), &item.bytes())
    }

    /// The same for `bytes` that start with the canvas, at `N` bytes a pixel.
    pub(crate) fn add_canvas<const N: usize>(
        &mut self,
        index: u64,
        info: &Info,
        bytes: &[u8],
    ) -> Option<Finding> {
        if let Some(colour) = flat_colour::<N>(info, bytes) {
            return Some(Finding::Flat { colour, transparent: info.alpha.is_some() });
        }
        let Size { width, height } = info.source;
        let hash = xxh3_128_with_seed(bytes, u64::from(width) << 32 | u64::from(height));
        match self.seen.entry(hash.to_le_bytes()) {
            Entry::Occupied(first) => Some(Finding::Duplicate { of: *first.get() }),
            Entry::Vacant(place) => {
                place.insert(index);
                None
            }
        }
    }
}

fn flat_colour<const N: usize>(info: &Info, bytes: &[u8]) -> Option<[u8; 3]> {
    let [columns, rows] = own_part(info)?;
    let canvas = bytes.as_chunks::<N>().0.chunks(info.size().width as usize);
    let mut pixels = canvas.take(rows.end).skip(rows.start).flat_map(|row| &row[columns.clone()]);
    let first = *pixels.next()?.first_chunk()?;
    let (mut least, mut most) = (first, first);
    let stays_close = |pixel: &[u8; N]| {
        (0..3).all(|c| {
            (least[c], most[c]) = (least[c].min(pixel[c]), most[c].max(pixel[c]));
            most[c] - least[c] <= FLAT_LEVELS
        })
    };
    pixels.all(stays_close).then_some(first)
}

/// The columns and rows of the canvas that no fill reaches. `None` if there are none.
fn own_part(info: &Info) -> Option<[Range<usize>; 2]> {
    let (region, crop) = (info.region, info.crop);
    let start = [info.padding.left, info.padding.top].map(|at| at as usize);
    let end = [start[0] + crop.width as usize, start[1] + crop.height as usize];
    if info.border == Margins::default() {
        return Some([0, 1].map(|axis| start[axis]..end[axis]));
    }
    let corners = [region.x, region.y, region.x + region.width, region.y + region.height];
    let corners = info.map_box(corners.map(f64::from), Space::Upright, Space::Model)?;
    let blend = BLEND_PIXELS * info.scale().max(1.0);
    let part = [0, 1].map(|axis| {
        let zeros = f64::from([info.zeros.left, info.zeros.top][axis]);
        let (from, to) =
            ((corners[axis] - zeros + blend).ceil(), corners[axis + 2] - zeros - blend);
        start[axis].max(from as usize)..end[axis].min(to as usize)
    });
    part.iter().all(|range| !range.is_empty()).then_some(part)
}
