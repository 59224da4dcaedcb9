//! A policy in another process, and the lines of JSON that pass to and from it.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write},
    net::Shutdown,
    process::{Child, Command, ExitStatus, Stdio},
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::command::PolicyCommand;

/// A field or a message that a policy may ignore does not raise it.
const PROTOCOL: u32 = 1;
const LONGEST_ANSWER: usize = 64 << 20;
/// Notices go out with the next question, or when there are this many bytes of them.
const MOST_UNSENT: usize = 64 << 10;
/// In bytes: how much of a line, or of the process's standard error, an error shows.
const SHOWN: usize = 1500;
/// How often a silent policy is looked at. A process that it has started can keep its output open
/// after it has exited.
const POLL: Duration = Duration::from_millis(20);

#[cfg(unix)]
type Socket = std::os::unix::net::UnixStream;
#[cfg(not(unix))]
type Socket = std::net::TcpStream;

/// Our end, and the other end twice.
#[cfg(unix)]
fn socket_pair() -> io::Result<(Socket, [Stdio; 2])> {
    let (ours, theirs) = Socket::pair()?;
    let theirs = std::os::fd::OwnedFd::from(theirs);
    Ok((ours, [theirs.try_clone()?.into(), theirs.into()]))
}

#[cfg(not(unix))]
fn socket_pair() -> io::Result<(Socket, [Stdio; 2])> {
    Err(io::Error::other(
        "--policy needs Linux, macOS or another Unix",
    ))
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "hello")]
struct Hello<'a> {
    protocol: u32,
    name: &'a str,
    role: &'a str,
    seed: u64,
}

/// The answer to `hello`.
#[derive(Default, Deserialize)]
pub(crate) struct Greeting {
    protocol: u32,
    /// The types of the optional messages that it wants.
    #[serde(default)]
    pub(super) hears: Vec<String>,
    /// For a routing: when it is to be offered jobs.
    pub(crate) handover: Option<String>,
}

/// It is killed when this is dropped. Each error is a message that shows what it said.
pub(super) struct PolicyProcess {
    child: Child,
    /// Its standard input and output. Unlike a pipe, a socket can time out.
    socket: BufReader<Socket>,
    /// Its standard error. In a file, it never has to wait for us to read.
    errors: File,
    timeout: Duration,
    unsent: Vec<u8>,
    /// The last message that was sent, and the last line that was read.
    question: Vec<u8>,
    answer: Vec<u8>,
    pub(super) greeting: Greeting,
}

impl PolicyProcess {
    /// `role` is `routing` or `queue`.
    pub(super) fn start(command: &PolicyCommand, role: &str, seed: u64) -> Result<Self, String> {
        let mut process = PolicyProcess::spawn(command)
            .map_err(|cause| format!("cannot start `{}`: {cause}", command.words[0]))?;
        let greeting: Greeting = process.ask(&Hello {
            protocol: PROTOCOL,
            name: &command.name,
            role,
            seed,
        })?;
        if greeting.protocol != PROTOCOL {
            return Err(
                process.describe_failure(&format!("hiersim speaks only protocol {PROTOCOL}"))
            );
        }
        process.greeting = greeting;
        Ok(process)
    }

    fn spawn(command: &PolicyCommand) -> io::Result<PolicyProcess> {
        let ((ours, [input, output]), errors) = (socket_pair()?, tempfile::tempfile()?);
        ours.set_read_timeout(Some(command.timeout.min(POLL)))?;
        ours.set_write_timeout(Some(command.timeout))?;
        let child = Command::new(&command.words[0])
            .args(&command.words[1..])
            .stdin(input)
            .stdout(output)
            .stderr(errors.try_clone()?)
            .spawn()?;
        Ok(PolicyProcess {
            child,
            socket: BufReader::new(ours),
            errors,
            timeout: command.timeout,
            unsent: Vec::new(),
            question: Vec::new(),
            answer: Vec::new(),
            greeting: Greeting::default(),
        })
    }

    /// Sends a message that takes no answer.
    pub(super) fn tell(&mut self, message: &impl Serialize) -> Result<(), String> {
        self.question.clear();
        serde_json::to_writer(&mut self.question, message).map_err(|error| error.to_string())?;
        self.unsent.extend_from_slice(&self.question);
        self.unsent.push(b'\n');
        if self.unsent.len() > MOST_UNSENT {
            self.answer.clear();
            self.send().map_err(|cause| self.silence(&cause))?;
        }
        Ok(())
    }

    pub(super) fn ask<A: DeserializeOwned>(
        &mut self,
        message: &impl Serialize,
    ) -> Result<A, String> {
        self.tell(message)?;
        self.answer.clear();
        let exchange = self
            .send()
            .and_then(|()| self.read_line(|status| !status.success()));
        exchange.map_err(|cause| self.silence(&cause))?;
        let answer = self.answer_as()?;
        if !self.socket.buffer().is_empty() {
            self.answer.extend_from_slice(self.socket.buffer());
            return Err(self.describe_failure("it gave more than one answer"));
        }
        Ok(answer)
    }

    /// Reads some of the fields of the last answer.
    pub(super) fn answer_as<A: DeserializeOwned>(&mut self) -> Result<A, String> {
        let answer = serde_json::from_slice(&self.answer);
        answer.map_err(|error| self.describe_failure(&format!("that is no answer: {error}")))
    }

    /// Ends its input and waits for it to exit. What it wrote to standard error goes on to ours.
    pub(super) fn finish(&mut self) -> Result<(), String> {
        self.answer.clear();
        let closed = (self.send()).and_then(|()| self.socket.get_ref().shutdown(Shutdown::Write));
        closed.map_err(|cause| self.silence(&cause))?;
        self.question = b"the end of its input".into();
        match self.read_line(|_| true) {
            Err(cause)
                if cause.kind() == io::ErrorKind::UnexpectedEof && self.answer.is_empty() =>
            {
                if !self
                    .exit_within(self.timeout)
                    .is_some_and(|status| status.success())
                {
                    return Err(self.silence(&cause));
                }
            }
            Err(cause) if self.answer.is_empty() => return Err(self.silence(&cause)),
            _ => {
                return Err(self.describe_failure("it gave more answers than there were questions"));
            }
        }
        // A process that it has left may go on writing, and shares our position in the file.
        // If standard error is closed, there is nowhere to report that.
        let _ = self.errors.stream_position().and_then(|length| {
            self.errors.rewind()?;
            io::copy(&mut (&self.errors).take(length), &mut io::stderr().lock())
        });
        Ok(())
    }

    fn send(&mut self) -> io::Result<()> {
        let sent = self.socket.get_mut().write_all(&self.unsent);
        self.unsent.clear();
        sent
    }

    /// `is_last_word` says whether an exit with that status counts as the end of its output.
    fn read_line(&mut self, is_last_word: fn(ExitStatus) -> bool) -> io::Result<()> {
        let (began, mut has_ended) = (Instant::now(), false);
        loop {
            let bytes = match self.socket.fill_buf() {
                Ok([]) => return Err(io::ErrorKind::UnexpectedEof.into()),
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
                Err(cause) if is_timeout(&cause) && has_ended => {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
                // One more read takes whatever it wrote just before it exited.
                Err(cause) if is_timeout(&cause) => {
                    has_ended = self.child.try_wait()?.is_some_and(is_last_word);
                    &[]
                }
                read => read?,
            };
            let end = memchr::memchr(b'\n', bytes);
            let length = end.map_or(bytes.len(), |end| end + 1);
            self.answer.extend_from_slice(&bytes[..length]);
            self.socket.consume(length);
            if end.is_some() {
                return Ok(());
            } else if self.answer.len() > LONGEST_ANSWER {
                return Err(io::ErrorKind::FileTooLarge.into());
            } else if began.elapsed() > self.timeout + POLL * u32::from(has_ended) {
                return Err(io::ErrorKind::TimedOut.into());
            }
        }
    }

    fn exit_within(&mut self, patience: Duration) -> Option<ExitStatus> {
        let began = Instant::now();
        loop {
            match self.child.try_wait() {
                Ok(None) if began.elapsed() < patience => {
                    std::thread::sleep(Duration::from_millis(1));
                }
                status => return status.ok().flatten(),
            }
        }
    }

    /// Why it could not be written to or read from.
    fn silence(&mut self, cause: &io::Error) -> String {
        let problem = match cause.kind() {
            _ if is_timeout(cause) && self.exit_within(Duration::ZERO).is_none() => format!(
                "it kept hiersim waiting for {:?}; flush each answer, or raise --policy-timeout",
                self.timeout
            ),
            io::ErrorKind::FileTooLarge => format!("its line is over {} MiB", LONGEST_ANSWER >> 20),
            _ => match self.exit_within(Duration::from_secs(1)) {
                Some(status) => {
                    // If it was a write that failed, its last words have yet to be read.
                    if self.answer.is_empty() {
                        let _ = self.read_line(|_| true);
                    }
                    format!("it ended ({status})")
                }
                None => "it closed its input or output, and did not exit".to_owned(),
            },
        };
        self.describe_failure(&problem)
    }

    /// The problem, with the last exchange and the end of the process's standard error.
    pub(super) fn describe_failure(&mut self, problem: &str) -> String {
        // It shares our position in the file, and must not write while we read.
        self.kill();
        let mut errors = Vec::new();
        // The message is still of use without its standard error.
        let _ = (self.errors.seek(SeekFrom::End(0)))
            .and_then(|end| (self.errors).seek(SeekFrom::Start(end.saturating_sub(SHOWN as u64))))
            .and_then(|_| (&self.errors).take(SHOWN as u64).read_to_end(&mut errors));
        let mut text = problem.to_owned();
        for (label, bytes) in [
            ("hiersim sent:", &self.question),
            ("it said:", &self.answer),
            ("its stderr:", &errors),
        ] {
            let shown = String::from_utf8_lossy(&bytes[..bytes.len().min(SHOWN)]);
            for (number, line) in shown.lines().enumerate() {
                let label = if number == 0 { label } else { "" };
                text += &format!("\n  {label:13} {}", line.replace(char::is_control, " "));
            }
        }
        text
    }

    fn kill(&mut self) {
        // This fails only if it has already exited.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn is_timeout(cause: &io::Error) -> bool {
    matches!(
        cause.kind(),
        io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut
    )
}

impl Drop for PolicyProcess {
    fn drop(&mut self) {
        self.kill();
    }
}
