//! `scan`, and what `check` finds in pictures that load.

use serde_json::{Value, json};

use crate::support::{Place, png, tar};

/// A black square on transparency.
fn logo() -> Vec<u8> {
    let pixel = |at: usize| [0, 0, 0, if at % 64 < 20 && at / 64 < 20 { 255 } else { 0 }];
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, 64, 32);
    encoder.set_color(png::ColorType::Rgba);
    let pixels = Vec::from_iter((0..64 * 32).flat_map(pixel));
    encoder.write_header().unwrap().write_image_data(&pixels).unwrap();
    bytes
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn check_points_out_flat_pictures_and_duplicates_and_lists_the_rest() {
    let place = Place::with_pictures(2);
    place.write("in/copy\u{202e}.png", png(32, 32, 0));
    place.write("in/logo.png", logo());
    let ran =
        place.run("check in --recipe vit --random-crop 0.1").ends(0, "flat: 1, duplicates: 1");
    let ran = ran.ends(0, "in/logo.png: flat: the model sees only #000000");
    assert_eq!(ran.ends(0, "duplicate: the same picture as in/00.png").stdout, "");

    let ran = place.run("check in gone.png --recipe vit --json --good good.txt").ends(1, "");
    let lines = json_lines(&ran.stdout);
    let found = [
        json!({ "key": "in/copy\u{202e}.png", "problem": "duplicate", "of": "in/00.png" }),
        json!({ "key": "in/logo.png", "problem": "flat", "colour": [0, 0, 0], "transparent": true }),
    ];
    assert_eq!(lines[..2], found);
    assert_eq!([&lines[2]["problem"], &lines[2]["kind"]], ["failed", "not_found"]);
    place.run("export @good.txt --out out").ends(0, "");
    assert_eq!(place.keys("out"), ["in/00.png", "in/01.png"]);
    place.run("check in --good good.txt").ends(2, "--overwrite");
    place.run("check ni --good good.txt --overwrite").ends(1, "is not written");
}

#[test]
fn a_fill_around_a_flat_picture_does_not_hide_it() {
    let place = Place::with_pictures(2);
    place.write("in/logo.png", logo());
    for family in ["LlavaImageProcessor", "Owlv2ImageProcessor"] {
        let size = json!({ "height": 64, "width": 64 });
        let config = json!({ "image_processor_type": family, "do_pad": true, "size": size });
        place.write("model/preprocessor_config.json", config.to_string());
        place.run("check in --recipe model").ends(0, "in/logo.png: flat").ends(0, "flat: 1,");
        place.run("show in --recipe model --out sheet.png --overwrite --cell 32").ends(0, "");
    }
}

#[test]
fn scan_tells_sizes_and_what_the_recipe_does_without_decoding() {
    let place = Place::new();
    let mut damaged = png(448, 224, 0);
    let middle = damaged.len() / 2;
    damaged[middle..middle + 99].fill(0xff);
    place.write("in/damaged.png", damaged);
    place.write("in/not.png", "text");
    place.write("s.tar", tar(&[("big.png", &png(300, 300, 0)), ("small.png", &png(56, 56, 0))]));
    place.run("check in/damaged.png").ends(1, "");
    for workers in ["", "--processes"] {
        let ran = place
            .run(&format!("scan in s.tar --recipe clip --json {workers}"))
            .ends(1, "in/not.png");
        let summary = json!({
            "pictures": 3, "failed": 1, "formats": { "png": 3 }, "turned": 0,
            "width": { "min": 56, "median": 300, "max": 448, "total": 804 },
            "height": { "min": 56, "median": 224, "max": 300, "total": 580 },
            "tokens": { "min": 49, "median": 49, "max": 49, "total": 147 },
            "enlarged": 1, "most_enlarged": ["s.tar::small.png", 4.0],
            "cut": 1, "most_cut": ["in/damaged.png", 0.5],
        });
        assert_eq!(json_lines(&ran.stdout), [summary]);
    }
    let each = place.run("scan in/damaged.png --each").ends(0, "").stdout;
    assert_eq!(each, "in/damaged.png: png, 448 x 224, 392 tokens, scaled by 1.00, 0% cut\n");
    assert!(place.run("scan s.tar").ends(0, "").stdout.contains("width     56 to 300, median 56"));
}

#[test]
fn the_good_list_selects_samples_within_a_shard_and_keeps_their_fields() {
    let place = Place::new();
    let picture = png(16, 16, 0);
    place.write(
        "s.tar",
        tar(&[("0.png", b"broken"), ("1.png", &picture), ("1.cls", b"7"), ("2.png", &picture)]),
    );
    place.run("check s.tar --good good.txt").ends(1, "duplicates: 1");
    place.run("export s.tar --only good.txt --out out").ends(0, "");
    assert_eq!(place.keys("out"), ["s.tar::1.png"]);
    assert_eq!(place.batches("out")[0].json("fields"), json!([{ "cls": "7" }]));
    place.run("check ./s.tar --only good.txt").ends(2, "s.tar::1.png");
}
