//! One row of a table, kept small because a sweep holds one for each of its runs.

use std::{ops::Range, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A sweep has rows of three tables, and older runs that it resumes may have other columns.
const MOST_SHARED: usize = 8;

/// Named cells, in the order of their columns. It is stored as a list of pairs.
#[derive(Clone, Debug, Default)]
pub struct Row {
    columns: Arc<Vec<String>>,
    /// All cells, one after another.
    text: String,
    /// For each column: where its cell ends in `text`.
    ends: Vec<u32>,
}

impl Row {
    pub fn push(&mut self, column: &str, value: impl ToString) {
        Arc::make_mut(&mut self.columns).push(column.to_owned());
        self.text += &value.to_string();
        self.ends.push(self.text.len() as u32);
    }

    /// A column that it has keeps its place.
    pub(super) fn set(&mut self, column: &str, value: impl ToString) {
        let Some(at) = self.position(column) else {
            return self.push(column, value);
        };
        let (old, new) = (self.span(at), value.to_string());
        for end in &mut self.ends[at..] {
            *end = *end - old.len() as u32 + new.len() as u32;
        }
        self.text.replace_range(old, &new);
    }

    pub(super) fn get(&self, column: &str) -> Option<&str> {
        self.position(column).map(|at| &self.text[self.span(at)])
    }

    pub fn cells(&self) -> impl Iterator<Item = (&str, &str)> {
        let columns = self.columns.iter().enumerate();
        columns.map(|(at, column)| (column.as_str(), &self.text[self.span(at)]))
    }

    fn position(&self, column: &str) -> Option<usize> {
        self.columns.iter().position(|known| known == column)
    }

    fn span(&self, at: usize) -> Range<usize> {
        let start = at.checked_sub(1).map_or(0, |before| self.ends[before]);
        start as usize..self.ends[at] as usize
    }
}

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.cells())
    }
}

impl<'de> Deserialize<'de> for Row {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Row, D::Error> {
        let mut row = Row::default();
        for (column, value) in Vec::<(String, String)>::deserialize(deserializer)? {
            row.push(&column, value);
        }
        Ok(row)
    }
}

/// Lets rows that have the same columns keep one copy of their names, which outweigh the cells.
#[derive(Default)]
pub(super) struct SharedColumns(Vec<Arc<Vec<String>>>);

impl SharedColumns {
    /// For a row that is complete.
    pub(super) fn compact(&mut self, row: &mut Row) {
        match self.0.iter().find(|&known| *known == row.columns) {
            Some(known) => row.columns = Arc::clone(known),
            None if self.0.len() < MOST_SHARED => self.0.push(Arc::clone(&row.columns)),
            None => {}
        }
        row.text.shrink_to_fit();
        row.ends.shrink_to_fit();
    }
}

#[cfg(test)]
mod tests {
    use hiersim_base::random::random_stream;
    use rand::RngExt;

    use super::*;

    #[test]
    fn rows_that_share_columns_act_as_plain_lists_of_pairs() {
        let (mut random, mut shared) = (random_stream(1, "rows", 0), SharedColumns::default());
        let mut rows = vec![(Row::default(), Vec::<(String, String)>::new()); 3];
        for step in 0..600 {
            let (row, plain) = &mut rows[step % 3];
            let column = format!("c{}", random.random_range(0..=step / 100));
            let value = "é,".repeat(random.random_range(0..4));
            row.set(&column, &value);
            shared.compact(row);
            assert_eq!(row.get(&column), Some(&*value));
            match plain.iter_mut().find(|(known, _)| *known == column) {
                Some((_, cell)) => *cell = value,
                None => plain.push((column, value)),
            }
            for (row, plain) in &rows {
                let stored = serde_json::to_string(plain).unwrap();
                let read: Row = serde_json::from_str(&stored).unwrap();
                assert_eq!(serde_json::to_string(row).unwrap(), stored);
                assert!(read.cells().eq(row.cells()));
            }
        }
    }
}
