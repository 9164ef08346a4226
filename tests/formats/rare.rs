//! The files that `rare.py` made, against the pixels of their references.

use fastrand::Rng;
use patchfeed::{Kind, Limits, Stage, missing_feature};

use crate::pillow::from_hex;
use crate::{every_host, load, pixels, preprocessor};

/// Each file's name, its bytes, and a PNG of what it must give.
pub fn group(group: &str) -> Vec<(String, Vec<u8>, Vec<u8>)> {
    let entries: Vec<(String, &str, &str)> =
        serde_json::from_str(include_str!("rare.json")).unwrap();
    let members = entries.into_iter().filter(|entry| entry.0.starts_with(group));
    members.map(|(name, file, answer)| (name, from_hex(file), from_hex(answer))).collect()
}

/// The greatest difference between two pictures, and the mean.
fn gaps(ours: &[u8], theirs: &[u8]) -> (u8, f64) {
    assert_eq!(ours.len(), theirs.len());
    let gaps = ours.iter().zip(theirs).map(|(ours, theirs)| ours.abs_diff(*theirs));
    (gaps.clone().max().unwrap(), gaps.map(f64::from).sum::<f64>() / ours.len() as f64)
}

/// Each group, and whether this build reads it.
const GROUPS: [(&str, bool); 5] = [
    ("dib", true),
    ("image", cfg!(feature = "image")),
    ("jpeg2000", cfg!(feature = "jpeg2000")),
    ("avif", cfg!(feature = "avif")),
    ("jxl", cfg!(feature = "jxl")),
];

/// How many levels a file may be off, by the first of these in its name. The manual gives the reasons.
const BOUNDS: [(&str, u8); 5] =
    [("lossless", 0), ("against avifdec", 1), ("against Pillow", 8), ("jxl", 1), ("jpeg2000", 1)];

fn built() -> impl Iterator<Item = (String, Vec<u8>, Vec<u8>)> {
    GROUPS.into_iter().filter(|group| group.1).flat_map(|(name, _)| group(name))
}

#[every_host]
fn lossless_files_equal_their_reference_and_lossy_ones_are_near_it() {
    let mut wrong = Vec::new();
    for (name, file, answer) in built() {
        let item = load(&file).unwrap_or_else(|fault| panic!("{name}: {fault}"));
        let (worst, mean) = gaps(item.pixels(), &pixels(&answer));
        println!("{name}: at most {worst}, {mean:.2} on average");
        if BOUNDS.iter().find(|(word, _)| name.contains(word)).map_or(0, |bound| bound.1) < worst {
            wrong.push(name);
        }
    }
    assert_eq!(wrong, [""; 0]);
}

/// Update a checksum only for a change that is meant to move some pixel.
#[every_host]
fn lossy_files_give_the_same_pixels_on_every_host() {
    let checksums = [3_956_220_618, 808_641_754, 200_011_334, 29_482_090, 1_477_829_052];
    let sum = |name| {
        let mut crc = flate2::Crc::new();
        group(name).iter().for_each(|(_, file, _)| crc.update(&pixels(file)));
        crc.sum()
    };
    let built = GROUPS.into_iter().zip(checksums).filter(|(group, _)| group.1);
    let (found, expected): (Vec<_>, Vec<_>) =
        built.map(|(group, checksum)| (sum(group.0), checksum)).unzip();
    assert_eq!(found, expected);
}

#[every_host]
fn a_format_that_the_build_leaves_out_names_its_feature() {
    for (feature, is_built) in GROUPS {
        for (name, file, _) in group(feature) {
            assert_eq!(missing_feature(&file), (!is_built).then_some(feature), "{name}");
            if let Err(fault) = load(&file) {
                assert!(
                    fault.kind == Kind::Unsupported
                        && fault.message.contains(&format!("`{feature}`"))
                );
            }
        }
    }
}

#[every_host]
fn a_cut_file_is_cut_short_or_has_lost_no_pixel() {
    // Without its footer, that one is a whole TGA of the older kind, which has alpha.
    for (name, file, _) in built().filter(|(name, ..)| !name.ends_with("attributes 0")) {
        let whole = pixels(&file);
        for end in [file.len() / 2, file.len() * 7 / 8, file.len() - 9] {
            match load(&file[..end]) {
                Ok(item) => assert!(item.pixels() == whole, "{name}, cut at {end}"),
                Err(fault) => {
                    assert_eq!(fault.kind, Kind::CutShort, "{name}, cut at {end}: {fault}")
                }
            }
        }
    }
}

#[every_host]
fn each_is_refused_past_the_limits_from_its_header() {
    let mut limits = Limits::default();
    limits.max_pixels = 255;
    let mut preprocessor = preprocessor(limits);
    for (name, file, _) in built() {
        let fault = preprocessor.prepare(&file, Default::default()).err();
        assert_eq!(fault.map(|fault| fault.stage), Some(Stage::Limits), "{name}");
    }
}

#[every_host]
fn a_corrupt_file_costs_itself_alone() {
    let mut limits = Limits::default();
    limits.max_pixels = 1 << 14;
    let (mut preprocessor, mut rng, mut refused) = (preprocessor(limits), Rng::with_seed(1), 0);
    for (name, file, _) in built() {
        for _ in 0..20 {
            let mut file = file.clone();
            let at = rng.u32(..file.len() as u32);
            file[at as usize] ^= rng.u8(1..);
            refused += usize::from(preprocessor.process(&file).is_err());
        }
        assert!(preprocessor.process(&file).unwrap().pixels() == pixels(&file), "{name}");
    }
    assert!(refused > 0);
}
