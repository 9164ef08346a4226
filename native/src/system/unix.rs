//! The Unix calls. `unsafe` is needed because the standard library wraps none of them.
#![allow(unsafe_code)]

use std::time::Duration;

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
