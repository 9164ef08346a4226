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
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::task::{Context, Poll, Waker};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::cache::{Disk, Inventory, Keeper};
use super::parquet::{Layout, RowGroup};
use super::{Fields, Host, Kept, Node, Whole};
use crate::store::Version;
use crate::{Fault, Location, Stage, StoredFile};

/// A question, with the JSON or the bytes that answer it. Each is one method of [`Host`] or [`Disk`].
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "wasm-datasets"), allow(dead_code))]
pub(crate) enum Ask {
    /// A [`Version`]: `{"len": 10, "tag": null, "modified": null}`.
    Open(Location),
    /// Bytes. The range lies in the file, and is not empty.
    Read(StoredFile, Range<u64>),
    /// Bytes, up to this many, and their version or `null`.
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
    /// Bytes: the packed rows.
    Rows(RowGroup, Range<u64>),
    /// The JSON of each row's fields, as a list of texts.
    Table(StoredFile, Vec<u8>),
    /// A method of [`Disk`] by its name in JavaScript, with its arguments and any bytes.
    Disk(Value, Option<Vec<u8>>),
}

/// Each dataset has a WASM instance of its own, so all of an instance's rules have one cache.
pub(crate) static KEEPER: OnceLock<Keeper> = OnceLock::new();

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

impl Disk for Relay {
    type Claim = PathBuf;

    fn keeper(&self) -> Option<&Keeper> {
        KEEPER.get()
    }

    async fn make_private(&self, folder: &Path) -> Result<(), Fault> {
        self.json(Ask::Disk(json!(["makePrivate", folder]), None)).await
    }

    async fn read_at(&self, file: &Path, range: Range<u64>) -> Vec<u8> {
        let ask = Ask::Disk(json!(["readAt", file, range.start, range.end]), None);
        self.ask(ask).await.unwrap_or_default().1
    }

    async fn write_at(&self, file: &Path, offset: u64, bytes: Vec<u8>) -> Result<(), Fault> {
        self.json(Ask::Disk(json!(["writeAt", file, offset]), Some(bytes))).await
    }

    async fn claim(&self, file: &Path, wait_ms: u64) -> Option<PathBuf> {
        let is_taken = self.json(Ask::Disk(json!(["claim", file, wait_ms]), None)).await;
        is_taken.unwrap_or(true).then(|| file.into())
    }

    async fn release(&self, claim: PathBuf) {
        self.remove(vec![claim]).await;
    }

    async fn inventory(&self, folder: &Path) -> Inventory {
        self.json(Ask::Disk(json!(["inventory", folder]), None)).await.unwrap_or_default()
    }

    async fn remove(&self, files: Vec<PathBuf>) {
        self.ask(Ask::Disk(json!(["remove", files]), None)).await.ok();
    }

    async fn warn(&self, line: String) {
        self.ask(Ask::Disk(json!(["warn", line]), None)).await.ok();
    }
}

impl Host for Relay {
    async fn fetch_version(&self, location: &Location) -> Result<Version, Fault> {
        self.json(Ask::Open(location.clone())).await
    }

    async fn fetch_range(&self, file: &StoredFile, range: Range<u64>) -> Result<Vec<u8>, Fault> {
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

    async fn fetch_whole(&self, location: &Location, max_bytes: u64) -> Result<Whole, Fault> {
        let (version, bytes) = self.ask(Ask::ReadWhole(location.clone(), max_bytes)).await?;
        Ok((bytes, parse(version)?))
    }

    async fn fetch_list(&self, folder: &Location) -> Result<Vec<String>, Fault> {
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

    async fn rows(&self, group: &RowGroup, rows: Range<u64>) -> Result<Vec<u8>, Fault> {
        Ok(self.ask(Ask::Rows(group.clone(), rows)).await?.1)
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
