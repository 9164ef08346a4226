//! Class names, from the two forms in which `datasets` describes a table's columns.

use std::collections::BTreeMap;

use serde_json::Value;

/// The names of each column of classes, by number.
pub(crate) type ClassNames = BTreeMap<String, Vec<String>>;

/// From the JSON in a Parquet or Arrow file's metadata.
pub(in crate::dataset) fn in_schema(json: &str) -> ClassNames {
    let about: Value = serde_json::from_str(json).unwrap_or_default();
    let columns = about["info"]["features"].as_object().into_iter().flatten();
    let classes = columns.filter(|(_, feature)| feature["_type"] == "ClassLabel");
    classes.filter_map(|(name, feature)| Some((name.clone(), names(feature)?))).collect()
}

/// From a card's list of `features`.
pub(super) fn in_card(features: &Value) -> ClassNames {
    let column =
        |feature: &Value| Some((text(&feature["name"])?, names(&feature["dtype"]["class_label"])?));
    features.as_array().into_iter().flatten().filter_map(column).collect()
}

/// They are a list, or a map from every number to its name.
fn names(classes: &Value) -> Option<Vec<String>> {
    match &classes["names"] {
        Value::Array(names) => names.iter().map(text).collect(),
        Value::Object(names) => {
            (0..names.len()).map(|n| text(names.get(&n.to_string())?)).collect()
        }
        _ => None,
    }
}

/// YAML makes a number of a name such as `2017`.
pub(super) fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}
