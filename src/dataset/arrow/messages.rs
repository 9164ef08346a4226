//! Finds the messages of an Arrow file: one after the other in a stream, or else by the footer.

use std::ops::Range;
use std::vec;

use polars_arrow_format::ipc::planus::ReadAsRoot;
use polars_arrow_format::ipc::{FooterRef, MessageHeaderRef, MessageRef};

use super::schema::Schema;
use super::{MAX_HEADER_BYTES, damaged, unsupported};
use crate::dataset::host::{Host, Window};
use crate::{Fault, Kind, Stage};

/// A message starts with this, and then the length of its header.
const MARK: [u8; 4] = [0xff; 4];
pub(super) const PREFIX_BYTES: u64 = 8;
/// The file format starts and ends with this.
const MAGIC: &[u8] = b"ARROW1";

pub(super) enum Messages {
    /// Where the next one starts.
    Stream(u64),
    /// Where each of the others starts.
    Listed(vec::IntoIter<u64>),
}

pub(super) struct Message {
    header: Vec<u8>,
    pub body: Range<u64>,
}

impl Message {
    pub fn header(&self) -> Result<MessageHeaderRef<'_>, Fault> {
        MessageRef::read_as_root(&self.header)?
            .header()?
            .ok_or_else(|| damaged("a message is empty"))
    }
}

impl Messages {
    /// The schema, and what follows it.
    pub async fn open(window: &mut Window<'_, impl Host>) -> Result<(Schema, Self), Fault> {
        match window.get(0, 23).await? {
            [] => return Err(Fault::new(Stage::Read, "the file is empty").of(Kind::CutShort)),
            start if start.starts_with(MAGIC) => return Self::of_footer(window).await,
            start if start.starts_with(&MARK) => {}
            b"version https://git-lfs" => {
                return Err(unsupported(
                    "the file is a Git LFS pointer, not the data; run git lfs pull",
                ));
            }
            _ => return Err(unsupported("the file is not Arrow")),
        }
        let mut messages = Self::Stream(0);
        match messages.next(window).await?.as_ref().map(Message::header).transpose()? {
            Some(MessageHeaderRef::Schema(schema)) => Ok((Schema::new(schema)?, messages)),
            _ => Err(damaged("it has no schema")),
        }
    }

    async fn of_footer(window: &mut Window<'_, impl Host>) -> Result<(Schema, Self), Fault> {
        let end = window.size().saturating_sub(10);
        let len = match window.get(end, 10).await?.split_first_chunk() {
            Some((len, MAGIC)) => header_len(*len)?,
            _ => return Err(cut_short("it has no footer")),
        };
        let start = end.checked_sub(len).ok_or_else(|| damaged("its footer is longer than it"))?;
        let footer = FooterRef::read_as_root(window.get(start, len).await?)?;
        let schema = Schema::new(footer.schema()?.ok_or_else(|| damaged("it has no schema"))?)?;
        let blocks =
            [footer.dictionaries()?, footer.record_batches()?].into_iter().flatten().flatten();
        Ok((schema, Self::Listed(Vec::from_iter(blocks.map(|it| it.offset() as u64)).into_iter())))
    }

    pub async fn next(
        &mut self,
        window: &mut Window<'_, impl Host>,
    ) -> Result<Option<Message>, Fault> {
        let size = window.size();
        let start = match self {
            Self::Stream(next) => Some(*next).filter(|next| *next < size),
            Self::Listed(starts) => starts.next(),
        };
        let Some(start) = start else { return Ok(None) };
        let lost = || cut_short("it ends inside a message");
        let len = match window.get(start, PREFIX_BYTES).await?.as_chunks().0 {
            [MARK, [0, 0, 0, 0]] if start + PREFIX_BYTES == size => return Ok(None),
            [MARK, len] if *len != [0; 4] => header_len(*len)?,
            [_, _] => return Err(damaged(format_args!("no message is at byte {start}"))),
            _ => return Err(lost()),
        };
        let body =
            Some(start + PREFIX_BYTES + len).filter(|body| *body <= size).ok_or_else(lost)?;
        let header = window.get(start + PREFIX_BYTES, len).await?.to_vec();
        let end =
            body.checked_add(MessageRef::read_as_root(&header)?.body_length()?.cast_unsigned());
        let end = end.filter(|end| *end <= size).ok_or_else(lost)?;
        if let Self::Stream(next) = self {
            *next = end;
        }
        Ok(Some(Message { header, body: body..end }))
    }
}

fn header_len(bytes: [u8; 4]) -> Result<u64, Fault> {
    match u32::from_le_bytes(bytes).into() {
        len @ ..=MAX_HEADER_BYTES => Ok(len),
        len => {
            let why =
                format!("a header declares {len} bytes, over the limit of {MAX_HEADER_BYTES}");
            Err(Fault::new(Stage::Limits, why))
        }
    }
}

fn cut_short(what: &str) -> Fault {
    Fault::new(Stage::Read, format!("the file is cut short: {what}")).of(Kind::CutShort)
}
