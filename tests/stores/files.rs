//! Local files.

use std::fs::{self, File};
use std::io::{Read, Write};

use patchfeed::{Fault, Kind, Location};
use tempfile::TempDir;

use crate::{NO_LIMIT, assert_fault, noise};

fn file_of(bytes: &[u8]) -> (TempDir, Location) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    fs::write(&path, bytes).unwrap();
    (folder, path.into())
}

#[test]
fn a_file_is_read_whole_or_by_range_up_to_a_limit() {
    let bytes = noise(1000);
    let (_folder, location) = file_of(&bytes);
    assert_eq!(location.read(1000).unwrap(), bytes);
    assert_fault(location.read(999), Kind::TooLarge, "1000 bytes, over the limit of 999");

    let file = location.open().unwrap();
    assert_eq!(file.size(), 1000);
    assert_eq!(file.read(990..1000, 10).unwrap(), bytes[990..]);
    assert_fault(file.read(0..11, 10), Kind::TooLarge, "over the limit");
    assert_fault(file.read(0..u64::MAX, NO_LIMIT), Kind::CutShort, "it has 1000 bytes");
}

#[test]
fn a_file_that_is_written_while_it_is_read_is_an_error() {
    let (_folder, location) = file_of(&noise(1000));
    let file = location.open().unwrap();
    let mut body = file.body(0..100).unwrap();
    body.read_exact(&mut [0; 10]).unwrap();
    File::options()
        .append(true)
        .open(location.as_path().unwrap())
        .unwrap()
        .write_all(b"+")
        .unwrap();
    assert_fault(body.read(&mut [0; 10]).map_err(Fault::from), Kind::Changed, "has changed");
    assert_fault(file.read(0..10, NO_LIMIT), Kind::Changed, "has changed");
}

#[test]
fn a_file_replaced_by_one_of_its_length_and_time_is_an_error() {
    let ((_old, old), (_new, new)) = (file_of(b"old"), file_of(b"new"));
    let (file, path) = (old.open().unwrap(), old.as_path().unwrap());
    let metadata = fs::metadata(path).unwrap();
    let replacement = File::options().write(true).open(new.as_path().unwrap()).unwrap();
    // Only a file system that tells a file's birth promises so much.
    let time = metadata.created().and(metadata.modified()).unwrap_or(std::time::UNIX_EPOCH);
    replacement.set_modified(time).unwrap();
    fs::rename(new.as_path().unwrap(), path).unwrap();
    assert_fault(file.read(0..3, NO_LIMIT), Kind::Changed, "has changed");
}

#[cfg(unix)]
#[test]
fn what_is_not_a_file_says_what_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name| Location::from(folder.path().join(name));
    std::os::unix::fs::symlink("gone", folder.path().join("link")).unwrap();
    let made = std::process::Command::new("mkfifo").arg(folder.path().join("pipe")).status();
    assert!(made.unwrap().success());

    assert_fault(at("").read(NO_LIMIT), Kind::Unsupported, "a folder");
    assert_fault(at("link").read(NO_LIMIT), Kind::NotFound, "a link to gone");
    assert_fault(Location::new("/dev/zero").read(NO_LIMIT), Kind::Unsupported, "a device");
    assert_fault(Location::new("gs://b/a.jpg").open(), Kind::Unsupported, "a URL must start");
    assert_fault(at("pipe").open(), Kind::Unsupported, "a pipe");
    std::thread::scope(|scope| {
        scope.spawn(|| fs::write(folder.path().join("pipe"), b"four"));
        assert_fault(at("pipe").read(3), Kind::TooLarge, "over the limit of 3");
    });
}
