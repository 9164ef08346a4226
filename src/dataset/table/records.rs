//! Cuts CSV into cells, and notices a quote that is not closed, which the library does not.

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

use super::lines::{MAX_ROW_BYTES, broken, first_line, is_line_end, too_long};
use crate::Fault;

/// More than a spreadsheet has.
pub(super) const MAX_COLUMNS: usize = 20_000;

pub(super) struct Splitter {
    reader: Reader,
    pub separator: u8,
    /// Whether a space after a separator is part of the separator.
    pub spaced: bool,
    cell: Vec<u8>,
}

pub(super) struct Record {
    pub cells: Vec<Vec<u8>>,
    /// How much of the text it takes.
    pub len: usize,
}

impl Record {
    /// One line, with its quotes as plain text, unless it is too long.
    pub fn unquoted(line: &[u8], separator: u8) -> Option<Self> {
        let cells = line.split(|&byte| byte == separator).take(MAX_COLUMNS + 1).map(<[u8]>::to_vec);
        (line.len() <= MAX_ROW_BYTES).then(|| Self { cells: cells.collect(), len: line.len() })
    }
}

impl Splitter {
    pub fn new(separator: u8) -> Self {
        let reader = ReaderBuilder::new().delimiter(separator).build();
        Self { reader, separator, spaced: false, cell: vec![0; MAX_ROW_BYTES + 2] }
    }

    /// The record that `text` starts with. `text` is no longer than a row's limit and one byte.
    pub fn record(&mut self, text: &[u8], max_cells: usize) -> Result<Record, Fault> {
        self.reader.reset();
        let (mut cells, mut len) = (Vec::new(), 0);
        while cells.len() < max_cells {
            if self.spaced && len > 0 {
                len += text[len..].iter().take_while(|&&byte| byte == b' ').count();
            }
            let (result, read, written) = self.reader.read_field(&text[len..], &mut self.cell);
            let ended = matches!(result, ReadFieldResult::Field { .. }) && read > 0;
            let raw = &text[len..len + read - usize::from(ended)];
            cells.push(checked(raw, &self.cell[..written], ended)?.to_vec());
            len += read;
            if len > MAX_ROW_BYTES {
                return Err(too_long());
            }
            if result != (ReadFieldResult::Field { record_end: false }) {
                return Ok(Record { cells, len });
            }
        }
        Err(broken(format!("the row has more than {max_cells} cells")))
    }

    /// The first whole records of `text`, each with its offset. A broken line is passed over.
    pub fn first_records(&mut self, text: &[u8]) -> Vec<(usize, Record)> {
        let (mut records, mut at) = (Vec::new(), 0);
        for _ in 0..200 {
            at += text[at..].iter().take_while(|byte| is_line_end(byte)).count();
            match self.record(&text[at..], MAX_COLUMNS) {
                _ if at == text.len() => break,
                Ok(record) => {
                    at += record.len;
                    records.push((at - record.len, record));
                }
                Err(_) => at += first_line(&text[at..]).len(),
            }
        }
        records
    }
}

/// The cell that `raw` means. The library made `unquoted` of it, whatever its quotes were.
fn checked<'a>(raw: &'a [u8], unquoted: &'a [u8], ended: bool) -> Result<&'a [u8], Fault> {
    if !raw.starts_with(b"\"") {
        return Ok(unquoted);
    }
    let quoted = raw.trim_ascii_end();
    let inside = &unquoted[..unquoted.len().saturating_sub(raw.len() - quoted.len())];
    let doubled = inside.iter().filter(|&&byte| byte == b'"').count();
    if quoted.ends_with(b"\"") && quoted.len() == inside.len() + doubled + 2 {
        Ok(inside)
    } else if !raw.iter().any(is_line_end) && (ended || raw[1..].contains(&b'"')) {
        // `"Hello", she said` in a file whose writer quotes nothing.
        Ok(raw)
    } else {
        Err(not_closed())
    }
}

pub(super) fn not_closed() -> Fault {
    broken("a quote is opened and not closed")
}
