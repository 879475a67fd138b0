//! The way from an agent program to its branch. The program starts `forkflush attach TICKET` as an MCP server, and that
//! passes bytes to a port on loopback. The ticket, a private file, has the port and a secret.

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

/// Serves whoever has the ticket, until it is dropped.
pub(super) struct Link {
    was_used: Arc<AtomicBool>,
    _stop: oneshot::Sender<()>,
}

impl Link {
    pub fn open(server: Server, ticket_path: &Path) -> Result<Self> {
        let (runtime, secret) = (mcp::runtime()?, uuid::Uuid::new_v4().into_bytes());
        let listen = || -> io::Result<_> {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            std::fs::write(ticket_path, serde_json::to_vec(&Ticket { address: listener.local_addr()?, secret })?)?;
            listener.set_nonblocking(true)?;
            let _inside = runtime.enter();
            tokio::net::TcpListener::from_std(listener)
        };
        let listener = listen().or_failed(|| "cannot listen on loopback for the agent's tool calls")?;
        let ((stop, stopped), was_used) = (oneshot::channel(), Arc::<AtomicBool>::default());
        let link = Self { was_used: was_used.clone(), _stop: stop };
        let accept = async move {
            while let Ok((mut stream, _)) = listener.accept().await {
                let (server, was_used) = (server.clone(), was_used.clone());
                tokio::spawn(async move {
                    let mut given = [0; 16];
                    // Hashes compare in constant time.
                    if stream.read_exact(&mut given).await.is_ok() && blake3::hash(&given) == blake3::hash(&secret) {
                        was_used.store(true, SeqCst);
                        let _ = stream.set_nodelay(true);
                        let (input, output) = stream.into_split();
                        let _ = server.converse(input, output).await;
                    }
                });
            }
        };
        std::thread::spawn(move || {
            runtime.block_on(async {
                tokio::select! { () = accept => {}, _ = stopped => {} }
            })
        });
        Ok(link)
    }

    pub fn was_used(&self) -> bool {
        self.was_used.load(SeqCst)
    }
}

/// The whole work of `forkflush attach`.
pub(crate) fn relay(ticket_path: &Path, input: impl Read + Send + 'static, output: impl Write) -> Result<()> {
    let connect = || -> io::Result<_> {
        let Ticket { address, secret } = serde_json::from_slice(&std::fs::read(ticket_path)?)?;
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, address.port()))?;
        stream.set_nodelay(true).and_then(|()| stream.write_all(&secret))?;
        Ok((stream.try_clone()?, stream))
    };
    let (sending, receiving) = connect().or_failed(|| "cannot reach the run")?;
    let has_hung_up = Arc::<AtomicBool>::default();
    let noted = has_hung_up.clone();
    std::thread::spawn(move || {
        noted.store(pass_on(input, &sending).is_ok(), SeqCst);
        sending.shutdown(std::net::Shutdown::Write)
    });
    let _ = pass_on(receiving, output);
    // The run was killed. The program would go on paying for calls to tools that are gone.
    #[cfg(unix)]
    if let Some(program) = rustix::process::getppid().filter(|parent| !parent.is_init() && !has_hung_up.load(SeqCst))
        && is_abandoned(ticket_path)
    {
        let _ = rustix::process::kill_process(program, rustix::process::Signal::TERM);
    }
    Ok(())
}

/// A run that ends a slice in good order removes the ticket, and one that only dropped this connection still listens.
#[cfg(unix)]
fn is_abandoned(ticket_path: &Path) -> bool {
    std::thread::sleep(std::time::Duration::from_millis(100));
    let ticket = std::fs::read(ticket_path).ok().and_then(|bytes| serde_json::from_slice::<Ticket>(&bytes).ok());
    ticket.is_some_and(|ticket| TcpStream::connect((Ipv4Addr::LOCALHOST, ticket.address.port())).is_err())
}

fn pass_on(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    loop {
        match from.read(&mut buffer)? {
            0 => return Ok(()),
            count => to.write_all(&buffer[..count]).and_then(|()| to.flush())?,
        }
    }
}
