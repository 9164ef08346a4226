//! Recipes at URLs.

use patchfeed::Recipe;

use crate::server::{Reply, Server};
use crate::user::assert_refused;

fn site(missing: fn() -> Reply) -> Server {
    Server::start(move |request| match request.path.as_str() {
        "/clip/preprocessor_config.json?sig=1" => {
            Reply::new(200, r#"{"size": 224, "crop_size": 224}"#)
        }
        "/clip/config.json?sig=1" => {
            Reply::new(200, r#"{"model_type": "clip", "vision_config": {"patch_size": 14}}"#)
        }
        "/recipes/flip.json" => {
            Reply::new(200, r#"{"version": 1, "base": "../vit.json", "flip": 0.5}"#)
        }
        "/vit.json" => Reply::new(200, r#"{"version": 1, "base": "vit"}"#),
        "/local.json" => Reply::new(200, r#"{"version": 1, "base": "/models/vit"}"#),
        "/circle.json" => Reply::new(200, r#"{"version": 1, "base": "circle.json"}"#),
        _ => missing(),
    })
}

#[test]
fn a_model_is_read_from_a_site_however_it_says_that_a_file_is_missing() {
    let manners: [fn() -> Reply; 3] =
        [|| Reply::new(404, ""), || Reply::new(403, ""), || Reply::new(200, "\n<!doctype html>")];
    for url in manners.map(|missing| site(missing).url) {
        for path in ["clip?sig=1", "clip/?sig=1", "clip/preprocessor_config.json?sig=1"] {
            assert_eq!(Recipe::open(format!("{url}/{path}")).unwrap().rules().patch_size, 14);
        }
    }
}

#[test]
fn a_site_that_refuses_everything_says_so_without_the_signature() {
    let url = site(|| Reply::new(403, "")).url;
    assert_refused(Recipe::open(format!("{url}/clip?sig=2")), "/clip: the server answered 403");
}

#[test]
fn a_base_is_found_from_its_recipe_and_is_neither_local_nor_endless() {
    let url = site(|| Reply::new(404, "")).url;
    let flipped = Recipe::named("vit").unwrap().with(|rules| rules.flip = 0.5).unwrap();
    assert_eq!(Recipe::open(format!("{url}/recipes/flip.json")).unwrap(), flipped);
    assert_refused(Recipe::open(format!("{url}/local.json")), "cannot name a local");
    assert_refused(Recipe::open(format!("{url}/circle.json")), "over 8 files");
}
