//! Runs shell commands, here or over SSH, behind one interface.

mod host_keys;
mod login;
mod ssh;

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use russh::ChannelMsg;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::Instant;

pub(crate) use self::host_keys::HostKeys;
pub(crate) use self::login::Login;

/// How long output may go on after the exit. A daemon that was started keeps the pipes open.
const LINGER: Duration = Duration::from_secs(1);
/// A silence this long ends a burst of output.
const PAUSE: Duration = Duration::from_millis(200);
/// The most output of a command that is kept.
const MOST_OUTPUT: usize = 64 << 20;

/// Why an attempt failed.
#[derive(Clone, Debug)]
pub(crate) enum AttemptError {
    /// Another attempt may work, after this long if that is said.
    Passing(String, Option<Duration>),
    Final(calor_core::Failure),
}

#[derive(Clone)]
pub(crate) enum Shell {
    Local,
    Remote(Arc<ssh::Connection>),
}

/// A command that is running. Dropping it ends its input, and does not kill it.
pub(crate) struct Process {
    pipes: Pipes,
    /// Its status, and how long to wait for the rest of its output.
    exit: Option<(i64, Instant)>,
}

enum Pipes {
    Local(Box<Local>),
    Remote(Channel),
}

/// The pipes are kept apart from the child, which would close its input when it is waited for.
struct Local {
    child: Child,
    stdin: Option<ChildStdin>,
    stdout: Option<ChildStdout>,
    stderr: Option<ChildStderr>,
}

/// Closes the channel when it is dropped, which russh does not.
struct Channel(Option<russh::Channel<russh::client::Msg>>);

pub(crate) enum Output {
    Standard(Vec<u8>),
    Error(Vec<u8>),
    /// Nothing has come for a moment. Only [`Shell::run`] tells of that.
    Pause,
    Exit(i64),
}

#[derive(Default)]
pub(crate) struct Finished {
    pub status: i64,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// The text as one word of a shell command.
pub(crate) fn quote(text: &str) -> String {
    // A NUL is all that could be refused.
    shlex::Quoter::new().allow_nul(true).quote(text).unwrap_or_default().into_owned()
}

impl AttemptError {
    pub(crate) fn passing(message: impl ToString) -> Self {
        Self::Passing(message.to_string(), None)
    }

    pub(crate) fn lasting(message: impl Into<String>) -> Self {
        Self::Final(calor_core::Failure::new(message))
    }

    pub(crate) fn message(&self) -> &str {
        match self {
            Self::Passing(message, _) => message,
            Self::Final(failure) => &failure.message,
        }
    }
}

impl Shell {
    pub(crate) async fn connect(
        login: &Login,
        host_keys: &HostKeys,
        dialer: Option<&crate::Dialer>,
    ) -> Result<Self, AttemptError> {
        Ok(Self::Remote(Arc::new(ssh::connect(login, host_keys, dialer).await?)))
    }

    /// Starts `sh -c command` as the leader of a process group.
    pub(crate) async fn start(&self, command: &str) -> Result<Process, AttemptError> {
        let pipes = match self {
            Self::Local => {
                let mut sh = Command::new("sh");
                sh.args(["-c", command]).process_group(0);
                let child =
                    sh.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
                let mut child = child.map_err(|error| {
                    AttemptError::lasting(format!("`sh` did not start: {error}"))
                })?;
                let (stdin, stdout, stderr) =
                    (child.stdin.take(), child.stdout.take(), child.stderr.take());
                Pipes::Local(Box::new(Local { child, stdin, stdout, stderr }))
            }
            Self::Remote(connection) => {
                let channel =
                    connection.channel_open_session().await.map_err(AttemptError::passing)?;
                channel
                    .exec(true, format!("exec sh -c {}", quote(command)))
                    .await
                    .map_err(AttemptError::passing)?;
                Pipes::Remote(Channel(Some(channel)))
            }
        };
        Ok(Process { pipes, exit: None })
    }

    /// Runs a command to its end. `observe` sees its output as it comes.
    pub(crate) async fn run(
        &self,
        command: &str,
        input: &[u8],
        mut observe: impl FnMut(&Output),
    ) -> Result<Finished, AttemptError> {
        let mut process = self.start(command).await?;
        process.end_input(input).await;
        let mut finished = Finished::default();
        loop {
            let mut next = std::pin::pin!(process.next());
            let output = match tokio::time::timeout(PAUSE, &mut next).await {
                Ok(output) => output?,
                Err(_) => {
                    observe(&Output::Pause);
                    next.await?
                }
            };
            observe(&output);
            let (kept, bytes) = match output {
                Output::Exit(status) => return Ok(Finished { status, ..finished }),
                Output::Pause => continue,
                Output::Standard(bytes) => (&mut finished.stdout, bytes),
                Output::Error(bytes) => (&mut finished.stderr, bytes),
            };
            kept.extend(bytes);
            if kept.len() > MOST_OUTPUT {
                kept.drain(..MOST_OUTPUT / 2);
            }
        }
    }

    /// Runs one of calor's own commands, which must succeed, and gives its output.
    pub(crate) async fn call(&self, command: &str, input: &[u8]) -> Result<Vec<u8>, AttemptError> {
        let Finished { status, stdout, stderr } = self.run(command, input, |_| {}).await?;
        if status == 0 {
            Ok(stdout)
        } else {
            Err(AttemptError::passing(String::from_utf8_lossy(&stderr).trim()))
        }
    }
}

impl Process {
    /// A command that does not read its input has failed or has no use for it; its status tells.
    pub(crate) async fn end_input(&mut self, input: &[u8]) {
        match &mut self.pipes {
            Pipes::Local(local) => {
                if let Some(mut stdin) = local.stdin.take() {
                    stdin.write_all(input).await.ok();
                }
            }
            Pipes::Remote(Channel(Some(channel))) => {
                channel.data(input).await.ok();
                channel.eof().await.ok();
            }
            Pipes::Remote(_) => {}
        }
    }

    pub(crate) async fn next(&mut self) -> Result<Output, AttemptError> {
        loop {
            let read = self.pipes.read(self.exit.is_some());
            let output = match self.exit {
                Some((_, deadline)) if Instant::now() >= deadline => None,
                Some((_, deadline)) => tokio::time::timeout_at(deadline, read).await.ok().flatten(),
                None => read.await,
            };
            match (output, self.exit) {
                (Some(Output::Exit(status)), _) => {
                    self.exit = Some((status, Instant::now() + LINGER))
                }
                (Some(output), _) => return Ok(output),
                (None, Some((status, _))) => return Ok(Output::Exit(status)),
                (None, None) => return Err(AttemptError::passing("the connection was lost")),
            }
        }
    }
}

impl Pipes {
    /// Nothing once there is no more to come.
    async fn read(&mut self, has_exited: bool) -> Option<Output> {
        const KILLED: i64 = 128;
        match self {
            Self::Local(local) => tokio::select! {
                Some(bytes) = read_some(&mut local.stdout) => Some(Output::Standard(bytes)),
                Some(bytes) = read_some(&mut local.stderr) => Some(Output::Error(bytes)),
                status = local.child.wait(), if !has_exited => {
                    Some(Output::Exit(status.ok().and_then(|it| it.code()).map_or(KILLED, i64::from)))
                }
                else => None,
            },
            Self::Remote(Channel(channel)) => loop {
                return Some(match channel.as_mut()?.wait().await? {
                    ChannelMsg::Data { data } => Output::Standard(data.to_vec()),
                    ChannelMsg::ExtendedData { data, .. } => Output::Error(data.to_vec()),
                    ChannelMsg::ExitStatus { exit_status } => Output::Exit(exit_status.into()),
                    ChannelMsg::ExitSignal { .. } => Output::Exit(KILLED),
                    ChannelMsg::Close | ChannelMsg::Failure => return None,
                    _ => continue,
                });
            },
        }
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        if let (Some(channel), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(async move { channel.close().await });
        }
    }
}

async fn read_some(pipe: &mut Option<impl AsyncReadExt + Unpin>) -> Option<Vec<u8>> {
    let mut bytes = Vec::with_capacity(32 << 10);
    pipe.as_mut()?.read_buf(&mut bytes).await.ok().filter(|count| *count > 0).map(|_| bytes)
}
