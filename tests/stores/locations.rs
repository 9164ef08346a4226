//! What a location means, before anything is read.

use patchfeed::{Kind, Location};

use crate::assert_fault;

#[test]
fn a_key_leaves_out_passwords_and_signatures() {
    for (url, key) in [
        ("https://me:p%40ss@host/a.jpg", "https://host/a.jpg"),
        ("HTTP://host/a.jpg?id=7&access_token=t&w=2#top", "http://host/a.jpg?id=7&w=2"),
        ("https://host/a?X-Amz-Credential=c&X-Amz-Signature=s&X-Amz-Date=1", "https://host/a"),
        ("https://host/a?AWSAccessKeyId=k&Signature=s", "https://host/a"),
        ("https://host/é 1{0..9}.jpg", "https://host/é 1{0..9}.jpg"),
        ("https://me:secret@no host/a.jpg?token=t", "https://no host/a.jpg"),
        ("s3://id:secret@bucket/a@2.jpg", "s3://bucket/a@2.jpg"),
        ("s3://bucket/what?key=1#2.jpg", "s3://bucket/what?key=1#2.jpg"),
        ("hf://datasets/o/n@v1/a.zip", "hf://datasets/o/n@v1/a.zip"),
    ] {
        let location = Location::new(url);
        assert_eq!(location.to_string(), key);
        assert_eq!(format!("{location:?}"), format!("Location({key:?})"));
    }
}

#[test]
fn a_file_has_one_name_in_every_store() {
    for folder in ["photos", "https://host/photos/?sig=1", "s3://b/photos/", "hf://datasets/o/n"] {
        let file = Location::new(folder).join("cats/50% #1?é.jpg");
        assert_eq!(file.file_name(), "50% #1?é.jpg");
        assert_eq!(file.parent().file_name(), "cats");
    }
    assert_eq!(Location::new("https://host/a%20b.zip?download=1").file_name(), "a b.zip");
}

#[test]
fn a_path_in_a_table_starts_at_the_table() {
    for (table, name, key) in [
        ("data/t.csv", "a.jpg", "data/a.jpg"),
        ("t.csv", "a.jpg", "a.jpg"),
        ("data/t.csv", "/b/a.jpg", "/b/a.jpg"),
        ("data/t.csv", "file:///b/a%20b.jpg", "/b/a b.jpg"),
        ("http://host/x/y/t.csv?v=2", "./../a b#.jpg", "http://host/x/a%20b%23.jpg"),
        ("s3://bucket/x/t.csv", "../a b.jpg", "s3://bucket/a b.jpg"),
        ("hf://datasets/o/n/x/t.csv", "../a.jpg", "hf://datasets/o/n/a.jpg"),
    ] {
        let named = Location::new(table).named_inside(name).unwrap();
        assert_eq!((named.to_string().as_str(), named.is_trusted()), (key, true));
    }
}

#[test]
fn a_remote_table_names_nothing_local_nor_in_another_bucket_or_repository() {
    for table in ["http://host/t.csv", "s3://bucket/t.csv", "hf://datasets/o/n/t.csv"] {
        let table = Location::new(table);
        for local in ["/etc/hosts", "FILE:///etc/hosts", r"C:\a.jpg", r"\\server\a.jpg"] {
            assert_fault(table.named_inside(local), Kind::Denied, "cannot name a local");
        }
        assert_fault(table.named_inside("a/../../other/a.jpg"), Kind::Denied, "leaves its");
    }
}

#[test]
fn a_url_that_a_table_names_is_never_trusted_again() {
    let named = Location::new("t.csv").named_inside("s3://bucket/x/t.csv").unwrap();
    let sent: Location = serde_json::from_str(&serde_json::to_string(&named).unwrap()).unwrap();
    let reached = [named.parent().join("a.jpg"), named.named_inside("a.jpg").unwrap(), sent, named];
    assert_eq!(reached.map(|location| location.is_trusted()), [false; 4]);
}

#[cfg(unix)]
#[test]
fn a_path_that_is_not_utf8_reaches_another_process() {
    use std::os::unix::ffi::OsStrExt;

    let location = Location::new(std::ffi::OsStr::from_bytes(b"caf\xe9.jpg"));
    let sent = postcard::to_stdvec(&location).unwrap();
    assert_eq!(postcard::from_bytes::<Location>(&sent).unwrap(), location);
    assert_eq!(location.to_string(), r"caf\xe9.jpg");
}
