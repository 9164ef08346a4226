//! `patchfeed show`: a contact sheet, written one row of pictures at a time.

mod strip;

use std::io::{self, Write};
use std::path::PathBuf;

use patchfeed::export::PendingFile;
use patchfeed::{Draw, Error};

use crate::options::{JobOptions, refuse_existing};
use crate::terminal::{note, print};
use crate::watch::Watch;
use crate::worker::{Workers, with_pool};
use strip::Strip;

#[derive(clap::Args)]
pub struct Args {
    /// The PNG file to write
    #[arg(short, long, value_name = "X.png")]
    out: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    overwrite: bool,
    /// Show at most this many inputs
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = clap::value_parser!(u64).range(1..=10_000))]
    limit: u64,
    /// The side of each picture's cell, in pixels; a larger picture is shrunk to fit
    /// [default: 1024 for one input, 512 for up to 16, and 256 for more]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(16..=2048))]
    cell: Option<u16>,
    /// Show so many draws of each input, which are those of as many epochs [default: 4 with --augment, else 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=64))]
    draws: Option<u8>,
    #[command(flatten)]
    job: JobOptions,
}

pub fn run(args: Args) -> Result<u64, Error> {
    if !args.out.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png")) {
        return Err(Error::Invalid("the sheet is a PNG file, so --out must end in .png".into()));
    }
    refuse_existing(&args.out, args.overwrite)?;
    let mut job = args.job.job()?;
    let workers = Workers::samples(&args.job.pool, &job)?;
    // One more shows that some are left out.
    let places = if job.is_stream() { job.samples_up_to(args.limit + 1)? } else { job.samples() };
    let count = places.min(args.limit) as usize;
    if count == 0 {
        return Err(Error::Invalid("--shard leaves this rank no input to show".into()));
    }
    let views = job.recipe.rules().augment.as_ref().map(|augment| augment.views());
    let draws = args.draws.map_or(if views.is_some() { 4 } else { 1 }, usize::from);
    // An input's cells stay together: its draws side by side or, if each has several views, a row each.
    let (each, together) =
        (draws * views.unwrap_or(1), views.filter(|&it| it > 1).unwrap_or(draws));
    let cells = count * each;
    let cell = args.cell.map_or(default_cell(cells), usize::from);
    let columns = (((cells - 1).isqrt() + 1) / together).max(1) * together;
    let mut strip = Strip::new(cell, columns);
    let height = strip.sheet_height(cells.div_ceil(columns));

    let mut file = PendingFile::create(&args.out)?;
    let mut png = file.with(|file| {
        let mut encoder = png::Encoder::new(file.try_clone()?, strip.width as u32, height as u32);
        encoder.set_color(png::ColorType::Rgb);
        encoder.write_header().map_err(png_error)
    })?;
    let mut rows = file.with(|_| png.stream_writer_with_size(1 << 16).map_err(png_error))?;
    file.with(|_| rows.write_all(strip.top_margin()))?;

    let mut watch = Watch::new(count as u64);
    let mut place = 0;
    job.watch_parts(|part| part.notes().iter().for_each(note));
    let mut loader = with_pool!(&workers, pool => {
        job.loader_of_first(count as u64, pool.clone()).single().start()?
    });
    for single in loader.epoch() {
        let single = single?;
        watch.count_and_report(&single.loaded);
        let (key, items) = match single.loaded {
            Ok((sample, first)) => {
                let later = (1..draws as u64).flat_map(|later| {
                    let draw = Draw {
                        seed: job.shuffle.unwrap_or(0),
                        epoch: job.epoch + later,
                        index: single.index,
                    };
                    with_pool!(&workers, pool => pool.with_draw(draw).load([sample.clone()]))
                });
                (
                    sample.key(),
                    Vec::from_iter([Some(first)].into_iter().chain(later.map(Result::ok))),
                )
            }
            Err(failure) => (failure.key, Vec::new()),
        };
        let (row, column) = (place / columns + 1, place % columns + 1);
        watch.progress.suspend(|| print(format_args!("row {row}, column {column}: {key}")))?;
        for at in 0..each {
            let item = items.get(at * draws / each).and_then(Option::as_ref);
            match item.and_then(|item| item.patches.pictures().nth(at % (each / draws))) {
                Some((size, pixels)) => strip.draw(place % columns, size, pixels),
                None if item.is_some() => {}
                None => strip.cross(place % columns),
            }
            strip.name(place % columns, &key);
            place += 1;
            if place.is_multiple_of(columns) || place == cells {
                file.with(|_| rows.write_all(&strip.pixels))?;
                strip.erase();
            }
        }
    }
    file.with(|_| rows.finish().map_err(png_error))?;
    file.with(|_| png.finish().map_err(png_error))?;
    file.commit()?;

    let failed = watch.finish(&format!("; the sheet is {}", args.out.display()));
    if places > args.limit {
        let bound = if job.is_stream() { "at least " } else { "" };
        note(format_args!(
            "it shows the first {count} of {bound}{places} inputs; see --limit and --shuffle"
        ));
    }
    Ok(failed)
}

fn default_cell(count: usize) -> usize {
    match count {
        1 => 1024,
        2..=16 => 512,
        _ => 256,
    }
}

fn png_error(error: png::EncodingError) -> io::Error {
    match error {
        png::EncodingError::IoError(error) => error,
        other => io::Error::other(other),
    }
}
