//! A batch whose pictures are the frames of clips. A frame that has a share of a tensor may stand for
//! some that follow it, which then have none.

use crate::{Content, Fault, Frame, Info, Kind, Layout, RecipeRules, Stage};

/// For each picture of a batch, its place in its clip and that clip's length.
pub(super) struct Clips(Vec<[usize; 2]>);

impl Clips {
    /// A clip is as long as the frames that are there, whatever they were planned for.
    pub(super) fn of(infos: &[&Info]) -> Result<Self, Fault> {
        let mut places = Vec::with_capacity(infos.len());
        for clip in infos.chunk_by(|_, next| next.frame.is_some_and(|frame| frame.place > 0)) {
            clip.iter().try_for_each(|frame| frame.follows(clip[0]))?;
            places.extend((0..clip.len()).map(|place| [place, clip.len()]));
        }
        Ok(Self(places))
    }

    /// How many pictures the one `at` this place stands for in a tensor: itself and those after it.
    pub(super) fn span(&self, rules: &RecipeRules, holds: Content, at: usize) -> usize {
        let [place, len] = self.0[at];
        let group = match holds {
            Content::Pixels => rules.temporal_patch_size() as usize,
            Content::GridThw => chunk(rules),
            _ if holds.is_per_tile() => 1,
            _ => len,
        };
        if place.is_multiple_of(group) { group.min(len - place) } else { 0 }
    }

    /// The axes of clips and of frames, for a tensor that has them in the place of one of pictures.
    pub(super) fn axes(&self, rules: &RecipeRules, holds: Content) -> Option<[u64; 2]> {
        let len = self.0.first().map_or(1, |&[_, len]| len);
        let has_axes = rules.clip.is_some() && rules.layout == Layout::Image;
        (has_axes && holds.is_per_tile() && holds != Content::GridThw)
            .then_some([(self.0.len() / len) as u64, len as u64])
    }

    pub(super) fn are_equally_long(&self) -> bool {
        self.0.iter().all(|[_, len]| *len == self.0[0][1])
    }
}

/// The most frames that one row of `grid_thw` describes.
pub(super) fn chunk(rules: &RecipeRules) -> usize {
    rules.clip.and_then(|clip| clip.chunk).unwrap_or(u32::MAX) as usize
}

impl Info {
    /// Whether it may be in the clip of this `earlier` frame, if it is a later frame at all.
    pub fn follows(&self, earlier: &Self) -> Result<(), Fault> {
        let why = match self.frame.filter(|frame| frame.place > 0) {
            Some(Frame { number, .. }) if self.source != earlier.source => {
                format!(
                    "frame {number} is {}, and those before it are {}",
                    self.source, earlier.source
                )
            }
            Some(_) if self.size() != earlier.size() => "it has another draw than its clip".into(),
            _ => return Ok(()),
        };
        Err(Fault::new(Stage::Resize, why).of(Kind::Mismatch))
    }
}

/// Whether a frame's clip may join the batch that `first` began.
pub(super) fn joins(rules: &RecipeRules, first: &Info, frame: &Info) -> Result<(), Fault> {
    let [count, other] = [first, frame].map(|info| info.frame.map_or(1, |frame| frame.count));
    if count == other || rules.layout != Layout::Image {
        return Ok(());
    }
    let why = format!(
        "clips of {count} and {other} frames cannot share a batch; set frames, or use a batch size of 1"
    );
    Err(Fault::new(Stage::Resize, why).of(Kind::Mismatch))
}
