//! `patchfeed show`: a contact sheet, written one row of pictures at a time.

use std::io::{self, Write};
use std::path::PathBuf;

use patchfeed::{Error, Job, Load, Loaded, Patches, PendingFile, Pool, Sample};

use crate::options::{JobOptions, refuse_existing};
use crate::terminal::note;
use crate::watch::Watch;
use crate::worker::{self, Work};

const GAP: usize = 8;
/// Not black or white, which are what transparency becomes.
const BACKGROUND: u8 = 0x38;
const CROSS: [u8; 3] = [0xe5, 0x48, 0x4d];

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
    #[command(flatten)]
    job: JobOptions,
}

pub fn run(args: Args) -> Result<u64, Error> {
    if !args.out.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png")) {
        return Err(Error::Invalid("the sheet is a PNG file, so --out must end in .png".into()));
    }
    refuse_existing(&args.out, args.overwrite)?;
    worker::start(&args.job.pool, args.job.job()?, &args)
}

impl Work for &Args {
    fn run<L: Load<Key = Sample, Item = Loaded>>(
        self,
        job: Job,
        pool: Pool<L>,
    ) -> Result<u64, Error> {
        let (places, count) = (job.samples(), job.samples().min(self.limit) as usize);
        if count == 0 {
            return Err(Error::Invalid("--shard leaves this rank no input to show".into()));
        }
        let cell = self.cell.map_or(default_cell(count), usize::from);
        let columns = (count - 1).isqrt() + 1;
        let mut strip = Strip::new(cell, columns);
        let height = GAP + count.div_ceil(columns) * (cell + GAP);

        let mut file = PendingFile::create(&self.out)?;
        let mut png = file.with(|file| {
            let mut encoder =
                png::Encoder::new(file.try_clone()?, strip.width as u32, height as u32);
            encoder.set_color(png::ColorType::Rgb);
            encoder.write_header().map_err(png_error)
        })?;
        let mut rows = file.with(|_| png.stream_writer_with_size(1 << 16).map_err(png_error))?;
        file.with(|_| rows.write_all(&vec![BACKGROUND; strip.width * GAP * 3]))?;

        let mut watch = Watch::new(count as u64);
        for (place, single) in job.loader(pool).single().start()?.epoch().take(count).enumerate() {
            let outcome = single?.loaded;
            watch.count_and_report(&outcome);
            match outcome {
                Ok((_, item)) => strip.draw(place % columns, &item.patches),
                Err(_) => strip.cross(place % columns),
            }
            if (place + 1).is_multiple_of(columns) || place + 1 == count {
                file.with(|_| rows.write_all(&strip.pixels))?;
                strip.pixels.fill(BACKGROUND);
            }
        }
        file.with(|_| rows.finish().map_err(png_error))?;
        file.with(|_| png.finish().map_err(png_error))?;
        file.commit()?;

        let failed = watch.finish(&format!("; the sheet is {}", self.out.display()));
        if places > self.limit {
            note(format_args!(
                "it shows the first {count} of {places} inputs; see --limit and --shuffle"
            ));
        }
        Ok(failed)
    }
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

/// One row of cells, with the gap below it.
struct Strip {
    cell: usize,
    width: usize,
    pixels: Vec<u8>,
}

impl Strip {
    fn new(cell: usize, columns: usize) -> Self {
        let width = GAP + columns * (cell + GAP);
        Self { cell, width, pixels: vec![BACKGROUND; width * (cell + GAP) * 3] }
    }

    fn set(&mut self, column: usize, x: usize, y: usize, colour: [u8; 3]) {
        let left = GAP + column * (self.cell + GAP);
        self.pixels.as_chunks_mut().0[y * self.width + left + x] = colour;
    }

    /// Centres the picture in its cell. It is never enlarged, so one that fits keeps its pixels.
    fn draw(&mut self, column: usize, item: &Patches) {
        let (width, height) = (item.size().width as usize, item.size().height as usize);
        let longest = width.max(height).max(self.cell);
        let [across, down] = [width, height].map(|side| (side * self.cell / longest).max(1));
        let (left, top) = ((self.cell - across) / 2, (self.cell - down) / 2);
        let pixels = item.pixels().as_chunks::<3>().0;
        for (y, x) in (0..down).flat_map(|y| (0..across).map(move |x| (y, x))) {
            let (mut sum, mut count) = ([0; 3], 0);
            for row in y * height / down..(y + 1) * height / down {
                for pixel in &pixels[row * width..][x * width / across..(x + 1) * width / across] {
                    sum = std::array::from_fn(|c| sum[c] + u64::from(pixel[c]));
                    count += 1;
                }
            }
            self.set(column, left + x, top + y, sum.map(|sum| ((sum + count / 2) / count) as u8));
        }
    }

    /// Marks the cell of an input that failed.
    fn cross(&mut self, column: usize) {
        for y in self.cell * 3 / 8..self.cell * 5 / 8 {
            for x in y - self.cell / 100..=y + self.cell / 100 {
                self.set(column, x, y, CROSS);
                self.set(column, self.cell - 1 - x, y, CROSS);
            }
        }
    }
}
