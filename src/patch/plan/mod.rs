//! Decides all of one picture's geometry from its header, before any pixel is decoded.

mod choice;
mod drawn;
mod fold;
mod frames;
mod info;
mod kept;
mod map;
mod rect;
mod size;
mod tiles;
mod view;
mod way;

pub(crate) use choice::Choice;
pub use frames::{Frame, Video};
pub use info::{Info, Space, Tile};
pub(crate) use map::Map;
pub use rect::{Margins, Rect};
pub(crate) use size::resized;
pub(crate) use tiles::{pooled_tokens, shown};
pub(crate) use view::{FloatResize, Resize, View, Work};

use crate::{
    Anchor, Arithmetic, Content, DType, Fault, Grid, Pad, Recipe, RecipeRules, Resampler, Size,
    Stage, Step,
};

/// What to do with one picture.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Plan {
    /// All but what only the decoder can tell: `format`, `profile` and `alpha`.
    pub(crate) info: Info,
    /// The picture that stands in for the file, where the recipe can size only a whole one: what
    /// augmentation leaves, or a page whose margins are yet to be found.
    pub(crate) before: Option<View>,
    /// The canvas, then any thumbnail or resized tiles.
    pub(crate) views: Vec<View>,
}

/// What a view ends as: RGB bytes and then, if its last work is on floats, their elements.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Made {
    pub(crate) size: Size,
    /// The bytes of each element, or 0.
    pub(crate) element_bytes: u64,
}

impl Made {
    pub(crate) fn rgb_bytes(self) -> u64 {
        self.size.area().saturating_mul(3)
    }

    pub(crate) fn bytes(self) -> u64 {
        self.rgb_bytes().saturating_mul(1 + self.element_bytes)
    }
}

/// How a picture gets the model's size.
#[derive(Clone, Copy, PartialEq)]
enum Sizing {
    Own,
    /// A random crop takes the centre crop's place.
    OfCrop,
    /// It has that size.
    Done,
}

impl Plan {
    pub(crate) fn new(rules: &RecipeRules, choice: Choice) -> Result<Self, Fault> {
        let rules = &*choice.rules(rules);
        if rules.augment.is_none() {
            let sizing = if rules.random_crop.is_some() { Sizing::OfCrop } else { Sizing::Own };
            return Self::sized(rules, choice, sizing);
        }
        let Choice { orientation, source, steps, .. } = choice;
        let drawn = View::of(orientation, source, &steps)?;
        let augmented = steps.iter().fold(source, |size, step| step.size(size));
        let rest = Choice { orientation: 1, source: augmented, steps, ..choice };
        let mut plan =
            Self::sized(rules, rest, if rules.sizes_last() { Sizing::Own } else { Sizing::Done })?;
        (plan.info.orientation, plan.info.source) = (orientation, source);
        match rules.sizes_last() {
            true => plan.before = Some(drawn),
            false => plan.views = vec![drawn],
        }
        Ok(plan)
    }

    fn sized(rules: &RecipeRules, choice: Choice, sizing: Sizing) -> Result<Self, Fault> {
        let Choice { orientation, source, steps, region, flip, seq_len, mixing, frame } = choice;
        let is_done = sizing == Sizing::Done;
        // A plan that is made again from its `Info` already has the middle for its region.
        let region = match rules.middle {
            Some(shares) if sizing == Sizing::Own && region == Rect::whole(source) => {
                Rect::centred(size::middle(source, shares)?, source)
            }
            _ => region,
        };
        if region.size().area() == 0 {
            return Err(Fault::new(Stage::Decode, format!("{source} has no pixels")));
        }
        let lean = |size: Size| size.width.cmp(&size.height) as i8;
        let lies_across = |canvas: Size| lean(canvas) * lean(region.size()) < 0;
        let turned = !is_done
            && rules.align
            && rules.canvas.is_some_and(|canvas| lies_across(canvas.size()));
        let part = if turned { region.size().turned() } else { region.size() };
        let square = Size::square(part.width.max(part.height));
        let anchor = rules.tiles.as_ref().map_or(rules.square, |rule| tiles::square(rule, part));
        let border =
            anchor.filter(|_| !is_done).map(|anchor| Margins::around(part, square, anchor));
        let border = border.unwrap_or_default();

        let (part, mut tile_grid, mut tiles) = (border.grow(part), None, Vec::new());
        let (between, resized, (crop, padding)) = match (&rules.tiles, rules.fixed_size()) {
            (Some(rule), _) => {
                let cut = tiles::cut(rules, rule, part)?;
                (tile_grid, tiles) = (Some(cut.grid), cut.tiles);
                (cut.between, cut.resized, (Rect::whole(cut.resized), cut.padding))
            }
            _ if is_done => (None, part, (Rect::whole(part), Margins::default())),
            (_, Some(fixed)) if sizing == Sizing::OfCrop && rules.canvas.is_none() => {
                (None, fixed, framed(rules, fixed)?)
            }
            _ => {
                let resized = size::resized(rules, part)?;
                let (crop, padding) = framed(rules, resized)?;
                let padding = padding.and(size::fill(rules, part, resized)?);
                (size::between(rules, part)?, resized, (crop, padding))
            }
        };

        let size = padding.grow(crop.size());
        let grids = tiles.iter().map(|tile| rules.grid(tile.size).tokens());
        let tokens = if tiles.is_empty() { rules.grid(size).tokens() } else { grids.sum() };
        let is_shared = |frame: Frame| !frame.place.is_multiple_of(rules.temporal_patch_size());
        let tokens = if frame.is_some_and(is_shared) { 0 } else { tokens };
        let merged = u64::from(rules.merge_size()).pow(2);
        let info = Info {
            format: String::new(),
            orientation,
            profile: false,
            alpha: None,
            source,
            steps,
            region,
            turned,
            border,
            resized,
            crop,
            flip,
            padding,
            zeros: zeros(rules, size)?,
            tile_grid,
            tiles,
            grid: rules.grid(size),
            tokens: tokens.try_into().unwrap_or(usize::MAX),
            placeholders: (tokens / merged).try_into().unwrap_or(usize::MAX),
            seq_len,
            mixing,
            frame,
            views: Vec::new(),
            pictures: None,
        };
        info.inputs().try_for_each(|tile| check_shape(rules, tile.size))?;
        let before = rules.trim.then(|| View::of(orientation, source, &[])).transpose()?;
        let from = if rules.trim { &Info { orientation: 1, ..info.clone() } } else { &info };
        Ok(Self { views: view::views(rules, from, between)?, before, info })
    }

    /// The steps from the upright picture to the canvas, in a plan that only sizes.
    fn steps(self) -> Vec<Step> {
        let mut steps = Vec::from_iter(self.info.turned.then_some(Step::Turn));
        self.views[0].spell(&mut steps);
        steps
    }

    /// The resizes that take the decoded rows.
    pub(crate) fn firsts(&self) -> Vec<&Resize> {
        self.before.as_ref().map_or_else(|| self.own_firsts(), |view| view.first.iter().collect())
    }

    /// The same for the rows of the picture that comes `before`.
    pub(crate) fn own_firsts(&self) -> Vec<&Resize> {
        self.views.iter().filter_map(|view| view.first.as_ref()).collect()
    }

    /// About how much memory the pictures hold that are made after those.
    pub(crate) fn pictures_bytes(&self, rules: &RecipeRules) -> u64 {
        let bytes = |size: Size, each: u64| size.area().saturating_mul(each);
        let is_simple =
            self.views.iter().all(|view| view.works.is_empty()) && rules.augment.is_none();
        let steps = if is_simple { Vec::new() } else { self.sizes() };
        // A resize holds its result twice, and so does an item its floats. A page has its greys too.
        let page = bytes(self.info.source, if rules.trim { 7 } else { 0 });
        let floats = bytes(self.info.size(), if rules.floats.is_some() { 24 } else { 0 });
        steps
            .into_iter()
            .map(|size| bytes(size, 6))
            .chain([page, floats])
            .fold(0, u64::saturating_add)
    }

    /// What each view ends as.
    pub(crate) fn made(&self, rules: &RecipeRules) -> Vec<Made> {
        let made = |view: &View| {
            let size = view.works.iter().fold(self.start_of(view), |size, work| work.size(size));
            let is_floats = matches!(view.works.last(), Some(Work::Floats(_)));
            Made { size, element_bytes: if is_floats { rules.dtype.size() as u64 } else { 0 } }
        };
        self.views.iter().map(made).collect()
    }

    fn start_of(&self, view: &View) -> Size {
        view.first.as_ref().map_or(self.info.size(), |first| first.crop.size())
    }

    /// The size of each picture that the views make on their way.
    pub(crate) fn sizes(&self) -> Vec<Size> {
        let mut sizes = Vec::new();
        for view in self.before.iter().chain(&self.views) {
            let mut size = self.start_of(view);
            sizes.extend(view.first.is_some().then_some(size));
            for work in &view.works {
                size = work.size(size);
                sizes.push(size);
            }
        }
        sizes
    }
}

impl Info {
    /// The pictures that the model takes: the tiles, or else the canvas.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = Tile> + Clone {
        let (size, padding) = (self.size(), Margins::default());
        let whole = Tile { rect: Rect::whole(size), size, thumbnail: false, padding };
        self.tiles.iter().copied().chain(self.tiles.is_empty().then_some(whole))
    }

    /// Those of them that a tensor has a part for.
    pub(crate) fn inputs_in(
        &self,
        rules: &RecipeRules,
        holds: Content,
    ) -> impl Iterator<Item = Tile> {
        let is_apart = holds.is_pixels() && rules.has_tiles_apart();
        let is_held = move |tile: &Tile| !is_apart || tile.thumbnail == (holds == Content::Pixels);
        self.inputs().filter(is_held).take(if holds.is_per_tile() { usize::MAX } else { 1 })
    }

    /// Those that are not a plain part of the canvas. Each has a view of its own, after the canvas.
    pub(crate) fn resized_tiles(&self) -> impl Iterator<Item = Tile> {
        let is_own =
            |tile: &Tile| tile.thumbnail && self.tiles.len() > 1 || tile.rect.size() != tile.size;
        self.tiles.iter().copied().filter(is_own)
    }
}

impl Recipe {
    /// The grid of an upright picture of this size, without loading it: to sort a dataset into
    /// batches of like length, say. Under a random crop, `size` is the crop's.
    pub fn grid(&self, size: Size) -> Result<Grid, Fault> {
        self.plan_for(size).map(|plan| plan.info.grid)
    }

    /// The same for its number of patches, which counts every tile.
    pub fn tokens(&self, size: Size) -> Result<usize, Fault> {
        self.plan_for(size).map(|plan| plan.info.tokens)
    }

    fn plan_for(&self, source: Size) -> Result<Plan, Fault> {
        let rules = self.rules();
        let is_cropped = rules.random_crop.is_some();
        Plan::sized(
            rules,
            Choice::whole(source),
            if is_cropped { Sizing::OfCrop } else { Sizing::Own },
        )
    }

    /// For each view of the picture that `info` describes, the steps from the upright picture to its
    /// bytes. Given back as an [`Augment`](crate::Augment), they make the same bytes.
    ///
    /// A recipe with tiles, trimming or a resize of floats or at points does its own work after the steps.
    pub fn steps(&self, info: &Info) -> Vec<Vec<Step>> {
        let rules = self.rules();
        let steps = |info: &Info| match Choice::of(rules, info) {
            Some(choice) if rules.augment.is_none() && !rules.sizes_last() => {
                Plan::new(rules, choice).map_or_else(|_| Vec::new(), Plan::steps)
            }
            _ if rules.augment.is_some() => info.steps.clone(),
            _ => {
                let crop = rules.random_crop.map(|_| Step::Crop(info.region));
                crop.into_iter().chain(info.flip.then_some(Step::Flip)).collect()
            }
        };
        info.each_picture().iter().flat_map(Info::each_view).map(steps).collect()
    }
}

/// Whether an EXIF orientation mirrors the upright picture's x, and its y.
pub(crate) fn mirrored_axes(orientation: u8) -> [bool; 2] {
    [matches!(orientation, 2 | 3 | 6 | 7), matches!(orientation, 3 | 4 | 7 | 8)]
}

/// The part of a resized picture that the crop keeps, and the fill that the crop and the canvas add.
fn framed(rules: &RecipeRules, resized: Size) -> Result<(Rect, Margins), Fault> {
    let wanted = rules.crop.unwrap_or(resized);
    let (width, height) = (wanted.width.min(resized.width), wanted.height.min(resized.height));
    let [x, y] = [resized.width - width, resized.height - height]
        .map(|margin| rules.crop_round.apply(f64::from(margin) / 2.0) as u32);
    let crop = Rect { x, y, width, height };
    let mut padding = Margins::around(crop.size(), wanted, Anchor::Centre);
    // transformers' Pillow backend puts the larger part of an odd margin first.
    if rules.arithmetic == Arithmetic::Transformers && rules.resampler != Resampler::Torchvision {
        let Margins { left, top, right, bottom } = padding;
        padding = Margins { left: right, top: bottom, right: left, bottom: top };
    }
    if rules.floats.is_some() && !padding.is_empty() {
        return Err(mismatch(format!("{resized} is smaller than the crop, {wanted}")));
    }
    match rules.canvas {
        Some(canvas) => Ok((crop, padding.and(margins(wanted, canvas.size(), canvas.anchor)?))),
        None => Ok((crop, padding)),
    }
}

fn zeros(rules: &RecipeRules, size: Size) -> Result<Margins, Fault> {
    match rules.pad {
        Some(Pad::Size { width, height }) => margins(size, Size { width, height }, Anchor::Corner),
        Some(Pad::Multiple { pixels }) => {
            let [width, height] =
                [size.width, size.height].map(|side| side.next_multiple_of(pixels));
            margins(size, Size { width, height }, Anchor::Centre)
        }
        Some(Pad::Batch) | None => Ok(Margins::default()),
    }
}

fn margins(part: Size, whole: Size, anchor: Anchor) -> Result<Margins, Fault> {
    if !whole.holds(part) {
        return Err(mismatch(format!("{part} is larger than the {whole} that it is padded to")));
    }
    Ok(Margins::around(part, whole, anchor))
}

/// Refuses a picture that the recipe's tensors cannot hold.
fn check_shape(rules: &RecipeRules, size: Size) -> Result<(), Fault> {
    let grid = rules.grid(size);
    let short_coords = rules
        .tensors
        .iter()
        .any(|tensor| tensor.holds == Content::Coords && tensor.dtype == Some(DType::I16));
    Err(mismatch(if !rules.holds(size) {
        let side = rules.merged_side();
        format!("{size} is not whole squares of {side}, and the recipe does not resize it to any")
    } else if rules.budget().is_some_and(|budget| grid.tokens() > budget.into()) {
        format!("{size} has more patches than max_seq_len")
    } else if short_coords && grid.rows.max(grid.columns) > 1 << 15 {
        format!("{size} has more patches along a side than i16 coords can number")
    } else {
        return Ok(());
    }))
}

fn mismatch(why: String) -> Fault {
    Fault::new(Stage::Resize, why)
}
