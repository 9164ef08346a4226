//! The work that makes each view of a picture.

use super::tiles::Thumbnail;
use super::{Info, Margins, Rect};
use crate::{Filter, Floats, RecipeRules, Resampler, Size, SizeRule, Step};

/// One resize of bytes, with the turn and the cuts that cost it nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Resize {
    /// The EXIF orientation to apply.
    pub(crate) orientation: u8,
    /// The size after that turn.
    pub(crate) upright: Size,
    /// The part of the upright picture that is resized, as if it were cut out first.
    pub(crate) source: Rect,
    /// What `source` is resized to.
    pub(crate) resized: Size,
    /// The part of the resized picture that is kept. It lies inside it.
    pub(crate) crop: Rect,
    /// Whether to mirror left to right, last.
    pub(crate) flip: bool,
    pub(crate) filter: Filter,
    pub(crate) resampler: Resampler,
    /// Pillow's `reducing_gap`: blocks are averaged first, down to this many times the new size.
    pub(crate) gap: Option<u32>,
}

impl Resize {
    /// Only turns a picture upright.
    pub(crate) fn copy(orientation: u8, upright: Size) -> Self {
        let (source, filter, resampler) =
            (Rect::whole(upright), Filter::Bilinear, Resampler::Pillow);
        let (resized, crop, flip, gap) = (upright, source, false, None);
        Self { orientation, upright, source, resized, crop, flip, filter, resampler, gap }
    }

    pub(super) fn to(self, resized: Size) -> Self {
        Self { resized, crop: Rect::whole(resized), ..self }
    }
}

/// A resize of floats, which is the last step of its view.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FloatResize {
    pub(crate) resized: Size,
    pub(crate) crop: Rect,
    pub(crate) filter: Filter,
    /// `None` samples by the filter alone, however much the picture shrinks.
    pub(crate) manner: Option<Floats>,
}

/// What is done to a picture that is whole in memory.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Work {
    Resize(Resize),
    Fill(Margins),
    Floats(FloatResize),
    /// Steps that keep the size.
    Paint(Vec<Step>),
}

impl Work {
    /// The size that it makes of a picture of this size.
    pub(super) fn size(&self, before: Size) -> Size {
        match self {
            Self::Resize(Resize { crop, .. }) | Self::Floats(FloatResize { crop, .. }) => {
                crop.size()
            }
            Self::Fill(margins) => margins.grow(before),
            Self::Paint(_) => before,
        }
    }
}

/// A picture after its work: its canvas, say, or a thumbnail.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct View {
    /// The resize that takes the rows as they are decoded. Without one, it starts from the first view.
    pub(crate) first: Option<Resize>,
    pub(crate) works: Vec<Work>,
}

/// The views that `info` describes: the canvas, then any thumbnail.
pub(super) fn views(rules: &RecipeRules, info: &Info, between: Option<Size>) -> Vec<View> {
    let mut cut = Resize::copy(info.orientation, info.source);
    cut.absorb(&Step::Crop(info.region));
    if info.turned {
        cut.absorb(&Step::Turn);
    }
    let Resize { orientation, upright, source, .. } = cut;
    // torchvision's resized_crop has no pre-reduction, nor has Pillow's nearest filter.
    let reduces = rules.reduce && rules.random_crop.is_none() && rules.filter != Filter::Nearest;
    let gap = reduces.then_some(3);
    let rule = rules.tiles.as_ref().map(|tiles| Thumbnail::of(tiles.rule));
    let filter = if rule == Some(Thumbnail::Floats) { Filter::Bilinear } else { rules.filter };
    let usual = |from| Resize { filter, resampler: rules.resampler, gap, ..Resize::copy(1, from) };
    let region =
        Resize { orientation, source, flip: info.flip, ..usual(upright) }.to(source.size());

    // The first resize is folded into the decode, unless something must come before it.
    let (mut first, mut works) = (region, Vec::new());
    let mut size = info.border.grow(source.size());
    if !info.border.is_empty() {
        works.push(Work::Fill(info.border));
    }
    if let Some(between) = between {
        match works.is_empty() {
            true => first = first.to(between),
            false => works.push(Work::Resize(usual(size).to(between))),
        }
        size = between;
    }
    let resized = info.resized;
    let crop = if info.flip { info.crop.mirrored(resized) } else { info.crop };
    if let manner @ Some(_) = rules.floats {
        works.push(Work::Floats(FloatResize { resized, crop, filter, manner }));
    } else if works.is_empty() && between.is_none() {
        first = Resize { resized, crop: info.crop, ..first };
    } else if resized != size || crop != Rect::whole(size) {
        let mut last = Resize { resized, crop, ..usual(size) };
        if let SizeRule::Nougat { .. } = rules.size {
            last.filter = Filter::Bicubic;
            last.gap = (rules.resampler != Resampler::Torchvision).then_some(2);
        }
        works.push(Work::Resize(last));
    }
    if !info.padding.is_empty() {
        works.push(Work::Fill(info.padding));
    }

    let thumbnail = info.tiles.iter().find(|tile| tile.thumbnail).zip(rule).map(|(tile, rule)| {
        let (resized, crop) = (tile.size, Rect::whole(tile.size));
        let step = match rule {
            Thumbnail::Picture => {
                return View { first: Some(region.to(resized)), works: Vec::new() };
            }
            Thumbnail::Floats => {
                Work::Floats(FloatResize { resized, crop, filter: rules.filter, manner: None })
            }
            Thumbnail::Canvas => Work::Resize(usual(info.size()).to(resized)),
        };
        View { first: None, works: vec![step] }
    });
    [View { first: Some(first), works }].into_iter().chain(thumbnail).collect()
}
