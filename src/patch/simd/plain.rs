//! The vector layer in ordinary safe Rust: the reference for the others, and the fallback.

use std::array::from_fn;

use bytemuck::{Pod, cast};

use super::{Simd, Vector};

#[derive(Clone, Copy)]
pub(crate) struct Plain;

#[derive(Clone, Copy)]
pub(crate) struct Block([u8; 16]);

impl Simd for Plain {
    type V = Block;
    const BYTES: usize = 16;

    #[inline]
    fn splat32(self, value: i32) -> Block {
        Block(cast([value; 4]))
    }

    #[inline]
    fn load(self, bytes: &[u8]) -> Block {
        Block(bytemuck::pod_read_unaligned(&bytes[..16]))
    }

    #[inline]
    fn load_blocks(self, bytes: &[u8], _stride: usize) -> Block {
        self.load(bytes)
    }

    #[inline]
    fn load_widened(self, bytes: &[u8]) -> Block {
        Block(cast::<[u16; 8], _>(from_fn(|i| bytes[i].into())))
    }
}

macro_rules! lanewise {
    ($($name:ident: $lanes:ty, |$a:ident, $b:ident| $lane:expr;)*) => {$(
        #[inline]
        fn $name(self, other: Self) -> Self {
            let (left, right): ($lanes, $lanes) = (cast(self.0), cast(other.0));
            Self(cast::<$lanes, _>(from_fn(|i| {
                let ($a, $b) = (left[i], right[i]);
                $lane
            })))
        }
    )*};
}

impl Block {
    #[inline]
    fn zip<T: Copy, const N: usize>(self, other: Self) -> (Self, Self)
    where
        [T; N]: Pod,
    {
        let sides: [[T; N]; 2] = [cast(self.0), cast(other.0)];
        let from = |start: usize| Self(cast::<[T; N], _>(from_fn(|i| sides[i % 2][start + i / 2])));
        (from(0), from(N / 2))
    }
}

impl Vector for Block {
    lanewise! {
        and: [u8; 16], |a, b| a & b;
        or: [u8; 16], |a, b| a | b;
        xor: [u8; 16], |a, b| a ^ b;
        and_not: [u8; 16], |a, b| a & !b;
        add8: [u8; 16], |a, b| a.wrapping_add(b);
        sub8: [u8; 16], |a, b| a.wrapping_sub(b);
        eq8: [i8; 16], |a, b| -i8::from(a == b);
        saturating_add_u8: [u8; 16], |a, b| a.saturating_add(b);
        saturating_add_i8: [i8; 16], |a, b| a.saturating_add(b);
        saturating_sub_i8: [i8; 16], |a, b| a.saturating_sub(b);
        gt_i16: [i16; 8], |a, b| -i16::from(a > b);
        mul_high: [i16; 8], |a, b| ((i32::from(a) * i32::from(b)) >> 16) as i16;
        min_u8: [u8; 16], |a, b| a.min(b);
        max_u8: [u8; 16], |a, b| a.max(b);
        saturating_sub_u8: [u8; 16], |a, b| a.saturating_sub(b);
        add16: [i16; 8], |a, b| a.wrapping_add(b);
        sub16: [i16; 8], |a, b| a.wrapping_sub(b);
        mul16: [i16; 8], |a, b| a.wrapping_mul(b);
        mul_q15: [i16; 8], |a, b| ((i32::from(a) * i32::from(b) + (1 << 14)) >> 15) as i16;
        add32: [i32; 4], |a, b| a.wrapping_add(b);
        sub32: [i32; 4], |a, b| a.wrapping_sub(b);
    }

    #[inline]
    fn store(self, bytes: &mut [u8]) {
        bytes[..16].copy_from_slice(&self.0);
    }

    #[inline]
    fn store_blocks(self, bytes: &mut [u8], _stride: usize) {
        self.store(bytes);
    }

    #[inline]
    fn store_halves(self, first: &mut [u8], second: &mut [u8]) {
        first[..8].copy_from_slice(&self.0[..8]);
        second[..8].copy_from_slice(&self.0[8..]);
    }

    #[inline]
    fn nonzero_bytes(self) -> u64 {
        (0..16).map(|i| u64::from(self.0[i] != 0) << i).sum()
    }

    #[inline]
    fn shuffle8(self, indices: Self) -> Self {
        Self(indices.0.map(|i| self.0.get(usize::from(i)).copied().unwrap_or(0)))
    }

    #[inline]
    fn shr_u16(self, bits: u32) -> Self {
        Self(cast(cast::<_, [u16; 8]>(self.0).map(|a| a >> bits)))
    }

    #[inline]
    fn shr_i16(self, bits: u32) -> Self {
        Self(cast(cast::<_, [i16; 8]>(self.0).map(|a| a >> bits)))
    }

    #[inline]
    fn dot16(self, other: Self) -> Self {
        let (a, b): ([i16; 8], [i16; 8]) = (cast(self.0), cast(other.0));
        let product = |i: usize| i32::from(a[i]) * i32::from(b[i]);
        Self(cast::<[i32; 4], _>(from_fn(|i| product(2 * i).wrapping_add(product(2 * i + 1)))))
    }

    #[inline]
    fn shl32(self, bits: u32) -> Self {
        Self(cast(cast::<_, [i32; 4]>(self.0).map(|a| a << bits)))
    }

    #[inline]
    fn shr_i32(self, bits: u32) -> Self {
        Self(cast(cast::<_, [i32; 4]>(self.0).map(|a| a >> bits)))
    }

    #[inline]
    fn zip8(self, other: Self) -> (Self, Self) {
        self.zip::<u8, 16>(other)
    }

    #[inline]
    fn zip16(self, other: Self) -> (Self, Self) {
        self.zip::<u16, 8>(other)
    }

    #[inline]
    fn zip32(self, other: Self) -> (Self, Self) {
        self.zip::<u32, 4>(other)
    }

    #[inline]
    fn zip64(self, other: Self) -> (Self, Self) {
        self.zip::<u64, 2>(other)
    }

    #[inline]
    fn pack32(self, other: Self) -> Self {
        let wide: [i32; 8] = cast([self.0, other.0]);
        Self(cast(wide.map(|a| a.clamp(i16::MIN.into(), i16::MAX.into()) as i16)))
    }

    #[inline]
    fn pack16(self, other: Self) -> Self {
        let wide: [i16; 16] = cast([self.0, other.0]);
        Self(wide.map(|a| a.clamp(0, 255) as u8))
    }
}
