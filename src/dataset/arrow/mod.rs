//! Arrow's IPC files and streams, as `datasets` saves them.
//!
//! They are not compressed, so listing reads all but the pictures, and notes where each of those
//! lies. A sample is then one read, as a tar's is, and can be shuffled as freely.

mod batch;
mod messages;
mod schema;

use std::fmt::Display;

use polars_arrow_format::ipc::planus::{self, ReadAsRoot};
use polars_arrow_format::ipc::{DictionaryBatchRef, MessageHeaderRef, MessageRef};

use super::annotations::Beside;
use super::host::{Host, Window};
use super::shard::Index;
use super::typed::{self, Cell, Choice, Column, Holds, PEEKED_ROWS};
use super::{Place, Sample, Trouble};
use crate::dataset::columns::Columns;
use crate::{Fault, Kind, Stage, StoredFile};
use batch::{Array, Batch, Dictionaries};
use messages::{Message, Messages, PREFIX_BYTES};
use schema::{Field, Form};

/// The key in a schema's metadata under which `datasets` describes the columns.
pub(super) const FEATURES: &str = "huggingface";
const MAX_HEADER_BYTES: u64 = 64 << 20;
/// The most that all but the pictures of one file may take: as stored, and as samples.
const MAX_LISTED_BYTES: u64 = (2 << 30) - 1;
/// About what a sample takes in a list, beside its fields.
const SAMPLE_BYTES: u64 = 256;
/// Enough for a batch's small columns and the next one's header, and little of its pictures.
const READ_AHEAD_BYTES: u64 = 32 << 10;
/// Enough to tell a picture by.
const PEEKED_BYTES: u64 = 64;

pub(super) async fn index(
    host: &impl Host,
    file: &StoredFile,
    named: Columns<'_>,
) -> Result<Index, Trouble> {
    let mut window = Window::new(host, file).reading_ahead(READ_AHEAD_BYTES);
    let (schema, messages) = Messages::open(&mut window).await?;
    let mut scan = Scan {
        file,
        window,
        fields: &schema.fields,
        dictionaries: Dictionaries::new(),
        choice: None,
        next_row: 0,
        runs: Vec::new(),
        room: Room(MAX_LISTED_BYTES),
    };
    let fault = match scan.run(messages, named).await {
        Ok(()) => None,
        Err(Trouble::Input(fault)) if scan.runs.is_empty() => Some(fault),
        Err(Trouble::Input(fault)) => {
            Some(fault.within(format_args!("from row {} on", scan.next_row)))
        }
        Err(trouble) => return Err(trouble),
    };
    let notes = scan.choice.map(|choice| choice.notes).unwrap_or_default();
    Ok(Index { runs: scan.runs, fault, notes, features: schema.features, ..Index::default() })
}

/// What `datasets` says of the columns, in a message that holds a schema.
pub(super) fn features(message: &[u8]) -> Option<String> {
    match MessageRef::read_as_root(message.get(PREFIX_BYTES as usize..)?).ok()?.header().ok()?? {
        MessageHeaderRef::Schema(schema) => schema::features(schema),
        _ => None,
    }
}

struct Scan<'a, H> {
    file: &'a StoredFile,
    window: Window<'a, H>,
    fields: &'a [Field],
    dictionaries: Dictionaries,
    /// It is made at the first row.
    choice: Option<Choice>,
    next_row: u64,
    runs: Vec<(Sample, u64)>,
    room: Room,
}

impl<H: Host> Scan<'_, H> {
    async fn run(&mut self, mut messages: Messages, named: Columns<'_>) -> Result<(), Trouble> {
        while let Some(message) = messages.next(&mut self.window).await? {
            match message.header()? {
                MessageHeaderRef::DictionaryBatch(header) => self.learn(header, &message).await?,
                MessageHeaderRef::RecordBatch(header) => {
                    let mut batch = Batch::new(header, message.body.clone(), self.fields)?;
                    if self.choice.is_none() && batch.rows > 0 {
                        self.choice = Some(self.choose(&mut batch, named).await?);
                    }
                    self.list(batch).await?;
                }
                _ => return Err(damaged("a message is not a batch").into()),
            }
        }
        Ok(())
    }

    /// Takes in a dictionary, unless its column cannot be a field.
    async fn learn(
        &mut self,
        header: DictionaryBatchRef<'_>,
        message: &Message,
    ) -> Result<(), Fault> {
        let id = header.id()?;
        let is_its = |form| matches!(form, Form::Indices { id: own, .. } if own == id);
        let field = self.fields.iter().find_map(|field| field.find(&is_its));
        let (field, data) =
            field.zip(header.data()?).ok_or_else(|| damaged("a dictionary has no column"))?;
        if !matches!(field.holds(), Holds::Text | Holds::Values) {
            return Ok(());
        }
        let Batch { rows, mut columns } = Batch::new(data, message.body.clone(), &field.children)?;
        columns[0].load(&mut self.window, &mut self.room).await?;
        self.room.take(rows.saturating_mul(SAMPLE_BYTES))?;
        let earlier = self.dictionaries.remove(&id);
        let mut values = if header.is_delta()? { earlier.unwrap_or_default() } else { Vec::new() };
        for row in 0..rows {
            let value = columns[0].value(row, &self.dictionaries, &mut self.room)?;
            let bytes = value.to_string().len();
            values.push((value, bytes));
        }
        self.dictionaries.insert(id, values);
        Ok(())
    }

    async fn choose(
        &mut self,
        batch: &mut Batch<'_>,
        named: Columns<'_>,
    ) -> Result<Choice, Trouble> {
        let column = |(field, array): (&Field, &Array<'_>)| Column {
            name: field.name.clone(),
            holds: field.listed().unwrap_or(field.holds()),
            is_list: field.listed().is_some(),
            bytes: array.bytes(),
        };
        let all = Vec::from_iter(self.fields.iter().zip(&batch.columns).map(column));
        let location = self.file.location();
        let peek = async |number: usize| {
            let (array, mut cells) = (&mut batch.columns[number], Vec::new());
            array.load(&mut self.window, &mut self.room).await?;
            for row in 0..batch.rows.min(PEEKED_ROWS) {
                match array.cell(row, &self.dictionaries, &mut self.room)?.each().first() {
                    Some(Cell::Path(path)) => cells.push(Cell::Path(path.clone())),
                    Some(Cell::Bytes(range)) => {
                        let len = PEEKED_BYTES.min(range.end - range.start);
                        cells.push(Cell::Bytes(self.window.get(range.start, len).await?.to_vec()));
                    }
                    _ => {}
                }
                // Each further picture would be another request.
                if matches!(cells.last(), Some(Cell::Bytes(start)) if crate::patch::is_picture(start))
                {
                    break;
                }
            }
            Ok(cells)
        };
        typed::choose(location, &all, named, peek).await
    }

    /// Adds a batch's rows. If one is damaged all fail, since the others' values may have moved.
    async fn list(&mut self, Batch { rows, mut columns }: Batch<'_>) -> Result<(), Fault> {
        let Self { file, window, dictionaries, room, choice: Some(choice), .. } = self else {
            return Ok(());
        };
        room.take(rows.saturating_mul(SAMPLE_BYTES))?;
        let mut stored = Room(MAX_LISTED_BYTES);
        for (number, array) in columns.iter_mut().enumerate() {
            if number == choice.picture
                || Some(number) == choice.mask
                || choice.fields.contains(&number)
            {
                array.load(window, &mut stored).await?;
            }
        }
        let (first, column) = (self.next_row, &self.fields[choice.picture].name);
        let sample = |row| {
            let picture = columns[choice.picture].cell(row, dictionaries, room)?;
            let fields = choice.fields.iter().map(|&number| &columns[number]);
            let fields = Array::named(fields, row, dictionaries, &mut Room(room.0))?.to_string();
            room.take(fields.len() as u64)?;
            let place = |column: &String, picture, fields| Place::ArrowRow {
                file: file.clone(),
                row: first + row,
                column: column.clone(),
                picture,
                fields,
            };
            let mut sample = Sample::at(place(column, picture, fields));
            if let Some((at, name)) = choice.mask.map(|at| (at, &self.fields[at].name)) {
                let cell = columns[at].cell(row, dictionaries, room)?;
                sample.beside = Some(Beside::mask(name, place(name, cell, String::new())));
            }
            Ok((sample, 1))
        };
        match (0..rows).map(sample).collect::<Result<Vec<_>, Fault>>() {
            Ok(runs) => self.runs.extend(runs),
            Err(fault) if fault.kind == Kind::Damaged => {
                let key = |row| format!("{}[{row}]", self.file.location());
                let failed = |row| (Sample::failed(key(row), fault.clone()), 1);
                self.runs.extend((first..first + rows).map(failed));
            }
            Err(fault) => return Err(fault),
        }
        self.next_row += rows;
        Ok(())
    }
}

/// How many bytes may still be taken.
struct Room(u64);

impl Room {
    fn take(&mut self, bytes: u64) -> Result<(), Fault> {
        self.0 = self.0.checked_sub(bytes).ok_or_else(|| {
            let why = format!(
                "its rows take over {MAX_LISTED_BYTES} bytes without their pictures; save it in \
                 more shards"
            );
            Fault::new(Stage::Limits, why)
        })?;
        Ok(())
    }
}

impl From<planus::Error> for Fault {
    fn from(error: planus::Error) -> Self {
        damaged(error)
    }
}

fn damaged(why: impl Display) -> Fault {
    Fault::new(Stage::Read, format!("the Arrow file is damaged: {why}")).of(Kind::Damaged)
}

fn unsupported(why: &str) -> Fault {
    Fault::new(Stage::Read, why).of(Kind::Unsupported)
}
