use fastrand::Rng;

use crate::write::gif;
use crate::{Picture, every_host, pixels, sizes};

#[every_host]
fn the_first_frame_shows_in_its_place_with_its_own_palette_and_transparency() {
    let rng = &mut Rng::with_seed(1);
    for case in 0..16 {
        let [interlaced, local, transparent, inset] = [1, 2, 4, 8].map(|bit| case & bit != 0);
        for (width, height) in sizes(rng) {
            let bits = rng.usize(1..=8);
            let indices = Picture::noise(rng, (width, height), 1, bits);
            let palettes = [(); 2].map(|()| Picture::noise(rng, (1 << bits, 1), 3, 8).bytes());
            let (left, top) = if inset { (3, 2) } else { (0, 0) };
            let screen = (width + 2 * left, height + 2 * top);
            let file = gif(&indices, screen, &palettes[0], |frame| {
                (frame.left, frame.top, frame.interlaced) = (left as u16, top as u16, interlaced);
                (frame.palette, frame.transparent) =
                    (local.then(|| palettes[1].clone()), transparent.then_some(1));
                if interlaced {
                    let rows = [(0, 8), (4, 8), (2, 4), (1, 2)]
                        .into_iter()
                        .flat_map(|(y, dy)| (y..height).step_by(dy));
                    frame.buffer =
                        rows.flat_map(|y| frame.buffer[y * width..][..width].to_vec()).collect();
                }
            });
            let expected = (0..screen.0 * screen.1).flat_map(|at| {
                let (x, y) =
                    ((at % screen.0).wrapping_sub(left), (at / screen.0).wrapping_sub(top));
                match if x < width && y < height {
                    indices.pixel(x, y)[0]
                } else {
                    transparent.into()
                } {
                    1 if transparent => [0; 3],
                    index => palettes[usize::from(local)].as_chunks().0[usize::from(index)],
                }
            });
            assert!(pixels(&file).into_iter().eq(expected), "case {case}, {width} x {height}");
        }
    }
}

#[every_host]
fn a_small_screen_stray_bytes_and_comments_are_harmless() {
    let indices = Picture::noise(&mut Rng::with_seed(2), (9, 7), 1, 1);
    let mut file = gif(&indices, (2, 2), &[10, 10, 10, 200, 200, 200], |_| {});
    file.splice(19..19, *b"\0\0!\xfe\x03a,;\0");
    assert_eq!(pixels(&file), indices.expect(|index| [[10; 3], [200; 3]][usize::from(index[0])]));
}
