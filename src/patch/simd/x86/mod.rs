//! The vector layer on x86-64.
//!
//! `unsafe` is needed only because the intrinsics require their instruction set. A token comes from
//! its `detect` alone, and a vector from its token alone, so holding either proves that the set is
//! there. Memory is reached through checked slices, never through pointers.
#![allow(unsafe_code)]

macro_rules! proven {
    ($intrinsics:expr) => {{
        // SAFETY: used only in methods of the token or the vector of these intrinsics' instruction set.
        unsafe { $intrinsics }
    }};
}

macro_rules! binary {
    ($($visibility:vis $name:ident: $intrinsic:ident;)*) => {$(
        #[inline(always)]
        $visibility fn $name(self, other: Self) -> Self {
            Self(proven!($intrinsic(self.0, other.0)))
        }
    )*};
}

macro_rules! shift {
    ($($name:ident: $intrinsic:ident;)*) => {$(
        #[inline(always)]
        fn $name(self, bits: u32) -> Self {
            Self(proven!($intrinsic(self.0, _mm_cvtsi32_si128(bits as i32))))
        }
    )*};
}

macro_rules! zip {
    ($($name:ident: $low:ident, $high:ident;)*) => {$(
        #[inline(always)]
        fn $name(self, other: Self) -> (Self, Self) {
            proven!((Self($low(self.0, other.0)), Self($high(self.0, other.0))))
        }
    )*};
}

/// Defines the token of an instruction set that has all of `$features`.
macro_rules! token {
    ($name:ident: $($feature:tt),+) => {
        #[derive(Clone, Copy)]
        pub(crate) struct $name(());

        impl $name {
            #[inline]
            pub(crate) fn detect() -> Option<Self> {
                static FOUND: std::sync::LazyLock<bool> =
                    std::sync::LazyLock::new(|| $(is_x86_feature_detected!($feature))&&+);
                FOUND.then_some(Self(()))
            }

            /// Runs `body`, compiled for this instruction set if it is inlined.
            #[inline(always)]
            pub(crate) fn enable<R>(self, body: impl FnOnce() -> R) -> R {
                $(#[target_feature(enable = $feature)])+
                fn run<R>(body: impl FnOnce() -> R) -> R {
                    body()
                }
                // SAFETY: `detect` found each of these features.
                unsafe { run(body) }
            }
        }
    };
}

mod avx2;
mod avx512;

pub(crate) use avx2::Native;
pub(crate) use avx512::{Avx512, Zmm};
