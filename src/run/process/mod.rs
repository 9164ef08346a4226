//! Child processes as workers, so that a crash or a hang costs one item. They start only on Unix.
//!
//! Each worker thread owns one child. Orders go down a socket, which is the child's standard
//! input; items come back through shared memory.

#[cfg(not(unix))]
mod absent;
#[cfg(unix)]
mod channel;
#[cfg(unix)]
mod child;
#[cfg(unix)]
mod region;
#[cfg(unix)]
mod serve;

use std::fmt;
use std::marker::PhantomData;
use std::process::Command;
use std::sync::Arc;

#[cfg(not(unix))]
use absent::{Child, Program};
#[cfg(not(unix))]
pub use absent::{serve, serve_stream};
#[cfg(unix)]
use child::{Child, Program};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
#[cfg(unix)]
pub use serve::{serve, serve_stream};

use crate::{Draw, Fault, Load, Stage, Stream, WorkerInfo};

/// What a parent asks of its child. Each has one reply, a `Result<_, Fault>`, but for `Stop`.
#[derive(Serialize, Deserialize)]
enum Ask<K> {
    Start(Role, WorkerInfo),
    Stop,
    Load(K, Draw),
    Decode(K, #[serde(with = "serde_bytes")] Vec<u8>, Draw),
    Begin(u64),
    Next,
    Skip(u64),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Role {
    Source,
    Stream,
}

/// A source that runs in child processes, one per worker. Their program calls [`serve`].
///
/// Keys and items cross as postcard, so their serde form must not depend on a self-describing
/// format: no `untagged`, `flatten` or `skip_serializing_if`.
pub struct ProcessSource<K, I> {
    program: Arc<Program>,
    name: Box<dyn Fn(&K) -> String + Send + Sync>,
    reader: Option<Arc<dyn Reader<K>>>,
    item: PhantomData<fn() -> I>,
}

/// The part of a source that the parent runs.
trait Reader<K>: Send + Sync {
    fn wants(&self, key: &K) -> bool;
    fn fetch(&self, key: &K) -> Result<Vec<u8>, Fault>;
    fn fetch_ahead(&self, key: &K);
}

impl<L: Load> Reader<L::Key> for L {
    fn wants(&self, key: &L::Key) -> bool {
        self.reads(key)
    }

    fn fetch(&self, key: &L::Key) -> Result<Vec<u8>, Fault> {
        self.read(key)
    }

    fn fetch_ahead(&self, key: &L::Key) {
        self.expect(key);
    }
}

impl<K: Serialize + 'static, I> ProcessSource<K, I> {
    /// Children run `command`, with maths libraries held to one thread and no GPU in sight,
    /// unless `command` sets those variables itself.
    pub fn new(command: Command) -> Self {
        Self {
            program: Program::new(command),
            name: Box::new(as_json),
            reader: None,
            item: PhantomData,
        }
    }

    /// How errors spell a key. By default it is the key's JSON, and a string is itself.
    pub fn name(self, name: impl Fn(&K) -> String + Send + Sync + 'static) -> Self {
        Self { name: Box::new(name), ..self }
    }

    /// Has this process's readers [`read`](Load::read) with `source`, which is the one that the
    /// children serve, so that they only [`decode`](Load::decode). It also spells the keys.
    /// Without it, each child reads for itself, one key at a time.
    pub fn reading(self, source: impl Load<Key = K>) -> Self {
        let source = Arc::new(source);
        let reader = Some(source.clone() as Arc<dyn Reader<K>>);
        Self { reader, ..self.name(move |key| source.name(key)) }
    }
}

fn as_json<K: Serialize>(key: &K) -> String {
    match serde_json::to_value(key) {
        Ok(serde_json::Value::String(text)) => text,
        Ok(value) => value.to_string(),
        Err(error) => format!("({error})"),
    }
}

impl<K, I> fmt::Debug for ProcessSource<K, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProcessSource").finish_non_exhaustive()
    }
}

impl<K, I> Load for ProcessSource<K, I>
where
    K: Serialize + Clone + Send + Sync + 'static,
    I: DeserializeOwned + Send + 'static,
{
    type Key = K;
    type Item = I;
    type State = Child;

    fn start(&self, worker: WorkerInfo) -> Result<Child, Fault> {
        Child::start(self.program.clone(), Role::Source, worker)
    }

    fn load(&self, child: &mut Child, key: &K, draw: Draw) -> Result<I, Fault> {
        child.revive()?;
        child.ask(&Ask::Load(key, draw))
    }

    fn name(&self, key: &K) -> String {
        (self.name)(key)
    }

    fn reads(&self, key: &K) -> bool {
        self.reader.as_ref().is_some_and(|reader| reader.wants(key))
    }

    fn read(&self, key: &K) -> Result<Vec<u8>, Fault> {
        self.reader.as_ref().map_or(Ok(Vec::new()), |reader| reader.fetch(key))
    }

    fn expect(&self, key: &K) {
        self.reader.iter().for_each(|reader| reader.fetch_ahead(key));
    }

    fn decode(&self, child: &mut Child, key: &K, bytes: Vec<u8>, draw: Draw) -> Result<I, Fault> {
        child.revive()?;
        child.ask(&Ask::Decode(key, bytes, draw))
    }
}

/// A stream that runs in a child process, from [`process_stream`].
pub struct ProcessStream<I> {
    child: Child,
    item: PhantomData<fn() -> I>,
}

/// A factory for [`Loader::stream`](crate::Loader::stream) that runs each worker's stream in a
/// child process. The program calls [`serve_stream`]; all else is as for a [`ProcessSource`].
pub fn process_stream<I: DeserializeOwned + Send + 'static>(
    command: Command,
) -> impl Fn(WorkerInfo) -> Result<ProcessStream<I>, Fault> + Send + Sync + 'static {
    let program = Program::new(command);
    move |worker| {
        let child = Child::start(program.clone(), Role::Stream, worker)?;
        Ok(ProcessStream { child, item: PhantomData })
    }
}

impl<I: DeserializeOwned + Send + 'static> Stream for ProcessStream<I> {
    type Item = I;

    fn begin(&mut self, epoch: u64) -> Result<(), Fault> {
        self.child.revive()?;
        self.child.ask(&Ask::<()>::Begin(epoch))
    }

    fn next(&mut self) -> Option<(String, Result<I, Fault>)> {
        // The key is unknown here. The stream that replaces this one tells it when it skips.
        let lost = |fault: Fault| Fault::new(Stage::Worker, fault.message);
        self.child
            .ask(&Ask::<()>::Next)
            .unwrap_or_else(|fault| Some((String::new(), Err(lost(fault)))))
    }

    fn skip(&mut self, count: u64) -> Result<String, Fault> {
        self.child.ask(&Ask::<()>::Skip(count))
    }
}
