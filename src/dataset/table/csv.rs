//! CSV and TSV as spreadsheets save them: with any usual separator, and titles above the header.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::lines::{Lines, broken, first_line, is_line_end};
use super::records::{Record, Splitter, not_closed};
use crate::dataset::Fields;
use crate::dataset::columns::{self, Columns, Evidence};
use crate::dataset::host::Host;
use crate::{Error, Fault, Location};

const SEPARATORS: [u8; 4] = *b",;\t|";

pub(super) struct Csv {
    splitter: Splitter,
    names: Vec<String>,
    /// How many cells the header has up to its last name.
    named_cells: usize,
    picture: usize,
    /// How many rows above the header are not empty.
    pub titles: usize,
}

type Cells = Vec<String>;

impl Csv {
    /// Finds the separator, the header and the picture's column, and goes to the first row.
    pub fn open(
        lines: &mut Lines<'_, impl Host>,
        table: &Location,
        named: Columns<'_>,
    ) -> Result<Self, Error> {
        let is_tsv = table.file_name().to_lowercase().ends_with(".tsv");
        let separator = match *first_line(lines.ahead()) {
            [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator] => {
                lines.consume(5);
                separator
            }
            _ => separator(lines.ahead(), if is_tsv { b'\t' } else { b',' }),
        };
        let mut splitter = Splitter::new(separator);
        let records = splitter.first_records(lines.ahead());
        let mut texts =
            |record: &Record| record.cells.iter().map(|c| lines.text(c).into()).collect();
        let rows = Vec::from_iter(records.iter().map(|(_, record)| texts(record)));

        let header = header(&rows, named.picture);
        let widest = rows.iter().map(Vec::len).max().unwrap_or_default();
        let cells = header.map_or_else(|| vec![String::new(); widest], |at| rows[at].clone());
        let mut later = cells.iter().skip(1).filter(|cell| !cell.is_empty()).peekable();
        splitter.spaced = later.peek().is_some() && later.all(|cell| cell.starts_with(' '));
        let (names, data) = (names(&cells), &rows[header.map_or(0, |at| at + 1)..]);
        let evidence = |(at, name): (usize, _)| {
            let values = data.iter().filter_map(|row| Some(row.get(at)?.trim().trim_matches('"')));
            (name, Evidence::of_text(name, values))
        };
        let seen = Vec::from_iter(names.iter().map(String::as_str).enumerate().map(evidence));
        let picture = columns::choose(table, &seen, named)?;

        lines.consume(header.map_or(0, |at| records[at].0 + records[at].1.len));
        let titles = rows[..header.unwrap_or(0)].iter().filter(|row| filled(row) > 0).count();
        let named_cells =
            cells.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |at| at + 1);
        Ok(Self { splitter, names, named_cells, picture, titles })
    }

    pub fn column(&self) -> &str {
        &self.names[self.picture]
    }

    /// Takes the next row, as its picture's path and its fields; an empty row gives `None`. One that
    /// is broken is left where it is.
    pub fn row(
        &mut self,
        lines: &mut Lines<'_, impl Host>,
    ) -> Result<Option<(String, Fields)>, Fault> {
        let width = self.names.len();
        let Record { cells, len } = self.record(lines.ahead())?;
        let cells: Cells = cells.iter().map(|cell| lines.text(cell).into()).collect();
        if filled(&cells) == 0 {
            lines.consume(len);
            return Ok(None);
        }
        if cells.len() < self.named_cells || filled(cells.get(width..).unwrap_or_default()) > 0 {
            return Err(broken(format!(
                "the header has {width} cells, and the row {}",
                cells.len()
            )));
        }
        lines.consume(len);
        let (mut path, mut fields) = (String::new(), Fields::default());
        for (at, (name, cell)) in self.names.iter().zip(cells).enumerate() {
            if at == self.picture {
                path = cell;
            } else if !cell.is_empty() || *name != unnamed(at) {
                fields.insert(name.clone(), cell.into());
            }
        }
        Ok(Some((path, fields)))
    }

    /// The record that `text` starts with. A writer of TSV may quote nothing, so that a caption
    /// can open with a quote. In no table may a quote take in lines that are rows themselves.
    fn record(&mut self, text: &[u8]) -> Result<Record, Fault> {
        let (width, separator) = (self.names.len(), self.splitter.separator);
        let quoted = self.splitter.record(text, 2 * width + 256);
        let plain = |line| Record::unquoted(line, separator).filter(|it| it.cells.len() == width);
        let is_row = |line| {
            plain(line).is_some_and(|Record { cells, .. }| {
                let picture = String::from_utf8_lossy(&cells[self.picture]);
                let is_path = Evidence::of_value(&picture) > Evidence::None;
                !picture.contains('"') && (is_path || separator == b'\t' && width > 1)
            })
        };
        let first = first_line(text);
        let swallows = |record: &Record| {
            let mut later = text[first.len().min(record.len)..record.len].split(is_line_end);
            record.len > first.len() + 1 && plain(first).is_some() && later.any(is_row)
        };
        let is_whole =
            |record: &Record| !swallows(record) && record.cells.len() >= self.named_cells;
        match quoted {
            Ok(record) if is_whole(&record) => Ok(record),
            other => match (plain(first).filter(|_| separator == b'\t'), other) {
                (Some(record), _) => Ok(record),
                (_, Ok(record)) if swallows(&record) => Err(not_closed()),
                (_, other) => other,
            },
        }
    }
}

/// The separator that gives most rows the same number of cells. With one column it is `usual`.
fn separator(text: &[u8], usual: u8) -> u8 {
    let score = |&separator: &u8| {
        let records = Splitter::new(separator).first_records(text);
        let mut rows_by_width = HashMap::new();
        for (_, record) in records.iter().filter(|(_, record)| record.cells.len() > 1) {
            *rows_by_width.entry(record.cells.len()).or_insert(0) += 1;
        }
        let best = rows_by_width.into_iter().map(|(width, rows)| (rows, width)).max();
        let best = best.filter(|(rows, _)| 2 * rows >= records.len());
        (best.map(|(rows, _)| rows), separator == usual, best)
    };
    SEPARATORS.into_iter().max_by_key(score).unwrap_or(usual)
}

/// Which row is the header: the fullest one above the first picture. A table may have none.
fn header(rows: &[Cells], named: Option<&str>) -> Option<usize> {
    let is_path =
        |cell: &String| Evidence::of_value(cell.trim().trim_matches('"')) > Evidence::None;
    let has_path = |row: &Cells, column: usize| row.get(column).is_some_and(is_path);
    let widest = rows.iter().map(Vec::len).max()?;
    let paths_in = |&column: &usize| rows.iter().filter(|row| has_path(row, column)).count();
    let column = (0..widest).max_by_key(paths_in)?;
    let above = rows.iter().position(|row| has_path(row, column));

    let score = |(at, row): &(usize, &Cells)| {
        let is_named = |name| row.iter().any(|cell| cell.trim().eq_ignore_ascii_case(name));
        let is_usual = row.get(column).is_some_and(|cell| columns::is_usual(cell));
        // Of two as full, the upper may be a title, or the lower a row without its picture.
        let next_to_data =
            Some(at + 1) == above && row.get(column).is_some_and(|cell| !cell.contains('.'));
        (named.is_some_and(is_named), is_usual, filled(row), next_to_data, Reverse(*at))
    };
    let candidates =
        rows[..above.unwrap_or(rows.len())].iter().enumerate().filter(|(_, row)| filled(row) > 0);
    candidates.max_by_key(score).map(|(at, _)| at)
}

/// The header's cells as names. One that is empty or comes twice is told by its number.
fn names(cells: &[String]) -> Vec<String> {
    let mut taken = HashSet::new();
    let name = |(at, cell): (usize, &String)| {
        let cell = cell.trim();
        match cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell) {
            "" => unnamed(at),
            name if taken.insert(name.to_owned()) => name.to_owned(),
            name => format!("{name} {}", at + 1),
        }
    };
    cells.iter().enumerate().map(name).collect()
}

fn unnamed(at: usize) -> String {
    format!("column {}", at + 1)
}

fn filled(cells: &[String]) -> usize {
    cells.iter().filter(|cell| !cell.trim().is_empty()).count()
}
