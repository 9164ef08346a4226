//! Copies what a JPEG needs for its pixels, and nothing else, into a stream that a strict decoder takes.

use super::markers::{
    DAC, DHT, DQT, DRI, EOI, FORMAT, Frame, SOS, Scan, Segments, Start, is_frame,
};
use crate::Fault;
use crate::patch::decode::fault::{truncated, unsupported};

/// Enough for one scan of each coefficient of each channel. Every scan costs a pass over the picture.
pub(super) const MAX_SCANS: usize = 256;

pub(super) struct Tidy {
    pub(super) stream: Vec<u8>,
    /// Whether the file had its end marker.
    pub(super) has_end: bool,
    /// Whether the last scan may have lost refinement bits, which no decoder can tell from padding.
    pub(super) may_lack_bits: bool,
}

/// zune-jpeg reads zeros past the end of a progressive scan, even in strict mode. With `guard`, each
/// such scan is followed by ones, which are never a Huffman code, so that reading on is an error.
pub(super) fn copy(start: &Start<'_>, tables: &[u8], guard: bool) -> Result<Tidy, Fault> {
    let frame = &start.frame;
    let mut out = Vec::with_capacity(tables.len() + start.file.len() + 32);
    out.extend([0xFF, 0xD8]);
    let transform = if start.ycbcr { frame.components.len() as u8 - 2 } else { 0 };
    push(&mut out, 0xEE, &[b"Adobe\0\x64\0\0\0\0".as_slice(), &[transform]].concat());
    for (marker, body) in Segments(tables).filter(|(marker, _)| matches!(*marker, DQT | DHT)) {
        push(&mut out, marker, body);
    }

    // For each component, the coefficients whose last bit has come, and whether any scan has its first.
    let mut finished = [0_u64; 4];
    let (mut seen, mut scans) = ([false; 4], 0);
    let count = frame.components.len();
    let (mut has_frame, mut has_end, mut ends_in_dc) = (false, false, false);
    let needs_guard = frame.is_progressive() && !frame.is_arithmetic();
    let mut segments = Segments(start.file);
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
                let (scan, data) = (frame.scan(body)?, segments.scan_data());
                let [first, last, bits] = scan.band;
                if 8 * (data.len() as u64) < fewest_bits(frame, &scan) {
                    return Err(truncated(FORMAT));
                }
                for &(member, _) in &scan.members {
                    seen[member] |= first == 0 || frame.is_lossless();
                    if !frame.is_progressive() {
                        finished[member] = u64::MAX;
                    } else if bits & 15 == 0 {
                        finished[member] |=
                            (first..=last.min(63)).fold(0, |set, index| set | 1 << index);
                    }
                }
                let selectors =
                    scan.members.iter().flat_map(|&(member, tables)| [member as u8 + 1, tables]);
                let header =
                    [scan.members.len() as u8].into_iter().chain(selectors).chain(scan.band);
                push(&mut out, SOS, &Vec::from_iter(header));
                out.extend_from_slice(data);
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

/// Huffman coding spends a bit on each block's first coefficient, or on each lossless sample.
/// A scan with fewer is cut short, which is better known before the whole picture's memory is taken.
fn fewest_bits(frame: &Frame<'_>, scan: &Scan) -> u64 {
    if frame.is_arithmetic() || frame.is_progressive() && scan.band[0] > 0 {
        return 0;
    }
    let factors = |component: &[u8; 3]| [component[1] >> 4, component[1] & 15].map(u64::from);
    let most = |axis: usize| frame.components.iter().map(|c| factors(c)[axis]).fold(1, u64::max);
    let side = if frame.is_lossless() { 1 } else { 8 };
    let units = |&(member, _): &(usize, u8)| {
        let [across, down] = factors(&frame.components[member]);
        (u64::from(frame.size.0) * across / most(0) / side)
            * (u64::from(frame.size.1) * down / most(1) / side)
    };
    scan.members.iter().map(units).sum()
}

fn push(out: &mut Vec<u8>, marker: u8, body: &[u8]) {
    out.extend([0xFF, marker]);
    out.extend((body.len() as u16 + 2).to_be_bytes());
    out.extend_from_slice(body);
}
