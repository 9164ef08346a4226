//! Undoes PNG's row filters.

/// Fills `out` from a filtered row and the row above. `step` is the bytes in a pixel, at least 1.
/// `None` for a filter that does not exist.
pub(super) fn undo(
    filter: u8,
    step: usize,
    row: &[u8],
    above: &[u8],
    out: &mut [u8],
) -> Option<()> {
    match (filter, step) {
        (0, _) => out.copy_from_slice(row),
        (2, _) => {
            out.iter_mut().zip(row).zip(above).for_each(|((out, x), b)| *out = x.wrapping_add(*b))
        }
        (5.., _) => return None,
        (_, 1) => from_left::<1>(filter, row, above, out),
        (_, 2) => from_left::<2>(filter, row, above, out),
        (_, 3) => from_left::<3>(filter, row, above, out),
        (_, 4) => from_left::<4>(filter, row, above, out),
        (_, 6) => from_left::<6>(filter, row, above, out),
        _ => from_left::<8>(filter, row, above, out),
    }
    Some(())
}

fn from_left<const N: usize>(filter: u8, row: &[u8], above: &[u8], out: &mut [u8]) {
    match filter {
        1 => predict::<N>(row, above, out, |a, _, _| a),
        3 => predict::<N>(row, above, out, |a, b, _| (a + b) >> 1),
        _ => predict::<N>(row, above, out, paeth),
    }
}

fn predict<const N: usize>(
    row: &[u8],
    above: &[u8],
    out: &mut [u8],
    guess: impl Fn(i16, i16, i16) -> i16,
) {
    let (mut a, mut c) = ([0; N], [0; N]);
    for ((out, x), b) in out
        .as_chunks_mut::<N>()
        .0
        .iter_mut()
        .zip(row.as_chunks::<N>().0)
        .zip(above.as_chunks::<N>().0)
    {
        a = std::array::from_fn(|i| {
            x[i].wrapping_add(guess(a[i].into(), b[i].into(), c[i].into()) as u8)
        });
        (*out, c) = (a, *b);
    }
}

fn paeth(a: i16, b: i16, c: i16) -> i16 {
    let (threshold, low, high) = (3 * c - a - b, a.min(b), a.max(b));
    let near = if high <= threshold { low } else { c };
    if threshold <= low { high } else { near }
}
