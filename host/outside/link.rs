//! The connection from an agent program to its branch. The program starts `forkflush attach TICKET` as an MCP server,
//! and that command relays bytes to the run's port on loopback. The ticket, a private file, has the port and a secret.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use serde::{Deserialize, Serialize};
use tokio::io::AsyncReadExt;
use tokio::sync::oneshot;

use crate::common::{Context, Result};
use crate::mcp::{self, Server};

#[derive(Serialize, Deserialize)]
struct Ticket {
    address: SocketAddr,
    secret: [u8; 16],
}

/// The run's end of the connection. It serves whoever has the ticket, until the link is dropped.
pub(super) struct Link {
    was_used: Arc<AtomicBool>,
    _stop: oneshot::Sender<()>,
}

impl Link {
    /// Listens on a new port, on a thread of its own, and writes the ticket to `ticket_path`.
    pub fn open(server: Server, ticket_path: &Path) -> Result<Self> {
        let runtime = mcp::runtime()?;
        let secret = uuid::Uuid::new_v4().into_bytes();
        let listen = || -> io::Result<_> {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            std::fs::write(ticket_path, serde_json::to_vec(&Ticket { address: listener.local_addr()?, secret })?)?;
            listener.set_nonblocking(true)?;
            let _inside = runtime.enter();
            tokio::net::TcpListener::from_std(listener)
        };
        let listener = listen().or_failed(|| "cannot listen on loopback for the agent's tool calls")?;
        let (stop, stopped) = oneshot::channel();
        let was_used = Arc::<AtomicBool>::default();
        let link = Self { was_used: was_used.clone(), _stop: stop };
        let accept = async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(serve_connection(stream, secret, server.clone(), was_used.clone()));
            }
        };
        std::thread::spawn(move || {
            runtime.block_on(async {
                tokio::select! { () = accept => {}, _ = stopped => {} }
            })
        });
        Ok(link)
    }

    /// Whether anyone has connected with the right secret.
    pub fn was_used(&self) -> bool {
        self.was_used.load(SeqCst)
    }
}

/// Speaks MCP on a connection, if its first bytes are the secret.
async fn serve_connection(
    mut stream: tokio::net::TcpStream,
    secret: [u8; 16],
    server: Server,
    was_used: Arc<AtomicBool>,
) {
    let mut given = [0; 16];
    // Hashes compare in constant time.
    if stream.read_exact(&mut given).await.is_ok() && blake3::hash(&given) == blake3::hash(&secret) {
        was_used.store(true, SeqCst);
        let _ = stream.set_nodelay(true);
        let (input, output) = stream.into_split();
        let _ = server.serve_client(input, output).await;
    }
}

/// Does the work of `forkflush attach`: copies `input` to the run that the ticket names, and its answers to `output`.
pub(crate) fn relay(ticket_path: &Path, input: impl Read + Send + 'static, output: impl Write) -> Result<()> {
    let connect = || -> io::Result<_> {
        let Ticket { address, secret } = serde_json::from_slice(&std::fs::read(ticket_path)?)?;
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, address.port()))?;
        stream.set_nodelay(true)?;
        stream.write_all(&secret)?;
        Ok((stream.try_clone()?, stream))
    };
    let (sending, receiving) = connect().or_failed(|| "cannot reach the run")?;
    let has_hung_up = Arc::<AtomicBool>::default();
    let has_hung_up_in_thread = has_hung_up.clone();
    std::thread::spawn(move || {
        has_hung_up_in_thread.store(copy_unbuffered(input, &sending).is_ok(), SeqCst);
        sending.shutdown(std::net::Shutdown::Write)
    });
    let _ = copy_unbuffered(receiving, output);
    // If the run was killed, its program must end too, or it would go on paying for calls to tools that are gone.
    #[cfg(unix)]
    if let Some(program) = rustix::process::getppid()
        && !program.is_init()
        && !has_hung_up.load(SeqCst)
        && is_abandoned(ticket_path)
    {
        let _ = rustix::process::kill_process(program, rustix::process::Signal::TERM);
    }
    Ok(())
}

/// Whether the run has died, so that its ticket is still there and nothing listens.
///
/// A run that ends a slice in good order removes the ticket, and a run that only dropped this connection still listens.
#[cfg(unix)]
fn is_abandoned(ticket_path: &Path) -> bool {
    std::thread::sleep(std::time::Duration::from_millis(100));
    let ticket = std::fs::read(ticket_path).ok().and_then(|bytes| serde_json::from_slice::<Ticket>(&bytes).ok());
    ticket.is_some_and(|ticket| TcpStream::connect((Ipv4Addr::LOCALHOST, ticket.address.port())).is_err())
}

fn copy_unbuffered(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    loop {
        match from.read(&mut buffer)? {
            0 => return Ok(()),
            count => to.write_all(&buffer[..count]).and_then(|()| to.flush())?,
        }
    }
}
