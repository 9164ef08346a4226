//! Where fast mode may cut corners.

use super::plan::{FloatResize, Resize, View, Work};
use crate::{Filter, Floats, Rect};

/// Fast mode shrinks a JPEG while this many decoded pixels remain for each one that the model sees,
/// in tenths, along each axis. With fewer, detailed photos fall towards 40 dB.
const FAST_MARGIN_TENTHS: u64 = 17;
const APART_MARGIN_TENTHS: u64 = 12;

/// Lets fast mode shrink a picture as it is decoded, and only normalise it as floats.
pub(super) fn resize_bytes_first(view: &mut View) {
    if let (Some(first), [Work::Floats(floats)]) = (&mut view.first, &view.works[..])
        && let &FloatResize { resized, filter, manner: Some(Floats::Antialias), .. } = floats
    {
        (first.resized, first.crop, first.filter) = (resized, Rect::whole(resized), filter);
    }
}

/// Whether luma and chroma may be resized apart, each from its own size. Unless the picture shrinks,
/// that saves nothing, and the colour edges would show another upsampling than Python's.
pub(super) fn may_resize_apart(resize: &Resize) -> bool {
    has_margin(resize, APART_MARGIN_TENTHS)
}

/// Whether the picture still has fast mode's margin at `1 / shrink` of its size.
pub(super) fn is_oversampled(resize: &Resize, shrink: u64) -> bool {
    has_margin(resize, FAST_MARGIN_TENTHS * shrink)
}

fn has_margin(resize: &Resize, tenths: u64) -> bool {
    let (from, to) = (resize.source, resize.resized);
    let along = |from: u32, to: u32| 10 * u64::from(from) >= tenths * u64::from(to);
    // The nearest filter keeps the detail that a shrunk decode averages away.
    resize.filter != Filter::Nearest && along(from.width, to.width) && along(from.height, to.height)
}
