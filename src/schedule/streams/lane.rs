//! One worker's way from its stream to the consumer: shuffle buffer, batch, bounded queue.
//!
//! All of it lives outside the worker, so that a crash loses none of it.

use std::collections::VecDeque;

use crate::schedule::{Batch, Joins, ShuffleBuffer};
use crate::{Error, Fault};

/// The options that all lanes share.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    /// How many messages a lane may queue.
    pub(super) capacity: u64,
    /// The batch size, if the workers make the batches.
    pub(super) worker_batch: Option<usize>,
    pub(super) drop_last: bool,
    pub(super) seed: u64,
    pub(super) buffer: usize,
}

pub(super) struct Entry<I> {
    key: String,
    index: u64,
    result: Result<I, Fault>,
}

/// The entries of one batch. Making the batch runs the caller's code, so it is left to the driver.
pub(crate) struct Pack<I> {
    pub(super) epoch: u64,
    pub(super) entries: Vec<Entry<I>>,
    /// Dropping a short batch drops only its items: its errors may be why the stream ended there.
    pub(super) drop_items: bool,
}

impl<I> Pack<I> {
    /// Whether nothing of it is left to deliver.
    pub(super) fn is_void(&self) -> bool {
        self.entries.iter().all(|entry| self.drop_items && entry.result.is_ok())
    }

    pub(crate) fn into_batch(self, joins: Joins<I>) -> Batch<String, Vec<I>> {
        let mut batch = Batch::with_capacity(self.entries.len(), self.epoch, 0);
        for Entry { key, index, result } in self.entries {
            if !self.drop_items || result.is_err() {
                batch.push(key, index, result, joins, |key| key);
            }
        }
        batch
    }
}

pub(super) enum Message<I, B> {
    Entry(Entry<I>),
    Batch(Result<B, Error>),
    /// The stream broke, and cannot go on in this epoch.
    Lost(Fault),
    End,
}

/// What a lane needs its worker to do.
pub(crate) enum Step<I> {
    /// Begin the epoch, and skip so many entries.
    Seek { epoch: u64, count: u64 },
    /// Read the entry that follows so many.
    Read { epoch: u64, count: u64 },
    /// Make a batch, and collate it if there is a function for that.
    Pack(Pack<I>),
}

/// What came of a [`Step`].
pub(crate) enum Done<I, B> {
    /// The stream stands where it should, after the entry with this key. With no entry to skip,
    /// any key will do.
    Sought(String),
    /// The stream's next entry, or its end.
    Read(Option<(String, Result<I, Fault>)>),
    /// The stream is not where the step says: it was built again while the lane was not reading.
    Misplaced,
    Packed(Result<B, Error>),
}

/// Which kind of [`Step`] is under way.
#[derive(Clone, Copy)]
enum Doing {
    Seek,
    Read,
    Pack,
}

/// The part of a lane that starts afresh with each epoch.
struct Pass<I> {
    epoch: u64,
    /// Entries read, or lost to a crash.
    count: u64,
    /// Whether the worker's stream stands after `count` entries.
    placed: bool,
    /// A discarded pass takes this with it, which tells that its last step is not the next one's.
    doing: Option<Doing>,
    /// What became of entry `count - 1`, until a new stream has told its key.
    crash: Option<Fault>,
    exhausted: bool,
    buffer: ShuffleBuffer<Entry<I>>,
    /// Entries that have left the buffer, and are not yet queued.
    pending: Vec<Entry<I>>,
}

impl<I> Pass<I> {
    fn new(shape: Shape, epoch: u64, worker: usize) -> Self {
        Self {
            epoch,
            count: 0,
            placed: false,
            doing: None,
            crash: None,
            exhausted: false,
            buffer: ShuffleBuffer::new(shape.buffer, shape.seed, epoch, worker),
            pending: Vec::new(),
        }
    }
}

pub(super) struct Lane<I, B> {
    worker: usize,
    shape: Shape,
    pass: Pass<I>,
    queue: VecDeque<(u64, Message<I, B>)>,
    /// Whether the worker is on a step, of this pass or of one that was discarded.
    busy: bool,
}

impl<I, B> Lane<I, B> {
    pub(super) fn new(shape: Shape, worker: usize) -> Self {
        Self {
            worker,
            shape,
            pass: Pass::new(shape, 0, worker),
            queue: VecDeque::new(),
            busy: false,
        }
    }

    /// Whether there is more to do. Epochs from `end` on wait.
    pub(super) fn can_advance(&self, end: u64) -> bool {
        !self.busy && self.pass.epoch < end && (self.queue.len() as u64) < self.shape.capacity
    }

    /// Queues what it can, and says what the worker must do for more.
    pub(super) fn advance(&mut self, end: u64) -> Option<Step<I>> {
        let step = self.next_step(end)?;
        self.busy = true;
        self.pass.doing = Some(match step {
            Step::Seek { .. } => Doing::Seek,
            Step::Read { .. } => Doing::Read,
            Step::Pack(_) => Doing::Pack,
        });
        Some(step)
    }

    fn next_step(&mut self, end: u64) -> Option<Step<I>> {
        while self.can_advance(end) {
            let Pass { epoch, count, placed, exhausted, buffer, pending, .. } = &mut self.pass;
            let (epoch, count) = (*epoch, *count);
            let full = pending.len() >= self.shape.worker_batch.unwrap_or(1);
            if !full {
                if !*exhausted {
                    return Some(if *placed {
                        Step::Read { epoch, count }
                    } else {
                        Step::Seek { epoch, count }
                    });
                }
                if let Some(entry) = buffer.pop() {
                    pending.push(entry);
                    continue;
                }
            }
            if self.shape.worker_batch.is_some() && !pending.is_empty() {
                let drop_items = !full && self.shape.drop_last;
                let pack = Pack { epoch, entries: std::mem::take(pending), drop_items };
                if !pack.is_void() {
                    return Some(Step::Pack(pack));
                }
                continue;
            }
            if let Some(entry) = pending.pop() {
                self.send(Message::Entry(entry));
            } else {
                self.send(Message::End);
                self.pass = Pass::new(self.shape, epoch + 1, self.worker);
            }
        }
        None
    }

    /// Records what came of the step, or hands it back if its pass was discarded meanwhile.
    pub(super) fn settle(&mut self, done: Result<Done<I, B>, Fault>) -> Option<Done<I, B>> {
        self.busy = false;
        let Some(doing) = self.pass.doing.take() else { return done.ok() };
        let pass = &mut self.pass;
        match (done, doing) {
            (Ok(Done::Sought(key)), _) => self.sought(key),
            (Ok(Done::Read(Some((key, result)))), _) => self.read(key, result),
            (Ok(Done::Read(None)), _) => pass.exhausted = true,
            (Ok(Done::Misplaced), _) => pass.placed = false,
            (Ok(Done::Packed(batch)), _) => self.send(Message::Batch(batch)),
            (Err(fault), Doing::Seek) => self.lose(fault),
            (Err(fault), Doing::Read) => {
                (pass.count, pass.placed, pass.crash) = (pass.count + 1, false, Some(fault));
            }
            (Err(fault), Doing::Pack) => {
                let error = Error::collate(pass.epoch, &fault);
                self.send(Message::Batch(Err(error)));
            }
        }
        None
    }

    fn read(&mut self, key: String, result: Result<I, Fault>) {
        let pass = &mut self.pass;
        let entry = Entry { key, index: pass.count, result };
        pass.count += 1;
        // A fault does not wait in the buffer, so that it reaches the consumer soon.
        let left = if entry.result.is_ok() { pass.buffer.push(entry) } else { Some(entry) };
        pass.pending.extend(left);
    }

    fn sought(&mut self, key: String) {
        let pass = &mut self.pass;
        pass.placed = true;
        if let Some(fault) = pass.crash.take() {
            pass.pending.push(Entry { key, index: pass.count - 1, result: Err(fault) });
        }
    }

    /// The stream cannot get to its place.
    fn lose(&mut self, fault: Fault) {
        let pass = &mut self.pass;
        pass.exhausted = true;
        let fault = match pass.crash.take() {
            Some(crash) => {
                let message = format!("{}; then {}", crash.message, fault.message);
                Fault { message, ..crash }.within(format_args!("entry {}", pass.count - 1))
            }
            None => fault,
        };
        self.send(Message::Lost(fault));
    }

    fn send(&mut self, message: Message<I, B>) {
        self.queue.push_back((self.pass.epoch, message));
    }

    pub(super) fn has_message(&self) -> bool {
        !self.queue.is_empty()
    }

    pub(super) fn receive(&mut self) -> Option<Message<I, B>> {
        Some(self.queue.pop_front()?.1)
    }

    /// Gives up every epoch before `epoch`, or everything, and returns it to be dropped.
    pub(super) fn discard(&mut self, epoch: u64, everything: bool) -> impl Sized + use<I, B> {
        let stale = self.queue.partition_point(|(queued, _)| everything || *queued < epoch);
        let messages: Vec<_> = self.queue.drain(..stale).collect();
        let pass = (everything || self.pass.epoch < epoch)
            .then(|| std::mem::replace(&mut self.pass, Pass::new(self.shape, epoch, self.worker)));
        (messages, pass)
    }
}
