//! The kinds of image processor that give a document's page whole.

use super::reader::{Kind, Reader};
use super::whole::{crop_and_pad, plain};
use crate::{Anchor, Canvas, Content, DType, Error, Filter, Floats, Points, Size, SizeRule};

pub(super) const KINDS: &[Kind] = &[
    ("donut", donut),
    ("nougat", nougat),
    ("doc_layout", |r| plain(r).and_then(|()| r.points(Points::Bytes))),
    ("doc_layout4", doc_layout4),
    ("slanext", slanext),
    ("ppocr_det", ppocr_det),
];

type Done = Result<(), Error>;

fn page(r: &mut Reader, Size { width, height }: Size) -> Done {
    r.rules.canvas = Some(Canvas { width, height, anchor: Anchor::Centre });
    r.rules.align = r.on("do_align_long_axis")?;
    r.rules.trim = r.on("do_crop_margin")?;
    Ok(())
}

fn donut(r: &mut Reader) -> Done {
    // Alone among the classes, it reads a list as [width, height].
    let size =
        if r.given["size"].is_array() { r.exact("size")?.turned() } else { r.exact("size")? };
    r.rules.size = SizeRule::Donut { width: size.width, height: size.height };
    page(r, size)
}

fn nougat(r: &mut Reader) -> Done {
    let size = r.exact("size")?;
    r.rules.size = SizeRule::Nougat { width: size.width, height: size.height };
    page(r, size)
}

fn doc_layout4(r: &mut Reader) -> Done {
    // It rescales before it normalises, and so rounds as a division of the rescaled floats does.
    if let (Some(_), Some(statistics)) = (r.rules.rescale, r.rules.normalize) {
        if statistics.mean != [0.0; 3] {
            return Err(r.refused("image_mean"));
        }
        (r.rules.normalize, r.rules.divide) = (None, Some(statistics.std));
    }
    plain(r)?;
    r.points(Points::Floats)
}

fn slanext(r: &mut Reader) -> Done {
    if r.on("do_resize")? {
        let Size { width, height } = r.exact("size")?;
        r.rules.size = SizeRule::Janus { shortest: 1, longest: width.max(height) };
    }
    // Its Python passes over `resample`.
    r.rules.filter = Filter::Bilinear;
    r.points(Points::OpenCv)?;
    crop_and_pad(r)
}

fn ppocr_det(r: &mut Reader) -> Done {
    let (of_shortest, grows) = match r.keys.need("limit_type")?.text()? {
        "max" => (false, false),
        "min" => (true, true),
        "resize_long" => (false, true),
        _ => return Err(r.wrong("limit_type", "max, min or resize_long")),
    };
    let (pixels, longest) = (r.count("limit_side_len")?, r.count_if_set("max_side_limit")?);
    r.rules.size = SizeRule::PpOcr { pixels, of_shortest, grows, longest };
    r.blocks(32);
    r.rules.bgr = true;
    r.floats(Floats::Antialias)?;
    r.typed("target_sizes", Content::SourceSize, DType::F32);
    Ok(())
}
