//! The flags that set a simulation, which several commands share.

use clap::{Arg, ArgAction, ArgMatches};
use hiersim_engine::settings::{Key, Setting, Topic};
use hiersim_study::sweep::Settings;

use super::policies::PolicyFlags;

/// One flag for each setting, `--tune` and `--policy`.
pub(super) struct SettingFlags(Settings);

impl SettingFlags {
    pub(super) fn with_study(&self, study: Option<&str>) -> Settings {
        let mut settings = self.0.clone();
        settings.study = study.map(str::to_owned);
        settings
    }
}

impl clap::Args for SettingFlags {
    fn augment_args(command: clap::Command) -> clap::Command {
        let flag = |key: &'static str, topic: Topic| {
            Arg::new(key)
                .long(key.replace('_', "-"))
                .action(ArgAction::Append)
                .allow_negative_numbers(true)
                .help_heading(topic.heading())
        };
        let flags = Setting::by_topic().into_iter().map(|setting| {
            let help = match setting.default() {
                "" => setting.help().to_owned(),
                default => format!("{} [default: {default}]", setting.help()),
            };
            let long_help = format!("{help}\n{}", setting.details());
            flag(setting.key(), setting.topic())
                .value_name(setting.value_name())
                .help(help)
                .long_help(long_help.trim_end().to_owned())
        });
        let tune = flag("tune", Topic::Costs).value_name("FIELD=VALUE");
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
        let mut settings = Settings::default();
        for &setting in Setting::ALL {
            given(setting.key()).for_each(|text| settings.add(setting.into(), text));
        }
        for text in given("tune") {
            let (field, values) = text.split_once('=').unwrap_or((text, ""));
            settings.add(Key::Tuned(field.trim().to_owned()), values);
        }
        let policies = PolicyFlags::from_arg_matches(matches)?;
        (settings.policies, settings.policy_timeout) = (policies.policy, policies.policy_timeout);
        Ok(SettingFlags(settings))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = SettingFlags::from_arg_matches(matches)?;
        Ok(())
    }
}
