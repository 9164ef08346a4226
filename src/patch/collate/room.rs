//! What a batch's tensors are made of, from its infos: their padding, and each view's pictures.

use super::batch::Batch;
use super::clips::Clips;
use super::shape::Extent;
use super::{Picture, TensorView};
use crate::{Content, Error, Info, Pad, Padding, Recipe, Size, TileRule};

/// The size of a batch's tensors, and how much of their pixels is picture.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Room {
    /// The bytes of all tensors.
    pub bytes: u64,
    /// The area of the pixels, in patches.
    pub patches: f64,
    /// As much of that as shows a picture. The rest is padding: fill, zeros, empty patches and empty tiles.
    pub filled: f64,
}

impl Recipe {
    /// The room that these pictures take in one batch. One that may not [join](Self::joins) it takes none.
    pub fn room(&self, infos: &[&Info], padding: Padding) -> Result<Room, Error> {
        let (rules, mut room) = (self.rules(), Room::default());
        let joined = infos.iter().copied().filter(|info| self.joins(infos[0], info).is_ok());
        let infos = Vec::from_iter(joined);
        let patch = Extent { size: Size::square(rules.patch_size), length: 1, tiles: 1 };
        let area = patch.size.area() as f64;
        let layouts = Batch::new(self, &infos, padding)?.layouts;
        for (layout, output) in layouts.iter().zip(rules.tensors.iter().cycle()) {
            let elements = layout.shape.iter().map(|&axis| axis as f64).product::<f64>();
            room.bytes += layout.byte_len() as u64;
            room.patches += match output.holds {
                Content::Pixels => {
                    elements / patch.part(rules, Content::Pixels).iter().product::<u64>() as f64
                }
                Content::Tiles => elements / (3.0 * area),
                _ => 0.0,
            };
        }
        let views = self.with_own_pixels(&infos)?.flat_map(|(_, info)| info.each_view());
        room.filled = room.patches.min(views.map(Info::shown_pixels).sum::<f64>() / area);
        Ok(room)
    }

    /// Whether a batch pads each picture up to its largest, so that one alone shows too little padding.
    pub fn pads_to_batch(&self) -> bool {
        let rules = self.rules();
        let varies = rules.tiles.as_ref().is_some_and(|tiles| tiles.rule != TileRule::Mllama);
        rules.pad == Some(Pad::Batch) || varies && !rules.lies_end_to_end(Content::Pixels)
    }

    /// As [`pictures`](Self::pictures), but sorted out: for each of `infos`, and for each of its
    /// views, its picture or its tiles, with any empty ones that pad them. Of the frames that share
    /// a temporal patch, only the first has a picture.
    pub fn pictures_by_view(
        &self,
        infos: &[&Info],
        tensors: &[TensorView],
    ) -> Result<Vec<Vec<Vec<Picture>>>, Error> {
        let (rules, mut start) = (self.rules(), 0);
        let mut all = Vec::from_iter(infos.iter().map(|it| vec![Vec::new(); 1 + it.views.len()]));
        if infos.is_empty() {
            return Ok(all);
        }
        for (group, &count) in (1..).zip(rules.view_groups().unwrap_or(&[1])) {
            let suffix = if group == 1 { String::new() } else { format!("_{group}") };
            let own = tensors.iter().filter_map(|tensor| {
                Some(TensorView { name: tensor.name.strip_suffix(&suffix)?, ..*tensor })
            });
            let mut pictures = self.pictures(&Vec::from_iter(own))?.into_iter();
            let views = Vec::from_iter(self.with_own_pixels(infos)?.flat_map(|(item, info)| {
                info.each_view().enumerate().skip(start).take(count).map(move |view| (item, view))
            }));
            let shown = Vec::from_iter(views.iter().map(|(_, (_, info))| *info));
            let padded = Extent::of(rules, &shown, Padding::Budget).tiles.max(1) as usize;
            for holds in [Content::Pixels, Content::Tiles] {
                for &(item, (view, info)) in &views {
                    let is_padded = holds == Content::Pixels && !rules.lies_end_to_end(holds);
                    let own = if is_padded { padded } else { info.inputs_in(rules, holds).count() };
                    all[item][view].extend(pictures.by_ref().take(own));
                }
            }
            start += count;
        }
        Ok(all)
    }

    /// The pictures that are not a later frame of a temporal patch, with their places.
    fn with_own_pixels<'a>(
        &self,
        infos: &[&'a Info],
    ) -> Result<impl Iterator<Item = (usize, &'a Info)>, Error> {
        let clips = Clips::of(infos).map_err(|fault| Error::Invalid(fault.message))?;
        let all = infos.iter().copied().enumerate();
        Ok(all.filter(move |(at, _)| clips.span(self.rules(), Content::Pixels, *at) > 0))
    }
}
