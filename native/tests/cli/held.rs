//! An export that a server holds in mid-run.

use std::process::{Child, Stdio};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};

use crate::server::{Reply, Server};
use crate::support::{Place, in_time, png};

/// A picture's URL.
struct Gate {
    url: String,
    /// Who is told of the next request, which is then never answered.
    watcher: Arc<Mutex<Option<Sender<()>>>>,
}

impl Gate {
    fn new() -> Self {
        let watcher = Arc::new(Mutex::new(None::<Sender<()>>));
        let shared = watcher.clone();
        let server = Server::start(move |_| {
            let Some(watcher) = shared.lock().unwrap().take() else {
                return Reply::new(200, png(32, 32, 0));
            };
            watcher.send(()).unwrap();
            loop {
                std::thread::park();
            }
        });
        Self { url: format!("{}/gate.png", server.url), watcher }
    }

    /// Starts the command, and returns once it has asked for the picture.
    fn hold(&self, place: &Place, arguments: &str) -> Child {
        let (watcher, asked) = channel();
        *self.watcher.lock().unwrap() = Some(watcher);
        let child = place.command(arguments).stderr(Stdio::null()).spawn().unwrap();
        in_time(move || asked.recv().unwrap());
        child
    }
}

fn kill(mut child: Child) {
    child.kill().and_then(|()| child.wait()).unwrap();
}

#[test]
fn an_export_that_is_killed_while_it_waits_resumes_to_the_unbroken_result() {
    let (place, gate) = (Place::with_pictures(99), Gate::new());
    let export = format!("export in in {} in --batch-size 7 --max-seq-len 4 --workers 1", gate.url);
    place.run(&format!("{export} --out whole")).ends(0, "");
    kill(gate.hold(&place, &format!("{export} --out out")));
    let (whole, left) = (place.files("whole"), place.batches("out"));
    assert!(!left.is_empty() && !place.path("out/errors.jsonl").exists());
    assert!(left.iter().all(|batch| whole.values().any(|bytes| *bytes == batch.0)));
    place.run(&format!("{export} --out out --resume")).ends(0, "kept");
    place.assert_same("out", "whole");
}

#[test]
fn a_running_export_admits_only_the_other_ranks_of_its_job() {
    let (place, gate) = (Place::with_pictures(1), Gate::new());
    let same = |shard| format!("{} in --shard {shard}", gate.url);
    let first = gate.hold(&place, &format!("export {} --out out", same("0/2")));
    for other in [&same("0/2"), "in --shard 1/2", &same("1/3"), "in"] {
        for existing in ["", "--resume", "--overwrite"] {
            place.run(&format!("export {other} --out out {existing}")).ends(2, "is running");
        }
    }
    place.run(&format!("export {} --out out --overwrite", same("1/2"))).ends(0, "");
    kill(first);
    place.run("export in --out out --overwrite").ends(0, "");
    assert_eq!(place.names("out"), ["00000.safetensors", "errors.jsonl"]);
}
