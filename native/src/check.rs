//! `patchfeed check`: loads everything, and lists what fails, is flat, or is there twice.

use std::ffi::OsString;
use std::path::PathBuf;

use patchfeed::audit::Finding;
use patchfeed::export::PendingFile;
use patchfeed::{Audit, Error, Failure, Sample};
use serde_json::json;

use crate::keys::Keys;
use crate::options::{JobOptions, refuse_existing};
use crate::terminal::{note, print, print_json};
use crate::watch::Watch;
use crate::worker::Workers;

#[derive(clap::Args)]
pub struct Args {
    /// Print each failure, flat picture and duplicate as a line of JSON, with its key and problem:
    /// failed has stage, kind and message; flat has colour and transparent; duplicate has of
    #[arg(long)]
    json: bool,
    /// Write the inputs that load, and are neither flat nor duplicates, to this file, for --only
    #[arg(long, value_name = "LIST")]
    good: Option<PathBuf>,
    /// Replace that file if it exists
    #[arg(long, requires = "good")]
    overwrite: bool,
    #[command(flatten)]
    job: JobOptions,
}

pub fn run(args: Args) -> Result<u64, Error> {
    args.good.iter().try_for_each(|path| refuse_existing(path, args.overwrite))?;
    let mut good = args.good.as_deref().map(PendingFile::create).transpose()?;
    let mut job = args.job.job()?;
    // Two copies of a picture would get different draws.
    job.recipe = job.recipe.with(patchfeed::RecipeRules::stop_drawing)?;
    let workers = Workers::samples(&args.job.pool, &job)?;

    let (mut audit, mut watch) = (Audit::default(), Watch::of(&mut job, 1));
    let (mut keys, mut flat, mut duplicates) = (Keys::new(), 0, 0);
    for single in workers.singles(&job)?.epoch() {
        let outcome = single?.loaded;
        watch.count(&outcome);
        let is_read = match &outcome {
            Err(failure) => watch.progress.suspend(|| args.print_failure(failure))?,
            Ok((sample, loaded)) => match audit.add(keys.add(&sample.key())?, &loaded.patches) {
                Some(finding) => {
                    match finding {
                        Finding::Flat { .. } => flat += 1,
                        _ => duplicates += 1,
                    }
                    watch.progress.suspend(|| args.print_finding(sample, finding, &mut keys))?
                }
                None => good.iter_mut().try_for_each(|list| add(list, sample)).map(|()| true)?,
            },
        };
        if !is_read && good.is_none() {
            return Ok(watch.tally.failed);
        }
    }
    if watch.tally.loaded > 0 {
        good.map(PendingFile::commit).transpose()?;
    } else if let Some(path) = &args.good {
        note(format_args!("no input loaded, so {} is not written", path.display()));
    }
    let found =
        (flat + duplicates > 0).then(|| format!("; flat: {flat}, duplicates: {duplicates}"));
    Ok(watch.finish(&found.unwrap_or_default()))
}

impl Args {
    fn print_failure(&self, failure: &Failure) -> Result<bool, Error> {
        if !self.json {
            return print(failure);
        }
        let mut line = json!(failure);
        line["problem"] = "failed".into();
        print_json(&line)
    }

    /// Plain standard output is the list of failures, so there a finding is only a note.
    fn print_finding(
        &self,
        sample: &Sample,
        finding: Finding,
        keys: &mut Keys,
    ) -> Result<bool, Error> {
        let (key, mut line) = (sample.key(), json!(finding));
        let words = match finding {
            Finding::Duplicate { of } => {
                let first = keys.get(of)?;
                line["of"] = first.as_str().into();
                format!("duplicate: the same picture as {first}")
            }
            Finding::Flat { colour: [red, green, blue], transparent } => {
                let hint =
                    if transparent { "; it has transparency: see the recipe's alpha" } else { "" };
                format!("flat: the model sees only #{red:02x}{green:02x}{blue:02x}{hint}")
            }
            other => format!("{other:?}"),
        };
        if self.json {
            line["key"] = key.into();
            return print_json(&line);
        }
        note(format_args!("{key}: {words}"));
        Ok(true)
    }
}

/// Adds a line to the list of good inputs. A file's name keeps its bytes, which a key may not.
fn add(list: &mut PendingFile, sample: &Sample) -> Result<(), Error> {
    let name = sample.path().map_or_else(|| sample.key().into(), OsString::from);
    let line = name.as_encoded_bytes();
    if line.contains(&b'\n') || line.contains(&b'\r') {
        note(format_args!("{}: left out of the list, as its name has a line break", sample.key()));
        return Ok(());
    }
    list.write(&[line, b"\n"].concat())
}
