//! What each exported file says about the job that made it, and how two jobs differ.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::Job;
use super::file::{FORMAT_VERSION, Stored};
use super::open::Streamed;
use crate::{Limits, Recipe, Shard, TextTokens};

pub const OTHER_INPUTS: &str = "was made from other inputs, or another order or spelling";

/// Everything that decides an export's bytes. Workers, time-outs and the decoding budget do not.
#[derive(Serialize, Deserialize)]
pub struct Record {
    version: String,
    recipe: String,
    job: Map<String, Value>,
}

impl Record {
    pub fn new(job: &Job) -> Self {
        let Job { dataset, limits, .. } = job;
        let stream = job.stream.as_ref().map(Streamed::identity);
        let (inputs, digest) = stream.unwrap_or((dataset.len(), dataset.digest()));
        let always = [
            ("inputs", json!(inputs)),
            ("inputs_digest", json!(format!("{digest:016x}"))),
            ("batch_size", json!(job.fixed_size())),
            ("drop_last", json!(job.drop_last)),
            ("pad", json!(job.padding)),
            ("shuffle", json!(job.shuffle)),
            ("shard", json!(job.shard.map(|shard| shard.to_string()))),
            ("fast", json!(job.fast)),
            ("max_pixels", json!(limits.max_pixels)),
            ("max_side", json!(limits.max_side)),
            ("max_file_bytes", json!(limits.max_file_bytes)),
            ("max_metadata_bytes", json!(limits.max_metadata_bytes)),
            ("max_output_bytes", json!(limits.max_output_bytes)),
        ];
        // A file that does not name one of these was made without it.
        let (tokens, packing, wanted) = (job.tokens.as_ref(), job.packing(), dataset.wanted());
        let digest =
            |counts: &[u32]| format!("{:08x}", crc32fast::hash(bytemuck::cast_slice(counts)));
        let when_given = [
            ("stream", json!(stream.map(|_| true))),
            (
                "across_seams",
                json!(job.stream.as_ref().and_then(|it| (!it.ends_at_seams).then_some(true))),
            ),
            ("window", json!(job.mixed())),
            ("targets", json!(job.has_targets.then_some(true))),
            ("target", json!(job.target)),
            ("task", json!(wanted.task.filter(|_| job.recipe.rules().targets.is_none()))),
            ("box_format", json!(wanted.box_format)),
            ("object_masks", json!(wanted.object_masks.then_some(true))),
            ("label_smoothing", json!(job.label_smoothing)),
            ("num_classes", json!(job.num_classes)),
            ("repeat_each", json!(job.repeat_each)),
            ("epoch", json!((job.epoch > 0).then_some(job.epoch))),
            ("image_column", json!(dataset.options().image_column)),
            ("labels", json!(dataset.options().labels.then_some(true))),
            ("parse_json", json!(dataset.options().parse_json.then_some(true))),
            (
                "max_pictures",
                json!(Some(limits.max_pictures).filter(|&it| it != Limits::default().max_pictures)),
            ),
            ("batch_tokens", json!(tokens.filter(|_| packing.is_none()).map(|it| it.budget))),
            ("pack_tokens", json!(packing.map(|it| it.budget))),
            ("pack_rows", json!(packing.map(|it| it.rows))),
            (
                "text_tokens",
                json!(packing.map(|it| &it.text).filter(|it| !matches!(it, TextTokens::Each(_)))),
            ),
            // Ranks that counted differently would cut their batches differently.
            ("tokens_digest", json!(tokens.map(|tokens| digest(&tokens.counts)))),
        ];
        let settings =
            always.into_iter().chain(when_given.into_iter().filter(|it| !it.1.is_null()));
        Self {
            version: FORMAT_VERSION.into(),
            recipe: job.recipe.to_json(),
            job: settings.map(|(name, value)| (name.into(), value)).collect(),
        }
    }

    pub fn of(stored: &Stored) -> Self {
        let [version, recipe] = ["version", "recipe"].map(|name| stored.text(name).into());
        Self { version, recipe, job: stored.json("job").unwrap_or_default() }
    }

    pub fn metadata(&self) -> BTreeMap<&'static str, String> {
        BTreeMap::from([
            ("version", self.version.clone()),
            ("recipe", self.recipe.clone()),
            ("job", json!(self.job).to_string()),
        ])
    }

    pub fn to_text(&self) -> String {
        json!(self).to_string()
    }

    pub fn from_text(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }

    pub fn is_streamed(&self) -> bool {
        self.setting("stream") == true
    }

    /// Whether it is a stream in which each part ends with its own short batch.
    pub fn ends_at_seams(&self) -> bool {
        self.is_streamed() && self.setting("across_seams") != true
    }

    /// The tokens in a row, if it is packed.
    pub fn pack_tokens(&self) -> Option<u32> {
        self.setting("pack_tokens").as_u64()?.try_into().ok()
    }

    pub fn has_window(&self) -> bool {
        !self.setting("window").is_null()
    }

    pub fn has_targets(&self) -> bool {
        self.setting("targets") == true
    }

    pub fn shard(&self) -> Option<Shard> {
        self.setting("shard").as_str()?.parse().ok()
    }

    /// Whether files with this rank in their names, or with none, can be this job's.
    pub fn has_rank(&self, rank: Option<u64>) -> bool {
        match (rank, self.shard()) {
            (Some(rank), Some(shard)) => rank < shard.world(),
            (rank, shard) => rank.is_none() && shard.is_none(),
        }
    }

    /// How the job `then` differs from this one, if it does. Its ranks are all one job.
    pub fn difference(&self, then: &Self) -> Option<String> {
        if then.version != self.version {
            return Some(format!("has format version {:?}, not {FORMAT_VERSION:?}", then.version));
        }
        if !self.has_recipe(&then.recipe) {
            return Some("was made with another recipe".into());
        }
        if self.setting("stream") != then.setting("stream") {
            return Some("was made from other inputs, or with other options".into());
        }
        let differs = |name: &&String| match name.as_str() {
            "shard" => self.shard().map(Shard::world) != then.shard().map(Shard::world),
            _ => self.setting(name) != then.setting(name),
        };
        let name = self.job.keys().chain(then.job.keys()).find(differs)?;
        let [then, now] = [then, self].map(|record| match record.setting(name) {
            Value::Null | Value::Bool(false) => "off".to_owned(),
            Value::Bool(true) => "on".to_owned(),
            value => value.as_str().map_or_else(|| value.to_string(), str::to_owned),
        });
        Some(match name.as_str() {
            "inputs" => format!("was made from {then} inputs, and now there are {now}"),
            "window" => "was made with a shuffle of another width".into(),
            "targets" => "was made without the tensor labels".into(),
            "across_seams" => "was made when a stream's batches ended at every fourth shard".into(),
            "inputs_digest" => OTHER_INPUTS.into(),
            "tokens_digest" => {
                "was made when the pictures had other sizes, or others failed".into()
            }
            option => format!("was made with --{} {then}, not {now}", option.replace('_', "-")),
        })
    }

    /// By meaning: a recipe's text gains keys from one release to the next.
    fn has_recipe(&self, text: &str) -> bool {
        let has_targets = text.contains("\"targets\"");
        let [ours, theirs] = [&self.recipe, text].map(|text| {
            // A stored recipe may be without these rules, which only some datasets call on.
            move || {
                Recipe::from_json(text)?.with(|rules| {
                    (rules.convert_rgb, rules.targets) =
                        (false, rules.targets.filter(|_| has_targets))
                })
            }
        });
        self.recipe == text || ours().is_ok_and(|ours| theirs().is_ok_and(|theirs| ours == theirs))
    }

    fn setting(&self, name: &str) -> &Value {
        self.job.get(name).unwrap_or(&Value::Null)
    }
}
