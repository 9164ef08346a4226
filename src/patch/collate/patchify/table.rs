//! The element that each byte becomes, and the quickest way from many bytes to theirs.

use std::array::from_fn;
use std::cell::RefCell;
use std::rc::Rc;

use crate::patch::collate::levels::{Formula, Shortcut, append};
use crate::patch::simd::kernel;
#[cfg(target_arch = "x86_64")]
use crate::patch::simd::{Avx512, Simd, Vector, avx512};
use crate::{DType, RecipeRules};

pub(super) struct Table {
    formula: Formula,
    dtype: DType,
    /// For each channel, 256 elements.
    elements: [Vec<u8>; 3],
    is_same_for_all: bool,
    /// For each channel, a shortcut that gives every element, if one does. A look-up does not vectorise.
    shortcuts: [Option<Shortcut>; 3],
    /// For each channel, every element's first byte, every element's second, and so on.
    #[cfg(target_arch = "x86_64")]
    slices: [[[u8; 256]; 4]; 3],
}

impl Table {
    /// Each thread keeps the last that it used.
    pub(super) fn of(rules: &RecipeRules) -> Rc<Self> {
        thread_local!(static LAST: RefCell<Option<Rc<Table>>> = const { RefCell::new(None) });
        let (formula, dtype) = (Formula::of(rules), rules.pixel_dtype());
        LAST.with_borrow_mut(|last| {
            last.take_if(|table| table.formula != formula || table.dtype != dtype);
            Rc::clone(last.get_or_insert_with(|| Rc::new(Self::new(formula, dtype))))
        })
    }

    fn new(formula: Formula, dtype: DType) -> Self {
        let (mut elements, mut shortcuts) = (<[Vec<u8>; 3]>::default(), [None; 3]);
        for channel in 0..3 {
            let levels: [f32; 256] = from_fn(|byte| formula.level(channel, byte as u8));
            append(&levels, dtype, &mut elements[channel]);
            let gives_all = |shortcut: &Shortcut| {
                let bits = (0..=255).map(|byte| shortcut.level(byte).to_bits());
                dtype == DType::F32 && bits.eq(levels.map(f32::to_bits))
            };
            shortcuts[channel] = formula.shortcuts(channel).into_iter().find(gives_all);
        }
        Self {
            formula,
            dtype,
            is_same_for_all: elements[0] == elements[1] && elements[0] == elements[2],
            shortcuts,
            #[cfg(target_arch = "x86_64")]
            slices: elements.each_ref().map(|elements| {
                let size = dtype.size();
                from_fn(|slice| from_fn(|byte| elements[byte * size + slice % size]))
            }),
            elements,
        }
    }

    /// Fills `out` with the elements of one channel's `bytes`.
    pub(super) fn look_up(&self, channel: usize, bytes: &[u8], out: &mut [u8]) {
        let size = self.dtype.size();
        #[cfg(target_arch = "x86_64")]
        let (bytes, out) = {
            let run = if size == 2 { by_slices::<2> } else { by_slices::<4> };
            let done = avx512().map_or(0, |s| run(s, &self.slices[channel], bytes, out));
            (&bytes[done..], &mut out[done * size..])
        };
        match self.shortcuts[channel] {
            Some(shortcut) if bytes.len() >= FEW => calculate(shortcut, bytes, out),
            _ if size == 2 => one_by_one::<2, 1>([&self.elements[channel]], bytes, out),
            _ => one_by_one::<4, 1>([&self.elements[channel]], bytes, out),
        }
    }

    /// The same for interleaved pixels.
    pub(super) fn look_up_pixels(&self, bytes: &[u8], out: &mut [u8]) {
        let elements = self.elements.each_ref().map(Vec::as_slice);
        match self.dtype.size() {
            _ if self.is_same_for_all => self.look_up(0, bytes, out),
            2 => one_by_one::<2, 3>(elements, bytes, out),
            _ => one_by_one::<4, 3>(elements, bytes, out),
        }
    }
}

/// With fewer bytes, a vector is no quicker.
const FEW: usize = 16;

/// `N` is the size of an element, and `C` the number of interleaved channels.
fn one_by_one<const N: usize, const C: usize>(elements: [&[u8]; C], bytes: &[u8], out: &mut [u8]) {
    let elements = elements.map(|elements| &elements.as_chunks::<N>().0[..256]);
    let out = out.as_chunks_mut::<N>().0.as_chunks_mut::<C>().0;
    for (out, pixel) in out.iter_mut().zip(bytes.as_chunks::<C>().0) {
        for channel in 0..C {
            out[channel] = elements[channel][usize::from(pixel[channel])];
        }
    }
}

kernel! {
    fn calculate(_s: S, shortcut: Shortcut, bytes: &[u8], out: &mut [u8]) {
        for (out, &byte) in out.as_chunks_mut().0.iter_mut().zip(bytes) {
            *out = shortcut.level(byte).to_le_bytes();
        }
    }
}

/// Looks up each of an element's `N` bytes on its own, and zips them. It gives the number of
/// elements written, which leaves less than a vector.
#[cfg(target_arch = "x86_64")]
fn by_slices<const N: usize>(
    s: Avx512,
    slices: &[[u8; 256]; 4],
    bytes: &[u8],
    out: &mut [u8],
) -> usize {
    const BYTES: usize = Avx512::BYTES;
    // Zips stay inside their block, so each block first takes its part of every vector that results.
    let spread = const {
        let (mut places, mut at, part) = ([0; BYTES], 0, 16 / N);
        while at < BYTES {
            places[at] = (at % 16 / part * (BYTES / N) + at / 16 * part + at % part) as u8;
            at += 1;
        }
        places
    };
    s.enable(
        #[inline(always)]
        || {
            // A copy cannot change while `out` is written, so it stays in registers.
            let (spread, slices) = (s.load(&spread), *slices);
            for (bytes, out) in bytes.chunks_exact(BYTES).zip(out.chunks_exact_mut(N * BYTES)) {
                let bytes = s.load(bytes).permute8(spread);
                let low = bytes.look_up8(&slices[0]).zip8(bytes.look_up8(&slices[1]));
                let mut vectors = [low.0, low.1, low.0, low.1];
                if N == 4 {
                    let high = bytes.look_up8(&slices[2]).zip8(bytes.look_up8(&slices[3]));
                    let (left, right) = (low.0.zip16(high.0), low.1.zip16(high.1));
                    vectors = [left.0, left.1, right.0, right.1];
                }
                for (vector, out) in vectors.into_iter().zip(out.chunks_exact_mut(BYTES)) {
                    vector.store(out);
                }
            }
        },
    );
    bytes.len() / BYTES * BYTES
}
