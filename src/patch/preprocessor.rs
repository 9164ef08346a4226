//! One picture's way through the stages: header, limits, plan, decode, colour, resize.

use std::sync::Arc;

use super::color::{self, Converter};
use super::decode::{self, Channels, Decoder, Header};
use super::jpeg::{self, Irregular, Jpeg};
use super::profile::Profiles;
use super::resize::{self, Layout, Resizer};
use super::{Applied, Limits, Patches, Plan, Recipe};
use crate::{Draw, Fault, Stage};

/// Fast mode shrinks a JPEG while this many decoded pixels remain for each one that the model sees,
/// in tenths, along each axis. With fewer, detailed photos fall towards 40 dB.
const FAST_MARGIN_TENTHS: u64 = 17;

/// Turns image files into [`Patches`], on the calling thread. Keep one per worker: it reuses its buffers.
pub struct Preprocessor {
    recipe: Arc<Recipe>,
    limits: Limits,
    fast: bool,
    profiles: Profiles,
    scratch: Box<Scratch>,
}

#[derive(Default)]
struct Scratch {
    decode: decode::Scratch,
    jpeg: jpeg::Scratch,
    color: color::Scratch,
    resize: resize::Scratch,
}

impl Preprocessor {
    /// An exact preprocessor with the default limits.
    pub fn new(recipe: Recipe) -> Self {
        let (limits, profiles, scratch) = Default::default();
        Self { recipe: Arc::new(recipe), limits, fast: false, profiles, scratch }
    }

    /// Replaces the limits.
    #[must_use]
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Gives up Python's exact pixels for speed: large JPEGs are decoded at a reduced scale, colour
    /// profiles are applied after the resize, and its weights are shorter. The grid is the same, and so are the bytes on every host.
    #[must_use]
    pub fn fast(self, fast: bool) -> Self {
        Self { fast, ..self }
    }

    /// Preprocesses one image file.
    pub fn process(&mut self, bytes: &[u8]) -> Result<Patches, Fault> {
        self.prepare(bytes, Draw::default())?.run()
    }

    /// Reads an image file's header, checks the limits and plans the work. `draw` decides any augmentation.
    pub fn prepare<'a>(&'a mut self, bytes: &'a [u8], draw: Draw) -> Result<Prepared<'a>, Fault> {
        let decoder = decode::open(bytes, &self.limits)?;
        let header = decoder.header();
        let shape = (header.width as usize, header.height as usize, header.channels.count());
        let jpeg = Jpeg::open(bytes).ok().filter(|jpeg| jpeg.shape() == shape);
        self.plan(decoder, jpeg, draw)
    }

    /// The same for a picture that is already decoded: rows of interleaved grey, grey and alpha, RGB or RGBA.
    pub fn prepare_pixels<'a>(
        &'a mut self,
        pixels: &'a [u8],
        width: u32,
        height: u32,
        channels: usize,
        draw: Draw,
    ) -> Result<Prepared<'a>, Fault> {
        let refuse = |why| Fault::new(Stage::Decode, why);
        let kinds = [Channels::Grey, Channels::GreyAlpha, Channels::Rgb, Channels::Rgba];
        let kind = kinds.into_iter().find(|kind| kind.count() == channels);
        let kind =
            kind.ok_or_else(|| refuse(format!("a picture has 1 to 4 channels, not {channels}")))?;
        self.limits.check_size(width, height)?;
        if (u64::from(width) * u64::from(height)).checked_mul(channels as u64)
            != Some(pixels.len() as u64)
        {
            return Err(refuse(format!(
                "{} bytes are not {width} x {height} pixels of {channels} channels",
                pixels.len()
            )));
        }
        let header = Header {
            format: "raw",
            width,
            height,
            orientation: 1,
            icc: None,
            channels: kind,
            memory_bytes: 0,
        };
        self.plan(Box::new(Pixels { header, pixels }), None, draw)
    }

    fn plan<'a>(
        &'a mut self,
        decoder: Box<dyn Decoder + 'a>,
        jpeg: Option<Jpeg<'a>>,
        draw: Draw,
    ) -> Result<Prepared<'a>, Fault> {
        let header = decoder.header();
        let plan = Plan::new(
            &self.recipe,
            (header.width, header.height),
            header.orientation,
            draw,
            &self.limits,
        )?;
        Ok(Prepared { preprocessor: self, decoder, jpeg, plan })
    }
}

/// A picture that has passed the limits, and is not yet decoded.
pub struct Prepared<'a> {
    preprocessor: &'a mut Preprocessor,
    decoder: Box<dyn Decoder + 'a>,
    jpeg: Option<Jpeg<'a>>,
    plan: Plan,
}

impl Prepared<'_> {
    /// About how much memory [`run`](Self::run) will hold, to count against [`Limits::max_decoding_bytes`].
    pub fn memory_bytes(&self) -> u64 {
        self.decoder.header().memory_bytes + Layout::new(&self.plan, 1).memory_bytes()
    }

    /// Decodes, converts and resizes the picture.
    pub fn run(self) -> Result<Patches, Fault> {
        let Self {
            preprocessor: Preprocessor { recipe, fast, profiles, scratch, .. },
            decoder,
            jpeg,
            plan,
        } = self;
        let header = decoder.header();
        let transform = header
            .icc
            .as_ref()
            .filter(|_| plan.icc)
            .and_then(|icc| profiles.transform(icc, header.channels));
        let applied = Applied {
            format: header.format,
            profile: transform.is_some(),
            alpha: header.channels.has_alpha(),
        };
        let defer = *fast && is_oversampled(&plan, 1);
        let mut converter =
            Converter::new(header.channels, plan.alpha, transform, defer, &mut scratch.color);

        let shrink = [8, 4, 2]
            .into_iter()
            .find(|&shrink| *fast && is_oversampled(&plan, shrink))
            .unwrap_or(1);
        let layout = |shrink: usize| {
            let layout = Layout::new(&plan, shrink);
            if *fast { layout.roughly() } else { layout }
        };
        let quick = jpeg.ok_or(Irregular).and_then(|jpeg| {
            let (shrink, decoding) = (shrink as usize, &mut scratch.jpeg);
            decode_jpeg(jpeg, layout(shrink), shrink, &mut converter, decoding, &mut scratch.resize)
        });
        scratch.jpeg.trim();
        let rgb = quick.or_else(|Irregular| {
            decode_any(decoder, layout(1), &mut converter, &mut scratch.decode, &mut scratch.resize)
        });
        scratch.resize.trim();
        Ok(Patches::new(Arc::clone(recipe), &plan, rgb?, applied))
    }
}

/// Whether the picture still has fast mode's margin at `1 / shrink` of its size.
fn is_oversampled(plan: &Plan, shrink: u64) -> bool {
    [(plan.source.width, plan.resized.0), (plan.source.height, plan.resized.1)]
        .iter()
        .all(|&(from, to)| 10 * u64::from(from) >= FAST_MARGIN_TENTHS * shrink * u64::from(to))
}

fn decode_jpeg(
    jpeg: Jpeg<'_>,
    layout: Layout,
    shrink: usize,
    converter: &mut Converter<'_>,
    decoding: &mut jpeg::Scratch,
    resizing: &mut resize::Scratch,
) -> Result<Vec<u8>, Irregular> {
    let (width, grey) = (layout.width(), jpeg.shape().2 == 1);
    let mut resizer = Resizer::new(layout, converter.is_grey(), resizing);
    jpeg.decode(shrink, decoding, &mut |write| {
        if let Some(mut row) = resizer.row() {
            write(row.each_mut().map(|samples| &mut **samples));
            converter.convert_split(row, grey, width);
        }
        resizer.push();
    })?;
    resizer.finish(|row, width| converter.after_resize(row, width)).ok_or(Irregular)
}

fn decode_any(
    decoder: Box<dyn Decoder + '_>,
    layout: Layout,
    converter: &mut Converter<'_>,
    decoding: &mut decode::Scratch,
    resizing: &mut resize::Scratch,
) -> Result<Vec<u8>, Fault> {
    let mut resizer = Resizer::new(layout, converter.is_grey(), resizing);
    decoder.decode(decoding, &mut |pixels| {
        if let Some(row) = resizer.row() {
            converter.convert(pixels, row);
        }
        resizer.push();
    })?;
    let rgb = resizer.finish(|row, width| converter.after_resize(row, width));
    rgb.ok_or_else(|| Fault::new(Stage::Decode, "the picture ends before its last row"))
}

/// Decoded pixels, in a decoder's place.
struct Pixels<'a> {
    header: Header,
    pixels: &'a [u8],
}

impl Decoder for Pixels<'_> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn decode(
        self: Box<Self>,
        _: &mut decode::Scratch,
        row: &mut dyn FnMut(&[u8]),
    ) -> Result<(), Fault> {
        self.pixels
            .chunks_exact(self.header.width as usize * self.header.channels.count())
            .for_each(row);
        Ok(())
    }
}
