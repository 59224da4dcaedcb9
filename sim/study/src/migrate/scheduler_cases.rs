//! The twelve cases by which the second release gated another scheduler. Its baselines name them.

use hiersim_base::{input::InputError, random::random_stream};
use hiersim_resource::machine::Machine;
use rand::{RngExt, seq::SliceRandom};

use crate::{
    check::ProgramCase,
    external::{Answer, ONE_CORE, Script},
};

type AddCommands = fn(&mut Script);

#[rustfmt::skip]
const KINDS: [(&str, &str, AddCommands); 4] = [
    ("fill", "rack:2/node:8/socket:2/core:8+gpu:1+memory:1@32GB", |script| _ = allocate(script, 257)),
    ("reserve", "rack:4/node:8/socket:2/core:4", backlog),
    ("cancel", "rack:2/node:4/socket:2/core:8", churn),
    ("load", "rack:8/node:16/socket:2/core:18+gpu:1+memory:1@32GB", |script| _ = allocate(script, 1)),
];

/// `None` unless `name` is one of them, such as `fill/low`.
pub(crate) fn retired_case(name: &str) -> Result<Option<ProgramCase>, InputError> {
    let (kind, policy) = name.split_once('/').unwrap_or_default();
    let known = KINDS.into_iter().find(|known| known.0 == kind);
    let Some((_, machine, add_commands)) =
        known.filter(|_| ["low", "high", "first"].contains(&policy))
    else {
        return Ok(None);
    };
    let start = Script::on(&Machine::load(machine)?, policy)?;
    let mut case = ProgramCase::new(name.to_owned(), start);
    add_commands(&mut case.script);
    case.words_for = words_for;
    Ok(Some(case))
}

/// Those baselines hold only a hash of this text.
fn words_for(answer: &Answer) -> String {
    let vertices = answer.vertices.iter().rev().map(|(_, vertex)| &**vertex);
    let vertices = Vec::from_iter(vertices).join(" ");
    match answer.start.as_deref() {
        None => "gets nothing".to_owned(),
        Some("Now") => format!("is allocated {vertices}"),
        Some(start) => format!("is reserved at {start} s on {vertices}"),
    }
}

fn allocate(script: &mut Script, jobs: usize) -> Vec<usize> {
    Vec::from_iter((0..jobs).map(|_| script.submit("allocate", ONE_CORE)))
}

fn backlog(script: &mut Script) {
    let mut random = random_stream(1, "backlog", 0);
    for _ in 0..80 {
        let nodes = 1_u32 << random.random_range(0..5_u32);
        let seconds = 600 * random.random_range(1..=4_u32);
        let jobspec = format!(
            "{{version: 9999, resources: [{{type: slot, count: {nodes}, label: task, with: \
             [{{type: node, count: 1, with: [{{type: socket, count: 2, with: \
             [{{type: core, count: 2}}]}}]}}]}}], attributes: {{system: {{duration: {seconds}}}}}, \
             tasks: [{{command: [app], slot: task, count: {{per_slot: 1}}}}]}}"
        );
        let job = script.submit("allocate_orelse_reserve", &jobspec);
        if job.is_multiple_of(5) {
            script.command(&format!("cancel {}", job - 3));
        }
    }
}

fn churn(script: &mut Script) {
    let (mut random, mut running) = (random_stream(1, "churn", 0), allocate(script, 128));
    for _ in 0..3 {
        running.shuffle(&mut random);
        for job in running.drain(64..) {
            script.command(&format!("cancel {job}"));
        }
        running.extend(allocate(script, 64));
    }
}
