//! Samples of several pictures. Collating makes each picture a sample of its own, where a few image
//! processors take lists of lists, and pad every sample to the longest.

use serde_json::{Map, Value, json};

use crate::{Array, Content, Error, Grid, Patches, RecipeRules, Tensors, TileRule};

/// Regroups the tensors of `items`, so that sample `n` has `sizes[n]` pictures, and gives the lists
/// that transformers returns beside them. Without `sizes` the caller gave one flat list.
/// `with_grids` is the config's `return_row_col_info`.
pub fn group(
    rules: &RecipeRules,
    with_grids: bool,
    items: &[Patches],
    sizes: Option<Vec<usize>>,
    tensors: &mut Tensors,
) -> Result<Map<String, Value>, Error> {
    let counts_pictures = rules.tensors.iter().any(|output| output.name == "batch_num_images");
    if counts_pictures && sizes.iter().flatten().any(|&size| size != 1) {
        return Err(Error::Invalid(
            "LLaVA-OneVision makes no tiles for a sample of several pictures, which patchfeed \
             cannot honour; give each sample one picture"
                .into(),
        ));
    }
    let joins_tiles = has_tiles(rules, TileRule::Idefics3);
    if !joins_tiles && !rules.tensors.iter().all(|output| output.nested) {
        return Ok(Map::new());
    }

    let (sizes, mut rest) = (sizes.unwrap_or(vec![items.len()]), items);
    let samples = Vec::from_iter(sizes.iter().filter_map(|&size| rest.split_off(..size)));
    if samples.iter().any(|sample| sample.len() != 1) {
        let rows = |item: &Patches| if joins_tiles { item.info().tiles.len() } else { 1 };
        let rows = Vec::from_iter(samples.iter().map(|it| Vec::from_iter(it.iter().map(rows))));
        for ((_, array), output) in tensors.iter_mut().zip(&rules.tensors) {
            *array = regroup(array, &rows, output.holds);
        }
    }

    let list = |value: fn(&Patches) -> usize| {
        json!(Vec::from_iter(samples.iter().map(|sample| Vec::from_iter(sample.iter().map(value)))))
    };
    let mut lists = Map::new();
    if has_tiles(rules, TileRule::Mllama) {
        lists.insert("num_tiles".into(), list(|item| item.info().tiles.len()));
    } else if joins_tiles && with_grids {
        lists.insert("rows".into(), list(|item| split(item).map_or(0, |it| it.rows as usize)));
        lists.insert("cols".into(), list(|item| split(item).map_or(0, |it| it.columns as usize)));
    }
    Ok(lists)
}

/// The index of each picture's draw: its own place or, for a clip's frames, that of their clip.
pub fn draws(rules: &RecipeRules, pictures: usize, sizes: Option<&[usize]>) -> Vec<u64> {
    // The other models that take lists of pictures pad or tile them, and so have more tensors.
    let takes_clips = matches!(&rules.tensors[..], [pixels] if pixels.nested);
    let (whole, own) = ([pictures], (0..pictures as u64).collect());
    let frames = |(clip, &size)| std::iter::repeat_n(clip, size);
    if takes_clips { (0..).zip(sizes.unwrap_or(&whole)).flat_map(frames).collect() } else { own }
}

fn has_tiles(rules: &RecipeRules, rule: TileRule) -> bool {
    rules.tiles.as_ref().is_some_and(|tiles| tiles.rule == rule)
}

/// The tiles down and across, if the picture was split at all.
fn split(item: &Patches) -> Option<Grid> {
    item.info().tile_grid.filter(|_| item.info().tiles.len() > 1)
}

/// From `[pictures, rows, ...]`, of which each picture uses so many `rows`, to `[samples, rows, ...]`.
fn regroup(array: &Array, rows: &[Vec<usize>], holds: Content) -> Array {
    let (dtype, shape) = (array.dtype(), array.shape());
    let row_bytes = shape[2..].iter().product::<usize>() * dtype.size();
    let longest = rows.iter().map(|sample| sample.iter().sum()).max().unwrap_or(0);
    let mut grouped = Array::zeros(dtype, [&[rows.len(), longest], &shape[2..]].concat());
    let picture_bytes = shape[1] * row_bytes;
    let mut pictures = array.bytes().chunks(picture_bytes.max(1));
    for (sample, mut out) in
        rows.iter().zip(grouped.bytes_mut().chunks_mut((longest * row_bytes).max(1)))
    {
        for (count, picture) in sample.iter().zip(&mut pictures) {
            let own;
            (own, out) = out.split_at_mut(count * row_bytes);
            own.copy_from_slice(&picture[..own.len()]);
        }
        // Mllama attends to the first tile of a picture that is only padding.
        if holds == Content::TileMask {
            out.chunks_mut(row_bytes).for_each(|mask| mask[0] = 1);
        }
    }
    grouped
}
