//! Mixup and CutMix, as timm has them: what a batch draws, who mixes with whom, and the mixing itself.

use serde::{Deserialize, Serialize};

use super::{levels, runs};
use crate::patch::random::Generator;
use crate::patch::simd::{kernel, nearest_byte};
use crate::{DType, Info, RecipeRules, Rect, Size};

/// One draw of mixup or CutMix. Each picture has one, and a batch takes that of its first.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Mixing {
    /// The share of its own that each picture keeps.
    pub share: f64,
    /// For CutMix, where the box lies across and down, from 0 to 1.
    pub cut: Option<[f64; 2]>,
}

/// Its numbers are never NaN.
impl Eq for Mixing {}

/// What one sample of a batch was mixed with.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Mixed {
    /// The other sample's place in the batch.
    pub partner: usize,
    /// The weight of the sample's own class in its target.
    pub weight: f64,
    /// The part of the picture that was mixed, and the partner's part that it was mixed with.
    pub rect: Rect,
    #[allow(missing_docs)]
    pub partner_rect: Rect,
    /// The share of its own that it kept there: 0 under CutMix.
    pub kept: f64,
}

impl Mixing {
    pub(crate) fn draw(rules: &RecipeRules, random: &mut Generator) -> Option<Self> {
        let cuts = match (rules.mixup > 0.0, rules.cutmix > 0.0) {
            (false, false) => return None,
            (true, true) => random.unit() < 0.5,
            (_, cuts) => cuts,
        };
        let share = random.beta(if cuts { rules.cutmix } else { rules.mixup });
        Some(Self { share, cut: cuts.then(|| [random.unit(), random.unit()]) })
    }

    /// The part of `room` that is mixed. A box that `may_jut` is cut off at the edges.
    fn part(self, room: Size, may_jut: bool) -> Rect {
        let Some(place) = self.cut else { return Rect::whole(room) };
        let [(x, width), (y, height)] = [0, 1].map(|i| {
            let side = room.sides()[i];
            let len = (side * (1.0 - self.share).sqrt()).floor();
            let start = match may_jut {
                true => (place[i] * side).floor() - (len / 2.0).floor(),
                false => (place[i] * (side - len + 1.0)).floor(),
            };
            (start as u32, ((start + len) as u32).saturating_sub(start as u32))
        });
        Rect { x, y, width, height }.within(room)
    }
}

impl Mixed {
    /// One for each picture of a batch, or none if the recipe does not mix.
    ///
    /// Pictures of one size pair off from the two ends of the batch. Others pair off by their shapes,
    /// and mix where they overlap when centred. An odd one is its own partner.
    pub fn of_batch(infos: &[&Info]) -> Vec<Self> {
        let Some(mixing) = infos.first().and_then(|first| first.mixing) else { return Vec::new() };
        let is_even = infos.iter().all(|info| info.size() == infos[0].size());
        let mut partners = Vec::from_iter((0..infos.len()).rev());
        if !is_even {
            // A positive float's bits sort as it does.
            let shape = |at: usize| {
                (f64::from(infos[at].size().width) / f64::from(infos[at].size().height)).to_bits()
            };
            let mut by_shape = Vec::from_iter(0..infos.len() as u64);
            by_shape.sort_by_key(|&at| shape(at as usize));
            for pair in by_shape.chunks(2) {
                let (first, last) = (pair[0] as usize, pair[pair.len() - 1] as usize);
                (partners[first], partners[last]) = (last, first);
            }
        }
        let mixed = |(own, &partner): (usize, &usize)| {
            let (size, other) = (infos[own].size(), infos[partner].size());
            let room =
                Size { width: size.width.min(other.width), height: size.height.min(other.height) };
            let part = mixing.part(room, is_even);
            let kept = if own == partner { 1.0 } else { mixing.cut.map_or(mixing.share, |_| 0.0) };
            let covered = part.size().area() as f64 / size.area() as f64;
            let [rect, partner_rect] =
                [size, other].map(|whole| Rect::centred(room, whole).part(part));
            Self { partner, weight: 1.0 - covered + kept * covered, rect, partner_rect, kept }
        };
        partners.iter().enumerate().map(mixed).collect()
    }

    /// Mixes the elements of a picture with its partner's, which are `theirs`.
    pub(super) fn apply(
        &self,
        rules: &RecipeRules,
        infos: [&Info; 2],
        padded: Size,
        own: &mut [u8],
        theirs: &[u8],
    ) {
        let (dtype, mut sources) = (rules.pixel_dtype(), Vec::new());
        let bytes =
            |run: runs::Run| run.elements.start * dtype.size()..run.elements.end * dtype.size();
        runs::each(rules, infos[1], padded, self.partner_rect, &mut |run| {
            sources.push(&theirs[bytes(run)])
        });
        // The two pictures' runs have the same elements in the same order, but may break at other places.
        let (mut sources, mut source) = (sources.into_iter(), &theirs[..0]);
        runs::each(rules, infos[0], padded, self.rect, &mut |run| {
            let mut rest = &mut own[bytes(run)];
            while !rest.is_empty() {
                source = if source.is_empty() {
                    sources.next().expect("both parts have one size")
                } else {
                    source
                };
                let (len, to, from);
                len = rest.len().min(source.len());
                ((to, rest), (from, source)) = (rest.split_at_mut(len), source.split_at(len));
                match self.kept {
                    0.0 => to.copy_from_slice(from),
                    kept => blend(to, from, dtype, kept as f32, (1.0 - kept) as f32),
                }
            }
        });
    }
}

kernel! { widest:
    /// Bytes are rounded to even, as in timm's fast collate.
    fn blend(_s: S, own: &mut [u8], theirs: &[u8], dtype: DType, kept: f32, taken: f32) {
        match dtype {
            DType::U8 => {
                for (own, &their) in own.iter_mut().zip(theirs) {
                    *own = nearest_byte(f32::from(*own) * kept + f32::from(their) * taken);
                }
            }
            DType::F32 => {
                for (own, &their) in own.as_chunks_mut().0.iter_mut().zip(theirs.as_chunks().0) {
                    *own = (f32::from_le_bytes(*own) * kept + f32::from_le_bytes(their) * taken).to_le_bytes();
                }
            }
            _ => blend_halves(own, theirs, dtype, kept, taken),
        }
    }
}

#[inline(never)]
fn blend_halves(own: &mut [u8], theirs: &[u8], dtype: DType, kept: f32, taken: f32) {
    let mix = |(own, their)| levels::value(own, dtype) * kept + levels::value(their, dtype) * taken;
    let (mixed, mut elements) =
        (Vec::from_iter(own.chunks(2).zip(theirs.chunks(2)).map(mix)), Vec::new());
    levels::append(&mixed, dtype, &mut elements);
    own.copy_from_slice(&elements);
}
