//! Measures what a cluster costs and gains, with `temporal` and `minio` on loopback.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use crate::branching::write_project;
use crate::measure::{Figure, Size, children_cpu, own_cpu, race, row, row_without_peer, timed};
use crate::place::output;
use crate::turns::write_task;
use crate::{Place, Result};

const KEYS: [&str; 2] = ["benchmark", "not-a-secret"];

/// A child process that is killed when this value is dropped.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn start(command: &mut Command) -> Result<Process> {
    let started = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    Ok(Process(started.map_err(|error| format!("cannot run {command:?}: {error}"))?))
}

/// Starts a server on a free port, and waits until it listens. `command` is given the port.
fn serve(command: impl FnOnce(u16) -> Command) -> Result<(Process, u16)> {
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    let mut process = start(&mut command(port))?;
    while TcpStream::connect(("127.0.0.1", port)).is_err() && process.0.try_wait()?.is_none() {
        thread::sleep(Duration::from_millis(100));
    }
    Ok((process, port))
}

/// Starts a proxy for `port` that counts the bytes in both directions, and returns the proxy's port.
fn start_counting_proxy(port: u16, bytes: Arc<AtomicU64>) -> Result<u16> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let own_port = listener.local_addr()?.port();
    let pass_on = move |mut from: TcpStream, mut to: TcpStream| {
        let (bytes, mut buffer) = (bytes.clone(), vec![0; 1 << 16]);
        thread::spawn(move || {
            while let Ok(count @ 1..) = from.read(&mut buffer) {
                bytes.fetch_add(count as u64, Relaxed);
                to.set_nodelay(true).and_then(|()| to.write_all(&buffer[..count]))?;
            }
            to.shutdown(Shutdown::Both)
        });
    };
    thread::spawn(move || -> io::Result<()> {
        loop {
            let (client, server) = (listener.accept()?.0, TcpStream::connect(("127.0.0.1", port))?);
            pass_on(client.try_clone()?, server.try_clone()?);
            pass_on(server, client);
        }
    });
    Ok(own_port)
}

struct Cluster<'a> {
    place: &'a Place,
    /// The ports of Temporal and of S3.
    ports: [u16; 2],
}

impl Cluster<'_> {
    /// A `forkflush` command that uses the cluster. Each namespace has workers of its own.
    fn command(&self, namespace: &str, line: &str) -> Command {
        let flags =
            format!("--cluster 127.0.0.1:{} --cluster-namespace {namespace} --objects s3://bucket", self.ports[0]);
        let mut command = self.place.forkflush(&format!("{line} {flags}"));
        command.env_remove("TEMPORAL_API_KEY").env_remove("AWS_SESSION_TOKEN").env_remove("AWS_ENDPOINT_URL_S3");
        command.env("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{}", self.ports[1]));
        command.env("AWS_ACCESS_KEY_ID", KEYS[0]).env("AWS_SECRET_ACCESS_KEY", KEYS[1]);
        command
    }

    fn worker(&self, namespace: &str, name: &str) -> Result<Process> {
        start(&mut self.command(namespace, &format!("worker --jobs 1 --store worker-{name}")))
    }

    fn run(&self, namespace: &str, line: &str) -> Result<()> {
        output(&mut self.command(namespace, line)).map(drop)
    }
}

fn write_cases(place: &Place, solution: &str, count: usize) -> Result<()> {
    let _ = std::fs::remove_dir_all(place.path("task"));
    write_task(place, solution)?;
    (0..count).try_for_each(|case| place.write(&format!("task/cases/scored/{case}.in"), case.to_string()))
}

pub fn all(place: &Place) -> Result<()> {
    let flags = "--headless --ip 127.0.0.1 --namespace one --namespace two --namespace counted";
    let (temporal, temporal_port) =
        serve(|port| place.command("temporal", &format!("server start-dev {flags} --port {port}")))?;
    std::fs::create_dir_all(place.path("s3/bucket"))?;
    let (_s3, s3_port) = serve(|port| {
        let mut minio = place.command("minio", &format!("server s3 --address 127.0.0.1:{port}"));
        minio.envs([
            ("MINIO_ROOT_USER", KEYS[0]),
            ("MINIO_ROOT_PASSWORD", KEYS[1]),
            ("MINIO_UPDATE", "off"),
            ("MINIO_BROWSER", "off"),
        ]);
        minio
    })?;
    let cluster = Cluster { place, ports: [temporal_port, s3_port] };
    let _workers = [cluster.worker("one", "a")?, cluster.worker("two", "b")?, cluster.worker("two", "c")?];
    overhead(&cluster, &temporal)?;
    scaling(&cluster)?;
    edit(&cluster)
}

/// Measures what it costs to send a case to a worker.
///
/// Sleeping takes virtual time and no real time, so the cases are sent away although they cost next to nothing.
fn overhead(cluster: &Cluster<'_>, temporal: &Process) -> Result<()> {
    const TURNS: [u32; 2] = [2, 12];
    const CASES: u32 = 70;
    let place = cluster.place;
    for (kind, seconds) in [("that is sent alone", 2.0), ("of 20 ms, in a batch", 0.02)] {
        write_cases(
            place,
            &format!("import time\ntime.sleep({seconds})\nNUMBER = 1  # tune: 1..1000000000\nprint(NUMBER % 100003)"),
            CASES as usize,
        )?;
        // The difference between a long run and a short one leaves out the start and the first upload.
        let each = |label: &str, run: &dyn Fn(&str) -> Result<()>| -> Result<[Duration; 3]> {
            let cost = |turns: u32, store: &str| -> Result<[Duration; 3]> {
                let before = [children_cpu()?, own_cpu(temporal.0.id())?];
                let time = timed(|| {
                    run(&format!(
                        "run task --jobs 1 --policy single --budget {turns}turns --store {label}{seconds}{store}"
                    ))
                })?;
                Ok([time, children_cpu()? - before[0], own_cpu(temporal.0.id())? - before[1]])
            };
            let [_, short, long] = [cost(1, "warming")?, cost(TURNS[0], "short")?, cost(TURNS[1], "long")?];
            Ok([0, 1, 2].map(|at| long[at].saturating_sub(short[at]) / (CASES * (TURNS[1] - TURNS[0]))))
        };
        let remote = each("remote", &|line| cluster.run("one", line))?;
        let local = each("local", &|line| output(&mut place.forkflush(line)).map(drop))?;
        row(&format!("an empty case {kind}, on one worker"), "no cluster", [remote[0], local[0]], None);
        row("the coordinator's CPU time for it, with its scorer", "no cluster", [remote[1], local[1]], None);
        row_without_peer("Temporal's CPU time for it", &remote[2].shown());
    }
    Ok(())
}

fn scaling(cluster: &Cluster<'_>) -> Result<()> {
    write_cases(cluster.place, "print(sum(i * i % 7 for i in range(5_000_000)))", 16)?;
    // Each call gets a new store, since a store remembers scores.
    let scoring = |workers| move |call| cluster.run(workers, &format!("score task --jobs 1 --store {workers}-{call}"));
    let times = race([(1, &mut scoring("two")), (1, &mut scoring("one"))])?;
    row("`forkflush score` on 16 cases, with two one-core workers", "one worker", times, 1.6);
    Ok(())
}

fn edit(cluster: &Cluster<'_>) -> Result<()> {
    let (place, bytes) = (cluster.place, Arc::new(AtomicU64::new(0)));
    let cluster = Cluster {
        place,
        ports: [
            start_counting_proxy(cluster.ports[0], bytes.clone())?,
            start_counting_proxy(cluster.ports[1], bytes.clone())?,
        ],
    };
    let _worker = cluster.worker("counted", "d")?;
    write_cases(place, "", 1)?;
    write_project(place)?;
    place.write("project/solve.py", "import time\ntime.sleep(1)\nprint(1)")?;
    let moved = || -> Result<Size> {
        bytes.store(0, Relaxed);
        cluster.run("counted", "score task project --store edits").map(|()| Size(bytes.load(Relaxed)))
    };
    let whole = moved()?;
    place.write(
        "project/dir50/file50.txt",
        std::fs::read_to_string(place.path("project/dir50/file50.txt"))? + "edited",
    )?;
    let edit = moved()?;
    row("all traffic of scoring a one-file edit of 10,000 files", "the allowance", [edit, Size(64 << 10)], 1.0);
    row("the same", "the first time", [edit, whole], None);
    Ok(())
}
