//! A host that passes each question on to a caller who answers later, as JavaScript must.
//!
//! Start a [`Task`], and [`step`](Task::step) it. Until it is done, carry out what it asks, all at
//! the same time, and step it again after each [`answer`](Task::answer).

use std::collections::HashMap;
use std::ffi::OsString;
use std::future::poll_fn;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::parquet::{Layout, RowGroup};
use super::typed::Cell;
use super::{Fields, Host, Kept, Node};
use crate::store::Version;
use crate::{Fault, Location, Stage, StoredFile};

/// A question, with the JSON or the bytes that answer it. Each is one method of [`Host`].
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "wasm-datasets"), allow(dead_code))]
pub(crate) enum Ask {
    /// A [`Version`]: `{"len": 10, "tag": null, "modified": null}`.
    Open(Location),
    /// Bytes. The range lies in the file, and is not empty.
    Read(StoredFile, Range<u64>),
    /// Bytes, up to this many.
    ReadWhole(Location, u64),
    /// `["a/b.jpg"]`.
    List(Location),
    /// `"file"`, `"folder"` or `"special"`.
    Node(PathBuf),
    /// `[["b.jpg", "file"], ["c", "link"]]`.
    Entries(PathBuf),
    /// `"/a/b"`.
    Resolve(PathBuf),
    /// Their offset in the scratch storage.
    Keep(Vec<u8>),
    /// The bytes at these offsets.
    Kept(Range<u64>),
    /// A [`Layout`].
    Layout(StoredFile),
    /// Bytes: each row as a [`PackedRow`], one after the other.
    Rows(RowGroup, Range<u64>),
    /// The JSON of each row's fields, as a list of texts.
    Table(StoredFile, Vec<u8>),
}

/// A picture and the JSON of its fields, to go through postcard.
pub(crate) type PackedRow<'a> = (Cell<&'a serde_bytes::Bytes>, &'a str);

/// JSON, bytes or both.
pub(crate) type Answer = Result<(Value, Vec<u8>), Fault>;

/// A rule under way.
pub(crate) struct Task<T> {
    rule: Pin<Box<dyn Future<Output = T>>>,
    relay: Relay,
}

pub(crate) enum Step<T> {
    /// The new questions, by number. There are none if it still waits for earlier ones.
    Asks(Vec<(u32, Ask)>),
    Done(T),
}

impl<T> Task<T> {
    pub fn new<F: Future<Output = T> + 'static>(rule: impl FnOnce(Relay) -> F) -> Self {
        let relay = Relay::default();
        Self { rule: Box::pin(rule(relay.clone())), relay }
    }

    /// Goes on as far as the answers allow. It must not be called again once it is done.
    pub fn step(&mut self) -> Step<T> {
        match self.rule.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(result) => Step::Done(result),
            Poll::Pending => Step::Asks(std::mem::take(&mut self.relay.mail().asks)),
        }
    }

    pub fn answer(&mut self, number: u32, answer: Answer) {
        self.relay.mail().answers.insert(number, answer);
    }
}

#[derive(Clone, Default)]
pub(crate) struct Relay(Arc<Mutex<Mail>>);

#[derive(Default)]
struct Mail {
    asked: u32,
    asks: Vec<(u32, Ask)>,
    answers: HashMap<u32, Answer>,
}

impl Relay {
    fn mail(&self) -> MutexGuard<'_, Mail> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn ask(&self, ask: Ask) -> Answer {
        let number = {
            let mut mail = self.mail();
            let number = mail.asked.wrapping_add(1);
            mail.asked = number;
            mail.asks.push((number, ask));
            number
        };
        poll_fn(|_| self.mail().answers.remove(&number).map_or(Poll::Pending, Poll::Ready)).await
    }

    async fn json<T: DeserializeOwned>(&self, ask: Ask) -> Result<T, Fault> {
        parse(self.ask(ask).await?.0)
    }
}

fn parse<T: DeserializeOwned>(json: Value) -> Result<T, Fault> {
    serde_json::from_value(json).map_err(misanswered)
}

fn misanswered(why: impl std::fmt::Display) -> Fault {
    Fault::new(Stage::Read, format!("the host's answer is not what was asked for: {why}"))
}

impl Host for Relay {
    async fn open(&self, location: &Location) -> Result<StoredFile, Fault> {
        let version: Version = self.json(Ask::Open(location.clone())).await?;
        Ok(StoredFile::new(location.clone(), version))
    }

    async fn read(&self, file: &StoredFile, range: Range<u64>) -> Result<Vec<u8>, Fault> {
        file.check(&range)?;
        let wanted = range.end - range.start;
        let (_, bytes) = match wanted {
            0 => Default::default(),
            _ => self.ask(Ask::Read(file.clone(), range)).await?,
        };
        match bytes.len() as u64 {
            found if found == wanted => Ok(bytes),
            found => Err(misanswered(format_args!("{found} bytes, not {wanted}"))),
        }
    }

    async fn read_whole(&self, location: &Location, max_bytes: u64) -> Result<Vec<u8>, Fault> {
        Ok(self.ask(Ask::ReadWhole(location.clone(), max_bytes)).await?.1)
    }

    async fn list(&self, folder: &Location) -> Result<Vec<String>, Fault> {
        let mut files: Vec<String> = self.json(Ask::List(folder.clone())).await?;
        files.sort_unstable();
        Ok(files)
    }

    async fn node(&self, path: &Path) -> Result<Node, Fault> {
        self.json(Ask::Node(path.into())).await
    }

    async fn entries(&self, folder: &Path) -> Result<Vec<(OsString, Node)>, Fault> {
        let entries: Vec<(String, Node)> = self.json(Ask::Entries(folder.into())).await?;
        Ok(entries.into_iter().map(|(name, node)| (name.into(), node)).collect())
    }

    async fn resolve(&self, path: &Path) -> Result<PathBuf, Fault> {
        self.json(Ask::Resolve(path.into())).await
    }

    async fn keep(&self, bytes: Vec<u8>) -> Result<Kept, Fault> {
        Ok(Kept { offset: self.json(Ask::Keep(bytes)).await?, file: None })
    }

    async fn kept(&self, kept: &Kept, range: Range<u64>) -> Result<Vec<u8>, Fault> {
        Ok(self.ask(Ask::Kept(kept.offset + range.start..kept.offset + range.end)).await?.1)
    }

    async fn layout(&self, file: &StoredFile) -> Result<Layout, Fault> {
        self.json(Ask::Layout(file.clone())).await
    }

    async fn rows(&self, group: &RowGroup, rows: Range<u64>) -> Result<Vec<(Cell, String)>, Fault> {
        let bytes = self.ask(Ask::Rows(group.clone(), rows.clone())).await?.1;
        let mut packed = postcard::Deserializer::from_bytes(&bytes);
        let row = |_| {
            let (cell, json): PackedRow<'_> =
                serde::Deserialize::deserialize(&mut packed).map_err(misanswered)?;
            Ok((cell.map(|bytes| bytes.to_vec()), json.into()))
        };
        rows.map(row).collect()
    }

    async fn table(&self, file: &StoredFile, bytes: Vec<u8>) -> Result<Vec<Fields>, Fault> {
        let rows: Vec<String> = self.json(Ask::Table(file.clone(), bytes)).await?;
        rows.iter().map(|json| Fields::parse(json)).collect()
    }

    async fn together<T: Send>(
        &self,
        count: usize,
        work: impl AsyncFn(usize) -> T + Sync,
    ) -> Vec<T> {
        let mut jobs = Vec::from_iter((0..count).map(|at| (Box::pin(work(at)), None)));
        poll_fn(|context| {
            for (job, result) in jobs.iter_mut().filter(|(_, result)| result.is_none()) {
                if let Poll::Ready(done) = job.as_mut().poll(context) {
                    *result = Some(done);
                }
            }
            match jobs.iter().all(|(_, result)| result.is_some()) {
                true => {
                    Poll::Ready(jobs.iter_mut().filter_map(|(_, result)| result.take()).collect())
                }
                false => Poll::Pending,
            }
        })
        .await
    }
}
