//! Child processes as workers. The children are this test program, run again.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use patchfeed::{
    Draw, Error, Fault, Load, Loader, Order, Pool, ProcessSource, Stage, WorkerInfo,
    process_stream, serve, serve_stream,
};
use serde_bytes::ByteBuf;

use crate::stream::{Share, outcomes};
use crate::support::*;

/// Does what its key says.
struct Obedient;

/// Leaves a file to show that it was dropped.
struct State(WorkerInfo);

impl Drop for State {
    fn drop(&mut self) {
        if let Ok(folder) = std::env::var("FAREWELL") {
            std::fs::write(format!("{folder}/{}", self.0.worker), "").unwrap();
        }
    }
}

fn hang() -> ! {
    loop {
        std::thread::park();
    }
}

impl Load for Obedient {
    type Key = String;
    type Item = ByteBuf;
    type State = State;

    fn start(&self, worker: WorkerInfo) -> Result<State, Fault> {
        if std::env::var("REFUSE").is_ok() {
            return Err(Fault::new(Stage::Read, "no licence"));
        }
        // Opening a named pipe waits for its other end, so both children must be here at once.
        if let Ok(pipe) = std::env::var("MEET") {
            std::fs::File::options()
                .read(worker.worker == 0)
                .write(worker.worker == 1)
                .open(pipe)?;
        }
        Ok(State(worker))
    }

    fn load(&self, _: &mut State, key: &String, draw: Draw) -> Result<ByteBuf, Fault> {
        println!("printing does no harm");
        let text = match key.split_once(' ').unwrap_or((key, "")) {
            ("bytes", len) => return Ok(ByteBuf::from(pattern(len.parse().unwrap()))),
            ("pid", _) => std::process::id().to_string(),
            ("env", name) => format!("{:?}", std::env::var(name).ok()),
            ("draw", _) => format!("{} {} {}", draw.seed, draw.epoch, draw.index),
            ("fail", _) => return Err(Fault::new(Stage::Decode, "bad data")),
            ("panic", _) => panic!("out of range"),
            ("abort", _) => std::process::abort(),
            ("exit", _) => std::process::exit(3),
            ("spawn", _) => {
                let mut sleeper = Command::new("sleep").arg("600").spawn()?;
                println!("hanging");
                sleeper.wait()?.to_string()
            }
            _ => hang(),
        };
        Ok(ByteBuf::from(text))
    }

    fn name(&self, key: &String) -> String {
        key.clone()
    }
}

fn pattern(len: usize) -> Vec<u8> {
    (0..len).map(|at| ((at + len) % 251) as u8).collect()
}

#[test]
#[ignore = "the program of a source's children"]
fn source_child() {
    if is_rerun() {
        serve(Obedient).unwrap();
    }
}

#[test]
#[ignore = "the program of a stream's children"]
fn stream_child() {
    let visit = |number| match number {
        102 => Err(Fault::new(Stage::Decode, "bad data")),
        103 => std::process::exit(3),
        104 => panic_quickly("out of range"),
        109 => hang(),
        _ => Ok(()),
    };
    if is_rerun() {
        serve_stream(|worker| Ok(Share::new(worker, visit))).unwrap();
    }
}

type Children = Pool<ProcessSource<String, ByteBuf>>;

fn quiet(name: &str) -> Command {
    let mut command = rerun(name);
    command.stdout(Stdio::null()).stderr(Stdio::null());
    command
}

fn program() -> Command {
    quiet("process::source_child")
}

fn children(workers: usize, command: Command) -> Result<Children, Error> {
    Pool::builder().workers(workers).build(ProcessSource::new(command))
}

fn ask(pool: &Children, keys: &[&str]) -> Vec<String> {
    let results = pool.load(keys.iter().map(|key| key.to_string())).into_iter();
    results
        .map(|result| {
            result
                .map_or_else(|e| e.to_string(), |item| String::from_utf8(item.into_vec()).unwrap())
        })
        .collect()
}

fn signal(signal: &str, pid: &str) -> bool {
    Command::new("sh")
        .args(["-c", &format!("kill -{signal} {pid}")])
        .output()
        .unwrap()
        .status
        .success()
}

#[test]
fn items_of_any_size_come_back_whole() {
    let lens = [0, 1, 800_000, 9_000_000, 5, 20_000_000, 70_000];
    let results = children(2, program()).unwrap().load(lens.map(|len| format!("bytes {len}")));
    assert!(results.into_iter().map(|item| item.unwrap().into_vec()).eq(lens.map(pattern)));
}

#[test]
fn a_child_is_told_the_seed_the_epoch_and_the_index() {
    let order = Order::new(["draw".to_owned(), "draw".to_owned()]).seed(7);
    let mut loader = Loader::builder(children(1, program()).unwrap(), order).start().unwrap();
    loader.set_epoch(3).unwrap();
    assert_eq!(epoch(&mut loader).concat(), [ByteBuf::from("7 3 0"), ByteBuf::from("7 3 1")]);
}

#[test]
fn an_error_a_panic_or_a_death_costs_one_item() {
    let answers = ask(
        &children(1, program()).unwrap(),
        &["pid", "fail", "pid", "panic", "abort", "exit", "pid"],
    );
    assert_eq!(answers[0], answers[2]);
    assert_eq!(answers[1], "fail: decode: bad data");
    assert_eq!(answers[3], "panic: worker: panicked: out of range");
    assert!(
        answers[4].starts_with("abort: worker: the child process died")
            && answers[4].contains("SIGABRT")
    );
    assert_eq!(answers[5], "exit: worker: the child process died (exit status: 3)");
    assert!(answers[6].parse::<u32>().is_ok() && answers[6] != answers[0]);
}

#[test]
fn a_child_that_times_out_is_killed_reaped_and_replaced() {
    let pool =
        Pool::builder().workers(1).timeout(TIMEOUT).build(ProcessSource::new(program())).unwrap();
    let answers = ask(&pool, &["pid", "hang", "pid"]);
    assert!(answers[1].starts_with("hang: timeout: "));
    drop(pool.pause().unwrap());
    assert_eq!([signal("0", &answers[0]), signal("0", &answers[2])], [false, true]);
}

/// A pipe as the children's standard output: it ends when the last process that holds it has.
fn watched_children() -> (Children, BufReader<std::io::PipeReader>) {
    let ((reader, writer), mut command) = (std::io::pipe().unwrap(), program());
    command.stdout(writer);
    (children(1, command).unwrap(), BufReader::new(reader))
}

fn await_hang_then_end(mut output: impl BufRead + Send + 'static, stop: impl FnOnce()) {
    assert!(output.by_ref().lines().any(|line| line.unwrap() == "hanging"));
    stop();
    let ended = Count::default();
    let ending = Dropped(ended.clone());
    std::thread::spawn(move || (output.read_to_end(&mut Vec::new()), drop(ending)));
    ended.reach(1);
}

#[test]
fn dropping_a_pool_kills_a_busy_child_and_all_that_it_started() {
    let (pool, output) = watched_children();
    let loader = Loader::builder(pool, Order::new(["spawn".to_owned()])).start().unwrap();
    await_hang_then_end(output, || drop(loader));
}

#[test]
#[ignore = "the parent that is killed"]
fn doomed_parent() {
    if is_rerun() {
        ask(&children(2, rerun("process::source_child")).unwrap(), &["spawn"]);
    }
}

#[test]
fn idle_and_busy_children_exit_when_their_parent_is_killed() {
    let mut parent = rerun("process::doomed_parent")
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    await_hang_then_end(BufReader::new(parent.stdout.take().unwrap()), || parent.kill().unwrap());
    parent.wait().unwrap();
}

#[test]
fn a_child_that_dies_while_idle_costs_no_item() {
    let pool = children(1, program()).unwrap();
    let first = ask(&pool, &["pid"]).remove(0);
    assert!(signal("KILL", &first));
    // Waits until all its threads have gone, but leaves the reaping to the pool.
    let pid = rustix::process::Pid::from_raw(first.parse().unwrap()).unwrap();
    let ended = rustix::process::WaitIdOptions::EXITED | rustix::process::WaitIdOptions::NOWAIT;
    rustix::process::waitid(rustix::process::WaitId::Pid(pid), ended).unwrap();
    assert_ne!(ask(&pool, &["pid"])[0].parse::<u32>().unwrap().to_string(), first);
}

#[test]
fn children_start_in_parallel_and_drop_their_state_on_close() {
    let (folder, mut command) = (tempfile::tempdir().unwrap(), program());
    let pipe = folder.path().join("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    command.env("MEET", pipe).env("FAREWELL", folder.path());
    let pool = children(2, command).unwrap();
    let pid = ask(&pool, &["pid"]).remove(0);
    pool.close();
    assert!(
        folder.path().join("0").exists() && folder.path().join("1").exists() && !signal("0", &pid)
    );
}

#[test]
fn the_childs_environment_is_scoped_and_the_parents_untouched() {
    let names = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "CUDA_VISIBLE_DEVICES"];
    let (before, keys) = (names.map(std::env::var_os), names.map(|name| format!("env {name}")));
    let answers = ask(&children(1, program()).unwrap(), &keys.each_ref().map(String::as_str));
    assert_eq!(answers, [r#"Some("1")"#, r#"Some("1")"#, r#"Some("")"#]);
    assert_eq!(names.map(std::env::var_os), before);
    let mut chosen = program();
    chosen.env(names[0], "4");
    assert_eq!(ask(&children(1, chosen).unwrap(), &[&keys[0]]), [r#"Some("4")"#]);
}

#[test]
fn a_child_that_cannot_serve_fails_the_build_with_the_reason() {
    let mut refusing = program();
    refusing.env("REFUSE", "1");
    for (workers, command, words) in [
        (2, Command::new("./no-such-program"), "cannot run ./no-such-program"),
        (2, Command::new("true"), "does it call serve()?"),
        (2, quiet("process::stream_child"), "serve_stream()"),
        (2, refusing, "no licence"),
        (0, program(), "at least one worker"),
    ] {
        let error = children(workers, command).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_child_with_another_item_type_is_named_as_the_cause() {
    let pool =
        Pool::builder().workers(1).build(ProcessSource::<String, u8>::new(program())).unwrap();
    assert!(
        pool.load(["bytes 9".to_owned()])[0]
            .as_ref()
            .unwrap_err()
            .message
            .contains("same item type")
    );
}

#[test]
fn a_stream_in_children_loses_one_entry_to_each_fault() {
    let factory = process_stream::<u64>(quiet("process::stream_child"));
    let mut loader =
        Loader::stream(factory).workers(2).timeout(TIMEOUT).batch_size(4).start().unwrap();
    assert_eq!(epoch(&mut loader).concat(), Vec::from_iter(0..10));
    let (items, errors) = outcomes(&mut loader);
    assert_eq!(items, [100, 101, 105, 106, 107, 108]);
    let starts = [
        "n102: decode: bad data",
        "n103: worker: the child process died",
        "n104: worker: panicked: out of range",
        "n109: timeout",
    ];
    assert!(
        errors.len() == 4
            && errors.iter().zip(starts).all(|(error, start)| error.starts_with(start)),
        "{errors:?}"
    );
    assert_eq!(epoch(&mut loader).concat(), Vec::from_iter(200..210));
}
