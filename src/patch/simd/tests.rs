//! Holds this host's instruction set to the plain version, and lets other tests run on both.

use std::cell::Cell;

#[cfg(target_arch = "wasm32")]
use wasm_bindgen_test::wasm_bindgen_test as test;

use super::{Vector, kernel};

thread_local!(static HIGHEST_RANK: Cell<usize> = const { Cell::new(2) });

pub(super) fn allowed(rank: usize) -> bool {
    rank <= HIGHEST_RANK.get()
}

/// What `job` gives with the plain kernels, with this host's, and with its widest, which may be the same.
pub(crate) fn on_each_instruction_set<R>(mut job: impl FnMut() -> R) -> [R; 3] {
    [0, 1, 2].map(|rank| {
        HIGHEST_RANK.set(rank);
        job()
    })
}

kernel! { widest:
    /// Every operation's result on 64 bytes of `left` and `right`.
    fn every_operation(s: S, left: &[u8], right: &[u8], bits: u32) -> Vec<[u8; 64]> {
        let mut out = vec![[0; 64]; 48];
        let indices: Vec<u8> = right.iter().map(|&i| if i > 200 { 128 } else { i % 16 }).collect();
        for at in (0..64).step_by(S::BYTES) {
            let (a, b) = (s.load(&left[at..]), s.load(&right[at..]));
            let zips = [a.zip8(b), a.zip16(b), a.zip32(b), a.zip64(b)];
            let results = [
                a.and(b), a.or(b), a.xor(b), a.min_u8(b), a.max_u8(b), a.saturating_sub_u8(b),
                a.shuffle8(s.load(&indices[at..])), a.add16(b), a.sub16(b), a.mul16(b),
                a.mul_q15(b.or(s.splat16(1))), a.shr_u16(bits / 2), a.dot16(b), a.add32(b), a.sub32(b),
                a.shl32(bits), a.shr_i32(bits), a.pack32(b), a.pack16(b),
                a.and_not(b), a.add8(b), a.sub8(b), a.eq8(b), a.saturating_add_u8(b), a.saturating_add_i8(b),
                a.saturating_sub_i8(b), a.gt_i16(b), a.mul_high(b.or(s.splat16(1))), a.shr_i16(bits / 2),
                s.block(s.load(left).first_block()),
                zips[0].0, zips[0].1, zips[1].0, zips[1].1, zips[2].0, zips[2].1, zips[3].0, zips[3].1,
                s.dot8(a, b.and(s.splat16(0x3FFF)).or(s.splat16(0xC0))), s.dot8(a.and(s.splat8(127)), b),
                s.load_widened(&left[at / 2..]), s.load_blocks(&left[at / 16 * 21..], 21), s.splat_pair(-3, 7),
            ];
            for (result, out) in results.into_iter().zip(&mut out) {
                result.store(&mut out[at..]);
            }
            let [.., blocks, first, second, mask] = &mut out[..] else { unreachable!() };
            a.store_blocks(&mut blocks[at..], 16);
            a.store_halves(&mut first[at / 2..], &mut second[at / 2..]);
            mask[at / 8..][..8].copy_from_slice(&a.nonzero_bytes().to_le_bytes());
        }
        out
    }
}

#[test]
fn every_operation_equals_the_plain_version() {
    let mut rng = fastrand::Rng::with_seed(1);
    for round in 0..2000 {
        let mut byte =
            || if round % 2 == 0 { rng.u8(..) } else { [0, 0, 127, 128, 255][rng.usize(..5)] };
        let bytes: Vec<u8> = (0..160).map(|_| byte()).collect();
        let [plain, native, widest] =
            on_each_instruction_set(|| every_operation(&bytes, &bytes[96..], round % 32));
        assert_eq!(plain, native);
        assert_eq!(plain, widest);
    }
}

#[test]
#[cfg(any(target_arch = "aarch64", target_arch = "wasm32"))]
fn this_build_has_vector_instructions() {
    assert!(super::Native::detect().is_some(), "build WASM with -C target-feature=+simd128");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_operations_that_only_avx512_has_follow_their_formulas() {
    use bytemuck::cast;

    use super::Simd;

    let Some(s) = super::Avx512::detect() else { return };
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..200 {
        let table: [u8; 256] = std::array::from_fn(|_| rng.u8(..));
        let [a, b, c, _]: [[u8; 64]; 4] = cast(table);
        let [words, _]: [[i16; 64]; 2] = cast(table);
        let (a16, b16, c32): ([i16; 32], [i16; 32], [i32; 16]) = (cast(a), cast(b), cast(c));
        let product = |i: usize| i32::from(a[i]) * i32::from(b[i] as i8);
        let dot4 = |i: usize| c32[i].wrapping_add((4 * i..4 * i + 4).map(product).sum());
        let (x, y, z) = (s.load(&a), s.load(&b), s.load(&c));
        for (result, expected) in [
            (x.min_i16(y), cast::<[i16; 32], _>(std::array::from_fn(|i| a16[i].min(b16[i])))),
            (x.max_i16(y), cast::<[i16; 32], _>(std::array::from_fn(|i| a16[i].max(b16[i])))),
            (z.add_dot4(x, y), cast::<[i32; 16], _>(std::array::from_fn(dot4))),
            (x.permute8(y), b.map(|i| a[usize::from(i % 64)])),
            (x.look_up8(&table), a.map(|i| table[usize::from(i)])),
            (x.look_up16(&words), cast(a16.map(|i| words[i as usize % 64]))),
        ] {
            let mut bytes = [0; 64];
            result.store(&mut bytes);
            assert_eq!(bytes, expected);
        }
    }
}
