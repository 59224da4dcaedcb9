//! What became of the jobs of each class, and which instances had them.

use hiersim_base::time::Time;
use rustc_hash::FxHashMap;

use super::{records::FinalState, tally::Tally};
use crate::simulator::{
    facts::JobAt,
    ids::{ByInstance, InstanceId},
    tree::Tree,
};

/// The jobs of one class.
#[derive(Clone, Debug, Default)]
pub struct ClassTally {
    /// Empty for the jobs that have none.
    pub name: &'static str,
    pub tally: Tally,
    /// The latest end of a job that started. For one that the deadline stopped, that is the deadline.
    pub last_finish: Option<Time>,
}

/// Some of the classes of an outcome. A log may have thousands, of which it tells only 63 apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ClassSet(u64);

impl ClassSet {
    /// The bit that stands for all later classes.
    const OTHERS: usize = 63;

    fn insert(&mut self, place: usize) {
        self.0 |= 1 << place.min(ClassSet::OTHERS);
    }

    pub fn union(self, other: ClassSet) -> ClassSet {
        ClassSet(self.0 | other.0)
    }

    /// The places, among the classes of the outcome, of those that it can tell apart.
    pub fn places(self) -> impl Iterator<Item = usize> {
        (0..ClassSet::OTHERS).filter(move |place| self.0 >> place & 1 == 1)
    }

    /// Whether it also has any that it cannot.
    pub fn has_others(self) -> bool {
        self.0 >> ClassSet::OTHERS == 1
    }
}

pub(super) struct ClassMeter {
    /// In the order in which their first jobs ended.
    classes: Vec<ClassTally>,
    places: FxHashMap<&'static str, usize>,
    ended_at: ByInstance<ClassSet>,
}

impl ClassMeter {
    pub(super) fn new(tree: &Tree) -> ClassMeter {
        ClassMeter {
            classes: Vec::new(),
            places: FxHashMap::default(),
            ended_at: tree.map(|_| ClassSet::default()),
        }
    }

    #[inline(never)]
    pub(super) fn end(&mut self, ended: &JobAt) {
        let (job, jobs) = (&ended.jobs[ended.key], ended.jobs);
        let name = jobs.labels(ended.key).class().unwrap_or_default();
        // Most workloads have one class, and are spared the hash.
        let place = match &self.classes[..] {
            [only] if only.name == name => 0,
            _ => *self.places.entry(name).or_insert_with(|| {
                self.classes.push(ClassTally {
                    name,
                    ..ClassTally::default()
                });
                self.classes.len() - 1
            }),
        };
        let run = ended.run();
        let (class, submit) = (&mut self.classes[place], jobs.attributes(ended.key).submit);
        (class.tally).add(FinalState::of(ended), submit, run, job.cores_held());
        class.last_finish = class.last_finish.max(run.map(|(_, end)| end));
        self.ended_at[job.instance()].insert(place);
    }

    /// Those of the jobs that ended in an instance, and those that it is kept for.
    pub(super) fn of_instance(&self, id: InstanceId, tree: &Tree) -> ClassSet {
        let (mut set, [accepted, ..]) = (self.ended_at[id], tree[id].settings.accepts.names());
        for &place in accepted.iter().filter_map(|name| self.places.get(&**name)) {
            set.insert(place);
        }
        set
    }

    pub(super) fn conclude(self) -> Vec<ClassTally> {
        self.classes
    }
}
