//! The disk cache, and fetching ahead of the order.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::Duration;

use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use patchfeed::{Cache, CacheUse, Dataset, DatasetOptions, Loader, LoaderOptions, TensorBatch};
use serde_json::json;
use tempfile::{TempDir, tempdir};

use crate::noise;
use crate::server::{Reply, Server};
use crate::user::User;

const ROWS: u8 = 80;
const KINDS: [&str; 3] = ["a.parquet", "a.tar", "{0..79}.png"];

/// A flat picture, with 20 kB of noise after its end.
fn picture(level: u8) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, 16, 16);
    encoder.set_compression(png::Compression::NoCompression);
    encoder.write_header().unwrap().write_image_data(&[level; 256]).unwrap();
    [bytes, noise(20_000 + usize::from(level % 100))].concat()
}

/// Its pictures' levels count up from `first`. Parquet has one to a row group.
fn file(name: &str, first: u8) -> Vec<u8> {
    let pictures = (first..first + ROWS).map(picture);
    match name.split_once('.').unwrap() {
        (number, "png") => picture(first + number.parse::<u8>().unwrap()),
        (_, "tar") => {
            let mut archive = tar::Builder::new(Vec::new());
            for (n, bytes) in pictures.enumerate() {
                let mut header = tar::Header::new_gnu();
                header.set_size(bytes.len() as u64);
                archive.append_data(&mut header, format!("{n}.png"), &bytes[..]).unwrap();
            }
            archive.into_inner().unwrap()
        }
        _ => {
            let schema = parse_message_type("message m { required binary image; }").unwrap();
            let snappy = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
            let mut writer =
                SerializedFileWriter::new(Vec::new(), schema.into(), snappy.into()).unwrap();
            for bytes in pictures {
                let mut group = writer.next_row_group().unwrap();
                let mut column = group.next_column().unwrap().unwrap();
                column
                    .typed::<ByteArrayType>()
                    .write_batch(&[ByteArray::from(bytes)], None, None)
                    .unwrap();
                column.close().unwrap();
                group.close().unwrap();
            }
            writer.into_inner().unwrap()
        }
    }
}

/// A server of those files, and a cache.
struct Remote {
    server: Server,
    /// The first level, 0 or 100, which is also the files' version. At 1 it says only 503, and at 2
    /// nothing that is HTTP.
    first: Arc<AtomicU8>,
    sent: Arc<AtomicUsize>,
    /// Where each range starts.
    starts: Receiver<usize>,
    folder: TempDir,
}

impl Remote {
    fn new() -> Self {
        let (first, sent) = (Arc::new(AtomicU8::new(0)), Arc::new(AtomicUsize::new(0)));
        let (version, count, (started, starts)) = (first.clone(), sent.clone(), channel());
        let shards = [0, 100].map(|first| [KINDS[0], KINDS[1]].map(|name| file(name, first)));
        let server = Server::start(move |request| {
            let (first, name) = (version.load(SeqCst), &request.path[1..]);
            let name = name.split('?').next().unwrap();
            let reply = match KINDS.iter().position(|kind| *kind == name) {
                _ if first == 1 => return Reply::new(503, "").with("retry-after", 0),
                _ if first == 2 => return Reply::new(0, ""),
                Some(kind) => Reply::range(request, &shards[usize::from(first / 100)][kind]),
                None => Reply::range(request, &file(name, first)),
            };
            let start =
                request.header("range").and_then(|it| it[6..].split('-').next()?.parse().ok());
            started.send(start.unwrap_or(0)).ok();
            count.fetch_add(reply.body.len(), SeqCst);
            reply.with("etag", first)
        });
        Self { server, first, sent, starts, folder: tempdir().unwrap() }
    }

    fn url(&self, name: &str) -> String {
        format!("{}/{name}", self.server.url)
    }

    fn options(&self) -> LoaderOptions {
        let options = json!({ "max_seq_len": 1, "workers": 1, "cache": self.folder.path() });
        LoaderOptions::from_json(&options.to_string()).unwrap()
    }

    fn run(&self, name: &str, options: &LoaderOptions) -> Vec<u8> {
        levels(&mut Loader::open([self.url(name)], "jtp3", options).unwrap())
    }

    /// The bytes that it has sent since the last call, over those of all the pictures.
    fn fetched(&self) -> f64 {
        self.sent.swap(0, SeqCst) as f64 / (usize::from(ROWS) * picture(40).len()) as f64
    }

    fn entries(&self) -> Vec<PathBuf> {
        let own = CacheUse::of(&self.options().dataset).unwrap().folder;
        fs::read_dir(own).unwrap().map(|entry| entry.unwrap().path()).collect()
    }
}

fn levels(loader: &mut Loader<TensorBatch>) -> Vec<u8> {
    let firsts = |batch: TensorBatch| {
        assert_eq!(batch.errors, []);
        Vec::from_iter(
            batch.tensors["patches"].as_slice::<u8>().unwrap().iter().copied().step_by(768),
        )
    };
    loader.epoch().map(Result::unwrap).flat_map(firsts).collect()
}

fn from(first: u8) -> Vec<u8> {
    (first..first + ROWS).collect()
}

#[test]
fn ranks_epochs_and_runs_fetch_each_byte_once_and_get_the_order_of_no_cache() {
    for name in KINDS {
        let remote = Remote::new();
        let options = |rank: u64| {
            let shard = Some(format!("{rank}/4").parse().unwrap());
            LoaderOptions { shuffle: Some(1), epochs: Some(2), shard, ..remote.options() }
        };
        let ranks = thread::scope(|scope| {
            let run = |rank| {
                let (url, options) = (remote.url(name), options(rank));
                scope.spawn(move || {
                    let mut loader = Loader::open([url], "jtp3", &options).unwrap();
                    [(); 2].map(|()| levels(&mut loader))
                })
            };
            [0, 1, 2, 3].map(run).map(|rank| rank.join().unwrap())
        });
        // Two ranks may want one picture at once, in different epochs.
        let (fetched, most) = (remote.fetched(), if name.ends_with("png") { 1.8 } else { 1.3 });
        assert!((1.0..most).contains(&fetched), "{name}: {fetched}");
        assert_eq!(remote.run(name, &options(2)), ranks[2][0]);
        assert!(remote.fetched() < 0.001, "{name}");

        let dataset = DatasetOptions::default().cache(Cache::Off);
        assert_eq!(remote.run(name, &LoaderOptions { dataset, ..options(2) }), ranks[2][0]);
        assert!(remote.fetched() > 0.24, "{name}");
    }
}

#[test]
fn a_changed_file_and_a_damaged_entry_each_cost_a_fetch() {
    let mut random = fastrand::Rng::with_seed(1);
    for name in KINDS {
        let remote = Remote::new();
        let options = LoaderOptions { epochs: Some(1), ..remote.options() };
        assert_eq!(remote.run(name, &options), from(0));
        remote.first.store(100, SeqCst);
        assert_eq!(remote.run(name, &options), from(100));
        for damage in 0..4 {
            let entries = remote.entries();
            let other = fs::read(&entries[0]).unwrap();
            for entry in entries {
                let mut bytes = fs::read(&entry).unwrap();
                match damage {
                    0 => bytes
                        .iter_mut()
                        .skip(random.usize(..30))
                        .step_by(3000)
                        .for_each(|it| *it ^= 4),
                    1 => bytes.truncate(bytes.len() / 2),
                    2 => bytes.fill(0),
                    _ => bytes.clone_from(&other),
                }
                fs::write(entry, bytes).unwrap();
            }
            assert_eq!(remote.run(name, &options), from(100), "{name} {damage}");
        }
    }
}

#[test]
fn it_keeps_to_its_limit_and_to_its_user_and_holds_no_secret() {
    let remote = Remote::new();
    let mut options = LoaderOptions { epochs: Some(1), ..remote.options() };
    options.dataset.cache_bytes = Some(400_000);
    fs::write(remote.folder.path().join("mine.txt"), noise(500_000)).unwrap();
    for name in KINDS {
        assert_eq!(remote.run(&format!("{name}?token=hunter2"), &options), from(0));
        assert!(CacheUse::of(&options.dataset).unwrap().bytes <= 400_000, "{name}");
    }
    let held = CacheUse::of(&options.dataset).unwrap();
    assert!(held.files > 5 && held.limit == 400_000);
    for path in remote.entries().into_iter().chain([held.folder.clone()]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0);
        assert!(!String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).contains("hunter2"));
    }
    held.clear().unwrap();
    assert!(remote.entries().is_empty() && remote.folder.path().join("mine.txt").exists());

    fs::set_permissions(&held.folder, fs::Permissions::from_mode(0o777)).unwrap();
    assert_eq!(remote.run(KINDS[0], &options), from(0));
    assert!(remote.entries().is_empty());
    options.dataset.cache = Cache::In(remote.folder.path().join("mine.txt/below"));
    assert_eq!(remote.run(KINDS[1], &options), from(0));
}

#[test]
fn a_second_run_works_offline_but_a_store_that_answers_is_waited_for() {
    let remote = Remote::new();
    let user = User::new().with("XDG_CACHE_HOME", remote.folder.path());
    let names = KINDS.map(|name| remote.url(name));
    let online = names.each_ref().map(|name| user.fields(name));
    assert!(remote.folder.path().join("patchfeed/data").is_dir());
    remote.first.store(2, SeqCst);
    thread::scope(|scope| {
        for (name, online) in names.iter().zip(&online) {
            scope.spawn(|| assert_eq!(user.fields(name), *online));
        }
    });

    remote.first.store(1, SeqCst);
    let mut options = remote.options().dataset.patience(Duration::ZERO);
    options.cache = Cache::In(remote.folder.path().join("patchfeed/data"));
    let refusal = Dataset::open_with([&names[1]], &options).unwrap_err().to_string();
    assert!(refusal.contains("cannot be listed now"), "{refusal}");
}

#[test]
fn a_dataset_of_the_hub_that_was_loaded_once_loads_under_hf_hub_offline() {
    let shard = file(KINDS[0], 0);
    let hub = Server::start(move |request| match request.path.contains("/tree/") {
        true => {
            Reply::new(200, r#"[{"type": "file", "path": "data/train-00000-of-00001.parquet"}]"#)
        }
        false => Reply::range(request, &shard).with("etag", "one"),
    });
    let (user, name) = (User::new().with("HF_ENDPOINT", &hub.url), "hf://datasets/o/set");
    let online = user.fields(name);
    hub.requests();
    assert_eq!(user.with("HF_HUB_OFFLINE", "1").fields(name), online);
    assert_eq!((online.as_array().unwrap().len(), hub.requests().len()), (ROWS.into(), 0));
}

#[test]
fn a_shuffle_of_remote_row_groups_has_a_window_and_the_next_is_fetched_ahead() {
    let remote = Remote::new();
    let dataset = Dataset::open_with([remote.url(KINDS[0])], &remote.options().dataset).unwrap();
    let small = LoaderOptions { batch_size: Some(1), prefetch: Some(1), ..remote.options() };
    let shuffled = LoaderOptions { shuffle: Some(1), ..small.clone() };
    assert_eq!(
        json!(Loader::over(&dataset, "jtp3", &shuffled).unwrap().state().unwrap())["window"],
        64
    );

    let remote = Remote::new();
    let small = LoaderOptions { dataset: remote.options().dataset, ..small };
    let mut loader = Loader::open([remote.url(KINDS[0])], "jtp3", &small).unwrap();
    assert_eq!(loader.epoch().take(10).count(), 10);
    // Prefetch has reached the row group 10.
    let group = |start: usize| (start + 4096) / picture(40).len();
    let mut starts =
        std::iter::from_fn(|| remote.starts.recv_timeout(Duration::from_secs(60)).ok());
    assert!(starts.any(|start| group(start) == 12));
    assert!(remote.fetched() < 0.4);
}

#[test]
fn a_download_that_gets_on_outlasts_the_time_out_and_is_made_once() {
    let slow = || thread::sleep(Duration::from_millis(50));
    let bytes = [picture(7), noise(4 << 20)].concat();
    let server = Server::start(move |_| {
        let mut reply = Reply::new(200, &bytes[..]);
        reply.pace = slow;
        reply
    });
    let options = json!({ "max_seq_len": 1, "timeout": 2, "patience": 0, "epochs": 1 });
    let options = LoaderOptions::from_json(&options.to_string()).unwrap();
    let open = |name| Loader::open([format!("{}/{name}", server.url)], "jtp3", &options).unwrap();
    assert_eq!((levels(&mut open("slow.png")), server.requests().len()), (vec![7], 1));
}
