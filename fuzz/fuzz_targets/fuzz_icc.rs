//! ICC profiles, each in a one-pixel TIFF of the colour space that it names.

#![no_main]

mod formats;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (model, samples) = match data.get(16..20) {
        Some(b"GRAY") => (1, 1),
        Some(b"CMYK") => (5, 4),
        _ => (2, 3),
    };
    let mut start = b"II*\0\x0c\0\0\0\x20\x80\xe0\x40\x07\0".to_vec();
    for (tag, value) in
        [(256_u32, 1_u32), (257, 1), (258, 8), (262, model), (273, 8), (277, samples)]
    {
        start.extend([tag | 4 << 16, 1, value].map(u32::to_le_bytes).as_flattened());
    }
    start.extend([34675 | 7 << 16, data.len() as u32, 102, 0].map(u32::to_le_bytes).as_flattened());
    formats::load(&start, data);
});
