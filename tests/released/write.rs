//! Prints `stored.json`. It must be built against the release, not against today's code: copy this
//! file, as `main.rs`, and `runs.rs` to `examples/write/` in a checkout of commit cabd9e0, and there
//! run `cargo run --example write`.

mod runs;

use patchfeed::Recipe;
use serde_json::json;

const CHANGED: [&str; 4] = [
    r#"{"version": 1, "base": "vit", "random_crop": {}, "flip": 0.5}"#,
    r#"{"version": 1, "base": "siglip2", "random_crop": {"scale": [0.5, 1]}, "flip": 1}"#,
    r#"{"version": 1, "base": "clip", "resampler": "torchvision", "crop": {"width": 192, "height": 96}}"#,
    r#"{"image_processor_type": "ViTImageProcessor", "size": 64}"#,
];

fn main() {
    let positions = runs::ORDERS.map(|order| {
        let (_, position) = runs::run(order, None, 10);
        let (next, _) = runs::run(order, Some(position), 8);
        json!({"order": order, "position": serde_json::to_string(&position).unwrap(), "next": next})
    });
    let named = Recipe::NAMES.iter().map(|name| Recipe::named(name));
    let recipes = named.chain(CHANGED.map(Recipe::from_json)).map(Result::unwrap).map(|recipe| {
        let tensors =
            |picture: &str| (picture.into(), json!(runs::tensors(recipe.clone(), picture)));
        let pictures = ["lighthouse-turned.jpg", "flower-alpha.png"].map(tensors);
        json!({"file": recipe.to_json(), "pictures": serde_json::Map::from_iter(pictures)})
    });
    println!("{:#}", json!({"positions": positions, "recipes": Vec::from_iter(recipes)}));
}
