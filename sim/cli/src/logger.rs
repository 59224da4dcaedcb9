//! Log lines: `HIERSIM_LOG` chooses them, and `HIERSIM_LOG_TO` says where they go.

use std::{
    env,
    fs::File,
    io::{self, IsTerminal, Write},
};

use anstyle::{AnsiColor, Style};
use env_filter::Filter;
use hiersim_base::{
    input::{InputError, choose, suggest},
    telemetry::{RUN, is_muted},
};
use log::{Level, LevelFilter, Log, Metadata, Record};

const LEVELS: [(&str, LevelFilter); 6] = [
    ("off", LevelFilter::Off),
    ("error", LevelFilter::Error),
    ("warn", LevelFilter::Warn),
    ("info", LevelFilter::Info),
    ("debug", LevelFilter::Debug),
    ("trace", LevelFilter::Trace),
];

struct Logger {
    filter: Filter,
    sink: Sink,
}

enum Sink {
    Stderr {
        has_colour: bool,
    },
    File(File),
    /// The `syslog` crate would bring seven more crates into the build, to save one `format!`.
    #[cfg(unix)]
    Syslog(std::os::unix::net::UnixDatagram),
}

/// Does nothing unless `HIERSIM_LOG` is set.
pub(crate) fn start_logging() -> Result<(), InputError> {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let Some(filter) = variable("HIERSIM_LOG") else {
        return Ok(());
    };
    let filter = parse_filter(&filter).map_err(|error| error.in_file("HIERSIM_LOG"))?;
    let destination = variable("HIERSIM_LOG_TO").unwrap_or("stderr".to_owned());
    let sink = Sink::open(&destination).map_err(|cause| {
        InputError::new(
            format!("cannot log to `{destination}`: {cause}"),
            "set HIERSIM_LOG_TO to stderr, a file that you may write, syslog or syslog:SOCKET",
        )
    })?;
    let most = filter.filter();
    // A program that embeds the command line may have a logger of its own, which then stays.
    if log::set_boxed_logger(Box::new(Logger { filter, sink })).is_ok() {
        log::set_max_level(most);
    }
    Ok(())
}

/// `env_filter`'s own parser would take a misspelt level or module for a module that is silent.
fn parse_filter(text: &str) -> Result<Filter, InputError> {
    let mut filter = env_filter::Builder::new();
    for part in text.split(',').map(str::trim).filter(|p| !p.is_empty()) {
        let (module, level) = part.split_once('=').unwrap_or(("", part));

        let top = module.split("::").next().unwrap_or_default();
        if !["", "engine", "study"].contains(&top) {
            let problem = format!("no module `{top}` logs");
            return Err(InputError::new(problem, suggest(top, ["engine", "study"])));
        }
        filter.filter_module(module, choose("log level", level, &LEVELS)?);
    }
    Ok(filter.build())
}

/// Its path without `hiersim_`, as in `study::sweep::execute`. `None` for the lines of other crates.
fn module_name(target: &str) -> Option<&str> {
    target.strip_prefix("hiersim_")
}

impl Sink {
    fn open(destination: &str) -> io::Result<Sink> {
        #[cfg(unix)]
        if let Some(socket) = destination
            .strip_prefix("syslog:")
            .or((destination == "syslog").then_some("/dev/log"))
        {
            let sender = std::os::unix::net::UnixDatagram::unbound()?;
            return sender.connect(socket).map(|()| Sink::Syslog(sender));
        }
        if destination != "stderr" {
            return File::options()
                .create(true)
                .append(true)
                .open(destination)
                .map(Sink::File);
        }
        let has_colour = io::stderr().is_terminal() && env::var_os("NO_COLOR").is_none();
        Ok(Sink::Stderr { has_colour })
    }
}

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        !is_muted()
            && module_name(metadata.target()).is_some_and(|name| {
                let renamed = Metadata::builder()
                    .level(metadata.level())
                    .target(name)
                    .build();
                self.filter.enabled(&renamed)
            })
    }

    fn log(&self, record: &Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let field = |key: &str| {
            record
                .key_values()
                .get(key.into())
                .map_or("-".to_owned(), |value| value.to_string())
        };
        let rest = format!(
            "{} run={} time={} instance={} {}",
            module_name(record.target()).unwrap_or_default(),
            RUN.get().map_or("-".to_owned(), |run| run.to_string()),
            field("time"),
            field("instance"),
            // A name from a file must not be able to forge a line or drive the terminal.
            record.args().to_string().replace(char::is_control, " "),
        );
        let level = record.level();
        let (colour, severity) = match level {
            Level::Error => (AnsiColor::Red, 3),
            Level::Warn => (AnsiColor::Yellow, 4),
            Level::Info => (AnsiColor::Green, 6),
            Level::Debug => (AnsiColor::Blue, 7),
            Level::Trace => (AnsiColor::Cyan, 7),
        };
        let line = |style: Style| format!("{style}{level:<5}{style:#} {rest}\n").into_bytes();
        // A lost line must not stop a run.
        let _ = match &self.sink {
            Sink::Stderr { has_colour: true } => io::stderr().write_all(&line(colour.on_default())),
            Sink::Stderr { .. } => io::stderr().write_all(&line(Style::new())),
            Sink::File(file) => (&*file).write_all(&line(Style::new())),
            #[cfg(unix)]
            Sink::Syslog(socket) => {
                const USER_FACILITY: u8 = 8;
                let (priority, process) = (USER_FACILITY + severity, std::process::id());
                let message = format!("<{priority}>hiersim[{process}]: {level} {rest}");
                socket.send(message.as_bytes()).map(drop)
            }
        };
    }

    fn flush(&self) {}
}
