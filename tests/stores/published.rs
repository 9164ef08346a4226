//! A dataset as the hub's libraries publish it, from each store.

use std::fs;
use std::sync::Arc;

use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use serde_json::json;

use crate::s3::{Minio, with_keys};
use crate::server::{Reply, Server};
use crate::user::User;

const PICTURE: &[u8] = include_bytes!("../../samples/icon.png");

/// One row.
fn shard(label: &str) -> Vec<u8> {
    let schema = "message m { required group image { required binary bytes; } required binary label (UTF8); }";
    let schema = Arc::new(parse_message_type(schema).unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, <_>::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    for value in [ByteArray::from(PICTURE), label.into()] {
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<ByteArrayType>().write_batch(&[value], None, None).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn its_name_gives_its_rows_and_not_the_picture_in_its_readme() {
    let files = [
        ("README.md", b"![](banner.png)".to_vec()),
        ("banner.png", PICTURE.to_vec()),
        ("data/train-00000-of-00002.parquet", shard("wren")),
        ("data/train-00001-of-00002-1f2e.parquet", shard("owl")),
    ];
    let (minio, user) = (Minio::start(), with_keys(&User::new()));
    let folder = user.home().join("birds");
    fs::create_dir_all(folder.join("data")).unwrap();
    minio.put("birds", b"");
    for (path, bytes) in &files {
        minio.put(&format!("birds/{path}"), bytes);
        fs::write(folder.join(path), bytes).unwrap();
    }
    let hub = Server::start(move |request| {
        match files
            .iter()
            .find(|(path, _)| request.path == format!("/datasets/o/birds/resolve/main/{path}"))
        {
            Some((_, bytes)) => Reply::range(request, bytes),
            None if request.path.starts_with("/api/datasets/o/birds/tree/main") => {
                let entries = files.iter().map(|(path, _)| json!({ "type": "file", "path": path }));
                Reply::new(200, json!(Vec::from_iter(entries)).to_string())
            }
            None => Reply::new(404, ""),
        }
    });
    let user = user.with("AWS_ENDPOINT_URL", &minio.url).with("HF_ENDPOINT", &hub.url);
    for input in [folder.to_str().unwrap(), "s3://birds", "hf://datasets/o/birds"] {
        assert_eq!(user.fields(input), json!([{ "label": "wren" }, { "label": "owl" }]), "{input}");
    }
    fs::remove_file(folder.join("README.md")).unwrap();
    assert_eq!(user.fields(folder.to_str().unwrap()), json!([{}]));
}
