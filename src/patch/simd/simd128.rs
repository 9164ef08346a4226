//! The vector layer on WASM simd128. An engine checks for it when it loads the module, so this is all safe.

use std::arch::wasm32::*;

use bytemuck::{bytes_of, pod_read_unaligned};

use super::{Simd, Vector};

#[derive(Clone, Copy)]
pub(crate) struct Native(());

#[derive(Clone, Copy)]
pub(crate) struct V128(v128);

impl Native {
    #[inline(always)]
    pub(crate) fn detect() -> Option<Self> {
        Some(Self(()))
    }

    /// Engines allocate registers better in small functions, and optimise each one once it is hot.
    #[inline(never)]
    pub(crate) fn enable<R>(self, body: impl FnOnce() -> R) -> R {
        body()
    }
}

impl Simd for Native {
    type V = V128;
    const BYTES: usize = 16;

    #[inline(always)]
    fn splat32(self, value: i32) -> V128 {
        V128(i32x4_splat(value))
    }

    #[inline(always)]
    fn load(self, bytes: &[u8]) -> V128 {
        V128(pod_read_unaligned(&bytes[..16]))
    }

    #[inline(always)]
    fn load_blocks(self, bytes: &[u8], _stride: usize) -> V128 {
        self.load(bytes)
    }

    #[inline(always)]
    fn load_widened(self, bytes: &[u8]) -> V128 {
        V128(u16x8_extend_low_u8x16(u64x2(pod_read_unaligned(&bytes[..8]), 0)))
    }
}

#[inline(always)]
pub(super) fn swap_bytes(word: u64) -> u64 {
    let both = u64x2_splat(word);
    u64x2_extract_lane::<0>(u8x16_shuffle::<7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8>(
        both, both,
    ))
}

macro_rules! binary {
    ($($name:ident: $intrinsic:ident;)*) => {$(
        #[inline(always)]
        fn $name(self, other: Self) -> Self {
            Self($intrinsic(self.0, other.0))
        }
    )*};
}

macro_rules! shift {
    ($($name:ident: $intrinsic:ident;)*) => {$(
        #[inline(always)]
        fn $name(self, bits: u32) -> Self {
            Self($intrinsic(self.0, bits))
        }
    )*};
}

macro_rules! zip {
    ($($name:ident: $shuffle:ident, [$($low:literal),*], [$($high:literal),*];)*) => {$(
        #[inline(always)]
        fn $name(self, other: Self) -> (Self, Self) {
            (Self($shuffle::<$($low),*>(self.0, other.0)), Self($shuffle::<$($high),*>(self.0, other.0)))
        }
    )*};
}

impl Vector for V128 {
    binary! {
        and: v128_and;
        or: v128_or;
        xor: v128_xor;
        and_not: v128_andnot;
        add8: u8x16_add;
        sub8: u8x16_sub;
        eq8: u8x16_eq;
        saturating_add_u8: u8x16_add_sat;
        saturating_add_i8: i8x16_add_sat;
        saturating_sub_i8: i8x16_sub_sat;
        gt_i16: i16x8_gt;
        min_u8: u8x16_min;
        max_u8: u8x16_max;
        saturating_sub_u8: u8x16_sub_sat;
        shuffle8: u8x16_swizzle;
        add16: i16x8_add;
        sub16: i16x8_sub;
        mul16: i16x8_mul;
        mul_q15: i16x8_q15mulr_sat;
        dot16: i32x4_dot_i16x8;
        add32: i32x4_add;
        sub32: i32x4_sub;
        pack32: i16x8_narrow_i32x4;
        pack16: u8x16_narrow_i16x8;
    }
    shift! {
        shr_u16: u16x8_shr;
        shr_i16: i16x8_shr;
        shl32: i32x4_shl;
        shr_i32: i32x4_shr;
    }
    zip! {
        zip8: u8x16_shuffle,
            [0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23],
            [8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31];
        zip16: u16x8_shuffle, [0, 8, 1, 9, 2, 10, 3, 11], [4, 12, 5, 13, 6, 14, 7, 15];
        zip32: u32x4_shuffle, [0, 4, 1, 5], [2, 6, 3, 7];
        zip64: u64x2_shuffle, [0, 2], [1, 3];
    }

    #[inline(always)]
    fn mul_high(self, other: Self) -> Self {
        let low = i32x4_extmul_low_i16x8(self.0, other.0);
        let high = i32x4_extmul_high_i16x8(self.0, other.0);
        Self(i16x8_shuffle::<1, 3, 5, 7, 9, 11, 13, 15>(low, high))
    }

    #[inline(always)]
    fn store(self, bytes: &mut [u8]) {
        bytes[..16].copy_from_slice(bytes_of(&self.0));
    }

    #[inline(always)]
    fn store_blocks(self, bytes: &mut [u8], _stride: usize) {
        self.store(bytes);
    }

    #[inline(always)]
    fn store_halves(self, first: &mut [u8], second: &mut [u8]) {
        first[..8].copy_from_slice(&u64x2_extract_lane::<0>(self.0).to_le_bytes());
        second[..8].copy_from_slice(&u64x2_extract_lane::<1>(self.0).to_le_bytes());
    }

    #[inline(always)]
    fn nonzero_bytes(self) -> u64 {
        (!u8x16_bitmask(u8x16_eq(self.0, u8x16_splat(0)))).into()
    }
}
