//! A port that booted guests call, which the commands of several stacks may want to answer.

use std::io;
use std::time::Duration;

use axum::serve::Listener;
use calor_guests::Folder;
use tokio::net::{UnixListener, UnixStream};
use tokio::time::{Interval, MissedTickBehavior};

const CHECKS: Duration = Duration::from_millis(500);

/// Whenever nobody answers at its port, it does.
pub(crate) struct GuestPort {
    folder: Folder,
    number: u16,
    socket: Option<UnixListener>,
    checks: Interval,
}

impl GuestPort {
    /// It leaves the port to whoever has it, for as long as that lasts.
    pub(crate) fn stand_by(folder: Folder, number: u16) -> Self {
        let mut checks = tokio::time::interval(CHECKS);
        checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self { folder, number, socket: None, checks }
    }

    /// It has the port at once.
    pub(crate) fn take(folder: Folder, number: u16) -> io::Result<Self> {
        let socket = Some(bind(&folder, number)?);
        Ok(Self { socket, ..Self::stand_by(folder, number) })
    }
}

impl Listener for GuestPort {
    type Io = UnixStream;
    type Addr = ();

    async fn accept(&mut self) -> (UnixStream, ()) {
        loop {
            let called = async { self.socket.as_ref()?.accept().await.ok() };
            tokio::select! {
                Some((guest, _)) = called => return (guest, ()),
                _ = self.checks.tick() => {}
            }
            if !self.folder.is_answered(self.number) {
                self.socket = bind(&self.folder, self.number).ok();
            }
        }
    }

    fn local_addr(&self) -> io::Result<()> {
        Ok(())
    }
}

fn bind(folder: &Folder, number: u16) -> io::Result<UnixListener> {
    let socket = folder.listen(number)?;
    socket.set_nonblocking(true)?;
    UnixListener::from_std(socket)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn one_that_stands_by_answers_only_once_the_other_has_left() {
        let path = tempfile::tempdir().unwrap();
        let folder = Folder::new(path.path());
        let first = GuestPort::take(folder.clone(), 80).unwrap();
        let mut second = GuestPort::stand_by(folder.clone(), 80);
        assert!(tokio::time::timeout(CHECKS * 3, second.accept()).await.is_err());
        assert!(second.socket.is_none());
        drop(first);
        assert!(!folder.is_answered(80));
        tokio::time::timeout(CHECKS * 3, second.accept()).await.ok();
        assert!(folder.is_answered(80));
    }
}
