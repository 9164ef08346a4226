//! The kinds of video processor. Most treat each frame as one of the image processors does a picture.

use super::patches::{cosmos3, gemma4, glm4v, kimi, merged, ovis2_5, qwen2_vl};
use super::reader::{Kind, Reader};
use super::tiled::idefics3;
use super::whole::plain;
use crate::{Clip, Content, Error, FrameRule, SizeRule};

pub(super) const KINDS: &[Kind] = &[
    ("plain", plain),
    ("bare", bare),
    ("vivit", vivit),
    ("vjepa2", vjepa2),
    ("sam2", sam2),
    ("internvl", internvl),
    ("pe", |r| plain(r).map(|()| clip(r).rule = FrameRule::Ends)),
    ("smolvlm", smolvlm),
    ("qwen2_vl", |r| qwen2_vl(r).and_then(|()| qwen(r, FrameRule::Qwen2))),
    ("qwen3_vl", |r| glm4v(r).and_then(|()| qwen(r, FrameRule::Qwen3))),
    ("cosmos3", |r| cosmos3(r).and_then(|()| qwen(r, FrameRule::Qwen3))),
    ("glm4v", |r| glm(r, FrameRule::Glm4, "max_duration")),
    ("glm46v", |r| glm(r, FrameRule::Glm46, "")),
    ("glmga", |r| glm(r, FrameRule::Glmga, "max_frames")),
    ("ovis2_5", ovis2_5),
    ("minimax", minimax),
    ("kimi", |r| kimi(r).and_then(|()| chunks(r, "temporal_patch_size"))),
    ("gemma4", |r| gemma(r, false)),
    ("gemma4_unified", |r| gemma(r, true)),
];

/// What Qwen3-VL takes a video's rate to be, if it is not told.
const USUAL_FPS: f64 = 24.0;

type Done = Result<(), Error>;

/// Reads the keys that all video processors have, and then those of one `kind`.
pub(super) fn read(r: &mut Reader, kind: fn(&mut Reader) -> Done) -> Done {
    let (sample, frames) = (r.on("do_sample_frames")?, r.count_if_set("num_frames")?);
    let fps = r.keys.some("fps").map(|fps| fps.number()).transpose()?;
    r.rules.clip = Some(Clip { sample, frames, fps, ..Clip::default() });
    r.rules.tensors[0].name.push_str("_videos");
    kind(r)?;
    r.rules.tensors.iter_mut().for_each(|it| it.name = it.name.replace("image", "video"));
    Ok(())
}

fn clip<'r>(r: &'r mut Reader) -> &'r mut Clip {
    r.rules.clip.get_or_insert_default()
}

/// Its pixels have the name of a picture's.
fn bare(r: &mut Reader) -> Done {
    r.rules.tensors[0].name = "pixel_values".into();
    plain(r)
}

fn vivit(r: &mut Reader) -> Done {
    r.rules.offset = r.rules.rescale.map_or(0.0, |_| 1.0);
    bare(r)
}

/// Its Python sets `size` by the crop when it is made, but not when it is called.
fn vjepa2(r: &mut Reader) -> Done {
    plain(r)?;
    let pixels = (f64::from(r.exact("crop_size")?.height) * 256.0 / 224.0) as u32;
    let size = SizeRule::ShortestEdge { pixels };
    if r.rules.size == SizeRule::Keep || r.rules.size == size {
        return Ok(());
    } else if r.given.get("size").is_some() {
        return Err(r.wrong("size", "a shortest_edge that is 256 / 224 of crop_size"));
    }
    r.rules.size = size;
    Ok(())
}

fn sam2(r: &mut Reader) -> Done {
    r.output("original_sizes", Content::SourceSize);
    r.output("reshaped_input_sizes", Content::RuleSize);
    r.exact("size")?;
    if r.on("do_resize")? { plain(r) } else { Err(r.refused("do_resize")) }
}

fn internvl(r: &mut Reader) -> Done {
    let shift = r.keys.need("initial_shift")?;
    clip(r).rule = FrameRule::InternVl;
    clip(r).start = match shift.value.as_bool() {
        Some(is_on) => (!is_on).then_some(0.0),
        None => Some(shift.number()?),
    };
    plain(r)
}

fn smolvlm(r: &mut Reader) -> Done {
    (r.rules.tensors[0].name, clip(r).rule) = ("pixel_values".into(), FrameRule::SmolVlm);
    idefics3(r)?;
    if !r.on("do_resize")? {
        return Err(r.refused("do_resize"));
    }
    // Published configs have these under a key of their own, which its Python reads over the others.
    let Some(sampling) = r.keys.some("video_sampling") else { return Ok(()) };
    let mut keys = sampling.object()?;
    clip(r).frames = Some(keys.need("max_frames")?.positive()?);
    clip(r).fps = Some(keys.need("fps")?.number()?);
    if r.given.get("size").is_none() {
        let longest = keys.need("video_size")?.object()?.need("longest_edge")?.positive()?;
        r.rules.size = SizeRule::Idefics3 { longest };
    }
    Ok(())
}

fn qwen(r: &mut Reader, rule: FrameRule) -> Done {
    let (min, max) = (r.count("min_frames")?, r.count("max_frames")?);
    let cap = r.on("cap_pixels_per_frame")?.then(|| r.count("max_video_tokens"));
    let source_fps = (rule == FrameRule::Qwen3).then_some(USUAL_FPS);
    *clip(r) = Clip { rule, min, max, source_fps, max_tokens: cap.transpose()?, ..*clip(r) };
    r.unused(&["max_video_tokens"]);
    Ok(())
}

/// `most` is the key that bounds the frames, if one does.
fn glm(r: &mut Reader, rule: FrameRule, most: &'static str) -> Done {
    let max = r.count_if_set(most)?.unwrap_or(640);
    *clip(r) = Clip { rule, max, ..*clip(r) };
    r.unused(&["max_image_size", "max_duration"]);
    glm4v(r)
}

fn minimax(r: &mut Reader) -> Done {
    merged(r)?;
    let (min_pixels, max_pixels) = (r.count("min_pixels")?.into(), r.count("max_pixels")?.into());
    if r.on("do_resize")? {
        r.rules.size = SizeRule::Area { min_pixels, max_pixels };
    }
    r.unused(&["total_pixels", "min_frames", "max_frames"]);
    chunks(r, "vision_segment_max_frames")
}

/// Describes a clip in parts, each of as many temporal patches as `key` says.
fn chunks(r: &mut Reader, key: &'static str) -> Done {
    let group = r.rules.temporal_patch_size();
    clip(r).chunk = r.count_if_set(key)?.map(|patches| patches.saturating_mul(group));
    r.output("num_chunks_per_video", Content::ChunkCount);
    Ok(())
}

fn gemma(r: &mut Reader, unified: bool) -> Done {
    gemma4(r, unified)?;
    r.output("num_frames_per_video", Content::FrameCount);
    Ok(())
}
