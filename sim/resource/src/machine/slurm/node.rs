//! Works out what a node has from the keys of its `NodeName` line.

use std::collections::BTreeMap;

use hiersim_base::input::{InputError, suggest};

use crate::{
    jobspec::IdSet,
    machine::{
        graph::Properties,
        hosts::{Host, Part},
    },
};

#[rustfmt::skip]
const NUMERIC_KEYS: [&str; 10] = [
    "CPUs", "Procs", "Boards", "Sockets", "SocketsPerBoard", "CoresPerSocket", "ThreadsPerCore",
    "CoreSpecCount", "RealMemory", "MemSpecLimit",
];
const TEXT_KEYS: [&str; 5] = ["Gres", "Features", "Feature", "State", "CpuSpecList"];
#[rustfmt::skip]
const UNUSED_KEYS: [&str; 14] = [
    "NodeHostname", "NodeAddr", "BcastAddr", "CpuBind", "Port", "Reason", "RestrictedCoresPerGPU",
    "TmpDisk", "Topology", "TRESWeights", "Weight", "Parameters", "Comment", "Extra",
];

/// Keys of other files that have `NodeName` lines.
const FOREIGN_KEYS: [(&[&str], &str); 2] = [
    (&["Name", "File", "AutoDetect"], "Slurm's gres.conf"),
    (
        &["Arch", "CPUAlloc", "CPUTot"],
        "the output of `scontrol show node`",
    ),
];

/// A larger count is an amount, such as bandwidth, and not of devices.
const MOST_DEVICES: u64 = 1024;

/// The values of a line, over those of the `DEFAULT` lines before it.
#[derive(Clone, Default)]
pub(super) struct NodeSettings(BTreeMap<&'static str, String>);

impl NodeSettings {
    pub(super) fn set(
        &mut self,
        key: &str,
        value: &str,
        warnings: &mut Vec<InputError>,
    ) -> Result<(), InputError> {
        let is_key = |known: &&str| known.eq_ignore_ascii_case(key);
        if let Some((_, what)) = FOREIGN_KEYS
            .iter()
            .find(|(keys, _)| keys.iter().any(is_key))
        {
            let problem = format!("this is {what}, to judge by its key `{key}`");
            return Err(InputError::new(problem, "give slurm.conf"));
        }
        let used = || NUMERIC_KEYS.into_iter().chain(TEXT_KEYS);
        let known = match used().chain(UNUSED_KEYS).find(is_key) {
            Some("Procs") => "CPUs",
            Some("Feature") => "Features",
            Some(known) => known,
            None => {
                let error =
                    InputError::new(format!("unknown node key `{key}`"), suggest(key, used()));
                // A later Slurm may have more keys, but a misspelt one would change the machine.
                let lower = key.to_lowercase();
                let is_near = |known: &str| strsim::levenshtein(&lower, &known.to_lowercase()) <= 4;
                if used().any(is_near) {
                    return Err(error);
                }
                warnings.push(error);
                return Ok(());
            }
        };
        self.0.insert(known, value.to_owned());
        Ok(())
    }

    fn text(&self, key: &str) -> &str {
        self.0.get(key).map_or("", String::as_str)
    }

    fn number(&self, key: &str) -> Result<Option<u64>, InputError> {
        let parse = |text: &String| {
            text.parse::<u32>().map(u64::from).map_err(|_| {
                let remedy = "give a whole number with no unit; memory is in megabytes";
                InputError::new(format!("`{key}` is `{text}`"), remedy)
            })
        };
        self.0.get(key).map(parse).transpose()
    }

    /// So that a bad default is reported on its own line.
    pub(super) fn check_numbers(&self) -> Result<(), InputError> {
        (NUMERIC_KEYS.iter()).try_for_each(|key| self.number(key).map(drop))
    }

    pub(super) fn state(&self) -> String {
        self.text("State").to_uppercase()
    }

    pub(super) fn features(&self) -> impl Iterator<Item = &str> {
        self.text("Features").split_terminator(',')
    }

    /// Without its name or rank.
    pub(super) fn host(&self, warnings: &mut Vec<InputError>) -> Result<Host, InputError> {
        let (cores, cpus) = self.cores_and_cpus(warnings)?;
        let mut parts = vec![Part::new("core", IdSet::first(cores))];
        let mut properties: Properties = self
            .features()
            .map(|f| (f.to_owned(), String::new()))
            .collect();
        for gres in split_outside_parentheses(self.text("Gres")) {
            add_gres(gres, &mut parts, &mut properties, warnings)?;
        }
        // As in Slurm, a limit that would leave no memory is ignored.
        let installed = self.number("RealMemory")?.unwrap_or(0);
        let kept_back = self
            .number("MemSpecLimit")?
            .filter(|&kept| kept < installed);
        let megabytes = installed - kept_back.unwrap_or(0);
        parts.push(Part::memory(megabytes));
        Ok(Host {
            cpus: Some(cpus),
            // 1 is Slurm's default, which stands for an amount that is not stated.
            megabytes: (megabytes > 1).then_some(megabytes),
            properties,
            parts: parts.into(),
            ..Host::default()
        })
    }

    /// The physical cores that jobs may use, as Flux counts them, and the CPUs that Slurm counts
    /// for those. The rules are those of `_parse_nodename` in Slurm's `src/common/read_config.c`.
    fn cores_and_cpus(&self, warnings: &mut Vec<InputError>) -> Result<(u64, u64), InputError> {
        let at_least_one = |key| Ok::<_, InputError>(self.number(key)?.map(|count| count.max(1)));
        let [boards, per_socket, threads] =
            ["Boards", "CoresPerSocket", "ThreadsPerCore"].map(at_least_one);
        let (boards, per_socket, threads) = (
            boards?.unwrap_or(1),
            per_socket?.unwrap_or(1),
            threads?.unwrap_or(1),
        );
        let cpus = at_least_one("CPUs")?;
        let inferred = cpus.filter(|cpus| cpus.is_multiple_of(per_socket * threads));
        let sockets = (at_least_one("SocketsPerBoard")?.map(|each| each * boards))
            .or(at_least_one("Sockets")?)
            .or(inferred.map(|cpus| cpus / (per_socket * threads)))
            .unwrap_or(boards);
        let cores = sockets.saturating_mul(per_socket);
        let all_threads = cores.saturating_mul(threads);
        let mut cpus = cpus.unwrap_or(all_threads);
        if ![sockets, cores, all_threads].contains(&cpus) {
            warnings.push(InputError::new(
                format!("`CPUs={cpus}` is ignored, as in Slurm: the other keys make {cores} cores"),
                "give Sockets, CoresPerSocket and ThreadsPerCore that multiply to it",
            ));
            cpus = all_threads;
        }
        let system_cpus: IdSet = self.text("CpuSpecList").parse()?;
        let cpus_per_core = (cpus / cores).max(1);
        let system_cores = system_cpus
            .iter()
            .take(1 << 16)
            .map(|cpu| cpu / cpus_per_core);
        let kept_back = match IdSet::sorted(system_cores).count() {
            0 => self.number("CoreSpecCount")?.unwrap_or(0),
            listed => listed,
        };
        cores
            .checked_sub(kept_back)
            .filter(|&left| left > 0)
            .map(|left| (left, cpus.saturating_mul(left).div_ceil(cores)))
            .ok_or_else(|| {
                let problem = format!("the system keeps {kept_back} of the node's {cores} cores");
                InputError::new(problem, "lower `CoreSpecCount`, or shorten `CpuSpecList`")
            })
    }
}

/// Slurm prints the sockets of a GRES after it, as in `gpu:4(S:0,1)`.
fn split_outside_parentheses(list: &str) -> impl Iterator<Item = &str> {
    let mut is_inside = false;
    let items = list.split(move |c| {
        is_inside = c == '(' || (is_inside && c != ')');
        c == ',' && !is_inside
    });
    (items.filter_map(|item| item.split('(').next())).filter(|item| !item.is_empty())
}

/// Adds `name[:model][:no_consume][:count]`. The model becomes a property of the node.
fn add_gres(
    gres: &str,
    parts: &mut Vec<Part>,
    properties: &mut Properties,
    warnings: &mut Vec<InputError>,
) -> Result<(), InputError> {
    let mut fields: Vec<&str> = gres.split(':').collect();
    let name = fields.remove(0).to_lowercase();
    let count = fields.last().and_then(|last| gres_count(last));
    fields.truncate(fields.len() - usize::from(count.is_some()));
    let is_consumed = !fields.iter().any(|f| f.eq_ignore_ascii_case("no_consume"));
    fields.retain(|field| !field.eq_ignore_ascii_case("no_consume"));
    let is_name = |name: &str| name.starts_with(char::is_alphanumeric);
    if !is_name(&name) || fields.len() > 1 || !fields.iter().all(|model| is_name(model)) {
        let problem = format!("`{gres}` is not a GRES");
        return Err(InputError::new(
            problem,
            "write it as in gpu:4 or gpu:a100:4",
        ));
    }
    properties.extend(
        fields
            .iter()
            .map(|&model| (model.to_owned(), String::new())),
    );
    let count = count.unwrap_or(1);
    // MPS and shards are slices of GPUs that are counted already.
    let is_device = !["mps", "shard", "core", "node", "memory", "slot"].contains(&&*name);
    if !is_consumed {
        properties.insert(name, String::new());
    } else if !is_device || count > MOST_DEVICES {
        warnings.push(InputError::new(
            format!("GRES `{name}` is left out, as only whole devices are modelled"),
            "to model it, add a pool to the file that `hiersim grug gen` writes",
        ));
    } else if let Some(known) = parts.iter_mut().find(|part| part.resource_type == name) {
        known.ids = IdSet::first(known.ids.count() + count);
    } else {
        parts.push(Part::new(&name, IdSet::first(count)));
    }
    Ok(())
}

/// The suffixes are powers of 1,024.
fn gres_count(text: &str) -> Option<u64> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let suffix = &text[digits.len()..];
    let power =
        (["", "K", "M", "G", "T", "P"].iter()).position(|s| s.eq_ignore_ascii_case(suffix))?;
    Some((digits.parse::<u64>().ok()?).saturating_mul(1 << (10 * power)))
}
