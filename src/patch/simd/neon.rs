//! The vector layer on NEON.
//!
//! `unsafe` is needed only because the intrinsics require the instruction set, which `detect`
//! checks. A `Q` comes from a `Native` alone. Memory is reached through checked slices.
#![allow(unsafe_code)]

use std::arch::aarch64::*;

use bytemuck::{bytes_of, cast, pod_read_unaligned};

use super::{Simd, Vector};

#[derive(Clone, Copy)]
pub(crate) struct Native(());

#[derive(Clone, Copy)]
pub(crate) struct Q(uint8x16_t);

macro_rules! neon {
    ($intrinsics:expr) => {{
        // SAFETY: used only in methods of `Native` and `Q`, which prove that the CPU has NEON.
        unsafe { $intrinsics }
    }};
}

impl Native {
    #[inline(always)]
    pub(crate) fn detect() -> Option<Self> {
        cfg!(target_feature = "neon").then_some(Self(()))
    }

    #[inline(always)]
    pub(crate) fn enable<R>(self, body: impl FnOnce() -> R) -> R {
        body()
    }
}

impl Simd for Native {
    type V = Q;
    const BYTES: usize = 16;

    #[inline(always)]
    fn splat32(self, value: i32) -> Q {
        Q(cast(neon!(vdupq_n_s32(value))))
    }

    #[inline(always)]
    fn load(self, bytes: &[u8]) -> Q {
        Q(pod_read_unaligned(&bytes[..16]))
    }

    #[inline(always)]
    fn load_blocks(self, bytes: &[u8], _stride: usize) -> Q {
        self.load(bytes)
    }

    #[inline(always)]
    fn load_widened(self, bytes: &[u8]) -> Q {
        let narrow = pod_read_unaligned(&bytes[..8]);
        Q(cast(neon!(vmovl_u8(narrow))))
    }
}

macro_rules! binary {
    ($($name:ident: $intrinsic:ident;)*) => {$(
        #[inline(always)]
        fn $name(self, other: Self) -> Self {
            Self(cast(neon!($intrinsic(cast(self.0), cast(other.0)))))
        }
    )*};
}

macro_rules! zip {
    ($($name:ident: $low:ident, $high:ident;)*) => {$(
        #[inline(always)]
        fn $name(self, other: Self) -> (Self, Self) {
            let (a, b) = (cast(self.0), cast(other.0));
            neon!((Self(cast($low(a, b))), Self(cast($high(a, b)))))
        }
    )*};
}

impl Vector for Q {
    binary! {
        and: vandq_u8;
        or: vorrq_u8;
        xor: veorq_u8;
        and_not: vbicq_u8;
        add8: vaddq_u8;
        sub8: vsubq_u8;
        eq8: vceqq_u8;
        saturating_add_u8: vqaddq_u8;
        saturating_add_i8: vqaddq_s8;
        saturating_sub_i8: vqsubq_s8;
        gt_i16: vcgtq_s16;
        min_u8: vminq_u8;
        max_u8: vmaxq_u8;
        saturating_sub_u8: vqsubq_u8;
        shuffle8: vqtbl1q_u8;
        add16: vaddq_s16;
        sub16: vsubq_s16;
        mul16: vmulq_s16;
        mul_q15: vqrdmulhq_s16;
        add32: vaddq_s32;
        sub32: vsubq_s32;
    }
    zip! {
        zip8: vzip1q_u8, vzip2q_u8;
        zip16: vzip1q_u16, vzip2q_u16;
        zip32: vzip1q_u32, vzip2q_u32;
        zip64: vzip1q_u64, vzip2q_u64;
    }

    #[inline(always)]
    fn mul_high(self, other: Self) -> Self {
        Self(cast(neon!(vshrq_n_s16::<1>(vqdmulhq_s16(cast(self.0), cast(other.0))))))
    }

    #[inline(always)]
    fn shr_i16(self, bits: u32) -> Self {
        Self(cast(neon!(vshlq_s16(cast(self.0), vdupq_n_s16(-(bits as i16))))))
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
        first[..8].copy_from_slice(bytes_of(&neon!(vget_low_u8(self.0))));
        second[..8].copy_from_slice(bytes_of(&neon!(vget_high_u8(self.0))));
    }

    #[inline(always)]
    fn nonzero_bytes(self) -> u64 {
        let places: uint8x16_t = cast([[1u8, 2, 4, 8, 16, 32, 64, 128]; 2]);
        let bits = neon!(vandq_u8(vtstq_u8(self.0, self.0), places));
        neon!(u64::from(vaddv_u8(vget_low_u8(bits))) | u64::from(vaddv_u8(vget_high_u8(bits))) << 8)
    }

    #[inline(always)]
    fn shr_u16(self, bits: u32) -> Self {
        Self(cast(neon!(vshlq_u16(cast(self.0), vdupq_n_s16(-(bits as i16))))))
    }

    #[inline(always)]
    fn dot16(self, other: Self) -> Self {
        let (a, b) = (cast(self.0), cast(other.0));
        Self(cast(neon!(vpaddq_s32(
            vmull_s16(vget_low_s16(a), vget_low_s16(b)),
            vmull_high_s16(a, b)
        ))))
    }

    #[inline(always)]
    fn shl32(self, bits: u32) -> Self {
        Self(cast(neon!(vshlq_s32(cast(self.0), vdupq_n_s32(bits as i32)))))
    }

    #[inline(always)]
    fn shr_i32(self, bits: u32) -> Self {
        Self(cast(neon!(vshlq_s32(cast(self.0), vdupq_n_s32(-(bits as i32))))))
    }

    #[inline(always)]
    fn pack32(self, other: Self) -> Self {
        Self(cast(neon!(vqmovn_high_s32(vqmovn_s32(cast(self.0)), cast(other.0)))))
    }

    #[inline(always)]
    fn pack16(self, other: Self) -> Self {
        Self(neon!(vqmovun_high_s16(vqmovun_s16(cast(self.0)), cast(other.0))))
    }
}
