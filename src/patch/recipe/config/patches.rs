//! The kinds of image processor that cut a picture into a sequence of patches.

use super::reader::{Kind, Reader};
use crate::patch::recipe::named;
use crate::{
    Content, DType, Error, Filter, Floats, Layout, Multiple, Normalize, Output, Round, Size,
    SizeRule,
};

pub(super) const KINDS: &[Kind] = &[
    ("siglip2", siglip2),
    ("gemma4", |r| gemma4(r, false)),
    ("gemma4_unified", |r| gemma4(r, true)),
    ("pix2struct", pix2struct),
    ("qwen2_vl", qwen2_vl),
    ("video_llama3", |r| qwen2_vl(r).map(|()| r.output("image_merge_sizes", Content::MergeSize))),
    ("glm4v", glm4v),
    ("cosmos3", cosmos3),
    ("hunyuan", hunyuan),
    ("paddle", paddle),
    ("ovis2_5", ovis2_5),
    ("kosmos2_5", kosmos2_5),
    ("glm_image", glm_image),
    ("glm5", glm5),
    ("muse", muse),
    ("kimi", kimi),
    ("neomme", neomme),
    ("nemotron", nemotron),
];

type Done = Result<(), Error>;

fn siglip2(r: &mut Reader) -> Done {
    r.rules.patch_size = r.count("patch_size")?;
    r.rules.size = SizeRule::Fit { max_seq_len: r.count("max_num_patches")? };
    (r.rules.layout, r.rules.tensors) = (named::siglip2().layout, named::siglip2().tensors);
    Ok(())
}

/// The unified model takes each block of patches as one patch.
pub(super) fn gemma4(r: &mut Reader, unified: bool) -> Done {
    // Its Python then takes torchvision's older nearest filter, which picks other samples.
    if r.rules.filter == Filter::Nearest {
        return Err(r.refused("resample"));
    }
    let (patch, pool) = (r.count("patch_size")?, r.count("pooling_kernel_size")?);
    let (block, blocks) = (patch.saturating_mul(pool), r.count("max_soft_tokens")?);
    let patches = blocks.saturating_mul(pool).saturating_mul(pool);
    r.rules.patch_size = if unified { block } else { patch };
    r.rules.size = SizeRule::Gemma4 { max_seq_len: if unified { blocks } else { patches } };
    r.rules.multiple = Some(Multiple { pixels: block, round: Round::Down });
    r.rules.layout = Layout::Patches { channels_last: true };
    r.output("image_position_ids", Content::Positions);
    r.output("num_soft_tokens_per_image", Content::Blocks);
    Ok(())
}

fn pix2struct(r: &mut Reader) -> Done {
    r.rules.patch_size = r.side("patch_size")?;
    r.rules.size = SizeRule::Pix2Struct { max_seq_len: r.count("max_patches")? };
    (r.rules.floats, r.rules.layout) = (Some(Floats::Standardized), Layout::Numbered);
    let mask = Output::new("attention_mask", Content::Valid, DType::F32);
    r.rules.tensors = vec![Output::pixels("flattened_patches"), mask];
    Ok(())
}

fn kosmos2_5(r: &mut Reader) -> Done {
    pix2struct(r)?;
    r.output("width", Content::Width);
    r.output("height", Content::Height);
    r.output("rows", Content::Rows);
    r.output("cols", Content::Columns);
    Ok(())
}

/// Qwen2-VL's layout. It gives the number of frames.
pub(super) fn merged(r: &mut Reader) -> Result<u32, Error> {
    let (merge_size, frames) = (r.count("merge_size")?, r.count("temporal_patch_size")?);
    r.rules.patch_size = r.count("patch_size")?;
    r.rules.layout = Layout::Packed { merge_size, temporal_patch_size: frames };
    r.output("image_grid_thw", Content::GridThw);
    Ok(frames)
}

/// Qwen2-VL and its kin. `rule` takes the bounds on the area, and the number of frames.
fn packed(r: &mut Reader, rule: &dyn Fn(u64, u64, u32) -> SizeRule) -> Done {
    let (frames, [least, most]) = (merged(r)?, r.areas()?.map(Option::unwrap_or_default));
    if r.on("do_resize")? {
        r.rules.size = rule(least, most, frames);
    }
    Ok(())
}

pub(super) fn qwen2_vl(r: &mut Reader) -> Done {
    packed(r, &|min_pixels, max_pixels, _| SizeRule::Area { min_pixels, max_pixels })
}

pub(super) fn glm4v(r: &mut Reader) -> Done {
    packed(r, &|min_pixels, max_pixels, frames| SizeRule::Glm { min_pixels, max_pixels, frames })
}

pub(super) fn ovis2_5(r: &mut Reader) -> Done {
    packed(r, &|min_pixels, max_pixels, _| SizeRule::Ovis { min_pixels, max_pixels })
}

fn one_frame(r: &mut Reader) -> Done {
    match r.count("temporal_patch_size")? {
        1 => Ok(()),
        _ => Err(r.refused("temporal_patch_size")),
    }
}

/// Keeps the sizes that whole squares of patches give, for a layout that goes row by row.
fn unmerge(r: &mut Reader, layout: Layout) {
    let pixels = r.rules.patch_size.saturating_mul(r.rules.merge_size());
    if r.rules.size != SizeRule::Keep {
        r.blocks(pixels);
    }
    r.rules.layout = layout;
}

pub(super) fn cosmos3(r: &mut Reader) -> Done {
    glm4v(r)?;
    r.rules.layout = Layout::PackedLast { merge_size: r.rules.merge_size() };
    one_frame(r)
}

fn hunyuan(r: &mut Reader) -> Done {
    qwen2_vl(r)?;
    let temporal_patch_size = r.count("temporal_patch_size")?;
    unmerge(r, Layout::Packed { merge_size: 1, temporal_patch_size });
    // Its Python passes over `resample`.
    r.rules.filter = Filter::Bicubic;
    Ok(())
}

fn paddle(r: &mut Reader) -> Done {
    packed(r, &|min_pixels, max_pixels, _| SizeRule::Paddle { min_pixels, max_pixels })?;
    unmerge(r, Layout::Squares);
    one_frame(r)
}

fn glm_image(r: &mut Reader) -> Done {
    let side = |area: u64| (area as f64).sqrt().round_ties_even() as u32;
    packed(r, &|least, most, _| SizeRule::GlmImage { shortest: side(least), longest: side(most) })
}

/// The area of as many squares of `side` as `key` counts.
fn area(r: &mut Reader, key: &'static str, side: u32) -> Result<u64, Error> {
    Ok(Size::square(side).area().saturating_mul(r.count(key)?.into()))
}

fn glm5(r: &mut Reader) -> Done {
    merged(r)?;
    let block = r.rules.patch_size.saturating_mul(r.rules.merge_size());
    let block = block.saturating_mul(r.count("patch_expand_factor")?);
    let min_pixels = area(r, "min_image_tokens", block)?;
    let max_pixels = area(r, "max_image_tokens", block)?;
    if r.on("do_resize")? {
        r.rules.size = SizeRule::Glm5 { min_pixels, max_pixels };
        r.blocks(block);
    }
    Ok(())
}

fn muse(r: &mut Reader) -> Done {
    let temporal_patch_size = merged(r)?;
    let block = r.rules.patch_size.saturating_mul(r.rules.merge_size());
    let max_pixels = area(r, "max_image_tokens", block)?;
    if r.on("do_resize")? {
        r.rules.size = SizeRule::Muse { max_pixels };
    }
    unmerge(r, Layout::Frames { temporal_patch_size });
    Ok(())
}

pub(super) fn kimi(r: &mut Reader) -> Done {
    let (patch, merge) = (r.count("patch_size")?, r.count("merge_size")?);
    let max_pixels = area(r, "max_patches", patch)?;
    let longest = match r.size("size")? {
        SizeRule::Within { width, height } if width == height => width.saturating_mul(patch),
        _ => return Err(r.wrong("size", "a max_height and a max_width that are equal")),
    };
    if r.on("do_resize")? {
        r.rules.size = SizeRule::Kimi { max_pixels, longest };
        r.blocks(patch.saturating_mul(merge));
    }
    (r.rules.patch_size, r.rules.layout) = (patch, Layout::Squares);
    r.output("image_grid_thw", Content::GridThw);
    Ok(())
}

fn neomme(r: &mut Reader) -> Done {
    let ([min_pixels, max_pixels], longest) = (r.areas()?, r.count_if_set("max_side")?);
    r.rules.size = match r.on("do_resize")? {
        true => SizeRule::NeoMme { min_pixels, max_pixels, longest },
        false => SizeRule::NeoMme { min_pixels: None, max_pixels: None, longest: None },
    };
    r.rules.patch_size = r.count("patch_size")?;
    r.rules.layout = Layout::PackedLast { merge_size: 1 };
    r.output("image_grid_hw", Content::Grid);
    Ok(())
}

fn nemotron(r: &mut Reader) -> Done {
    let patch = r.count("patch_size")?;
    let merge = (1.0 / r.number("downsample_ratio")?).round_ties_even() as u32;
    if !(1..=64).contains(&merge) {
        return Err(r.wrong("downsample_ratio", "1 over a number of patches, from 1 to 64"));
    }
    let min_pixels = area(r, "min_num_patches", patch)?;
    let max_pixels = area(r, "max_num_patches", patch)?.max(min_pixels);
    // In a shorter context, a picture's size would depend on how many there are in its batch.
    let context = u64::from(r.count("max_model_len")?.saturating_sub(4)) * u64::from(merge * merge);
    if max_pixels > min_pixels && context < r.count("max_num_patches")?.into() {
        return Err(r.refused("max_model_len"));
    }
    r.rules.size = SizeRule::Nemotron { min_pixels, max_pixels };
    r.blocks(patch.saturating_mul(merge));
    r.rules.patch_size = patch;
    r.floats(Floats::Antialias)?;
    r.rules.layout = Layout::Packed { merge_size: 1, temporal_patch_size: 1 };
    r.output("image_grid_hw", Content::Grid);

    // Its first checkpoints name the statistics otherwise.
    let mut statistic = |key, old| {
        let is_old = r.keys.some(old).is_some() && r.given.get(key).is_none();
        r.channels(if is_old { old } else { key })
    };
    let (mean, std) = (statistic("image_mean", "norm_mean"), statistic("image_std", "norm_std"));
    if r.rules.normalize.is_some() {
        r.rules.normalize = Some(Normalize { mean: mean?, std: std? });
    }
    r.unused(&["_downsample_factor"]);
    Ok(())
}
