//! `patchfeed scan`: what the pictures' headers tell, without decoding them.

use patchfeed::audit::{Spread, Summary};
use patchfeed::{Error, Info, Survey};
use serde_json::json;

use crate::options::JobOptions;
use crate::terminal::{counted, print, print_json};
use crate::watch::Watch;
use crate::worker::Workers;

#[derive(clap::Args)]
pub struct Args {
    /// Print a line for each picture, in place of the summary. Its scale is above 1 if it is
    /// enlarged, and its cut is the share of its area that the model does not see
    #[arg(long)]
    each: bool,
    /// Print each line, or the whole summary, as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    job: JobOptions,
}

pub fn run(args: Args) -> Result<u64, Error> {
    let mut job = args.job.job()?;
    let workers = Workers::headers(&args.job.pool, &job)?;
    let (mut survey, mut watch) = (Survey::default(), Watch::of(&mut job, 1));
    'samples: for single in workers.singles(&job)?.epoch() {
        watch.progress.advance(1);
        match single?.loaded {
            Err(failure) => watch.report(&failure),
            Ok((sample, info)) if !args.each => {
                info.each_picture().iter().for_each(|info| survey.add(&sample.key(), info));
            }
            Ok((sample, info)) => {
                for info in info.each_picture() {
                    if !watch.progress.suspend(|| print_one(&sample.key(), info, args.json))? {
                        break 'samples;
                    }
                }
            }
        }
    }
    let failed = watch.failures;
    drop(watch);
    if !args.each && args.json {
        let mut summary = json!(survey.summary());
        summary["failed"] = failed.into();
        print_json(&summary)?;
    } else if !args.each {
        lines(&survey.summary(), failed).into_iter().try_for_each(|line| print(line).map(drop))?;
    }
    Ok(failed)
}

fn print_one(key: &str, info: &Info, as_json: bool) -> Result<bool, Error> {
    let (Info { format, source, tokens, .. }, scale, cut) = (info, info.scale(), info.cut());
    if as_json {
        return print_json(&json!({
            "key": key, "format": format, "width": source.width, "height": source.height,
            "tokens": tokens, "scale": scale, "cut": cut,
        }));
    }
    let (tokens, percent) = (counted(*tokens as u64, "token"), cut * 100.0);
    print(format_args!(
        "{key}: {format}, {source}, {tokens}, scaled by {scale:.2}, {percent:.0}% cut"
    ))
}

fn lines(summary: &Summary, failed: u64) -> Vec<String> {
    let mut lines = vec![format!("pictures  {}, and {failed} that failed", summary.pictures)];
    if summary.pictures == 0 {
        return lines;
    }
    let formats = summary.formats.iter().map(|(format, count)| format!("{count} {format}"));
    let spread = |Spread { min, median, max, .. }| format!("{min} to {max}, median {median}");
    let enlarged =
        summary.most_enlarged.as_ref().map(|(key, by)| format!(", most {key} (by {by:.2})"));
    let cut =
        summary.most_cut.as_ref().map(|(key, by)| format!(", most {key} ({:.0}%)", by * 100.0));
    lines.extend([
        format!("formats   {}", Vec::from_iter(formats).join(", ")),
        format!("width     {}", spread(summary.width)),
        format!("height    {}", spread(summary.height)),
        format!("tokens    {}, {} in all", spread(summary.tokens), summary.tokens.total),
        format!("turned    {}", summary.turned),
        format!("enlarged  {}{}", summary.enlarged, enlarged.unwrap_or_default()),
        format!("cut       {}{}", summary.cut, cut.unwrap_or_default()),
    ]);
    lines
}
