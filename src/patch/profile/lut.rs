//! A profile's look-up-table tags, as a sequence of steps on values in 0..1.

use super::curve::{Curve, between, locate, samples, to_word};
use super::icc::fixed;
use super::space::{Matrix, Vector, apply};
use crate::patch::decode::bytes::big;

/// Up to four channels.
pub(super) type Colour = [f64; 4];

pub(super) struct Lut {
    steps: Vec<Step>,
    /// Whether Lab has version 2's encoding, where 0xFF00 is the top.
    pub(super) old_lab: bool,
}

enum Step {
    Curves(Vec<Curve>),
    Matrix(Matrix, Vector),
    Table(Table),
}

/// Samples on an even grid. The first input varies slowest.
pub(super) struct Table {
    pub(super) nodes: Vec<usize>,
    pub(super) outputs: usize,
    pub(super) values: Vec<u16>,
}

impl Lut {
    pub(super) fn parse(data: &[u8], inputs: usize, outputs: usize) -> Option<Self> {
        if data.get(8..10)? != [inputs as u8, outputs as u8] {
            return None;
        }
        let steps = match &data[..4] {
            b"mft1" => fixed_steps(data, inputs, outputs, 1)?,
            b"mft2" => fixed_steps(data, inputs, outputs, 2)?,
            b"mAB " => optional_steps(data, inputs, outputs, true)?,
            b"mBA " => optional_steps(data, inputs, outputs, false)?,
            _ => return None,
        };
        Some(Self { steps, old_lab: data.starts_with(b"mft2") })
    }

    pub(super) fn at(&self, mut colour: Colour) -> Colour {
        for step in &self.steps {
            match step {
                Step::Curves(curves) => {
                    colour.iter_mut().zip(curves).for_each(|(x, curve)| *x = curve.at(*x))
                }
                Step::Matrix(matrix, offset) => {
                    let product = apply(matrix, [colour[0], colour[1], colour[2]]);
                    (0..3).for_each(|i| colour[i] = product[i] + offset[i]);
                }
                Step::Table(table) => {
                    colour = table.at(colour.map(to_word)).map(|word| f64::from(word) / 65535.0)
                }
            }
        }
        colour
    }
}

/// `lut8Type` and `lut16Type`, with samples of `size` bytes.
fn fixed_steps(data: &[u8], inputs: usize, outputs: usize, size: usize) -> Option<Vec<Step>> {
    let (before, after) = if size == 1 {
        (256, 256)
    } else {
        (big(data, 48, 2)? as usize, big(data, 50, 2)? as usize)
    };
    let curves = |data: &[u8], count: usize, len: usize| {
        let all = samples(data, count * len, size).filter(|_| (2..=0x7FFF).contains(&len))?;
        Some(Step::Curves(all.chunks(len).map(|table| Curve::Table(table.to_vec())).collect()))
    };
    let mut steps = Vec::new();
    if inputs == 3 {
        steps.push(Step::Matrix([fixed(data, 12)?, fixed(data, 24)?, fixed(data, 36)?], [0.0; 3]));
    }
    let rest = data.get(44 + 4 * size..)?;
    steps.push(curves(rest, inputs, before)?);
    let rest = &rest[inputs * before * size..];
    let table = Table::parse(rest, &vec![data[10]; inputs], outputs, size)?;
    let last = curves(&rest[table.values.len() * size..], outputs, after)?;
    steps.extend([Step::Table(table), last]);
    Some(steps)
}

/// `lutAToBType` (`forward`) and `lutBToAType`, which is the same steps in reverse.
fn optional_steps(data: &[u8], inputs: usize, outputs: usize, forward: bool) -> Option<Vec<Step>> {
    let curves = |mut rest: &[u8], count: usize| {
        let next = |_| {
            let (curve, len) = Curve::parse(rest)?;
            rest = rest.get(len.next_multiple_of(4)..).unwrap_or_default();
            Some(curve)
        };
        (0..count).map(next).collect::<Option<_>>().map(Step::Curves)
    };
    let mut steps = Vec::new();
    // The header has the offsets of the B curves, the matrix, the M curves, the table and the A curves.
    for element in 0..5 {
        let at = big(data, 12 + 4 * element, 4)? as usize;
        let rest = data.get(at..)?;
        steps.push(match element {
            3 if at == 0 && inputs != outputs => return None,
            _ if at == 0 => continue,
            0 | 2 => curves(rest, 3)?,
            1 => Step::Matrix(
                [fixed(rest, 0)?, fixed(rest, 12)?, fixed(rest, 24)?],
                fixed(rest, 36)?,
            ),
            3 => {
                let size = usize::from(*rest.get(16).filter(|size| matches!(size, 1 | 2))?);
                Step::Table(Table::parse(rest.get(20..)?, &rest[..inputs], outputs, size)?)
            }
            _ => curves(rest, if forward { inputs } else { outputs })?,
        });
    }
    if forward {
        steps.reverse();
    }
    Some(steps)
}

impl Table {
    fn parse(data: &[u8], nodes: &[u8], outputs: usize, size: usize) -> Option<Self> {
        let nodes: Vec<usize> = nodes.iter().map(|&count| count.into()).collect();
        let count = nodes
            .iter()
            .try_fold(outputs, |all, &count| all.checked_mul(count).filter(|_| count >= 2))?;
        Some(Self { nodes, outputs, values: samples(data, count, size)? })
    }

    /// Interpolates over tetrahedra in the last three inputs, and linearly in a first or only one.
    pub(super) fn at(&self, input: [u16; 4]) -> [u16; 4] {
        // Each axis is the way to its next node, and the distance of that node in `values`.
        let (mut axes, mut origin, mut stride) = ([(0, 0); 4], 0, self.outputs);
        for (axis, &nodes) in self.nodes.iter().enumerate().rev() {
            let (cell, rest) = locate(input[axis], nodes);
            origin += cell * stride;
            axes[axis] = (rest, if rest == 0 { 0 } else { stride });
            stride *= nodes;
        }
        let (linear, [mut a, mut b, mut c]) = match axes {
            [x, y, z, _] if self.nodes.len() == 3 => ((0, 0), [x, y, z]),
            [first, rest @ ..] => (first, rest),
        };
        (a, b) = (a.max(b), a.min(b));
        (b, c) = (b.max(c), b.min(c));
        (a, b) = (a.max(b), a.min(b));
        let tetrahedron = |at: usize| {
            let [v0, v1, v2, v3] =
                [0, a.1, a.1 + b.1, a.1 + b.1 + c.1].map(|step| i64::from(self.values[at + step]));
            let sum = (v1 - v0) * i64::from(a.0)
                + (v2 - v1) * i64::from(b.0)
                + (v3 - v2) * i64::from(c.0)
                + 0x8001;
            (v0 + ((sum + (sum >> 16)) >> 16)) as u16
        };
        let mut output = [0; 4];
        for (at, output) in (origin..).zip(&mut output[..self.outputs]) {
            *output = match linear {
                (0, _) => tetrahedron(at),
                (rest, step) => between(tetrahedron(at), tetrahedron(at + step), rest),
            };
        }
        output
    }
}
