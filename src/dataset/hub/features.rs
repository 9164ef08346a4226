//! Class names, from the two forms in which `datasets` describes a table's columns.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::dataset::annotations::BOXES;
use crate::dataset::catalog::is_of_objects;

/// The names of each column of classes, by number. Those of objects are under `COLUMN.KEY`.
pub(crate) type ClassNames = BTreeMap<String, Vec<String>>;

/// From the JSON in a Parquet or Arrow file's metadata.
pub(in crate::dataset) fn in_schema(json: &str) -> ClassNames {
    let about: Value = serde_json::from_str(json).unwrap_or_default();
    let columns = about["info"]["features"].as_object().into_iter().flatten();
    let is_class = |feature: &Value| feature["_type"] == "ClassLabel";
    let mut all = ClassNames::new();
    for (name, feature) in columns {
        let parts = item(feature).as_object().into_iter().flatten();
        let parts = parts.map(|(part, feature)| (format!("{name}.{part}"), item(feature)));
        let classes = parts.filter(|_| has_boxes(item(feature))).chain([(name.clone(), feature)]);
        all.extend(
            classes.filter(|it| is_class(it.1)).filter_map(|(name, it)| Some((name, names(it)?))),
        );
    }
    all.retain(|name, _| about["info"]["features"].get(name).is_some() || is_of_objects(name));
    all
}

/// What a list has, in any of its spellings; or else the feature itself.
fn item(feature: &Value) -> &Value {
    let spellings = [feature.get("feature"), feature.get(0)];
    spellings.into_iter().flatten().next().unwrap_or(feature)
}

fn has_boxes(parts: &Value) -> bool {
    BOXES.iter().any(|name| parts.get(name).is_some())
}

/// From a card's list of `features`.
pub(super) fn in_card(features: &Value) -> ClassNames {
    let under = |feature, keys: [&str; 4]| {
        keys.map(|key| Value::get(feature, key)).into_iter().flatten().next()
    };
    let mut all = ClassNames::new();
    for feature in features.as_array().into_iter().flatten() {
        let Some(name) = text(&feature["name"]) else { continue };
        all.extend(names(&feature["dtype"]["class_label"]).map(|names| (name.clone(), names)));
        let parts =
            under(feature, ["struct", "sequence", "list", "large_list"]).and_then(Value::as_array);
        let is_box = |part: &Value| BOXES.iter().any(|name| part["name"] == *name);
        for part in parts.filter(|parts| parts.iter().any(is_box)).into_iter().flatten() {
            let kind = under(part, ["dtype", "sequence", "list", "large_list"]);
            let own = text(&part["name"]).map(|part| format!("{name}.{part}"));
            let own = own.filter(|name| is_of_objects(name));
            all.extend(own.zip(kind.and_then(|kind| names(&kind["class_label"]))));
        }
    }
    all
}

/// They are a list, or a map from every number to its name.
pub(in crate::dataset) fn names(classes: &Value) -> Option<Vec<String>> {
    match &classes["names"] {
        Value::Array(names) => names.iter().map(text).collect(),
        Value::Object(names) => {
            (0..names.len()).map(|n| text(names.get(&n.to_string())?)).collect()
        }
        _ => None,
    }
}

/// YAML makes a number of a name such as `2017`.
pub(in crate::dataset) fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}
