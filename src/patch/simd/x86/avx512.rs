//! AVX-512, as Ice Lake and Zen 4 have it: twice the width, look-ups in a vector, and sums of four products.

use std::arch::x86_64::*;

use bytemuck::{bytes_of, cast, pod_read_unaligned};

use crate::patch::simd::{Simd, Vector};

token!(Avx512: "avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512vbmi", "avx512vnni");

#[derive(Clone, Copy)]
pub(crate) struct Zmm(__m512i);

impl Simd for Avx512 {
    type V = Zmm;
    const BYTES: usize = 64;

    #[inline(always)]
    fn splat32(self, value: i32) -> Zmm {
        Zmm(proven!(_mm512_set1_epi32(value)))
    }

    #[inline(always)]
    fn load(self, bytes: &[u8]) -> Zmm {
        Zmm(pod_read_unaligned(&bytes[..64]))
    }

    #[inline(always)]
    fn load_blocks(self, bytes: &[u8], stride: usize) -> Zmm {
        let block = |i: usize| pod_read_unaligned::<__m128i>(&bytes[i * stride..][..16]);
        Zmm(proven!({
            let first = _mm512_castsi256_si512(_mm256_set_m128i(block(1), block(0)));
            _mm512_inserti32x4::<3>(_mm512_inserti32x4::<2>(first, block(2)), block(3))
        }))
    }

    #[inline(always)]
    fn load_widened(self, bytes: &[u8]) -> Zmm {
        let narrow = pod_read_unaligned(&bytes[..32]);
        Zmm(proven!(_mm512_cvtepu8_epi16(narrow)))
    }
}

/// What no other instruction set does quickly. These reach across blocks.
impl Zmm {
    binary! {
        pub min_i16: _mm512_min_epi16;
        pub max_i16: _mm512_max_epi16;
    }

    /// Multiplies unsigned bytes by signed ones, and adds each four to a 32-bit lane of `self`.
    #[inline(always)]
    pub fn add_dot4(self, unsigned: Self, signed: Self) -> Self {
        Self(proven!(_mm512_dpbusd_epi32(self.0, unsigned.0, signed.0)))
    }

    /// Picks bytes by the low six bits of each index.
    #[inline(always)]
    pub fn permute8(self, indices: Self) -> Self {
        Self(proven!(_mm512_permutexvar_epi8(indices.0, self.0)))
    }

    /// Each byte's entry in `table`.
    #[inline(always)]
    pub fn look_up8(self, table: &[u8; 256]) -> Self {
        let [a, b, c, d]: [__m512i; 4] = cast(*table);
        Self(proven!(_mm512_mask_blend_epi8(
            _mm512_movepi8_mask(self.0),
            _mm512_permutex2var_epi8(a, self.0, b),
            _mm512_permutex2var_epi8(c, self.0, d),
        )))
    }

    /// Each 16-bit lane's entry in `table`, by its low six bits.
    #[inline(always)]
    pub fn look_up16(self, table: &[i16; 64]) -> Self {
        let [a, b]: [__m512i; 2] = cast(*table);
        Self(proven!(_mm512_permutex2var_epi16(a, self.0, b)))
    }
}

impl Vector for Zmm {
    binary! {
        and: _mm512_and_si512;
        or: _mm512_or_si512;
        xor: _mm512_xor_si512;
        add8: _mm512_add_epi8;
        sub8: _mm512_sub_epi8;
        saturating_add_u8: _mm512_adds_epu8;
        saturating_add_i8: _mm512_adds_epi8;
        saturating_sub_i8: _mm512_subs_epi8;
        mul_high: _mm512_mulhi_epi16;
        min_u8: _mm512_min_epu8;
        max_u8: _mm512_max_epu8;
        saturating_sub_u8: _mm512_subs_epu8;
        shuffle8: _mm512_shuffle_epi8;
        add16: _mm512_add_epi16;
        sub16: _mm512_sub_epi16;
        mul16: _mm512_mullo_epi16;
        mul_q15: _mm512_mulhrs_epi16;
        dot16: _mm512_madd_epi16;
        add32: _mm512_add_epi32;
        sub32: _mm512_sub_epi32;
        pack32: _mm512_packs_epi32;
        pack16: _mm512_packus_epi16;
    }
    shift! {
        shr_u16: _mm512_srl_epi16;
        shr_i16: _mm512_sra_epi16;
        shl32: _mm512_sll_epi32;
        shr_i32: _mm512_sra_epi32;
    }
    zip! {
        zip8: _mm512_unpacklo_epi8, _mm512_unpackhi_epi8;
        zip16: _mm512_unpacklo_epi16, _mm512_unpackhi_epi16;
        zip32: _mm512_unpacklo_epi32, _mm512_unpackhi_epi32;
        zip64: _mm512_unpacklo_epi64, _mm512_unpackhi_epi64;
    }

    #[inline(always)]
    fn and_not(self, other: Self) -> Self {
        Self(proven!(_mm512_andnot_si512(other.0, self.0)))
    }

    #[inline(always)]
    fn eq8(self, other: Self) -> Self {
        Self(proven!(_mm512_movm_epi8(_mm512_cmpeq_epi8_mask(self.0, other.0))))
    }

    #[inline(always)]
    fn gt_i16(self, other: Self) -> Self {
        Self(proven!(_mm512_movm_epi16(_mm512_cmpgt_epi16_mask(self.0, other.0))))
    }

    #[inline(always)]
    fn store(self, bytes: &mut [u8]) {
        bytes[..64].copy_from_slice(bytes_of(&self.0));
    }

    #[inline(always)]
    fn store_blocks(self, bytes: &mut [u8], stride: usize) {
        let blocks = proven!([
            _mm512_castsi512_si128(self.0),
            _mm512_extracti32x4_epi32::<1>(self.0),
            _mm512_extracti32x4_epi32::<2>(self.0),
            _mm512_extracti32x4_epi32::<3>(self.0),
        ]);
        // Knowing that nothing overflows, the compiler checks the bounds once.
        assert!(stride < usize::MAX / 4);
        let bytes = &mut bytes[..3 * stride + 16];
        for (i, block) in blocks.iter().enumerate() {
            bytes[i * stride..i * stride + 16].copy_from_slice(bytes_of(block));
        }
    }

    #[inline(always)]
    fn store_halves(self, first: &mut [u8], second: &mut [u8]) {
        let sorted = proven!(_mm512_permutexvar_epi64(cast([0i64, 2, 4, 6, 1, 3, 5, 7]), self.0));
        first[..32].copy_from_slice(bytes_of(&proven!(_mm512_castsi512_si256(sorted))));
        second[..32].copy_from_slice(bytes_of(&proven!(_mm512_extracti64x4_epi64::<1>(sorted))));
    }

    #[inline(always)]
    fn nonzero_bytes(self) -> u64 {
        proven!(_mm512_test_epi8_mask(self.0, self.0))
    }
}
