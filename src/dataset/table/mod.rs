//! Tables that name pictures by path, URL or id: CSV, TSV and JSON Lines.

mod csv;
mod ids;
mod jsonl;
mod lines;
mod records;

use super::host::Host;
use super::names::Container;
use super::{Fields, Place, Sample, Trouble};
use crate::{Fault, Kind, Location, Stage, StoredFile};
use csv::Csv;
pub(super) use ids::Ids;
use lines::Lines;

/// A table in Parquet is read whole.
const MAX_PARQUET_BYTES: u64 = 1 << 30;

/// A table that is being read, row by row.
pub(super) struct Table<'a, H> {
    lines: Lines<'a, H>,
    form: Form,
}

enum Form {
    Csv(Box<Csv>),
    /// With the key of the picture.
    JsonLines(String),
    /// Rows that were read at once, likewise.
    Read(std::iter::Enumerate<std::vec::IntoIter<Fields>>, String),
    Empty,
}

pub(super) struct Row {
    /// Its first line or, in Parquet, its number from 1.
    line: u64,
    /// What it has in the picture's column, unless it is broken.
    cell: Result<String, Fault>,
    fields: Fields,
}

impl<'a, H: Host> Table<'a, H> {
    /// Reads as far as the first row. A table from an archive comes with its bytes, `unpacked`.
    pub async fn open(
        host: &'a H,
        file: &'a StoredFile,
        unpacked: Option<&'a [u8]>,
        named: Option<&str>,
    ) -> Result<Self, Trouble> {
        let (location, mut lines) = (file.location(), Lines::new(host, file, unpacked));
        let form = match Container::of(&location.file_name()) {
            Some(Container::Parquet) => {
                if file.size() > MAX_PARQUET_BYTES {
                    let why = format!("the table is over the limit of {MAX_PARQUET_BYTES} bytes");
                    return Err(Fault::new(Stage::Limits, why).into());
                }
                let bytes = match unpacked {
                    Some(bytes) => bytes.into(),
                    None => host.read(file, 0..file.size()).await?,
                };
                let rows = host.table(file, bytes).await?;
                let column = jsonl::column_of(&rows[..rows.len().min(200)], location, named)?;
                Form::Read(rows.into_iter().enumerate(), column)
            }
            _ if !lines.advance().await? => Form::Empty,
            Some(Container::JsonLines) => {
                Form::JsonLines(jsonl::column(lines.ahead(), location, named)?)
            }
            _ => Form::Csv(Csv::open(&mut lines, location, named)?.into()),
        };
        Ok(Self { lines, form })
    }

    /// The next row. One that is broken costs its first line.
    pub async fn next(&mut self) -> Result<Option<Row>, Fault> {
        if let Form::Read(rows, column) = &mut self.form {
            let row = |(at, row)| Row::new(at as u64 + 1, column, jsonl::split(row, column));
            return Ok(rows.next().map(row));
        }
        while self.lines.advance().await? {
            let line = self.lines.line;
            let (row, column) = match &mut self.form {
                Form::Csv(csv) => (csv.row(&mut self.lines), csv.column()),
                Form::JsonLines(column) => (jsonl::row(&mut self.lines, column), column.as_str()),
                Form::Read(..) | Form::Empty => break,
            };
            return Ok(Some(match row {
                Ok(None) => continue,
                Ok(Some(cells)) => Row::new(line, column, cells),
                Err(fault) => {
                    self.lines.skip_line().await?;
                    Row { line, cell: Err(fault), fields: Fields::default() }
                }
            }));
        }
        Ok(None)
    }

    /// What was passed over or guessed so far.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let titles = match &self.form {
            Form::Csv(csv) if csv.titles > 0 => Some(csv.titles),
            _ => None,
        };
        let titles = titles.map(|rows| format!("left out {rows} of its rows, above the header"));
        let legacy =
            self.lines.legacy.map(|found| format!("not UTF-8, so read as {}", found.name()));
        titles.into_iter().chain(legacy)
    }
}

impl Row {
    fn new(line: u64, column: &str, (cell, fields): (String, Fields)) -> Self {
        Self { line, cell: require_cell(column, &cell).map(|()| cell), fields }
    }

    /// Its sample, at the place that `find` gives for its cell. Without one, the sample fails.
    pub async fn sample(
        self,
        table: &Location,
        find: impl AsyncFnOnce(&str) -> Result<Place, Fault>,
    ) -> Sample {
        let Self { line, cell, fields } = self;
        let found = async { find(&cell?).await }.await;
        let failed = |fault| Sample::failed(format_args!("{table}:{line}"), fault);
        Sample { fields, ..found.map_or_else(failed, Sample::at) }
    }
}

fn require_cell(column: &str, cell: &str) -> Result<(), Fault> {
    let why = || Fault::new(Stage::Read, format!("the row has nothing in the column {column}"));
    if cell.trim().is_empty() { Err(why().of(Kind::NotFound)) } else { Ok(()) }
}

/// The file that a cell in `column` of `table` names.
pub(super) async fn named(
    host: &impl Host,
    table: &Location,
    column: &str,
    cell: &str,
) -> Result<Location, Fault> {
    require_cell(column, cell)?;
    at_path(host, table, cell).await
}

/// The file at the path or URL in a cell of `table`.
pub(super) async fn at_path(
    host: &impl Host,
    table: &Location,
    cell: &str,
) -> Result<Location, Fault> {
    let tidy = cell.trim().replace('\\', "/");
    // Spaces and backslashes are far likelier to be a writer's habit than part of a name.
    if tidy != cell
        && let Ok(exact) = table.named_inside(cell)
        && let Some(path) = exact.as_path()
        && host.node(path).await.is_ok()
    {
        return Ok(exact);
    }
    table.named_inside(&tidy)
}
