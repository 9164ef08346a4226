//! Drives the rules over one file in memory, through the relay, for tests and fuzzing.

use std::io::Cursor;

use serde_json::{Value, json};

use super::annotations::yolo;
use super::relay::{Ask, Relay, Step, Task};
use super::{DatasetOptions, Lister, Sink, Spool};
use crate::patch::Annotation;
use crate::{Error, Fault, Kind, Limits, Pixels, Preprocessor, Recipe, Stage};

/// Each sample's key, and its picture's bytes if they can be read, when the file `name` holds `bytes`.
pub fn read_in_memory(name: &str, bytes: &[u8]) -> Vec<(String, Option<Vec<u8>>)> {
    let input = name.into();
    let mut task = Task::new(|host: Relay| async move {
        let options = DatasetOptions::default().labels(true);
        let mut lister = Lister::new(&host, &options, Spool::new(Cursor::new(Vec::new())));
        lister.add(input, false).await?;
        let (mut spool, mut samples) = (lister.finish().await?.0, Vec::new());
        for index in 0..spool.len() {
            let sample = spool.get(index)?;
            let fetched = sample.fetch(&host, &Limits::default()).await;
            samples.push((sample.key(), fetched.ok().map(|(picture, _)| picture)));
        }
        Ok::<_, Error>(samples)
    });
    let mut scratch = Vec::new();
    loop {
        let asks = match task.step() {
            Step::Asks(asks) => asks,
            Step::Done(samples) => return samples.unwrap_or_default(),
        };
        for (number, ask) in asks.into_iter().rev() {
            let answer = match ask {
                Ask::Open(_) => Ok((json!({ "len": bytes.len() }), Vec::new())),
                Ask::Read(_, range) => {
                    Ok((Value::Null, bytes[range.start as usize..range.end as usize].to_vec()))
                }
                Ask::Keep(piece) => {
                    scratch.extend(&piece);
                    Ok((json!(scratch.len() - piece.len()), Vec::new()))
                }
                Ask::Kept(range) => {
                    Ok((Value::Null, scratch[range.start as usize..range.end as usize].to_vec()))
                }
                _ => Err(Fault::new(Stage::Read, "there is only one file").of(Kind::NotFound)),
            };
            task.answer(number, answer);
        }
    }
}

/// Reads `bytes` as each kind of annotation, and takes what is sound along some steps. Gives how many
/// tensors came of them.
pub fn annotate_in_memory(bytes: &[u8]) -> usize {
    let augment = r#"[{"op": "rotate", "degrees": 20}, {"op": "random_crop"}, {"op": "resize", "size": [9, 7]}]"#;
    let recipe =
        Recipe::from_json(&format!(r#"{{"version": 1, "base": "vit", "augment": {augment}}}"#));
    let (recipe, text) = (recipe.expect("it is sound"), String::from_utf8_lossy(bytes));
    let picture = Pixels::new(&[0; 16 * 12][..], 16, 12, 1);
    let item = Preprocessor::new(recipe.clone()).process_pixels(picture).expect("it is sound");
    let limits = Limits { max_pixels: 1 << 16, ..Limits::default() };
    let json = serde_json::from_str::<Value>(&text).unwrap_or_default();
    let lists = [json["annotations"].clone(), yolo::parse(&text).unwrap_or_default().into()];
    let objects = lists
        .map(|list| Annotation::from_coco(&json!({ "image_id": 0, "annotations": list }), true));
    let all = objects.into_iter().chain([Annotation::from_mask_file(bytes, &limits)]).flatten();
    let marked =
        all.filter_map(|annotation| item.clone().annotate(annotation.as_processor(), &limits).ok());
    read_in_memory("a.json", bytes);
    marked.filter_map(|item| recipe.targets(&[item]).ok()).map(|tensors| tensors.iter().len()).sum()
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::{annotate_in_memory, read_in_memory};

    fn tar() -> Vec<u8> {
        let mut archive = tar::Builder::new(Vec::new());
        for name in ["a.1.png", "a.1.txt", &format!("{}.cls", "b".repeat(120))] {
            let mut header = tar::Header::new_gnu();
            header.set_size(3);
            archive.append_data(&mut header, name, &b"one"[..]).unwrap();
        }
        archive.into_inner().unwrap()
    }

    fn zip() -> Vec<u8> {
        let mut archive = rawzip::ZipArchiveWriter::new(Vec::new());
        let (mut entry, config) = archive.new_file("a.png").start().unwrap();
        let mut writer = config.wrap(&mut entry);
        writer.write_all(b"one").unwrap();
        let descriptor = writer.finish().unwrap().1;
        entry.finish(descriptor).unwrap();
        archive.finish().unwrap()
    }

    #[test]
    fn shards_that_are_indexed_together_keep_their_order_whichever_is_answered_first() {
        let sample = |n| (format!("http://host/{n}.tar::a.1.png"), Some(b"one".to_vec()));
        let found = read_in_memory("http://host/{0..19}.tar", &tar());
        assert_eq!(found, Vec::from_iter((0..20).map(sample)));
    }

    #[test]
    fn annotations_with_changed_bytes_give_no_panic() {
        let coco = r#"{"images": [{"id": 1, "file_name": "a.png"}], "annotations": [
            {"image_id": 1, "category_id": 2, "bbox": [1, 1, 14, 10], "segmentation": [[1, 1, 99, 2, 3, 9]]},
            {"image_id": 1, "category_id": 2, "bbox": [0, 0, 16, 12], "segmentation": {"size": [12, 16], "counts": "0P6"}}]}"#;
        assert_eq!(read_in_memory("a.json", coco.as_bytes())[0].0, "a.png");
        let mut random = fastrand::Rng::with_seed(1);
        for (whole, tensors) in [(coco, 16), ("1 0.1 0.1 0.9 0.2 0.5 0.8\n", 8)] {
            assert_eq!(annotate_in_memory(whole.as_bytes()), tensors);
            for _ in 0..500 {
                let mut bytes = whole.as_bytes().to_vec();
                for _ in 0..random.usize(1..4) {
                    let at = random.usize(..bytes.len());
                    bytes[at] = *random.choice(b"\xff\"\\{}[],-e09 ").unwrap();
                }
                annotate_in_memory(&bytes);
            }
        }
    }

    #[test]
    fn a_file_with_changed_bytes_gives_no_wrong_picture_from_a_zip_and_no_panic() {
        let csv = b"sep=,\ntitle\nfile,text\na.png,\"x,\"\"y\"\"\nz\"\n\xe9.png, 2\n".to_vec();
        let jsonl = b"{\"image\": \"a.png\", \"n\": [1]}\n{\"image\": null}\n".to_vec();
        let json = br#"[{"image": ["a.png"], "n": "\"],"}, {"messages": []}]"#.to_vec();
        let mut random = fastrand::Rng::with_seed(1);
        for (name, whole) in [
            ("a.zip", zip()),
            ("a.tar", tar()),
            ("a.csv", csv),
            ("a.jsonl", jsonl),
            ("a.json", json),
        ] {
            assert!(!read_in_memory(name, &whole).is_empty(), "{name}");
            for _ in 0..300 {
                let mut bytes = whole.clone();
                for _ in 0..random.usize(1..4) {
                    let at = random.usize(..bytes.len());
                    bytes[at] = random.choice([0, 0xff, b'"', b'\n', b',', bytes[at] ^ 1]).unwrap();
                }
                let mut pictures =
                    read_in_memory(name, &bytes).into_iter().filter_map(|found| found.1);
                assert!(name != "a.zip" || pictures.all(|picture| picture == b"one"));
            }
        }
    }
}
