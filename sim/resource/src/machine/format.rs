//! Tells a machine file's format from its content, and names a file that is something else.

use hiersim_base::input::InputError;

use super::{json::JsonObject, xml::Xml};

const REMEDY: &str = "give the output of `flux resource R`, Flux's resource.config, slurm.conf, \
    hwloc XML, GRUG, JGF, or shorthand such as node:32/core:36";

pub(super) enum Content<'a> {
    Grug(Xml<'a>),
    Hwloc(Xml<'a>),
    /// R or JGF.
    Json(JsonObject<'a>),
    FluxConfig,
    Slurm,
}

pub(super) fn recognise(text: &str) -> Result<Content<'_>, InputError> {
    let content = match text.trim_start().chars().next() {
        None => return Err(InputError::new("the file is empty", REMEDY).at_line(1)),
        Some('<') => of_xml(Xml::parse(text)?),
        Some('{') => of_json(JsonObject::new(text)?),
        Some(_) => of_lines(text),
    };
    content.map_err(|problem| InputError::new(problem, REMEDY).at_line(1))
}

fn is_not_a_machine(what: &str) -> String {
    format!("this is {what}, which is not a format for machines")
}

fn of_xml(xml: Xml<'_>) -> Result<Content<'_>, String> {
    let has_graph = xml.document.descendants().any(|n| n.has_tag_name("graph"));
    match xml.document.root_element().tag_name().name() {
        "topology" => Ok(Content::Hwloc(xml)),
        root if root == "graphml" || has_graph => Ok(Content::Grug(xml)),
        "platform" => Err("this is a SimGrid platform, which hiersim does not read".to_owned()),
        "html" => Err(is_not_a_machine("a web page")),
        root => Err(is_not_a_machine(&format!("XML whose root is <{root}>"))),
    }
}

fn of_json(document: JsonObject<'_>) -> Result<Content<'_>, String> {
    let has = |key| document.has(key);
    if has("graph") || has("execution") || has("scheduling") {
        return Ok(Content::Json(document));
    }
    Err(
        if let Some(key) = ["R", "all"].into_iter().find(|key| has(key)) {
            format!("this is a report on Flux's resources; `jq .{key}` extracts its R")
        } else if has("resources") {
            is_not_a_machine("a jobspec")
        } else if has("jobs") {
            is_not_a_machine("a list of jobs")
        } else if has("resource") {
            "this is Flux's configuration as JSON, and hiersim reads it as TOML".to_owned()
        } else if has("meta") && (has("nodes") || has("sinfo")) {
            "this is Slurm's JSON report on its nodes, and hiersim reads slurm.conf".to_owned()
        } else {
            let keys: Vec<&str> = document.keys().take(8).collect();
            format!(
                "this JSON has neither R's `execution` nor JGF's `graph`; its keys are [{}]",
                keys.join(", ")
            )
        },
    )
}

/// How a line begins, in lower case and without spaces, in files that are given by mistake.
#[rustfmt::skip]
const OTHER_FILES: [(&[&str], &str); 9] = [
    (&["resources:"], "a jobspec"),
    (&["entrypoint"], "a hierarchy"),
    (&["[[class]]", "njobs="], "a workload or a study"),
    (&[";version:", ";computer:", ";maxjobs:", ";maxprocs:"], "an SWF log of jobs"),
    (&["jobid|", "jobidraw|", "jobid,", "id,", "submit,"], "a table of jobs"),
    (&["switchname=", "blockname="], "Slurm's topology.conf"),
    (&["partitionavail", "nodelistnodes", "hostnames"], "the output of `sinfo`"),
    (&["statennodes", "statepropertiesnnodes", "statequeue"], "the output of `flux resource list`"),
    (&["machine("], "lstopo's text, written without `--of xml`"),
];

fn of_lines(text: &str) -> Result<Content<'_>, String> {
    let squeeze = |line: &str| -> String {
        let letters = line.chars().filter(|c| !c.is_whitespace());
        letters.take(24).flat_map(char::to_lowercase).collect()
    };
    let has = |openings: &[&str]| {
        let mut lines = text.lines().map(squeeze);
        lines.any(|line| openings.iter().any(|opening| line.starts_with(opening)))
    };
    if text.contains('\0') {
        Err(is_not_a_machine("a binary file"))
    } else if has(&[
        "[[resource.",
        "[resource]",
        "resource.config",
        "[bootstrap]",
    ]) {
        Ok(Content::FluxConfig)
    } else if has(&[
        "nodename=",
        "clustername=",
        "slurmctldhost=",
        "partitionname=",
        "include",
    ]) {
        Ok(Content::Slurm)
    } else if let Some((_, what)) = OTHER_FILES.iter().find(|(openings, _)| has(openings)) {
        Err(is_not_a_machine(what))
    } else {
        Err(
            "the file begins with neither the `<` of XML nor the `{` of JSON, and has no \
            `NodeName` or `[[resource.config]]` line"
                .to_owned(),
        )
    }
}
