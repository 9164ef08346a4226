//! What a profile means: which of its tags count, where its black is, and one colour in sRGB.

use std::array::from_fn;

use super::curve::Curve;
use super::icc::Icc;
use super::lut::{Colour, Lut};
use super::shaper::Shaper;
use super::space::{
    D50, Matrix, Vector, apply, encode_srgb, lab_to_xyz, multiply, transpose, xyz_to_srgb,
};

const PERCEPTUAL: u8 = 0;
const RELATIVE: u8 = 1;
const ABSOLUTE: u8 = 3;

pub(super) struct Model {
    device: Device,
    lab: bool,
    /// The XYZ that becomes sRGB's black, unless it is too near zero to matter.
    black: Option<Vector>,
    to_srgb: Matrix,
}

enum Device {
    Grey(Curve),
    Matrix(Box<[Curve; 3]>, Matrix),
    Lut(Lut),
}

impl Device {
    fn without_lut(icc: &Icc<'_>) -> Option<Self> {
        let curve = |name| Some(Curve::parse(icc.tag(name)?)?.0);
        match icc.colours {
            1 => curve(b"kTRC").map(Self::Grey),
            3 => Some(Self::Matrix(
                Box::new([curve(b"rTRC")?, curve(b"gTRC")?, curve(b"bTRC")?]),
                transpose(&[icc.xyz(b"rXYZ")?, icc.xyz(b"gXYZ")?, icc.xyz(b"bXYZ")?]),
            )),
            _ => None,
        }
    }
}

impl Model {
    pub(super) fn new(icc: &Icc<'_>) -> Option<Self> {
        let (simple, relative) = (Device::without_lut(icc), icc.tag(b"A2B1"));
        let has_relative = simple.is_some() || relative.is_some();
        let intent = if has_relative { RELATIVE } else { icc.default_intent };
        let device = match relative.or(icc.tag(b"A2B0")) {
            _ if !matches!(intent, PERCEPTUAL | RELATIVE | ABSOLUTE) => return None,
            Some(data) => Device::Lut(Lut::parse(data, icc.colours, 3)?),
            None => simple?,
        };
        let mut model = Self { device, lab: icc.lab, black: None, to_srgb: xyz_to_srgb() };
        // Pillow asks for compensation with the relative intent; Little CMS adds it to the perceptual one.
        let black = match intent {
            PERCEPTUAL if icc.version >= 4 => Some([0.00336, 0.003_473_1, 0.00287]),
            PERCEPTUAL => model.darkest(icc, false),
            RELATIVE if has_relative => model.darkest(icc, icc.is_printer && icc.colours == 4),
            _ => None,
        };
        // Little CMS drops a compensation whose gains and offsets add up to almost nothing.
        let effect = |black: &Vector| {
            (0..3).map(|i| black[i] / (D50[i] - black[i]) * (1.0 + D50[i] / 2.0)).sum::<f64>()
        };
        model.black = black.filter(|black| effect(black) >= 2e-3);
        Some(model)
    }

    /// The neutral as light as the device's darkest colour, or as the darkest that a press's ink limit allows.
    fn darkest(&self, icc: &Icc<'_>, ink_limited: bool) -> Option<Vector> {
        let colour = if ink_limited {
            let to_ink = Lut::parse(icc.tag(b"B2A0")?, 3, 4)?;
            let neutral = if to_ink.old_lab { 32768.0 / 65535.0 } else { 128.0 / 255.0 };
            to_ink.at(if self.lab { [0.0, neutral, neutral, 0.0] } else { [0.0; 4] })
        } else {
            [if icc.colours == 4 { 1.0 } else { 0.0 }; 4]
        };
        let luminance = self.xyz(colour)[1].clamp(0.0, lab_to_xyz([50.0, 0.0, 0.0])[1]);
        Some(D50.map(|white| white * luminance))
    }

    fn xyz(&self, colour: Colour) -> Vector {
        match &self.device {
            Device::Grey(curve) if self.lab => lab_to_xyz([100.0 * curve.at(colour[0]), 0.0, 0.0]),
            Device::Grey(curve) => D50.map(|white| white * curve.at(colour[0])),
            Device::Matrix(curves, matrix) => apply(matrix, from_fn(|i| curves[i].at(colour[i]))),
            Device::Lut(lut) if self.lab => {
                let [l, a, b, _] =
                    lut.at(colour).map(|x| if lut.old_lab { x * 65535.0 / 65280.0 } else { x });
                lab_to_xyz([100.0 * l, 255.0 * a - 128.0, 255.0 * b - 128.0])
            }
            Device::Lut(lut) => {
                let [x, y, z, _] = lut.at(colour);
                [x, y, z].map(|unit| unit * 65535.0 / 32768.0)
            }
        }
    }

    /// Encoded sRGB, not yet clamped to 0..1.
    pub(super) fn srgb(&self, colour: Colour) -> Vector {
        let xyz = self.xyz(colour);
        let xyz = self
            .black
            .map_or(xyz, |black| from_fn(|i| (xyz[i] - black[i]) * D50[i] / (D50[i] - black[i])));
        apply(&self.to_srgb, xyz).map(encode_srgb)
    }

    /// The fixed-point form, if this is a matrix profile whose numbers fit it.
    pub(super) fn shaper(&self) -> Option<Shaper> {
        let (Device::Matrix(curves, matrix), None) = (&self.device, self.black) else {
            return None;
        };
        let fix = |value: f64| libm::floor(16384.0 * value + 0.5) as i32;
        let curves: [[i32; 256]; 3] =
            from_fn(|channel| from_fn(|i| fix(curves[channel].at(i as f64 / 255.0))));
        let matrix = multiply(&self.to_srgb, matrix).map(|row| row.map(fix));
        let top = curves
            .as_flattened()
            .iter()
            .try_fold(1, |top, &x| (0..=32767).contains(&x).then_some(x.max(top)))?;
        let fits = |row: &[i32; 3]| {
            row.iter().map(|&m| i64::from(m).abs() * i64::from(top)).sum::<i64>() < (1 << 31) - 8192
        };
        matrix.iter().all(fits).then(|| Shaper::new(curves, matrix))
    }
}
