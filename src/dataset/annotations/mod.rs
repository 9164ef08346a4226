//! Where a sample's boxes or mask are, and how they are spelt. `patch::marks` takes them from there.

pub(super) mod coco;
mod objects;
mod wanted;
pub(super) mod yolo;

use serde::{Deserialize, Serialize};
use serde_json::json;

pub(super) use objects::{BOXES, CLASSES};
pub use wanted::{Task, Wanted};

use super::{Extras, Host, Place, Sample};
use crate::patch::BoxFormat;
use crate::patch::bundle::{Part, Role};
use crate::{Fault, Kind, Location, Stage};

/// The field of the objects that a COCO file or a YOLO file gives.
pub(super) const OBJECTS: &str = "objects";
/// What the names of their classes are listed under.
pub(super) const CATEGORIES: &str = "objects.category";

/// A target that lies apart from its sample's picture and fields.
#[allow(clippy::large_enum_variant, reason = "a sample holds it in a box")]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Beside {
    /// `name` is its column's or its folder's.
    Mask {
        name: String,
        place: Place,
    },
    Coco(coco::Entries),
    /// A picture without a file has no objects.
    Yolo(Option<Location>),
}

impl Beside {
    pub(super) fn mask(name: &str, place: Place) -> Box<Self> {
        Box::new(Self::Mask { name: name.into(), place })
    }

    pub(super) fn place_mut(&mut self) -> Option<&mut Place> {
        if let Self::Mask { place, .. } = self { Some(place) } else { None }
    }

    pub(super) fn waits(&self) -> bool {
        match self {
            Self::Mask { place, .. } => place.waits(),
            Self::Coco(entries) => entries.is_remote(),
            Self::Yolo(file) => file.iter().any(|file| file.as_url().is_some()),
        }
    }
}

impl Sample {
    /// Whether there is more to load than its picture, as far as can be told before its row is read.
    pub(crate) fn has_annotation(&self) -> bool {
        self.beside.is_some() || self.has_objects(&self.fields)
    }

    /// Whether the objects that are wanted of it are among these fields.
    pub(crate) fn has_objects(&self, fields: &super::Fields) -> bool {
        self.wanted.as_ref().is_some_and(|it| it.is_in(fields))
    }

    /// The name and the place of its mask, if that lies apart and is wanted.
    pub(crate) fn mask(&self) -> Option<(&str, &Place)> {
        let (Beside::Mask { name, place }, wanted) =
            (self.beside.as_deref()?, self.wanted.as_ref()?)
        else {
            return None;
        };
        wanted.is_mask(name).then_some((name, place))
    }

    /// Takes its target's `field` away, if steps move the target.
    pub(super) fn hide(&self, field: &str, extras: &mut Extras) {
        if self.wanted.as_ref().is_some_and(|wanted| wanted.is_moved) {
            extras.members.remove(field);
            extras.hidden = Some(field.into());
        }
    }

    /// Reads any objects that lie apart into `extras`. Gives those that are wanted as a part,
    /// unless it `has_mask` for its target.
    pub(super) async fn objects(
        &self,
        host: &impl Host,
        extras: &mut Extras,
        has_mask: bool,
    ) -> Result<Option<Part<'static>>, Fault> {
        let (apart, format) = match self.beside.as_deref() {
            Some(Beside::Coco(entries)) => (Some(entries.read(host).await?), BoxFormat::Xywh),
            Some(Beside::Yolo(file)) => {
                (Some(yolo::read(host, file.as_ref()).await?), BoxFormat::CxcywhShares)
            }
            _ => (None, BoxFormat::Xywh),
        };
        if let Some(list) = &apart {
            extras.row = Some(json!({ OBJECTS: list }).to_string());
        }
        let Some(wanted) = self.wanted.as_deref().filter(|_| !has_mask) else { return Ok(None) };
        let fields = extras.fields(self)?;
        let found = match apart {
            Some(list)
                if wanted.target.as_ref().is_none_or(|name| !self.fields.contains_key(name)) =>
            {
                objects::Found {
                    field: OBJECTS,
                    value: std::borrow::Cow::Owned(list.into()),
                    format,
                }
            }
            _ => match objects::find(&fields, wanted)? {
                Some(found) => found,
                None => return Ok(None),
            },
        };
        let mut objects = found.read(&fields, wanted)?;
        if let Some(Beside::Coco(_)) = self.beside.as_deref() {
            let side = |name| fields.get(name)?.as_u64()?.try_into().ok().filter(|it| *it > 0);
            objects.stated = side("width").zip(side("height")).map(<[u32; 2]>::from);
        }
        self.hide(found.field, extras);
        let bytes = postcard::to_stdvec(&objects).map_err(damaged)?;
        Ok(Some(Part::file(Role::Objects, String::new(), bytes)))
    }
}

fn damaged(why: impl std::fmt::Display) -> Fault {
    Fault::new(Stage::Read, why).of(Kind::Damaged)
}
