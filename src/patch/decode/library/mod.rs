//! The formats that libraries decode, each behind a feature. They hold the whole picture.

#[cfg(feature = "avif")]
mod avif;
#[cfg(feature = "jpeg2000")]
mod jpeg2000;
#[cfg(feature = "jxl")]
mod jxl;
#[cfg(feature = "image")]
mod small;
#[cfg(any(feature = "avif", feature = "jpeg2000", feature = "jxl", feature = "image"))]
mod whole;

use super::decoder::Decoder;
use super::format::Format;
use super::options::Options;
use crate::{Fault, Kind, Stage};

#[allow(unused_variables, reason = "a build may have none of these formats")]
pub(super) fn open<'a>(
    format: Format,
    file: &'a [u8],
    options: &Options,
) -> Result<Box<dyn Decoder + 'a>, Fault> {
    match format {
        #[cfg(feature = "avif")]
        Format::Avif => whole::guard("avif", || avif::open(file, options)),
        #[cfg(feature = "jpeg2000")]
        Format::Jpeg2000 => whole::guard("jpeg2000", || jpeg2000::open(file, options)),
        #[cfg(feature = "jxl")]
        Format::JpegXl => whole::guard("jxl", || jxl::open(file, options)),
        #[cfg(feature = "image")]
        Format::Netpbm => small::netpbm(file, options),
        #[cfg(feature = "image")]
        Format::Qoi => small::qoi(file, options),
        #[cfg(feature = "image")]
        Format::Ico => small::ico(file, options),
        #[cfg(feature = "image")]
        Format::Tga => small::tga(file, options),
        _ => {
            let (name, feature) = format.left_out().expect("a format that is built has an arm");
            let why = format!(
                "the file is {name}, which this build leaves out; build with the Cargo feature `{feature}`"
            );
            Err(Fault::new(Stage::Decode, why).of(Kind::Unsupported))
        }
    }
}
