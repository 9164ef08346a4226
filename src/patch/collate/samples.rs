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
    if rules.clip.is_some() {
        return Ok(Map::new());
    }
    let counts_pictures = rules.tensors.iter().any(|output| output.name == "batch_num_images");
    let has_several = sizes.iter().flatten().any(|&size| size != 1);
    if counts_pictures && has_several {
        return Err(Error::Invalid(
            "LLaVA-OneVision makes no tiles for a sample of several pictures, which patchfeed \
             cannot honour; give each sample one picture"
                .into(),
        ));
    }
    let is_granite = has_tiles(rules, TileRule::Granite);
    let joins_tiles = is_granite
        || has_tiles(rules, TileRule::Idefics3)
        || has_tiles(rules, TileRule::UltraVBert);
    let nested = rules.tensors.iter().filter(|output| output.nested).count();
    if !joins_tiles && nested < rules.tensors.len() {
        return match nested > 0 && has_several {
            true => Err(Error::Invalid(
                "this image processor describes only the first picture of each sample; give each \
                 sample one picture"
                    .into(),
            )),
            false => Ok(flat_lists(rules, items)),
        };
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

    let list = |value: &dyn Fn(&Patches) -> u32| {
        json!(Vec::from_iter(samples.iter().map(|sample| Vec::from_iter(sample.iter().map(value)))))
    };
    let mut lists = Map::new();
    if has_tiles(rules, TileRule::Mllama) {
        lists.insert("num_tiles".into(), list(&|item| item.info().tiles.len() as u32));
    } else if is_granite || joins_tiles && with_grids {
        let none = u32::from(is_granite);
        lists.insert("rows".into(), list(&|item| split(item).map_or(none, |it| it.rows)));
        lists.insert("cols".into(), list(&|item| split(item).map_or(none, |it| it.columns)));
    }
    Ok(lists)
}

/// The lists that have an entry for each picture, whatever its sample.
fn flat_lists(rules: &RecipeRules, items: &[Patches]) -> Map<String, Value> {
    let cuts = |item: &Patches| item.info().tiles.len() - 1;
    let mut lists = Map::new();
    let mut list = |name: &str, value: &dyn Fn(&Patches) -> Value| {
        lists.insert(name.into(), items.iter().map(value).collect());
    };
    let counts_cuts = rules.tensors.iter().any(|output| output.holds == Content::CutCount);
    match rules.tiles.as_ref().map(|tiles| tiles.rule) {
        Some(TileRule::MiniCpm) => {
            list("grids", &|item| json!(split(item).map_or([0; 2], |it| [it.rows, it.columns])));
            list("num_patches_per_image", &|item| json!(item.info().tiles.len()));
        }
        Some(TileRule::DeepseekOcr) if !counts_cuts => {
            list("num_local_patches", &|item| json!(cuts(item)));
            list("patches_grid", &|item| {
                json!(split(item).map_or([1; 2], |it| [it.columns, it.rows]))
            });
        }
        Some(TileRule::Step3) if items.iter().any(|item| cuts(item) > 0) => {
            let most = items.iter().map(cuts).max().unwrap_or(0);
            // A line ends after each row of tiles but the last.
            list("patch_newline_masks", &|item| {
                let columns = split(item).map_or(1, |grid| grid.columns as usize);
                (1..=most)
                    .map(|count| count.is_multiple_of(columns) && count < cuts(item))
                    .collect()
            });
        }
        _ => {}
    }
    lists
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
