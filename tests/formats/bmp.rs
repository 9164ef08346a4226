use fastrand::Rng;

use crate::write::{bmp, pack};
use crate::{Picture, blend, every_host, pixels, refusal, sizes};

/// A bottom-up or top-down file, whose rows `pack_row` makes from their samples.
fn file(
    picture: &Picture,
    top_down: bool,
    form: (u32, u32, u32),
    table: &[u8],
    pack_row: impl Fn(&[u16]) -> Vec<u8>,
) -> Vec<u8> {
    let mut rows: Vec<Vec<u8>> =
        picture.samples.chunks(picture.width * picture.channels).map(pack_row).collect();
    rows.iter_mut().for_each(|row| row.resize(row.len().next_multiple_of(4), 0));
    if !top_down {
        rows.reverse();
    }
    let (header_len, bits, method) = form;
    let size = (picture.width as i32, picture.height as i32 * if top_down { -1 } else { 1 });
    bmp(header_len, size, bits, method, table, &rows.concat())
}

#[every_host]
fn palettes_of_every_depth_load_in_both_directions() {
    let rng = &mut Rng::with_seed(1);
    for bits in [1, 2, 4, 8] {
        for size in sizes(rng) {
            let (indices, table) =
                (Picture::noise(rng, size, 1, bits), Picture::noise(rng, (1 << bits, 1), 4, 8));
            let file = file(&indices, rng.bool(), (40, bits as u32, 0), &table.bytes(), |row| {
                pack(row, bits)
            });
            let expected = indices
                .expect(|index| [2, 1, 0].map(|at| table.pixel(index[0].into(), 0)[at] as u8));
            assert_eq!(pixels(&file), expected, "{bits} bits, {size:?}");
        }
    }
}

#[every_host]
fn bit_fields_scale_to_eight_bits_and_only_a_mask_makes_alpha() {
    let rng = &mut Rng::with_seed(2);
    let forms: [((u32, u32, u32), [u32; 4]); 8] = [
        ((40, 16, 0), [0x7C00, 0x3E0, 0x1F, 0]),
        ((40, 24, 0), [0xFF_0000, 0xFF00, 0xFF, 0]),
        ((40, 32, 0), [0xFF_0000, 0xFF00, 0xFF, 0]),
        ((40, 16, 3), [0xF800, 0x7E0, 0x1F, 0]),
        ((40, 32, 3), [0x3FF0_0000, 0xF_FC00, 0x3FF, 0]),
        ((40, 32, 6), [0xFF, 0xFF00, 0xFF_0000, 0xFF00_0000]),
        ((108, 16, 3), [0xF00, 0xF0, 0xF, 0xF000]),
        ((124, 32, 3), [0xFF_0000, 0xFF00, 0xFF, 0xFF00_0000]),
    ];
    for (form @ (_, bits, method), masks) in forms {
        let picture = Picture::noise(rng, (13, 6), bits as usize / 8, 8);
        let table = if method == 0 { Vec::new() } else { masks.map(u32::to_le_bytes).concat() };
        let expected = picture.expect(|bytes| {
            let word = bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
            let [r, g, b, a] = masks.map(|mask| {
                ((word & u64::from(mask)) * 255).checked_div(mask.into()).unwrap_or(255) as u8
            });
            blend([r, g, b], a)
        });
        assert_eq!(
            pixels(&file(&picture, rng.bool(), form, &table, |row| pack(row, 8))),
            expected,
            "{form:?}"
        );
    }
}

#[every_host]
fn runs_literals_and_jumps_expand_but_an_early_end_is_refused() {
    let table: Vec<u8> = (0..16).flat_map(|index| [index; 4]).collect();
    let greys = |file: Vec<u8>| pixels(&file).into_iter().step_by(3).collect::<Vec<_>>();
    let bytes = [2, 7, 0, 3, 1, 2, 3, 0, 0, 0, 0, 2, 2, 1, 9, 5, 0, 1];
    assert_eq!(
        greys(bmp(40, (5, 3), 8, 1, &table, &bytes)),
        [0, 0, 5, 5, 5, 0, 0, 0, 0, 0, 7, 7, 1, 2, 3]
    );
    let nibbles = [0, 5, 0x12, 0x34, 0x50, 0, 0, 0, 5, 0xAB];
    assert_eq!(greys(bmp(40, (5, 2), 4, 2, &table, &nibbles)), [10, 11, 10, 11, 10, 1, 2, 3, 4, 5]);
    assert!(refusal(&bmp(40, (5, 3), 8, 1, &table, &[5, 7, 0, 1])).starts_with("truncated BMP"));
}

#[every_host]
fn an_os2_header_has_three_bytes_for_each_colour() {
    let file = b"BM\0\0\0\0\0\0\0\0\x20\0\0\0\x0c\0\0\0\x02\0\x01\0\x01\0\x01\0\x01\x02\x03\x04\x05\x06\x80\0\0\0";
    assert_eq!(pixels(file), [6, 5, 4, 3, 2, 1]);
}
