//! Walks a JPEG's marker segments, stepping over stray bytes as libjpeg does.

use crate::patch::decode::bytes::big;

pub(super) const DHT: u8 = 0xC4;
pub(super) const DAC: u8 = 0xCC;
pub(super) const EOI: u8 = 0xD9;
pub(super) const SOS: u8 = 0xDA;
pub(super) const DQT: u8 = 0xDB;
pub(super) const DRI: u8 = 0xDD;

pub(super) fn is_frame(marker: u8) -> bool {
    matches!(marker, 0xC0..=0xCF) && !matches!(marker, DHT | 0xC8 | DAC)
}

pub(super) struct Segments<'a>(pub(super) &'a [u8]);

impl<'a> Segments<'a> {
    /// The entropy-coded data after a scan header, with its restart markers.
    pub(super) fn scan_data(&mut self) -> &'a [u8] {
        let ends = |pair: &[u8]| pair[0] == 0xFF && !matches!(pair[1], 0 | 0xD0..=0xD7 | 0xFF);
        let end = self.0.windows(2).position(ends).unwrap_or_else(|| {
            // An unfinished download may end in zeros, which would decode. Real data ends in two at most.
            self.0.len().min(self.0.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 3))
        });
        let (data, rest) = self.0.split_at(end);
        // Fill bytes belong to the marker that follows.
        let data = &data[..data.iter().rposition(|&byte| byte != 0xFF).map_or(0, |last| last + 1)];
        self.0 = rest;
        data
    }
}

impl<'a> Iterator for Segments<'a> {
    /// A marker and its body. A segment that is cut short ends the walk.
    type Item = (u8, &'a [u8]);

    fn next(&mut self) -> Option<Self::Item> {
        let starts =
            |pair: &[u8]| pair[0] == 0xFF && !matches!(pair[1], 0 | 1 | 0xD0..=0xD8 | 0xFF);
        let at = self.0.windows(2).position(starts)?;
        let (marker, rest) = (self.0[at + 1], &self.0[at + 2..]);
        if marker == EOI {
            self.0 = rest;
            return Some((marker, &[]));
        }
        let (segment, rest) = rest.split_at_checked(big(rest, 0, 2)?.max(2) as usize)?;
        self.0 = rest;
        Some((marker, &segment[2..]))
    }
}
