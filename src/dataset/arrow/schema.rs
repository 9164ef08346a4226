//! The columns of an Arrow file, and how each lies in its buffers.

use polars_arrow_format::ipc::{
    DateUnit, Endianness, FieldRef, IntRef, IntervalUnit, Precision, SchemaRef, TimeUnit, TypeRef,
    UnionMode,
};

use super::{FEATURES, MAX_HEADER_BYTES, damaged, unsupported};
use crate::Fault;
use crate::dataset::scalar::{MAX_DEPTH, Scalar, Unit};
use crate::dataset::typed::Holds;

pub(super) struct Schema {
    pub fields: Vec<Field>,
    pub features: Option<String>,
}

pub(super) struct Field {
    pub name: String,
    pub form: Form,
    pub children: Vec<Field>,
}

/// A number is the width in bytes of a value or an offset, unless another meaning is given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Null,
    Flag,
    Whole(Scalar, usize),
    Float(usize),
    Interval(IntervalUnit),
    /// Bytes of one length, of any length, and views of such.
    Fixed(Scalar, usize),
    Varying(Scalar, usize),
    View(Scalar),
    List(usize),
    /// With so many items.
    FixedList(usize),
    Map,
    Struct,
    /// Whole numbers, for the values in the dictionary `id`. Its one child is of those values.
    Indices {
        id: i64,
        scalar: Scalar,
        width: usize,
    },
    /// With so many buffers.
    Unread(usize),
}

impl Schema {
    pub fn new(schema: SchemaRef<'_>) -> Result<Self, Fault> {
        if schema.endianness()? != Endianness::Little {
            return Err(unsupported("the file is big-endian"));
        }
        let mut room = MAX_HEADER_BYTES;
        let fields = schema.fields()?.into_iter().flatten();
        let fields =
            fields.map(|field| Field::new(field?, 0, &mut room)).collect::<Result<_, _>>()?;
        Ok(Self { fields, features: features(schema) })
    }
}

pub(super) fn features(schema: SchemaRef<'_>) -> Option<String> {
    let mut pairs = schema.custom_metadata().ok()??.into_iter().flatten();
    let pair = pairs.find(|pair| pair.key().is_ok_and(|key| key == Some(FEATURES)))?;
    pair.value().ok()?.map(String::from)
}

impl Field {
    /// Fields may share their children, so `room` counts down the bytes that all may take.
    fn new(field: FieldRef<'_>, depth: usize, room: &mut u64) -> Result<Self, Fault> {
        let name = String::from(field.name()?.unwrap_or_default());
        let left = room.checked_sub((name.len() + 64) as u64).filter(|_| depth <= MAX_DEPTH);
        *room = left.ok_or_else(|| {
            let why = format!("its schema is over {MAX_HEADER_BYTES} bytes, or {MAX_DEPTH} deep");
            Fault::new(crate::Stage::Limits, why)
        })?;
        let children = field.children()?.into_iter().flatten();
        let children = children.map(|child| Self::new(child?, depth + 1, room));
        let children = children.collect::<Result<Vec<_>, _>>()?;
        let form = form(field.type_()?.ok_or_else(|| damaged("a column has no type"))?)?;
        let fits = match (form, &children[..]) {
            (Form::Map, [entries]) => entries.form == Form::Struct && entries.children.len() == 2,
            (Form::List(_) | Form::FixedList(_), [_]) | (Form::Struct | Form::Unread(_), _) => true,
            (Form::Map | Form::List(_) | Form::FixedList(_), _) => false,
            _ => children.is_empty(),
        };
        if !fits {
            return Err(damaged("a column's parts are not those of its type"));
        }
        let Some(encoding) = field.dictionary()? else { return Ok(Self { name, form, children }) };
        let (scalar, width) = encoding.index_type()?.map_or(Ok((Scalar::Plain, 4)), whole)?;
        let children = vec![Self { name: String::new(), form, children }];
        Ok(Self { name, form: Form::Indices { id: encoding.id()?, scalar, width }, children })
    }

    /// The first field in it, itself included, that `is` accepts.
    pub fn find(&self, is: &impl Fn(Form) -> bool) -> Option<&Self> {
        let inside = || self.children.iter().find_map(|child| child.find(is));
        if is(self.form) { Some(self) } else { inside() }
    }

    /// What its items hold, if it has lists of what may be pictures.
    pub fn listed(&self) -> Option<Holds> {
        let is_list = matches!(self.form, Form::List(_) | Form::FixedList(_));
        let item = self.children.first().filter(|_| is_list)?;
        // A writer that saw only empty lists does not know their type.
        let holds = if item.form == Form::Null { Holds::Text } else { item.holds() };
        matches!(holds, Holds::Files | Holds::Bytes | Holds::Text).then_some(holds)
    }

    pub fn holds(&self) -> Holds {
        let has = |wanted| self.find(&|form| form.scalar() == wanted).is_some();
        let part = |name| self.children.iter().find(|it| it.name == name && it.children.is_empty());
        match (self.form, self.form.scalar()) {
            (_, Scalar::Bytes) => Holds::Bytes,
            (_, Scalar::Text) => Holds::Text,
            (Form::Indices { .. }, _) if self.children[0].holds() == Holds::Text => Holds::Text,
            _ if has(Scalar::Unread) => Holds::Unread,
            (Form::Struct, _)
                if part("bytes").is_some_and(|it| {
                    it.form.scalar() == Scalar::Bytes || part("path").is_some()
                }) =>
            {
                Holds::Files
            }
            _ if has(Scalar::Bytes) => Holds::Other,
            _ => Holds::Values,
        }
    }
}

impl Form {
    pub fn scalar(self) -> Scalar {
        match self {
            Self::Fixed(scalar, _) | Self::Varying(scalar, _) | Self::View(scalar) => scalar,
            Self::Unread(_) => Scalar::Unread,
            _ => Scalar::Plain,
        }
    }

    /// How many buffers it has, but for those that views lead to. The first says what is null.
    pub fn buffers(self) -> usize {
        match self {
            Self::Null => 0,
            Self::Struct | Self::FixedList(_) => 1,
            Self::Varying(..) => 3,
            Self::Unread(buffers) => buffers,
            _ => 2,
        }
    }
}

fn form(of: TypeRef<'_>) -> Result<Form, Fault> {
    let unit = |unit| match unit {
        TimeUnit::Second => Unit::Seconds,
        TimeUnit::Millisecond => Unit::Millis,
        TimeUnit::Microsecond => Unit::Micros,
        TimeUnit::Nanosecond => Unit::Nanos,
    };
    let count = |count: i32| usize::try_from(count).map_err(|_| damaged("a size is negative"));
    Ok(match of {
        TypeRef::Null(_) => Form::Null,
        TypeRef::Bool(_) => Form::Flag,
        TypeRef::Int(int) => whole(int).map(|(scalar, width)| Form::Whole(scalar, width))?,
        TypeRef::Duration(_) => Form::Whole(Scalar::Plain, 8),
        TypeRef::FloatingPoint(float) => match float.precision()? {
            Precision::Half => Form::Fixed(Scalar::Half, 2),
            Precision::Single => Form::Float(4),
            Precision::Double => Form::Float(8),
        },
        TypeRef::Decimal(it) => {
            Form::Fixed(Scalar::decimal(it.scale()?), count(it.bit_width()?)? / 8)
        }
        TypeRef::Date(date) => match date.unit()? {
            DateUnit::Day => Form::Whole(Scalar::Date(1), 4),
            DateUnit::Millisecond => Form::Whole(Scalar::Date(86_400_000), 8),
        },
        TypeRef::Time(it) => Form::Whole(Scalar::Time(unit(it.unit()?)), width(it.bit_width()?)?),
        TypeRef::Timestamp(it) => Form::Whole(Scalar::Timestamp(unit(it.unit()?)), 8),
        TypeRef::Interval(it) => Form::Interval(it.unit()?),
        TypeRef::FixedSizeBinary(it) => Form::Fixed(Scalar::Bytes, count(it.byte_width()?)?),
        TypeRef::Binary(_) => Form::Varying(Scalar::Bytes, 4),
        TypeRef::LargeBinary(_) => Form::Varying(Scalar::Bytes, 8),
        TypeRef::BinaryView(_) => Form::View(Scalar::Bytes),
        TypeRef::Utf8(_) => Form::Varying(Scalar::Text, 4),
        TypeRef::LargeUtf8(_) => Form::Varying(Scalar::Text, 8),
        TypeRef::Utf8View(_) => Form::View(Scalar::Text),
        TypeRef::List(_) => Form::List(4),
        TypeRef::LargeList(_) => Form::List(8),
        TypeRef::FixedSizeList(it) => Form::FixedList(count(it.list_size()?)?),
        TypeRef::Map(_) => Form::Map,
        TypeRef::Struct(_) => Form::Struct,
        TypeRef::Union(it) => Form::Unread(if it.mode()? == UnionMode::Dense { 2 } else { 1 }),
        TypeRef::RunEndEncoded(_) => Form::Unread(0),
        TypeRef::ListView(_) | TypeRef::LargeListView(_) => Form::Unread(3),
    })
}

fn whole(int: IntRef<'_>) -> Result<(Scalar, usize), Fault> {
    let scalar = if int.is_signed()? { Scalar::Plain } else { Scalar::Unsigned };
    Ok((scalar, width(int.bit_width()?)?))
}

fn width(bits: i32) -> Result<usize, Fault> {
    match bits {
        8 | 16 | 32 | 64 => Ok(bits as usize / 8),
        _ => Err(damaged(format_args!("a number has {bits} bits"))),
    }
}
