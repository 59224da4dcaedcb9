//! What the launch script adds to a job's launch and release.

use hiersim_base::time::{Delay, Time};

use super::Instance;
use crate::{
    cost::{BrokerStep, BrokerWork, CpuPlace, InstanceSize, JobWidth},
    queue::JobKey,
    simulator::{context::Context, facts::Fact, ids::Stage},
};

impl Instance {
    /// Adds its processes to `work`. Returns the earliest end of the step, and a wait that follows it.
    #[inline(never)]
    pub(super) fn charge_script(
        &mut self,
        step: BrokerStep,
        job: JobKey,
        width: JobWidth,
        work: &mut BrokerWork,
        cx: &mut Context,
    ) -> (Time, Delay) {
        let wait = if width.nodes > 1 || cx.requests.needs(cx.jobs.request(job)).states_nodes {
            self.charge_own_instance(step, width, work, cx)
        } else {
            Delay::ZERO
        };
        let (costs, tasks) = (self.costs(), cx.jobs.tasks_in(job));
        let is_bundle = cx.jobs.is_bundle(job);
        if step == BrokerStep::Launch {
            // A bundle pays for each task's start as its turn comes.
            let cpu = costs.script.runner_cpu + costs.bundle.task_cpu.times((!is_bundle).into());
            work.add_processes(cpu, cpu);
            return (Time::ZERO, wait);
        }
        let [leaf, dispatch] = [
            &costs.script.leaf_cpu,
            &cx.tree.root().settings.costs.script.dispatch_cpu,
        ]
        .map(|cpu| cpu.times(tasks.into()));
        let starts = costs
            .bundle
            .task_cpu
            .times(if is_bundle { tasks.into() } else { 0 });
        // All this went on beside the job's run, and holds the job up only if it has fallen behind:
        // on a shared host for want of cores, and in the two programs as each is one thread.
        let (now, cpu) = (cx.out.now(), leaf + dispatch + starts);
        // A job that was cut short before its start has none.
        let start = cx.jobs[job].start().min(now);
        let done = cx.cpu.take_spare(now, cpu, now - start);
        cx.out.tell(Fact::CpuCharged(CpuPlace::Processes, done));
        let left = cpu.saturating_sub(done);
        work.add_processes(left, left);
        let clocks = self.brokers.as_mut().expect("the job is passing them");
        clocks.script = clocks.script.max(start) + leaf;
        cx.cpu.dispatcher = cx.cpu.dispatcher.max(start) + dispatch;
        (clocks.script.max(cx.cpu.dispatcher), wait)
    }

    /// A task that asks for nodes runs in a Flux instance of its own. Returns the time that this waits.
    fn charge_own_instance(
        &self,
        step: BrokerStep,
        width: JobWidth,
        work: &mut BrokerWork,
        cx: &mut Context,
    ) -> Delay {
        let costs = self.costs();
        let size = InstanceSize {
            nodes: width.nodes.into(),
            vertices: u64::from(width.nodes) + u64::from(width.tasks),
            jobs_seen: 0,
        };
        let charge = match step {
            BrokerStep::Launch => costs.start.draw(size, cx.cpu.cost_stream(Stage::Start)),
            BrokerStep::Release => (costs.shutdown).draw(size, cx.cpu.cost_stream(Stage::Shutdown)),
        };
        let brokers = cx.simulation.brokers.count(width.nodes);
        let overlay = costs.rank0.overlay_fanout;
        let (others_cpu, others_time) = overlay.other_brokers_work(charge.cpu_per_broker, brokers);
        let own = charge.cpu + charge.scheduler_cpu;
        work.add_processes(own + others_cpu, own + others_time);
        charge.delay
    }
}
