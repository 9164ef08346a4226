//! The kinds of image processor that cut a picture into a sequence of patches.

use super::reader::{Kind, Reader};
use crate::patch::recipe::fields::{Field, Object};
use crate::patch::recipe::named;
use crate::{Content, DType, Error, Filter, Floats, Layout, Multiple, Output, Round, SizeRule};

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
    ("ovis2_5", |r| {
        packed(r, &|min_pixels, max_pixels, _| SizeRule::Ovis { min_pixels, max_pixels })
    }),
];

type Done = Result<(), Error>;

fn siglip2(r: &mut Reader) -> Done {
    r.rules.patch_size = r.count("patch_size")?;
    r.rules.size = SizeRule::Fit { max_seq_len: r.count("max_num_patches")? };
    (r.rules.layout, r.rules.tensors) = (named::siglip2().layout, named::siglip2().tensors);
    Ok(())
}

/// The unified model takes each block of patches as one patch.
fn gemma4(r: &mut Reader, unified: bool) -> Done {
    // Its Python then takes torchvision's older nearest filter, which picks other samples.
    if r.rules.filter == Filter::Nearest {
        return Err(r.keys.need("resample")?.cannot_honour());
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

/// Qwen2-VL and its kin. `rule` takes the bounds on the area, and the number of frames.
fn packed(r: &mut Reader, rule: &dyn Fn(u64, u64, u32) -> SizeRule) -> Done {
    let (merge_size, frames) = (r.count("merge_size")?, r.count("temporal_patch_size")?);
    r.rules.patch_size = r.count("patch_size")?;
    r.rules.layout = Layout::Packed { merge_size, temporal_patch_size: frames };
    r.output("image_grid_thw", Content::GridThw);

    let usual = &r.family.defaults["size"];
    let mut size = r.keys.some("size").unwrap_or(Field::root(usual)).object()?;
    let mut bound = |size: &mut Object, key, edge| {
        let spellings = [r.keys.some(key), size.some(edge), size.some(key)];
        spellings
            .into_iter()
            .flatten()
            .next()
            .map_or(Field::root(&usual[edge]).whole(), |n| n.whole())
    };
    let least = bound(&mut size, "min_pixels", "shortest_edge")?;
    let most = bound(&mut size, "max_pixels", "longest_edge")?;
    if r.on("do_resize")? {
        r.rules.size = rule(least, most, frames);
    }
    size.honoured()
}

fn qwen2_vl(r: &mut Reader) -> Done {
    packed(r, &|min_pixels, max_pixels, _| SizeRule::Area { min_pixels, max_pixels })
}

fn glm4v(r: &mut Reader) -> Done {
    packed(r, &|min_pixels, max_pixels, frames| SizeRule::Glm { min_pixels, max_pixels, frames })
}

fn one_frame(r: &mut Reader) -> Done {
    match r.count("temporal_patch_size")? {
        1 => Ok(()),
        _ => Err(r.keys.need("temporal_patch_size")?.cannot_honour()),
    }
}

/// Keeps the sizes that whole squares of patches give, for a layout that goes row by row.
fn unmerge(r: &mut Reader, layout: Layout) {
    let pixels = r.rules.patch_size.saturating_mul(r.rules.merge_size());
    let resizes = r.rules.size != SizeRule::Keep;
    r.rules.multiple = resizes.then_some(Multiple { pixels, round: Round::Nearest });
    r.rules.layout = layout;
}

fn cosmos3(r: &mut Reader) -> Done {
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
