//! The kinds of image processor whose tiles have another size than their thumbnail, and so a tensor
//! of their own.

use super::reader::{Kind, Reader, filter};
use crate::patch::recipe::fields::Field;
use crate::{Content, Error, Normalize, Output, Size, SizeRule, TileRule, Tiles};

pub(super) const KINDS: &[Kind] = &[
    ("deepseek_ocr2", deepseek_ocr2),
    ("unlimited_ocr", unlimited_ocr),
    ("step3", step3),
    ("deepseek_hybrid", deepseek_hybrid),
];

type Done = Result<(), Error>;

/// Adds the tiles, and their tensor after all others.
fn cut(r: &mut Reader, name: &str, tiles: Tiles) {
    r.rules.tiles = Some(tiles);
    r.rules.tensors.push(Output { holds: Content::Tiles, ..Output::pixels(name) });
}

/// DeepSeek-OCR's tiles, and a thumbnail whose longer side is `longest`.
fn ocr(r: &mut Reader, longest: u32) -> Done {
    let mut tiles =
        Tiles::new(TileRule::DeepseekOcr, r.count("tile_size")?, r.count("max_patches")?);
    tiles.min = r.count("min_patches")?;
    tiles.edge = if r.on("crop_to_patches")? { tiles.side } else { u32::MAX };
    r.rules.size = SizeRule::Janus { shortest: 1, longest };
    r.rules.fill = r.keys.need("background_color")?.several(Field::whole)?;
    cut(r, "pixel_values_local", tiles);
    Ok(())
}

fn deepseek_ocr2(r: &mut Reader) -> Done {
    r.output("num_local_patches", Content::CutCount);
    let side =
        if r.on("crop_to_patches")? { r.exact("size")?.height } else { r.count("tile_size")? };
    ocr(r, side)
}

fn unlimited_ocr(r: &mut Reader) -> Done {
    let Size { width, height } = r.exact("size")?;
    let side = width.max(height);
    ocr(r, side)?;
    if side <= r.keys.need("maximum_pad_value")?.whole()? && !r.on("crop_to_patches")? {
        r.rules.size = SizeRule::Exact { width: side, height: side };
    }
    Ok(())
}

fn step3(r: &mut Reader) -> Done {
    let side = r.exact("size")?.height;
    r.rules.size = SizeRule::Exact { width: side, height: side };
    r.output("num_local_patches", Content::CutCount);
    let tiles = Tiles::new(TileRule::Step3, r.count("patch_size")?, Tiles::MAX);
    let edge = r.count("max_image_size")?;
    cut(r, "pixel_values_local", Tiles { edge, ..tiles });
    Ok(())
}

fn deepseek_hybrid(r: &mut Reader) -> Done {
    let mut tiles = Tiles::new(TileRule::DeepseekVl, r.side("high_res_size")?, 1);
    tiles.edge = r.count("min_size")?;
    tiles.filter = Some(filter(&r.keys.need("high_res_resample")?)?);
    let (mean, std) = (r.channels("high_res_image_mean")?, r.channels("high_res_image_std")?);
    tiles.normalize = r.rules.normalize.and(Some(Normalize { mean, std }));
    if tiles.edge > tiles.side {
        return Err(r.wrong("min_size", "none over high_res_size"));
    }
    r.rules.size = SizeRule::Janus { shortest: tiles.edge, longest: r.side("size")? };
    cut(r, "high_res_pixel_values", tiles);
    r.fill_with("high_res_image_mean")
}
