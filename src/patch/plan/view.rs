//! The work that makes each view of a picture.

use super::tiles::{self, Thumbnail};
use super::{Info, Margins, Rect, Tile};
use crate::{Fault, Filter, Floats, Points, RecipeRules, Resampler, Size, SizeRule, Step};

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
    /// A resize of an upright picture, by sampling at points.
    Points(Resize, Points),
    /// Steps that keep the size.
    Paint(Vec<Step>),
}

impl Work {
    /// The size that it makes of a picture of this size.
    pub(super) fn size(&self, before: Size) -> Size {
        match self {
            Self::Resize(Resize { crop, .. })
            | Self::Points(Resize { crop, .. }, _)
            | Self::Floats(FloatResize { crop, .. }) => crop.size(),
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

/// The views that `info` describes: the canvas, then its [`Info::resized_tiles`].
pub(super) fn views(
    rules: &RecipeRules,
    info: &Info,
    between: Option<Size>,
) -> Result<Vec<View>, Fault> {
    let mut cut = Resize::copy(info.orientation, info.source);
    cut.absorb(&Step::Crop(info.region));
    if info.turned {
        cut.absorb(&Step::Turn);
    }
    let filter = match &rules.tiles {
        Some(tiles) if Thumbnail::of(tiles.rule) == Thumbnail::Floats => Filter::Bilinear,
        Some(tiles) => tiles.filter.unwrap_or(rules.filter),
        None => rules.filter,
    };
    let maker = Maker { rules, info, cut, filter };
    let mut views = vec![maker.canvas(between)];
    for tile in info.resized_tiles() {
        let filter = if tile.thumbnail { rules.filter } else { filter };
        views.push(Maker { filter, ..maker }.tile(tile)?);
    }
    Ok(views)
}

/// Makes the views of one picture that have one filter.
#[derive(Clone, Copy)]
struct Maker<'a> {
    rules: &'a RecipeRules,
    info: &'a Info,
    /// The turn and the region of the picture that every view starts from.
    cut: Resize,
    filter: Filter,
}

impl Maker<'_> {
    /// The recipe's resize of a whole picture in memory, which is yet to be given its new size.
    fn usual(&self, from: Size) -> Resize {
        let Self { rules, filter, .. } = *self;
        // torchvision's resized_crop has no pre-reduction, nor has Pillow's nearest filter.
        let reduces = rules.reduce && rules.random_crop.is_none() && filter != Filter::Nearest;
        let gap = reduces.then_some(3);
        Resize { filter, resampler: rules.resampler, gap, ..Resize::copy(1, from) }
    }

    fn work(&self, resize: Resize) -> Work {
        self.rules.points.map_or(Work::Resize(resize), |points| Work::Points(resize, points))
    }

    /// The region within its border, resized to each of `sizes` in turn; and the size that it ends at.
    fn through(&self, sizes: &[Size]) -> (Resize, Vec<Work>, Size) {
        let (Resize { orientation, upright, source, .. }, info) = (self.cut, self.info);
        let mut first = Resize { orientation, source, flip: info.flip, ..self.usual(upright) }
            .to(source.size());
        let mut works =
            Vec::from_iter((!info.border.is_empty()).then_some(Work::Fill(info.border)));
        let mut size = info.border.grow(source.size());
        for &to in sizes {
            // The first resize is folded into the decode, unless something must come before it.
            if works.is_empty() && size == source.size() && self.rules.points.is_none() {
                first = first.to(to);
            } else if to != size {
                works.push(self.work(self.usual(size).to(to)));
            }
            size = to;
        }
        (first, works, size)
    }

    fn canvas(&self, between: Option<Size>) -> View {
        let Self { rules, info, filter, .. } = *self;
        let ((mut first, mut works, size), resized) =
            (self.through(between.as_slice()), info.resized);
        let crop = if info.flip { info.crop.mirrored(resized) } else { info.crop };
        if let Some(manner) = rules.floats {
            let manner = (manner != Floats::Points).then_some(manner);
            works.push(Work::Floats(FloatResize { resized, crop, filter, manner }));
        } else if works.is_empty() && between.is_none() && rules.points.is_none() {
            first = Resize { resized, crop: info.crop, ..first };
        } else if resized != size || crop != Rect::whole(size) {
            let mut last = Resize { resized, crop, ..self.usual(size) };
            if let SizeRule::Nougat { .. } = rules.size {
                last.filter = Filter::Bicubic;
                last.gap = (rules.resampler != Resampler::Torchvision).then_some(2);
            }
            works.push(self.work(last));
        }
        works.extend((!info.padding.is_empty()).then_some(Work::Fill(info.padding)));
        View { first: Some(first), works }
    }

    fn tile(&self, tile: Tile) -> Result<View, Fault> {
        let Self { rules, info, filter, .. } = *self;
        let (resized, rule) = (tile.inner(), rules.tiles.as_ref().filter(|_| tile.thumbnail));
        let of_picture = |sizes: &[Size]| {
            let (first, works, _) = self.through(sizes);
            (Some(first), works)
        };
        let (first, mut works) = match rule.map(|rule| (Thumbnail::of(rule.rule), rule)) {
            Some((Thumbnail::Picture, _)) => of_picture(&[resized]),
            Some((Thumbnail::Shrunk, rule)) => of_picture(&[
                tiles::shrunk(rule, info.border.grow(self.cut.source.size()))?,
                resized,
            ]),
            Some((Thumbnail::Floats, _)) => {
                let crop = Rect::whole(resized);
                (None, vec![Work::Floats(FloatResize { resized, crop, filter, manner: None })])
            }
            Some((Thumbnail::Canvas, _)) | None => {
                let part = Resize { source: tile.rect, ..self.usual(info.size()) };
                (None, vec![self.work(part.to(resized))])
            }
        };
        works.extend((!tile.padding.is_empty()).then_some(Work::Fill(tile.padding)));
        Ok(View { first, works })
    }
}
