//! A table's bytes, a row's worth at a time, so that memory does not grow with the file.

use std::borrow::Cow;

use encoding_rs::{Decoder, Encoding, UTF_8};

use crate::dataset::host::Host;
use crate::dataset::text;
use crate::{Fault, Kind, Stage, StoredFile};

/// The longest row.
pub(super) const MAX_ROW_BYTES: usize = 4 << 20;
/// How much is looked at to tell an encoding.
const PEEKED_BYTES: usize = 64 << 10;

/// The file with UTF-16 turned to UTF-8. In any other encoding, separators are the bytes of ASCII.
pub(super) struct Lines<'a, H> {
    host: &'a H,
    file: &'a StoredFile,
    /// The file's bytes, if they are not the host's to read.
    unpacked: Option<&'a [u8]>,
    fetched: u64,
    utf16: Option<Decoder>,
    buffer: Vec<u8>,
    at: usize,
    /// The number of the line that [`ahead`](Self::ahead) starts in.
    pub line: u64,
    /// The encoding of the rows that are not UTF-8, once there was one.
    pub legacy: Option<&'static Encoding>,
}

impl<'a, H: Host> Lines<'a, H> {
    pub fn new(host: &'a H, file: &'a StoredFile, unpacked: Option<&'a [u8]>) -> Self {
        let (utf16, buffer, legacy) = Default::default();
        Self { host, file, unpacked, fetched: 0, utf16, buffer, at: 0, line: 1, legacy }
    }

    /// Goes to the next line that is not empty, and tells whether there is one.
    pub async fn advance(&mut self) -> Result<bool, Fault> {
        loop {
            self.fill().await?;
            match self
                .ahead()
                .iter()
                .take_while(|byte| is_line_end(byte) || **byte == END_MARK)
                .count()
            {
                0 => return Ok(!self.ahead().is_empty()),
                blank => self.consume(blank),
            }
        }
    }

    /// What comes next: all that is left, or one byte more than the longest row.
    pub fn ahead(&self) -> &[u8] {
        &self.buffer[self.at..self.buffer.len().min(self.at + MAX_ROW_BYTES + 1)]
    }

    pub fn consume(&mut self, len: usize) {
        let is_break = |at: &usize| match self.buffer[*at] {
            b'\r' => self.buffer.get(at + 1) != Some(&b'\n'),
            byte => byte == b'\n',
        };
        self.line += (self.at..self.at + len).filter(is_break).count() as u64;
        self.at += len;
    }

    /// Goes to the end of this line, however long it is.
    pub async fn skip_line(&mut self) -> Result<(), Fault> {
        while self.ahead().first().is_some_and(|byte| !is_line_end(byte)) {
            self.consume(first_line(self.ahead()).len());
            self.fill().await?;
        }
        Ok(())
    }

    /// Some of what is ahead, as text.
    pub fn text<'b>(&mut self, bytes: &'b [u8]) -> Cow<'b, str> {
        str::from_utf8(bytes).map(Cow::from).unwrap_or_else(|_| {
            let ahead = self.ahead();
            let detect =
                || text::detect(&[bytes, b"\n", &ahead[..ahead.len().min(PEEKED_BYTES)]].concat());
            let encoding = self.legacy.unwrap_or_else(detect);
            self.legacy.insert(encoding).decode_without_bom_handling(bytes).0
        })
    }

    async fn fill(&mut self) -> Result<(), Fault> {
        while self.ahead().len() <= MAX_ROW_BYTES && self.fetched < self.file.size() {
            let range = self.fetched..(self.fetched + MAX_ROW_BYTES as u64).min(self.file.size());
            let piece = match self.unpacked {
                Some(all) => all[range.start as usize..range.end as usize].to_vec(),
                None => self.host.read(self.file, range.clone()).await?,
            };
            let piece = if range.start == 0 { self.begin(&piece)? } else { &piece };
            self.buffer.drain(..std::mem::take(&mut self.at));
            self.fetched = range.end;
            let Some(decoder) = &mut self.utf16 else {
                self.buffer.extend_from_slice(piece);
                continue;
            };
            let room = decoder.max_utf8_buffer_length(piece.len()).expect("a piece is small");
            let mut text = String::with_capacity(room);
            let _ = decoder.decode_to_string(piece, &mut text, range.end == self.file.size());
            self.buffer.extend_from_slice(text.as_bytes());
        }
        Ok(())
    }

    /// Settles the encoding from the file's first piece, and gives that without its byte order mark.
    fn begin<'b>(&mut self, piece: &'b [u8]) -> Result<&'b [u8], Fault> {
        let start = &piece[..piece.len().min(1024)];
        let why = match Encoding::for_bom(start) {
            _ if start.starts_with(b"version https://git-lfs") => {
                "the file is a Git LFS pointer, not the table; run git lfs pull"
            }
            _ if first_line(UTF_8.decode(start).0.as_bytes()).contains(&0) => {
                "the file is not text in UTF-8; save it so, as CSV or JSON Lines"
            }
            Some((encoding, mark)) => {
                self.utf16 =
                    (encoding != UTF_8).then(|| encoding.new_decoder_without_bom_handling());
                return Ok(&piece[mark..]);
            }
            None => return Ok(piece),
        };
        Err(Fault::new(Stage::Read, why).of(Kind::Unsupported))
    }
}

/// DOS tools end a file with it.
const END_MARK: u8 = 0x1a;

pub(super) fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

pub(super) fn first_line(text: &[u8]) -> &[u8] {
    text.split(is_line_end).next().unwrap_or_default()
}

pub(super) fn too_long() -> Fault {
    Fault::new(Stage::Limits, format!("the row is over the limit of {MAX_ROW_BYTES} bytes"))
}

pub(super) fn broken(why: impl std::fmt::Display) -> Fault {
    Fault::new(Stage::Read, why).of(Kind::Damaged)
}
