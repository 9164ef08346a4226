//! Copies what a JPEG needs for its pixels, and nothing else, into a stream that a strict decoder takes.

use super::segments::{DAC, DHT, DQT, DRI, EOI, SOS, Segments, is_frame};
use super::{FORMAT, Jpeg, MAX_SCANS};
use crate::Fault;
use crate::patch::decode::{damaged, truncated, unsupported};

pub(super) struct Tidy {
    pub(super) stream: Vec<u8>,
    /// Whether the file had its end marker.
    pub(super) has_end: bool,
    /// Whether the last scan may have lost refinement bits, which no decoder can tell from padding.
    pub(super) may_lack_bits: bool,
}

/// zune-jpeg reads zeros past the end of a progressive scan, even in strict mode. With `guard`, each
/// such scan is followed by ones, which are never a Huffman code, so that reading on is an error.
pub(super) fn copy(jpeg: &Jpeg<'_>, guard: bool) -> Result<Tidy, Fault> {
    let frame = &jpeg.frame;
    let mut out = Vec::with_capacity(jpeg.tables.len() + jpeg.bytes.len() + 32);
    out.extend([0xFF, 0xD8]);
    let transform = if jpeg.ycbcr { frame.components.len() as u8 - 2 } else { 0 };
    push(&mut out, 0xEE, &[b"Adobe\0\x64\0\0\0\0".as_slice(), &[transform]].concat());
    for (marker, body) in Segments(jpeg.tables).filter(|(marker, _)| matches!(*marker, DQT | DHT)) {
        push(&mut out, marker, body);
    }

    // For each component, the coefficients whose last bit has come, and whether any scan has it.
    let mut finished = [0_u64; 4];
    let (mut seen, mut scans) = ([false; 4], 0);
    let count = frame.components.len();
    let (mut has_frame, mut has_end, mut ends_in_dc) = (false, false, false);
    let needs_guard = frame.is_progressive() && !frame.is_arithmetic();
    let mut segments = Segments(jpeg.bytes);
    while let Some((marker, body)) = segments.next() {
        match marker {
            EOI if has_frame => {
                has_end = true;
                break;
            }
            DQT | DHT | DAC | DRI => push(&mut out, marker, body),
            _ if is_frame(marker) && !has_frame => {
                has_frame = true;
                // Components are renumbered, as some writers give them all one identifier.
                let mut body = body[..6 + 3 * count].to_vec();
                body[6..].iter_mut().step_by(3).zip(1..).for_each(|(id, number)| *id = number);
                push(&mut out, marker, &body);
            }
            SOS if scans == MAX_SCANS => {
                return Err(unsupported(FORMAT, format!("over {MAX_SCANS} scans")));
            }
            SOS => {
                scans += 1;
                let mut body = body.to_vec();
                let (members, [first, last, bits]) = scan_header(&mut body, jpeg)?;
                for member in (0..count).filter(|&index| members[index]) {
                    seen[member] = true;
                    if !frame.is_progressive() {
                        finished[member] = u64::MAX;
                    } else if bits & 15 == 0 {
                        finished[member] |=
                            (first..=last.min(63)).fold(0, |set, index| set | 1 << index);
                    }
                }
                push(&mut out, SOS, &body);
                out.extend_from_slice(segments.scan_data());
                if guard && needs_guard {
                    out.extend([[0xFF, 0]; 256].as_flattened());
                }
                ends_in_dc = first == 0;
            }
            _ => {}
        }
        if finished[..count].iter().all(|&set| set == u64::MAX) {
            has_end = segments.any(|(marker, _)| marker == EOI);
            break;
        }
    }
    // A progressive file may leave detail out on purpose, and arithmetic coding its last zeros, but
    // then the file must say where it ends.
    let is_finished = finished[..count].iter().all(|&set| set == u64::MAX);
    if seen[..count].contains(&false) || !has_end && (!is_finished || frame.is_arithmetic()) {
        return Err(truncated(FORMAT));
    }
    out.extend([0xFF, EOI]);
    Ok(Tidy {
        stream: out,
        has_end,
        may_lack_bits: needs_guard && (!has_end || !is_finished || ends_in_dc),
    })
}

/// Mends a scan header in place. Gives its components, and its band and bit positions.
fn scan_header(body: &mut [u8], jpeg: &Jpeg<'_>) -> Result<([bool; 4], [u8; 3]), Fault> {
    let bad = || damaged(FORMAT, "a scan header does not match the frame");
    let (count, rest) = body.split_first_mut().ok_or_else(bad)?;
    let (selectors, band) = rest.split_at_mut_checked(2 * usize::from(*count)).ok_or_else(bad)?;
    let band: &mut [u8; 3] = band.try_into().map_err(|_| bad())?;
    let mut members = [false; 4];
    for id in selectors.iter_mut().step_by(2) {
        let mut components = jpeg.frame.components.iter().zip(members);
        let index = components
            .position(|(component, taken)| component[0] == *id && !taken)
            .ok_or_else(bad)?;
        members[index] = true;
        *id = index as u8 + 1;
    }
    if !jpeg.frame.is_progressive() && !jpeg.frame.is_lossless() {
        // A sequential scan has no use for these, and some phones write zeros.
        *band = [0, 63, 0];
    }
    Ok((members, *band))
}

fn push(out: &mut Vec<u8>, marker: u8, body: &[u8]) {
    out.extend([0xFF, marker]);
    out.extend((body.len() as u16 + 2).to_be_bytes());
    out.extend_from_slice(body);
}
