//! What each exported file says about the job that made it, and reading that back to resume.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use patchfeed::{Error, Failure};
use serde_json::{Value, json};

use crate::job::Job;
use crate::options::BatchOptions;
use crate::output::{FORMAT_VERSION, MAX_HEADER_BYTES, METADATA};

/// Everything that decides an export's bytes. Workers, time-outs and the decoding budget do not.
pub struct Record {
    recipe: String,
    job: Value,
}

impl Record {
    pub fn new(job: &Job, batches: BatchOptions) -> Self {
        let limits = &job.settings.limits;
        let recipe = job.settings.recipe.to_json();
        let job = json!({
            "inputs": job.inputs.len(),
            "inputs_digest": format!("{:016x}", job.inputs.digest()),
            "batch_size": batches.batch_size,
            "drop_last": batches.drop_last,
            "pad": batches.pad,
            "shuffle": job.shuffle,
            "shard": job.shard.map(|shard| shard.to_string()),
            "fast": job.settings.fast,
            "max_pixels": limits.max_pixels,
            "max_side": limits.max_side,
            "max_file_bytes": limits.max_file_bytes,
            "max_metadata_bytes": limits.max_metadata_bytes,
            "max_output_bytes": limits.max_output_bytes,
        });
        Self { recipe, job }
    }

    /// The metadata of a batch with these failures, without its keys.
    pub fn metadata(&self, failures: &[Failure]) -> BTreeMap<&'static str, String> {
        BTreeMap::from([
            ("version", FORMAT_VERSION.to_owned()),
            ("recipe", self.recipe.clone()),
            ("job", self.job.to_string()),
            ("errors", json!(failures).to_string()),
        ])
    }

    /// How the job that wrote `saved` differs from this one, if it does.
    pub fn difference(&self, saved: &Saved) -> Option<String> {
        let (theirs, version) = (saved.json("job"), &saved.metadata["version"]);
        if theirs.is_null() {
            return Some("was not written by patchfeed export".into());
        } else if version != FORMAT_VERSION {
            return Some(format!("has format version {version}, not \"{FORMAT_VERSION}\""));
        } else if saved.metadata["recipe"] != self.recipe.as_str() {
            return Some("was made with another recipe".into());
        }
        let (name, ours) =
            self.job.as_object()?.iter().find(|(name, ours)| theirs[name] != **ours)?;
        let shown = |value: &Value| match value {
            Value::Null | Value::Bool(false) => "off".to_owned(),
            Value::Bool(true) => "on".to_owned(),
            value => value.as_str().map_or_else(|| value.to_string(), str::to_owned),
        };
        let (then, now) = (shown(&theirs[name]), shown(ours));
        Some(match name.as_str() {
            "inputs" => format!("was made from {then} inputs, and now there are {now}"),
            "inputs_digest" => "was made from other inputs, or another order or spelling".into(),
            option => format!("was made with --{} {then}, not {now}", option.replace('_', "-")),
        })
    }
}

/// The metadata of a file that an earlier run wrote.
pub struct Saved {
    metadata: Value,
}

impl Saved {
    /// `None` if the file is not whole, as after a power cut or a broken copy.
    pub fn read(path: &Path) -> Result<Option<Self>, Error> {
        match read_header(path) {
            Ok(mut header) => {
                Ok(Some(Self { metadata: header.remove(METADATA).unwrap_or_default() }))
            }
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof
                ) =>
            {
                Ok(None)
            }
            Err(error) => Err(Error::Io(format!("cannot read {}: {error}", path.display()))),
        }
    }

    pub fn failures(&self) -> Vec<Failure> {
        serde_json::from_value(self.json("errors")).unwrap_or_default()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(self.metadata[name].as_str().unwrap_or_default()).unwrap_or_default()
    }
}

fn read_header(path: &Path) -> io::Result<BTreeMap<String, Value>> {
    let mut file = File::open(path)?;
    let mut length = [0; 8];
    file.read_exact(&mut length)?;
    let header_bytes = u64::from_le_bytes(length).min(MAX_HEADER_BYTES);
    let header: BTreeMap<String, Value> =
        serde_json::from_reader(io::BufReader::new((&file).take(header_bytes)))?;
    let data_bytes = header.values().filter_map(|entry| entry["data_offsets"][1].as_u64()).max();
    let whole = data_bytes.unwrap_or(0).saturating_add(length.len() as u64 + header_bytes);
    if file.metadata()?.len() == whole {
        Ok(header)
    } else {
        Err(io::ErrorKind::InvalidData.into())
    }
}
