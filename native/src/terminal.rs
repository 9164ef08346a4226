//! What the user sees: results on standard output; progress and notes on standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use indicatif::{ProgressBar, ProgressStyle};
use patchfeed::Error;

/// `text` with its control characters spelled out, so that a file name cannot drive the terminal.
fn printable<E: Display>(text: impl Display, spell: impl Fn(char) -> E) -> String {
    let mut shown = String::new();
    for c in text.to_string().chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() || reorders {
            shown += &spell(c).to_string();
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Writes one line of results to standard output, and tells whether anybody still reads them.
/// A reader such as `head` leaves once it has enough, which is no error.
pub fn print(line: impl Display) -> Result<bool, Error> {
    match writeln!(io::stdout(), "{}", printable(line, char::escape_default)) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(Error::Io(format!("cannot write to standard output: {error}"))),
    }
}

/// As [`print`], with the escapes that JSON has.
pub fn print_json(line: &serde_json::Value) -> Result<bool, Error> {
    print(printable(line, |c| format!("\\u{:04x}", u32::from(c))))
}

/// Writes one line to standard error. If that is closed, there is nobody left to tell.
pub fn note(line: impl Display) {
    let _ =
        io::stderr().write_all(format!("{}\n", printable(line, char::escape_default)).as_bytes());
}

/// A count with its noun: "1 image", "2 images".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A progress bar, drawn only on a terminal, and erased when dropped.
pub struct Progress(Option<ProgressBar>);

impl Progress {
    /// A bar that is full after `total` steps.
    pub fn new(total: u64) -> Self {
        Self(io::stderr().is_terminal().then(|| {
            let template = "{wide_bar} {human_pos}/{human_len}  {eta} left";
            let style = ProgressStyle::with_template(template).expect("the template is valid");
            let bar = ProgressBar::new(total).with_style(style);
            bar.tick();
            bar
        }))
    }

    /// The same bar, for another thread.
    pub fn handle(&self) -> Self {
        Self(self.0.clone())
    }

    /// Starts again from nothing, towards `total`.
    pub fn restart(&mut self, total: u64) {
        if let Some(bar) = &self.0 {
            bar.set_length(total);
            bar.reset();
        }
    }

    /// Moves the end `steps` further.
    pub fn lengthen(&self, steps: u64) {
        if let Some(bar) = &self.0 {
            bar.inc_length(steps);
        }
    }

    /// Counts steps.
    pub fn advance(&self, steps: u64) {
        if let Some(bar) = &self.0 {
            bar.inc(steps);
        }
    }

    /// Runs `write` with the bar out of its way.
    pub fn suspend<T>(&self, write: impl FnOnce() -> T) -> T {
        match &self.0 {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(bar) = &self.0 {
            bar.finish_and_clear();
        }
    }
}
