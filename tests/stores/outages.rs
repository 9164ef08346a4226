//! A store that is away for a while, or for good: the rows of tests/scenarios.json, and more.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use patchfeed::{
    Dataset, DatasetOptions, Error, Failure, Images, Kind, Loader, Pool, Recipe, Samples,
};
use serde_json::{Value, json};

use crate::server::{Reply, Server};

const PICTURE: &[u8] = include_bytes!("../../samples/planet.jpg");
/// Long enough for a small picture on a busy machine.
const TIMEOUT: Duration = Duration::from_secs(3);

fn keys(row: &Value) -> impl Iterator<Item = &str> {
    row["keys"].as_array().unwrap().iter().map(|key| key.as_str().unwrap())
}

fn serve(row: Value) -> Server {
    let turns = Mutex::new(HashMap::new());
    Server::start(move |request| {
        let turn =
            *turns.lock().unwrap().entry(request.path.clone()).and_modify(|n| *n += 1).or_insert(1);
        let (name, extension) = request.path.split_once('.').unwrap();
        let manner = name.split_once('-').map_or("", |(_, manner)| manner);
        let (manner, times) = manner
            .split_once('x')
            .map_or((manner, u32::MAX), |(manner, times)| (manner, times.parse().unwrap()));
        match if turn <= times { manner } else { "" } {
            "" if extension == "csv" => {
                let folder = format!("http://{}/", request.header("host").unwrap());
                let folder = if row["urls"] == true { &folder } else { "" };
                let lines = String::from_iter(keys(&row).map(|key| format!("{folder}{key}.jpg\n")));
                Reply::range(request, format!("image\n{lines}").as_bytes())
            }
            "" => Reply::new(200, PICTURE),
            "cut" => Reply::new(200, "half").with("content-length", 8),
            "silent" => loop {
                std::thread::park();
            },
            "429" => Reply::new(429, "").with("ratelimit", "\"resolvers\";r=0;t=0"),
            "400" => {
                Reply::new(400, "<Error><Code>RequestTimeout</Code></Error>").with("retry-after", 0)
            }
            status => Reply::new(status.parse().unwrap(), "").with("retry-after", 0),
        }
    })
}

fn open(row: &Value, server: &Server) -> Result<(Dataset, Pool<Samples>), Error> {
    let patience = Duration::from_secs_f64(row["patience"].as_f64().unwrap());
    let inputs = match row["table"].as_str() {
        Some(table) => vec![format!("{}/{table}.csv", server.url)],
        None => keys(row).map(|key| format!("{}/{key}.jpg", server.url)).collect(),
    };
    let dataset = Dataset::open_with(inputs, &DatasetOptions::default().patience(patience))?;
    let pool = Pool::builder().workers(1).reads(1).timeout(TIMEOUT).patience(patience);
    let recipe = Recipe::jtp3().with(|rules| rules.patch_size = 4)?;
    Ok((dataset, pool.build(Samples::new(Images::new(recipe)))?))
}

fn short(key: &str) -> &str {
    key.rsplit('/').next().unwrap().trim_end_matches(".jpg")
}

fn spell(error: &Failure) -> String {
    format!("{}: {} {}", short(&error.key), error.stage, json!(error.kind).as_str().unwrap())
}

fn meet(row: &Value) {
    let (server, name) = (serve(row.clone()), &row["name"]);
    let (dataset, pool) = match open(row, &server) {
        Err(error) => {
            return assert!(
                row["unlisted"] == true && error.to_string().contains("patience"),
                "{name}: {error}"
            );
        }
        Ok(opened) => opened,
    };
    let loader = Loader::builder(pool.clone(), dataset.order()).batch_size(2).epochs(1);
    let mut loader = loader.start().unwrap();
    let batches = Value::from_iter(loader.epoch().map(|batch| match batch {
        Ok(batch) => {
            let keys = batch.keys.iter().map(|sample| short(&sample.key()).to_owned());
            Value::from_iter(keys.chain(batch.errors.iter().map(spell)))
        }
        Err(Error::Outage(_)) => json!("outage"),
        Err(error) => panic!("{name}: {error}"),
    }));
    assert_eq!(batches, row["batches"], "{name}");
    if let Some(next) = row["position"].as_u64() {
        let position = loader.position().unwrap();
        assert_eq!((position.epoch, position.next), (0, next), "{name}");
    }
    if row["load"].is_array() {
        let results = pool.load((0..dataset.len()).map(|index| dataset.sample(index)));
        let spelled = results.iter().zip(keys(row));
        let spelled =
            spelled.map(|(result, key)| result.as_ref().map_or_else(spell, |_| key.into()));
        assert_eq!(Value::from_iter(spelled), row["load"], "{name}");
    }
}

#[test]
fn threads_meet_the_table() {
    let table: Value = serde_json::from_str(include_str!("../scenarios.json")).unwrap();
    std::thread::scope(|scope| {
        for row in table["outages"].as_array().unwrap() {
            scope.spawn(|| meet(row));
        }
    });
}

#[test]
fn a_server_of_loose_pictures_that_has_never_answered_is_not_waited_for() {
    let row = json!({ "patience": 600, "keys": ["a-503"] });
    let (dataset, pool) = open(&row, &serve(row.clone())).unwrap();
    let failure = pool.load([dataset.sample(0)]).remove(0).unwrap_err();
    assert!(failure.kind == Kind::Unavailable && failure.message.contains("6 times"), "{failure}");
}
