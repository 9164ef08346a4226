//! Each kind of INPUT.

use serde_json::json;

use crate::support::{Place, Ran, not_found, png, tar};

#[test]
fn kinds_mix_in_the_order_given_and_repeats_stay() {
    let place = Place::with_pictures(2);
    let members: [(&str, &[u8]); 5] = [
        ("7.cls", b"3"),
        ("7.png", &png(20, 20, 0)),
        ("7.txt", "café".as_bytes()),
        ("7.npy", b"\x93NUMPY"),
        ("8.png", &png(20, 20, 1)),
    ];
    place.write("s.tar", tar(&members));
    place.write("list", "in/01.png\nin\n");
    let odd = if cfg!(unix) { "odd::name" } else { "odd" };
    place.write(odd, png(20, 20, 2));
    place.write("@at.png", png(20, 20, 3));
    for workers in ["", "--processes"] {
        place
            .run(&format!("export s.tar @list {odd} @at.png --out out --overwrite {workers}"))
            .ends(0, "");
        let keys =
            ["s.tar::7.png", "s.tar::8.png", "in/01.png", "in/00.png", "in/01.png", odd, "@at.png"];
        assert_eq!(place.keys("out"), keys);
        let members = json!([{ "cls": "3", "txt": "café" }, {}, {}, {}, {}, {}, {}]);
        assert_eq!(place.batches("out")[0].json("members"), members);
    }
}

#[test]
fn a_list_means_the_same_however_it_was_saved() {
    let place = Place::new();
    let keys = ["in/café’s.png", "in/two words.png"];
    keys.iter().for_each(|key| place.write(key, png(16, 16, 0)));
    let [a, b] = keys;
    let utf16 =
        |text: String, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let lists: [Vec<u8>; 10] = [
        format!("{a}\n{b}").into(),
        format!("\u{feff}{a}\r\n\r\n  \r\n{b}\r\n\x1a").into(),
        format!("{a}\r{b}\r").into(),
        format!("{a}\0{b}\0").into(),
        format!("# the pictures\n  {a}\t\n\u{feff}{b} \n").into(),
        format!("\"{a}\"\n'{b}'\n").into(),
        format!("{a}\n{b}").replace('/', "\\").into(),
        utf16(format!("\u{feff}{a}\r\n{b}\r\n"), u16::to_le_bytes),
        utf16(format!("\u{feff}{a}\n{b}"), u16::to_be_bytes),
        b"in/caf\xe9\x92s.png\r\nin/two words.png".into(),
    ];
    for list in lists {
        place.write("list", &list);
        place.run("export @list --out out --overwrite").ends(0, "");
        assert_eq!(place.keys("out"), keys, "{}", list.escape_ascii());
    }
    let mut command = place.command("check @-");
    command.stdin(std::fs::File::open(place.path("list")).unwrap());
    Ran::from(command).ends(0, "2 images loaded");
}

#[test]
#[cfg(unix)]
fn a_line_that_names_a_file_exactly_is_not_tidied() {
    let place = Place::new();
    let keys = [" a.png ", "\"b.png\"", "# c", "d\\e.png"];
    keys.iter().for_each(|key| place.write(key, png(16, 16, 0)));
    place.write("list", keys.join("\n"));
    place.run("export @list --out out").ends(0, "");
    assert_eq!(place.keys("out"), keys);
}

#[test]
fn a_list_that_is_not_text_and_inputs_that_hold_nothing_are_refused() {
    let place = Place::with_pictures(1);
    place.run("check @in/00.png").ends(2, "not a text file");
    place.write("none/notes.txt", "\n\n");
    place.run("check none @none/notes.txt").ends(2, "found no images in none, @none/notes.txt");
}

#[test]
fn a_list_too_long_for_memory_keeps_every_key_in_place() {
    let place = Place::new();
    let keys = Vec::from_iter((0..6000).map(|n| format!("{n:0200}.png")));
    place.write("list", keys.join("\n"));
    place.run("export @list --out out --shuffle 1").ends(1, "6000 failed");
    let order = patchfeed::Order::range(6000).shuffle(1).indices(0).unwrap();
    let errors = place.errors();
    assert_eq!(errors.len(), 6000);
    assert!(errors.iter().zip(order).all(|(error, n)| error.starts_with(&keys[n as usize])));
}

#[test]
#[cfg(target_os = "linux")]
fn names_that_are_not_utf8_load_and_keep_distinct_keys() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let place = Place::new();
    place.write(OsStr::from_bytes(b"in/\xfe.png"), png(16, 16, 0));
    place.write(OsStr::from_bytes(b"in/\xff.png"), png(16, 16, 1));
    place.write("list", b"in/\xff.png\n");
    place.run("export in @list --out out --processes").ends(0, "");
    assert_eq!(place.keys("out"), [r"in/\xfe.png", r"in/\xff.png", r"in/\xff.png"]);
}

#[test]
#[cfg(unix)]
fn a_pipe_in_a_folder_fails_at_once_and_one_given_by_name_is_read() {
    let place = Place::with_pictures(1);
    place.make_pipe("in/pipe.png");
    place.run("export in --out out --workers 0").ends(1, "1 image loaded");
    assert_eq!(place.errors(), ["in/pipe.png: read: a pipe, socket or device, not a regular file"]);
    for workers in ["", "--processes"] {
        let check = format!(r#"cat in/00.png | "$0" check /dev/stdin {workers}"#);
        place.shell(&check).ends(0, "1 image loaded");
    }
}

#[test]
fn a_gzipped_shard_loads_on_threads_and_processes() {
    let place = Place::new();
    let plain = tar(&[("7.png", &png(20, 20, 0)), ("7.cls", b"3"), ("8.png", &png(20, 20, 1))]);
    let mut packed = Vec::new();
    let mut encoder = flate2::read::GzEncoder::new(&plain[..], <_>::default());
    std::io::copy(&mut encoder, &mut packed).unwrap();
    place.write("s.tgz", packed);
    for workers in ["", "--processes"] {
        place.run(&format!("export s.tgz --out out --overwrite {workers}")).ends(0, "");
        assert_eq!(place.keys("out"), ["s.tgz::7.png", "s.tgz::8.png"]);
        assert_eq!(place.batches("out")[0].json("members"), json!([{ "cls": "3" }, {}]));
        place.run(&format!("scan s.tgz {workers}")).ends(0, "");
    }
}

#[test]
fn a_broken_shard_is_named_and_its_whole_pictures_load() {
    let place = Place::new();
    let picture = png(16, 16, 0);
    place.write("cut.tar", &tar(&[("a.png", &picture), ("b.png", &[0; 2000])])[..2500]);
    place.write("packed.tar.gz", b"\x1f\x8b\x08");
    place.run("export cut.tar packed.tar.gz gone.tar --out out").ends(1, "");
    assert_eq!(place.keys("out"), ["cut.tar::a.png"]);
    let starts = [
        "cut.tar::b.png: read: the shard is cut short",
        "cut.tar: read: the shard is cut short",
        "packed.tar.gz: read: the shard is cut short",
        &format!("gone.tar: read: {}", not_found()),
    ];
    let errors = place.errors();
    assert_eq!(errors.len(), starts.len());
    assert!(errors.iter().zip(starts).all(|(error, start)| error.starts_with(start)), "{errors:?}");
}

#[test]
fn what_a_scan_or_a_shard_leaves_out_is_counted() {
    let place = Place::with_pictures(1);
    place.write("in/raw.dng", "");
    let (picture, array) = (png(16, 16, 0), b"\x93NUMPY\0\x01");
    place.write(
        "s.tar",
        tar(&[("0.png", &picture), ("0.npy", array), ("1.png", &picture), ("1.npy", array)]),
    );
    place.run("export in s.tar --out out").ends(0, ".dng").ends(0, "s.tar::0.png and 1 more: ");
}

#[test]
fn fields_stay_with_their_keys() {
    let place = Place::new();
    place.write("in/cat/a.png", png(16, 16, 0));
    place.write("in/cat/b.png", "broken");
    place.write("in/dog/c.png", png(16, 16, 1));
    place.run("export in --out out --labels --processes").ends(1, "");
    assert_eq!(
        place.batches("out")[0].json("fields"),
        json!([{ "label": "cat" }, { "label": "dog" }])
    );
    place.run("export in --out out --resume").ends(2, "cannot resume");
}
