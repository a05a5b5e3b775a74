//! A command's side of the supervisor, which it starts when there is none.

use std::ffi::OsString;
use std::io::{self, Read};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

use crate::folder::{self, CONTROL, ENDPOINTS, Folder, LOG};
use crate::protocol::{self, Answer, Request};
use crate::system::{self, Ids, UserNamespace, cgroup, program};

/// A supervisor may be ending just as it is asked.
const TRIES: usize = 3;
const STARTING: Duration = Duration::from_secs(60);

/// Clones share one hold on the supervisor. Every method blocks.
#[derive(Clone, Debug)]
pub struct Host(Arc<Shared>);

/// What a command in a guest reads and writes.
#[derive(Debug)]
pub enum Streams {
    /// This process's terminal. The guest gets another, which is copied to and from it.
    Terminal,
    /// The guest's ends of pipes for input, output and errors.
    Pipes([OwnedFd; 3]),
}

#[derive(Debug)]
struct Shared {
    folder: Folder,
    supervisor: Vec<OsString>,
    hold: Mutex<Hold>,
}

#[derive(Debug)]
enum Hold {
    None,
    Held(Arc<UnixStream>),
    Left,
}

impl Host {
    /// `supervisor` is a command that calls [`supervise`](crate::supervise). It starts in `folder`.
    pub fn new(folder: Folder, supervisor: Vec<OsString>) -> Self {
        Self(Arc::new(Shared { folder, supervisor, hold: Mutex::new(Hold::None) }))
    }

    /// Returns once networks and volumes are as the world says, and guests are on their way.
    pub fn settle(&self) -> io::Result<()> {
        let mut answer = self.exchange(&Request::Settle, &[]);
        for _ in 1..TRIES {
            answer = answer.or_else(|_| self.exchange(&Request::Settle, &[]));
        }
        answer?.0.map(drop).map_err(io::Error::other)
    }

    /// Connects to a floating IP from the outside, or to a fixed address from its own network.
    /// If several servers hold that, one must be among `servers`.
    pub fn dial(&self, address: SocketAddr, servers: &[String]) -> io::Result<TcpStream> {
        let (answer, mut files) =
            self.exchange(&Request::Dial { address, servers: servers.to_vec() }, &[])?;
        answer.map_err(io::Error::other)?;
        files.pop().map(TcpStream::from).ok_or_else(|| io::ErrorKind::InvalidData.into())
    }

    /// Runs a command as root in a guest, or else a shell, and gives its exit status.
    pub fn shell(&self, server: &str, command: &[String], streams: Streams) -> io::Result<i32> {
        let (server, command) = (server.to_owned(), command.to_vec());
        let is_terminal = matches!(streams, Streams::Terminal);
        let files = match streams {
            Streams::Pipes(pipes) => {
                // The guest's root is another user, who may open these again as `/dev/stdout`.
                pipes.iter().try_for_each(|pipe| rustix::fs::fchmod(pipe, 0o666.into()))?;
                pipes
            }
            Streams::Terminal => {
                let copy = || io::stdin().as_fd().try_clone_to_owned();
                [copy()?, copy()?, copy()?]
            }
        };
        let request = Request::Shell { server, command, is_terminal };
        let stream = self.send(&request, &files.each_ref().map(AsFd::as_fd))?;
        drop(files);
        answer(&stream)?.0.map_err(io::Error::other)
    }

    /// Lets go of the supervisor. If no guest runs and no one else holds it, waits for its end.
    pub fn leave(&self) {
        if let Hold::Held(stream) = std::mem::replace(&mut *self.0.hold.lock(), Hold::Left) {
            stream.shutdown(Shutdown::Write).ok();
            wait_for_close(&stream);
        }
    }

    fn exchange(
        &self,
        request: &Request,
        files: &[BorrowedFd],
    ) -> io::Result<(Answer, Vec<OwnedFd>)> {
        answer(&self.send(request, files)?)
    }

    fn send(&self, request: &Request, files: &[BorrowedFd]) -> io::Result<UnixStream> {
        self.hold()?;
        let stream = self.connect()?;
        protocol::send(&stream, request, files)?;
        Ok(stream)
    }

    /// From now on a supervisor that dies is started again, since this command may wait for a guest.
    fn hold(&self) -> io::Result<()> {
        let mut hold = self.0.hold.lock();
        match &*hold {
            Hold::Held(stream) if is_open(stream) => return Ok(()),
            Hold::Left => return Err(io::Error::other("the guests were let go of")),
            Hold::Held(_) | Hold::None => {}
        }
        let ask = || {
            let stream = self.connect()?;
            protocol::send(&stream, &Request::Hold, &[])?;
            answer(&stream).map(|_| Arc::new(stream))
        };
        let stream = ask().or_else(|_| self.start(ask))?;
        *hold = Hold::Held(stream.clone());
        let host = self.clone();
        thread::spawn(move || {
            wait_for_close(&stream);
            // If this fails, the next request says why.
            host.hold().ok();
        });
        Ok(())
    }

    fn connect(&self) -> io::Result<UnixStream> {
        folder::connect(self.0.folder.path(), CONTROL)
    }

    /// Starts supervisors until `ask` is answered. One that finds another at work ends at once.
    fn start<T>(&self, ask: impl Fn() -> io::Result<T>) -> io::Result<T> {
        self.0.folder.make(ENDPOINTS)?;
        let path = self.0.folder.path().join(LOG);
        let log = fs_err::File::create(&path)?.into_file();
        let namespace = UserNamespace::new(&Ids::of_user()?.for_supervisor())?;
        let spawn = || {
            let mut command = program::command("setsid");
            command.args(cgroup::delegation()).args(namespace.entry());
            command.args(["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]);
            // The shell is the namespace's first process, and collects orphans as it waits.
            command.args(["sh", "-c", r#""$@"; exit"#, "sh"]).args(&self.0.supervisor);
            command.current_dir(self.0.folder.path()).stdin(Stdio::null()).stdout(Stdio::null());
            command.stderr(log.try_clone()?).spawn()
        };
        let mut child = spawn()?;
        let answered = system::wait_for("the guests' supervisor", STARTING, || {
            if let Ok(answered) = ask() {
                return Ok(Some(answered));
            }
            match child.try_wait()? {
                Some(status) if status.success() => child = spawn()?,
                Some(_) => {
                    let said = fs_err::read_to_string(&path)?;
                    let message = format!("the guests' supervisor did not start: {}", said.trim());
                    return Err(io::Error::other(message));
                }
                None => {}
            }
            Ok(None)
        });
        thread::spawn(move || child.wait());
        answered
    }
}

fn answer(stream: &UnixStream) -> io::Result<(Answer, Vec<OwnedFd>)> {
    protocol::receive(stream).map_err(|_| io::Error::other("the guests' supervisor has ended"))
}

fn wait_for_close(mut stream: &UnixStream) {
    stream.read_to_end(&mut Vec::new()).ok();
}

/// Nothing more is ever sent on a hold, so anything but a wait is its end.
fn is_open(stream: &UnixStream) -> bool {
    let read = rustix::net::recv(stream, &mut [0], rustix::net::RecvFlags::DONTWAIT);
    read == Err(rustix::io::Errno::AGAIN)
}
