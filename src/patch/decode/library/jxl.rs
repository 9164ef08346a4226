//! JPEG XL, through jxl-rs. Of an animation, the first frame.

use jxl::api::{
    AlphaMode, Endianness, Event, ExtraChannel, JxlBasicInfo, JxlBitDepth, JxlColorEncoding,
    JxlColorProfile, JxlColorType, JxlDataFormat, JxlDecoder, JxlDecoderOptions, JxlOutputBuffer,
    JxlPixelFormat, JxlPrimaries, JxlTransferFunction, JxlWhitePoint, ProfileLevel,
};

use super::whole;
use crate::Fault;
use crate::patch::decode::decoder::Decoder;
use crate::patch::decode::depth::Depth;
use crate::patch::decode::fault::{damaged, truncated, unsupported};
use crate::patch::decode::header::{Channels, Header};
use crate::patch::decode::memory::zeroed_as;
use crate::patch::decode::options::Options;

const FORMAT: &str = "jxl";

pub(super) fn open<'a>(file: &'a [u8], options: &Options) -> Result<Box<dyn Decoder + 'a>, Fault> {
    let reader = Reader::new(file, None)?;
    let (info, channels) = (&reader.info, reader.channels);
    let size = [info.size.0, info.size.1].map(|side| u32::try_from(side).unwrap_or(u32::MAX));
    let mut header = Header::new(FORMAT, size.into(), channels, &options.limits)?;
    // The orientation is part of the codestream, and libjxl always applies it.
    (header.orientation, header.always_turned) = (info.orientation as u8, true);
    let profile = reader.decoder.output_color_profile().filter(|profile| !is_srgb(profile));
    let icc = profile.and_then(JxlColorProfile::try_as_icc);
    header.set_profile(icc.as_deref().map(Vec::as_slice), &options.limits)?;
    let samples = header.pixels() * (3 + info.extra_channels.len() as u64);
    header.memory_bytes = 8 * samples;

    let range = options.sample_range;
    whole::decoder(header, file, &options.limits, move |header, row| {
        // A frame may overhang the picture, but may not be a way around the limits on its size.
        let limit = usize::try_from((4 * samples).max(1 << 24)).unwrap_or(usize::MAX);
        let (reader, len) = (Reader::new(file, Some(limit))?, header.row_bytes());
        match reader.info.bit_depth {
            JxlBitDepth::Int { bits_per_sample: ..=8 } => {
                reader.first_frame::<u8>(header).map(|bytes| bytes.chunks_exact(len).for_each(row))
            }
            JxlBitDepth::Int { bits_per_sample: bits @ ..=16 } => {
                // The library has scaled the declared depth to 16 bits. Only 16 leave white open.
                let top = f64::from((1_u32 << bits) - 1);
                let range = range.or((bits < 16).then_some([0.0, top]));
                let depth =
                    Depth::words(channels, range.map(|ends| ends.map(|end| end * 65535.0 / top)));
                depth.deliver(reader.first_frame::<u16>(header)?.chunks_exact(len), row)
            }
            _ => Depth::floats(channels, range)
                .deliver(reader.first_frame::<f32>(header)?.chunks_exact(len), row),
        }
    })
}

fn is_srgb(profile: &JxlColorProfile) -> bool {
    use JxlColorEncoding::{GrayscaleColorSpace, RgbColorSpace};
    use JxlTransferFunction::SRGB;
    matches!(
        profile,
        JxlColorProfile::Simple(
            GrayscaleColorSpace { transfer_function: SRGB, .. }
                | RgbColorSpace {
                    white_point: JxlWhitePoint::D65,
                    primaries: JxlPrimaries::SRGB,
                    transfer_function: SRGB,
                    ..
                }
        )
    )
}

/// A decoder that has read the file's header.
struct Reader<'a> {
    decoder: JxlDecoder,
    rest: &'a [u8],
    info: JxlBasicInfo,
    channels: Channels,
}

impl<'a> Reader<'a> {
    fn new(mut rest: &'a [u8], sample_limit: Option<usize>) -> Result<Self, Fault> {
        let mut options = JxlDecoderOptions::default();
        options.adjust_orientation = false;
        options.alpha_mode = AlphaMode::Unpremultiplied;
        options.max_profile_level = ProfileLevel::Main10;
        options.sample_limit = sample_limit;
        let mut decoder = JxlDecoder::new(options);
        decoder.process(&mut rest, None, None).map_err(fault)?;
        let info = decoder.basic_info().ok_or_else(|| truncated(FORMAT))?.clone();
        let has = |kind| info.extra_channels.iter().any(|channel| channel.ec_type == kind);
        if has(ExtraChannel::Black) {
            return Err(unsupported(FORMAT, "CMYK"));
        }
        let is_grey =
            decoder.current_pixel_format().is_some_and(|format| format.color_type.is_grayscale());
        let (color_type, channels) = match (is_grey, has(ExtraChannel::Alpha)) {
            (true, false) => (JxlColorType::Grayscale, Channels::Grey),
            (true, true) => (JxlColorType::GrayscaleAlpha, Channels::GreyAlpha),
            (false, false) => (JxlColorType::Rgb, Channels::Rgb),
            (false, true) => (JxlColorType::Rgba, Channels::Rgba),
        };
        let samples = match info.bit_depth {
            JxlBitDepth::Int { bits_per_sample: ..=8 } => JxlDataFormat::U8 { bit_depth: 8 },
            JxlBitDepth::Int { bits_per_sample: ..=16 } => {
                JxlDataFormat::U16 { endianness: Endianness::native(), bit_depth: 16 }
            }
            _ => JxlDataFormat::f32(),
        };
        let extra_channel_format = vec![None; info.extra_channels.len()];
        let format =
            JxlPixelFormat { color_type, color_data_format: Some(samples), extra_channel_format };
        decoder.set_pixel_format(format).map_err(fault)?;
        Ok(Self { decoder, rest, info, channels })
    }

    fn first_frame<T: bytemuck::Pod>(mut self, header: &Header) -> Result<Vec<T>, Fault> {
        let mut samples = zeroed_as::<T>(header.pixels() * self.channels.count() as u64)?;
        let (rows, row_bytes) = (header.height as usize, header.row_bytes() * size_of::<T>());
        let mut buffers =
            [JxlOutputBuffer::new(bytemuck::cast_slice_mut(&mut samples), rows, row_bytes)];
        loop {
            match self.decoder.process(&mut self.rest, Some(&mut buffers), None).map_err(fault)? {
                Event::FrameComplete { .. } => return Ok(samples),
                Event::NeedMoreInput { .. } | Event::Complete => return Err(truncated(FORMAT)),
                Event::BasicInfo | Event::FrameHeader => {}
            }
        }
    }
}

fn fault(error: jxl::error::Error) -> Fault {
    damaged(FORMAT, error)
}
