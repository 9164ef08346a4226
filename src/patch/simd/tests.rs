//! Holds this host's instruction set to the plain version, and lets other tests run on both.

use std::cell::Cell;

#[cfg(target_arch = "wasm32")]
use wasm_bindgen_test::wasm_bindgen_test as test;

use super::{Native, Vector, kernel};

thread_local!(static FORCE_PLAIN: Cell<bool> = const { Cell::new(false) });

pub(crate) fn selected() -> Option<Native> {
    Native::detect().filter(|_| !FORCE_PLAIN.get())
}

/// What `job` gives with the plain kernels, then with this host's.
pub(crate) fn on_each_instruction_set<R>(mut job: impl FnMut() -> R) -> [R; 2] {
    [true, false].map(|plain| {
        FORCE_PLAIN.set(plain);
        job()
    })
}

kernel! {
    /// Every operation's result on 32 bytes of `left` and `right`.
    fn every_operation(s: S, left: &[u8], right: &[u8], bits: u32) -> Vec<[u8; 32]> {
        let mut out = vec![[0; 32]; 48];
        let indices: Vec<u8> = right.iter().map(|&i| if i > 200 { 128 } else { i % 16 }).collect();
        for at in (0..32).step_by(S::BYTES) {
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
            mask[at / 8..][..4].copy_from_slice(&a.nonzero_bytes().to_le_bytes());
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
        let bytes: Vec<u8> = (0..96).map(|_| byte()).collect();
        let [plain, native] =
            on_each_instruction_set(|| every_operation(&bytes, &bytes[64..], round % 32));
        assert_eq!(plain, native);
    }
}

#[test]
#[cfg(any(target_arch = "aarch64", target_arch = "wasm32"))]
fn this_build_has_vector_instructions() {
    assert!(Native::detect().is_some(), "build WASM with -C target-feature=+simd128");
}
