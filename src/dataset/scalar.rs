//! What the single values of Parquet and Arrow files mean, and how each becomes JSON.

use parquet::data_type::Decimal;
use parquet::record::Field;
use serde_json::{Value, json};

/// How many lists and structs may lie inside each other.
pub(super) const MAX_DEPTH: usize = 32;
/// What a value counts for against a limit, while its row is put together.
pub(super) const VALUE_BYTES: usize = 32;
/// The most digits after a decimal's point, and the most bytes that it is stored in.
const MAX_DECIMAL: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scalar {
    /// A flag, a signed number or a float: what it is stored as.
    Plain,
    Unsigned,
    Half,
    /// With so many digits after the point.
    Decimal(i32),
    /// With so many units in a day.
    Date(i64),
    Time(Unit),
    Timestamp(Unit),
    /// Months, days and milliseconds, of four bytes each.
    Interval,
    Text,
    /// JSON has nothing for these two.
    Bytes,
    Unread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unit {
    Seconds,
    Millis,
    Micros,
    Nanos,
}

impl Scalar {
    pub fn decimal(scale: i32) -> Self {
        if (0..=MAX_DECIMAL as i32).contains(&scale) { Self::Decimal(scale) } else { Self::Unread }
    }

    pub fn of_whole(self, whole: i64) -> Value {
        match self {
            Self::Unsigned => whole.cast_unsigned().into(),
            Self::Decimal(scale) => decimal(&whole.to_be_bytes(), scale),
            Self::Date(day) => Field::Date(whole.div_euclid(day) as i32).to_string().into(),
            Self::Time(unit) => {
                unit.spell(whole, |millis| Field::TimeMillis(millis as i32), Field::TimeMicros)
            }
            Self::Timestamp(unit) => {
                unit.spell(whole, Field::TimestampMillis, Field::TimestampMicros)
            }
            _ => whole.into(),
        }
    }

    /// A decimal's most significant byte comes first.
    pub fn of_bytes(self, bytes: &[u8]) -> Result<Value, &'static str> {
        Ok(match (self, bytes) {
            (Self::Text, _) => str::from_utf8(bytes).map_err(|_| "a text is not UTF-8")?.into(),
            (Self::Half, &[low, high]) => half::f16::from_le_bytes([low, high]).to_f64().into(),
            (Self::Decimal(scale), _) if bytes.len() <= MAX_DECIMAL => decimal(bytes, scale),
            (Self::Interval, _) if bytes.len() == 12 => {
                let part = |at: usize| i64::from(u32::from_le_bytes(bytes.as_chunks().0[at]));
                interval(part(0), part(1), part(2) * 1_000_000)
            }
            _ => return Err("a value's length is not that of its type"),
        })
    }
}

impl Unit {
    /// Seconds are spelled as Parquet stores them, in milliseconds.
    fn spell(self, count: i64, millis: fn(i64) -> Field, micros: fn(i64) -> Field) -> Value {
        Value::String(match self {
            Self::Seconds => millis(count.saturating_mul(1000)).to_string(),
            Self::Millis => millis(count).to_string(),
            Self::Micros => micros(count).to_string(),
            Self::Nanos => {
                let mut text = micros(count.div_euclid(1000)).to_string();
                let end = text.trim_end_matches(" +00:00").len();
                text.insert_str(end, &format!("{:03}", count.rem_euclid(1000)));
                text
            }
        })
    }
}

pub(super) fn interval(months: i64, days: i64, nanoseconds: i64) -> Value {
    json!({ "months": months, "days": days, "nanoseconds": nanoseconds })
}

fn decimal(bytes: &[u8], scale: i32) -> Value {
    Field::Decimal(Decimal::from_bytes(bytes.to_vec().into(), scale, scale)).to_string().into()
}

/// A map's entries as an object. A key that is not text becomes its JSON.
pub(super) fn object(entries: Vec<(Value, Value)>) -> Value {
    let name = |key| if let Value::String(name) = key { name } else { key.to_string() };
    entries.into_iter().map(|(key, value)| (name(key), value)).collect()
}
