//! An instance's start, its draining and its shutdown.

use super::Instance;
use crate::{
    cost::{Charge, Components, Costs},
    engine::{
        context::Context,
        facts::Fact,
        ids::{Life, Stage},
    },
    queue::JobKey,
};

impl Instance {
    pub(in crate::engine) fn life(&self) -> Life {
        self.life
    }

    pub(in crate::engine) fn is_draining(&self) -> bool {
        self.is_draining
    }

    #[inline(always)]
    pub(in crate::engine) fn takes_work(&self) -> bool {
        let has_lost_all_nodes = self.nodes > 0 && self.nodes_up == 0;
        matches!(self.life, Life::Starting | Life::Up) && !self.is_draining && !has_lost_all_nodes
    }

    /// The root has started before the first submission, so only its warm-up delays jobs.
    pub(in crate::engine) fn start_as_root(&mut self, cx: &mut Context) {
        let [start, warmup] = self.start_charges(cx);
        cx.out.tell(Fact::RootStarted(start));
        self.take_cores(cx);
        self.stages.serve_own(Stage::Start, warmup, cx);
    }

    /// It has been submitted to its parent, and jobs may be sent to it from now on.
    pub(in crate::engine) fn take_cores(&mut self, cx: &mut Context) {
        self.life = Life::Starting;
        note!(cx, Debug, self.id, "is starting");
        cx.out.tell(Fact::InstanceStarting { at: self.id });
        self.report(false, cx);
    }

    /// Its parent has launched it.
    pub(in crate::engine) fn boot(&mut self, cx: &mut Context) {
        self.stages.forget_threads();
        let [start, warmup] = self.start_charges(cx);
        let both = Charge {
            cpu: start.cpu + warmup.cpu,
            delay: start.delay + warmup.delay,
        };
        self.stages.serve_own(Stage::Start, both, cx);
    }

    /// Returns the jobs that have been waiting for this.
    pub(in crate::engine) fn come_up(&mut self, cx: &mut Context) -> Vec<JobKey> {
        note!(cx, Debug, self.id, "is up");
        self.life = Life::Up;
        std::mem::take(&mut self.inbox).into()
    }

    pub(in crate::engine) fn set_draining(&mut self, is_draining: bool, cx: &mut Context) {
        if std::mem::replace(&mut self.is_draining, is_draining) != is_draining {
            cx.out.tell(Fact::Draining {
                at: self.id,
                is_draining,
            });
        }
    }

    /// It has had its last job.
    pub(in crate::engine) fn close(&mut self, cx: &mut Context) {
        self.life = Life::Closing;
        self.set_draining(false, cx);
    }

    /// It is closing, and no child of its own is left.
    pub(in crate::engine) fn shut_down(&mut self, cx: &mut Context) {
        self.life = Life::Stopping;
        let charge = self.own_charge(Stage::Shutdown, |costs| &costs.shutdown, cx);
        self.stages.serve_own(Stage::Shutdown, charge, cx);
    }

    /// It has shut down, and its parent, if any, has released it.
    pub(in crate::engine) fn exit(&mut self, cx: &mut Context) {
        note!(cx, Debug, self.id, "has shut down");
        self.life = Life::Stopped;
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
        let vertices = self.matcher().graph().len() as u64;
        part(self.costs()).draw(self.nodes.into(), vertices, cx.cpu.cost_stream(stage))
    }
}
