//! Parts of a picture, and margins around one.

use serde::{Deserialize, Serialize};

use crate::{Anchor, Size};

/// A part of a picture, in pixels from its top left corner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Rect {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

impl Rect {
    /// The width and height.
    pub fn size(self) -> Size {
        Size { width: self.width, height: self.height }
    }

    pub(crate) fn whole(Size { width, height }: Size) -> Self {
        Self { x: 0, y: 0, width, height }
    }

    /// `part` in the middle of `whole`. An odd margin is smaller at the top and on the left.
    pub(crate) fn centred(part: Size, whole: Size) -> Self {
        Margins::around(part, whole, Anchor::Centre).place(part)
    }

    /// Where its own `part` lies in what it is a part of.
    pub(crate) fn part(self, part: Self) -> Self {
        Self { x: self.x + part.x, y: self.y + part.y, ..part }
    }

    /// As much of it as lies in `whole`.
    pub(crate) fn within(self, whole: Size) -> Self {
        let (x, y) = (self.x.min(whole.width), self.y.min(whole.height));
        Self {
            x,
            y,
            width: self.width.min(whole.width - x),
            height: self.height.min(whole.height - y),
        }
    }

    pub(super) fn lies_in(self, whole: Size) -> bool {
        self.within(whole) == self
    }

    /// Where it lies once `whole` is turned clockwise.
    pub(super) fn turned(self, whole: Size) -> Self {
        Self {
            x: whole.height - self.y - self.height,
            y: self.x,
            ..Self::whole(self.size().turned())
        }
    }

    /// Where it lies once `whole` is mirrored left to right.
    pub(super) fn mirrored(self, whole: Size) -> Self {
        Self { x: whole.width - self.x - self.width, ..self }
    }
}

/// The pixels that are added on each side of a picture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Margins {
    pub left: u32,
    pub top: u32,
    pub right: u32,
    pub bottom: u32,
}

impl Margins {
    /// What makes `part` as large as `whole`, which holds it.
    pub(crate) fn around(part: Size, whole: Size, anchor: Anchor) -> Self {
        let (across, down) = (whole.width - part.width, whole.height - part.height);
        let (left, top) = if anchor == Anchor::Centre { (across / 2, down / 2) } else { (0, 0) };
        Self { left, top, right: across - left, bottom: down - top }
    }

    pub(crate) fn is_empty(self) -> bool {
        self == Self::default()
    }

    /// The size of `part` with its margins.
    pub(crate) fn grow(self, part: Size) -> Size {
        let width = part.width.saturating_add(self.left).saturating_add(self.right);
        Size { width, height: part.height.saturating_add(self.top).saturating_add(self.bottom) }
    }

    /// Where `part` lies within them.
    pub(crate) fn place(self, part: Size) -> Rect {
        Rect { x: self.left, y: self.top, ..Rect::whole(part) }
    }

    pub(crate) fn and(self, more: Self) -> Self {
        let (left, top) = (self.left + more.left, self.top + more.top);
        Self { left, top, right: self.right + more.right, bottom: self.bottom + more.bottom }
    }
}
