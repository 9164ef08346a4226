//! The kinds of image processor that give each picture whole.

use super::reader::{Kind, Reader};
use crate::{
    Anchor, Canvas, Content, DType, Error, Filter, Floats, Multiple, Pad, Resampler, Round, Size,
    SizeRule,
};

pub(super) const KINDS: &[Kind] = &[
    ("plain", plain),
    ("idefics", idefics),
    ("videomae", |r| plain(r).map(|()| r.nest())),
    ("vivit", |r| pillow_only(r).map(|()| r.nest())),
    ("video_llava", |r| {
        pillow_only(r).map(|()| r.rules.tensors[0].name = "pixel_values_images".into())
    }),
    ("layoutlmv2", |r| plain(r).map(|()| r.rules.bgr = true)),
    ("dinov3", |r| plain(r).map(|()| r.rules.floats = Some(Floats::Antialias))),
    ("sam2", |r| plain(r).map(|()| r.output("original_sizes", Content::SourceSize))),
    ("ovis2", ovis2),
    ("convnext", convnext),
    ("poolformer", poolformer),
    ("levit", levit),
    ("lcnet", lcnet),
    ("textnet", textnet),
    ("glpn", glpn),
    ("llava", llava),
    ("janus", janus),
    ("detr", detr),
    ("yolos", yolos),
    ("maskformer", maskformer),
    ("oneformer", |r| r.resize().and_then(|()| pad_with_mask(r))),
    ("eomt", eomt),
    ("vilt", vilt),
    ("idefics2", idefics2),
    ("dpt", dpt),
    ("sam", sam),
    ("owlv2", owlv2),
    ("pixtral", pixtral),
    ("rf_detr", |r| detr(r).and_then(|()| float_points(r))),
    ("depth_pro", |r| r.resize().and_then(|()| float_points(r))),
    ("apertus", apertus),
    ("emu3", emu3),
    ("aria", aria),
    ("fuyu", fuyu),
    ("perceiver", perceiver),
    ("sapiens2", sapiens2),
    ("tvp", tvp),
];

type Done = Result<(), Error>;

/// The base class: resize, crop, pad.
pub(super) fn plain(r: &mut Reader) -> Done {
    r.resize()?;
    crop_and_pad(r)
}

pub(super) fn crop_and_pad(r: &mut Reader) -> Done {
    r.crop()?;
    if r.on("do_pad")? { r.pad() } else { Ok(()) }
}

fn pillow_only(r: &mut Reader) -> Done {
    r.rules.resampler = Resampler::Pillow;
    plain(r)
}

fn idefics(r: &mut Reader) -> Done {
    r.resize()?;
    if r.rules.size != SizeRule::Keep && r.keys.some("image_size").is_some() {
        let side = r.count("image_size")?;
        r.rules.size = SizeRule::Exact { width: side, height: side };
    }
    crop_and_pad(r)
}

fn ovis2(r: &mut Reader) -> Done {
    r.unused(&["min_patches", "max_patches", "use_covering_area_grid"]);
    r.output("grids", Content::TileGrid);
    plain(r)
}

/// The side that a crop of `side` is the share `crop_pct` of.
fn uncropped(r: &mut Reader, side: u32, usual: f64) -> Result<u32, Error> {
    let Some(field) = r.keys.some("crop_pct") else { return Ok((f64::from(side) / usual) as u32) };
    match field.number()? {
        share if share > 0.0 => Ok((f64::from(side) / share) as u32),
        _ => Err(field.refuse("it must be over 0")),
    }
}

fn convnext(r: &mut Reader) -> Done {
    r.unused(&["crop_pct"]);
    match r.on("do_resize")?.then(|| r.shortest("size")).transpose()? {
        Some(side @ 384..) => r.rules.size = SizeRule::Exact { width: side, height: side },
        Some(side) => {
            r.rules.size = SizeRule::ShortestEdge { pixels: uncropped(r, side, 224.0 / 256.0)? };
            r.rules.crop = Some(Size::square(side));
            return Ok(());
        }
        None => {}
    }
    r.crop()
}

fn poolformer(r: &mut Reader) -> Done {
    r.resize()?;
    r.rules.size = match r.rules.size {
        size if size == SizeRule::Keep || r.keys.some("crop_pct").is_none() => size,
        SizeRule::Exact { width, height } if width != height => {
            SizeRule::Exact { width: uncropped(r, width, 1.0)?, height: uncropped(r, height, 1.0)? }
        }
        SizeRule::Exact { width: side, .. } | SizeRule::ShortestEdge { pixels: side } => {
            SizeRule::ShortestEdge { pixels: uncropped(r, side, 1.0)? }
        }
        _ => return Err(r.wrong("size", "a shortest_edge, or a height and a width")),
    };
    crop_and_pad(r)
}

fn levit(r: &mut Reader) -> Done {
    r.resize()?;
    if let SizeRule::ShortestEdge { pixels: side } | SizeRule::Edges { shortest: side, .. } =
        r.rules.size
    {
        r.rules.size = SizeRule::ShortestEdge { pixels: (256.0 / 224.0 * f64::from(side)) as u32 };
    }
    crop_and_pad(r)
}

fn lcnet(r: &mut Reader) -> Done {
    r.rules.bgr = true;
    r.resize()?;
    if r.rules.size != SizeRule::Keep && r.keys.some("resize_short").is_some() {
        r.rules.size = SizeRule::Lcnet { pixels: r.count("resize_short")? };
        r.round("size_divisor", Round::Up)?;
    }
    r.crop()
}

fn textnet(r: &mut Reader) -> Done {
    r.rules.size = SizeRule::ShortestEdge { pixels: r.shortest("size")? };
    r.round("size_divisor", Round::Up)?;
    r.crop()
}

fn glpn(r: &mut Reader) -> Done {
    r.round("size_divisor", Round::Down)
}

fn llava(r: &mut Reader) -> Done {
    if r.on("do_pad")? {
        r.rules.square = Some(Anchor::Centre);
        r.fill_with("image_mean")?;
    }
    r.resize()?;
    r.crop()
}

fn janus(r: &mut Reader) -> Done {
    let side = r.side("size")?;
    r.rules.size = SizeRule::Janus { shortest: r.count("min_size")?, longest: side };
    if r.on("do_pad")? {
        r.rules.canvas = Some(Canvas { width: side, height: side, anchor: Anchor::Centre });
    }
    r.fill_with("image_mean")
}

fn pad_with_mask(r: &mut Reader) -> Done {
    r.output("pixel_mask", Content::Mask);
    r.pad()
}

/// A bare number for `size` is the shortest edge, and `max_size` or else `usual` the longest.
fn resize_to_edges(r: &mut Reader, usual: Option<u32>) -> Done {
    let longest = r.count_if_set("max_size")?.or(usual);
    r.resize()?;
    if let (Some(longest), true) = (longest, r.rules.size != SizeRule::Keep)
        && let Some(size) = r.keys.some("size").filter(|size| size.value.is_number())
    {
        r.rules.size = SizeRule::Edges { shortest: size.positive()?, longest };
    }
    Ok(())
}

fn detr(r: &mut Reader) -> Done {
    resize_to_edges(r, Some(1333))?;
    let (mut pads, old) = (r.on("do_pad")?, r.keys.some("pad_and_return_pixel_mask"));
    if let (Some(old), None) = (old, r.given.get("do_pad")) {
        pads = old.flag()?;
    }
    if pads { pad_with_mask(r) } else { Ok(()) }
}

fn yolos(r: &mut Reader) -> Done {
    detr(r)?;
    if let SizeRule::Edges { shortest, longest } = r.rules.size {
        r.rules.size = SizeRule::Yolos { shortest, longest };
        r.rules.multiple = Some(Multiple { pixels: 16, round: Round::Down });
    }
    Ok(())
}

fn maskformer(r: &mut Reader) -> Done {
    resize_to_edges(r, None)?;
    if let (SizeRule::Edges { longest, .. }, None) = (&mut r.rules.size, r.given.get("size"))
        && let Some(max_size) = r.keys.some("max_size")
    {
        *longest = max_size.positive()?;
    }
    if r.rules.size != SizeRule::Keep {
        r.round("size_divisor", Round::Up)?;
    }
    pad_with_mask(r)
}

fn eomt(r: &mut Reader) -> Done {
    r.resize()?;
    if let SizeRule::Edges { shortest: height, longest: width } = r.rules.size
        && height == width
        && r.on("do_pad")?
    {
        r.rules.canvas = Some(Canvas { width, height, anchor: Anchor::Corner });
    }
    Ok(())
}

/// Also BridgeTower, which crops.
fn vilt(r: &mut Reader) -> Done {
    let shortest = r.shortest("size")?;
    let longest = (1333.0 / 800.0 * f64::from(shortest)) as u32;
    r.rules.size = SizeRule::Vilt { shortest, longest };
    r.round("size_divisor", Round::Down)?;
    if r.on("do_center_crop")? {
        r.rules.crop = Some(Size::square(r.shortest("crop_size")?));
    }
    if r.on("do_pad")? { pad_with_mask(r) } else { Ok(()) }
}

fn idefics2(r: &mut Reader) -> Done {
    r.resize()?;
    if let SizeRule::Edges { shortest, longest } = r.rules.size {
        r.rules.size = SizeRule::Idefics2 { shortest, longest };
    }
    if r.on("do_pad")? {
        r.output("pixel_attention_mask", Content::Mask);
        r.pad()?;
    }
    r.nest();
    Ok(())
}

fn dpt(r: &mut Reader) -> Done {
    let (keeps_shape, multiple) = (r.on("keep_aspect_ratio")?, r.count("ensure_multiple_of")?);
    if r.on("do_resize")? {
        let Size { width, height } = r.exact("size")?;
        let is_tie = |side: u32| u64::from(side % multiple) * 2 == u64::from(multiple);
        r.rules.size = match keeps_shape {
            true => SizeRule::Dpt { width, height },
            // Python's rounding would then turn on the last bit of each picture's scale.
            false if is_tie(width) || is_tie(height) => {
                return Err(r.wrong("ensure_multiple_of", "no size halfway between two multiples"));
            }
            false => SizeRule::Exact { width, height },
        };
        r.round("ensure_multiple_of", Round::Nearest)?;
    }
    if let (true, Some(divisor)) = (r.on("do_pad")?, r.keys.some("size_divisor")) {
        r.rules.pad = Some(Pad::Multiple { pixels: divisor.positive()? });
    }
    Ok(())
}

fn sam(r: &mut Reader) -> Done {
    if r.on("do_resize")? {
        r.rules.size = SizeRule::Sam { longest: r.longest("size")? };
    }
    r.output("original_sizes", Content::SourceSize);
    r.output("reshaped_input_sizes", Content::ResizedSize);
    crop_and_pad(r)
}

fn owlv2(r: &mut Reader) -> Done {
    // Without rescaling, its Python blurs and resizes bytes.
    if r.rules.rescale.is_none() {
        return Err(r.refused("do_rescale"));
    }
    let side = r.side("size")?;
    r.rules.size = SizeRule::Exact { width: side, height: side };
    r.rules.square = Some(Anchor::Corner);
    (r.rules.floats, r.rules.filter) = (Some(Floats::Gaussian), Filter::Bilinear);
    Ok(())
}

fn pixtral(r: &mut Reader) -> Done {
    r.rules.patch_size = r.side("patch_size")?;
    let mut pixels = r.rules.patch_size;
    if r.is_called_by(&["PixtralProcessor"], &["mistral3"]) {
        let files = [r.around.processor, r.around.model];
        let merge =
            files.into_iter().flatten().find_map(|file| file["spatial_merge_size"].as_u64());
        let patch = r.around.processor.and_then(|file| file["patch_size"].as_u64());
        let merged = patch.unwrap_or(pixels.into()).saturating_mul(merge.unwrap_or(1));
        pixels = merged.try_into().unwrap_or(u32::MAX);
    }
    if r.on("do_resize")? {
        r.rules.size = match r.size("size")? {
            SizeRule::Exact { width, height } => SizeRule::Pixtral { width, height },
            SizeRule::Sam { longest } | SizeRule::Edges { longest, .. } => {
                SizeRule::Pixtral { width: longest, height: longest }
            }
            _ => return Err(r.wrong("size", "a longest_edge, or a height and a width")),
        };
        r.rules.multiple = Some(Multiple { pixels, round: Round::Up });
    }
    r.output("image_sizes", Content::ResizedSize);
    if r.on("do_pad")? { r.pad() } else { Ok(()) }
}

/// Resizes floats without `antialias`.
fn float_points(r: &mut Reader) -> Done {
    r.floats(Floats::Points).and_then(|()| r.interpolates())
}

/// Qwen2-VL's sizes, for a model that takes whole pictures.
fn within_areas(r: &mut Reader, [min_pixels, max_pixels]: [u64; 2], pads: bool) -> Done {
    let block = r.count("spatial_factor")?;
    if r.on("do_resize")? {
        r.rules.size = SizeRule::Area { min_pixels, max_pixels };
        r.blocks(block);
    }
    r.rules.pad = pads.then_some(Pad::Batch);
    r.output("image_sizes", Content::ResizedSize);
    Ok(())
}

fn apertus(r: &mut Reader) -> Done {
    let (areas, pads) = (r.areas()?.map(Option::unwrap_or_default), r.on("do_pad")?);
    within_areas(r, areas, pads)
}

fn emu3(r: &mut Reader) -> Done {
    // Its Python passes over this switch in a config, and follows it in a call.
    if r.keys.some("do_pad").is_some() && !r.on("do_pad")? {
        return Err(r.refused("do_pad"));
    }
    r.rules.resampler = Resampler::Pillow;
    let areas = [r.count("min_pixels")?, r.count("max_pixels")?];
    within_areas(r, areas.map(u64::from), true)
}

fn aria(r: &mut Reader) -> Done {
    let side = r.count("max_image_size")?;
    r.rules.size = SizeRule::Aria { shortest: r.count("min_image_size")?, longest: side };
    r.rules.canvas = Some(Canvas { width: side, height: side, anchor: Anchor::Corner });
    r.typed("pixel_mask", Content::Shown, DType::Bool);
    r.output("num_crops", Content::BatchOne);
    r.unused(&["split_resolutions"]);
    Ok(())
}

fn fuyu(r: &mut Reader) -> Done {
    let Size { width, height } = r.exact("size")?;
    if r.on("do_resize")? {
        r.rules.size = SizeRule::Fuyu { width, height };
    }
    r.rules.fill = [r.keys.need("padding_value")?.whole()?; 3];
    r.rules.canvas = r.on("do_pad")?.then_some(Canvas { width, height, anchor: Anchor::Corner });
    r.rules.tensors[0].name = "images".into();
    r.output("image_unpadded_heights", Content::Height);
    r.output("image_unpadded_widths", Content::Width);
    r.typed("image_scale_factors", Content::Scale, DType::F32);
    r.nest();
    r.output("image_sizes", Content::SourceSize);
    // The model's processor cuts the patches.
    r.unused(&["patch_size"]);
    Ok(())
}

fn perceiver(r: &mut Reader) -> Done {
    if r.on("do_center_crop")? {
        let (size, crop) = (r.exact("size")?, r.exact("crop_size")?);
        if !crop.holds(size) {
            return Err(r.wrong("crop_size", "none that is smaller than size"));
        }
        r.rules.middle = Some([0, 1].map(|i| size.sides()[i] / crop.sides()[i]));
    }
    r.resize()
}

fn sapiens2(r: &mut Reader) -> Done {
    if !(r.on("do_pad")? && r.on("do_resize")?) {
        return r.resize().and_then(|()| r.crop());
    }
    let Size { width, height } = r.exact("size")?;
    r.rules.size = SizeRule::Within { width, height };
    r.rules.canvas = Some(Canvas { width, height, anchor: Anchor::Centre });
    Ok(())
}

fn tvp(r: &mut Reader) -> Done {
    if r.on("do_resize")? {
        r.rules.size = match r.size("size")? {
            SizeRule::Sam { longest } | SizeRule::Edges { longest, .. } => {
                SizeRule::Tvp { longest }
            }
            size => size,
        };
    }
    r.nest();
    crop_and_pad(r)
}
