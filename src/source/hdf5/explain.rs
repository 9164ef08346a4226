//! Turns libhdf5's error stacks into one plain sentence.

use std::io;

use hdf5::{Group, MinorErrorCode as Code};

use super::ffi;
use crate::{Fault, Kind, Stage};

/// The innermost frame, which has the cause; the outer ones say only which call failed.
pub(super) fn cause(error: &hdf5::Error) -> String {
    let stack = error.stack();
    stack
        .as_ref()
        .and_then(|stack| stack.last())
        .map_or_else(|| error.to_string(), |frame| frame.desc().into())
}

pub(super) fn unreadable(error: hdf5::Error) -> Fault {
    Fault::new(Stage::Read, format!("libhdf5 cannot read it: {}{}", cause(&error), too_new()))
        .of(kind(&error))
}

/// Why a file did not open.
pub(super) fn unopened(error: &hdf5::Error) -> Fault {
    let (kind, message) = if error.contains_minor(Code::Truncated) {
        (Kind::CutShort, "the file is cut short; copy or download it again".into())
    } else if error.contains_minor(Code::NotHdf5) {
        (Kind::Unsupported, "not an HDF5 file".into())
    } else if is_being_written(error) {
        (Kind::Unavailable, "another program has it open for writing".into())
    } else {
        (kind(error), format!("libhdf5 cannot open it: {}{}", cause(error), too_new()))
    };
    Fault::new(Stage::Read, message).of(kind)
}

/// Whether the file is locked, as opposed to lying on storage that has no locks.
pub(super) fn is_being_written(error: &hdf5::Error) -> bool {
    system_error(error) == Some(io::ErrorKind::WouldBlock)
}

fn kind(error: &hdf5::Error) -> Kind {
    system_error(error).map_or(Kind::Damaged, Kind::from)
}

/// libhdf5 gives the system's error only as text: "unable to lock file, errno = 11, ...".
fn system_error(error: &hdf5::Error) -> Option<io::ErrorKind> {
    let code = cause(error).split_once("errno = ")?.1.split(',').next()?.parse().ok()?;
    Some(io::Error::from_raw_os_error(code).kind())
}

/// Why `name` led to no object.
pub(super) fn unreached(root: &Group, name: &str, error: hdf5::Error) -> Fault {
    let ends = name.match_indices('/').map(|(at, _)| at).chain([name.len()]);
    for path in ends.map(|end| &name[..end]).filter(|path| !path.is_empty()) {
        let Err(error) = ffi::open_object(root, path) else { continue };
        let message = match root.link_exists(path) {
            false if error.contains_minor(Code::NotFound) => "no such dataset".into(),
            true if error.contains_minor(Code::NLinks) => {
                format!("the link {path} leads to itself")
            }
            true if error.contains_minor(Code::CantOpenFile) => {
                format!("the link {path} leads to another file, which does not open")
            }
            true if error.contains_minor(Code::NotFound)
                && !error.contains_minor(Code::CantProtect) =>
            {
                format!("the link {path} dangles: its target does not exist")
            }
            _ => break,
        };
        return Fault::new(Stage::Read, message).of(Kind::NotFound);
    }
    unreadable(error)
}

/// A hint for old versions of the library, which take the newest formats for damage.
fn too_new() -> String {
    match hdf5::library_version() {
        (2.., ..) => String::new(),
        (major, minor, patch) => format!(
            " (if the file is sound, it may be too new for libhdf5 {major}.{minor}.{patch}; \
             the feature hdf5-static builds a current one)"
        ),
    }
}
