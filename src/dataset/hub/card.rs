//! A dataset's card: the YAML that its README.md opens with.

use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy, Options};

use super::features::{self, ClassNames, text};
use super::splits::{Patterns, TRAIN};

pub(in crate::dataset) const FILE_NAME: &str = "README.md";
/// The most YAML in a card. The 21,841 class names of ImageNet-21k take about 1 MiB.
pub(in crate::dataset) const MAX_CARD_BYTES: u64 = 4 << 20;
const DEFAULT: &str = "default";

#[derive(Default)]
pub(in crate::dataset) struct Card(Value);

/// One of a dataset's variants.
#[derive(Default)]
pub(in crate::dataset) struct Config {
    /// Where its files are looked for. It is empty, or ends with a slash.
    pub folder: String,
    /// Without them, the files' names tell the splits.
    pub splits: Option<Vec<Patterns>>,
    pub class_names: ClassNames,
    /// Whether folders are classes. Without it, their layout tells.
    pub labels: Option<bool>,
    pub drops_metadata: bool,
}

impl Card {
    /// The card in a README, if it has one. `start` is all of the file, or more than a card's limit.
    pub fn read(start: &[u8]) -> Result<Option<Self>, String> {
        let readme = encoding_rs::UTF_8.decode(start).0;
        let is_fence = |line: &str| line.trim_end() == "---";
        let mut lines = readme.trim_start().split_inclusive('\n');
        if !lines.next().is_some_and(is_fence) {
            return Ok(None);
        } else if !lines.clone().any(is_fence) {
            return match start.len() as u64 > MAX_CARD_BYTES {
                true => Err(format!("its YAML is over the limit of {MAX_CARD_BYTES} bytes")),
                false => Ok(None),
            };
        }
        // The empty line stands for the fence, so that errors give the README's line numbers.
        let yaml = String::from_iter(["\n"].into_iter().chain(lines.take_while(|l| !is_fence(l))));
        match self::yaml(&yaml) {
            Ok(keys @ (Value::Object(_) | Value::Null)) => Ok(Some(Self(keys))),
            // Text between two rules.
            Ok(_) => Ok(None),
            Err(why) => Err(format!("its YAML cannot be read: {why}")),
        }
    }

    /// The names of its configs. A card that lists none has one.
    pub fn configs(&self) -> Vec<String> {
        match Vec::from_iter(listed(&self.0["configs"]).iter().map(name_of)) {
            names if names.is_empty() => vec![DEFAULT.into()],
            names => names,
        }
    }

    /// The config that is `named`, or else the default one.
    pub fn config(&self, named: Option<&str>) -> Result<Config, String> {
        let (names, all) = (self.configs(), listed(&self.0["configs"]));
        let keys = |at: usize| all.get(at).unwrap_or(&Value::Null);
        let fits = |&at: &usize| match named {
            Some(named) => names[at] == named,
            None => {
                names.len() == 1 || names[at] == DEFAULT || flag(&keys(at)[DEFAULT]) == Some(true)
            }
        };
        let [at] = Vec::from_iter((0..names.len()).filter(fits))[..] else {
            let trouble =
                named.map_or("no one default config".into(), |it| format!("no config {it}"));
            return Err(format!("it has {trouble}; name a config, one of: {}", names.join(", ")));
        };
        let (keys, infos) = (keys(at), listed(&self.0["dataset_info"]));
        if !keys["filters"].is_null() {
            return Err(format!("patchfeed cannot apply the filters of the config {}", names[at]));
        }
        let info = infos.iter().find(|info| name_of(info) == names[at]);
        let info = info.or(infos.first().filter(|_| infos.len() == 1 && names.len() == 1));
        let mut class_names = info.map(|it| features::in_card(&it["features"])).unwrap_or_default();
        class_names.extend(features::in_card(&keys["features"]));
        let folder = text(&keys["data_dir"]).unwrap_or_default();
        Ok(Config {
            folder: parts(&folder).map(|part| format!("{part}/")).collect(),
            splits: data_files(&keys["data_files"])?,
            class_names,
            labels: flag(&keys["drop_labels"]).map(|drops| !drops),
            drops_metadata: flag(&keys["drop_metadata"]) == Some(true),
        })
    }
}

/// They are a pattern, a list of them, or a list of splits that each have either.
fn data_files(files: &Value) -> Result<Option<Vec<Patterns>>, String> {
    let split = |name: Option<String>, paths: &Value| {
        let tidy = |path: &Value| Some(Vec::from_iter(parts(path.as_str()?)).join("/"));
        let patterns: Vec<_> = listed(paths).iter().map(tidy).collect::<Option<_>>()?;
        (!patterns.is_empty()).then_some(Patterns { split: name?, patterns })
    };
    let splits = match listed(files) {
        [] => return Ok(None),
        [Value::Object(_), ..] => {
            listed(files).iter().map(|it| split(text(&it["split"]), &it["path"])).collect()
        }
        _ => split(Some(TRAIN.into()), files).map(|only| vec![only]),
    };
    let why = "its data_files are not patterns, nor a list of entries with a split and a path";
    splits.map(Some).ok_or_else(|| why.into())
}

/// A list, or one value in its place.
fn listed(value: &Value) -> &[Value] {
    match value {
        Value::Array(list) => list,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

fn name_of(config: &Value) -> String {
    text(&config["config_name"]).unwrap_or(DEFAULT.into())
}

/// As Python's YAML reads one.
fn flag(value: &Value) -> Option<bool> {
    match &*text(value)?.to_lowercase() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|part| !matches!(*part, "" | "."))
}

/// Reads YAML as leniently as Python does.
pub(in crate::dataset) fn yaml(text: &str) -> Result<Value, serde_saphyr::Error> {
    let mut options = Options::default();
    options.duplicate_keys = DuplicateKeyPolicy::LastWins;
    (options.strict_booleans, options.with_snippet) = (true, false);
    options.non_finite_float_policy = NonFiniteFloatPolicy::PassThrough;
    serde_saphyr::from_str_with_options(text, options)
}
