//! The streaming resizer against Pillow's steps taken literally: turn, cut, reduce, filter twice, crop, flip.

#[cfg(target_arch = "wasm32")]
use wasm_bindgen_test::wasm_bindgen_test as test;

use super::axis::Axis;
use super::sampling::{LANES, Lane, Sampling};
use super::{Layout, Resizer, Scratch, filter};
use crate::patch::plan::Resize;
use crate::patch::simd::on_each_instruction_set;
use crate::patch::{Filter, Rect, Resampler, Size};

type Picture = Vec<Vec<u8>>;

fn transposed(picture: &Picture) -> Picture {
    (0..picture[0].len()).map(|x| picture.iter().map(|row| row[x]).collect()).collect()
}

fn mirrored(picture: &Picture) -> Picture {
    picture.iter().map(|row| row.iter().rev().copied().collect()).collect()
}

fn upright(stored: &Picture, orientation: u8) -> Picture {
    let upside_down = |picture: Picture| picture.into_iter().rev().collect();
    match orientation {
        1 => stored.clone(),
        2 => mirrored(stored),
        3 => upside_down(mirrored(stored)),
        4 => upside_down(stored.clone()),
        _ => upright(&transposed(stored), orientation - 4),
    }
}

fn cut(picture: &Picture, rect: Rect) -> Picture {
    let rows = &picture[rect.y as usize..][..rect.height as usize];
    rows.iter().map(|row| row[rect.x as usize..][..rect.width as usize].to_vec()).collect()
}

fn reduced(picture: &Picture, across: usize, down: usize) -> Picture {
    let mean = |band: &[Vec<u8>], x: usize| {
        let block: Vec<u64> =
            band.iter().flat_map(|row| row[x..].iter().take(across)).map(|&v| v.into()).collect();
        let n = block.len() as u64;
        (((block.iter().sum::<u64>() + n / 2) * ((1 << 24) / n)) >> 24) as u8
    };
    picture
        .chunks(down)
        .map(|band| (0..band[0].len()).step_by(across).map(|x| mean(band, x)).collect())
        .collect()
}

fn filtered_rows(picture: &Picture, extent: f64, outputs: u32, plan: &Resize) -> Picture {
    let len = picture[0].len();
    if len == outputs as usize && extent == len as f64 {
        return picture.clone();
    }
    let scale = extent / f64::from(outputs);
    let stretch = scale.max(1.0);
    let reach = filter::radius(plan.filter) * stretch;
    let weights: Vec<(usize, Vec<f64>)> = (0..outputs)
        .map(|i| {
            let centre = (f64::from(i) + 0.5) * scale;
            let taps = (centre - reach + 0.5) as usize..len.min((centre + reach + 0.5) as usize);
            let at =
                |j: usize| filter::value(plan.filter, (j as f64 - centre + 0.5) * (1.0 / stretch));
            let sum: f64 = taps.clone().map(at).sum();
            (taps.start, taps.map(|j| at(j) / sum).collect())
        })
        .collect();
    let largest = weights.iter().flat_map(|(_, weights)| weights).fold(0.0, |a: f64, &b| a.max(b));
    let mut bits = if plan.resampler == Resampler::Torchvision { 0 } else { 22 };
    while bits < 22 && 0.5 + largest * f64::from(2 << bits) < 32768.0 {
        bits += 1;
    }
    let output = |row: &[u8], (start, weights): &(usize, Vec<f64>)| {
        let products = weights
            .iter()
            .zip(&row[*start..])
            .map(|(k, &v)| (k * f64::from(1 << bits)).round() as i32 * i32::from(v));
        ((products.sum::<i32>() + (1 << (bits - 1))) >> bits).clamp(0, 255) as u8
    };
    picture.iter().map(|row| weights.iter().map(|weights| output(row, weights)).collect()).collect()
}

fn literally(stored: &Picture, plan: &Resize) -> Picture {
    let picture = cut(&upright(stored, plan.orientation), plan.source);
    let Size { width: new_w, height: new_h } = plan.resized;
    let factor = |from: u32, to: u32| plan.gap.map_or(1, |gap| (from / to / gap).max(1));
    let (fx, fy) = (factor(plan.source.width, new_w), factor(plan.source.height, new_h));
    let picture = reduced(&picture, fx as usize, fy as usize);
    let extent = |side: u32, factor: u32| f64::from((f64::from(side) / f64::from(factor)) as f32);
    let across =
        |picture: &Picture| filtered_rows(picture, extent(plan.source.width, fx), new_w, plan);
    let down = |picture: &Picture| {
        transposed(&filtered_rows(
            &transposed(picture),
            extent(plan.source.height, fy),
            new_h,
            plan,
        ))
    };
    let (w, h) = (picture[0].len() as i32, picture.len() as i32);
    let down_first = h > new_h as i32
        && match plan.resampler {
            Resampler::Pillow => h - new_h as i32 > 2 * (w - new_w as i32),
            Resampler::Pillow12 => h > 100 * w,
            Resampler::Torchvision => false,
        };
    let picture =
        cut(&if down_first { across(&down(&picture)) } else { down(&across(&picture)) }, plan.crop);
    if plan.flip { mirrored(&picture) } else { picture }
}

fn random_plan(rng: &mut fastrand::Rng) -> Resize {
    let part = |rng: &mut fastrand::Rng, (width, height): (u32, u32)| {
        if rng.u8(..3) > 0 {
            return Rect { x: 0, y: 0, width, height };
        }
        let (x, y) = (rng.u32(..width), rng.u32(..height));
        Rect { x, y, width: rng.u32(1..=width - x), height: rng.u32(1..=height - y) }
    };
    let upright = if rng.u8(..10) == 0 {
        (rng.u32(1..4), rng.u32(1..900))
    } else {
        (rng.u32(1..200), rng.u32(1..150))
    };
    let source = part(rng, upright);
    let mut side =
        |from: u32| [from, rng.u32(1..12), rng.u32(1..40), rng.u32(1..120)][rng.usize(..4)];
    let resized = (side(source.width), side(source.height));
    let size = |(width, height)| Size { width, height };
    Resize {
        orientation: rng.u8(1..=8),
        upright: size(upright),
        source,
        resized: size(resized),
        crop: part(rng, resized),
        flip: rng.bool(),
        filter: [Filter::Bilinear, Filter::Bicubic, Filter::Lanczos][rng.usize(..3)],
        resampler: [Resampler::Pillow, Resampler::Pillow12, Resampler::Torchvision][rng.usize(..3)],
        gap: rng.bool().then(|| rng.u32(2..4)),
    }
}

fn noise(rng: &mut fastrand::Rng, plan: &Resize) -> [Picture; 3] {
    let Size { width, height } =
        if plan.orientation >= 5 { plan.upright.turned() } else { plan.upright };
    [(); 3].map(|()| (0..height).map(|_| (0..width).map(|_| rng.u8(..)).collect()).collect())
}

fn resized(
    layout: &Layout,
    planes: &[Picture; 3],
    grey: bool,
    scratch: &mut Scratch,
) -> Option<Vec<u8>> {
    let mut resizer = Resizer::new(layout.clone(), if grey { 1 } else { 3 }, scratch);
    // Only the area is given, as a decoder may do.
    let crate::patch::decode::Area { columns, rows } = layout.area();
    for y in 0..planes[0].len() {
        for (to, plane) in resizer.row().into_iter().flatten().zip(planes) {
            to[..layout.width()].fill(y as u8);
            if rows.contains(&y) {
                to[columns.clone()].copy_from_slice(&plane[y][columns.clone()]);
            }
        }
        resizer.push();
    }
    resizer.finish(0, |_, _| {})
}

#[test]
fn any_plan_gives_what_the_literal_steps_give() {
    let mut rng = fastrand::Rng::with_seed(2);
    let mut scratch = Scratch::default();
    for _ in 0..400 {
        let plan = random_plan(&mut rng);
        let grey = rng.u8(..4) == 0;
        let planes = noise(&mut rng, &plan);
        let expected =
            [0, 1, 2].map(|c| literally(&planes[if grey { 0 } else { c }], &plan).concat());
        let expected: Vec<u8> =
            (0..expected[0].len()).flat_map(|i| [0, 1, 2].map(|c| expected[c][i])).collect();

        let layout = Layout::new(&plan, 1);
        let results = on_each_instruction_set(|| resized(&layout, &planes, grey, &mut scratch));
        assert!(results.iter().all(|result| result.as_ref() == Some(&expected)), "{plan:?}");
    }
}

#[test]
fn rough_weights_stay_within_two_levels_on_every_instruction_set() {
    let mut rng = fastrand::Rng::with_seed(4);
    let mut scratch = Scratch::default();
    for _ in 0..200 {
        let plan = random_plan(&mut rng);
        let (planes, layout) = (noise(&mut rng, &plan), Layout::new(&plan, 1));
        let exact = resized(&layout, &planes, false, &mut scratch).unwrap();
        let layout = layout.roughly();
        let [plain, native, widest] =
            on_each_instruction_set(|| resized(&layout, &planes, false, &mut scratch).unwrap());
        assert!(plain == native && plain == widest, "{plan:?}");
        assert!(plain.iter().zip(exact).all(|(a, b)| a.abs_diff(b) <= 2), "{plan:?}");
    }
}

#[test]
fn rows_of_many_tiles_resize_alike_on_every_instruction_set_by_any_filter() {
    let mut rng = fastrand::Rng::with_seed(5);
    let mut scratch = Scratch::default();
    for _ in 0..100 {
        let upright = Size { width: rng.u32(300..1500), height: rng.u32(1..40) };
        let width = ((2 * upright.width / rng.u32(1..4)) >> rng.u32(..7)).max(1);
        let resized = Size { width, height: rng.u32(1..20) };
        let (source, crop) = (Rect::whole(upright), Rect::whole(resized));
        let mut plan = Resize { upright, source, resized, crop, ..random_plan(&mut rng) };
        if rng.bool() {
            (plan.filter, plan.gap) = (Filter::Nearest, None);
        }
        let (planes, layout) = (noise(&mut rng, &plan), Layout::new(&plan, 1));
        let [plain, native, widest] = on_each_instruction_set(|| {
            self::resized(&layout, &planes, true, &mut scratch).unwrap()
        });
        assert!(plain == native && plain == widest, "{plan:?}");
    }
}

#[test]
fn a_weight_that_is_a_tie_rounds_away_from_zero() {
    // Halving with the bilinear filter weighs by 1/8, 3/8, 3/8 and 1/8: all ties, with two fractional bits.
    for mirrored in [false, true] {
        let (window, kept) = (0..64, 0..32);
        let axis = Axis {
            window,
            factor: 1,
            start: 0.0,
            extent: 64.0,
            resized: 32,
            kept,
            mirrored,
            as_torch: false,
        };
        let lanes = std::array::from_fn(|i| Lane { output: 1 + i, lead: i % 2 });
        let (mut reals, mut whole) = ([[0.0; LANES]; 6], [[9; LANES]; 6]);
        Sampling::new(&axis, Filter::Bilinear).weigh(&lanes, 2, &mut reals, &mut whole);
        assert_eq!(whole.map(|lanes| lanes[0]), [1, 2, 2, 1, 0, 0]);
        assert_eq!(whole.map(|lanes| lanes[1]), [0, 1, 2, 2, 1, 0]);
    }
}

#[test]
fn a_picture_that_lacks_rows_gives_nothing() {
    let plan = random_plan(&mut fastrand::Rng::with_seed(3));
    assert_eq!(
        Resizer::new(Layout::new(&plan, 1), 3, &mut Scratch::default()).finish(0, |_, _| {}),
        None
    );
}

#[test]
fn the_quick_lanczos_is_far_closer_than_the_margin_kept_around_ties() {
    for i in -40_000..40_000 {
        let t = f64::from(i) * 8.1e-5;
        assert!(
            (filter::quick_lanczos(t) - filter::value(Filter::Lanczos, t)).abs() < 1e-14,
            "at {t}"
        );
    }
}
