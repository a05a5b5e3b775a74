//! What a command asks of the supervisor. A connection carries one request and its answer.

use std::io::{self, BufRead, BufReader, IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::net::SocketAddr;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const SPACE: usize = rustix::cmsg_space!(ScmRights(3));

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    /// Keeps the supervisor from ending, until the asker shuts its side. The supervisor then
    /// closes the connection: if it has nothing more to do, by ending.
    Hold,
    /// Answered once the supervisor has acted on the world as it is now.
    Settle,
    /// Answered with a connection. `servers` picks one of several that hold the address.
    Dial { address: SocketAddr, servers: Vec<String> },
    /// Comes with three streams, and is answered with the exit status.
    Shell { server: String, command: Vec<String>, is_terminal: bool },
}

pub(crate) type Answer = Result<i32, String>;

pub(crate) fn send(
    mut stream: &UnixStream,
    message: &impl Serialize,
    files: &[BorrowedFd],
) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(files));
    rustix::net::sendmsg(stream, &[IoSlice::new(b" ")], &mut control, SendFlags::NOSIGNAL)?;
    stream.write_all(format!("{}\n", serde_json::to_string(message)?).as_bytes())
}

pub(crate) fn receive<T: DeserializeOwned>(stream: &UnixStream) -> io::Result<(T, Vec<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    rustix::io::retry_on_intr(|| {
        let flags = RecvFlags::CMSG_CLOEXEC;
        rustix::net::recvmsg(stream, &mut [IoSliceMut::new(&mut [0])], &mut control, flags)
    })?;
    let files = control.drain().flat_map(|message| match message {
        RecvAncillaryMessage::ScmRights(files) => files.collect(),
        _ => Vec::new(),
    });
    let files = files.collect();
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line)?;
    Ok((serde_json::from_str(&line)?, files))
}
