//! The socket between a parent and its child.
//!
//! The parent first sends a greeting with the shared memory's descriptor, then length-prefixed
//! messages. The child sends only [`Signal`]s.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};

/// Ends with the protocol's version.
const GREETING: &[u8] = b"patchfeed 2";

/// What a child tells its parent.
pub(super) enum Signal {
    /// A reply of so many bytes is in the shared memory.
    Reply(u64),
    /// The item waits for something that is not its own fault.
    StopClock,
    ResumeClock,
}

const STOP_CLOCK: u64 = u64::MAX;
const RESUME_CLOCK: u64 = u64::MAX - 1;

pub(super) struct Channel(pub(super) UnixStream);

impl Channel {
    pub(super) fn greet(&self, memory: &File) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let (mut control, descriptors) = (SendAncillaryBuffer::new(&mut space), [memory.as_fd()]);
        control.push(SendAncillaryMessage::ScmRights(&descriptors));
        let greeting = [IoSlice::new(GREETING)];
        retry_on_intr(|| {
            rustix::net::sendmsg(&self.0, &greeting, &mut control, SendFlags::empty())
        })?;
        Ok(())
    }

    /// Checks the greeting, and gives the shared memory.
    pub(super) fn greeted(&self) -> io::Result<File> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let (mut control, mut greeting) =
            (RecvAncillaryBuffer::new(&mut space), [0; GREETING.len()]);
        retry_on_intr(|| {
            rustix::net::recvmsg(
                &self.0,
                &mut [IoSliceMut::new(&mut greeting)],
                &mut control,
                RecvFlags::WAITALL,
            )
        })?;
        let memory = control.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
            _ => None,
        });
        let memory = memory.filter(|_| greeting == GREETING);
        let memory =
            memory.ok_or_else(|| io::Error::other("the greeting is not this version's"))?;
        fcntl_setfd(&memory, FdFlags::CLOEXEC)?;
        Ok(memory.into())
    }

    pub(super) fn send(&self, message: &[u8]) -> io::Result<()> {
        // One write, so that the child is woken once.
        (&self.0).write_all(&[&(message.len() as u64).to_le_bytes(), message].concat())
    }

    pub(super) fn receive(&self, message: &mut Vec<u8>) -> io::Result<()> {
        message.resize(self.read_word()? as usize, 0);
        (&self.0).read_exact(message)
    }

    pub(super) fn signal(&self, signal: Signal) -> io::Result<()> {
        let word = match signal {
            Signal::Reply(len) => len,
            Signal::StopClock => STOP_CLOCK,
            Signal::ResumeClock => RESUME_CLOCK,
        };
        (&self.0).write_all(&word.to_le_bytes())
    }

    pub(super) fn await_signal(&self) -> io::Result<Signal> {
        Ok(match self.read_word()? {
            STOP_CLOCK => Signal::StopClock,
            RESUME_CLOCK => Signal::ResumeClock,
            len => Signal::Reply(len),
        })
    }

    fn read_word(&self) -> io::Result<u64> {
        let mut word = [0; 8];
        (&self.0).read_exact(&mut word)?;
        Ok(u64::from_le_bytes(word))
    }
}
