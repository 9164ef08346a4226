//! What users stored with the first release still opens, and means what it did.
//!
//! `write.rs` made `stored.json` with that release.
#![cfg(all(feature = "threads", not(target_arch = "wasm32")))]

mod runs;

use std::collections::BTreeMap;

use patchfeed::Recipe;
use serde::Deserialize;

#[derive(Deserialize)]
struct Stored {
    positions: Vec<StoredPosition>,
    recipes: Vec<StoredRecipe>,
}

#[derive(Deserialize)]
struct StoredPosition {
    order: String,
    position: String,
    next: Vec<String>,
}

#[derive(Deserialize)]
struct StoredRecipe {
    file: String,
    pictures: BTreeMap<String, Vec<String>>,
}

fn stored() -> Stored {
    serde_json::from_str(include_str!("stored.json")).unwrap()
}

#[test]
fn a_position_resumes_with_the_batches_that_it_did() {
    let positions = stored().positions;
    assert!(positions.iter().map(|stored| &stored.order).eq(runs::ORDERS));
    for StoredPosition { order, position, next } in positions {
        let position = serde_json::from_str(&position).unwrap();
        let (batches, _) = runs::run(&order, Some(position), next.len());
        // An index that an epoch repeats has since been given seeds of its own, which are long.
        let seed = if order == "weighted" { "9" } else { "0" };
        let repeats = ["weighted", "batches"].contains(&order.as_str());
        let as_then = |word: &str| match word.split_once(',') {
            Some((own, rest)) if repeats && own.len() > 9 && own.parse::<u64>().is_ok() => {
                format!("{seed},{rest}")
            }
            _ => word.into(),
        };
        let as_then = |batch: &String| String::from_iter(batch.split_inclusive('(').map(as_then));
        assert_eq!(Vec::from_iter(batches.iter().map(as_then)), next, "{order}");
    }
}

#[test]
fn a_recipe_file_gives_the_tensors_that_it_did() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("recipe.json");
    for StoredRecipe { file, pictures } in stored().recipes {
        std::fs::write(&path, &file).unwrap();
        for (picture, tensors) in pictures {
            assert_eq!(runs::tensors(Recipe::open(&path).unwrap(), &picture), tensors, "{file}");
        }
    }
}
