//! The LZF decoder must agree with the `lzf` crate on every input, valid or not.

#![no_main]

#[path = "../../src/source/hdf5/lzf.rs"]
mod ours;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [low, high, stream @ ..] = data else { return };
    let mut output = vec![0xAA; usize::from(u16::from_le_bytes([*low, *high]))];
    if stream.is_empty() {
        return;
    }
    let expected = lzf::decompress(stream, output.len()).ok();
    assert_eq!(
        ours::decompress(stream, &mut output).map(|len| &output[..len]),
        expected.as_deref()
    );
});
