//! The `[[chart]]` tables of a study file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Column;

/// A chart that a study file asks for, of one column of `runs.csv` against one setting.
#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ChartSpec {
    pub name: FileStem,
    pub title: String,
    /// Without it, the chart has a bar for each run.
    pub x: Option<ChartColumn>,
    pub y: ChartColumn,
    pub x_label: Option<String>,
    pub y_label: Option<String>,
    /// Leaves out the bars of other workloads.
    pub workload: Option<String>,
    /// Figures from elsewhere, by their labels, as further bars.
    #[serde(default)]
    pub references: BTreeMap<String, f64>,
}

/// A column as the study file names it. A sweep refuses one that its runs will not have.
#[derive(Clone, Deserialize, Serialize)]
pub struct ChartColumn(String);

impl ChartColumn {
    /// `None` if no run could have it.
    pub fn find(&self) -> Option<Column> {
        Column::find(&self.0)
    }
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub struct FileStem(pub String);

impl TryFrom<String> for FileStem {
    type Error = String;

    fn try_from(name: String) -> Result<FileStem, String> {
        if !name.is_empty()
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || c == '-' || c == '_')
        {
            Ok(FileStem(name))
        } else {
            Err(format!(
                "`{name}` cannot name a chart's file; use letters, digits, - and _"
            ))
        }
    }
}

impl ChartSpec {
    /// Each with its key.
    pub(crate) fn columns(&self) -> impl Iterator<Item = (&str, &str)> {
        self.x
            .iter()
            .map(|x| ("x", &*x.0))
            .chain([("y", &*self.y.0)])
    }
}
