//! One picture's way through the stages: header, limits, plan, decode, colour, resize.

use std::sync::Arc;

use super::collate::item_bytes;
use super::color::{self, Converter};
use super::decode::{self, CustomDecoder, Opened, Options, Order, Pixels};
use super::fast::{is_oversampled, resize_bytes_first};
use super::plan::{Choice, Frame, Plan};
use super::profile::Profiles;
use super::render::{self, Renderer};
use super::{Prepared, bundle, trim};
use crate::{Alpha, Draw, Fault, Info, Limits, Patches, Picture, Recipe, Rect, Size, Stage};

/// With fewer pixels, starting a second thread takes much of the time that it saves.
const MIN_HELPED_PIXELS: u64 = 1 << 20;

/// Turns image files into [`Patches`], on the calling thread. Keep one per worker: it reuses its buffers.
pub struct Preprocessor {
    pub(super) recipe: Arc<Recipe>,
    pub(super) options: Options,
    fast: bool,
    as_datasets: bool,
    pub(super) frame: Option<Frame>,
    /// Whether an item keeps its mask as it was, for one who shows both.
    pub(crate) keeps_source_masks: bool,
    profiles: Profiles,
    scratch: Box<Scratch>,
}

#[derive(Default)]
struct Scratch {
    decode: decode::Scratch,
    color: color::Scratch,
    render: render::Scratch,
}

impl Preprocessor {
    /// An exact preprocessor with the default limits.
    pub fn new(recipe: Recipe) -> Self {
        let (profiles, scratch) = Default::default();
        let options = Options::new(recipe.rules().sample_range);
        Self {
            recipe: Arc::new(recipe),
            options,
            fast: false,
            as_datasets: false,
            frame: None,
            keeps_source_masks: false,
            profiles,
            scratch,
        }
    }

    /// Replaces the limits.
    #[must_use]
    pub fn limits(mut self, limits: Limits) -> Self {
        self.options.limits = limits;
        self
    }

    /// Adds a decoder of the caller's, which is asked about each file before the built-in ones.
    #[must_use]
    pub fn decoder(mut self, decoder: Arc<dyn CustomDecoder>) -> Self {
        self.options.custom.push(decoder);
        self
    }

    /// Gives up Python's exact pixels for speed: large JPEGs are decoded at a reduced scale, colour
    /// profiles are applied after the resize, and its weights are shorter. The grid is the same, and so are the bytes on every host.
    #[must_use]
    pub fn fast(self, fast: bool) -> Self {
        Self { fast, ..self }
    }

    /// Sets whether the files from now on are opened as `datasets` opens them: upright whatever the
    /// recipe says, and with their alpha left to the model's processor.
    pub(crate) fn open_as_datasets(&mut self, on: bool) {
        self.as_datasets = on;
    }

    /// Sets which frame of a clip the single pictures from now on are, for a host that loads a clip's
    /// frames side by side.
    pub(crate) fn open_as_frame(&mut self, frame: Option<Frame>) {
        self.frame = frame;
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
        match bundle::parts(bytes)? {
            Some(parts) => self.prepare_parts(parts, draw),
            None => self.prepare_one(Opened::file(bytes, &self.options)?, draw),
        }
    }

    /// The same for a picture that is already decoded.
    pub fn prepare_decoded<'a>(
        &'a mut self,
        pixels: Pixels<'a>,
        draw: Draw,
    ) -> Result<Prepared<'a>, Fault> {
        self.prepare_one(Opened::pixels(pixels, &self.options)?, draw)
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

    pub(super) fn plan<'a>(
        &self,
        picture: Opened<'a>,
        draw: Draw,
        frame: Option<Frame>,
    ) -> Result<Planned<'a>, Fault> {
        let (header, rules) = (picture.header(), self.recipe.rules());
        let stored = Size { width: header.width, height: header.height };
        let orientation = header.orientation(rules.exif || self.as_datasets);
        let choices = Choice::draw(rules, stored, orientation, draw, frame)?.into_iter();
        let mut plans = choices.map(|it| self.within_limits(it)).collect::<Result<Vec<_>, _>>()?;
        let blends = self.as_datasets && rules.convert_rgb && rules.alpha == Alpha::Drop;
        let alpha = if blends { Alpha::White } else { rules.alpha };
        let mut bytes = 0;
        for Plan { info, .. } in &mut plans {
            (info.format, info.alpha) =
                (header.format.into(), header.channels.has_alpha().then_some(alpha));
            bytes = item_bytes(rules, info).saturating_add(bytes);
        }
        self.options.limits.check_output(bytes)?;
        plans[0].info.views = plans[1..].iter().map(|plan| plan.info.clone()).collect();
        Ok(Planned { picture, plans })
    }

    fn within_limits(&self, choice: Choice) -> Result<Plan, Fault> {
        let (rules, limits) = (self.recipe.rules(), &self.options.limits);
        let source = choice.source;
        let mut plan = Plan::new(rules, choice)?;
        // A sliver can grow enormously. Lowered limits are meant for files, and do not count here.
        for Size { width, height } in [plan.info.resized].into_iter().chain(plan.sizes()) {
            if Limits::default().check_size(width, height).is_err() {
                limits.check_size(width, height).map_err(|fault| {
                    let why = format!("once resized from {source}, {}", fault.message);
                    Fault::new(fault.stage, why)
                })?;
            }
        }
        let bytes = item_bytes(rules, &plan.info);
        limits.check_output(bytes)?;
        if isize::try_from(bytes.max(plan.pictures_bytes(rules))).is_err() {
            let why = format!("the output would be {bytes} bytes, more than this host can address");
            return Err(Fault::new(Stage::Limits, why));
        }
        if self.fast {
            plan.views.iter_mut().for_each(resize_bytes_first);
        }
        Ok(plan)
    }
}

/// A picture whose header is read, and a plan for each view that the recipe draws.
pub(super) struct Planned<'a> {
    pub picture: Opened<'a>,
    pub plans: Vec<Plan>,
}

pub(super) type Reserve<'a> = &'a mut dyn FnMut(u64) -> Result<(), Fault>;

impl Preprocessor {
    /// Decodes, converts and resizes one picture.
    pub(super) fn run(
        &mut self,
        planned: Planned,
        helped: bool,
        reserve: Reserve,
    ) -> Result<Patches, Fault> {
        let item = self.render(planned, helped, reserve);
        self.scratch.render.trim();
        item
    }

    fn render(
        &mut self,
        Planned { picture, plans }: Planned,
        helped: bool,
        reserve: Reserve,
    ) -> Result<Patches, Fault> {
        let (recipe, fast, header) = (Arc::clone(&self.recipe), self.fast, picture.header());
        let (rules, channels) = (recipe.rules(), header.channels);
        let icc = header.icc.as_ref().filter(|_| rules.icc);
        let transform = icc.and_then(|icc| self.profiles.transform(icc, channels));
        let (profile, plan) = (transform.is_some(), &plans[0]);

        let resizes = Vec::from_iter(plans.iter().flat_map(Plan::firsts));
        let defer = fast && resizes.iter().all(|first| is_oversampled(first, 1));
        let spare = plan.made(rules)[1..].iter().map(|view| view.bytes() as usize).sum();
        let Scratch { decode, color, render } = &mut *self.scratch;
        let alpha = plan.info.alpha.unwrap_or(rules.alpha);
        let converter = &mut Converter::new(channels, alpha, transform, defer, color);
        let helped = helped && plan.info.source.area() >= MIN_HELPED_PIXELS;
        // The second thread goes where most of the work is: to the profile, or else to the coded data.
        let shared = converter.costly_matrix().filter(|_| helped);
        let helped = helped && shared.is_none();
        let mut renderer = Renderer { rules, fast, spare, shared, scratch: render };
        let order = Order { helped, ..renderer.order(&resizes, converter) };
        let pictures = picture.decode(order, decode, reserve, |order, pass| {
            renderer.decode(pass, order, &resizes, converter)
        })?;

        let (mut pictures, mut items) = (pictures.into_iter(), Vec::new());
        for mut plan in plans {
            plan.info.profile = profile;
            let firsts = pictures.by_ref().take(plan.firsts().len()).collect();
            items.push(self.finish(plan, firsts, spare)?);
        }
        Ok(Patches::of_views(items))
    }

    /// Takes one plan from its first resizes to its end.
    fn finish(
        &mut self,
        mut plan: Plan,
        mut firsts: Vec<Picture>,
        spare: usize,
    ) -> Result<Patches, Fault> {
        let (recipe, fast) = (Arc::clone(&self.recipe), self.fast);
        let rules = recipe.rules();
        if let Some(before) = plan.before.take() {
            let mut renderer =
                Renderer { rules, fast, spare, shared: None, scratch: &mut self.scratch.render };
            let page = before
                .works
                .iter()
                .fold(firsts.remove(0), |page, work| renderer.work(work, Some(page), None));
            if rules.trim {
                let region = trim::content(&page, plan.info.region, rules.resampler);
                plan = self.trimmed(plan.info, region)?;
            }
            let mut renderer =
                Renderer { rules, fast, spare, shared: None, scratch: &mut self.scratch.render };
            firsts = renderer.resize(&page, &plan.own_firsts());
        }
        let mut renderer =
            Renderer { rules, fast, spare, shared: None, scratch: &mut self.scratch.render };
        let bytes = renderer.finish(&plan, firsts);
        Ok(Patches::new(Arc::clone(&recipe), plan, bytes))
    }

    /// The plan for the `region` of a page that is left once its margins are found.
    fn trimmed(&self, info: Info, region: Rect) -> Result<Plan, Fault> {
        let choice = Choice::of(self.recipe.rules(), &info).expect("a plan made it");
        let plan = self.within_limits(Choice { region, ..choice })?;
        let Info { format, profile, alpha, .. } = info;
        Ok(Plan { info: Info { format, profile, alpha, ..plan.info }, ..plan })
    }
}
