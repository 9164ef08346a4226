//! Declares the enums of a recipe, each with one spelling in JSON, options and messages.

use serde::Serializer;
use serde_json::Value;

use super::fields::Field;
use crate::Error;

/// An enum whose variants are words.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$about])* #[doc = concat!("In JSON, `", $word, "`.")] $variant,)+
        }

        impl $name {
            fn word(self) -> &'static str {
                match self { $(Self::$variant => $word,)+ }
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(word: &str) -> Result<Self, $crate::Error> {
                let at = $crate::patch::spelling::position(word, &[$($word),+])?;
                Ok([$(Self::$variant),+][at])
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.word())
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.word())
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}

/// An enum whose variants are objects, with a word under the key `tag`.
macro_rules! tagged {
    ($(#[$doc:meta])* $name:ident by $tag:literal {
        $($(#[$about:meta])* $variant:ident $({ $($part:ident: $type:ty),+ })? = $word:literal,)+
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(missing_docs)]
        #[non_exhaustive]
        pub enum $name {
            $(
                $(#[$about])* #[doc = concat!("In JSON its `", $tag, "` is `", $word, "`.")]
                $variant $({ $($part: $type),+ })?,
            )+
        }

        impl $name {
            /// The variant's word, and its fields by name.
            pub(super) fn parts(self) -> (&'static str, Vec<(&'static str, serde_json::Value)>) {
                match self {
                    $(Self::$variant $({ $($part),+ })? => {
                        ($word, vec![$($((stringify!($part), $part.into())),+)?])
                    })+
                }
            }

            pub(super) fn read(field: &super::fields::Field) -> Result<Self, $crate::Error> {
                use super::spelling::Part;
                let mut keys = field.object()?;
                let tag = keys.need($tag)?;
                let value = match tag.text()? {
                    $($word => Self::$variant $({
                        $($part: <$type>::of(&mut keys, stringify!($part))?),+
                    })?,)+
                    _ => return Err(tag.refuse(&format!("use one of {}", [$($word),+].join(", ")))),
                };
                keys.finish().map(|()| value)
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                super::spelling::object($tag, self.parts(), serializer)
            }
        }
    };
}

pub(super) use tagged;
pub(crate) use words;

pub(crate) fn position(word: &str, words: &[&str]) -> Result<usize, Error> {
    let refuse = || Error::Invalid(format!("{word:?} is not one of {}", words.join(", ")));
    words.iter().position(|known| *known == word).ok_or_else(refuse)
}

pub(super) fn object<S: Serializer>(
    tag: &'static str,
    (word, mut parts): (&str, Vec<(&str, Value)>),
    serializer: S,
) -> Result<S::Ok, S::Error> {
    parts.insert(0, (tag, word.into()));
    serializer.collect_map(parts)
}

/// A field of a [`tagged!`] enum.
pub(super) trait Part: Sized {
    fn read(field: &Field) -> Result<Self, Error>;

    #[inline(never)]
    fn of(keys: &mut super::fields::Object, key: &'static str) -> Result<Self, Error> {
        Self::read(&keys.need(key)?)
    }
}

impl Part for bool {
    fn read(field: &Field) -> Result<Self, Error> {
        field.flag()
    }
}

impl Part for u32 {
    fn read(field: &Field) -> Result<Self, Error> {
        field.whole()
    }
}

impl Part for u64 {
    fn read(field: &Field) -> Result<Self, Error> {
        field.whole()
    }
}

impl<T: Part> Part for Option<T> {
    fn read(field: &Field) -> Result<Self, Error> {
        (!field.value.is_null()).then(|| T::read(field)).transpose()
    }
}
