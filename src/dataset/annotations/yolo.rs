//! YOLO's text files: a class on each line, and then a box or a polygon in shares of the picture.

use serde_json::{Value, json};

use super::damaged;
use super::objects::brief;
use crate::dataset::hub::{card, features};
use crate::dataset::{Host, text};
use crate::{Fault, Location};

pub(in crate::dataset) const EXTENSION: &str = "txt";
/// The file that labelling tools put beside them, with a class's name on each line.
pub(in crate::dataset) const CLASSES: &str = "classes.txt";
/// The key of an object's line.
pub(super) const LINE: &str = "line";
const MAX_FILE_BYTES: u64 = 16 << 20;

pub(super) async fn read(host: &impl Host, file: Option<&Location>) -> Result<Vec<Value>, Fault> {
    let Some(file) = file else { return Ok(Vec::new()) };
    let read = async { parse(&text::decode(&host.read_whole(file, MAX_FILE_BYTES).await?).0) };
    read.await.map_err(|fault| fault.within(file))
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.trim_end_matches('\u{1a}').lines().flat_map(|line| line.split('\r')).map(str::trim)
}

/// The objects, as COCO's are but for the format of their boxes.
pub(in crate::dataset) fn parse(text: &str) -> Result<Vec<Value>, Fault> {
    let object = |(line, text): (u64, &str)| {
        let is_spaced = text.contains(char::is_whitespace) && !text.contains(", ");
        let words =
            text.split(|it: char| it.is_whitespace() || it == ';' || it == ',' && !is_spaced);
        // Between spaces, a comma is the decimal point of the writer's language.
        let number =
            |word: &str| word.replace(',', ".").parse().ok().filter(|it: &f64| it.is_finite());
        let numbers = words.filter(|word| !word.is_empty()).map(number).collect::<Option<Vec<_>>>();
        let Some([class, rest @ ..]) =
            numbers.as_deref().filter(|it| it.len() >= 5 && it[0].fract() == 0.0)
        else {
            let text = brief(&text.into());
            return Err(damaged(format!("line {line}: {text} is not a class's number and a box")));
        };
        let mut object = json!({ LINE: line, "category": *class as i64, "bbox": rest[..4] });
        // After a box may come a confidence, or keypoints that are each visible or not.
        if rest.len() > 4 && rest.len() % 2 == 0 && rest.iter().all(|&it| it < 2.0) {
            let span = |axis: usize| {
                let all = || rest.iter().skip(axis).step_by(2).copied();
                let (least, most) =
                    (all().fold(f64::MAX, f64::min), all().fold(f64::MIN, f64::max));
                [(least + most) / 2.0, most - least]
            };
            let ([x, width], [y, height]) = (span(0), span(1));
            (object["bbox"], object["segmentation"]) =
                (json!([x, y, width, height]), json!([rest]));
        }
        Ok(object)
    };
    (1..).zip(lines(text)).filter(|(_, text)| !text.is_empty()).map(object).collect()
}

/// The names of the classes, from the nearest `classes.txt` or `data.yaml` at or above `folder`.
pub(in crate::dataset) async fn class_names(
    host: &impl Host,
    mut folder: Location,
) -> Result<Option<Vec<String>>, Fault> {
    for _ in 0..3 {
        for name in [CLASSES, "data.yaml", "dataset.yaml"] {
            let bytes = match host.read_whole(&folder.join(name), card::MAX_CARD_BYTES).await {
                Err(fault) if fault.may_pass() => return Err(fault),
                Err(_) => continue,
                Ok(bytes) => bytes,
            };
            let text = text::decode(&bytes).0;
            return Ok(match name {
                CLASSES => {
                    Some(lines(&text).filter(|it| !it.is_empty()).map(String::from).collect())
                }
                _ => card::yaml(&text).ok().and_then(|keys| features::names(&keys)),
            });
        }
        folder = folder.parent();
    }
    Ok(None)
}
