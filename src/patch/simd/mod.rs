//! The vector layer: integer operations with one meaning on every instruction set.
//!
//! A kernel is written once, generic over [`Simd`], and [`kernel!`] picks the instruction set.
//! A vector is one or more 16-byte blocks. Whatever moves lanes (zip, pack, shuffle) works inside
//! each block, as AVX2 does natively: keeping whole-vector order would cost a permute each time.

#[cfg_attr(target_arch = "x86_64", path = "x86/mod.rs")]
#[cfg_attr(all(target_arch = "aarch64", target_endian = "little"), path = "neon.rs")]
#[cfg_attr(all(target_arch = "wasm32", target_feature = "simd128"), path = "simd128.rs")]
mod native;
mod plain;
#[cfg(test)]
mod tests;

pub(crate) use native::Native;
#[cfg(target_arch = "x86_64")]
pub(crate) use native::{Avx512, Zmm};
pub(crate) use plain::Plain;
#[cfg(test)]
use tests::allowed;
#[cfg(test)]
pub(crate) use tests::on_each_instruction_set;

/// Tests can hold a thread to a lower rank of instruction set.
#[cfg(not(test))]
const fn allowed(_rank: usize) -> bool {
    true
}

#[inline(always)]
pub(crate) fn selected() -> Option<Native> {
    Native::detect().filter(|_| allowed(1))
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn avx512() -> Option<Avx512> {
    Avx512::detect().filter(|_| allowed(2))
}

/// The widest vector of a [`kernel`] that is not `widest`, in bytes.
pub(crate) const KERNEL_BYTES: usize = 32;

/// The widest vector, in bytes. Rows have this much slack, so kernels need no tail loops.
pub(crate) const MAX_BYTES: usize = if cfg!(target_arch = "x86_64") { 64 } else { KERNEL_BYTES };

/// Proof that an instruction set is there, and the only way to make its vectors.
pub(crate) trait Simd: Copy {
    type V: Vector;
    const BYTES: usize;
    const BLOCKS: usize = Self::BYTES / 16;
    /// Whether [`dot8`](Self::dot8) is one instruction. Elsewhere, `dot16` on widened bytes is quicker.
    const HAS_DOT8: bool = false;

    fn splat32(self, value: i32) -> Self::V;
    fn load(self, bytes: &[u8]) -> Self::V;
    /// Takes block `i` from `bytes[i * stride..]`.
    fn load_blocks(self, bytes: &[u8], stride: usize) -> Self::V;
    /// Zero-extends `BYTES / 2` bytes, in order.
    fn load_widened(self, bytes: &[u8]) -> Self::V;

    /// These bytes in every block, for a kernel whose work is sixteen bytes wide.
    #[inline(always)]
    fn block(self, bytes: [u8; 16]) -> Self::V {
        self.load_blocks(&bytes, 0)
    }

    #[inline(always)]
    fn zero(self) -> Self::V {
        self.splat32(0)
    }

    #[inline(always)]
    fn splat8(self, value: u8) -> Self::V {
        self.splat32(i32::from_ne_bytes([value; 4]))
    }

    #[inline(always)]
    fn splat16(self, value: i16) -> Self::V {
        self.splat_pair(value, value)
    }

    /// The weights for [`Vector::dot16`].
    #[inline(always)]
    fn splat_pair(self, even: i16, odd: i16) -> Self::V {
        self.splat32(pair(even, odd))
    }

    #[inline(always)]
    fn half_u8(self, bytes: Self::V) -> Self::V {
        bytes.shr_u16(1).and(self.splat8(127))
    }

    /// It rounds down.
    #[inline(always)]
    fn mean_u8(self, a: Self::V, b: Self::V) -> Self::V {
        a.and(b).add8(self.half_u8(a.xor(b)))
    }

    /// Multiplies unsigned bytes by signed ones, and adds neighbours into 16-bit lanes, which they must fit.
    #[inline(always)]
    fn dot8(self, unsigned: Self::V, signed: Self::V) -> Self::V {
        let (low, sign) = (self.splat16(255), self.splat16(128));
        let signed = signed.xor(self.splat8(128));
        let even = unsigned.and(low).mul16(signed.and(low).sub16(sign));
        even.add16(unsigned.shr_u16(8).mul16(signed.shr_u16(8).sub16(sign)))
    }
}

/// Two 16-bit lanes as one 32-bit lane.
#[inline(always)]
pub(crate) const fn pair(even: i16, odd: i16) -> i32 {
    (odd as i32) << 16 | even as u16 as i32
}

/// `u64::from_be_bytes`. WASM has no instruction for that, and takes twenty without a vector.
#[inline(always)]
pub(crate) fn big_endian(bytes: [u8; 8]) -> u64 {
    #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
    return native::swap_bytes(u64::from_le_bytes(bytes));
    #[cfg(not(all(target_arch = "wasm32", target_feature = "simd128")))]
    u64::from_be_bytes(bytes)
}

/// Rounds a value from 0 to 255. Unlike a cast, it vectorises: the sum has the integer in its low bits.
#[inline(always)]
pub(crate) fn nearest_byte(value: f32) -> u8 {
    (value + (3 << 22) as f32).to_bits() as u8
}

/// Bits, read as lanes of the width that ends each method's name. Arithmetic wraps unless it says otherwise.
pub(crate) trait Vector: Copy {
    fn store(self, bytes: &mut [u8]);
    /// Puts block `i` at `bytes[i * stride..]`.
    fn store_blocks(self, bytes: &mut [u8], stride: usize);
    /// Puts the first eight bytes of every block, in order, in `first`, and the other eight in `second`.
    fn store_halves(self, first: &mut [u8], second: &mut [u8]);

    #[inline(always)]
    fn first_block(self) -> [u8; 16] {
        let mut blocks = [[0; 16]; MAX_BYTES / 16];
        self.store(blocks.as_flattened_mut());
        blocks[0]
    }

    /// The bits of `yes` where `self` has ones, and those of `no` elsewhere.
    #[inline(always)]
    fn select(self, yes: Self, no: Self) -> Self {
        yes.and(self).or(no.and_not(self))
    }

    #[inline(always)]
    fn distance_u8(self, other: Self) -> Self {
        self.saturating_sub_u8(other).or(other.saturating_sub_u8(self))
    }

    fn and(self, other: Self) -> Self;
    /// `self & !other`.
    fn and_not(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;

    fn add8(self, other: Self) -> Self;
    fn sub8(self, other: Self) -> Self;
    /// Comparisons give all ones where they hold.
    fn eq8(self, other: Self) -> Self;
    fn min_u8(self, other: Self) -> Self;
    fn max_u8(self, other: Self) -> Self;
    fn saturating_add_u8(self, other: Self) -> Self;
    fn saturating_sub_u8(self, other: Self) -> Self;
    fn saturating_add_i8(self, other: Self) -> Self;
    fn saturating_sub_i8(self, other: Self) -> Self;
    /// Bit `i` is set if byte `i` is not zero.
    fn nonzero_bytes(self) -> u64;
    /// Picks bytes of the block by index; an index of 128 gives zero.
    fn shuffle8(self, indices: Self) -> Self;

    fn add16(self, other: Self) -> Self;
    fn sub16(self, other: Self) -> Self;
    fn mul16(self, other: Self) -> Self;
    /// `(a * b + 2^14) >> 15`. The lanes must not both be `i16::MIN`.
    fn mul_q15(self, other: Self) -> Self;
    /// `a * b >> 16`, likewise.
    fn mul_high(self, other: Self) -> Self;
    fn gt_i16(self, other: Self) -> Self;
    fn shr_u16(self, bits: u32) -> Self;
    fn shr_i16(self, bits: u32) -> Self;
    /// Multiplies signed 16-bit lanes, and adds neighbours into 32-bit lanes.
    fn dot16(self, other: Self) -> Self;

    fn add32(self, other: Self) -> Self;
    fn sub32(self, other: Self) -> Self;
    fn shl32(self, bits: u32) -> Self;
    fn shr_i32(self, bits: u32) -> Self;

    /// Interleaves the low halves of two blocks, and the high halves.
    fn zip8(self, other: Self) -> (Self, Self);
    fn zip16(self, other: Self) -> (Self, Self);
    fn zip32(self, other: Self) -> (Self, Self);
    fn zip64(self, other: Self) -> (Self, Self);
    /// Narrows `self`, then `other`, from i32 to i16, with saturation.
    fn pack32(self, other: Self) -> Self;
    /// Narrows `self`, then `other`, from i16 to u8, with saturation.
    fn pack16(self, other: Self) -> Self;
}

/// Defines a function whose body is compiled once per instruction set, and chosen when called.
///
/// Whatever the body calls with vectors must be `#[inline(always)]`, and no closure may touch one:
/// code that is not inlined is compiled without the instruction set, and runs many times slower.
///
/// Its vectors have up to [`KERNEL_BYTES`]. One that starts with `widest:` also takes AVX-512's 64.
macro_rules! kernel {
    (widest: $($function:tt)*) => { $crate::patch::simd::kernel!(@true $($function)*); };
    (@$widest:literal $(#[$meta:meta])* $vis:vis fn $name:ident $(<$(const $n:ident: $nty:ty),+>)?
     ($s:ident: $simd:ident $(, $arg:ident: $ty:ty)* $(,)?) $(-> $ret:ty)? $body:block) => {
        $(#[$meta])*
        $vis fn $name $(<$(const $n: $nty),+>)? ($($arg: $ty),*) $(-> $ret)? {
            #[inline(always)]
            fn body<$simd: $crate::patch::simd::Simd $($(, const $n: $nty)+)?>($s: $simd $(, $arg: $ty)*) $(-> $ret)? $body
            #[cfg(target_arch = "x86_64")]
            if $widest && let Some(widest) = $crate::patch::simd::avx512() {
                return widest.enable(#[inline(always)] move || body::<_ $($(, $n)+)?>(widest $(, $arg)*));
            }
            match $crate::patch::simd::selected() {
                Some(native) => native.enable(#[inline(always)] move || body::<_ $($(, $n)+)?>(native $(, $arg)*)),
                None => body::<_ $($(, $n)+)?>($crate::patch::simd::Plain $(, $arg)*),
            }
        }
    };
    ($($function:tt)*) => { $crate::patch::simd::kernel!(@false $($function)*); };
}
pub(crate) use kernel;
