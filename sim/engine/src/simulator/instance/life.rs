//! An instance's start, its draining and its shutdown.

use hiersim_base::time::Delay;

use super::Instance;
use crate::{
    cost::{Charge, Components, Costs, CpuPlace, InstanceSize},
    queue::JobKey,
    simulator::{
        context::Context,
        facts::Fact,
        ids::{InstanceState, Stage, Work},
    },
};

impl Instance {
    pub(in crate::simulator) fn state(&self) -> InstanceState {
        self.state
    }

    pub(in crate::simulator) fn is_draining(&self) -> bool {
        self.is_draining
    }

    #[inline]
    pub(in crate::simulator) fn takes_work(&self) -> bool {
        // One that resizes can get others.
        let has_lost_all_nodes =
            self.nodes_up == 0 && self.nodes > 0 && self.first_matcher.is_none();
        matches!(self.state, InstanceState::Starting | InstanceState::Up)
            && !self.is_draining
            && !has_lost_all_nodes
    }

    /// The root has started before the first submission, so only its warm-up delays jobs.
    pub(in crate::simulator) fn start_as_root(&mut self, cx: &mut Context) {
        let [start, warmup] = self.start_charges(cx);
        let brokers = cx.simulation.brokers.count(self.nodes);
        let overlay = self.costs().rank0.overlay_fanout;
        let (others_cpu, others_time) = overlay.other_brokers_work(start.cpu_per_broker, brokers);
        let on_host = cx
            .simulation
            .host_cores
            .map(|cores| others_cpu.scaled(1.0 / f64::from(cores)));
        let own_cpu = start.cpu + start.scheduler_cpu;
        let time = own_cpu + others_time.max(on_host.unwrap_or_default()) + start.delay;
        cx.out.tell(Fact::RootStarted(time));
        cx.out.tell(Fact::CpuCharged(
            CpuPlace::StartAndShutdown,
            own_cpu + others_cpu,
        ));
        self.scheduler_warmup = warmup.scheduler_cpu;
        self.take_cores(cx);
        self.stages.serve_own(Stage::Start, warmup, cx);
    }

    /// It has been submitted to its parent, and jobs may be sent to it from now on.
    pub(in crate::simulator) fn take_cores(&mut self, cx: &mut Context) {
        self.state = InstanceState::Starting;
        note!(cx, Debug, self.id, "is starting");
        cx.out.tell(Fact::InstanceStarting { at: self.id });
        self.report(false, cx);
    }

    /// Its parent has launched it.
    pub(in crate::simulator) fn boot(&mut self, cx: &mut Context) {
        self.stages.forget_threads();
        let [start, warmup] = self.start_charges(cx);
        let both = start.then(warmup);
        self.scheduler_warmup = both.scheduler_cpu;
        self.most_jobs_seen = self.most_jobs_seen.max(std::mem::take(&mut self.jobs_seen));
        self.stages.serve_own(Stage::Start, both, cx);
    }

    /// Returns the jobs that have been waiting for this.
    pub(in crate::simulator) fn come_up(&mut self, cx: &mut Context) -> Vec<JobKey> {
        note!(cx, Debug, self.id, "is up");
        self.state = InstanceState::Up;
        cx.out.tell(Fact::InstanceUp { at: self.id });
        if self.scheduler_warmup > Delay::ZERO {
            let time =
                self.stages
                    .service_time(Stage::Schedule, Work::Own, self.scheduler_warmup, 0, cx);
            self.stages
                .occupy_thread(Stage::Schedule, Work::Own, time, cx);
        }
        std::mem::take(&mut self.inbox)
    }

    pub(in crate::simulator) fn set_draining(&mut self, is_draining: bool, cx: &mut Context) {
        if std::mem::replace(&mut self.is_draining, is_draining) != is_draining {
            cx.out.tell(Fact::Draining {
                at: self.id,
                is_draining,
            });
        }
    }

    /// It has had its last job.
    pub(in crate::simulator) fn close(&mut self, cx: &mut Context) {
        self.state = InstanceState::Closing;
        self.set_draining(false, cx);
    }

    /// It is closing, and no child of its own is left.
    pub(in crate::simulator) fn shut_down(&mut self, cx: &mut Context) {
        self.state = InstanceState::Stopping;
        let mut charge = self.own_charge(Stage::Shutdown, |costs| &costs.shutdown, cx);
        charge.cpu += charge.scheduler_cpu;
        self.stages.serve_own(Stage::Shutdown, charge, cx);
    }

    /// It has shut down, and its parent, if any, has released it.
    pub(in crate::simulator) fn exit(&mut self, cx: &mut Context) {
        note!(cx, Debug, self.id, "has shut down");
        self.state = InstanceState::Stopped;
        if cx.tree[self.id].parent.is_some() {
            cx.out.tell(Fact::InstanceStopped { at: self.id });
            self.report(false, cx);
        }
    }

    fn start_charges(&self, cx: &mut Context) -> [Charge; 2] {
        [
            self.own_charge(Stage::Start, |costs| &costs.start, cx),
            self.own_charge(Stage::Start, |costs| &costs.warmup, cx),
        ]
    }

    fn own_charge(
        &self,
        stage: Stage,
        part: fn(&Costs) -> &Components,
        cx: &mut Context,
    ) -> Charge {
        let size = InstanceSize {
            nodes: self.nodes.into(),
            vertices: self.matcher().graph().len() as u64,
            jobs_seen: self.jobs_seen.into(),
        };
        part(self.costs()).draw(size, cx.cpu.cost_stream(stage))
    }
}
