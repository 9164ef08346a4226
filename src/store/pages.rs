//! A remote folder's list, gathered page by page. No I/O.

use super::reply::bad_page;
use crate::{Fault, Stage};

/// The most files that a remote folder may have.
const MAX_LISTED_FILES: usize = 20_000_000;
/// Pages hold a thousand files, or fewer.
const MAX_PAGES: usize = 100_000;
pub(crate) const MAX_PAGE_BYTES: u64 = 64 << 20;

/// Part of a folder's list of files.
#[derive(Default)]
pub(crate) struct Page {
    pub paths: Vec<String>,
    /// What asks for the page after it.
    pub next: Option<String>,
}

/// The pages so far.
#[derive(Default)]
pub(crate) struct Pages {
    paths: Vec<String>,
    count: usize,
    /// What asks for the next page, unless that is the first.
    pub next: Option<String>,
}

impl Pages {
    /// Takes the next page. After the last, it gives all the paths, in byte order.
    pub fn add(&mut self, page: Page) -> Result<Option<Vec<String>>, Fault> {
        self.paths.extend(page.paths);
        self.count += 1;
        if page.next.is_none() {
            self.paths.sort_unstable();
            return Ok(Some(std::mem::take(&mut self.paths)));
        } else if page.next == self.next {
            return Err(bad_page("a page names itself as the next"));
        } else if self.paths.len() > MAX_LISTED_FILES || self.count == MAX_PAGES {
            let why = format!("the list has over {MAX_LISTED_FILES} files or {MAX_PAGES} pages");
            return Err(Fault::new(Stage::Limits, why));
        }
        self.next = page.next;
        Ok(None)
    }
}
