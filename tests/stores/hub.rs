//! Models and datasets on a mock of the hub.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use patchfeed::{Kind, Location, Recipe};
use serde_json::json;

use crate::server::{Reply, Request, Server};
use crate::user::{User, assert_refused};
use crate::{assert_fault, noise};

const CACHE: &str = ".cache/huggingface/hub";

fn config(side: u32) -> String {
    json!({"image_processor_type": "ViTImageProcessor", "size": side}).to_string()
}

fn recipe(side: u32) -> Recipe {
    Recipe::from_json(&config(side)).unwrap()
}

/// A version of the models is named by the side of their pictures.
fn commit(side: u32) -> String {
    format!("{side:040}")
}

fn refusal(status: u16, code: &str) -> Reply {
    Reply::new(status, "").with("x-error-code", code)
}

fn has_token(request: &Request) -> bool {
    request.header("authorization") == Some("Bearer hf_good")
}

/// As the hub does, it redirects within itself, and names the commit only on the way.
fn model_file(request: &Request, main: u32) -> Reply {
    let (model, revision, file) = match request.path.split('/').collect::<Vec<_>>()[1..] {
        ["o", model, "resolve", revision, file] => (model, revision, file),
        [_, "gated", ..] if !has_token(request) => return refusal(401, "GatedRepo"),
        ["kept", "text", _] => {
            return Reply::new(200, r#"{"model_type": "bert"}"#).with("etag", "t");
        }
        ["kept", _, side] => {
            return Reply::new(200, config(side.parse().unwrap()))
                .with("etag", format!("W/\"e{side}\""));
        }
        _ => return Reply::new(404, ""),
    };
    let side = if revision == "refs%2Fpr%2F1" { 32 } else { revision.parse().unwrap_or(main) };
    let reply = match (model, file) {
        ("private", _) => return Reply::new(401, ""),
        ("gated", _) if !has_token(request) => return refusal(401, "GatedRepo"),
        _ if revision == "nope" => return refusal(404, "RevisionNotFound"),
        ("vit" | "gated", "preprocessor_config.json") | ("text", "config.json") => {
            Reply::new(307, "").with("location", format!("/kept/{model}/{side}"))
        }
        ("vit" | "gated" | "text", _) => refusal(404, "EntryNotFound"),
        _ => return refusal(404, "RepoNotFound"),
    };
    reply.with("x-repo-commit", commit(side))
}

/// The hub, the side that its main branch is at (0 while it is down), and a user of it.
fn hub() -> (Server, Arc<AtomicU32>, User) {
    let main = Arc::new(AtomicU32::new(64));
    let side = main.clone();
    let server = Server::start(move |request| match side.load(SeqCst) {
        0 => Reply::new(503, "").with("retry-after", 0),
        side => model_file(request, side),
    });
    let user = User::new().with("HF_ENDPOINT", format!("{}/", server.url));
    (server, main, user)
}

#[test]
fn a_name_and_a_revision_give_a_recipe_from_configs_alone() {
    let (server, _, user) = hub();
    assert_eq!(user.recipe("hf://o/vit").unwrap(), recipe(64));
    assert_eq!(user.recipe("hf://o/vit@refs/pr/1").unwrap(), recipe(32));
    for Request { path, .. } in server.requests() {
        assert!(path.ends_with("config.json") || path.starts_with("/kept"), "{path}");
    }
}

#[test]
fn a_model_that_cannot_be_used_says_why() {
    let (_, _, user) = hub();
    for (name, why) in [
        ("o/gone", "hf://o/gone: the model was not found"),
        ("o/private", "set HF_TOKEN if it is private"),
        ("on-a-mirror/gone", "the model was not found"),
        ("o/gated", "the model is gated"),
        ("o/text", "text-only"),
        ("o/vit@nope", "revision \"nope\" was not found"),
        ("vit", "hf://OWNER/NAME"),
        ("o/vit@..%2F..%2Fout", "hf://OWNER/NAME"),
        ("o/vit/../out", "hf://OWNER/NAME"),
    ] {
        assert_refused(user.recipe(&format!("hf://{name}")), why);
    }
}

#[test]
fn the_token_comes_from_its_variable_or_its_file_unless_that_is_turned_off() {
    let (_, _, user) = hub();
    assert_eq!(user.with("HF_TOKEN", "hf_good").recipe("hf://o/gated").unwrap(), recipe(64));
    fs::write(user.home().join("token"), "hf_good\n").unwrap();
    let user = user.with("HF_HOME", "~");
    assert_eq!(user.recipe("hf://o/gated").unwrap(), recipe(64));
    assert_refused(user.with("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1").recipe("hf://o/gated"), "gated");
    assert_refused(user.with("HF_TOKEN", "hf_\u{1}").recipe("hf://o/gated"), "HTTP does not allow");
}

#[cfg(unix)]
#[test]
fn the_cache_is_written_as_python_writes_it() {
    let (_, _, user) = hub();
    user.recipe("hf://o/vit").unwrap();
    let folder = user.home().join(CACHE).join("models--o--vit");
    assert_eq!(fs::read_to_string(folder.join("refs/main")).unwrap(), commit(64));
    let link = folder.join(format!("snapshots/{}/preprocessor_config.json", commit(64)));
    assert_eq!(fs::read_link(&link).unwrap().to_str(), Some("../../blobs/e64"));
    assert_eq!(fs::read_to_string(link).unwrap(), config(64));
    assert!(folder.join(format!(".no_exist/{}/processor_config.json", commit(64))).is_file());
}

#[test]
fn the_cache_serves_alone_when_offline_pinned_or_cut_off() {
    let (server, main, user) = hub();
    let offline = user.with("HF_HUB_OFFLINE", "True");
    assert_refused(offline.recipe("hf://o/vit"), "not in the hub's cache, and HF_HUB_OFFLINE");
    assert!(server.requests().is_empty());
    user.recipe("hf://o/vit").unwrap();
    server.requests();

    assert_eq!(offline.recipe("hf://o/vit").unwrap(), recipe(64));
    assert_eq!(user.recipe(&format!("hf://o/vit@{}", commit(64))).unwrap(), recipe(64));
    assert!(server.requests().is_empty());

    main.store(0, SeqCst);
    assert_eq!(user.recipe("hf://o/vit").unwrap(), recipe(64));
    assert_eq!(server.requests().len(), 1);
    assert_refused(user.recipe("hf://o/text"), "503");
    assert!(server.requests().len() > 4);
}

#[test]
fn a_mirror_that_names_commits_only_to_head_fills_the_cache_too() {
    let mirror = Server::start(|request| match Reply::new(200, config(64)) {
        _ if !request.path.ends_with("/preprocessor_config.json") => Reply::new(404, ""),
        file if request.is_head => file.with("etag", "e").with("x-repo-commit", commit(64)),
        file => file,
    });
    let user = User::new().with("HF_ENDPOINT", mirror.url);
    assert_eq!(user.recipe("hf://o/vit").unwrap(), recipe(64));
    assert_eq!(user.with("HF_HUB_OFFLINE", "1").recipe("hf://o/vit").unwrap(), recipe(64));
}

#[test]
fn a_branch_is_asked_about_once_and_followed_when_it_moves() {
    let (server, main, user) = hub();
    user.recipe("hf://o/vit").unwrap();
    server.requests();
    user.recipe("hf://o/vit").unwrap();
    assert_eq!(server.requests().len(), 1);
    main.store(96, SeqCst);
    assert_eq!(user.recipe("hf://o/vit").unwrap(), recipe(96));
    assert_eq!(user.with("HF_HUB_OFFLINE", "1").recipe("hf://o/vit").unwrap(), recipe(96));
}

#[test]
fn configs_of_two_commits_are_not_mixed() {
    let side = AtomicU32::new(64);
    let server = Server::start(move |request| model_file(request, side.fetch_add(16, SeqCst)));
    assert_refused(User::new().with("HF_ENDPOINT", server.url).recipe("hf://o/vit"), "changed");
}

#[test]
fn a_file_that_a_snapshot_lacks_is_not_taken_for_absent() {
    let (_, _, user) = hub();
    let snapshot = user.home().join("models--o--vit/snapshots").join(commit(64));
    fs::create_dir_all(&snapshot).unwrap();
    fs::write(snapshot.join("config.json"), "{}").unwrap();
    let (user, name) =
        (user.with("HF_HUB_CACHE", user.home()), format!("hf://o/vit@{}", commit(64)));
    assert_refused(user.with("HF_HUB_OFFLINE", "1").recipe(&name), "may lack some of its files");
    assert_eq!(user.recipe(&name).unwrap(), recipe(64));
}

#[test]
fn a_cache_that_cannot_be_written_stops_nothing() {
    let (_, _, user) = hub();
    fs::write(user.home().join(".cache"), "a file, where a folder should be").unwrap();
    assert_eq!(user.recipe("hf://o/vit").unwrap(), recipe(64));
}

#[test]
fn a_saved_recipe_may_stand_on_a_model() {
    let (_, _, user) = hub();
    let file = user.home().join("train.json");
    fs::write(&file, r#"{"version": 1, "base": "hf://o/gated", "flip": 0.5}"#).unwrap();
    let found = user.with("HF_TOKEN", "hf_good").recipe(file.to_str().unwrap());
    assert_eq!(found.unwrap(), recipe(64).with(|rules| rules.flip = 0.5).unwrap());
}

/// A private dataset, whose files and second page of names are on another host.
fn dataset() -> (Server, User) {
    let entry = |kind, path| json!({"type": kind, "path": path});
    let cdn = Server::start(move |request| match request.path.as_str() {
        "/page" => Reply::new(200, json!([entry("file", "a/b/0.tar")]).to_string()),
        _ => Reply::range(request, &noise(100)),
    });
    let cdn_url = cdn.url.clone();
    let hub = Server::start(move |request| match request.path.as_str() {
        _ if !has_token(request) => Reply::new(401, ""),
        "/datasets/o/n/resolve/refs%2Fconvert%2Fparquet/a/b%231.tar" => {
            Reply::new(302, "").with("location", format!("{cdn_url}/blob"))
        }
        "/api/datasets/o/n/tree/main/a?recursive=true" => {
            let page = json!([entry("directory", "a/b"), entry("file", "a/b/1.tar")]);
            Reply::new(200, page.to_string())
                .with("link", format!("<{cdn_url}/page>; rel=\"next\""))
        }
        _ => refusal(404, "EntryNotFound"),
    });
    (cdn, User::new().with("HF_ENDPOINT", hub.url).with("HF_TOKEN", "hf_good"))
}

const SHARD: &str = "hf://datasets/o/n@refs/convert/parquet/a/b#1.tar";

#[test]
fn a_dataset_is_listed_and_read_with_a_token_that_stays_with_the_hub() {
    let (cdn, user) = dataset();
    assert_eq!(user.range(SHARD, 10..20).unwrap(), noise(100)[10..20]);
    assert_eq!(user.list("hf://datasets/o/n/a/").unwrap(), ["b/0.tar", "b/1.tar"]);
    assert_eq!(user.list("hf://datasets/o/n/none").unwrap(), [""; 0]);
    assert_fault(user.read("hf://datasets/o/n/none"), Kind::NotFound, "not found in the dataset");
    let tokens: Vec<_> =
        cdn.requests().iter().map(|got| got.header("authorization").is_some()).collect();
    assert_eq!(tokens, [false; 4]);

    let named = Location::new("table.csv").named_inside(SHARD).unwrap();
    assert_fault(user.read(named), Kind::NotFound, "asked without credentials");
}

/// A link holds for the `Range` that it was resolved with, if any, and for so many requests.
fn hub_with_links(uses: u32) -> (Server, User) {
    let used = AtomicU32::new(0);
    let hub = Server::start(move |request| {
        let bound = request.header("range").unwrap_or_default();
        let Some(link) = request.path.strip_prefix("/cdn?") else {
            used.store(0, SeqCst);
            return Reply::new(302, "").with("location", format!("/cdn?{bound}"));
        };
        match !request.is_head && used.fetch_add(1, SeqCst) >= uses || !["", bound].contains(&link)
        {
            true => Reply::new(403, ""),
            false => Reply::range(request, &noise(100)),
        }
    });
    let user = User::new().with("HF_ENDPOINT", &hub.url);
    (hub, user)
}

#[test]
fn a_file_is_resolved_once_without_a_range_and_again_when_its_link_expires() {
    for (uses, wanted) in [(99, 1), (4, 3)] {
        let (hub, user) = hub_with_links(uses);
        assert_eq!(user.in_ranges(SHARD, 10).unwrap(), noise(100));
        let resolves = hub.requests().into_iter().filter(|asked| asked.path.contains("/resolve/"));
        let ranges = Vec::from_iter(resolves.map(|asked| asked.header("range").is_some()));
        assert_eq!(ranges, vec![false; wanted]);
    }
}

#[test]
fn offline_a_dataset_is_what_python_has_fetched() {
    let user = dataset().1.with("HF_HUB_OFFLINE", "1");
    let folder = user.home().join(CACHE).join("datasets--o--n");
    for (path, text) in [("refs/main", "abc"), ("snapshots/abc/a/0.tar", "cached")] {
        fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
        fs::write(folder.join(path), text).unwrap();
    }
    assert_eq!(user.range("hf://datasets/o/n/a/0.tar", 1..5).unwrap(), b"ache");
    assert_fault(user.read(SHARD), Kind::NotFound, "HF_HUB_OFFLINE");
    assert_fault(user.list("hf://datasets/o/n/a"), Kind::Unsupported, "only part of a folder");
}
