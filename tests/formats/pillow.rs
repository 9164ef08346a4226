//! The files that `pillow.py` made, and the checksums of Pillow's pixels.

pub fn from_hex(hex: &str) -> Vec<u8> {
    (0..hex.len() / 2).map(|at| u8::from_str_radix(&hex[2 * at..][..2], 16).unwrap()).collect()
}

pub fn all() -> Vec<(String, Vec<u8>, u32)> {
    let entries: Vec<(String, &str, u32)> =
        serde_json::from_str(include_str!("pillow.json")).unwrap();
    entries.into_iter().map(|(name, hex, checksum)| (name, from_hex(hex), checksum)).collect()
}

pub fn file(name: &str) -> Vec<u8> {
    all().into_iter().find(|entry| entry.0 == name).unwrap().1
}

/// Every file of a group must give Pillow's pixels.
pub fn check(group: &str) {
    let (right, wrong): (Vec<_>, Vec<_>) = all()
        .into_iter()
        .filter(|entry| entry.0.starts_with(group))
        .partition(|(_, file, checksum)| {
            let mut crc = flate2::Crc::new();
            crc.update(&crate::pixels(file));
            crc.sum() == *checksum
        });
    assert_eq!(wrong.into_iter().map(|entry| entry.0).collect::<Vec<_>>(), [""; 0]);
    assert!(!right.is_empty());
}
