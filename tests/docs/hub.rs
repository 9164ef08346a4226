//! A mock of the hub, which serves what an example's set-up puts in a folder.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::server::{Reply, Server};

/// `hf://NAME/PATH` is the file `NAME/PATH` under `root`.
pub fn start(root: PathBuf) -> Server {
    Server::start(move |request| {
        let path = request.path.trim_end_matches("?recursive=true").replace("%2F", "/");
        let found = match path.strip_prefix("/api/").and_then(|path| path.split_once("/tree/main"))
        {
            Some((name, folder)) => {
                let files = files(&root.join(name), folder.trim_start_matches('/').as_ref());
                Some(Reply::new(200, json!(files).to_string()))
            }
            None => fs::read(root.join(path[1..].replace("/resolve/main", "")))
                .ok()
                .map(|file| Reply::range(request, &file)),
        };
        found.unwrap_or_else(|| Reply::new(404, ""))
    })
}

fn files(repository: &Path, path: &Path) -> Vec<Value> {
    let entries = fs::read_dir(repository.join(path)).into_iter().flatten().flatten();
    let listed = entries.flat_map(|entry| {
        let path = path.join(entry.file_name());
        match entry.path().is_dir() {
            true => files(repository, &path),
            false => vec![json!({"type": "file", "path": path})],
        }
    });
    listed.collect()
}
