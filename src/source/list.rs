//! `@LIST` files, as editors, shells and spreadsheets save them.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::dataset::text;
use crate::{Error, has_image_extension, path_key};

/// Longer than any path, so a line this long is a sign of some other kind of file.
const MAX_LINE_BYTES: usize = 1 << 16;
/// The most bytes in a row that name nothing: blank lines, comments, or the zeros of `/dev/zero`.
const MAX_IDLE_BYTES: usize = 4 << 20;
const BYTE_ORDER_MARK: char = '\u{feff}';
/// DOS tools end a file with it.
const END_MARK: char = '\x1a';

/// A file with one name on each line, or standard input.
///
/// ```no_run
/// let list = patchfeed::List::named_by("@train.txt".as_ref()).expect("it starts with @");
/// for name in list.names(|name| std::path::Path::new(name).exists())? {
///     println!("{}", name?.display());
/// }
/// # Ok::<(), patchfeed::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct List(PathBuf);

impl List {
    /// The list that an argument names: it starts with `@`, and is not itself a file or folder.
    /// `@-` is standard input.
    pub fn named_by(argument: &OsStr) -> Option<Self> {
        let list = PathBuf::from(os_string(argument.as_encoded_bytes().strip_prefix(b"@")?)?);
        (list.is_file() || !Path::new(argument).exists()).then_some(Self(list))
    }

    /// Each name, without the spaces and quotes around it, and without blank lines and comments.
    /// A line is taken exactly as written if `exists` says that it names something.
    pub fn names<F: Fn(&OsStr) -> bool>(
        &self,
        exists: F,
    ) -> Result<impl Iterator<Item = Result<OsString, Error>> + use<F>, Error> {
        let key = path_key(&self.0);
        let fail = move |why| Error::Io(format!("cannot read the list {key}: {why}"));
        let mut text = Some(self.open().map_err(&fail)?);
        Ok(std::iter::from_fn(move || {
            let name = next_name(text.as_mut()?, &exists).inspect_err(|_| text = None);
            name.map_err(&fail).transpose()
        }))
    }

    /// The list with UTF-16 turned to UTF-8, and any other bytes as they are: a path need not be text.
    fn open(&self) -> io::Result<impl BufRead + use<>> {
        let file: Box<dyn Read> = match self.0 == Path::new("-") {
            true => Box::new(io::stdin()),
            false => Box::new(File::open(&self.0)?),
        };
        let mut text =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
        let mut start = Vec::new();
        text.by_ref().take(1024).read_to_end(&mut start)?;
        // Zero bytes end names, so each letter would be one, and `/` would name the whole disk.
        if start.windows(3).any(|three| matches!(three, [0, b'\n' | b'\r' | b'/' | b'.', 0])) {
            return Err(io::Error::other(
                "it has zero bytes between its letters; save it as UTF-8",
            ));
        }
        Ok(BufReader::new(io::Cursor::new(start).chain(text)))
    }
}

impl fmt::Display for List {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@{}", path_key(&self.0))
    }
}

fn next_name(
    text: &mut impl BufRead,
    exists: &impl Fn(&OsStr) -> bool,
) -> io::Result<Option<OsString>> {
    let (mut line, mut idle) = (Vec::new(), 0);
    while next_line(text, &mut line)? {
        if let Some(name) = name_in(&line, exists) {
            return Ok(Some(name));
        }
        idle += line.len() + 1;
        if idle > MAX_IDLE_BYTES {
            let why = format!("{MAX_IDLE_BYTES} bytes in a row name nothing, which is the limit");
            return Err(io::Error::other(why));
        }
    }
    Ok(None)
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

/// The name that a line means: exactly what it says if that exists, or else its tidy form.
fn name_in(line: &[u8], exists: &impl Fn(&OsStr) -> bool) -> Option<OsString> {
    if line.is_empty() {
        return None;
    }
    let noise = |c: char| c.is_whitespace() || c == BYTE_ORDER_MARK || c == END_MARK;
    let text = text::decode(line).0;
    let trimmed = text.trim_matches(noise);
    let unquoted = |quote| trimmed.strip_prefix(quote)?.strip_suffix(quote);
    let tidy = match unquoted('"') {
        Some(inner) => inner.replace("\"\"", "\""),
        None => unquoted('\'').unwrap_or(trimmed).to_owned(),
    };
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

#[cfg(unix)]
fn os_string(bytes: &[u8]) -> Option<OsString> {
    Some(std::os::unix::ffi::OsStringExt::from_vec(bytes.into()))
}

#[cfg(not(unix))]
fn os_string(bytes: &[u8]) -> Option<OsString> {
    str::from_utf8(bytes).ok().map(OsString::from)
}
