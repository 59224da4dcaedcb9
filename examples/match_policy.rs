//! A match policy of your own: take the nodes of the rack that has the most to offer.
//!
//! Run it with `cargo run --example match_policy`.

use std::sync::Arc;

use hiersim::{InputError, Jobspec, Machine, MatchOptions, MatchPolicy, Matcher, Vertex, Visitor};

/// Keeps a job in as few racks as it can. It needs the whole walk to know which racks those are.
#[derive(Default)]
struct RoomiestRack {
    /// For each rack entered so far: its nodes that could serve the job.
    candidates: Vec<i64>,
}

impl Visitor for RoomiestRack {
    fn pre_order(&mut self, vertex: &Vertex) {
        if vertex.resource_type() == "rack" {
            self.candidates.push(0);
        }
    }

    fn post_order(&mut self, vertex: &Vertex) -> i64 {
        if let ("node", Some(count)) = (vertex.resource_type(), self.candidates.last_mut()) {
            *count += 1;
        }
        vertex.id()
    }

    /// The nodes come in walk order, and so rack by rack. The lowest score wins.
    fn finish(&mut self, scores: &mut [i64]) {
        let racks = self.candidates.iter();
        let room = racks.flat_map(|&count| std::iter::repeat_n(count, count as usize));
        for (score, room) in scores.iter_mut().zip(room) {
            *score = -room;
        }
    }
}

fn main() -> Result<(), InputError> {
    let machine = Arc::new(Machine::load("rack:2/node:4/core:8")?);
    let three_nodes = Jobspec::parse(
        "resources: [{type: node, count: 3, exclusive: true}]
attributes: {system: {duration: 3600}}",
    )?;
    let roomiest = MatchPolicy::custom("roomiest-rack", RoomiestRack::default);
    for policy in ["low".parse()?, roomiest] {
        println!("{policy}");
        let mut matcher = Matcher::new(machine.clone(), &MatchOptions::default().policy(policy))?;
        while let Some(grant) = matcher.allocate(&three_nodes)? {
            let mut nodes = matcher.paths(&grant);
            nodes.retain(|path| !path.contains("core"));
            println!("  {}", nodes.join(" "));
        }
    }
    Ok(())
}
