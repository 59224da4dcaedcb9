//! The flags that set a simulation, which several commands share.

use std::collections::BTreeMap;

use clap::{Arg, ArgAction, ArgMatches};
use hiersim_engine::settings::{Key, Setting};
use hiersim_study::sweep::Study;

use super::policies::PolicyFlags;

/// One flag for each setting, `--tune` and `--policy`. Each holds the text of every time that it was given.
pub(super) struct SettingFlags(BTreeMap<Key, Vec<String>>, PolicyFlags);

impl SettingFlags {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The flags again, for another process.
    pub(super) fn arguments(&self) -> Vec<String> {
        let each = self.0.iter().flat_map(|(key, flags)| {
            flags.iter().map(move |text| match key {
                Key::Tuned(field) => format!("--tune={field}={text}"),
                _ => format!("--{}={text}", key.to_string().replace('_', "-")),
            })
        });
        each.chain(self.1.arguments()).collect()
    }

    pub(super) fn apply_to(&self, study: &mut Study) {
        study.policies = self.1.commands();
        for (key, flags) in &self.0 {
            study.set(key.clone(), flags.iter().map(String::as_str));
        }
    }
}

impl clap::Args for SettingFlags {
    fn augment_args(command: clap::Command) -> clap::Command {
        let flag = |key: &'static str| {
            let flag = Arg::new(key)
                .long(key.replace('_', "-"))
                .action(ArgAction::Append);
            flag.allow_negative_numbers(true).help_heading("Settings")
        };
        let flags = Setting::ALL.iter().map(|setting| {
            let default = if setting.default().is_empty() {
                String::new()
            } else {
                format!(" [default: {}]", setting.default())
            };
            let levels = if setting.is_by_level() {
                "; by level"
            } else {
                ""
            };
            flag(setting.key())
                .value_name(setting.value_name())
                .help(format!("{}{levels}{default}", setting.help()))
        });
        let tune = flag("tune").value_name("FIELD=VALUE");
        let command = command
            .args(flags)
            .arg(tune.help("Replace one field of the cost profile, as in link.latency=50ms"));
        PolicyFlags::augment_args(command).next_help_heading(None)
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        SettingFlags::augment_args(command)
    }
}

impl clap::FromArgMatches for SettingFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<SettingFlags, clap::Error> {
        let given = |key| matches.get_many::<String>(key).into_iter().flatten();
        let mut flags: BTreeMap<Key, Vec<String>> = BTreeMap::new();
        for &setting in Setting::ALL {
            given(setting.key())
                .for_each(|text| flags.entry(setting.into()).or_default().push(text.clone()));
        }
        for text in given("tune") {
            let (field, values) = text.split_once('=').unwrap_or((text, ""));
            flags
                .entry(Key::Tuned(field.trim().to_owned()))
                .or_default()
                .push(values.to_owned());
        }
        Ok(SettingFlags(flags, PolicyFlags::from_arg_matches(matches)?))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.extend(SettingFlags::from_arg_matches(matches)?.0);
        self.1.update_from_arg_matches(matches)
    }
}
