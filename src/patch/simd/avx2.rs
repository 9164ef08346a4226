//! The vector layer on AVX2.
//!
//! `unsafe` is needed only because the intrinsics require the instruction set. A `Native` comes
//! from `detect` alone, and a `Ymm` from a `Native` alone, so holding either proves that it is
//! there. Memory is reached through checked slices, never through pointers.
#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::sync::LazyLock;

use bytemuck::{bytes_of, pod_read_unaligned};

use super::{Simd, Vector};

#[derive(Clone, Copy)]
pub(crate) struct Native(());

#[derive(Clone, Copy)]
pub(crate) struct Ymm(__m256i);

macro_rules! avx2 {
    ($intrinsics:expr) => {{
        // SAFETY: used only in methods of `Native` and `Ymm`, which prove that the CPU has AVX2.
        unsafe { $intrinsics }
    }};
}

impl Native {
    #[inline]
    pub(crate) fn detect() -> Option<Self> {
        // The bit instructions came with AVX2, and speed up the Huffman decoder.
        static FOUND: LazyLock<bool> = LazyLock::new(|| {
            is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("lzcnt")
                && is_x86_feature_detected!("popcnt")
        });
        FOUND.then_some(Self(()))
    }

    /// Runs `body`, compiled for this instruction set if it is inlined.
    #[inline(always)]
    pub(crate) fn enable<R>(self, body: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
        fn run<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        // SAFETY: `detect` found each of these features.
        unsafe { run(body) }
    }
}

impl Simd for Native {
    type V = Ymm;
    const BYTES: usize = 32;
    const HAS_DOT8: bool = true;

    #[inline(always)]
    fn splat32(self, value: i32) -> Ymm {
        Ymm(avx2!(_mm256_set1_epi32(value)))
    }

    #[inline(always)]
    fn load(self, bytes: &[u8]) -> Ymm {
        Ymm(pod_read_unaligned(&bytes[..32]))
    }

    #[inline(always)]
    fn load_blocks(self, bytes: &[u8], stride: usize) -> Ymm {
        let (low, high) =
            (pod_read_unaligned(&bytes[..16]), pod_read_unaligned(&bytes[stride..][..16]));
        Ymm(avx2!(_mm256_set_m128i(high, low)))
    }

    #[inline(always)]
    fn load_widened(self, bytes: &[u8]) -> Ymm {
        let narrow = pod_read_unaligned(&bytes[..16]);
        Ymm(avx2!(_mm256_cvtepu8_epi16(narrow)))
    }

    #[inline(always)]
    fn dot8(self, unsigned: Ymm, signed: Ymm) -> Ymm {
        Ymm(avx2!(_mm256_maddubs_epi16(unsigned.0, signed.0)))
    }
}

impl Ymm {
    #[inline(always)]
    fn store_apart(self, low: &mut [u8], high: &mut [u8]) {
        low[..16].copy_from_slice(bytes_of(&avx2!(_mm256_castsi256_si128(self.0))));
        high[..16].copy_from_slice(bytes_of(&avx2!(_mm256_extracti128_si256::<1>(self.0))));
    }
}

macro_rules! binary {
    ($($name:ident: $intrinsic:ident;)*) => {$(
        #[inline(always)]
        fn $name(self, other: Self) -> Self {
            Self(avx2!($intrinsic(self.0, other.0)))
        }
    )*};
}

macro_rules! shift {
    ($($name:ident: $intrinsic:ident;)*) => {$(
        #[inline(always)]
        fn $name(self, bits: u32) -> Self {
            Self(avx2!($intrinsic(self.0, _mm_cvtsi32_si128(bits as i32))))
        }
    )*};
}

macro_rules! zip {
    ($($name:ident: $low:ident, $high:ident;)*) => {$(
        #[inline(always)]
        fn $name(self, other: Self) -> (Self, Self) {
            avx2!((Self($low(self.0, other.0)), Self($high(self.0, other.0))))
        }
    )*};
}

impl Vector for Ymm {
    binary! {
        and: _mm256_and_si256;
        or: _mm256_or_si256;
        xor: _mm256_xor_si256;
        add8: _mm256_add_epi8;
        sub8: _mm256_sub_epi8;
        eq8: _mm256_cmpeq_epi8;
        saturating_add_u8: _mm256_adds_epu8;
        saturating_add_i8: _mm256_adds_epi8;
        saturating_sub_i8: _mm256_subs_epi8;
        gt_i16: _mm256_cmpgt_epi16;
        mul_high: _mm256_mulhi_epi16;
        min_u8: _mm256_min_epu8;
        max_u8: _mm256_max_epu8;
        saturating_sub_u8: _mm256_subs_epu8;
        shuffle8: _mm256_shuffle_epi8;
        add16: _mm256_add_epi16;
        sub16: _mm256_sub_epi16;
        mul16: _mm256_mullo_epi16;
        mul_q15: _mm256_mulhrs_epi16;
        dot16: _mm256_madd_epi16;
        add32: _mm256_add_epi32;
        sub32: _mm256_sub_epi32;
        pack32: _mm256_packs_epi32;
        pack16: _mm256_packus_epi16;
    }
    shift! {
        shr_u16: _mm256_srl_epi16;
        shr_i16: _mm256_sra_epi16;
        shl32: _mm256_sll_epi32;
        shr_i32: _mm256_sra_epi32;
    }
    zip! {
        zip8: _mm256_unpacklo_epi8, _mm256_unpackhi_epi8;
        zip16: _mm256_unpacklo_epi16, _mm256_unpackhi_epi16;
        zip32: _mm256_unpacklo_epi32, _mm256_unpackhi_epi32;
        zip64: _mm256_unpacklo_epi64, _mm256_unpackhi_epi64;
    }

    #[inline(always)]
    fn and_not(self, other: Self) -> Self {
        Self(avx2!(_mm256_andnot_si256(other.0, self.0)))
    }

    #[inline(always)]
    fn store(self, bytes: &mut [u8]) {
        bytes[..32].copy_from_slice(bytes_of(&self.0));
    }

    #[inline(always)]
    fn store_blocks(self, bytes: &mut [u8], stride: usize) {
        let (low, high) = bytes.split_at_mut(stride);
        self.store_apart(low, high);
    }

    #[inline(always)]
    fn store_halves(self, first: &mut [u8], second: &mut [u8]) {
        Self(avx2!(_mm256_permute4x64_epi64::<0b11_01_10_00>(self.0))).store_apart(first, second);
    }

    #[inline(always)]
    fn nonzero_bytes(self) -> u32 {
        !avx2!(_mm256_movemask_epi8(_mm256_cmpeq_epi8(self.0, _mm256_setzero_si256()))) as u32
    }
}
