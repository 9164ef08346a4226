//! A typed block of numbers: a collated tensor, or an HDF5 dataset.

mod memory;

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use self::memory::Memory;
pub(crate) use self::memory::ask_for_huge_pages;
use crate::Error;

/// The type of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum DType {
    Bool,
    U8,
    I8,
    U16,
    I16,
    F16,
    U32,
    I32,
    F32,
    U64,
    I64,
    F64,
    BF16,
}

impl DType {
    /// Bytes per element.
    pub fn size(self) -> usize {
        match self {
            Self::Bool | Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 | Self::BF16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }

    /// The bytes that an array of this type and `shape` takes, or `None` if that overflows.
    pub fn byte_len(self, shape: &[usize]) -> Option<usize> {
        shape.iter().try_fold(self.size(), |bytes, &axis| bytes.checked_mul(axis))
    }
}

/// NumPy's name for the type, such as `float32`.
impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Bool => "bool",
            Self::U8 => "uint8",
            Self::I8 => "int8",
            Self::U16 => "uint16",
            Self::I16 => "int16",
            Self::F16 => "float16",
            Self::U32 => "uint32",
            Self::I32 => "int32",
            Self::F32 => "float32",
            Self::U64 => "uint64",
            Self::I64 => "int64",
            Self::F64 => "float64",
            Self::BF16 => "bfloat16",
        })
    }
}

/// Reads the names that serde writes, such as `f32`.
impl FromStr for DType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let name = de::value::StrDeserializer::<de::value::Error>::new(name);
        Self::deserialize(name).map_err(|error| Error::Invalid(error.to_string()))
    }
}

/// A Rust type that an [`Array`] can be viewed as. `half::f16` is one with the `hdf5` feature.
pub trait Element: bytemuck::NoUninit + bytemuck::CheckedBitPattern {
    /// The matching element type.
    const DTYPE: DType;
}

macro_rules! elements {
    ($($rust:ty => $dtype:ident),*) => {$(
        impl Element for $rust {
            const DTYPE: DType = DType::$dtype;
        }
    )*};
}

elements!(bool => Bool, u8 => U8, i8 => I8, u16 => U16, i16 => I16, u32 => U32, i32 => I32);
elements!(f32 => F32, u64 => U64, i64 => I64, f64 => F64, half::bf16 => BF16);

/// Little-endian numbers in row-major order, aligned for their type.
///
/// ```
/// use patchfeed::{Array, DType};
///
/// let array = Array::from_slice([2, 2], &[1.0_f32, 2.0, 3.0, 4.0])?;
/// assert_eq!(array.dtype(), DType::F32);
/// assert_eq!(array.as_slice::<f32>()?[3], 4.0);
/// assert!(array.as_slice::<i32>().is_err());
/// # Ok::<(), patchfeed::Error>(())
/// ```
pub struct Array {
    dtype: DType,
    shape: Vec<usize>,
    memory: Memory,
}

impl Array {
    /// An array of zeros. As with a `Vec`, its size must fit in memory.
    pub fn zeros(dtype: DType, shape: Vec<usize>) -> Self {
        let bytes = shape.iter().product::<usize>() * dtype.size();
        Self { dtype, shape, memory: Memory::zeroed(bytes) }
    }

    /// Another array, in this one's memory if its [`capacity`](Self::capacity) is enough. Its
    /// elements are whatever was there, and are yet to be written.
    pub fn reused(self, dtype: DType, shape: Vec<usize>) -> Self {
        if dtype.byte_len(&shape).is_some_and(|len| len <= self.capacity()) {
            return Self { dtype, shape, ..self };
        }
        drop(self);
        Self::zeros(dtype, shape)
    }

    /// The bytes that its memory has room for.
    pub fn capacity(&self) -> usize {
        self.memory.bytes().len()
    }

    /// Copies `values`, which must fill `shape` exactly.
    pub fn from_slice<T: Element>(
        shape: impl Into<Vec<usize>>,
        values: &[T],
    ) -> Result<Self, Error> {
        Self::from_bytes(T::DTYPE, shape, bytemuck::cast_slice(values))
    }

    /// Copies little-endian `bytes`, which must fill `shape` exactly and need not be aligned.
    pub fn from_bytes(
        dtype: DType,
        shape: impl Into<Vec<usize>>,
        bytes: &[u8],
    ) -> Result<Self, Error> {
        let shape = shape.into();
        if dtype.byte_len(&shape) != Some(bytes.len()) {
            let len = bytes.len();
            return Err(Error::Invalid(format!(
                "{len} bytes are not a {dtype} array of {shape:?}"
            )));
        }
        if dtype == DType::Bool && bytes.iter().any(|&byte| byte > 1) {
            return Err(Error::Invalid("a bool array holds only the bytes 0 and 1".into()));
        }
        let mut array = Self::zeros(dtype, shape);
        array.bytes_mut().copy_from_slice(bytes);
        Ok(array)
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether an axis has length 0.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The elements' bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.memory.bytes()[..self.len() * self.dtype.size()]
    }

    /// The same, to change in place. A `bool` must stay 0 or 1.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        let len = self.len() * self.dtype.size();
        &mut self.memory.bytes_mut()[..len]
    }

    /// The elements, without a copy. Fails unless `T` is the array's own type.
    pub fn as_slice<T: Element>(&self) -> Result<&[T], Error> {
        self.check_type::<T>()?;
        bytemuck::checked::try_cast_slice(self.bytes()).map_err(not_viewable)
    }

    /// The elements, to change in place. Fails unless `T` is the array's own type.
    pub fn as_mut_slice<T: Element>(&mut self) -> Result<&mut [T], Error> {
        self.check_type::<T>()?;
        bytemuck::checked::try_cast_slice_mut(self.bytes_mut()).map_err(not_viewable)
    }

    /// The same elements under another shape, without a copy.
    pub fn reshape(self, shape: impl Into<Vec<usize>>) -> Result<Self, Error> {
        let shape = shape.into();
        if self.dtype.byte_len(&shape) != Some(self.bytes().len()) {
            return Err(Error::Invalid(format!("cannot reshape {:?} to {shape:?}", self.shape)));
        }
        Ok(Self { shape, ..self })
    }

    fn check_type<T: Element>(&self) -> Result<(), Error> {
        if T::DTYPE == self.dtype {
            return Ok(());
        }
        Err(Error::Invalid(format!("the array holds {}, not {}", self.dtype, T::DTYPE)))
    }
}

impl Clone for Array {
    fn clone(&self) -> Self {
        let mut copy = Self::zeros(self.dtype, self.shape.clone());
        copy.bytes_mut().copy_from_slice(self.bytes());
        copy
    }
}

impl PartialEq for Array {
    fn eq(&self, other: &Self) -> bool {
        (self.dtype, &self.shape, self.bytes()) == (other.dtype, &other.shape, other.bytes())
    }
}

impl Eq for Array {}

fn not_viewable(error: bytemuck::checked::CheckedCastError) -> Error {
    Error::Invalid(format!("the array's bytes are not of its type: {error}"))
}

/// The type and shape; the elements may be millions.
impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Array({} {:?})", self.dtype, self.shape)
    }
}

/// What serde sees. The bytes are borrowed wherever the format allows.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Array")]
struct Stored<'a> {
    dtype: DType,
    shape: Cow<'a, [usize]>,
    #[serde(borrow, with = "serde_bytes")]
    bytes: Cow<'a, [u8]>,
}

impl Serialize for Array {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Stored { dtype: self.dtype, shape: self.shape().into(), bytes: self.bytes().into() }
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Array {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Stored { dtype, shape, bytes } = Stored::deserialize(deserializer)?;
        Self::from_bytes(dtype, shape, &bytes).map_err(de::Error::custom)
    }
}
