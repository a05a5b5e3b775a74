//! Answers commands' requests, each on a thread of its own. What needs the guests goes to the main loop.

use std::fs::File;
use std::io::{self, Read};
use std::net::{SocketAddr, TcpStream};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, PidfdFlags, Signal};

use crate::network;
use crate::protocol::{self, Answer, Request};

const DIALLING: Duration = Duration::from_secs(10);

/// The main loop settles before it answers any of these.
pub(super) enum Call {
    Hold(Sender<io::Result<()>>),
    /// The connection is closed unless the supervisor is about to end.
    LetGo(UnixStream),
    Settle(Sender<io::Result<()>>),
    Origin(SocketAddr, Vec<String>, Sender<io::Result<File>>),
    Shell {
        server: String,
        words: Vec<String>,
        is_terminal: bool,
        answer: Sender<io::Result<Command>>,
    },
}

pub(super) fn serve(listener: UnixListener, calls: Sender<Call>) {
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let calls = calls.clone();
            thread::spawn(move || attend(stream, &calls));
        }
    });
}

fn attend(mut stream: UnixStream, calls: &Sender<Call>) -> io::Result<()> {
    let (request, files) = protocol::receive(&stream)?;
    let mut connection = None;
    let outcome = match request {
        Request::Hold => {
            call(calls, Call::Hold)?;
            if protocol::send(&stream, &Answer::Ok(0), &[]).is_ok() {
                stream.read_to_end(&mut Vec::new()).ok();
            }
            return calls.send(Call::LetGo(stream)).map_err(io::Error::other);
        }
        Request::Settle => call(calls, Call::Settle).map(|()| 0),
        Request::Dial { address, servers } => {
            call(calls, |answer| Call::Origin(address, servers, answer)).and_then(|origin| {
                let dial = || TcpStream::connect_timeout(&address, DIALLING);
                connection = Some(network::within(&origin, dial)?);
                Ok(0)
            })
        }
        Request::Shell { server, command: words, is_terminal } => {
            call(calls, |answer| Call::Shell { server, words, is_terminal, answer })
                .and_then(|command| run_shell(command, files, &stream))
        }
    };
    let files = Vec::from_iter(connection.as_ref().map(AsFd::as_fd));
    protocol::send(&stream, &outcome.map_err(|error| error.to_string()), &files)
}

fn call<T>(
    calls: &Sender<Call>,
    make: impl FnOnce(Sender<io::Result<T>>) -> Call,
) -> io::Result<T> {
    let (answer, answered) = mpsc::channel();
    calls.send(make(answer)).ok();
    // Rather than say that the supervisor is ending, wait for that: the asker then starts another.
    answered.recv().unwrap_or_else(|_| {
        loop {
            thread::park()
        }
    })
}

/// The command is hung up on if the asker goes away.
fn run_shell(mut command: Command, files: Vec<OwnedFd>, asker: &UnixStream) -> io::Result<i32> {
    let [input, output, errors] = <[OwnedFd; 3]>::try_from(files)
        .map_err(|_| io::Error::from(io::ErrorKind::InvalidInput))?;
    let terminal = rustix::termios::isatty(&input).then(|| input.try_clone()).transpose()?;
    let mut child = command.stdin(input).stdout(output).stderr(errors).spawn()?;
    drop(command);
    let process = rustix::process::pidfd_open(Pid::from_child(&child), PidfdFlags::empty())?;
    let mut asker = asker.try_clone()?;
    asker.set_read_timeout(Some(Duration::from_millis(200)))?;
    thread::spawn(move || {
        let size = || terminal.as_ref().and_then(|it| rustix::termios::tcgetwinsize(it).ok());
        let mut known = size();
        while asker.read(&mut [0]).is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock) {
            // The kernel tells only the terminal's own session of a new size.
            if std::mem::replace(&mut known, size()) != known {
                rustix::process::pidfd_send_signal(&process, Signal::WINCH).ok();
            }
        }
        rustix::process::pidfd_send_signal(process, Signal::HUP).ok();
    });
    let status = child.wait()?;
    Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1))
}
