//! The `[[chart]]` tables of a study file.

use std::collections::BTreeMap;

use hiersim_engine::settings::{Key, Role};
use serde::{Deserialize, Serialize};

use super::Column;

/// A chart that a study file asks for, of one column of `runs.csv` against one setting.
#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ChartSpec {
    pub name: FileStem,
    /// Without it, the chart has no heading either, as suits a paper.
    pub title: Option<String>,
    /// Without it, or if its values are names, the chart has a bar for each configuration.
    pub x: Option<ChartColumn>,
    pub y: ChartColumn,
    pub x_label: Option<String>,
    pub y_label: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub x_scale: Option<AxisScale>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub y_scale: Option<AxisScale>,
    /// The setting whose values get a curve, or a colour, each.
    #[serde(skip_serializing_if = "Option::is_none")]
    series: Option<SeriesKey>,
    /// Leaves out the runs of other workloads.
    pub workload: Option<String>,
    /// Figures from elsewhere, by their labels, as further bars.
    #[serde(default)]
    pub references: BTreeMap<String, f64>,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum AxisScale {
    Linear,
    Log,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(try_from = "String")]
struct SeriesKey(String);

impl TryFrom<String> for SeriesKey {
    type Error = String;

    fn try_from(name: String) -> Result<SeriesKey, String> {
        match Key::find(&name) {
            Some(key) if key.role() != Role::Sample => Ok(SeriesKey(name)),
            _ => Err(format!(
                "`{name}` cannot tell series apart; name a setting that is compared, such as shape or case"
            )),
        }
    }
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
    pub fn series(&self) -> Option<Key> {
        Key::find(&self.series.as_ref()?.0)
    }

    /// Each with its key.
    pub(crate) fn columns(&self) -> impl Iterator<Item = (&str, &str)> {
        self.x
            .iter()
            .map(|x| ("x", &*x.0))
            .chain([("y", &*self.y.0)])
            .chain(self.series.iter().map(|key| ("series", &*key.0)))
    }
}
