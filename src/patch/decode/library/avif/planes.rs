//! AV1 pictures to planes of luma and chroma.

use re_rav1d::{Decoder, Picture, PixelLayout, PlanarImageComponent, Settings, pixel};

use crate::Fault;
use crate::patch::decode::fault::{damaged, truncated};
use crate::patch::decode::memory::zeroed_as;

pub(super) const FORMAT: &str = "avif";

pub(super) struct Plane {
    samples: Vec<u16>,
    pub(super) width: usize,
    pub(super) height: usize,
}

impl Plane {
    pub(super) fn row(&self, y: usize) -> &[u16] {
        &self.samples[y * self.width..][..self.width]
    }
}

pub(super) struct Planes {
    /// Luma and, unless the picture is grey, the two of chroma.
    pub(super) planes: Vec<Plane>,
    pub(super) bits: usize,
    /// 1 where chroma is halved, across and down.
    pub(super) halved: (usize, usize),
    /// The stream's own matrix code, and whether it uses the full range.
    pub(super) signal: (u16, bool),
    layout: PixelLayout,
}

impl Planes {
    /// A picture of `size`, from tiles that cover it row by row.
    pub(super) fn decode(
        size: (u32, u32),
        tile: (u32, u32),
        streams: impl Iterator<Item = Result<Vec<u8>, Fault>>,
    ) -> Result<Self, Fault> {
        let (mut whole, columns) = (None, size.0.div_ceil(tile.0) as usize);
        for (index, stream) in streams.enumerate() {
            let picture = decode_stream(stream?, tile)?;
            let whole = match &mut whole {
                Some(whole) => whole,
                None => whole.insert(Self::like(&picture, size)?),
            };
            whole.place(
                &picture,
                (index % columns * tile.0 as usize, index / columns * tile.1 as usize),
            )?;
        }
        whole.ok_or_else(|| truncated(FORMAT))
    }

    fn like(picture: &Picture, (width, height): (u32, u32)) -> Result<Self, Fault> {
        let layout = picture.pixel_layout();
        let (count, halved) = match layout {
            PixelLayout::I400 => (1, (0, 0)),
            PixelLayout::I420 => (3, (1, 1)),
            PixelLayout::I422 => (3, (1, 0)),
            PixelLayout::I444 => (3, (0, 0)),
        };
        let plane = |(across, down): (usize, usize)| {
            let (width, height) =
                ((width as usize + across) >> across, (height as usize + down) >> down);
            Ok(Plane { samples: zeroed_as(width as u64 * height as u64)?, width, height })
        };
        let planes = [(0, 0), halved, halved]
            .into_iter()
            .take(count)
            .map(plane)
            .collect::<Result<_, Fault>>()?;
        let signal =
            (picture.matrix_coefficients() as u16, picture.color_range() == pixel::YUVRange::Full);
        Ok(Self { planes, bits: picture.bit_depth(), halved, signal, layout })
    }

    fn place(&mut self, tile: &Picture, (left, top): (usize, usize)) -> Result<(), Fault> {
        let is_aligned = left & self.halved.0 == 0 && top & self.halved.1 == 0;
        if !is_aligned || (tile.pixel_layout(), tile.bit_depth()) != (self.layout, self.bits) {
            return Err(damaged(FORMAT, "its tiles do not match"));
        }
        let components =
            [PlanarImageComponent::Y, PlanarImageComponent::U, PlanarImageComponent::V];
        let shifts = [(0, 0), self.halved, self.halved];
        for ((plane, component), (across, down)) in
            self.planes.iter_mut().zip(components).zip(shifts)
        {
            let (from, width) = (tile.plane(component), (tile.width() as usize + across) >> across);
            let rows = plane.samples.chunks_exact_mut(plane.width).skip(top >> down);
            for (to, from) in rows.zip(from.chunks(tile.stride(component) as usize)) {
                let to = to[left >> across..].iter_mut().take(width);
                if self.bits == 8 {
                    to.zip(from).for_each(|(to, &from)| *to = from.into());
                } else {
                    to.zip(from.as_chunks().0)
                        .for_each(|(to, &from)| *to = u16::from_ne_bytes(from));
                }
            }
        }
        Ok(())
    }
}

fn decode_stream(stream: Vec<u8>, size: (u32, u32)) -> Result<Picture, Fault> {
    if stream.is_empty() {
        return Err(truncated(FORMAT));
    }
    let mut settings = Settings::new();
    settings.set_n_threads(1);
    settings.set_max_frame_delay(1);
    settings.set_all_layers(false);
    settings.set_frame_size_limit(size.0.saturating_mul(size.1));
    let decoded = Decoder::with_settings(&settings).and_then(|mut decoder| {
        match decoder.send_data(stream, None, None, None) {
            // A picture is ready, and data is left over.
            Err(error) if !error.is_again() => Err(error),
            _ => decoder.get_picture(),
        }
    });
    let picture = decoded.map_err(|_| damaged(FORMAT, "its AV1 data is corrupt"))?;
    if (picture.width(), picture.height()) != size {
        return Err(damaged(FORMAT, "its AV1 picture does not have the size that it declares"));
    }
    Ok(picture)
}

/// The sample of chroma that is nearest to the pixel `at`, and the next nearest, among `len`.
pub(super) fn nearest(at: usize, halved: usize, len: usize) -> [usize; 2] {
    let near = at >> halved;
    [
        near,
        if at.is_multiple_of(2) {
            near.saturating_sub(halved)
        } else {
            (near + halved).min(len - 1)
        },
    ]
}
