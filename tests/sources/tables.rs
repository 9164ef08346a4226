//! CSV, TSV and JSON Lines.

use encoding_rs::{Encoding, GBK, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};
use patchfeed::{Dataset, DatasetOptions, Error};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::{keys, load, load_dataset, picture, write};

/// Each row's key and fields.
fn rows_with(
    name: &str,
    table: impl AsRef<[u8]>,
    options: &DatasetOptions,
) -> Result<Value, Error> {
    let root = tempdir().unwrap();
    write(root.path().join(name), table);
    let dataset = Dataset::open_with([root.path().join(name)], options)?;
    let row = |(key, index)| json!([key, dataset.sample(index).fields()]);
    Ok(keys(&dataset, root.path()).into_iter().zip(0..).map(row).collect())
}

fn rows(name: &str, table: impl AsRef<[u8]>) -> Value {
    rows_with(name, table, &DatasetOptions::default()).unwrap()
}

fn row_keys(name: &str, table: impl AsRef<[u8]>) -> Vec<Value> {
    rows(name, table).as_array().unwrap().iter().map(|row| row[0].clone()).collect()
}

#[test]
fn a_table_means_the_same_however_it_was_saved() {
    let plain =
        "pic,id,text\nin/a.png,007,\"one, \"\"two\"\"\nlines\"\nin/b.png,1.50,crème brûlée\n";
    let wanted = json!([
        ["in/a.png", { "id": "007", "text": "one, \"two\"\nlines" }],
        ["in/b.png", { "id": "1.50", "text": "crème brûlée" }],
    ]);
    let with = |separator| plain.replace(", ", "\0").replace(',', separator).replace('\0', ", ");
    let ends = |end| plain.replace("\nin/", &format!("{end}in/"));
    let utf16 = |text: String| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved: [Vec<u8>; 15] = [
        plain.into(),
        plain.trim_end().into(),
        format!("\u{feff}{};;\n;;\n\x1a", with(";")).into(),
        with("\t").into(),
        with("|").into(),
        with(", ").into(),
        format!("sep=;\r\n{}", with(";")).into(),
        ends("\r\n").into(),
        ends("\r").into(),
        ends("\n\n,,\n").into(),
        format!("Birds of 2024\n\n{plain}").into(),
        format!("Birds,,\nExported,today,\n,,\n{plain}").into(),
        plain.replace("in/", "in\\").into(),
        WINDOWS_1252.encode(plain).0.into(),
        utf16(format!("\u{feff}{}", with("\t"))),
    ];
    for table in saved {
        assert_eq!(rows("t.CSV", &table), wanted, "{}", table.escape_ascii());
    }
}

#[test]
fn other_scripts_keep_their_letters() {
    let check = |encoding: &'static Encoding, text: &str| {
        let table = format!("file,text\n{}", format!("a.png,{text}\n").repeat(5));
        assert_eq!(rows("t.csv", encoding.encode(&table).0)[0][1]["text"], text);
    };
    check(WINDOWS_1251, "Рыжая кошка сидит на окне");
    check(SHIFT_JIS, "赤いリンゴがテーブルの上にあります。");
    check(GBK, "一只猫坐在窗户旁边");
}

#[test]
fn a_table_may_lack_its_header_and_its_quoting() {
    let wanted = json!([["http://example.com/1", { "column 1": "\"Hi\" she said" }]]);
    assert_eq!(rows("t.tsv", "\"Hi\" she said\thttp://example.com/1\n"), wanted);
    assert_eq!(row_keys("t.csv", "file\na.png\nb;c.png\nd.png"), ["a.png", "b;c.png", "d.png"]);
}

#[test]
fn a_broken_row_costs_itself() {
    for broken in ["b.png,\"open", "b.png,\"", "b.png", "b.png,1,2", ",1"] {
        for next in ["c.png,3", "c.png,\"3,\n3\"", "c.png,\"\""] {
            let table = format!("file,n\na.png,1\n{broken}\n{next}\nd.png,4\n");
            assert_eq!(
                row_keys("t.csv", &table),
                ["a.png", "t.csv:3", "c.png", "d.png"],
                "{table}"
            );
        }
    }
    assert_eq!(row_keys("t.csv", "file,n\na.png,1\0\nb.png,\"cut"), ["a.png", "t.csv:3"]);
    let long = "x".repeat(9 << 20);
    let table = format!("file,n\na.png,1\nb.png,{long}\nc.png,3");
    assert_eq!(row_keys("t.csv", table), ["a.png", "t.csv:3", "c.png"]);
    let lines = format!("{{\"f\":\"a.png\"}}\n{{\"f\":\n[1]\n{{}}\n{long}\n{{\"f\":\"c.png\"}}");
    let wanted = ["a.png", "t.jsonl:2", "t.jsonl:3", "t.jsonl:4", "t.jsonl:5", "c.png"];
    assert_eq!(row_keys("t.jsonl", lines), wanted);
}

#[test]
fn rows_keep_their_order_past_the_first_piece_of_the_file() {
    let text = "é".repeat(50_000);
    let table = String::from_iter((0..100).map(|n| format!("{n}.png,\"{text}\r\n{n}\"\r\n")));
    let wanted = (0..100).map(|n| json!([format!("{n}.png"), { "t": format!("{text}\r\n{n}") }]));
    assert!(rows("t.csv", format!("file,t\r\n{table}")) == Value::from_iter(wanted));
}

#[test]
fn json_lines_keep_their_types_and_paths_start_at_the_table() {
    let root = tempdir().unwrap();
    write(root.path().join("in/a.png"), picture(9));
    let line = json!({ "image": { "path": "../in/a.png" }, "label": 3, "box": [0.5, null] });
    write(root.path().join("tables/t.jsonl"), format!("\n{line}\r\n \n"));
    let [Ok(item)] = &load(&root.path().join("tables/t.jsonl"))[..] else { panic!() };
    assert_eq!(item.patches.pixels()[0], 9);
    assert_eq!(json!(item.fields), json!({ "label": 3, "box": [0.5, null] }));
}

#[test]
fn the_column_is_the_one_named_or_else_the_only_one() {
    let with = |table, options| rows_with("t.csv", table, &options).map_err(|why| why.to_string());
    let (plain, pair) = (DatasetOptions::default, "Before,After,n\na.png,b.png,1");
    assert!(with(pair, plain()).unwrap_err().contains("several columns: Before, After;"));
    assert_eq!(with(pair, plain().image_column("after")).unwrap()[0][0], "b.png");
    assert!(with(pair, plain().image_column("x")).unwrap_err().ends_with("Before, After, n"));
    assert!(with("height,weight\n1,2", plain()).unwrap_err().ends_with("height, weight"));
    let linked = "page,photo\nhttp://example.com/,http://example.com/a.jpg?w=1";
    assert_eq!(with(linked, plain()).unwrap()[0][0], "http://example.com/a.jpg?w=1");
}

#[test]
fn a_quote_never_takes_in_the_rows_after_it() {
    let captions = ["\"Open all night", "a road", "a pizza of 12\"", "\"Never closed"];
    let wanted = (0..).zip(captions).map(|(n, text)| json!([format!("{n}.png"), { "t": text }]));
    let wanted = Value::from_iter(wanted);
    for end in ["\n", "\r\n"] {
        let lines = || (0..).zip(captions);
        let last = String::from_iter(lines().map(|(n, text)| format!("{n}.png\t{text}{end}")));
        let first = String::from_iter(lines().map(|(n, text)| format!("{text}\t{n}.png{end}")));
        assert_eq!(rows("t.tsv", format!("file\tt{end}{last}")), wanted);
        assert_eq!(rows("t.tsv", format!("t\tfile{end}{first}")), wanted);
    }
    let commas = "file,t\n0.png,\"Open\n1.png,a road\n2.png,12\"\n";
    assert_eq!(row_keys("t.csv", commas), ["t.csv:2", "1.png", "2.png"]);
    let quoted = "file\tt\n0.png\t\"two\nlines, \"\"so\"\"\"\n";
    assert_eq!(rows("t.tsv", quoted), json!([["0.png", { "t": "two\nlines, \"so\"" }]]));
}

#[test]
fn the_numbers_that_only_python_writes_are_null() {
    let line = r#"{"f": "a.png", "t": "NaN \" NaN \\", "n": [NaN, -Infinity, Infinity, 1]}"#;
    let fields = json!({ "t": "NaN \" NaN \\", "n": [null, null, null, 1] });
    assert_eq!(rows("t.jsonl", line), json!([["a.png", fields]]));
}

#[test]
fn a_misspelt_key_costs_its_row() {
    let lines = ["imgae", "image", "image", "image"].map(|key| format!("{{\"{key}\": \"a.png\"}}"));
    assert_eq!(row_keys("t.jsonl", lines.join("\n")), ["t.jsonl:1", "a.png", "a.png", "a.png"]);
}

#[test]
fn an_id_is_the_one_picture_of_that_name_below_the_table() {
    let root = tempdir().unwrap();
    for name in ["train/1.png", "train/a.b.JPG", "train/11.png", "train/2.png", "test/2.jpg"] {
        write(root.path().join(name), "");
    }
    let open = |name: &str, table: &str| {
        write(root.path().join(name), table);
        let options = DatasetOptions::default().image_column("id");
        Dataset::open_with([root.path().join(name)], &options).unwrap()
    };
    let dataset = open("t.csv", "id,breed\n1,a\na.b,b\n2,c\n3,d\ntest/2,e\n11.png,f\n");
    let wanted =
        ["train/1.png", "train/a.b.JPG", "t.csv:4", "t.csv:5", "test/2.jpg", "train/11.png"];
    assert_eq!(keys(&dataset, root.path()), wanted);
    let several = load_dataset(&dataset).remove(2).unwrap_err().message;
    assert_eq!(several, "the id 2 fits 2 files, such as test/2.jpg and train/2.png");
    assert_eq!(keys(&open("t.jsonl", r#"{"id": 11}"#), root.path()), ["train/11.png"]);

    // Where pictures lie beside the table, a file's name is its path.
    write(root.path().join("9.png"), "");
    assert_eq!(keys(&open("t.csv", "id\n11.png\n9.png"), root.path()), ["11.png", "9.png"]);
}
