//! Systems other than Unix: files always have names, and usage is not measured.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::Path;
use std::time::Duration;

pub fn prepare() {}

pub fn create_unnamed(_folder: &Path) -> Option<File> {
    None
}

pub fn link_unnamed(_file: &File, _path: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn cpu_time() -> Option<Duration> {
    None
}

pub fn os_string(bytes: &[u8]) -> Option<OsString> {
    str::from_utf8(bytes).ok().map(OsString::from)
}
