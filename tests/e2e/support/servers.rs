//! Real servers on loopback, and workers, each a process of its own.

use std::fs::File;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use super::{Folder, wait_until};

/// It ends with the test.
pub struct Process(pub Child);

impl Process {
    /// Its output goes to `log` in the folder.
    pub fn start(command: &mut Command, folder: &Folder, log: &str) -> Self {
        let log = File::create(folder.path(log)).unwrap();
        let started = command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log).spawn();
        Self(started.unwrap_or_else(|error| {
            panic!("{:?}: {error}; docs/internals/development.md says how to get it", command.get_program())
        }))
    }

    pub fn kill(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }

    /// In hundredths of a second.
    pub fn cpu_time(&self) -> u64 {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.0.id())).unwrap();
        stat.rsplit(')').next().unwrap().split_whitespace().nth(11).unwrap().parse().unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// Runs in the folder, and waits until it listens. `line` is split at spaces.
pub fn serve(folder: &Folder, line: &str, variables: &[(&str, &str)], port: u16) -> Process {
    let words = Vec::from_iter(line.split(' '));
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).current_dir(folder.path("")).env("HOME", folder.path("")).envs(variables.iter().copied());
    let process = Process::start(&mut command, folder, &format!("{}.log", words[0]));
    wait_until(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
    process
}

const S3_KEYS: [&str; 2] = ["tester", "not-a-secret"];

pub struct Cluster {
    pub port: u16,
    pub temporal: Option<Process>,
    s3: Option<(Process, u16)>,
    pub folder: Folder,
}

impl Cluster {
    /// Its objects are in a shared folder.
    pub fn without_server() -> Self {
        Self { port: free_port(), temporal: None, s3: None, folder: Folder::new() }
    }

    pub fn start() -> Self {
        let mut cluster = Self::without_server();
        cluster.start_temporal("a.db");
        cluster
    }

    pub fn with_s3() -> Self {
        let (mut cluster, port) = (Self::start(), free_port());
        std::fs::create_dir_all(cluster.folder.path("s3/bucket")).unwrap();
        let variables = [
            ("MINIO_ROOT_USER", S3_KEYS[0]),
            ("MINIO_ROOT_PASSWORD", S3_KEYS[1]),
            ("MINIO_UPDATE", "off"),
            ("MINIO_BROWSER", "off"),
        ];
        cluster.s3 = Some((
            serve(&cluster.folder, &format!("minio server s3 --address 127.0.0.1:{port}"), &variables, port),
            port,
        ));
        cluster
    }

    /// With the database that it had before, it remembers its work.
    pub fn start_temporal(&mut self, database: &str) {
        let line = format!(
            "temporal server start-dev --headless --ip 127.0.0.1 --port {} --db-filename {database}",
            self.port
        );
        self.temporal = Some(serve(&self.folder, &line, &[], self.port));
    }

    pub fn command(&self, folder: &Folder, line: &str) -> Command {
        let objects = self
            .s3
            .as_ref()
            .map_or(self.folder.path("shared").display().to_string(), |_| "s3://bucket/a/prefix".into());
        let mut command = folder.command(&format!("{line} --cluster 127.0.0.1:{} --objects {objects}", self.port));
        if let Some((_, port)) = &self.s3 {
            command.env("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{port}"));
            command.env("AWS_ACCESS_KEY_ID", S3_KEYS[0]).env("AWS_SECRET_ACCESS_KEY", S3_KEYS[1]);
        }
        command
    }

    pub fn cli(&self, folder: &Folder, line: &str) -> super::Ran {
        super::Ran::of(&mut self.command(folder, line), b"")
    }

    /// It has one core, and the store `name`.
    pub fn worker(&self, name: &str) -> Process {
        let mut command = self.command(&self.folder, &format!("worker --name {name} --store {name} --jobs 1"));
        Process::start(&mut command, &self.folder, &format!("{name}.log"))
    }
}
