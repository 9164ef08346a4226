//! A sample between its headers and its pixels. Only here do the roles of its parts count.

use std::borrow::Cow;

use super::Annotation;
use super::bundle::{Part, Role, blame};
use super::collate::item_bytes;
use super::decode::Opened;
use super::plan::{Frame, Plan, Video};
use super::preprocessor::Planned;
use super::resize::Layout;
use crate::{Draw, Fault, Info, Kind, Patches, Pixels, Preprocessor, RecipeRules, Stage};

/// A picture, or a sample's list of them, that has passed the limits and is not yet decoded.
pub struct Prepared<'a> {
    preprocessor: &'a mut Preprocessor,
    /// Each with the name of its part.
    pictures: Vec<(Cow<'a, str>, Planned<'a>)>,
    /// The sample's own, if it is a list.
    list: Option<Info>,
    /// Its picture's mask or objects, and the index that stands in for a picture's id.
    target: Option<(Part<'a>, u64)>,
    helped: bool,
}

/// A picture of a list: its name, its number among the sample's, and its header.
type Listed<'a> = (Cow<'a, str>, u32, Result<Opened<'a>, Fault>);

impl Preprocessor {
    /// Preprocesses a clip of all these image files, with one draw. [`Recipe::choose_frames`] tells
    /// which of a video's frames the model takes.
    ///
    /// [`Recipe::choose_frames`]: crate::Recipe::choose_frames
    pub fn process_clip(
        &mut self,
        files: &[impl AsRef<[u8]>],
        draw: Draw,
    ) -> Result<Patches, Fault> {
        let frames = files.iter().map(|file| Opened::file(file.as_ref(), &self.options));
        self.prepare_clip(frames.collect(), draw)?.run()
    }

    /// The same for frames that are already decoded.
    pub fn process_clip_pixels<'a>(
        &'a mut self,
        frames: impl IntoIterator<Item = impl Into<Pixels<'a>>>,
        draw: Draw,
    ) -> Result<Patches, Fault> {
        let frames = frames.into_iter().map(|frame| Opened::pixels(frame.into(), &self.options));
        self.prepare_clip(frames.collect(), draw)?.run()
    }

    fn prepare_clip<'a>(
        &'a mut self,
        frames: Vec<Result<Opened<'a>, Fault>>,
        draw: Draw,
    ) -> Result<Prepared<'a>, Fault> {
        let numbers = self.recipe.frames_of(Video::of(frames.len()), Some(false))?;
        let named = |(number, frame)| (format!("frame {number}").into(), number, frame);
        self.prepare_list(numbers.into_iter().zip(frames).map(named).collect(), draw)
    }

    pub(super) fn prepare_one<'a>(
        &'a mut self,
        picture: Opened<'a>,
        draw: Draw,
    ) -> Result<Prepared<'a>, Fault> {
        let pictures = vec![("".into(), self.plan(picture, draw, self.frame)?)];
        Ok(Prepared { preprocessor: self, pictures, list: None, target: None, helped: false })
    }

    pub(super) fn prepare_parts<'a>(
        &'a mut self,
        mut parts: Vec<Part<'a>>,
        draw: Draw,
    ) -> Result<Prepared<'a>, Fault> {
        let target = parts.iter().position(|part| matches!(part.role, Role::Mask | Role::Objects));
        let target = target.map(|at| (parts.remove(at), draw.index));
        if let Some(picture) = parts.iter().find(|part| part.role == Role::Picture) {
            return Ok(Prepared { target, ..self.prepare_one(self.open(picture)?, draw)? });
        } else if target.is_some() {
            let why = "boxes and masks are for samples of one picture, not lists";
            return Err(Fault::new(Stage::Decode, why).of(Kind::Mismatch));
        }
        let numbers = match self.recipe.rules().clip {
            Some(_) if !parts.is_empty() => self.recipe.frames_of(Video::of(parts.len()), None)?,
            _ => (0..parts.len() as u32).collect(),
        };
        self.options.limits.check_pictures(numbers.len())?;
        let listed = |number: u32| {
            let part = &parts[number as usize];
            (part.name.clone(), number, self.open(part))
        };
        self.prepare_list(numbers.into_iter().map(listed).collect(), draw)
    }

    fn prepare_list<'a>(
        &'a mut self,
        listed: Vec<Listed<'a>>,
        draw: Draw,
    ) -> Result<Prepared<'a>, Fault> {
        let (rules, limits) = (self.recipe.rules(), &self.options.limits);
        if rules.mixes() {
            let why = "mixup and cutmix take samples of one picture, not lists";
            return Err(Fault::new(Stage::Resize, why).of(Kind::Mismatch));
        }
        let count = listed.len() as u32;
        let (mut pictures, mut infos, mut bytes) = (Vec::new(), Vec::<Info>::new(), 0_u64);
        for (place, (name, number, picture)) in (0..).zip(listed) {
            let frame = Frame { number, place, count };
            let planned = picture.and_then(|it| self.plan_listed(it, frame, infos.first(), draw));
            let planned = planned.map_err(|fault| blame(&name, fault))?;
            let views = planned.plans.iter().map(|plan| item_bytes(rules, &plan.info));
            bytes = views.fold(bytes, u64::saturating_add);
            limits.check_output(bytes)?;
            infos.push(planned.plans[0].info.clone());
            pictures.push((name, planned));
        }
        let list = Some(Info::of_list(infos));
        Ok(Prepared { preprocessor: self, pictures, list, target: None, helped: false })
    }

    /// Plans one picture of a list, with a draw of its own unless it is a clip's. The `first` draws as
    /// it would alone.
    fn plan_listed<'a>(
        &self,
        picture: Opened<'a>,
        frame: Frame,
        first: Option<&Info>,
        draw: Draw,
    ) -> Result<Planned<'a>, Fault> {
        // The seed chooses a whole batch's sequence length, and no epoch has these high bits.
        let place = u64::from(if self.recipe.rules().clip.is_some() { 0 } else { frame.place });
        let draw = Draw { epoch: draw.epoch ^ place.reverse_bits(), ..draw };
        let planned = self.plan(picture, draw, Some(frame))?;
        if let (Some(first), info) = (first, &planned.plans[0].info) {
            info.follows(first).and_then(|()| self.recipe.joins(first, info))?;
        }
        Ok(planned)
    }

    fn open<'a>(&self, part: &Part<'a>) -> Result<Opened<'a>, Fault> {
        let Cow::Borrowed(bytes) = part.bytes else { unreachable!("parts borrow their bundle") };
        let Some([width, height, channels, stride]) = part.shape else {
            return Opened::file(bytes, &self.options);
        };
        let pixels = Pixels::new(bytes, width, height, channels as usize);
        let pixels = if stride > 0 { pixels.stride(stride as usize) } else { pixels };
        Opened::pixels(pixels, &self.options)
    }
}

impl Planned<'_> {
    /// What it holds while it is decoded, and what it holds to the end.
    fn memory_bytes(&self, rules: &RecipeRules) -> [u64; 2] {
        let resizes = self.plans.iter().flat_map(Plan::firsts);
        let resizes = resizes.map(|it| Layout::new(it, 1).memory_bytes());
        let pictures = self.plans.iter().map(|plan| plan.pictures_bytes(rules));
        let passing = resizes.fold(self.picture.memory_bytes(), u64::saturating_add);
        [passing, pictures.fold(0, u64::saturating_add)]
    }
}

impl Prepared<'_> {
    /// What will be done to the picture, as far as its header tells: its size and its tokens, for
    /// one. Only decoding can set `profile`, or find the margins that a recipe trims.
    pub fn info(&self) -> &Info {
        self.list.as_ref().unwrap_or_else(|| &self.pictures[0].1.plans[0].info)
    }

    /// About how much memory [`run`](Self::run) will hold, to count against
    /// [`Limits::max_decoding_bytes`](crate::Limits::max_decoding_bytes).
    pub fn memory_bytes(&self) -> u64 {
        let (rules, mut most, mut all) = (self.preprocessor.recipe.rules(), 0, 0_u64);
        for [passing, kept] in self.pictures.iter().map(|(_, it)| it.memory_bytes(rules)) {
            (most, all) = (passing.max(most), all.saturating_add(kept));
        }
        // A mask has the size of its picture, and a rotation holds it twice.
        let mask = if self.target.is_some() { 8 * self.info().source.area() } else { 0 };
        all.saturating_add(most.max(mask))
    }

    /// Lets a large JPEG, or a large picture of a wide gamut, take a second thread, which makes it ready sooner for a little more work in
    /// all. The bytes are the same. A pool does this by itself while half of its workers are idle.
    #[must_use]
    pub fn with_second_thread(self, helped: bool) -> Self {
        Self { helped, ..self }
    }

    /// Decodes, converts and resizes the picture.
    pub fn run(self) -> Result<Patches, Fault> {
        self.run_within(|_| Ok(()))
    }

    /// The same, under a budget. An irregular file may turn out to need more than
    /// [`memory_bytes`](Self::memory_bytes): `reserve` is first asked for the rest, and may wait or refuse.
    pub fn run_within(
        self,
        mut reserve: impl FnMut(u64) -> Result<(), Fault>,
    ) -> Result<Patches, Fault> {
        let Self { preprocessor, pictures, list, target, helped } = self;
        let mut items = Vec::with_capacity(pictures.len());
        for (name, planned) in pictures {
            let item = preprocessor.run(planned, helped, &mut reserve);
            items.push(item.map_err(|fault| blame(&name, fault))?);
        }
        if list.is_some() {
            return Ok(Patches::of_list(preprocessor.recipe.clone(), items));
        }
        let (item, limits) = (items.remove(0), &preprocessor.options.limits);
        let Some((part, index)) = target else { return Ok(item) };
        let annotation = Annotation::of_part(&part, index, item.info().source, limits);
        let mut annotation = annotation.map_err(|fault| blame(&part.name, fault))?;
        annotation.keeps_source = preprocessor.keeps_source_masks;
        item.annotate(annotation, limits).map_err(|fault| blame(&part.name, fault))
    }
}
