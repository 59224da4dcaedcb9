//! A JSON object whose values are parsed when asked for, so that an error can give its line.

use std::collections::BTreeMap;

use hiersim_base::input::{InputError, Source, json_error};
use serde::Deserialize;
use serde_json::value::RawValue;

/// In each method, `what` names the format in an error.
#[derive(Clone)]
pub(super) struct JsonObject<'a> {
    /// The whole file.
    text: &'a str,
    values: BTreeMap<String, &'a RawValue>,
}

impl<'a> JsonObject<'a> {
    pub(super) fn new(text: &'a str) -> Result<JsonObject<'a>, InputError> {
        let values = serde_json::from_str(text).map_err(|error| json_error(&error, "JSON", 1))?;
        Ok(JsonObject { text, values })
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &str> {
        self.values.keys().map(String::as_str)
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.values.contains_key(key)
    }

    /// `None` if the key is absent or null.
    pub(super) fn get<T: Deserialize<'a>>(
        &self,
        key: &str,
        what: &str,
    ) -> Result<Option<T>, InputError> {
        (self.values.get(key)).map_or(Ok(None), |raw| {
            self.parse(raw, &format!("`{key}` in {what}"))
        })
    }

    pub(super) fn object(&self, key: &str, what: &str) -> Result<Option<Self>, InputError> {
        let text = self.text;
        Ok((self.get(key, what)?).map(|values| JsonObject { text, values }))
    }

    /// `raw` must be part of this file.
    pub(super) fn parse<T: Deserialize<'a>>(
        &self,
        raw: &'a RawValue,
        what: &str,
    ) -> Result<T, InputError> {
        serde_json::from_str(raw.get()).map_err(|error| json_error(&error, what, self.line(raw)))
    }

    pub(super) fn locate(&self, raw: &RawValue, error: InputError) -> InputError {
        error.at_line(self.line(raw))
    }

    /// Places an error at a key's value, or on the first line if there is no such key.
    pub(super) fn locate_key(&self, key: &str, error: InputError) -> InputError {
        error.at_line(self.values.get(key).map_or(1, |raw| self.line(raw)))
    }

    /// This takes a pass over the text, so it is only for errors.
    fn line(&self, raw: &RawValue) -> u64 {
        Source::line_at(
            self.text,
            raw.get().as_ptr().addr() - self.text.as_ptr().addr(),
        )
    }
}
