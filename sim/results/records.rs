//! Streams a run's records into `jobs.csv`, `decisions.csv` and `instances.csv`.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

use super::{WriteError, table::decimal};
use crate::{
    engine::{DecisionRecord, Detail, InstanceRecord, JobRecord, PoolSeries, Recorder},
    jobspec::IdSet,
    time::{Delay, Time},
    workload::JobName,
};

/// Batsim's, so that evalys loads the file, and then our own.
const JOB_COLUMNS: &str = "job_id,workload_name,submission_time,requested_number_of_resources,\
    requested_time,final_state,starting_time,execution_time,finish_time,waiting_time,turnaround_time,\
    allocated_resources,instance,reason";
const DECISION_COLUMNS: &str =
    "time_s,instance,job_id,operation,outcome,vertices_visited,charged_s,wall_ns,vertices_modelled";
const INSTANCE_COLUMNS: &str = "instance,parent,level,children,nodes,cores,gpus,memory,allocated_resources,\
    jobs,decisions,starts,ingest_s,schedule_s,launch_s,release_s,startup_s,shutdown_s,draining_s,idle_s,\
    utilization";
const POOL_COLUMNS: &str = "time_s,subsystem,pool,drawn,size,unit";

/// A CSV file that is written field by field, and keeps its first error until it is closed.
struct Sheet {
    path: PathBuf,
    writer: csv::Writer<File>,
    row: csv::ByteRecord,
    field: Vec<u8>,
    error: Option<io::Error>,
}

impl Sheet {
    fn create(path: PathBuf, columns: &str) -> Result<Sheet, WriteError> {
        let file = File::create(&path).map_err(|cause| WriteError::new(&path, cause))?;
        let mut sheet = Sheet {
            path,
            writer: csv::WriterBuilder::new()
                .buffer_capacity(1 << 16)
                .from_writer(file),
            row: columns.split(',').collect(),
            field: Vec::new(),
            error: None,
        };
        sheet.end_row();
        Ok(sheet)
    }

    fn text(&mut self, text: &str) -> &mut Sheet {
        self.row.push_field(text.as_bytes());
        self
    }

    fn count(&mut self, number: impl itoa::Integer) -> &mut Sheet {
        self.text(itoa::Buffer::new().format(number))
    }

    fn built(&mut self, build: impl FnOnce(&mut Vec<u8>)) -> &mut Sheet {
        self.field.clear();
        build(&mut self.field);
        self.row.push_field(&self.field);
        self
    }

    /// Empty for `None`.
    fn seconds(&mut self, delay: impl Into<Option<Delay>>) -> &mut Sheet {
        self.built(|field| {
            delay
                .into()
                .into_iter()
                .for_each(|delay| delay.write_seconds(field))
        })
    }

    fn time(&mut self, time: impl Into<Option<Time>>) -> &mut Sheet {
        self.seconds(time.into().map(|time| time - Time::ZERO))
    }

    fn name(&mut self, name: &JobName) -> &mut Sheet {
        match name {
            JobName::Number(number) => self.count(*number),
            JobName::Text(text) => self.text(text),
        }
    }

    /// As in `0-3 8`.
    fn ranges(&mut self, set: &IdSet) -> &mut Sheet {
        self.built(|field| {
            let mut digits = itoa::Buffer::new();
            for range in set.ranges() {
                field.extend_from_slice(digits.format(*range.start()).as_bytes());
                if range.end() > range.start() {
                    field.push(b'-');
                    field.extend_from_slice(digits.format(*range.end()).as_bytes());
                }
                field.push(b' ');
            }
            field.pop();
        })
    }

    fn end_row(&mut self) {
        if let Err(error) = self.writer.write_byte_record(&self.row) {
            self.error.get_or_insert(super::table::io_cause(error));
        }
        self.row.clear();
    }

    fn close(mut self) -> Result<(), WriteError> {
        let flushed = self.writer.flush();
        (self.error.map_or(flushed, Err)).map_err(|cause| WriteError::new(&self.path, cause))
    }
}

pub(crate) struct RecordFiles<P> {
    detail: Detail,
    workload: String,
    jobs: Option<Sheet>,
    instances: Option<Sheet>,
    decisions: Option<Sheet>,
    /// As [`Recorder::progress`].
    progress: P,
}

impl<P> RecordFiles<P> {
    /// Creates the files that `detail` includes, which for a summary is none.
    pub(crate) fn create(
        folder: &Path,
        detail: Detail,
        workload: &str,
        progress: P,
    ) -> Result<Self, WriteError> {
        let sheet = |least, name, columns| {
            (detail >= least).then(|| Sheet::create(folder.join(name), columns))
        };
        Ok(RecordFiles {
            detail,
            workload: workload.to_owned(),
            jobs: sheet(Detail::Jobs, "jobs.csv", JOB_COLUMNS).transpose()?,
            instances: sheet(Detail::Jobs, "instances.csv", INSTANCE_COLUMNS).transpose()?,
            decisions: sheet(Detail::Decisions, "decisions.csv", DECISION_COLUMNS).transpose()?,
            progress,
        })
    }

    pub(crate) fn close(self) -> Result<(), WriteError> {
        [self.jobs, self.instances, self.decisions]
            .into_iter()
            .flatten()
            .try_for_each(Sheet::close)
    }
}

impl<P: FnMut(u64, Option<u64>) -> bool> Recorder for RecordFiles<P> {
    fn detail(&self) -> Detail {
        self.detail
    }

    fn job(&mut self, job: &JobRecord) {
        let Some(sheet) = &mut self.jobs else { return };
        sheet
            .name(job.name)
            .text(&self.workload)
            .time(job.submit)
            .count(job.cores);
        match job.limit {
            Some(limit) => sheet.seconds(limit),
            // As in Batsim and SWF.
            None => sheet.text("-1"),
        };
        sheet
            .text(job.state.name())
            .time(job.start)
            .seconds(job.start.map(|start| job.end - start));
        sheet
            .time(job.end)
            .seconds(job.start.map(|start| start - job.submit))
            .seconds(job.end - job.submit);
        sheet
            .ranges(job.resources)
            .text(job.instance)
            .text(job.reason)
            .end_row();
    }

    fn decision(&mut self, decision: &DecisionRecord) {
        let Some(sheet) = &mut self.decisions else {
            return;
        };
        sheet
            .time(decision.time)
            .text(decision.instance)
            .name(decision.job);
        sheet
            .text(decision.operation)
            .text(decision.outcome)
            .count(decision.effort.visits.seen);
        sheet
            .seconds(decision.charged)
            .count(decision.wall.as_nanos())
            .count(decision.effort.modelled)
            .end_row();
    }

    fn instance(&mut self, instance: &InstanceRecord) {
        let Some(sheet) = &mut self.instances else {
            return;
        };
        let parent = instance
            .name
            .rsplit_once('.')
            .map_or("", |(parent, _)| parent);
        sheet
            .text(instance.name)
            .text(parent)
            .count(instance.name.matches('.').count())
            .count(instance.children);
        sheet
            .count(instance.nodes)
            .count(instance.cores)
            .count(instance.gpus)
            .count(instance.memory);
        sheet
            .ranges(instance.resources)
            .count(instance.jobs)
            .count(instance.decisions)
            .count(instance.starts);
        for time in instance
            .stage_times
            .into_iter()
            .chain([instance.draining, instance.idle])
        {
            sheet.seconds(time);
        }
        sheet.text(&decimal(instance.utilization)).end_row();
    }

    fn progress(&mut self, ended: u64, total: Option<u64>) -> bool {
        let is_sound = [&self.jobs, &self.decisions]
            .into_iter()
            .flatten()
            .all(|sheet| sheet.error.is_none());
        (self.progress)(ended, total) && is_sound
    }
}

pub(crate) fn write_pools(folder: &Path, pools: &[PoolSeries]) -> Result<(), WriteError> {
    let mut sheet = Sheet::create(folder.join("pools.csv"), POOL_COLUMNS)?;
    for series in pools {
        for &(time, drawn) in &series.points {
            sheet.time(time).text(&series.subsystem).text(&series.pool);
            sheet
                .count(drawn)
                .count(series.size)
                .text(&series.unit)
                .end_row();
        }
    }
    sheet.close()
}
