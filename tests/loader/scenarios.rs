//! tests/scenarios.json on threads and on processes. The npm package's tests run the same table.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use patchfeed::run::Streamed;
use patchfeed::{
    Batch, Draw, Error, Fault, Images, Kind, Load, Loader, LoaderBuilder, Order, Patches, Pool,
    Recipe, Stage, Stream, WorkerInfo,
};
use serde_json::{Value, json};

use crate::support::*;

fn scenarios(kind: &str) -> Vec<Value> {
    let table: Value = serde_json::from_str(include_str!("../scenarios.json")).unwrap();
    table[kind].as_array().unwrap().clone()
}

fn number(value: &Value) -> usize {
    value.as_u64().unwrap() as usize
}

fn epochs(scenario: &Value) -> u64 {
    scenario["epochs"].as_u64().unwrap_or(2)
}

fn strings(list: &Value) -> Vec<String> {
    serde_json::from_value(list.clone()).unwrap()
}

fn obey(key: &str) -> Result<(), Fault> {
    match key.split(' ').next() {
        Some("fail") => Err(Fault::new(Stage::Read, "told to fail")),
        Some("die") if is_rerun() => std::process::exit(3),
        Some("die" | "throw") => panic_quickly("told to"),
        Some("hang") => loop {
            std::thread::park();
        },
        _ => Ok(()),
    }
}

fn assert_batches<T>(mut loader: Loader<Batch<String, T>>, scenario: &Value) {
    let (mut items, mut failures) = (0, 0);
    for epoch in 0..epochs(scenario) {
        let mut spell = |batch: Batch<String, T>| {
            items += batch.keys.len() as u64;
            failures += batch.errors.len() as u64;
            let errors = batch.errors.iter().map(|error| {
                format!("{}: {} {}", error.key, error.stage, json!(error.kind).as_str().unwrap())
            });
            let mut keys = batch.keys;
            // The order's own tests pin each shuffle.
            if scenario["shuffle"].is_object() {
                keys.sort();
            }
            Value::from_iter(keys.into_iter().chain(errors))
        };
        let batches = Value::from_iter(loader.epoch().map(|batch| match batch {
            Err(Error::Stream(_)) => json!("lost"),
            batch => spell(batch.unwrap()),
        }));
        assert_eq!(batches, scenario["batches"], "{}, epoch {epoch}", scenario["name"]);
    }
    assert_eq!((loader.stats().items, loader.stats().failures), (items, failures));
}

struct Obedient;

impl Load for Obedient {
    type Key = String;
    type Item = ();
    type State = ();

    fn start(&self, _: WorkerInfo) -> Result<(), Fault> {
        Ok(())
    }

    fn load(&self, (): &mut (), key: &String, _: Draw) -> Result<(), Fault> {
        obey(key)
    }

    fn name(&self, key: &String) -> String {
        key.clone()
    }
}

type Keyed<L> = LoaderBuilder<patchfeed::run::Keyed<L>, Batch<String, Vec<<L as Load>::Item>>>;

fn keyed<L: Load<Key = String>>(source: L, scenario: &Value) -> Keyed<L> {
    let pool = Pool::builder().workers(number(&scenario["workers"])).timeout(TIMEOUT);
    Loader::builder(pool.build(source).unwrap(), Order::new(strings(&scenario["keys"])))
        .batch_size(number(&scenario["batchSize"]))
        .epochs(epochs(scenario))
}

/// Counts each key's tries.
#[derive(Clone, Default)]
struct Server(Arc<Mutex<HashMap<String, usize>>>);

impl Server {
    fn read(&self, key: &str) -> Result<Vec<u8>, Fault> {
        let tries = *self.0.lock().unwrap().entry(key.into()).and_modify(|n| *n += 1).or_insert(1);
        let (size, manner) = key.split_once(' ').unwrap_or((key, ""));
        let busy = manner.strip_prefix("busy").map_or(0, |times| times.parse().unwrap());
        if manner == "gone" {
            return Err(Fault::new(Stage::Read, "gone").of(Kind::NotFound));
        } else if tries <= busy {
            let mut fault = Fault::new(Stage::Read, "busy").of(Kind::Unavailable);
            fault.retry_after = Some(Duration::ZERO);
            return Err(fault);
        }
        let (width, height) = size.split_once('x').unwrap();
        Ok(grey_png(width.parse().unwrap(), height.parse().unwrap()))
    }

    fn assert_reads<L: Load<Key = String>>(scenario: &Value, loader: impl Fn(Self) -> Keyed<L>) {
        let server = Self::default();
        assert_batches(loader(server.clone()).start().unwrap(), scenario);
        let tries = server.0.lock().unwrap();
        let tries = Value::from_iter(strings(&scenario["keys"]).iter().map(|key| tries[key]));
        assert_eq!(tries, scenario["tries"], "{}", scenario["name"]);
    }
}

fn pictures(server: Server) -> impl Load<Key = String, Item = Patches> {
    let recipe = r#"{ "version": 1, "base": "vit", "patch_size": 4, "size": { "rule": "keep" } }"#;
    Images::new(Recipe::from_json(recipe).unwrap()).reading(move |key: &String| server.read(key))
}

struct Script {
    keys: Vec<String>,
    next: usize,
    skips: bool,
}

impl Script {
    fn new(scenario: &Value, worker: WorkerInfo) -> Result<Self, Fault> {
        let keys = strings(&scenario["streams"][worker.worker]);
        Ok(Self { keys, next: 0, skips: scenario["skips"] == true })
    }
}

impl Stream for Script {
    type Item = ();

    fn begin(&mut self, _: u64) -> Result<(), Fault> {
        self.next = 0;
        Ok(())
    }

    fn next(&mut self) -> Option<(String, Result<(), Fault>)> {
        let key = self.keys.get(self.next)?.clone();
        self.next += 1;
        Some((key.clone(), obey(&key)))
    }

    fn skip(&mut self, count: u64) -> Result<String, Fault> {
        self.next = count as usize;
        let key = Some(self.keys[self.next - 1].clone()).filter(|_| self.skips);
        key.ok_or(Fault::new(Stage::Read, "cannot skip"))
    }
}

fn assert_streams<S: Stream>(
    loader: LoaderBuilder<Streamed<S>, Batch<String, Vec<S::Item>>>,
    scenario: &Value,
) {
    let mut loader = loader
        .workers(scenario["streams"].as_array().unwrap().len())
        .batch_size(number(&scenario["batchSize"]))
        .drop_last(scenario["dropLast"] == true)
        .timeout(TIMEOUT)
        .epochs(epochs(scenario));
    if let shuffle @ Value::Object(_) = &scenario["shuffle"] {
        loader = loader.shuffle(number(&shuffle["seed"]) as u64, number(&shuffle["buffer"]));
    }
    assert_batches(loader.start().unwrap(), scenario);
}

#[test]
fn threads_meet_the_table() {
    for scenario in scenarios("sources") {
        assert_batches(keyed(Obedient, &scenario).start().unwrap(), &scenario);
    }
    for scenario in scenarios("reads") {
        Server::assert_reads(&scenario, |server| keyed(pictures(server), &scenario));
    }
    for scenario in scenarios("streams") {
        let script = scenario.clone();
        assert_streams(Loader::stream(move |worker| Script::new(&script, worker)), &scenario);
    }
}

#[cfg(feature = "process")]
mod processes {
    use std::process::{Command, Stdio};

    use patchfeed::{ProcessSource, process_stream, serve, serve_stream};

    use super::*;

    #[test]
    #[ignore = "the program of the children"]
    fn child() {
        let Ok(scenario) = std::env::var("SCENARIO") else { return };
        let scenario: Value = serde_json::from_str(&scenario).unwrap();
        let served = if scenario["streams"].is_array() {
            serve_stream(|worker| Script::new(&scenario, worker))
        } else if scenario["tries"].is_array() {
            serve(pictures(Server::default()))
        } else {
            serve(Obedient)
        };
        served.unwrap();
    }

    fn program(scenario: &Value) -> Command {
        let mut command = rerun("scenarios::processes::child");
        command.env("SCENARIO", scenario.to_string()).stdout(Stdio::null());
        command
    }

    #[test]
    fn processes_meet_the_table() {
        for scenario in scenarios("sources") {
            let source = ProcessSource::<String, ()>::new(program(&scenario));
            assert_batches(keyed(source, &scenario).start().unwrap(), &scenario);
        }
        for scenario in scenarios("reads") {
            Server::assert_reads(&scenario, |server| {
                let source = ProcessSource::<String, Patches>::new(program(&scenario));
                keyed(source.reading(pictures(server)), &scenario).joins(Patches::joins)
            });
        }
        for scenario in scenarios("streams") {
            assert_streams(Loader::stream(process_stream::<()>(program(&scenario))), &scenario);
        }
    }
}
