//! Decides all of one picture's geometry from its header, before any pixel is decoded.

mod info;
mod random;
mod rect;
mod size;
mod tiles;
mod view;

pub use info::{Info, Space, Tile};
pub use rect::{Margins, Rect};
pub(crate) use size::resized;
pub(crate) use tiles::{pooled_tokens, shown};
pub(crate) use view::{FloatResize, Resize, Step, View};

use crate::{
    Anchor, Arithmetic, Content, DType, Draw, Fault, Grid, Pad, Recipe, RecipeRules, Resampler,
    Size, Stage,
};

/// What to do with one picture.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Plan {
    /// All but what only the decoder can tell: `format`, `profile` and `alpha`.
    pub(crate) info: Info,
    /// The canvas, then any thumbnail.
    pub(crate) views: Vec<View>,
}

/// What a view ends as: RGB bytes and then, if its last step is of floats, their elements.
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

/// The part of a picture that a plan is for.
#[derive(Clone, Copy)]
pub(crate) struct Choice {
    pub(crate) orientation: u8,
    pub(crate) source: Size,
    pub(crate) region: Rect,
    pub(crate) flip: bool,
}

impl Choice {
    /// What `draw` chooses of a picture that is stored at this size.
    pub(crate) fn new(rules: &RecipeRules, stored: Size, orientation: u8, draw: Draw) -> Self {
        let orientation = if (1..=8).contains(&orientation) { orientation } else { 1 };
        let source = if orientation >= 5 { stored.turned() } else { stored };
        let region = match &rules.random_crop {
            Some(ranges) if source.area() > 0 => random::crop(ranges, source, draw),
            _ => Rect::whole(source),
        };
        Self { orientation, source, region, flip: random::flip(rules.flip, draw) }
    }

    /// The choice that `info` records, if it could have been made.
    pub(crate) fn of(info: &Info) -> Option<Self> {
        let &Info { orientation, source, region, flip, .. } = info;
        let (width, height) =
            (region.x.checked_add(region.width)?, region.y.checked_add(region.height)?);
        let is_possible = (1..=8).contains(&orientation) && source.holds(Size { width, height });
        is_possible.then_some(Self { orientation, source, region, flip })
    }
}

impl Plan {
    pub(crate) fn new(rules: &RecipeRules, choice: Choice) -> Result<Self, Fault> {
        let Choice { orientation, source, region, flip } = choice;
        if region.size().area() == 0 {
            return Err(Fault::new(Stage::Decode, format!("{source} has no pixels")));
        }
        let lean = |size: Size| size.width.cmp(&size.height) as i8;
        let lies_across = |canvas: Size| lean(canvas) * lean(region.size()) < 0;
        let turned = rules.align && rules.canvas.is_some_and(|canvas| lies_across(canvas.size()));
        let part = if turned { region.size().turned() } else { region.size() };
        let square = Size::square(part.width.max(part.height));
        let border = rules.square.map(|anchor| Margins::around(part, square, anchor));
        let border = border.unwrap_or_default();

        let (part, mut tile_grid, mut tiles) = (border.grow(part), None, Vec::new());
        let (between, resized, (crop, padding)) = match (&rules.tiles, rules.fixed_size()) {
            (Some(rule), _) => {
                let cut = tiles::cut(rules, rule, part)?;
                (tile_grid, tiles) = (Some(cut.grid), cut.tiles);
                (cut.between, cut.resized, (Rect::whole(cut.resized), cut.padding))
            }
            // The random crop takes the centre crop's place.
            (_, Some(fixed)) if rules.random_crop.is_some() && rules.canvas.is_none() => {
                (None, fixed, framed(rules, fixed)?)
            }
            _ => {
                let resized = size::resized(rules, part)?;
                (size::between(rules, part)?, resized, framed(rules, resized)?)
            }
        };

        let size = padding.grow(crop.size());
        let grids = tiles.iter().map(|tile| rules.grid(tile.size).tokens());
        let tokens = if tiles.is_empty() { rules.grid(size).tokens() } else { grids.sum() };
        let info = Info {
            format: String::new(),
            orientation,
            profile: false,
            alpha: None,
            source,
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
        };
        info.inputs().try_for_each(|tile| check_shape(rules, tile.size))?;
        Ok(Self { views: view::views(rules, &info, between), info })
    }

    /// The resizes that take the decoded rows.
    pub(crate) fn firsts(&self) -> Vec<&Resize> {
        self.views.iter().filter_map(|view| view.first.as_ref()).collect()
    }

    /// About how much memory the pictures hold that are made after those.
    pub(crate) fn pictures_bytes(&self, rules: &RecipeRules) -> u64 {
        let bytes = |size: Size, each: u64| size.area().saturating_mul(each);
        let is_simple = self.views.iter().all(|view| view.steps.is_empty());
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
            let size = view.steps.iter().fold(self.start_of(view), |size, step| step.size(size));
            let is_floats = matches!(view.steps.last(), Some(Step::Floats(_)));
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
        for view in &self.views {
            let mut size = self.start_of(view);
            sizes.extend(view.first.is_some().then_some(size));
            for step in &view.steps {
                size = step.size(size);
                sizes.push(size);
            }
        }
        sizes
    }
}

impl Info {
    /// The pictures that the model takes: the tiles, or else the canvas.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = Tile> + Clone {
        let whole = Tile { rect: Rect::whole(self.size()), size: self.size(), thumbnail: false };
        self.tiles.iter().copied().chain(self.tiles.is_empty().then_some(whole))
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
        let region = Rect::whole(source);
        Plan::new(self.rules(), Choice { orientation: 1, source, region, flip: false })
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
