//! Reads JSON that people write, so that every error names its key.

use std::str::FromStr;

use serde_json::{Map, Value};

use crate::Error;

pub(super) fn parse(text: &str) -> Result<Value, Error> {
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| Error::Invalid(format!("not valid JSON: {error}")))
}

/// A value, and the keys that lead to it.
pub(super) struct Field<'a> {
    path: String,
    pub(super) value: &'a Value,
}

impl<'a> Field<'a> {
    pub(super) fn root(value: &'a Value) -> Self {
        Self { path: String::new(), value }
    }

    pub(super) fn named(path: &str, value: &'a Value) -> Self {
        Self { path: path.into(), value }
    }

    /// This field's place, with the value that it stands for.
    pub(super) fn holding<'b>(&self, value: &'b Value) -> Field<'b> {
        Field::named(&self.path, value)
    }

    /// An error that shows this field, then `why` it is refused.
    pub(super) fn refuse(&self, why: &str) -> Error {
        let path = if self.path.is_empty() { "the recipe" } else { &self.path };
        let mut found = self.value.to_string();
        if let Some((cut, _)) = found.char_indices().nth(80) {
            found.replace_range(cut.., "...");
        }
        Error::Invalid(format!("{path} is {found}: {why}"))
    }

    pub(super) fn cannot_honour(&self) -> Error {
        self.refuse("patchfeed cannot honour this option")
    }

    pub(super) fn nullable(self) -> Option<Self> {
        (!self.value.is_null()).then_some(self)
    }

    pub(super) fn flag(&self) -> Result<bool, Error> {
        self.value.as_bool().ok_or_else(|| self.refuse("it must be true or false"))
    }

    pub(super) fn number(&self) -> Result<f64, Error> {
        self.value.as_f64().ok_or_else(|| self.refuse("it must be a number"))
    }

    /// A whole number, which some writers spell `224.0`.
    pub(super) fn whole<T: TryFrom<u64>>(&self) -> Result<T, Error> {
        let number = self.number()?;
        if number < 0.0 || number.fract() != 0.0 {
            return Err(self.refuse("it must be a whole number, and not negative"));
        }
        let whole = self.value.as_u64().unwrap_or(number as u64);
        T::try_from(whole).map_err(|_| self.refuse("that is too large"))
    }

    pub(super) fn positive(&self) -> Result<u32, Error> {
        Some(self.whole()?).filter(|&n| n > 0).ok_or_else(|| self.refuse("it must be at least 1"))
    }

    pub(super) fn text(&self) -> Result<&'a str, Error> {
        self.value.as_str().ok_or_else(|| self.refuse("it must be a string"))
    }

    pub(super) fn word<T: FromStr<Err = Error>>(&self) -> Result<T, Error> {
        self.text()?.parse().map_err(|error| Error::Invalid(format!("{}: {error}", self.path)))
    }

    pub(super) fn list(&self) -> Result<Vec<Self>, Error> {
        let values = self.value.as_array().ok_or_else(|| self.refuse("it must be a list"))?;
        let field = |(index, value)| Self { path: format!("{}[{index}]", self.path), value };
        Ok(values.iter().enumerate().map(field).collect())
    }

    /// A list of exactly `N` numbers.
    pub(super) fn several<T, const N: usize>(
        &self,
        read: fn(&Self) -> Result<T, Error>,
    ) -> Result<[T; N], Error> {
        let numbers = self.list()?.iter().map(read).collect::<Result<Vec<_>, _>>()?;
        numbers.try_into().map_err(|_| self.refuse(&format!("it must be a list of {N} numbers")))
    }

    pub(super) fn numbers<const N: usize>(&self) -> Result<[f64; N], Error> {
        self.several(Self::number)
    }

    pub(super) fn object(&self) -> Result<Object<'a>, Error> {
        let map = self.value.as_object().ok_or_else(|| self.refuse("it must be an object"))?;
        let prefix = if self.path.is_empty() { String::new() } else { format!("{}.", self.path) };
        Ok(Object { prefix, map, taken: Vec::new() })
    }
}

/// An object that remembers which of its keys were asked for.
pub(super) struct Object<'a> {
    prefix: String,
    map: &'a Map<String, Value>,
    taken: Vec<&'static str>,
}

impl<'a> Object<'a> {
    pub(super) fn take(&mut self, key: &'static str) -> Option<Field<'a>> {
        self.taken.push(key);
        self.map.get(key).map(|value| self.field(key, value))
    }

    /// The same, unless it is `null`.
    pub(super) fn some(&mut self, key: &'static str) -> Option<Field<'a>> {
        self.take(key)?.nullable()
    }

    pub(super) fn need(&mut self, key: &'static str) -> Result<Field<'a>, Error> {
        self.take(key).ok_or_else(|| Error::Invalid(format!("{}{key} is missing", self.prefix)))
    }

    /// Sets `slot` from `key`, if the key is there.
    pub(super) fn read<T>(
        &mut self,
        key: &'static str,
        slot: &mut T,
        read: fn(&Field<'a>) -> Result<T, Error>,
    ) -> Result<(), Error> {
        if let Some(field) = self.take(key) {
            *slot = read(&field)?;
        }
        Ok(())
    }

    /// Sets `slot` from `key`, if the key is there; `null` empties it.
    pub(super) fn read_option<T>(
        &mut self,
        key: &'static str,
        slot: &mut Option<T>,
        read: fn(&Field<'a>) -> Result<T, Error>,
    ) -> Result<(), Error> {
        if let Some(field) = self.take(key) {
            *slot = field.nullable().as_ref().map(read).transpose()?;
        }
        Ok(())
    }

    /// The keys that nobody asked for.
    pub(super) fn rest(&self) -> impl Iterator<Item = (&'a str, Field<'a>)> {
        let rest = self.map.iter().filter(|(key, _)| !self.taken.contains(&key.as_str()));
        rest.map(|(key, value)| (key.as_str(), self.field(key, value)))
    }

    /// Refuses a config's key that is set, and that nobody asked for.
    pub(super) fn honoured(&self) -> Result<(), Error> {
        let ignored = self.rest().find(|(_, field)| !field.value.is_null());
        ignored.map_or(Ok(()), |(_, field)| Err(field.cannot_honour()))
    }

    /// Refuses a key that nobody asked for.
    pub(super) fn finish(&self) -> Result<(), Error> {
        let Some((_, field)) = self.rest().next() else { return Ok(()) };
        let known = self.taken.join(", ");
        Err(Error::Invalid(format!("{} is not a known key; the keys are {known}", field.path)))
    }

    fn field(&self, key: &str, value: &'a Value) -> Field<'a> {
        Field { path: format!("{}{}", self.prefix, key.escape_debug()), value }
    }
}
