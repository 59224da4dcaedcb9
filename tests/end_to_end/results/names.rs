//! Names from a user's files stay text, wherever they are written.

use crate::harness::{Outcome, Sandbox};

const NAME: &str = "=1+2 <img src=x>&'\"$(touch run) `touch run`; {x} %a";

fn with_hostile_workload() -> (Sandbox, String) {
    let (sandbox, file) = (Sandbox::with_costs(), format!("{NAME}.csv"));
    sandbox.write(
        &file,
        "job_id,submit,runtime,cores\n@SUM(A1),0,1,1\n</script>,0,1,99\n",
    );
    (sandbox, file)
}

#[test]
fn tables_charts_and_the_page_show_a_name_as_it_is() {
    let (sandbox, file) = with_hostile_workload();
    sandbox.write(
        "study.toml",
        "title = \"</script>\\u001b[2J\"\n\
         [[chart]]\nname = 'c'\ntitle = \"</text><img>\\u0001\\uffff\"\ny = 'jobs'\n",
    );
    let mut command =
        sandbox.command("run study.toml --machine node:1/core:2 --out out --workload");
    assert!(
        !Outcome::of(command.arg(file))
            .exits(0)
            .out
            .contains('\u{1b}')
    );

    assert_eq!(
        sandbox.column("out/runs.csv", "workload"),
        [format!("'{NAME}")]
    );
    assert_eq!(
        sandbox.column("out/jobs.csv", "workload_name")[0],
        format!("'{NAME}")
    );
    for table in ["out/jobs.csv", "out/decisions.csv"] {
        assert!(
            sandbox
                .column(table, "job_id")
                .contains(&"'@SUM(A1)".to_owned())
        );
    }
    let svg = sandbox.read("out/charts/c.svg");
    let chart = roxmltree::Document::parse(&svg).unwrap();
    let text: String = chart
        .descendants()
        .filter(|node| node.is_text())
        .filter_map(|node| node.text())
        .collect();
    assert!(text.contains("</text><img>") && text.contains("<img src=x>&'"));
    let page = sandbox.read("out/report.html");
    assert!(!page.contains("<img") && page.matches("</script>").count() == 2);
}

/// Each stands in for a scheduler, and runs its job at once.
const SUBMITTERS: [(&str, &str, &str); 2] = [
    (
        "slurm",
        "sbatch",
        r#"job=${*: -1}; job=${job#--wrap=}
           [[ $* == *--array=0-1* ]] || exec sh -c "$job"
           for id in 0 1; do SLURM_ARRAY_TASK_ID=$id sh -c "$job" >&2; echo $id; done"#,
    ),
    (
        "flux",
        "flux",
        r#"[[ $* == *--cc=0-1* ]] || exec "${@: -3}"
           for id in 0 1; do FLUX_JOB_CC=$id "${@: -3}" >&2; echo $id; done"#,
    ),
];

#[test]
fn a_job_array_passes_a_name_on_unharmed() {
    for (scheduler, submitter, body) in SUBMITTERS {
        let (sandbox, file) = with_hostile_workload();
        let sweep = |rest: &[&str]| {
            let mut command =
                sandbox.command("sweep --machine node:2/core:2 --window 1.5s/1min --no-report");
            Outcome::of(command.args(["--workload", &file]).args(rest))
                .exits(0)
                .out
        };
        sweep(&["--out", "alone"]);
        sandbox.write(
            "submit.sh",
            sweep(&["--emit", scheduler, "--shards", "2", "--out", NAME]),
        );
        let sandbox = sandbox.with_script(submitter, &format!("#!/usr/bin/env bash\n{body}\n"));
        let path = format!(
            "{}:{}",
            sandbox.path("").display(),
            std::env::var("PATH").unwrap()
        );
        // The second time finds everything done.
        for _ in 0..2 {
            Outcome::of(sandbox.program("bash", "submit.sh").env("PATH", &path)).exits(0);
            assert_eq!(
                sandbox.read("alone/runs.csv"),
                sandbox.read(&format!("{NAME}/runs.csv"))
            );
        }
        assert!(
            !sandbox
                .names("")
                .iter()
                .any(|name| name == "run" || name.ends_with("/run"))
        );
    }
}
