//! Shows a job's outcomes as they come: the progress bar, the first failures, the closing summary.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use patchfeed::export::{Outcome, Tally};
use patchfeed::{Failure, Job};

use crate::terminal::{Progress, counted, note};

const FAILURES_SHOWN: u64 = 10;

pub struct Watch {
    pub tally: Tally,
    pub progress: Progress,
    /// How many were given to `report`.
    pub failures: u64,
    started: Instant,
}

impl Watch {
    pub fn new(total: u64) -> Self {
        let progress = Progress::new(total);
        Self { tally: Tally::default(), progress, failures: 0, started: Instant::now() }
    }

    /// For `rounds` of a job. A stream's samples and notes are added as it is listed.
    pub fn of(job: &mut Job, rounds: u64) -> Self {
        let watch = Self::new(job.samples().saturating_mul(rounds));
        let (progress, told) = (watch.progress.handle(), Mutex::new(BTreeSet::new()));
        job.watch_parts(move |part| {
            let mut told = told.lock().unwrap_or_else(PoisonError::into_inner);
            let new = part.notes().iter().filter(|it| told.insert(String::clone(it)));
            progress.suspend(|| new.for_each(note));
            progress.lengthen(part.len());
        });
        watch
    }

    pub fn count(&mut self, outcome: &Outcome) {
        self.tally.count(outcome);
        self.progress.advance(1);
    }

    pub fn count_and_report(&mut self, outcome: &Outcome) {
        self.count(outcome);
        if let Err(failure) = outcome {
            self.report(failure);
        }
    }

    /// Shows a failure, if it is one of the first few.
    pub fn report(&mut self, failure: &Failure) {
        self.failures += 1;
        if self.failures <= FAILURES_SHOWN {
            self.progress.suspend(|| note(failure));
        } else if self.failures == FAILURES_SHOWN + 1 {
            self.progress.suspend(|| note("(further failures are counted, not shown)"));
        }
    }

    /// Erases the bar, and says what was done: "12 images loaded, 1 failed, in 0.31 s (39 per s)",
    /// and then `rest`. Returns how many failed.
    pub fn finish(self, rest: &str) -> u64 {
        let Self { tally, progress, started, .. } = self;
        drop(progress);
        tally.notes().for_each(note);
        let (seconds, failed) = (started.elapsed().as_secs_f64(), tally.failed);
        let (loaded, rate) =
            (counted(tally.loaded, "image"), tally.loaded as f64 / seconds.max(1e-9));
        note(format_args!(
            "{loaded} loaded, {failed} failed, in {seconds:.2} s ({rate:.0} per s){rest}"
        ));
        failed
    }
}
