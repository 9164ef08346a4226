//! What a dataset's elements are, in terms of `DType`.

use hdf5::datatype::ByteOrder;
use hdf5::types::TypeDescriptor;
use hdf5::{Datatype, Result};
use hdf5_sys::h5t::H5T_class_t as Class;

use super::ffi;
use crate::DType;

const STRINGS: &str = "strings";

pub(super) enum Element {
    Number(Number),
    /// Each element is a list of numbers, with a length of its own.
    Sequence(Number),
    /// A fixed-length string or opaque block, which may hold an encoded picture.
    Bytes(Number, &'static str),
    Unsupported(&'static str),
}

/// How stored elements become an array's.
pub(super) struct Number {
    pub dtype: DType,
    /// The type to ask libhdf5 for.
    pub memory: Datatype,
    /// The size of `memory`.
    pub item_bytes: usize,
    /// Whether `memory` is the stored type, so that a chunk's bytes need no conversion.
    pub verbatim: bool,
    big_endian: bool,
}

impl Element {
    pub fn of(stored: Datatype) -> Result<Self> {
        Ok(match ffi::class(&stored) {
            Class::H5T_INTEGER | Class::H5T_BITFIELD | Class::H5T_FLOAT | Class::H5T_ENUM => {
                Number::of(stored)?.map_or(Self::Unsupported("numbers over 64 bits"), Self::Number)
            }
            Class::H5T_VLEN => match Self::of(ffi::base(&stored)?)? {
                Self::Number(number) => Self::Sequence(number),
                _ => Self::Unsupported("lists of something other than numbers"),
            },
            Class::H5T_STRING if ffi::is_variable_string(&stored)? => Self::Unsupported(STRINGS),
            Class::H5T_STRING => Self::Bytes(Number::verbatim(DType::U8, stored, false), STRINGS),
            Class::H5T_OPAQUE => {
                Self::Bytes(Number::verbatim(DType::U8, stored, false), "opaque blocks")
            }
            Class::H5T_COMPOUND => Self::Unsupported("compound records"),
            Class::H5T_REFERENCE => Self::Unsupported("references"),
            Class::H5T_ARRAY => Self::Unsupported("nested arrays"),
            _ => Self::Unsupported("values of another class"),
        })
    }

    /// Whether it is a string, of a fixed length or not.
    pub fn is_text(&self) -> bool {
        matches!(self, Self::Bytes(_, STRINGS) | Self::Unsupported(STRINGS))
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Number(number) => number.dtype.to_string(),
            Self::Sequence(number) => format!("lists of {}", number.dtype),
            Self::Bytes(_, name) | Self::Unsupported(name) => (*name).to_owned(),
        }
    }
}

impl Number {
    fn verbatim(dtype: DType, stored: Datatype, big_endian: bool) -> Self {
        Self { dtype, item_bytes: stored.size(), memory: stored, verbatim: true, big_endian }
    }

    /// `None` if no `DType` is wide enough.
    fn of(stored: Datatype) -> Result<Option<Self>> {
        let (class, size) = (ffi::class(&stored), stored.size());
        if size > 8 {
            return Ok(None);
        }
        if class == Class::H5T_ENUM {
            if size == 1 && stored.to_descriptor()? == TypeDescriptor::Boolean {
                return Ok(Some(Self::verbatim(DType::Bool, stored, false)));
            }
            // As in h5py, any other enum reads as its integers.
            return Ok(Self::of(ffi::base(&stored)?)?.map(|base| Self {
                memory: if base.verbatim { stored } else { base.memory },
                ..base
            }));
        }
        let is_float = class == Class::H5T_FLOAT;
        let is_signed = class == Class::H5T_INTEGER && ffi::is_signed(&stored)?;
        let (dtype, standard) = standard(is_float, is_signed, size)?;
        let is_bits = class == Class::H5T_BITFIELD && size == dtype.size();
        if is_bits || ffi::little_endian(&stored)? == standard {
            let big_endian = stored.byte_order() == ByteOrder::BigEndian;
            return Ok(Some(Self::verbatim(dtype, stored, big_endian)));
        }
        // An unusual width or layout, such as a 12-bit integer or bfloat16, which float16 cannot hold.
        let size = if is_float { size.max(4) } else { size };
        let (dtype, memory) = self::standard(is_float, is_signed, size)?;
        Ok(Some(Self {
            dtype,
            memory,
            item_bytes: dtype.size(),
            verbatim: false,
            big_endian: false,
        }))
    }

    /// Turns bytes of type `memory` into those of an `Array`.
    pub fn finish(&self, bytes: &mut [u8]) {
        fn reverse<const N: usize>(bytes: &mut [u8]) {
            bytes.as_chunks_mut::<N>().0.iter_mut().for_each(|number| number.reverse());
        }
        match (self.dtype, self.big_endian, self.item_bytes) {
            (DType::Bool, ..) => bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0)),
            (_, true, 2) => reverse::<2>(bytes),
            (_, true, 4) => reverse::<4>(bytes),
            (_, true, 8) => reverse::<8>(bytes),
            _ => {}
        }
    }
}

/// The narrowest usual type of at least `size` bytes.
fn standard(is_float: bool, is_signed: bool, size: usize) -> Result<(DType, Datatype)> {
    fn of<T: crate::Element + hdf5::H5Type>() -> Result<(DType, Datatype)> {
        Ok((T::DTYPE, Datatype::from_type::<T>()?))
    }
    match (is_float, is_signed, size) {
        (true, _, ..=2) => of::<half::f16>(),
        (true, _, ..=4) => of::<f32>(),
        (true, ..) => of::<f64>(),
        (_, true, ..=1) => of::<i8>(),
        (_, true, 2) => of::<i16>(),
        (_, true, ..=4) => of::<i32>(),
        (_, true, _) => of::<i64>(),
        (.., ..=1) => of::<u8>(),
        (.., 2) => of::<u16>(),
        (.., ..=4) => of::<u32>(),
        _ => of::<u64>(),
    }
}
