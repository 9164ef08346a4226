//! Which members of a shard go with which picture.

use std::path::Path;

use patchfeed::{Dataset, DatasetOptions, Kind};
use serde_json::json;
use tar::Builder;
use tempfile::tempdir;

use crate::{load, load_dataset, picture, tar, write};

/// A shard of these members. Each holds its own number: as its grey level, or else as text.
fn numbered(names: &str) -> Vec<u8> {
    tar(names.split(' ').zip(0..).map(|(name, number)| {
        let is_picture = [".png", ".jpg", ".img"].iter().any(|end| name.ends_with(end));
        (name, if is_picture { picture(number) } else { number.to_string().into() })
    }))
}

/// Each sample as the number of its picture and those of its members, or as `!NAME` if it fails.
fn samples_in(shard: &[u8], options: &DatasetOptions) -> String {
    let root = tempdir().unwrap();
    let path = root.path().join("s.tar");
    write(&path, shard);
    let spell = |outcome: Result<patchfeed::Loaded, patchfeed::Failure>| match outcome {
        Ok(item) => {
            let members = item.members.iter().map(|(name, text)| format!(" {name}={text}"));
            format!("{}{}", item.patches.pixels()[0], String::from_iter(members))
        }
        Err(failure) => format!("!{}", failure.key.rsplit(['/', ':']).next().unwrap()),
    };
    let outcomes = load_dataset(&Dataset::open_with([path], options).unwrap());
    Vec::from_iter(outcomes.into_iter().map(spell)).join(", ")
}

fn samples(shard: &[u8]) -> String {
    samples_in(shard, &DatasetOptions::default())
}

#[test]
fn each_picture_gets_its_own_members() {
    for (names, wanted) in [
        // A name that comes again.
        ("0.jpg 0.cls 0.jpg 0.cls", "0 cls=1, 2 cls=3"),
        ("0.cls 0.jpg 0.cls 0.jpg", "1 cls=0, 3 cls=2"),
        ("0.jpg 0.cls 0.png 0.cls", "0 cls=1, 2 cls=3"),
        ("0.cls 0.jpg 0.cls 0.png", "1 cls=0, 3 cls=2"),
        ("0.jpg 0.jpg 0.cls 0.cls", "0 cls=2, 1 cls=3"),
        ("0.jpg 0.jpg 0.cls", "0, 1 cls=2"),
        ("0.jpg 0.cls 1.jpg 0.jpg", "0 cls=1, 2, 3"),
        ("0.jpg 1.jpg 0.jpg 1.cls 0.cls", "0, 1 cls=3, 2, !0.cls"),
        // Dots in names.
        ("cat.1.jpg cat.1.txt cat.2.jpg cat.2.txt", "0 txt=1, 2 txt=3"),
        ("cat.1.jpg cat.2.jpg cat.2.meta.json cat.1.meta.json", "0 meta.json=3, 1 meta.json=2"),
        ("cat.1.jpg cat.1.txt cat.2.jpg cat.3.txt", "0 txt=1, 2, !cat.3.txt"),
        ("cat.jpg cat.txt cat.1.jpg cat.1.txt cat.2.jpg", "0 txt=1, 2 txt=3, 4"),
        ("0.l.jpg 0.l.txt 0.r.jpg 0.r.txt 0.cls", "0 cls=4 txt=1, 2 cls=4 txt=3"),
        // Members that lie apart.
        ("0.jpg 0.cls 1.jpg 1.cls 0.seg.png", "0 cls=1, 2 cls=3, 4 cls=1"),
        ("./0.jpg 1.jpg 0.png 0.cls", "0 cls=3, 1, 2 cls=3"),
        // Odd members.
        ("__meta__/a.jpg 0.img 0.cls 1.cls 2.jpg", "1 cls=2, !1.cls, 4"),
        ("cat.1.img cat.1.txt cat.2.img cat.2.txt", "0 txt=1, 2 txt=3"),
        ("README.txt classes.csv a.jpg a.txt b.txt", "2 txt=3, !b.txt"),
    ] {
        assert_eq!(samples(&numbered(names)), wanted, "{names}");
    }
}

#[test]
fn the_named_column_is_the_only_picture() {
    let shard = numbered("0.png 0.seg.png 0.cls 1.seg.png 1.cls");
    let with = |column| samples_in(&shard, &DatasetOptions::default().image_column(column));
    assert_eq!(with("png"), "0 cls=2, !1.seg.png");
    assert_eq!(with("seg.png"), "1 cls=2, 3 cls=4");

    let root = tempdir().unwrap();
    write(root.path().join("s.tar"), &shard);
    let options = DatasetOptions::default().image_column("jpg");
    let refusal = Dataset::open_with([root.path().join("s.tar")], &options).unwrap_err();
    assert!(refusal.to_string().ends_with("it has cls, png, seg.png"), "{refusal}");
}

#[test]
fn a_caption_is_kept_or_reported() {
    let root = tempdir().unwrap();
    let (path, long) = (root.path().join("s.tar"), "word ".repeat(100_000));
    let captions: [(&str, &[u8]); 4] = [
        ("0.json", long.as_bytes()),
        ("1.txt", b"cr\xe8me br\xfbl\xe9e"),
        ("2.npy", b"\x93NUMPY"),
        ("3.txt", &vec![b'x'; (4 << 20) + 1]),
    ];
    let pictures = ["0.png", "1.png", "2.png", "3.png"].map(|name| (name, picture(0)));
    write(
        &path,
        tar(captions.map(|(name, bytes)| (name, bytes.to_vec())).into_iter().chain(pictures)),
    );
    let found = load(&path);
    let item = |n: usize| found[n].as_ref().unwrap();
    assert_eq!((&item(0).fields["json"], item(0).notes.len()), (&json!(long), 0));
    assert_eq!(item(1).members["txt"], "crème brûlée");
    assert_eq!(item(1).notes, ["the member txt is not UTF-8, and was read as windows-1252"]);
    assert_eq!(item(2).notes, ["left out the member npy, which is not UTF-8 text"]);
    assert_eq!(found[3].as_ref().unwrap_err().kind, Kind::TooLarge);
}

#[test]
fn joined_archives_are_read_to_the_end() {
    let part = numbered("0.jpg 0.cls");
    let mut padded = part.clone();
    padded.resize(10240, 0);
    assert_eq!(samples(&[&part[..], &padded, &part].concat()), "0 cls=1, 0 cls=1, 0 cls=1");
    padded.resize(126 * 512, 0);
    assert_eq!(samples(&padded), "0 cls=1");
}

#[test]
fn a_hole_costs_what_it_covers_and_is_reported() {
    // Each member takes 1,024 bytes.
    let whole = numbered("0.jpg 1.jpg 2.jpg 3.jpg 4.jpg");
    for (hole, wanted) in [
        (1024..3072, "0, 3, 4, !s.tar"),
        (1024..1536, "0, 2, 3, 4, !s.tar"),
        (1540..4096, "0, !1.jpg, 4, !s.tar"),
        (0..2048, "2, 3, 4, !s.tar"),
    ] {
        let mut shard = whole.clone();
        shard[hole.clone()].fill(0);
        assert_eq!(samples(&shard), wanted, "{hole:?}");
    }
    let mut unfinished = whole[..2048].to_vec();
    unfinished.resize(100 << 10, 0);
    assert_eq!(samples(&unfinished), "0, 1, !s.tar");
}

#[test]
fn a_pax_header_names_the_member_after_it() {
    let mut archive = Builder::new(Vec::new());
    archive.append_pax_extensions([("path", "猫/1.png".as_bytes())]).unwrap();
    let shard = [&archive.get_ref()[..], &numbered("x.png 猫/1.cls")].concat();
    assert_eq!(samples(&shard), "0 cls=1");
}

#[test]
fn a_shard_that_is_replaced_fails_under_the_old_keys() {
    let root = tempdir().unwrap();
    let at = |name| Path::join(root.path(), name);
    write(at("s.tar"), numbered("0.jpg 1.jpg"));
    write(at("new"), numbered("1.jpg 0.jpg"));
    let dataset = Dataset::open([at("s.tar")]).unwrap();
    std::fs::rename(at("new"), at("s.tar")).unwrap();
    let kinds = load_dataset(&dataset).into_iter().map(|outcome| outcome.unwrap_err().kind);
    assert_eq!(Vec::from_iter(kinds), [Kind::Changed; 2]);
}

#[test]
fn a_shard_of_very_many_members_gives_each_picture_its_own_wherever_they_lie() {
    const COUNT: u64 = 23_000;
    let root = tempfile::tempdir().unwrap();
    let named = |extension| (0..COUNT).map(move |n| format!("{n}.{extension}"));
    let together = named("png").zip(named("cls")).zip(named("txt"));
    let together = Vec::from_iter(together.flat_map(|((png, cls), txt)| [png, cls, txt]));
    let mut apart = together.clone();
    apart[1..].rotate_left(1);
    for names in [together, apart] {
        let bytes = |name: &str| match name.split_once('.') {
            Some((_, "png")) => crate::picture(0),
            _ => name.into(),
        };
        let members = names.iter().map(String::as_str).chain(["README", ".hidden"]);
        crate::write(
            root.path().join("a.tar"),
            crate::tar(members.map(|name| (name, bytes(name)))),
        );
        let dataset = patchfeed::Dataset::open([root.path().join("a.tar")]).unwrap();
        assert!(
            crate::keys(&dataset, root.path())
                .into_iter()
                .eq(named("png").map(|it| format!("a.tar::{it}")))
        );
        assert!(dataset.notes()[0].contains("1 hidden"), "{:?}", dataset.notes());
        let wanted = [0, 10_922, 10_923, 21_845, COUNT - 1];
        for (n, item) in wanted.iter().zip(crate::load_dataset(&dataset.take(wanted).unwrap())) {
            let fields =
                serde_json::json!({ "cls": format!("{n}.cls"), "txt": format!("{n}.txt") });
            assert_eq!(serde_json::json!(item.unwrap().fields), fields);
        }
    }
}
