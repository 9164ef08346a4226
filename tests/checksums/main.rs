//! The same bytes on every host: x86-64, aarch64 and wasm32 all run this, against one table.

mod pictures;
mod steps;

use patchfeed::{Preprocessor, Recipe};
#[cfg(target_arch = "wasm32")]
use wasm_bindgen_test::wasm_bindgen_test as test;

/// Each picture's checksum under `jtp3` with 64 patches. The first is that of the tensors that
/// Pillow 13.0 gives, which `pillow.py` prints. The second is fast mode's, which has no outside reference.
const CHECKSUMS: [(&str, u64, u64); 9] = [
    ("plain.jpg", 0xCBF7_7AEA_FA2A_B28F, 0xB998_D1C9_C70C_6822),
    ("camera.jpg", 0x70D4_6681_1839_1541, 0x4F46_1E9A_A2D2_DDE0),
    ("progressive.jpg", 0x1DC2_1BD8_07C8_03EB, 0xA8CC_6C86_1D23_08FD),
    ("small.jpg", 0x847E_0FEA_662B_B1DB, 0x367C_1CFC_5781_E2BB),
    ("grey.jpg", 0x733B_E8D4_768C_B5D6, 0xA3A5_95F1_30DB_39E1),
    ("tall.png", 0x0929_04D1_64B1_2530, 0x2C87_422C_B30E_A58C),
    ("alpha.png", 0x44D4_F3FC_73D5_BF8B, 0x93C5_5B4C_5D47_CA05),
    ("tiny.png", 0xDBAE_02B7_709B_F582, 0x7AFE_66FA_0C34_BA4B),
    ("profile.webp", 0xB840_CAA1_01D5_A8DF, 0x0673_E7F1_0D00_BF22),
];

fn preprocessor(fast: bool) -> Preprocessor {
    Preprocessor::new(Recipe::jtp3().max_seq_len(64).unwrap()).fast(fast)
}

fn fnv1a<'a>(bytes: impl IntoIterator<Item = &'a u8>) -> u64 {
    bytes.into_iter().fold(0xCBF2_9CE4_8422_2325, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3)
    })
}

fn checksum(preprocessor: &mut Preprocessor, name: &str) -> u64 {
    let tensors = preprocessor.process(&pictures::file(name)).unwrap().tensors();
    fnv1a(["patches", "coords", "valid", "grid"].into_iter().flat_map(|name| tensors[name].bytes()))
}

#[test]
fn exact_mode_gives_pillows_bytes() {
    let mut exact = preprocessor(false);
    for (name, expected, _) in CHECKSUMS {
        assert_eq!(checksum(&mut exact, name), expected, "{name}");
    }
}

#[test]
fn fast_mode_gives_the_same_bytes_on_every_host() {
    let mut fast = preprocessor(true);
    for (name, _, expected) in CHECKSUMS {
        assert_eq!(checksum(&mut fast, name), expected, "{name}");
    }
}

#[test]
fn fast_mode_keeps_the_grid_and_stays_close_to_exact() {
    for (name, ..) in CHECKSUMS {
        let [exact, fast] =
            [false, true].map(|fast| preprocessor(fast).process(&pictures::file(name)).unwrap());
        assert_eq!(exact.info(), fast.info());
        let squares = exact
            .pixels()
            .iter()
            .zip(fast.pixels())
            .map(|(&a, &b)| f64::from(a.abs_diff(b)).powi(2));
        let psnr_db =
            10.0 * (255.0 * 255.0 * exact.pixels().len() as f64 / squares.sum::<f64>()).log10();
        // Hard edges between colours outside sRGB are fast mode's worst case. Photos stay above 40 dB.
        assert!(psnr_db >= 32.0, "{name}: {psnr_db} dB");
    }
}

#[test]
fn a_second_thread_that_shares_the_profile_changes_no_byte() {
    let file = pictures::file("camera.jpg");
    // The general decoder takes a file that has no end marker.
    for file in [&file[..], &file[..file.len() - 2], &file[..file.len() / 2]] {
        let mut exact = preprocessor(false);
        let [alone, helped] = [false, true].map(|helped| {
            exact.prepare(file, <_>::default()).unwrap().with_second_thread(helped).run()
        });
        assert!(alone == helped);
    }
}

#[cfg(not(target_arch = "wasm32"))]
#[test]
#[ignore = "writes the pictures and the table, for pillow.py and the npm package's tests"]
fn write_pictures() {
    let folder = std::path::PathBuf::from(std::env::var_os("PICTURES").unwrap());
    for (name, ..) in CHECKSUMS {
        std::fs::write(folder.join(name), pictures::file(name)).unwrap();
    }
    let rows = CHECKSUMS
        .map(|(name, exact, fast)| (name, format!("{exact:016x}"), format!("{fast:016x}")));
    std::fs::write(folder.join("table.json"), serde_json::to_vec(&rows).unwrap()).unwrap();
}
