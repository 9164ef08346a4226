//! The parent's side: starting a child, asking it, and ending it.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{self, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, kill_process_group};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::channel::{Channel, Signal};
use super::region::Region;
use super::{Ask, Role};
use crate::load::clock::off_the_clock;
use crate::run::crew::Tether;
use crate::run::lock;
use crate::{Fault, Stage, WorkerInfo};

/// Keeps each child to one core, and off the GPU.
const SCOPED_ENVIRONMENT: [(&str, &str); 3] =
    [("OMP_NUM_THREADS", "1"), ("OPENBLAS_NUM_THREADS", "1"), ("CUDA_VISIBLE_DEVICES", "")];

/// How long a child may take to exit once it is told to.
const GRACE: Duration = Duration::from_secs(5);

/// The command that all of a source's children run.
pub(super) struct Program(Mutex<Command>);

impl Program {
    pub(super) fn new(mut command: Command) -> Arc<Self> {
        for (name, value) in SCOPED_ENVIRONMENT {
            if command.get_envs().all(|(set, _)| set != name) {
                command.env(name, value);
            }
        }
        // With a group of its own, whatever a child has started is killed with it.
        command.process_group(0);
        Arc::new(Self(Mutex::new(command)))
    }

    /// Returns as soon as the program is loaded, so children set themselves up in parallel.
    fn spawn(&self, socket: UnixStream) -> io::Result<process::Child> {
        let mut command = lock(&self.0);
        let child = command.stdin(OwnedFd::from(socket)).spawn();
        // While the command holds the child's end, the child's death would go unseen.
        command.stdin(Stdio::null());
        let program = command.get_program().display();
        child
            .map_err(|error| io::Error::new(error.kind(), format!("cannot run {program}: {error}")))
    }
}

/// A process that any thread may kill. It is taken out to be reaped, as its id is then free for reuse.
#[derive(Clone)]
struct Process(Arc<Mutex<Option<process::Child>>>);

impl Process {
    fn kill(&self) {
        if let Some(child) = &mut *lock(&self.0) {
            // Either fails only if nothing is left to kill.
            let _ = kill_process_group(Pid::from_child(child), rustix::process::Signal::KILL);
            let _ = child.kill();
        }
    }

    /// Kills the process unless it has ended, and tells how it ended.
    fn reap(&self) -> Option<ExitStatus> {
        self.kill();
        let child = lock(&self.0).take();
        child?.wait().ok()
    }
}

/// One worker's child process. Dropping it ends the process.
pub struct Child {
    program: Arc<Program>,
    role: Role,
    worker: WorkerInfo,
    process: Process,
    /// The tether can kill the process for as long as this lives.
    _kill: Arc<dyn Fn() + Send + Sync>,
    channel: Channel,
    region: Region,
}

impl Child {
    pub(super) fn start(
        program: Arc<Program>,
        role: Role,
        worker: WorkerInfo,
    ) -> Result<Self, Fault> {
        let tether =
            Tether::current().ok_or_else(|| broken("child processes need at least one worker"))?;
        let region = Region::create().map_err(broken)?;
        let (ours, theirs) = UnixStream::pair().map_err(broken)?;
        let channel = Channel(ours);
        channel.greet(region.file()).map_err(broken)?;
        let process = Process(Arc::new(Mutex::new(Some(program.spawn(theirs).map_err(broken)?))));
        let killable = process.clone();
        let kill: Arc<dyn Fn() + Send + Sync> = Arc::new(move || killable.kill());
        tether.on_cut(&kill);

        let mut child = Self { program, role, worker, process, _kill: kill, channel, region };
        match child.ask(&Ask::<()>::Start(role, worker)) {
            Ok(()) => Ok(child),
            Err(fault) if lock(&child.process.0).is_some() => Err(fault),
            Err(fault) => {
                Err(broken(format_args!("{} during set-up; does it call serve()?", fault.message)))
            }
        }
    }

    /// Replaces a child that died while it was idle, which is no item's fault.
    pub(super) fn revive(&mut self) -> Result<(), Fault> {
        let mut socket = [PollFd::new(&self.channel.0, PollFlags::IN)];
        if poll(&mut socket, Some(&Timespec::default())).is_ok_and(|ready| ready > 0) {
            let started = Self::start(self.program.clone(), self.role, self.worker);
            *self = started.map_err(|fault| broken(fault.message))?;
        }
        Ok(())
    }

    pub(super) fn ask<K: Serialize, T: DeserializeOwned>(
        &mut self,
        ask: &Ask<K>,
    ) -> Result<T, Fault> {
        let unsendable = |error| {
            Fault::new(Stage::Read, format_args!("cannot send the key to a child process: {error}"))
        };
        let message = postcard::to_stdvec(ask).map_err(unsendable)?;
        let Ok(len) = self.channel.send(&message).and_then(|()| self.await_reply()) else {
            let status =
                self.process.reap().map_or("status unknown".into(), |status| status.to_string());
            return Err(broken(format_args!("the child process died ({status})")));
        };
        let why = match postcard::take_from_bytes(self.region.read(len).map_err(broken)?) {
            Ok((reply, [])) => return reply,
            Ok(_) => "bytes are left over".into(),
            Err(error) => error.to_string(),
        };
        Err(broken(format_args!(
            "cannot read the child's reply ({why}); do both sides have the same item type?"
        )))
    }

    fn await_reply(&self) -> io::Result<u64> {
        let mut signal = self.channel.await_signal()?;
        loop {
            signal = match signal {
                Signal::Reply(len) => return Ok(len),
                Signal::StopClock => off_the_clock(|| self.channel.await_signal())?,
                Signal::ResumeClock => self.channel.await_signal()?,
            };
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // A child that is asked to stop drops its state, and closes the socket by exiting.
        if let Ok(stop) = postcard::to_stdvec(&Ask::<()>::Stop)
            && self.channel.0.set_read_timeout(Some(GRACE)).is_ok()
            && self.channel.send(&stop).is_ok()
        {
            let _ = self.channel.await_signal();
        }
        self.process.reap();
    }
}

fn broken(message: impl std::fmt::Display) -> Fault {
    Fault::new(Stage::Worker, message)
}
