//! PNGs of any form, with every filter in turn.

use super::{Picture, pack, zlib};

pub fn chunk(name: &[u8; 4], body: &[u8]) -> Vec<u8> {
    let mut crc = flate2::Crc::new();
    crc.update(name);
    crc.update(body);
    [&(body.len() as u32).to_be_bytes(), name, body, &crc.sum().to_be_bytes()].concat()
}

/// `before` and `after` are chunks around the pixels. One channel is indexed if `before` starts with a palette.
pub fn png(picture: &Picture, interlaced: bool, before: &[u8], after: &[u8]) -> Vec<u8> {
    let adam7 = [
        (0, 0, 8, 8),
        (4, 0, 8, 8),
        (0, 4, 4, 8),
        (2, 0, 4, 4),
        (0, 2, 2, 4),
        (1, 0, 2, 2),
        (0, 1, 1, 2),
    ];
    let mut filtered = Vec::new();
    for &(left, top, dx, dy) in if interlaced { &adam7[..] } else { &[(0, 0, 1, 1)] } {
        let mut above = Vec::new();
        for (index, y) in
            (top..picture.height).step_by(dy).enumerate().filter(|_| left < picture.width)
        {
            let samples: Vec<u16> = (left..picture.width)
                .step_by(dx)
                .flat_map(|x| picture.pixel(x, y))
                .copied()
                .collect();
            let row = pack(&samples, picture.bits);
            filter(
                (index + picture.width) % 5,
                &row,
                &above,
                (picture.channels * picture.bits).div_ceil(8),
                &mut filtered,
            );
            above = row;
        }
    }
    let colour_type =
        if before.get(4..8) == Some(b"PLTE") { 3 } else { [0, 4, 2, 6][picture.channels - 1] };
    let size = [picture.width as u32, picture.height as u32].map(u32::to_be_bytes);
    let header =
        [size.as_flattened(), &[picture.bits as u8, colour_type, 0, 0, interlaced.into()]].concat();
    let data: Vec<u8> = zlib(&filtered)
        .chunks(1 + 7 * picture.width)
        .flat_map(|part| chunk(b"IDAT", part))
        .collect();
    [
        b"\x89PNG\r\n\x1a\n".as_slice(),
        &chunk(b"IHDR", &header),
        before,
        &data,
        after,
        &chunk(b"IEND", &[]),
    ]
    .concat()
}

fn filter(kind: usize, row: &[u8], above: &[u8], step: usize, out: &mut Vec<u8>) {
    out.push(kind as u8);
    out.extend((0..row.len()).map(|at| {
        let near = |row: &[u8], back| {
            at.checked_sub(back).and_then(|at| row.get(at)).map_or(0, |&byte| i32::from(byte))
        };
        let (a, b, c) = (near(row, step), near(above, 0), near(above, step));
        let paeth = [a, b, c].into_iter().min_by_key(|guess| (a + b - c - guess).abs()).unwrap();
        row[at].wrapping_sub([0, a, b, (a + b) / 2, paeth][kind] as u8)
    }));
}
