//! Systems other than Unix, where usage is not measured.

pub fn prepare() {}

pub fn cpu_time() -> Option<std::time::Duration> {
    None
}
