//! AVX2.

use std::arch::x86_64::*;

use bytemuck::{bytes_of, pod_read_unaligned};

use crate::patch::simd::{Simd, Vector};

// The bit instructions came with AVX2, and speed up the Huffman decoder.
token!(Native: "avx2", "bmi1", "bmi2", "lzcnt", "popcnt");

#[derive(Clone, Copy)]
pub(crate) struct Ymm(__m256i);

impl Simd for Native {
    type V = Ymm;
    const BYTES: usize = 32;
    const HAS_DOT8: bool = true;

    #[inline(always)]
    fn splat32(self, value: i32) -> Ymm {
        Ymm(proven!(_mm256_set1_epi32(value)))
    }

    #[inline(always)]
    fn load(self, bytes: &[u8]) -> Ymm {
        Ymm(pod_read_unaligned(&bytes[..32]))
    }

    #[inline(always)]
    fn load_blocks(self, bytes: &[u8], stride: usize) -> Ymm {
        let (low, high) =
            (pod_read_unaligned(&bytes[..16]), pod_read_unaligned(&bytes[stride..][..16]));
        Ymm(proven!(_mm256_set_m128i(high, low)))
    }

    #[inline(always)]
    fn load_widened(self, bytes: &[u8]) -> Ymm {
        let narrow = pod_read_unaligned(&bytes[..16]);
        Ymm(proven!(_mm256_cvtepu8_epi16(narrow)))
    }

    #[inline(always)]
    fn dot8(self, unsigned: Ymm, signed: Ymm) -> Ymm {
        Ymm(proven!(_mm256_maddubs_epi16(unsigned.0, signed.0)))
    }
}

impl Ymm {
    #[inline(always)]
    fn store_apart(self, low: &mut [u8], high: &mut [u8]) {
        low[..16].copy_from_slice(bytes_of(&proven!(_mm256_castsi256_si128(self.0))));
        high[..16].copy_from_slice(bytes_of(&proven!(_mm256_extracti128_si256::<1>(self.0))));
    }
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
        Self(proven!(_mm256_andnot_si256(other.0, self.0)))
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
        Self(proven!(_mm256_permute4x64_epi64::<0b11_01_10_00>(self.0))).store_apart(first, second);
    }

    #[inline(always)]
    fn nonzero_bytes(self) -> u64 {
        let zeros =
            proven!(_mm256_movemask_epi8(_mm256_cmpeq_epi8(self.0, _mm256_setzero_si256())));
        (!zeros as u32).into()
    }
}
