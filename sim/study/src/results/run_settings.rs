//! The settings of one run, kept small because a sweep holds them for each of its runs.

use std::{fmt, ops::Range};

use hiersim_engine::{
    hierarchy::Regular,
    settings::{Key, Setting},
};

/// The value of every setting in one run, as `runs.csv` shows it.
#[derive(Clone, PartialEq)]
pub struct RunSettings {
    /// All values, one after another: those of the settings, and then those of `other_keys`.
    text: String,
    /// Where each value ends in `text`.
    ends: Vec<u32>,
    /// The tuned fields and the case, where the study has any.
    other_keys: Vec<Key>,
}

impl RunSettings {
    /// With every setting empty.
    pub(crate) fn blank() -> RunSettings {
        RunSettings {
            text: String::new(),
            ends: vec![0; Setting::ALL.len()],
            other_keys: Vec::new(),
        }
    }

    /// As it was typed, but a file goes by its stem. Empty if the setting is off, is left to the
    /// workload, or is swept and cannot matter to this run.
    pub fn get(&self, setting: Setting) -> &str {
        &self.text[self.span(setting as usize)]
    }

    /// `None` for a tuned field or a case that the study does not have.
    pub fn find(&self, key: &Key) -> Option<&str> {
        self.position(key).map(|at| &self.text[self.span(at)])
    }

    /// Every setting, and then the tuned fields and the case.
    pub fn iter(&self) -> impl Iterator<Item = (Key, &str)> {
        let settings = Setting::ALL.iter().copied().map(Key::Setting);
        let keys = settings.chain(self.other_keys.iter().cloned()).enumerate();
        keys.map(|(at, key)| (key, &self.text[self.span(at)]))
    }

    /// Whether the run stands for every value that a sweep gives to `key`, as none can matter to it.
    pub(crate) fn stands_for_all(&self, key: &Key) -> bool {
        self.find(key) == Some("")
            && match key {
                Key::Setting(Setting::Breadth) => self.get(Setting::Depth) == "0",
                Key::Setting(Setting::ReservationDepth) | Key::Tuned(_) => true,
                Key::Setting(setting) => !setting.default().is_empty(),
                Key::Case => false,
            }
    }

    /// Gives it the breadth and depth of its shape, or none if that is not regular.
    pub(crate) fn fill_breadth_and_depth(&mut self) {
        for (setting, cell) in breadth_and_depth(self.get(Setting::Shape)) {
            self.set(setting, cell);
        }
    }

    pub(crate) fn set(&mut self, key: impl Into<Key>, value: impl ToString) {
        let key = key.into();
        let at = self.position(&key).unwrap_or_else(|| {
            self.other_keys.push(key);
            self.ends.push(self.text.len() as u32);
            self.ends.len() - 1
        });
        let (old, new) = (self.span(at), value.to_string());
        for end in &mut self.ends[at..] {
            *end = *end - old.len() as u32 + new.len() as u32;
        }
        self.text.replace_range(old, &new);
    }

    fn position(&self, key: &Key) -> Option<usize> {
        match key {
            Key::Setting(setting) => Some(*setting as usize),
            _ => Some(Setting::ALL.len() + self.other_keys.iter().position(|own| own == key)?),
        }
    }

    fn span(&self, at: usize) -> Range<usize> {
        let start = at.checked_sub(1).map_or(0, |before| self.ends[before]);
        start as usize..self.ends[at] as usize
    }
}

/// The cells of those two settings, from that of the shape.
pub(crate) fn breadth_and_depth(shape: &str) -> [(Setting, String); 2] {
    let regular = Regular::of_shape(shape);
    let cell = |number: Option<u64>| number.map_or(String::new(), |number| number.to_string());
    [
        (Setting::Breadth, cell(regular.and_then(|it| it.breadth))),
        (Setting::Depth, cell(regular.map(|it| it.depth))),
    ]
}

impl fmt::Debug for RunSettings {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let named = self.iter().map(|(key, value)| (key.to_string(), value));
        out.debug_map().entries(named).finish()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use hiersim_base::random::random_stream;
    use rand::RngExt;

    use super::*;

    #[test]
    fn it_acts_as_a_plain_map() {
        let (mut random, mut packed) = (random_stream(1, "settings", 0), RunSettings::blank());
        let keys = Key::in_order(&[Key::Tuned("link.latency".into()), Key::Case]);
        let blank = |&setting| (Key::Setting(setting), String::new());
        let mut plain = BTreeMap::from_iter(Setting::ALL.iter().map(blank));
        for _ in 0..600 {
            let key = &keys[random.random_range(0..keys.len())];
            assert_eq!(packed.find(key), plain.get(key).map(String::as_str));
            let value = "é,".repeat(random.random_range(0..4));
            packed.set(key.clone(), &value);
            plain.insert(key.clone(), value);
            let listed = packed.iter().map(|(key, value)| (key, value.to_owned()));
            assert_eq!(BTreeMap::from_iter(listed), plain);
        }
    }
}
