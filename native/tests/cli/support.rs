//! A folder to run the command in, pictures to put there, and readers for what it writes.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use safetensors::SafeTensors;
use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_patchfeed");
pub const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../samples");

/// How this system says that a file does not exist.
pub fn not_found() -> String {
    std::io::Error::from_raw_os_error(2).to_string()
}

/// RGB pixels that differ from place to place, and from seed to seed.
pub fn pixels(width: u32, height: u32, seed: u32) -> Vec<u8> {
    let pixel = |at: u32| [at % width * 3 + seed, at / width * 5, seed * 29].map(|v| v as u8);
    (0..width * height).flat_map(pixel).collect()
}

pub fn png(width: u32, height: u32, seed: u32) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header().unwrap().write_image_data(&pixels(width, height, seed)).unwrap();
    bytes
}

pub fn tar(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, name, *bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

/// Runs `work`, and fails the test if it hangs.
pub fn in_time<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(work()));
    receiver.recv_timeout(Duration::from_secs(120)).expect("it hung or panicked")
}

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn from(mut command: Command) -> Self {
        let Output { status, stdout, stderr } = in_time(move || command.output().unwrap());
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: status.code().expect("a signal ended it"), stdout, stderr }
    }

    /// Asserts the exit status, and that standard error holds `words`.
    #[track_caller]
    pub fn ends(self, status: i32, words: &str) -> Self {
        assert_eq!(self.status, status, "{}", self.stderr);
        assert!(self.stderr.contains(words), "{words:?} is not in {:?}", self.stderr);
        self
    }
}

pub struct Place(tempfile::TempDir);

impl Place {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A place with `in/00.png`, `in/01.png` and so on, of several sizes.
    pub fn with_pictures(count: u32) -> Self {
        let place = Self::new();
        for n in 0..count {
            place.write(format!("in/{n:02}.png"), png(32 + n % 3 * 16, 32, n));
        }
        place
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    #[cfg(unix)]
    pub fn make_pipe(&self, name: &str) {
        assert!(Command::new("mkfifo").arg(self.path(name)).status().unwrap().success());
    }

    /// The command with these space-separated arguments, and no launcher's variables.
    /// Windows has no worker processes, so there threads must do the same.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY);
        let words =
            arguments.split_whitespace().filter(|word| cfg!(unix) || *word != "--processes");
        command.args(words).current_dir(self.path("")).stdin(Stdio::null());
        let needed = std::env::vars_os().filter(|(name, _)| {
            let name = name.to_string_lossy().to_uppercase();
            ["LD_LIBRARY_PATH", "SYSTEMROOT"].contains(&&*name) || name.starts_with("WINE")
        });
        command.env_clear().envs(needed).envs(["TMPDIR", "TMP"].map(|name| (name, self.path(""))));
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        Ran::from(self.command(arguments))
    }

    /// Starts the command, and returns once it waits for the named pipe among its inputs. It goes
    /// on when the pipe's end is dropped.
    #[cfg(unix)]
    pub fn hold(&self, arguments: &str, pipe: &str) -> (std::process::Child, File) {
        self.make_pipe(pipe);
        let child = self.command(arguments).stderr(Stdio::null()).spawn().unwrap();
        let path = self.path(pipe);
        (child, in_time(move || File::options().write(true).open(path).unwrap()))
    }

    /// Runs a shell script, in which `$0` is the binary.
    #[cfg(unix)]
    pub fn shell(&self, script: &str) -> Ran {
        let mut command = Command::new("sh");
        command.args(["-c", script, BINARY]).current_dir(self.path(""));
        Ran::from(command)
    }

    pub fn names(&self, folder: &str) -> Vec<String> {
        self.files(folder).into_keys().collect()
    }

    /// Every file in the folder, hidden ones too.
    pub fn files(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        Self::files_in(self.path(folder))
    }

    pub fn files_in(folder: impl AsRef<Path>) -> BTreeMap<String, Vec<u8>> {
        let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
        let read = |entry: fs::DirEntry| {
            (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap())
        };
        entries.map(read).collect()
    }

    #[track_caller]
    pub fn assert_same(&self, folder: &str, other: &str) {
        assert_eq!(self.names(folder), self.names(other));
        assert!(self.files(folder) == self.files(other), "{folder} and {other} differ");
    }

    pub fn batches(&self, folder: &str) -> Vec<Batch> {
        let files = self.files(folder).into_iter();
        files.filter(|(name, _)| name.ends_with(".safetensors")).map(|file| Batch(file.1)).collect()
    }

    pub fn keys(&self, folder: &str) -> Vec<String> {
        self.batches(folder).iter().flat_map(Batch::keys).collect()
    }

    /// Each failure in `out/errors.jsonl`, as `key: stage: message`.
    pub fn errors(&self) -> Vec<String> {
        let lines = serde_json::Deserializer::from_reader(
            File::open(self.path("out/errors.jsonl")).unwrap(),
        );
        lines.into_iter::<patchfeed::Failure>().map(|line| line.unwrap().to_string()).collect()
    }
}

/// An exported file, as the `safetensors` crate reads it.
pub struct Batch(pub Vec<u8>);

impl Batch {
    pub fn tensors(&self) -> SafeTensors<'_> {
        SafeTensors::deserialize(&self.0).unwrap()
    }

    pub fn metadata(&self) -> HashMap<String, String> {
        SafeTensors::read_metadata(&self.0).unwrap().1.metadata().clone().unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.metadata()[name]).unwrap()
    }

    pub fn keys(&self) -> Vec<String> {
        serde_json::from_value(self.json("keys")).unwrap()
    }
}
