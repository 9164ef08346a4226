//! ICC profiles to sRGB, as Pillow converts them with Little CMS: relative colorimetric, with
//! black-point compensation.
//!
//! This module builds the tables. The arithmetic follows Little CMS, by Marti Maria, so that the
//! bytes are Pillow's, and uses only `libm`, so that they are the same on every host.

mod curve;
mod grid;
mod icc;
mod lut;
mod model;
mod shaper;
mod space;

use std::sync::Arc;

pub(crate) use self::grid::General;
use self::icc::Icc;
use self::model::Model;
pub(crate) use self::shaper::Shaper;
pub(crate) use self::space::encode_srgb;
use super::decode::Channels;

/// How a picture's colours become sRGB.
#[expect(clippy::large_enum_variant, reason = "it lives behind an Arc")]
pub(crate) enum Transform {
    Shaper(Shaper),
    General(General),
}

/// The transforms of the profiles that a worker saw last, most recent first.
#[derive(Default)]
pub(crate) struct Profiles {
    recent: Vec<Entry>,
}

struct Entry {
    icc: Vec<u8>,
    colours: usize,
    transform: Option<Arc<Transform>>,
}

impl Profiles {
    const MAX_ENTRIES: usize = 16;
    const MAX_BYTES: usize = 8 << 20;

    /// `None` if the profile is unreadable or is for another kind of picture.
    pub(crate) fn transform(&mut self, icc: &[u8], channels: Channels) -> Option<Arc<Transform>> {
        let colours = channels.colours();
        let entry = match self
            .recent
            .iter()
            .position(|entry| entry.colours == colours && entry.icc == icc)
        {
            Some(at) => self.recent.remove(at),
            None => {
                Entry { icc: icc.to_vec(), colours, transform: build(icc, colours).map(Arc::new) }
            }
        };
        let transform = entry.transform.clone();
        self.recent.truncate(Self::MAX_ENTRIES - 1);
        self.recent.insert(0, entry);
        while self.recent.iter().map(|entry| entry.icc.len()).sum::<usize>() > Self::MAX_BYTES {
            self.recent.pop();
        }
        transform
    }
}

fn build(icc: &[u8], colours: usize) -> Option<Transform> {
    let model = Model::new(&Icc::parse(icc).filter(|icc| icc.colours == colours)?)?;
    Some(
        model
            .shaper()
            .map_or_else(|| Transform::General(General::new(&model, colours)), Transform::Shaper),
    )
}
