//! The Unix calls. `unsafe` is needed because the standard library wraps none of them.
#![allow(unsafe_code)]

use std::ffi::{CString, OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

#[cfg(target_os = "linux")]
const UNNAMED: Option<i32> = Some(libc::O_TMPFILE);
#[cfg(not(target_os = "linux"))]
const UNNAMED: Option<i32> = None;

/// Sets the process up. Call it before any thread starts.
pub fn prepare() {
    // Past a file size limit, a write then fails with an error instead of killing the process.
    // SAFETY: ignoring a signal installs no handler.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
    keep_freed_memory();
}

/// glibc hands each freed picture back to the kernel, so the next one starts with page faults.
/// These are the highest values that it would reach by itself.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn keep_freed_memory() {
    for (option, bytes) in [(libc::M_MMAP_THRESHOLD, 32 << 20), (libc::M_TRIM_THRESHOLD, 64 << 20)]
    {
        // SAFETY: it takes only integers, and no other thread is allocating yet.
        unsafe { libc::mallopt(option, bytes) };
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn keep_freed_memory() {}

/// A file in `folder` that vanishes unless it is linked, where the file system has such files.
pub fn create_unnamed(folder: &Path) -> Option<File> {
    let file = File::options().read(true).write(true).custom_flags(UNNAMED?).open(folder).ok()?;
    Path::new(&handle(&file)).exists().then_some(file)
}

/// Gives a file from `create_unnamed` its first name.
pub fn link_unnamed(file: &File, path: &Path) -> io::Result<()> {
    let (from, to) = (CString::new(handle(file))?, CString::new(path.as_os_str().as_bytes())?);
    let (here, follow) = (libc::AT_FDCWD, libc::AT_SYMLINK_FOLLOW);
    // SAFETY: both pointers are to C strings that outlive the call.
    match unsafe { libc::linkat(here, from.as_ptr(), here, to.as_ptr(), follow) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

fn handle(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

/// The CPU time of this process, and of the children that it has waited for.
pub fn cpu_time() -> Option<Duration> {
    let of = |who| {
        // SAFETY: `rusage` holds only integers, so zeros are a valid value.
        let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
        // SAFETY: the pointer is to a whole `rusage`.
        let status = unsafe { libc::getrusage(who, &mut usage) };
        let time = |t: libc::timeval| Duration::new(t.tv_sec as u64, t.tv_usec as u32 * 1000);
        (status == 0).then(|| time(usage.ru_utime) + time(usage.ru_stime))
    };
    Some(of(libc::RUSAGE_SELF)? + of(libc::RUSAGE_CHILDREN)?)
}

/// The path that these bytes spell.
pub fn os_string(bytes: &[u8]) -> Option<OsString> {
    Some(OsStr::from_bytes(bytes).to_owned())
}
