//! Passes what guests send to [`SERVICES`](super::SERVICES) on to the socket of that port.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream, UnixStream};
use tokio::sync::Semaphore;
use tokio::task::AbortHandle;

use super::namespace::{self, Namespace};
use crate::folder::ENDPOINTS;

/// Connections to every port are redirected to this one.
pub(super) const PORT: u16 = 1;
/// On one network. Further ones wait.
const MOST_CONNECTIONS: usize = 256;

pub(super) struct Relay(AbortHandle);

impl Relay {
    pub(super) fn start(node: &Namespace) -> io::Result<Self> {
        let bind = || std::net::TcpListener::bind((Ipv4Addr::UNSPECIFIED, PORT));
        let listener = namespace::within(&node.open()?, bind)?;
        listener.set_nonblocking(true)?;
        Ok(Self(tokio::spawn(accept(TcpListener::from_std(listener)?)).abort_handle()))
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.0.abort();
    }
}

async fn accept(listener: TcpListener) {
    let room = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    while let Ok(permit) = room.clone().acquire_owned().await {
        match listener.accept().await {
            Ok((guest, _)) => drop(tokio::spawn(async move { (pass_on(guest).await, permit) })),
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn pass_on(mut guest: TcpStream) -> io::Result<()> {
    let port = rustix::net::sockopt::ip_original_dst(&guest)?.port();
    guest.set_nodelay(true)?;
    // A guest that is destroyed closes nothing.
    rustix::net::sockopt::set_socket_keepalive(&guest, true)?;
    rustix::net::sockopt::set_tcp_keepidle(&guest, Duration::from_secs(60))?;
    let mut answerer = UnixStream::connect(format!("{ENDPOINTS}/{port}")).await?;
    tokio::io::copy_bidirectional(&mut guest, &mut answerer).await.map(drop)
}
