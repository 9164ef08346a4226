//! The ways in which a file of a known format fails.

use std::fmt::Display;

use crate::{Fault, Kind, Stage};

fn title(format: &str) -> String {
    match format {
        "webp" => "WebP".into(),
        "jxl" => "JPEG XL".into(),
        "jpeg2000" => "JPEG 2000".into(),
        "netpbm" => "Netpbm".into(),
        _ => format.to_ascii_uppercase(),
    }
}

pub(super) fn truncated(format: &str) -> Fault {
    let format = title(format);
    Fault::new(Stage::Decode, format!("truncated {format}: the data ends before the picture does"))
        .of(Kind::CutShort)
}

pub(super) fn damaged(format: &str, why: impl Display) -> Fault {
    Fault::new(Stage::Decode, format!("damaged {}: {why}", title(format)))
}

/// A file that makes a library panic is a damaged file.
#[allow(dead_code, reason = "a build may have no library's formats")]
pub(super) fn gave_up(format: &str) -> Fault {
    damaged(format, "its decoder gave up")
}

pub(super) fn unsupported(format: &str, what: impl Display) -> Fault {
    Fault::new(Stage::Decode, format!("{} with {what} is not supported", title(format)))
        .of(Kind::Unsupported)
}
