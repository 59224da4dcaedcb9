//! Finds the fields of an `sacct` row that has `|` or a line break inside its free text.
//!
//! Free-text columns cut the header into runs. Each run has moved right by some number of fields,
//! and no less than the run before it. A row is read only if just one choice of those shifts gives
//! every known column a value of the right form.

use hiersim_base::input::{
    InputError,
    table::{Column, Table, is_missing},
};

const FREE_TEXT: [&str; 13] = [
    "JobName",
    "SubmitLine",
    "WorkDir",
    "Comment",
    "AdminComment",
    "SystemComment",
    "Constraints",
    "Container",
    "Extra",
    "WCKey",
    "StdIn",
    "StdOut",
    "StdErr",
];

type Form = fn(&str) -> bool;

/// The columns whose form shows where a row's fields have moved to.
const FORMS: [(&[&str], Form); 6] = [
    (&["JobID", "JobIDRaw"], |text| {
        starts_with_digit(text) && !text.contains(':')
    }),
    (&["Submit", "Eligible", "Start", "End"], |text| {
        is_word(text)
            || starts_with_digit(text) && (text.len() >= 10 || text.parse::<u32>().is_ok())
    }),
    (&["Elapsed", "Timelimit"], |text| {
        is_word(text) || starts_with_digit(text) && text.contains(':')
    }),
    (
        &[
            "ElapsedRaw",
            "TimelimitRaw",
            "NNodes",
            "AllocNodes",
            "ReqNodes",
            "NCPUS",
            "AllocCPUS",
            "ReqCPUS",
            "NGPUS",
        ],
        |text| is_word(text) || text.trim_end_matches('K').parse::<f64>().is_ok(),
    ),
    (&["AllocTRES", "ReqTRES"], |text| {
        text.is_empty() || text.contains('=')
    }),
    (&["State", "NodeList"], |text| {
        text.starts_with(char::is_alphabetic)
    }),
];

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

/// Such as `Unknown` or `UNLIMITED`.
fn is_word(text: &str) -> bool {
    !text.is_empty() && is_missing(text)
}

pub(super) struct Layout {
    /// The known columns before the first free text, between one and the next, and after the last.
    runs: Vec<Vec<(Column, Form)>>,
    free_text: Vec<Column>,
}

impl Layout {
    pub(super) fn of(table: &Table) -> Result<Layout, InputError> {
        let is_free = |(at, heading): (usize, &str)| {
            (FREE_TEXT
                .iter()
                .any(|name| name.eq_ignore_ascii_case(heading)))
            .then_some(Column(at))
        };
        let free: Vec<_> = table.headings().enumerate().filter_map(is_free).collect();
        let mut runs = vec![Vec::new(); free.len() + 1];
        for (names, form) in FORMS {
            for name in names {
                if let Some(column) = table.column(&[name])? {
                    runs[free.iter().filter(|&&text| text < column).count()].push((column, form));
                }
            }
        }
        runs.iter_mut()
            .for_each(|run| run.sort_by_key(|&(column, _)| column));
        Ok(Layout {
            runs,
            free_text: free,
        })
    }

    /// Whether a short row begins as a row does, and may have been broken inside its free text.
    pub(super) fn ends_in_free_text(&self, table: &Table) -> bool {
        (self.free_text.first()).is_some_and(|first| first.0 < table.cell_count())
            && self.begins_a_row(table)
    }

    /// Whether a short row is the rest of the free text with which the row above it ends.
    pub(super) fn continues_last_column(&self, table: &Table) -> bool {
        (self.free_text.last()).is_some_and(|&last| table.is_last(last))
            && !self.begins_a_row(table)
    }

    fn begins_a_row(&self, table: &Table) -> bool {
        let mut present = self.runs[0]
            .iter()
            .filter(|(column, _)| column.0 < table.cell_count());
        present.all(|&(column, form)| form(table.text(column)))
    }

    /// Moves the known columns back under their names, or returns `false`.
    pub(super) fn realign(&self, table: &mut Table, surplus: usize) -> bool {
        let fits = |index: usize, shift: usize| {
            let has_form =
                |&(Column(at), form): &(Column, Form)| form(table.text(Column(at + shift)));
            (index > 0 || shift == 0)
                && (index + 1 < self.runs.len() || shift == surplus)
                && self.runs[index].iter().all(has_form)
        };
        // The least and the greatest shifts bound all others, so they agree only if there is one.
        let (mut least, mut floor) = (Vec::new(), 0);
        for index in 0..self.runs.len() {
            let Some(shift) = (floor..=surplus).find(|&shift| fits(index, shift)) else {
                return false;
            };
            least.push(shift);
            floor = shift;
        }
        let mut ceiling = surplus;
        for (index, run) in self.runs.iter().enumerate().rev() {
            ceiling = (0..=ceiling)
                .rfind(|&shift| fits(index, shift))
                .unwrap_or(0);
            if ceiling != least[index] && !run.is_empty() {
                return false;
            }
        }
        let extras = least.windows(2).map(|shifts| shifts[1] - shifts[0]);
        table.merge_cells(
            &self
                .free_text
                .iter()
                .copied()
                .zip(extras)
                .collect::<Vec<_>>(),
        );
        true
    }
}
