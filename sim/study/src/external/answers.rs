//! Reads what `resource-query` prints in the match format `simple`.

/// To a match, a test of satisfiability or a `find`.
#[derive(Debug, Default, PartialEq)]
pub struct Answer {
    /// The id of a match.
    pub(crate) job: Option<String>,
    /// `Now`, or a number of seconds. `None` if nothing matched.
    pub start: Option<String>,
    /// `None` unless the program says.
    pub(crate) is_satisfiable: Option<bool>,
    /// As in `core3[1:x]`, each with its depth and before its parent.
    pub(crate) vertices: Vec<(usize, String)>,
    /// What the program says that the match took.
    pub seconds: Option<f64>,
    pub vertices_visited: Option<u64>,
}

/// What the program counted, over a whole script. Each is `None` if it printed no such count.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Counts {
    pub(crate) match_visits: Option<u64>,
    pub(crate) cancel_visits: Option<u64>,
}

pub fn answers(output: &str) -> Vec<Answer> {
    let mut all = Vec::new();
    read(output.lines(), |answer| all.push(answer));
    all
}

/// An answer's vertices come first, and then `INFO:` lines about it. They can run to gigabytes, so
/// `take` gets each answer as soon as it is whole.
pub(super) fn read(
    lines: impl Iterator<Item = impl AsRef<str>>,
    mut take: impl FnMut(Answer),
) -> Counts {
    let (mut counts, mut is_refusal) = (Counts::default(), false);
    let (mut last, mut next) = (None::<Answer>, Answer::default());
    let add = |sum: &mut Option<u64>, count: &str| {
        let count = count.trim_matches('"').parse::<u64>().ok()?;
        *sum = Some(sum.unwrap_or(0).saturating_add(count));
        Some(count)
    };
    let plain = |text: &str| text.replace(char::is_control, " ");
    for line in lines {
        let line = line.as_ref().trim();
        let Some(fact) = line.strip_prefix("INFO: ") else {
            if line.starts_with("---") {
                let vertex = line.trim_start_matches('-');
                (next.vertices).push((line.len() - vertex.len(), plain(vertex)));
            }
            continue;
        };
        let (key, value) = fact.split_once('=').unwrap_or((fact, ""));
        match (key, &mut last) {
            ("No matching resources found", _) => is_refusal = true,
            ("Satisfiable request", _) => next.is_satisfiable = Some(true),
            ("Unsatisfiable request", _) => next.is_satisfiable = Some(false),
            ("JOBID", _) => (next.job, is_refusal) = (Some(plain(value)), false),
            ("SCHEDULED AT", Some(last)) => last.start = Some(plain(value)),
            ("ELAPSE", Some(last)) => {
                last.seconds = value.parse().ok().filter(|time| (0.0..1e9).contains(time));
            }
            ("PREORDER VISIT COUNT", Some(last)) => {
                last.vertices_visited = add(&mut counts.match_visits, value);
            }
            ("CANCEL PREORDER COUNT", _) => _ = add(&mut counts.cancel_visits, value),
            _ => {}
        }
        let is_verdict = next.is_satisfiable.is_some() && !is_refusal;
        if (next.job.is_some() || is_verdict || key == "EXPRESSION")
            && let Some(whole) = last.replace(std::mem::take(&mut next))
        {
            take(whole);
        }
    }
    last.into_iter().for_each(take);
    counts
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As Fluxion 0.54 prints them with `-d -e`.
    #[test]
    fn a_match_a_cancel_a_refusal_and_a_test_are_read() {
        let output = r#"INFO: Graph Load Time: 0.019531
      ------core35[1:x]
      ---node71[1:s]
INFO: =============================
INFO: JOBID=1
INFO: RESOURCES=RESERVED
INFO: SCHEDULED AT=3600
INFO: ELAPSE=0.003664
INFO: PREORDER VISIT COUNT=3101
INFO: POSTORDER VISIT COUNT=2813
INFO: =============================
INFO: =============================
INFO: CANCEL PREORDER COUNT="40"
INFO: CANCEL POSTORDER COUNT="3"
INFO: =============================
INFO: =============================
INFO: No matching resources found
INFO: Unsatisfiable request
INFO: JOBID=2
INFO: =============================
INFO: =============================
INFO: Satisfiable request
INFO: =============================
INFO: PREORDER VISIT COUNT=9
"#;
        let reserved = Answer {
            job: Some("1".to_owned()),
            start: Some("3600".to_owned()),
            is_satisfiable: None,
            vertices: vec![(6, "core35[1:x]".to_owned()), (3, "node71[1:s]".to_owned())],
            seconds: Some(0.003664),
            vertices_visited: Some(3101),
        };
        let refused = Answer {
            job: Some("2".to_owned()),
            is_satisfiable: Some(false),
            ..Answer::default()
        };
        let tested = Answer {
            is_satisfiable: Some(true),
            vertices_visited: Some(9),
            ..Answer::default()
        };
        assert_eq!(answers(output), [reserved, refused, tested]);
        let counts = read(output.lines(), drop);
        assert_eq!(
            (counts.match_visits, counts.cancel_visits),
            (Some(3110), Some(40))
        );
    }
}
