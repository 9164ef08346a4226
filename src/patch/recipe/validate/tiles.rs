//! Refuses tiles that cannot work, by themselves or with the other rules.

use super::{MAX_GROUP, MAX_SIDE, within};
use crate::error::require;
use crate::{Content, DType, Error, Filter, Layout, RecipeRules, Size, SizeRule, TileRule, Tiles};

impl RecipeRules {
    pub(super) fn validate_tiles(&self) -> Result<(), Error> {
        let is_lfm2 = self.tiles.as_ref().is_some_and(|tiles| tiles.rule == TileRule::Lfm2);
        require(
            is_lfm2 == matches!(self.size, SizeRule::Lfm2 { .. }),
            "the size rule lfm2 and the tiles' rule lfm2 need each other",
        )?;
        let Some(tiles) = &self.tiles else {
            return require(self.layout != Layout::Strip, "the layout strip needs tiles");
        };
        within("tiles.side", tiles.side, MAX_SIDE)?;
        within("tiles.max", tiles.max, Tiles::MAX)?;
        within("tiles.min", tiles.min, tiles.max)?;
        tiles.dense.map_or(Ok(()), |dense| within("tiles.dense.max", dense.max, Tiles::MAX))?;
        require(tiles.tolerance > 0.0, "tiles.tolerance must be over 0")?;
        let fits = |count| (1..=tiles.max.into()).contains(&count);
        require(
            (tiles.rule == TileRule::Llava) != tiles.grids.is_empty()
                && tiles.grids.len() <= Tiles::MAX as usize
                && tiles.grids.iter().all(|grid| fits(grid.tokens())),
            "tiles.grids is for the rule llava, which needs up to 1024 grids within tiles.max",
        )?;
        require(
            tiles.rule != TileRule::Mllama || !tiles.thumbnail,
            "the tiles' rule mllama has no thumbnail",
        )?;
        require(
            tiles.rule != TileRule::Phi4
                || tiles.side.is_multiple_of(self.patch_size)
                    && self.layout == Layout::Image
                    && self.pixel_dtype() != DType::U8
                    && matches!(self.filter, Filter::Bilinear | Filter::Bicubic),
            "the tiles' rule phi4 needs whole patches, the layout image, floats for pixels, and a \
             bilinear or bicubic filter",
        )?;
        let alone = self.crop.is_none() && self.canvas.is_none() && self.square.is_none();
        let is_packed = self.layout.is_packed() && self.layout != Layout::Strip;
        require(
            alone && self.pad.is_none() && self.floats.is_none() && !is_packed,
            "tiles do not go with crop, canvas, square, pad, floats or a packed layout",
        )?;
        self.validate_apart(tiles)?;
        self.validate_overlap(tiles)?;
        if tiles.rule == TileRule::MiniCpm {
            return require(self.layout == Layout::Strip, "tiles of minicpm need the layout strip");
        }
        require(
            self.holds(Size::square(tiles.side)) && !(is_lfm2 && self.layout == Layout::Image),
            "tiles must be whole patches, and those of lfm2 need a layout of patches",
        )
    }

    fn validate_apart(&self, tiles: &Tiles) -> Result<(), Error> {
        let per_tile = || self.tensors.iter().map(|it| it.holds).filter(|it| it.is_per_tile());
        let own = per_tile().filter(|&holds| holds == Content::Tiles).count();
        let is_square = matches!(self.size, SizeRule::Exact { .. } | SizeRule::Janus { .. });
        let is_plain = self.layout == Layout::Image && per_tile().all(Content::is_pixels);
        require(
            match tiles.are_apart() {
                true => own == 1 && tiles.thumbnail && is_square && is_plain,
                false => own == 0 && tiles.normalize.is_none(),
            },
            "a tensor that holds the tiles, and tiles.normalize, go with the rules deepseek_ocr, \
             deepseek_vl and step3; these need one such tensor and no other for each tile, a \
             thumbnail, the layout image, and the size rule exact or janus",
        )
    }

    fn validate_overlap(&self, tiles: &Tiles) -> Result<(), Error> {
        if tiles.rule != TileRule::Molmo2 {
            let has_none = tiles.overlap == [0; 2] && tiles.pool.is_none();
            return require(has_none, "tiles.overlap and tiles.pool are for the rule molmo2");
        }
        for side in tiles.pool.iter().flat_map(|pool| [pool.rows, pool.columns]) {
            within("a side of tiles.pool (pooling_size)", side, MAX_GROUP)?;
        }
        require(
            tiles.overlap[0].saturating_add(tiles.overlap[1]) < tiles.side / self.patch_size,
            "tiles.overlap (overlap_margins) must leave a tile some patches of its own",
        )
    }
}
