//! Streams a run's records into `jobs.csv`, `decisions.csv` and `instances.csv`.

use hiersim_engine::simulator::{
    CoreTime, CoreUse, DecisionRecord, Detail, InstanceRecord, JobRecord, PoolSeries, Recorder,
};

use super::{
    Focus, Gantt, RunFile, RunFolder, WriteError,
    csv_writer::CsvWriter,
    groups::{GroupBy, Grouper, JobGroup},
    table::decimal,
    trace::Trace,
};

/// Batsim's, so that evalys loads the file, and then our own.
const JOB_COLUMNS: &str = "job_id,workload_name,submission_time,requested_number_of_resources,\
    requested_time,final_state,starting_time,execution_time,finish_time,waiting_time,turnaround_time,\
    allocated_resources,instance,reason,class,user,queue";
const DECISION_COLUMNS: &str =
    "time_s,instance,job_id,operation,outcome,vertices_visited,charged_s,wall_ns,vertices_modelled";
const INSTANCE_COLUMNS: &str = "instance,parent,level,children,nodes,cores,gpus,memory,allocated_resources,\
    jobs,decisions,starts,ingest_s,schedule_s,launch_s,release_s,startup_s,shutdown_s,draining_s,idle_s,\
    utilization";
const POOL_COLUMNS: &str = "time_s,subsystem,pool,drawn,size,unit";

/// What is kept of each run.
#[derive(Clone, Debug)]
pub struct Recording {
    pub detail: Detail,
    pub focus: Focus,
    pub has_trace: bool,
    pub group_by: Option<GroupBy>,
}

impl Recording {
    pub fn has_files(&self) -> bool {
        self.detail > Detail::Summary || self.has_trace
    }

    fn keeps(&self, job: &JobRecord) -> bool {
        self.has_files()
            && self.focus.has_instance(job.instance)
            && self.focus.has_time(job.start.unwrap_or(job.end), job.end)
    }
}

pub(crate) struct RecordFiles<'a, P> {
    recording: &'a Recording,
    workload: String,
    jobs: Option<CsvWriter>,
    instances: Option<CsvWriter>,
    decisions: Option<CsvWriter>,
    trace: Option<Trace>,
    /// `None` unless the run is diagnosed.
    gantt: Option<Gantt>,
    grouper: Option<Grouper>,
    /// As [`Recorder::progress`].
    progress: P,
}

impl<'a, P> RecordFiles<'a, P> {
    /// Creates the files that the recording includes, which for a summary is none.
    pub(crate) fn create(
        folder: &RunFolder,
        recording: &'a Recording,
        workload: &str,
        is_diagnosed: bool,
        progress: P,
    ) -> Result<Self, WriteError> {
        let table = |least, file, columns| {
            (recording.detail >= least).then(|| CsvWriter::create(folder, file, columns))
        };
        let trace = recording.has_trace.then(|| Trace::create(folder));
        Ok(RecordFiles {
            recording,
            workload: workload.to_owned(),
            jobs: table(Detail::Jobs, RunFile::Jobs, JOB_COLUMNS).transpose()?,
            instances: table(Detail::Jobs, RunFile::Instances, INSTANCE_COLUMNS).transpose()?,
            decisions: table(Detail::Decisions, RunFile::Decisions, DECISION_COLUMNS)
                .transpose()?,
            trace: trace.transpose()?,
            gantt: is_diagnosed.then(Gantt::default),
            grouper: recording.group_by.map(Grouper::new),
            progress,
        })
    }

    pub(crate) fn close(self) -> Result<(Gantt, Vec<JobGroup>), WriteError> {
        [self.jobs, self.instances, self.decisions]
            .into_iter()
            .flatten()
            .try_for_each(CsvWriter::close)?;
        self.trace.map(Trace::close).transpose()?;
        let groups = self.grouper.map(Grouper::finish).unwrap_or_default();
        Ok((self.gantt.unwrap_or_default(), groups))
    }
}

impl<P: FnMut(u64, Option<u64>) -> bool> Recorder for RecordFiles<'_, P> {
    fn detail(&self) -> Detail {
        match self.trace {
            Some(_) => Detail::Decisions,
            None if self.grouper.is_some() => self.recording.detail.max(Detail::Jobs),
            None => self.recording.detail,
        }
    }

    fn wants_profiles(&self) -> bool {
        self.gantt.is_some()
    }

    fn job(&mut self, job: &JobRecord) {
        self.grouper.iter_mut().for_each(|groups| groups.add(job));
        if !self.recording.keeps(job) {
            return;
        }
        self.gantt
            .iter_mut()
            .for_each(|gantt| gantt.add(job, false));
        self.trace.iter_mut().for_each(|trace| trace.job(job));
        let Some(table) = &mut self.jobs else { return };
        table
            .name(job.name)
            .label(&self.workload)
            .time(job.submit)
            .count(job.cores);
        match job.limit {
            Some(limit) => table.seconds(limit),
            // As in Batsim and SWF.
            None => table.text("-1"),
        };
        table
            .text(job.state.name())
            .time(job.start)
            .seconds(job.start.map(|start| job.end - start));
        table
            .time(job.end)
            .seconds(job.start.map(|start| start - job.submit))
            .seconds(job.end - job.submit);
        table
            .ranges(job.resources)
            .text(job.instance)
            .label(job.reason);
        for label in [job.labels.class(), job.labels.user(), job.labels.queue()] {
            table.label(label.unwrap_or_default());
        }
        table.end_row();
    }

    fn lost_run(&mut self, run: &JobRecord) {
        if let Some(gantt) = self.gantt.as_mut().filter(|_| self.recording.keeps(run)) {
            gantt.add(run, true);
        }
    }

    fn decision(&mut self, decision: &DecisionRecord) {
        let focus = &self.recording.focus;
        if !focus.has_instance(decision.instance) || !focus.has_time(decision.time, decision.time) {
            return;
        }
        self.trace
            .iter_mut()
            .for_each(|trace| trace.decision(decision));
        let Some(table) = &mut self.decisions else {
            return;
        };
        table
            .time(decision.time)
            .text(decision.instance)
            .name(decision.job);
        table
            .text(decision.operation)
            .text(decision.outcome)
            .count(decision.effort.visits.seen);
        table
            .seconds(decision.charged)
            .count(decision.wall.as_nanos())
            .count(decision.effort.modelled)
            .end_row();
    }

    fn instance(&mut self, instance: &InstanceRecord) {
        let is_watched = self.recording.focus.has_instance(instance.name);
        let Some(table) = self.instances.as_mut().filter(|_| is_watched) else {
            return;
        };
        let parent = instance
            .name
            .rsplit_once('.')
            .map_or("", |(parent, _)| parent);
        table
            .text(instance.name)
            .text(parent)
            .count(instance.name.matches('.').count())
            .count(instance.children);
        table
            .count(instance.nodes)
            .count(instance.cores)
            .count(instance.gpus)
            .count(instance.memory);
        table
            .ranges(instance.resources)
            .count(instance.jobs)
            .count(instance.decisions)
            .count(instance.starts);
        for time in instance
            .stage_times
            .into_iter()
            .chain([instance.draining, instance.idle])
        {
            table.seconds(time);
        }
        table.text(&decimal(instance.utilization)).end_row();
    }

    fn progress(&mut self, ended: u64, total: Option<u64>) -> bool {
        let is_sound = [&self.jobs, &self.decisions]
            .into_iter()
            .flatten()
            .all(CsvWriter::is_sound);
        (self.progress)(ended, total) && is_sound && self.trace.iter().all(Trace::is_sound)
    }
}

pub(crate) fn write_pools(folder: &RunFolder, pools: &[PoolSeries]) -> Result<(), WriteError> {
    let mut table = CsvWriter::create(folder, RunFile::Pools, POOL_COLUMNS)?;
    for series in pools {
        for &(time, drawn) in &series.points {
            table
                .time(time)
                .label(&series.subsystem)
                .label(&series.pool);
            table
                .count(drawn)
                .count(series.size)
                .label(&series.unit)
                .end_row();
        }
    }
    table.close()
}

/// Each profile is an instance's name, its group, why it is an outlier, and its own account.
pub(crate) fn write_profiles<'a>(
    folder: &RunFolder,
    profiles: impl Iterator<Item = (String, u32, &'a str, &'a CoreTime)>,
) -> Result<(), WriteError> {
    let columns = format!(
        "instance,group,outlier,{}",
        CoreUse::ALL.map(CoreUse::column).join(",")
    );
    let mut table = CsvWriter::create(folder, RunFile::Profiles, &columns)?;
    for (name, group, outlier, time) in profiles {
        table.text(&name).count(group).text(outlier);
        for part in CoreUse::ALL {
            match time.seconds(part) {
                0.0 => table.text("0"),
                seconds => table.text(&decimal(seconds)),
            };
        }
        table.end_row();
    }
    table.close()
}
