//! The fixed colour spaces: D50 XYZ, Lab and sRGB.

use std::array::from_fn;

pub(super) type Vector = [f64; 3];
/// Rows.
pub(super) type Matrix = [Vector; 3];

pub(super) const D50: Vector = [0.9642, 1.0, 0.8249];

pub(super) fn apply(m: &Matrix, v: Vector) -> Vector {
    m.map(|row| row[0] * v[0] + row[1] * v[1] + row[2] * v[2])
}

pub(super) fn transpose(m: &Matrix) -> Matrix {
    from_fn(|i| from_fn(|j| m[j][i]))
}

pub(super) fn multiply(a: &Matrix, b: &Matrix) -> Matrix {
    a.map(|row| apply(&transpose(b), row))
}

fn invert(m: &Matrix) -> Matrix {
    let at = |i: usize, j: usize| m[i % 3][j % 3];
    let cofactor = |i, j| at(i + 1, j + 1) * at(i + 2, j + 2) - at(i + 1, j + 2) * at(i + 2, j + 1);
    let determinant: f64 = (0..3).map(|j| m[0][j] * cofactor(0, j)).sum();
    from_fn(|i| from_fn(|j| cofactor(j, i) / determinant))
}

/// D50 XYZ to linear sRGB: the Rec. 709 primaries, adapted from their white by Bradford's method.
pub(super) fn xyz_to_srgb() -> Matrix {
    const BRADFORD: Matrix =
        [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]];
    let xyz = |(x, y): (f64, f64)| [x / y, 1.0, (1.0 - x - y) / y];
    let (primaries, white) =
        (transpose(&[(0.64, 0.33), (0.30, 0.60), (0.15, 0.06)].map(xyz)), xyz((0.3127, 0.3290)));
    let strength = apply(&invert(&primaries), white);
    let to_xyz = primaries.map(|row| from_fn(|j| row[j] * strength[j]));
    let (from, to) = (apply(&BRADFORD, white), apply(&BRADFORD, D50));
    let cones: Matrix = from_fn(|i| BRADFORD[i].map(|weight| weight * to[i] / from[i]));
    invert(&multiply(&multiply(&invert(&BRADFORD), &cones), &to_xyz))
}

pub(crate) fn encode_srgb(linear: f64) -> f64 {
    if linear < 0.04045 / 12.92 {
        12.92 * linear
    } else {
        1.055 * libm::pow(linear, 1.0 / 2.4) - 0.055
    }
}

pub(super) fn lab_to_xyz([l, a, b]: Vector) -> Vector {
    let y = (l + 16.0) / 116.0;
    let roots = [y + a / 500.0, y, y - b / 200.0];
    let cube =
        |t: f64| if t > 24.0 / 116.0 { t * t * t } else { 108.0 / 841.0 * (t - 16.0 / 116.0) };
    from_fn(|i| D50[i] * cube(roots[i]))
}
