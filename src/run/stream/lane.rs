//! One worker's way from its stream to the consumer: shuffle buffer, batch, bounded queue.
//!
//! All of it lives outside the worker's thread, so that a crash loses none of it.

use std::collections::VecDeque;

use crate::run::crew::Wake;
use crate::run::loader::Delivered;
use crate::schedule::ShuffleBuffer;
use crate::{Batch, Error, Fault};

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
    pub(super) key: String,
    pub(super) index: u64,
    pub(super) result: Result<I, Fault>,
}

/// Makes a batch of `entries`, unless nothing is left of it. Dropping a short batch drops only its
/// items: its errors may be the very reason why the stream ended there.
pub(super) fn batch_of<I>(
    entries: Vec<Entry<I>>,
    epoch: u64,
    drop_items: bool,
) -> Option<Batch<String, Vec<I>>> {
    let mut batch = Batch::with_capacity(entries.len(), epoch, 0);
    for Entry { key, index, result } in entries {
        if !drop_items || result.is_err() {
            batch.push(key, index, result, |key| key);
        }
    }
    (batch.keys.len() + batch.errors.len() > 0).then_some(batch)
}

pub(super) enum Message<I> {
    Entry(Entry<I>),
    Batch(Delivered<String, I>),
    /// The stream broke, and cannot go on in this epoch.
    Lost(Error),
    End,
}

/// What the lane needs its worker to do.
pub(super) enum Step<I> {
    /// Begin the epoch, and skip so many entries.
    Seek { epoch: u64, count: u64 },
    /// Read the entry that follows so many.
    Read { epoch: u64, count: u64 },
    /// Make a batch, and collate it if there is a function for that.
    Pack { epoch: u64, entries: Vec<Entry<I>>, drop_items: bool },
}

/// The part of a lane that starts afresh with each epoch.
pub(super) struct Pass<I> {
    pub(super) epoch: u64,
    /// Entries read, or lost to a crash.
    count: u64,
    /// Whether the worker's stream stands after `count` entries.
    pub(super) placed: bool,
    /// What became of entry `count - 1`, until a new stream has told its key.
    crash: Option<Fault>,
    exhausted: bool,
    buffer: ShuffleBuffer<Entry<I>>,
    /// Entries that have left the buffer, and are not yet queued.
    pending: Vec<Entry<I>>,
}

impl<I> Pass<I> {
    fn new(shape: Shape, epoch: u64, worker: usize) -> Self {
        let buffer = ShuffleBuffer::new(shape.buffer, shape.seed, epoch, worker);
        Self {
            epoch,
            count: 0,
            placed: false,
            crash: None,
            exhausted: false,
            buffer,
            pending: Vec::new(),
        }
    }
}

pub(super) struct Lane<I> {
    worker: usize,
    shape: Shape,
    pub(super) pass: Pass<I>,
    /// Changes when a pass is discarded, so that its last task can be told from the next one's.
    pub(super) serial: u64,
    queue: VecDeque<(u64, Message<I>)>,
}

impl<I> Lane<I> {
    pub(super) fn new(shape: Shape, worker: usize) -> Self {
        Self { worker, shape, pass: Pass::new(shape, 0, worker), serial: 0, queue: VecDeque::new() }
    }

    /// Queues what it can, and says what the worker must do for more. Epochs from `end` on wait.
    pub(super) fn advance(&mut self, end: u64, wake: &mut Wake) -> Option<Step<I>> {
        while self.pass.epoch < end && self.has_room() {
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
                return Some(Step::Pack { epoch, entries: std::mem::take(pending), drop_items });
            }
            if let Some(entry) = pending.pop() {
                self.send(Message::Entry(entry), wake);
            } else {
                self.send(Message::End, wake);
                self.pass = Pass::new(self.shape, epoch + 1, self.worker);
            }
        }
        None
    }

    /// The stream gave an entry, or ended.
    pub(super) fn read(&mut self, entry: Option<(String, Result<I, Fault>)>) {
        let pass = &mut self.pass;
        let Some((key, result)) = entry else { return pass.exhausted = true };
        let entry = Entry { key, index: pass.count, result };
        pass.count += 1;
        // A fault does not wait in the buffer, so that it reaches the consumer soon.
        pass.pending.extend(if entry.result.is_ok() {
            pass.buffer.push(entry)
        } else {
            Some(entry)
        });
    }

    /// The stream was lost while it read an entry.
    pub(super) fn crashed(&mut self, fault: Fault) {
        let pass = &mut self.pass;
        (pass.count, pass.placed, pass.crash) = (pass.count + 1, false, Some(fault));
    }

    /// The stream stands where it should, after the entry with this key; or it cannot get there.
    pub(super) fn sought(&mut self, key: Result<String, Fault>, wake: &mut Wake) {
        let pass = &mut self.pass;
        match (key, pass.crash.take()) {
            (Ok(key), crash) => {
                pass.placed = true;
                pass.pending.extend(crash.map(|fault| Entry {
                    key,
                    index: pass.count - 1,
                    result: Err(fault),
                }));
            }
            (Err(fault), crash) => {
                pass.exhausted = true;
                let cause = crash.map(|crash| format!("entry {}: {crash}; then ", pass.count - 1));
                let (worker, epoch, cause) = (self.worker, pass.epoch, cause.unwrap_or_default());
                let error =
                    Error::Stream(format!("worker {worker}, epoch {epoch}: {cause}{fault}"));
                self.send(Message::Lost(error), wake);
            }
        }
    }

    pub(super) fn send(&mut self, message: Message<I>, wake: &mut Wake) {
        // A consumer only ever waits for an empty queue.
        wake.consumers |= self.queue.is_empty();
        self.queue.push_back((self.pass.epoch, message));
    }

    pub(super) fn receive(&mut self, wake: &mut Wake) -> Option<Message<I>> {
        let (_, message) = self.queue.pop_front()?;
        wake.workers.push(self.worker);
        Some(message)
    }

    /// Gives up every epoch before `epoch`, or everything, and returns it to be dropped.
    pub(super) fn discard(
        &mut self,
        epoch: u64,
        everything: bool,
        wake: &mut Wake,
    ) -> impl Sized + use<I> {
        let stale = self.queue.partition_point(|(queued, _)| everything || *queued < epoch);
        let messages: Vec<_> = self.queue.drain(..stale).collect();
        let pass = (everything || self.pass.epoch < epoch).then(|| {
            self.serial += 1;
            std::mem::replace(&mut self.pass, Pass::new(self.shape, epoch, self.worker))
        });
        wake.workers.push(self.worker);
        (messages, pass)
    }

    fn has_room(&self) -> bool {
        (self.queue.len() as u64) < self.shape.capacity
    }
}
