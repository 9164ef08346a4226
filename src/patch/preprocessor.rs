//! One picture's way through the stages: header, limits, plan, decode, colour, resize.

use std::sync::Arc;

use super::color::{self, Converter};
use super::decode::{self, Channels, Line, Opened, Options, Pass, Pixels};
use super::profile::Profiles;
use super::resize::{self, Layout, Resizer};
use super::{Applied, Limits, Patches, Plan, Recipe};
use crate::{Draw, Fault, Kind, Stage};

/// Fast mode shrinks a JPEG while this many decoded pixels remain for each one that the model sees,
/// in tenths, along each axis. With fewer, detailed photos fall towards 40 dB.
const FAST_MARGIN_TENTHS: u64 = 17;

/// Turns image files into [`Patches`], on the calling thread. Keep one per worker: it reuses its buffers.
pub struct Preprocessor {
    recipe: Arc<Recipe>,
    options: Options,
    fast: bool,
    profiles: Profiles,
    scratch: Box<Scratch>,
}

#[derive(Default)]
struct Scratch {
    decode: decode::Scratch,
    color: color::Scratch,
    resize: resize::Scratch,
}

impl Preprocessor {
    /// An exact preprocessor with the default limits.
    pub fn new(recipe: Recipe) -> Self {
        let (profiles, scratch) = Default::default();
        let options = Options::new(recipe.rules().sample_range);
        Self { recipe: Arc::new(recipe), options, fast: false, profiles, scratch }
    }

    /// Replaces the limits.
    #[must_use]
    pub fn limits(mut self, limits: Limits) -> Self {
        self.options.limits = limits;
        self
    }

    /// Gives up Python's exact pixels for speed: large JPEGs are decoded at a reduced scale, colour
    /// profiles are applied after the resize, and its weights are shorter. The grid is the same, and so are the bytes on every host.
    #[must_use]
    pub fn fast(self, fast: bool) -> Self {
        Self { fast, ..self }
    }

    /// Preprocesses one image file. Each call draws anew for any augmentation.
    pub fn process(&mut self, bytes: &[u8]) -> Result<Patches, Fault> {
        self.process_with(bytes, Draw::fresh())
    }

    /// The same, with the seed, epoch and index that decide any augmentation.
    pub fn process_with(&mut self, bytes: &[u8], draw: Draw) -> Result<Patches, Fault> {
        self.prepare(bytes, draw)?.run()
    }

    /// Preprocesses a picture that is already decoded. Each call draws anew for any augmentation.
    pub fn process_pixels<'a>(
        &'a mut self,
        pixels: impl Into<Pixels<'a>>,
    ) -> Result<Patches, Fault> {
        self.prepare_decoded(pixels.into(), Draw::fresh())?.run()
    }

    /// Reads an image file's header, checks the limits and plans the work. `draw` decides any augmentation.
    pub fn prepare<'a>(&'a mut self, bytes: &'a [u8], draw: Draw) -> Result<Prepared<'a>, Fault> {
        self.plan(Opened::file(bytes, &self.options)?, draw)
    }

    /// The same for a picture that is already decoded.
    pub fn prepare_decoded<'a>(
        &'a mut self,
        pixels: Pixels<'a>,
        draw: Draw,
    ) -> Result<Prepared<'a>, Fault> {
        self.plan(Opened::pixels(pixels, &self.options)?, draw)
    }

    /// [`prepare_decoded`](Self::prepare_decoded), with the arguments of [`Pixels::new`].
    pub fn prepare_pixels<'a>(
        &'a mut self,
        pixels: &'a [u8],
        width: u32,
        height: u32,
        channels: usize,
        draw: Draw,
    ) -> Result<Prepared<'a>, Fault> {
        self.prepare_decoded(Pixels::new(pixels, width, height, channels), draw)
    }

    fn plan<'a>(&'a mut self, picture: Opened<'a>, draw: Draw) -> Result<Prepared<'a>, Fault> {
        let header = picture.header();
        let (size, orientation) =
            ((header.width, header.height), header.orientation(self.recipe.rules().exif));
        let plan = Plan::new(&self.recipe, size, orientation, draw, &self.options.limits)?;
        Ok(Prepared { preprocessor: self, picture, plan })
    }
}

/// A picture that has passed the limits, and is not yet decoded.
pub struct Prepared<'a> {
    preprocessor: &'a mut Preprocessor,
    picture: Opened<'a>,
    plan: Plan,
}

impl Prepared<'_> {
    /// About how much memory [`run`](Self::run) will hold, to count against [`Limits::max_decoding_bytes`].
    pub fn memory_bytes(&self) -> u64 {
        self.picture.memory_bytes() + Layout::new(&self.plan, 1).memory_bytes()
    }

    /// Decodes, converts and resizes the picture.
    pub fn run(self) -> Result<Patches, Fault> {
        self.run_within(|_| Ok(()))
    }

    /// The same, under a budget. An irregular file may turn out to need more than
    /// [`memory_bytes`](Self::memory_bytes): `reserve` is first asked for the rest, and may wait or refuse.
    pub fn run_within(
        self,
        reserve: impl FnOnce(u64) -> Result<(), Fault>,
    ) -> Result<Patches, Fault> {
        let Self {
            preprocessor: Preprocessor { recipe, fast, profiles, scratch, .. },
            picture,
            plan,
        } = self;
        let header = picture.header();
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
        let (channels, defer) = (header.channels, *fast && is_oversampled(&plan, 1));
        let mut converter =
            Converter::new(channels, plan.alpha, transform, defer, &mut scratch.color);

        let shrink = [8, 4, 2].into_iter().find(|&shrink| *fast && is_oversampled(&plan, shrink));
        let rgb = picture.decode(
            shrink.unwrap_or(1) as usize,
            &mut scratch.decode,
            reserve,
            |shrink, pass| {
                let layout = Layout::new(&plan, shrink);
                let layout = if *fast { layout.roughly() } else { layout };
                resize_rows(pass, channels, layout, &mut converter, &mut scratch.resize)
            },
        );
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

fn resize_rows(
    pass: Pass<'_>,
    channels: Channels,
    layout: Layout,
    converter: &mut Converter<'_>,
    scratch: &mut resize::Scratch,
) -> Result<Vec<u8>, Fault> {
    let width = layout.width();
    let mut resizer = Resizer::new(layout, converter.is_grey(), scratch);
    pass(&mut |line| {
        match (resizer.row(), line) {
            (None, _) => {}
            (Some(row), Line::Interleaved(pixels)) => converter.convert(pixels, row),
            (Some(mut row), Line::Planar(write)) => {
                write(row.each_mut().map(|samples| &mut **samples));
                converter.convert_split(row, channels == Channels::Grey, width);
            }
        }
        resizer.push();
    })?;
    let rgb = resizer.finish(|row, width| converter.after_resize(row, width));
    rgb.ok_or_else(|| {
        Fault::new(Stage::Decode, "the picture ends before its last row").of(Kind::CutShort)
    })
}
