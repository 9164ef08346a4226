//! Turns libhdf5's error stacks into one plain sentence.

use hdf5::{Group, MinorErrorCode as Code};

use super::ffi;
use crate::{Fault, Stage};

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
}

/// Why a file did not open.
pub(super) fn unopened(error: &hdf5::Error) -> String {
    if error.contains_minor(Code::Truncated) {
        "the file is cut short; copy or download it again".into()
    } else if error.contains_minor(Code::NotHdf5) {
        "not an HDF5 file".into()
    } else if is_being_written(error) {
        "another program has it open for writing".into()
    } else {
        format!("libhdf5 cannot open it: {}{}", cause(error), too_new())
    }
}

/// Whether the file is locked, as opposed to lying on storage that has no locks.
pub(super) fn is_being_written(error: &hdf5::Error) -> bool {
    // libhdf5 gives the system's error only as text: "unable to lock file, errno = 11, ...".
    let cause = cause(error);
    let code =
        cause.split_once("errno = ").and_then(|(_, rest)| rest.split(',').next()?.parse().ok());
    code.is_some_and(|code| {
        std::io::Error::from_raw_os_error(code).kind() == std::io::ErrorKind::WouldBlock
    })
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
        return Fault::new(Stage::Read, message);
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
