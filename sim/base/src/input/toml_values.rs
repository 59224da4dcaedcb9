//! Hands parsed TOML to serde. The `toml` crate's own deserializer turns serde's errors into
//! English, from which a misspelt key and its alternatives could only be scraped.

use serde::de::{
    self, DeserializeSeed, Error, IntoDeserializer, MapAccess, Visitor, value::SeqDeserializer,
};
use serde_spanned::de::{SpannedDeserializer, is_spanned};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use super::deserialize_error::DeserializeError;

/// A key or a value, with its place in the text.
pub(super) struct TomlValue<'a>(pub(super) Spanned<DeValue<'a>>);

impl<'de> IntoDeserializer<'de, DeserializeError> for TomlValue<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> de::Deserializer<'de> for TomlValue<'_> {
    type Error = DeserializeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeserializeError> {
        let offset = self.0.span().start;
        let too_large = || DeserializeError::custom("the number is too large; give a smaller one");
        let visited = match self.0.into_inner() {
            DeValue::String(text) => visitor.visit_str(&text),
            DeValue::Boolean(truth) => visitor.visit_bool(truth),
            DeValue::Datetime(date) => visitor.visit_string(date.to_string()),
            DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix())
                .map_or_else(|_| Err(too_large()), |number| visitor.visit_i64(number)),
            DeValue::Float(number) => (number.as_str().parse())
                .map_or_else(|_| Err(too_large()), |number| visitor.visit_f64(number)),
            DeValue::Array(items) => {
                SeqDeserializer::new(items.into_iter().map(TomlValue)).deserialize_any(visitor)
            }
            DeValue::Table(table) => visitor.visit_map(Entries {
                rest: table.into_iter(),
                value: None,
            }),
        };
        visited.map_err(|failure| failure.at(offset))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeserializeError> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Result<V::Value, DeserializeError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        _fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DeserializeError> {
        let span = self.0.span();
        if is_spanned(name) {
            (visitor.visit_map(SpannedDeserializer::new(self, span.clone())))
                .map_err(|failure| failure.at(span.start))
        } else {
            self.deserialize_any(visitor)
        }
    }

    /// Only variants without fields, which are written as strings.
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DeserializeError> {
        match self.0.get_ref().as_str() {
            Some(name) => (visitor.visit_enum(name.into_deserializer()))
                .map_err(|failure: DeserializeError| failure.at(self.0.span().start)),
            None => self.deserialize_any(visitor),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map identifier ignored_any
    }
}

/// Unlike serde's `MapDeserializer`, it also places the errors of a type that checks its value
/// after reading it.
struct Entries<'a> {
    rest: <DeTable<'a> as IntoIterator>::IntoIter,
    value: Option<Spanned<DeValue<'a>>>,
}

impl<'de> MapAccess<'de> for Entries<'_> {
    type Error = DeserializeError;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, DeserializeError> {
        let Some((key, value)) = self.rest.next() else {
            return Ok(None);
        };
        self.value = Some(value);
        let key = Spanned::new(key.span(), DeValue::String(key.into_inner()));
        seed.deserialize(TomlValue(key)).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(
        &mut self,
        seed: V,
    ) -> Result<V::Value, DeserializeError> {
        let value = self.value.take().expect("serde asks for the key first");
        let offset = value.span().start;
        (seed.deserialize(TomlValue(value))).map_err(|failure| failure.at(offset))
    }
}
