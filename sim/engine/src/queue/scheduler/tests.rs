//! Holds an instance that allocates with no booking to one that books each job.

use hiersim_base::testing::{Dice, seeded};
use hiersim_resource::{jobspec::Jobspec, machine::Machine, matcher::MatchOptions};
use proptest::prelude::*;

use super::*;

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_pass_that_plans_nothing_decides_as_any_other(seed: u64) {
        let dice = &mut Dice::new(seed);
        let machine = Arc::new(Machine::load(dice.pick(&["node:1/core:6", "node:3/core:2"])).unwrap());
        let depths = (dice.pick(&[Limit(1), Limit(3), Limit::ALL]), None);
        let mut both = [true, false].map(|has_fixed_nodes| {
            let matcher = Matcher::new(Arc::clone(&machine), &MatchOptions::default()).unwrap();
            let settings = QueueSettings::new(&QueuePolicy::default(), depths, Reservations::Pinned, has_fixed_nodes);
            Scheduler::new(matcher, Arc::new(settings), false, || unreachable!("the policy is built in"))
        });
        let requests = [1, 1, 3].map(|cores| {
            let jobspec = Jobspec::parse(&format!("resources: [{{type: core, count: {cores}, exclusive: true}}]"));
            Request::new(both[0].matcher.catalog(), &jobspec.unwrap()).unwrap()
        });
        let (now, mut submitted, mut running) = (Time::ZERO, Vec::new(), Vec::new());
        for id in 0..150 {
            match dice.between(0, 9) {
                0..=2 => {
                    let (urgency, request) = (dice.pick(&[16, 16, 16, 20]), dice.between(0, 2) as u32);
                    let job = WaitingJob { id, submit: now, limit: None, cores: 1, nodes: 1, gpus: 0, memory_mb: 0, urgency, labels: Default::default() };
                    both.iter_mut().for_each(|side| side.enqueue(JobKey(id), request, job, now));
                    submitted.push(job);
                }
                3 if !submitted.is_empty() => {
                    let job = dice.pick(&submitted);
                    prop_assert_eq!(both[0].withdraw(&job, now), both[1].withdraw(&job, now));
                }
                4 | 5 if !running.is_empty() => {
                    let holdings: [Holding; 2] = running.swap_remove(dice.between(1, running.len() as u64) as usize - 1);
                    both.iter_mut().zip(holdings).for_each(|(side, holding)| side.release(holding, 0, now));
                }
                _ => {
                    let [ours, theirs] = both.each_mut().map(|side| side.step(now, &requests, u32::MAX));
                    let gist = |step: &Decision| (step.job, step.effort.modelled, matches!(step.outcome, Outcome::Busy));
                    prop_assert_eq!(ours.as_ref().map(gist), theirs.as_ref().map(gist));
                    if let Some((Outcome::Allocated(ours), Outcome::Allocated(theirs))) =
                        ours.zip(theirs).map(|(ours, theirs)| (ours.outcome, theirs.outcome))
                    {
                        prop_assert_eq!(both[0].matcher.held_by(&ours), both[1].matcher.held_by(&theirs));
                        running.push([ours, theirs]);
                    }
                }
            }
            prop_assert_eq!(both[0].has_pass_to_make(), both[1].has_pass_to_make());
        }
    }
}
