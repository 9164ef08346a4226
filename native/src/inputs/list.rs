//! `@LIST` files, as editors, shells and spreadsheets save them.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use patchfeed::{Error, has_image_extension, path_key};

use crate::system::os_string;

/// Longer than any path, so a line this long is a sign of some other kind of file.
const MAX_LINE_BYTES: usize = 1 << 16;
const BYTE_ORDER_MARK: char = '\u{feff}';
/// DOS tools end a file with it.
const END_MARK: char = '\x1a';

/// The list that an argument names: it starts with `@`, and is not itself a file or folder.
pub fn named_by(argument: &OsStr) -> Option<PathBuf> {
    let list = PathBuf::from(os_string(argument.as_encoded_bytes().strip_prefix(b"@")?)?);
    (list.is_file() || !Path::new(argument).exists()).then_some(list)
}

/// Calls `each` with every path in the list. The list `-` is standard input.
pub fn read(list: &Path, mut each: impl FnMut(OsString) -> Result<(), Error>) -> Result<(), Error> {
    let fail =
        |why: io::Error| Error::Io(format!("cannot read the list {}: {why}", path_key(list)));
    let mut text = open(list).map_err(fail)?;
    let mut line = Vec::new();
    while next_line(&mut text, &mut line).map_err(fail)? {
        path_in(&line).map_or(Ok(()), &mut each)?;
    }
    Ok(())
}

/// The list with UTF-16 turned to UTF-8, and any other bytes as they are.
fn open(list: &Path) -> io::Result<impl BufRead + use<>> {
    let mut file: Box<dyn Read> =
        if list == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(list)?) };
    let mut start = Vec::new();
    file.by_ref().take(256).read_to_end(&mut start)?;
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(unmarked_utf16(&start)).bom_override(true).utf8_passthru(true).strip_bom(true);
    if start.starts_with(b"\xff\xfe\0\0") || start.starts_with(b"\0\0\xfe\xff") {
        return Err(io::Error::other("it is UTF-32; save it as UTF-8"));
    }
    Ok(BufReader::new(decoder.build(io::Cursor::new(start).chain(file))))
}

/// In UTF-16, each slash, digit and Latin letter has a zero byte, always on the same side.
fn unmarked_utf16(start: &[u8]) -> Option<&'static Encoding> {
    let zeros = |side| start.iter().skip(side).step_by(2).filter(|&&byte| byte == 0).count();
    let mostly = |side| zeros(side) * 5 > start.len() && zeros(side) > 1;
    [(1, UTF_16LE), (0, UTF_16BE)].into_iter().find(|(side, _)| mostly(*side)).map(|found| found.1)
}

/// Reads up to a line feed, a carriage return or, as `find -print0` writes, a zero byte.
fn next_line(text: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<bool> {
    line.clear();
    for byte in text.bytes() {
        match byte? {
            b'\n' | b'\r' | 0 => return Ok(true),
            byte if (1..=8).contains(&byte) || line.len() == MAX_LINE_BYTES => {
                return Err(io::Error::other("it is not a text file with one path on each line"));
            }
            byte => line.push(byte),
        }
    }
    Ok(!line.is_empty())
}

/// The path that a line means: exactly what it says if that exists, or else its tidy form.
fn path_in(line: &[u8]) -> Option<OsString> {
    let text = match str::from_utf8(line) {
        Ok(text) => text.into(),
        Err(_) => WINDOWS_1252.decode_without_bom_handling(line).0,
    };
    let noise = |c: char| c.is_whitespace() || c == BYTE_ORDER_MARK || c == END_MARK;
    let trimmed = text.trim_matches(noise);
    let unquoted = |quote| trimmed.strip_prefix(quote)?.strip_suffix(quote);
    let tidy = match unquoted('"') {
        Some(inner) => inner.replace("\"\"", "\""),
        None => unquoted('\'').unwrap_or(trimmed).to_owned(),
    };
    let exists = |path: &OsStr| Path::new(path).symlink_metadata().is_ok();
    if let Some(exact) = os_string(line).filter(|exact| *exact != *tidy && exists(exact)) {
        return Some(exact);
    }
    // Written on Windows, read elsewhere.
    if tidy.contains('\\') && !exists(tidy.as_ref()) && exists(tidy.replace('\\', "/").as_ref()) {
        return Some(tidy.replace('\\', "/").into());
    }
    let comment = tidy.starts_with("# ") || (tidy.starts_with('#') && !has_image_extension(&tidy));
    let skipped = tidy.is_empty() || (comment && !exists(tidy.as_ref()));
    (!skipped).then(|| tidy.into())
}
