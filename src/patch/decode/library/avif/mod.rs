//! AVIF: oxideav-heif reads the container, and rav1d decodes each AV1 picture in it.

mod colour;
mod planes;
mod short;

use oxideav_heif::derived::{ImageKind, ImageNode, build_primary_graph};
use oxideav_heif::meta::metadata_items;
use oxideav_heif::props::Colr;
use oxideav_heif::{HeifError, HeifFile};

use self::colour::Conversion;
use self::planes::{FORMAT, Planes};
use super::whole;
use crate::patch::decode::bytes::big;
use crate::patch::decode::decoder::Decoder;
use crate::patch::decode::fault::{damaged, truncated, unsupported};
use crate::patch::decode::header::{Channels, Header};
use crate::patch::decode::options::Options;
use crate::patch::decode::orientation;
use crate::{Fault, Limits};

pub(super) fn open<'a>(file: &'a [u8], options: &Options) -> Result<Box<dyn Decoder + 'a>, Fault> {
    let fault = move |error| fault(file, error);
    let container = HeifFile::parse_borrowed(file).map_err(fault)?;
    let mut image = build_primary_graph(&container).map_err(fault)?;
    gather_alpha(&mut image);
    let coded = image.inputs.first().unwrap_or(&image);
    let is_grey = coded.properties.av1c().is_some_and(|config| config.monochrome);
    let channels =
        if is_grey { Channels::Grey } else { Channels::Rgb }.with_alpha(image.alpha.is_some());
    let size = image.reconstructed_size().map_err(fault)?;
    let mut header = Header::new(FORMAT, size, channels, &options.limits)?;
    let items = image.metadata.iter().map(|item| item.id);
    let (exif, xmp) = metadata_items(&container, container.meta().map_err(fault)?, items);
    // The container's own turn takes the place of EXIF's, even if it is none, and EXIF silences XMP.
    header.orientation = match turn(&image) {
        1 if exif.as_deref().and_then(orientation::in_exif).is_none() => {
            orientation::find(None, xmp.as_deref())
        }
        turn => turn,
    };
    header.set_profile(
        image.properties.icc_profile().or(coded.properties.icc_profile()),
        &options.limits,
    )?;
    // The decoder's planes and ours, at two bytes a sample.
    header.memory_bytes = 4 * header.pixels() * channels.count() as u64 + file.len() as u64;
    let signal = match image.properties.nclx().or(coded.properties.nclx()) {
        // This matrix follows from the primaries, and so is one of the usual ones.
        Some(&Colr::Nclx {
            matrix: 12, primaries: code @ (1 | 2 | 5 | 6 | 9), full_range, ..
        }) => Some((if code == 2 { 1 } else { code }, full_range)),
        Some(&Colr::Nclx { matrix, full_range, .. }) => Some((matrix, full_range)),
        _ => None,
    };

    let (limits, range) = (options.limits.clone(), options.sample_range);
    whole::decoder(header, file, &options.limits, move |header, row| {
        let data = |node: &ImageNode| container.item_data_owned(node.item.id).map_err(fault);
        let colour = read(&image, size, &data, &limits)?;
        let alpha =
            image.alpha.as_ref().map(|alpha| read(alpha, size, &data, &limits)).transpose()?;
        let planes = (&colour, alpha.as_ref());
        let mut conversion = Conversion::new(planes, signal, range, image.premultiplied_alpha)?;
        let mut line = vec![0; header.row_bytes()];
        (0..header.height as usize).for_each(|y| row(conversion.row(y, channels, &mut line)));
        Ok(())
    })
}

/// Gives a grid whose every cell has alpha of its own the same grid of those, as libavif does.
fn gather_alpha(image: &mut ImageNode) {
    let (ImageKind::Grid(_), None) = (&image.kind, &image.alpha) else { return };
    let cells = image.inputs.iter().map(|cell| cell.alpha.as_deref().cloned());
    let Some(inputs) = cells.collect() else { return };
    let mut alpha = image.clone();
    alpha.inputs = inputs;
    image.premultiplied_alpha = image.inputs.iter().all(|cell| cell.premultiplied_alpha);
    image.alpha = Some(alpha.into());
}

/// The planes of one AV1 picture, or of a grid of them.
fn read(
    image: &ImageNode,
    size: (u32, u32),
    data: &dyn Fn(&ImageNode) -> Result<Vec<u8>, Fault>,
    limits: &Limits,
) -> Result<Planes, Fault> {
    let (tiles, columns, rows) = match &image.kind {
        ImageKind::Grid(grid) => (image.inputs.as_slice(), grid.columns.into(), grid.rows.into()),
        _ => (std::slice::from_ref(image), 1, 1),
    };
    if let Some(other) = tiles.iter().find(|tile| tile.item.item_type != *b"av01") {
        return Err(unsupported(
            FORMAT,
            format!("an item of type {}", other.item.item_type.escape_ascii()),
        ));
    }
    let tile = tiles.first().and_then(ImageNode::ispe).filter(|&(width, height)| {
        width > 0
            && height > 0
            && size.0.div_ceil(width) == columns
            && size.1.div_ceil(height) == rows
    });
    let tile = tile.ok_or_else(|| damaged(FORMAT, "its parts do not fit its size"))?;
    limits.check_size(tile.0, tile.1)?;
    Planes::decode(size, tile, tiles.iter().map(data))
}

/// The container's quarter turns to the left, then its mirror, as an EXIF orientation.
fn turn(image: &ImageNode) -> u8 {
    let turns = image.properties.irot().map_or(0, |rotation| usize::from(rotation.angle & 3));
    match image.properties.imir().map(|mirror| mirror.axis & 1) {
        None => [1, 8, 3, 6][turns],
        Some(0) => [4, 5, 2, 7][turns],
        Some(_) => [2, 7, 4, 5][turns],
    }
}

fn fault(file: &[u8], error: HeifError) -> Fault {
    let mut ends = std::iter::successors(Some(0_usize), |&at| {
        Some(at.saturating_add(big(file, at, 4).filter(|&len| len >= 8)? as usize))
    });
    match error {
        _ if ends.any(|end| end > file.len()) => truncated(FORMAT),
        HeifError::Unsupported(what) => unsupported(FORMAT, format!("this form ({what})")),
        _ => damaged(FORMAT, error),
    }
}
