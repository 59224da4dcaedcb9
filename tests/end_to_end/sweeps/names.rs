//! Names from a user's files stay text, wherever they are written.

use std::{fs, os::unix::fs::PermissionsExt};

use super::workspace::{Printed, Workspace};

const NAME: &str = "=1+2 <img src=x>&'\"$(touch run) `touch run`; {x} %a";

fn with_hostile_workload() -> (Workspace, String) {
    let (here, file) = (Workspace::new(), format!("{NAME}.csv"));
    here.write(
        &file,
        "job_id,submit,runtime,cores\n@SUM(A1),0,1,1\n</script>,0,1,99\n",
    );
    (here, file)
}

#[test]
fn tables_charts_and_the_page_show_a_name_as_it_is() {
    let (here, file) = with_hostile_workload();
    here.write(
        "study.toml",
        "title = \"</script>\\u001b[2J\"\n\
         [[chart]]\nname = 'c'\ntitle = \"</text><img>\\u0001\\uffff\"\ny = 'jobs'\n",
    );
    let mut command = here.command("run study.toml --machine node:1/core:2 --out out --workload");
    assert!(!Printed::by(command.arg(file), 0).out.contains('\u{1b}'));

    assert_eq!(
        here.column("out/runs.csv", "workload"),
        [format!("'{NAME}")]
    );
    assert_eq!(
        here.column("out/jobs.csv", "workload_name")[0],
        format!("'{NAME}")
    );
    for table in ["out/jobs.csv", "out/decisions.csv"] {
        assert!(
            here.column(table, "job_id")
                .contains(&"'@SUM(A1)".to_owned())
        );
    }
    let svg = here.read("out/charts/c.svg");
    let chart = roxmltree::Document::parse(&svg).unwrap();
    let text: String = chart
        .descendants()
        .filter(|node| node.is_text())
        .filter_map(|node| node.text())
        .collect();
    assert!(text.contains("</text><img>") && text.contains("<img src=x>&'"));
    let page = here.read("out/report.html");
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
        let (here, file) = with_hostile_workload();
        let sweep = |rest: &[&str]| {
            let mut command =
                here.command("sweep --machine node:2/core:2 --window 1.5s/1min --no-report");
            Printed::by(command.args(["--workload", &file]).args(rest), 0).out
        };
        sweep(&["--out", "alone"]);
        here.write(
            "submit.sh",
            &sweep(&["--emit", scheduler, "--shards", "2", "--out", NAME]),
        );
        here.write(submitter, &format!("#!/usr/bin/env bash\n{body}\n"));
        fs::set_permissions(here.path(submitter), fs::Permissions::from_mode(0o755)).unwrap();
        let path = format!(
            "{}:{}",
            here.path("").display(),
            std::env::var("PATH").unwrap()
        );
        // The second time finds everything done.
        for _ in 0..2 {
            Printed::by(here.program("bash", "submit.sh").env("PATH", &path), 0);
            assert_eq!(
                here.read("alone/runs.csv"),
                here.read(&format!("{NAME}/runs.csv"))
            );
        }
        assert!(
            !here
                .names("")
                .iter()
                .any(|name| name == "run" || name.ends_with("/run"))
        );
    }
}
