//! `check`, `show`, `bench` and the help.

use std::io::Cursor;

use serde_json::Value;

use crate::support::{Place, pixels, png};

/// The sheet's width, height and RGB pixels.
fn sheet(place: &Place) -> (usize, usize, Vec<u8>) {
    let bytes = std::fs::read(place.path("sheet.png")).unwrap();
    let mut reader = png::Decoder::new(Cursor::new(bytes)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut pixels).unwrap();
    (frame.width as usize, frame.height as usize, pixels)
}

#[test]
fn check_lists_only_what_fails() {
    let place = Place::with_pictures(3);
    assert_eq!(place.run("check in").ends(0, "3 images loaded, 0 failed").stdout, "");
    place.write("in/01.png", "<!DOCTYPE html><html>");
    let listed = place.run("check in gone.png").ends(1, "2 images loaded, 2 failed").stdout;
    let lines = Vec::from_iter(listed.lines());
    assert!(
        lines[0].starts_with("in/01.png: decode: ") && lines[1].starts_with("gone.png: read: ")
    );
    assert_eq!(lines.len(), 2);
}

#[test]
fn show_draws_the_models_pixels_in_order_and_marks_a_failure() {
    let place = Place::new();
    place.write("a.png", png(64, 32, 1));
    place.write("big.png", png(128, 128, 2));
    let ran =
        place.run("show big.png gone.png a.png --out sheet.png --cell 64").ends(1, "gone.png");
    let legend = "row 1, column 1: big.png\nrow 1, column 2: gone.png\nrow 2, column 1: a.png\n";
    assert_eq!(ran.stdout, legend);
    let (width, height, found) = sheet(&place);
    assert_eq!((width, height), (8 + 2 * 72, 8 + 2 * 85));
    let at = |x: usize, y: usize, count: usize| &found[(y * width + x) * 3..][..count * 3];
    // The mean of the first 2 x 2 pixels, which are (2 or 5, 0 or 5, 58).
    assert_eq!(at(8, 8, 1), [4, 3, 58]);
    assert_eq!(at(80 + 32, 8 + 32, 1), [0xe5, 0x48, 0x4d]);
    let third = Vec::from_iter((0..32).flat_map(|y| at(8, 93 + 16 + y, 64).to_vec()));
    assert!(third == pixels(64, 32, 1));
    // Each letter is six pixels wide, and the names end alike.
    let letters = |x, y: usize| Vec::from_iter((y..y + 13).flat_map(|y| at(x, y, 4 * 6).to_vec()));
    assert!(letters(8 + 3 * 6, 72).contains(&255) && letters(8 + 3 * 6, 72) == letters(8 + 6, 157));
    assert!(letters(8, 72) != letters(80, 72));
}

#[test]
fn show_draws_each_picture_several_times_under_augmentation() {
    let place = Place::with_pictures(1);
    place
        .run("show in --out sheet.png --cell 32 --recipe vit --augment deit --draws 3")
        .ends(0, "");
    let (width, height, pixels) = sheet(&place);
    let centre =
        |cell: usize| &pixels[3 * (height / 2 * width + (2 * cell + 1) * width / 6)..][..12];
    assert!(width > 2 * height && centre(0) != centre(1) && centre(1) != centre(2));
    place.run("show in --out other.png --augment diet").ends(2, "use timm, deit");
}

#[test]
fn show_says_when_it_leaves_inputs_out_and_keeps_an_existing_file() {
    let place = Place::with_pictures(5);
    place.run("show in --out sheet.png --limit 2 --cell 16").ends(0, "first 2 of 5");
    place.run("show in --out sheet.png").ends(2, "--overwrite");
    assert_eq!(sheet(&place).0, 8 + 2 * 24);
    place.run("show in --out sheet.jpg").ends(2, ".png");
    place.run("show in --out nowhere/sheet.png").ends(2, "nowhere/sheet.png");
}

#[test]
fn bench_prints_one_line_of_json() {
    let place = Place::with_pictures(3);
    for workers in ["--workers 2", "--workers 2 --processes"] {
        let ran =
            place.run(&format!("bench in --json --rounds 2 --batch-size 2 {workers}")).ends(0, "");
        assert_eq!(ran.stdout.lines().count(), 1);
        let report: Value = serde_json::from_str(&ran.stdout).unwrap();
        assert_eq!([&report["images"], &report["failed"], &report["workers"]], [6, 0, 2]);
        for figure in ["images_per_s", "cpu_ms_per_image"] {
            assert!(report[figure].as_f64().unwrap() > 0.0);
        }
    }
    assert!(
        place.run("bench in gone.png").ends(1, "gone.png").stdout.contains("3 images, 1 failed")
    );
}

/// The manual leaves the options to the help.
#[test]
fn the_help_explains_every_option() {
    for command in ["export", "check", "scan", "show", "bench"] {
        let help = Place::new().run(&format!("{command} -h")).ends(0, "").stdout;
        let options = Vec::from_iter(help.split("\n      --").skip(1));
        assert!(options.iter().any(|option| option.starts_with("recipe")));
        for option in options {
            let text = option.split("\n\n").next().unwrap();
            assert!(text.split_whitespace().count() > 4, "--{text} is not explained");
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_progress_bar_is_drawn_on_a_terminal_and_nowhere_else() {
    let place = Place::with_pictures(3);
    let on_terminal =
        place.shell(r#"TERM=xterm script -qec "'$0' check in" typescript"#).ends(0, "");
    assert!(on_terminal.stdout.contains("0/3"), "{:?}", on_terminal.stdout);
    assert_eq!(place.run("check in").stderr.lines().count(), 1);
}
