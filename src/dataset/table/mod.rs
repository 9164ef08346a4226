//! Tables that name pictures by path or URL: CSV, TSV and JSON Lines.

mod csv;
mod jsonl;
mod lines;
mod records;

use super::host::Host;
use super::{Place, Sample, Trouble};
use crate::{Fault, Kind, Location, Stage, StoredFile};
use csv::Csv;
use lines::Lines;

/// A table that is being read, row by row.
pub(super) struct Table<'a, H> {
    host: &'a H,
    location: &'a Location,
    lines: Lines<'a, H>,
    form: Form,
}

enum Form {
    Csv(Box<Csv>),
    /// With the key of the picture.
    JsonLines(String),
    Empty,
}

impl<'a, H: Host> Table<'a, H> {
    /// Reads as far as the first row.
    pub async fn open(
        host: &'a H,
        file: &'a StoredFile,
        is_json: bool,
        named: Option<&str>,
    ) -> Result<Self, Trouble> {
        let (location, mut lines) = (file.location(), Lines::new(host, file));
        let form = match lines.advance().await? {
            false => Form::Empty,
            true if is_json => Form::JsonLines(jsonl::column(lines.ahead(), location, named)?),
            true => Form::Csv(Csv::open(&mut lines, location, named)?.into()),
        };
        Ok(Self { host, location, lines, form })
    }

    /// The next row. One that is broken costs its first line, and is a sample that fails.
    pub async fn next(&mut self) -> Result<Option<Sample>, Fault> {
        while self.lines.advance().await? {
            let line = self.lines.line;
            let (row, column) = match &mut self.form {
                Form::Csv(csv) => (csv.row(&mut self.lines), csv.column()),
                Form::JsonLines(column) => (jsonl::row(&mut self.lines, column), column.as_str()),
                Form::Empty => break,
            };
            let failed = |fault| Sample::failed(format_args!("{}:{line}", self.location), fault);
            return Ok(Some(match row {
                Ok(None) => continue,
                Ok(Some((path, fields))) => {
                    match named(self.host, self.location, column, &path).await {
                        Ok(file) => Sample { place: Place::File(file), fields },
                        Err(fault) => Sample { fields, ..failed(fault) },
                    }
                }
                Err(fault) => {
                    self.lines.skip_line().await?;
                    failed(fault)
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

/// The file that a cell in `column` of `table` names.
pub(super) async fn named(
    host: &impl Host,
    table: &Location,
    column: &str,
    cell: &str,
) -> Result<Location, Fault> {
    let tidy = cell.trim().replace('\\', "/");
    if tidy.is_empty() {
        let why = format!("the row has nothing in the column {column}");
        return Err(Fault::new(Stage::Read, why).of(Kind::NotFound));
    }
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
