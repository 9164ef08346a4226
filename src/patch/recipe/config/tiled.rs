//! The kinds of image processor that cut a picture into tiles.

use super::reader::{Kind, Reader};
use super::whole::plain;
use crate::patch::recipe::fields::Field;
use crate::patch::recipe::named;
use crate::{
    Arithmetic, Content, DType, Dense, Error, Grid, Layout, Output, Points, SizeRule, TileRule,
    Tiles,
};

pub(super) const KINDS: &[Kind] = &[
    ("llava_next", llava_next),
    ("llava_onevision", |r| llava_next(r).map(|()| r.output("batch_num_images", Content::One))),
    ("got_ocr2", |r| got_ocr2(r, TileRule::InternVl)),
    ("cohere2", |r| got_ocr2(r, TileRule::Cohere)),
    ("idefics3", idefics3),
    ("mllama", mllama),
    ("llama4", llama4),
    ("phi4", phi4),
    ("lfm2", lfm2),
    ("gemma3", gemma3),
    ("granite", granite),
    ("ultravbert", ultravbert),
    ("perception_lm", perception_lm),
    ("molmo2", molmo2),
    ("minicpm", minicpm),
];

type Done = Result<(), Error>;

fn llava_next(r: &mut Reader) -> Done {
    let side = match r.size("size")? {
        SizeRule::ShortestEdge { pixels } => pixels,
        _ => r.side("size")?,
    };
    // Python resizes and crops each tile again, which changes nothing while they have one size.
    if r.keys.some("crop_size").is_some() && r.side("crop_size")? != side {
        return Err(r.wrong("crop_size", "the same as size"));
    }
    r.unused(&["do_resize", "do_center_crop", "do_pad"]);
    let grid = |pinpoint: &Field| match pinpoint.several(Field::positive)? {
        [height, width] if height % side == 0 && width % side == 0 => {
            Ok(Grid { rows: height / side, columns: width / side })
        }
        _ => Err(pinpoint.refuse("it must be whole tiles")),
    };
    let grids = r.keys.need("image_grid_pinpoints")?.list()?;
    let grids = grids.iter().map(grid).collect::<Result<_, _>>()?;
    r.rules.tiles = Some(Tiles { grids, ..Tiles::new(TileRule::Llava, side, Tiles::MAX) });
    r.output("image_sizes", Content::SourceSize);
    Ok(())
}

fn got_ocr2(r: &mut Reader, rule: TileRule) -> Done {
    let (min, max) = (r.count("min_patches")?, r.count("max_patches")?);
    let always = r.is_called_by(
        &["InternVLProcessor", "AyaVisionProcessor", "QianfanOCRProcessor"],
        &["internvl", "aya_vision", "qianfan_ocr"],
    );
    r.output("num_patches", Content::TileCount);
    if !(r.on("crop_to_patches")? || always) {
        return r.resize();
    }
    let min = if rule == TileRule::Cohere { 1 } else { min };
    r.rules.tiles = Some(Tiles { min, ..Tiles::new(rule, r.side("size")?, max) });
    r.unused(&["do_resize"]);
    Ok(())
}

pub(super) fn idefics3(r: &mut Reader) -> Done {
    if r.on("do_resize")? {
        r.rules.size = match r.size("size")? {
            size @ SizeRule::Exact { .. } => size,
            _ => SizeRule::Idefics3 { longest: r.longest("size")? },
        };
    }
    let max = if r.on("do_image_splitting")? { Tiles::MAX } else { 1 };
    r.rules.tiles = Some(Tiles::new(TileRule::Idefics3, r.longest("max_image_size")?, max));
    if r.on("do_pad")? {
        r.output("pixel_attention_mask", Content::Mask);
    }
    // It adds lists, and no tensor. `Info::tile_grid` has the same numbers.
    r.unused(&["return_row_col_info"]);
    Ok(())
}

fn mllama(r: &mut Reader) -> Done {
    let tiles = Tiles::new(TileRule::Mllama, r.side("size")?, r.count("max_image_tiles")?);
    r.rules.tiles = Some(Tiles { thumbnail: false, ..tiles });
    r.output("aspect_ratio_ids", Content::TileGridId);
    r.output("aspect_ratio_mask", Content::TileMask);
    r.nest();
    Ok(())
}

fn llama4(r: &mut Reader) -> Done {
    r.rules.tiles = Some(Tiles::new(TileRule::Llama4, r.side("size")?, r.count("max_patches")?));
    if r.rules.rescale.is_some() && r.rules.normalize.is_some() {
        (r.rules.arithmetic, r.rules.dtype) = (Arithmetic::Bfloat16, DType::BF16);
    }
    r.output("aspect_ratios", Content::TileGrid);
    Ok(())
}

fn phi4(r: &mut Reader) -> Done {
    r.rules.tiles = Some(Tiles::new(TileRule::Phi4, r.side("size")?, r.count("dynamic_hd")?));
    (r.rules.patch_size, r.rules.fill) = (r.count("patch_size")?, [255; 3]);
    let mask = Output::new("image_attention_mask", Content::PatchMask, DType::F32);
    r.rules.tensors = vec![Output::pixels("image_pixel_values"), mask];
    r.output("image_sizes", Content::CanvasSize);
    r.output("num_img_tokens", Content::PooledTokens);
    Ok(())
}

fn lfm2(r: &mut Reader) -> Done {
    let (patch, factor) = (r.count("encoder_patch_size")?, r.count("downsample_factor")?);
    let (least, most) = (r.count("min_image_tokens")?, r.count("max_image_tokens")?);
    let mut tiles = Tiles::new(TileRule::Lfm2, r.count("tile_size")?, r.count("max_tiles")?);
    (tiles.min, tiles.thumbnail) = (r.count("min_tiles")?, r.on("use_thumbnail")?);
    tiles.tolerance = r.number("max_pixels_tolerance")?;
    let mut max_seq_len = most.saturating_mul(factor.saturating_pow(2));
    if r.on("do_image_splitting")? {
        max_seq_len = max_seq_len.max((tiles.side / patch).saturating_pow(2));
    } else {
        (tiles.min, tiles.max) = (1, 1);
    }
    let block = patch.saturating_mul(factor);
    let area = |blocks: u32| u64::from(block).pow(2).saturating_mul(blocks.into());
    r.rules.size = SizeRule::Lfm2 { min_pixels: area(least), max_pixels: area(most), max_seq_len };
    r.blocks(block);
    (r.rules.patch_size, r.rules.tiles) = (patch, Some(tiles));
    (r.rules.layout, r.rules.tensors) = (named::siglip2().layout, named::siglip2().tensors);
    if r.on("return_row_col_info")? {
        r.output("image_rows", Content::TileRows);
        r.output("image_cols", Content::TileColumns);
        r.output("image_sizes", Content::RuleSize);
    }
    // Its Python resizes whatever this says.
    r.unused(&["do_resize"]);
    Ok(())
}

fn gemma3(r: &mut Reader) -> Done {
    if !r.on("do_pan_and_scan")? {
        r.output("num_crops", Content::Zero);
        return plain(r);
    }
    // Checkpoints leave the three numbers null, and the model's processor passes these.
    let max = r.count_if_set("pan_and_scan_max_num_crops")?.unwrap_or(4);
    let mut tiles = Tiles::new(TileRule::Gemma3, r.side("size")?, max);
    tiles.edge = r.count_if_set("pan_and_scan_min_crop_size")?.unwrap_or(256);
    let ratio = r.keys.some("pan_and_scan_min_ratio_to_activate");
    tiles.tolerance = ratio.map_or(Ok(1.2), |ratio| ratio.number())?.max(1.0);
    r.rules.tiles = Some(tiles);
    r.output("num_crops", Content::CutCount);
    r.unused(&["do_resize"]);
    Ok(())
}

fn granite(r: &mut Reader) -> Done {
    let mut tiles = Tiles::new(TileRule::Granite, r.side("size")?, r.count("max_patches")?);
    let (min, max) = (r.count("min_patches")?, r.keys.need("dense_max_patches")?.whole()?);
    let ratio = [r.number("dense_min_aspect")?, r.number("dense_max_aspect")?];
    let dense = Dense { max, scale: r.number("dense_max_scale")?, ratio };
    if r.on("crop_to_patches")? && tiles.max > 1 {
        tiles.min = min;
        tiles.dense = (max > 0 && dense.scale.max(ratio[0]) > 0.0).then_some(dense);
    } else {
        tiles.max = 1;
    }
    // Python would then report another grid than the one that it cuts.
    if tiles.dense.is_some() && max < min {
        return Err(r.wrong("dense_max_patches", "no fewer than min_patches"));
    }
    r.rules.tiles = Some(tiles);
    r.typed("pixel_attention_mask", Content::TileValid, DType::Bool);
    Ok(())
}

fn ultravbert(r: &mut Reader) -> Done {
    idefics3(r)?;
    let max = r.count("max_image_tiles")?;
    if let Some(tiles) = r.rules.tiles.as_mut().filter(|tiles| tiles.max > 1)
        && r.rules.size != SizeRule::Keep
    {
        (tiles.rule, tiles.max) = (TileRule::UltraVBert, max);
        r.longest("size")?;
    }
    Ok(())
}

fn perception_lm(r: &mut Reader) -> Done {
    let (side, max) = (r.count("tile_size")?, r.count("max_num_tiles")?);
    let thumbnail = r.keys.need("vision_input_type")?.text()? == "thumb+tile";
    let tiles = Tiles::new(TileRule::PerceptionLm, side, if thumbnail { max } else { 1 });
    r.rules.tiles = Some(Tiles { thumbnail, ..tiles });
    Ok(())
}

fn molmo2(r: &mut Reader) -> Done {
    let mut tiles = Tiles::new(TileRule::Molmo2, r.side("size")?, r.count("max_crops")?);
    let [rows, columns] = r.keys.need("pooling_size")?.several(Field::positive)?;
    tiles.overlap = r.keys.need("overlap_margins")?.several(Field::whole)?;
    tiles.pool = Some(Grid { rows, columns });
    (r.rules.patch_size, r.rules.tiles) = (r.count("patch_size")?, Some(tiles));
    r.rules.layout = Layout::Patches { channels_last: true };
    r.typed("image_token_pooling", Content::Pools, DType::I32);
    r.output("image_grids", Content::PoolGrids);
    r.output("image_num_crops", Content::TileCount);
    r.unused(&["do_resize"]);
    r.points(Points::Floats)
}

fn minicpm(r: &mut Reader) -> Done {
    let (side, max) = (r.count("scale_resolution")?, r.count("max_slice_nums")?);
    let max = if r.on("slice_mode")? { max } else { 1 };
    let merge = if r.keys.need("downsample_mode")?.value == "4x" { 2 } else { 4 };
    r.rules.patch_size = r.count("patch_size")?;
    r.blocks(r.rules.patch_size.saturating_mul(merge));
    (r.rules.tiles, r.rules.layout) =
        (Some(Tiles::new(TileRule::MiniCpm, side, max)), Layout::Strip);
    // Its pixels are floats even if nothing scales them.
    r.rules.rescale = r.rules.rescale.or(Some(1.0));
    r.typed("target_sizes", Content::Grid, DType::I32);
    Ok(())
}
