//! The child's side: answering a parent until it says stop, or dies.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::process::{getpid, kill_process, kill_process_group};
use serde::Serialize;
use serde::de::DeserializeOwned;
use web_time::Instant;

use super::channel::{Channel, Signal};
use super::region::Region;
use super::{Ask, Role};
use crate::load::clock::{self, Clock};
use crate::run::contain;
use crate::{Error, Fault, Load, Stage, Stream, WorkerInfo};

/// Runs `source` for the parent's [`ProcessSource`](crate::ProcessSource), until the parent lets go.
///
/// Call it early in `main`, and exit when it returns. From this call on, the process ends as soon
/// as its parent dies. Standard input is taken over; standard output stays free.
pub fn serve<L: Load>(source: L) -> Result<(), Error>
where
    L::Key: DeserializeOwned,
    L::Item: Serialize,
{
    let mut parent = Parent::connect()?;
    let Some(mut state) = parent.start(Role::Source, |worker| source.start(worker))? else {
        return Ok(());
    };
    loop {
        match parent.listen::<L::Key>()? {
            Ok(Ask::Load(key, draw)) => parent.reply(|| source.load(&mut state, &key, draw))?,
            Ok(Ask::Decode(key, bytes, draw)) => {
                parent.reply(|| source.decode(&mut state, &key, bytes, draw))?;
            }
            Ok(_) => return Ok(()),
            Err(fault) => parent.reply::<()>(|| Err(fault))?,
        }
    }
}

/// As [`serve`], for the parent's [`process_stream`](crate::process_stream).
pub fn serve_stream<S: Stream>(
    factory: impl FnOnce(WorkerInfo) -> Result<S, Fault>,
) -> Result<(), Error>
where
    S::Item: Serialize,
{
    let mut parent = Parent::connect()?;
    let Some(mut stream) = parent.start(Role::Stream, factory)? else { return Ok(()) };
    loop {
        match parent.listen::<()>()? {
            Ok(Ask::Begin(epoch)) => parent.reply(|| stream.begin(epoch))?,
            Ok(Ask::Next) => parent.reply(|| Ok(stream.next()))?,
            Ok(Ask::Skip(count)) => parent.reply(|| stream.skip(count))?,
            _ => return Ok(()),
        }
    }
}

struct Parent {
    channel: Arc<Channel>,
    region: Region,
    message: Vec<u8>,
}

impl Parent {
    fn connect() -> Result<Self, Error> {
        let connect = || -> io::Result<Self> {
            let channel = Arc::new(Channel(io::stdin().as_fd().try_clone_to_owned()?.into()));
            let region = Region::open(channel.greeted()?)?;
            // A program that the source starts must not hold the socket open after this one dies.
            rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
            let watched = channel.clone();
            std::thread::Builder::new()
                .name("patchfeed-parent".into())
                .spawn(move || die_with(&watched))?;
            clock::install(Some(Box::new(ParentsClock(channel.clone()))));
            Ok(Self { channel, region, message: Vec::new() })
        };
        connect().map_err(|error| {
            Error::Invalid(format!("only a patchfeed pool can start this worker: {error}"))
        })
    }

    /// Makes the worker's state, and tells the parent how that went.
    fn start<T>(
        &mut self,
        role: Role,
        start: impl FnOnce(WorkerInfo) -> Result<T, Fault>,
    ) -> Result<Option<T>, Error> {
        let ask = self.listen::<()>()?;
        let mut state = None;
        self.reply(|| match ask? {
            Ask::Start(wanted, worker) if wanted == role => {
                start(worker).map(|started| state = Some(started))
            }
            _ => Err(Fault::new(
                Stage::Worker,
                "a source's child calls serve(), and a stream's serve_stream()",
            )),
        })?;
        Ok(state)
    }

    fn listen<K: DeserializeOwned>(&mut self) -> Result<Result<Ask<K>, Fault>, Error> {
        self.channel.receive(&mut self.message).map_err(lost)?;
        let why = match postcard::take_from_bytes(&self.message) {
            Ok((ask, [])) => return Ok(Ok(ask)),
            Ok(_) => "bytes are left over".into(),
            Err(error) => error.to_string(),
        };
        let message =
            format!("the child cannot read the key ({why}); do both sides have the same key type?");
        Ok(Err(Fault::new(Stage::Read, message)))
    }

    fn reply<T: Serialize>(
        &mut self,
        answer: impl FnOnce() -> Result<T, Fault>,
    ) -> Result<(), Error> {
        let len = self.write(&contain(answer)).or_else(|error| {
            let message = format!("the child cannot send the item: {error}");
            self.write(&Err::<(), _>(Fault::new(Stage::Read, message)))
        });
        self.channel.signal(Signal::Reply(len.map_err(lost)?)).map_err(lost)
    }

    fn write(&mut self, reply: &impl Serialize) -> postcard::Result<u64> {
        self.region.fill(|region| postcard::to_io(reply, region).map(drop))
    }
}

fn lost(error: impl std::fmt::Display) -> Error {
    Error::Io(format!("lost the parent process: {error}"))
}

/// Ends this process, and all that it started, when the parent's end of the socket closes. The
/// source may be hanging with any lock held, so no exit handler is run.
fn die_with(parent: &Channel) {
    if retry_on_intr(|| poll(&mut [PollFd::new(&parent.0, PollFlags::HUP)], None)).is_ok() {
        // The first fails if a wrapper script leads the group, and then the second does it.
        let _ = kill_process_group(getpid(), rustix::process::Signal::KILL);
        let _ = kill_process(getpid(), rustix::process::Signal::KILL);
    }
}

struct ParentsClock(Arc<Channel>);

// A signal that cannot be sent means that the parent is gone, and so this process soon is.
impl Clock for ParentsClock {
    fn stop(&self) {
        let _ = self.0.signal(Signal::StopClock);
    }

    fn resume(&self) {
        let _ = self.0.signal(Signal::ResumeClock);
    }

    fn deadline(&self) -> Option<Instant> {
        None
    }
}
