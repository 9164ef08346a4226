//! A JSON array of objects, as LLaVA's conversations are, read one item at a time.

use super::jsonl::{self, PEEKED_ROWS};
use super::lines::{Lines, MAX_ROW_BYTES, broken, too_long};
use crate::dataset::Fields;
use crate::dataset::host::Host;
use crate::{Fault, Kind, Stage};

/// An array whose opening bracket has been read.
#[derive(Default)]
pub(super) struct Items {
    /// How many have been taken.
    pub count: u64,
    is_closed: bool,
}

/// Finds where an item ends, without asking whether it is sound.
#[derive(Default)]
struct Scanner {
    depth: u64,
    in_text: bool,
    is_escaped: bool,
}

impl Scanner {
    /// Where the comma or bracket after the item is. If it is not in `bytes`, the next may follow.
    fn end(&mut self, bytes: &[u8]) -> Option<usize> {
        bytes.iter().position(|byte| {
            match (byte, self.in_text) {
                _ if self.is_escaped => self.is_escaped = false,
                (b'\\', true) => self.is_escaped = true,
                (b'"', _) => self.in_text = !self.in_text,
                (_, true) => {}
                (b',' | b']', _) if self.depth == 0 => return true,
                (b'{' | b'[', _) => self.depth += 1,
                (b'}' | b']', _) => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            false
        })
    }
}

impl Items {
    /// Goes past the opening bracket, if one comes next.
    pub fn open(lines: &mut Lines<'_, impl Host>) -> Option<Self> {
        let rest = lines.ahead().trim_ascii_start().strip_prefix(b"[")?.len();
        lines.consume(lines.ahead().len() - rest);
        Some(Self::default())
    }

    /// The objects among the items that `text` starts with.
    pub fn first_rows(mut text: &[u8]) -> Vec<Fields> {
        let items = std::iter::from_fn(|| {
            let end = Scanner::default().end(text).unwrap_or(text.len().checked_sub(1)? + 1);
            let item = &text[..end];
            text = text.get(end + 1..).unwrap_or_default();
            Some(jsonl::parse(&String::from_utf8_lossy(item)).ok())
        });
        items.take(PEEKED_ROWS).flatten().collect()
    }

    /// The next item, or why it is no row. The outer fault costs the rest of the file.
    pub async fn next(
        &mut self,
        lines: &mut Lines<'_, impl Host>,
    ) -> Result<Option<Result<Fields, Fault>>, Fault> {
        let (mut scanner, mut is_long) = (Scanner::default(), false);
        while lines.advance().await? {
            let ahead = lines.ahead();
            let end = if self.is_closed { None } else { scanner.end(ahead) };
            if self.is_closed && !ahead.trim_ascii().is_empty() {
                return Err(broken(format!("line {} has more after the array", lines.line)));
            }
            let Some(end) = end else {
                is_long = true;
                lines.consume(ahead.len());
                continue;
            };
            let (item, is_last) = (ahead[..end].trim_ascii().to_vec(), ahead[end] == b']');
            let row = if is_long || end > MAX_ROW_BYTES {
                Some(Err(too_long()))
            } else {
                let not_object = |why| broken(format!("the item is not a JSON object: {why}"));
                (!item.is_empty()).then(|| jsonl::parse(&lines.text(&item)).map_err(not_object))
            };
            lines.consume(end + 1);
            self.is_closed = is_last;
            if row.is_some() {
                self.count += 1;
                return Ok(row);
            }
        }
        if self.is_closed {
            return Ok(None);
        }
        let why = format!("the array is cut short, or has a stray quote, in item {}", self.count);
        Err(Fault::new(Stage::Read, why).of(Kind::CutShort))
    }
}
