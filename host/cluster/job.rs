//! The messages between a coordinator and a worker. Both have the same version, so the format need not stay stable.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::bucket::{Bucket, Folder, TransferError};
use crate::common::{Context, Result, encoded};
use crate::executor::{Data, Execute, Execution, Mount, Request, Versions};
use crate::sandbox::{IsolatedReport, Outcome};
use crate::store::{Entry, Link, ObjectId, TreeId};

/// Temporal keeps each payload in its database, and refuses one of 2 MB.
const MAX_INLINE_BYTES: usize = 64 << 10;

/// A batch of work that a coordinator sends to one worker.
#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    /// The job's id, which is also the id of its Temporal activity. It keeps two messages from having the same name in
    /// the bucket.
    pub id: String,
    pub versions: Versions,
    #[serde(rename = "works")]
    pub items: Vec<WorkItem>,
    /// An earlier try met a missing or corrupt object.
    #[serde(rename = "after_flaw")]
    pub after_bad_object: bool,
}

/// One execution, or two executions that talk to each other.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum WorkItem {
    Execute(Box<Request>),
    Converse(Box<[Request; 2]>),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Reply {
    pub job: String,
    pub worker: String,
    pub results: JobResult,
}

/// What became of a job on its worker.
#[derive(Serialize, Deserialize)]
pub(super) enum JobResult {
    /// The job ran, with a result for each of its items.
    #[serde(rename = "Ok")]
    Ran(Vec<ItemResult>),
    /// Nothing can be used, because something in the bucket was missing or corrupt.
    #[serde(rename = "Err")]
    BadObject(String),
}

/// An item's output, or the message of the machine's fault that the item met.
pub(super) type ItemResult = Result<WorkOutput, String>;

/// What a `WorkItem` produced: one side for an execution, and two for a dialogue.
#[derive(Serialize, Deserialize)]
pub(super) struct WorkOutput {
    pub sides: Vec<Side>,
    pub first_to_end: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Side(#[serde(with = "ExecutionFields")] pub Execution);

/// The encoding of an `Execution`. It is defined here because `Execution` is public, and must not promise an encoding.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Execution")]
struct ExecutionFields {
    exit_code: i32,
    outcome: Outcome,
    notice: Option<String>,
    #[serde(rename = "was_told")]
    notice_was_shown: bool,
    #[serde(default)]
    is_seedless: bool,
    #[serde(with = "encoded")]
    stdout: Vec<u8>,
    #[serde(with = "encoded")]
    stderr: Vec<u8>,
    fuel: u64,
    snapshot: TreeId,
    mounts: Vec<TreeId>,
    times: Option<TreeId>,
    #[serde(default)]
    isolated: IsolatedReport,
    interpreter: Option<TreeId>,
}

impl WorkItem {
    pub fn requests(&self) -> &[Request] {
        match self {
            Self::Execute(request) => std::slice::from_ref(request),
            Self::Converse(requests) => &requests[..],
        }
    }

    /// Returns a copy in which each request is changed.
    pub fn map_requests(&self, change: impl Fn(&Request) -> Request) -> Self {
        match self {
            Self::Execute(request) => Self::Execute(change(request).into()),
            Self::Converse(requests) => Self::Converse(requests.each_ref().map(change).into()),
        }
    }

    pub fn run(&self, executor: &dyn Execute) -> Result<WorkOutput> {
        Ok(match self {
            Self::Execute(request) => WorkOutput { sides: vec![Side(executor.execute(request)?)], first_to_end: None },
            Self::Converse(requests) => {
                let dialogue = executor.converse(requests.each_ref())?;
                WorkOutput { sides: dialogue.sides.map(Side).into(), first_to_end: dialogue.first_to_end }
            }
        })
    }
}

impl WorkOutput {
    pub fn fuel(&self) -> u64 {
        self.sides.iter().map(|side| side.0.fuel + side.0.isolated.fuel).sum()
    }
}

impl Job {
    /// Returns the stored objects that a worker needs to run this job.
    pub fn inputs(&self) -> Vec<Link> {
        let mut links = Vec::new();
        for request in self.items.iter().flat_map(WorkItem::requests) {
            if let Some(isolated) = &request.isolated {
                links.extend(inputs_of(isolated));
            }
            links.extend(inputs_of(request));
        }
        links
    }
}

fn inputs_of(request: &Request) -> Vec<Link> {
    let stored = |data: &Data| if let Data::Stored(blob) = data { Some(Entry::file(*blob)) } else { None };
    let mounts = request.mounts.iter().filter_map(|(_, mount)| match mount {
        Mount::File(data) => stored(data),
        Mount::ReadOnly(tree) | Mount::Writable(tree) => Some(Entry::Dir(*tree)),
    });
    let data = request.module.iter().chain([&request.stdin]).filter_map(stored);
    let interpreter = request.python.as_ref().and_then(|call| call.interpreter);
    let trees = request.times.into_iter().chain(interpreter).chain([request.workspace]).map(Entry::Dir);
    mounts.chain(data).chain(trees).filter_map(|entry| entry.link()).collect()
}

/// Returns the stored objects that a job's results refer to, which the coordinator must fetch.
pub(super) fn outputs(results: &[ItemResult]) -> Vec<Link> {
    let executions = results.iter().flatten().flat_map(|done| &done.sides).map(|side| &side.0);
    executions
        .flat_map(|execution| {
            execution.mounts.iter().chain(&execution.times).chain(&execution.interpreter).chain([&execution.snapshot])
        })
        .filter_map(|tree| Entry::Dir(*tree).link())
        .collect()
}

/// A job or a reply as Temporal carries it. A large message is put in the bucket, and only its id is carried.
#[derive(Clone, Serialize, Deserialize)]
pub struct Envelope(Content);

#[derive(Clone, Serialize, Deserialize)]
enum Content {
    Inline(String),
    InBucket(ObjectId),
}

impl Envelope {
    pub(super) async fn seal(message: &impl Serialize, bucket: &Bucket) -> Result<Self> {
        let text = serde_json::to_string(message).or_failed(|| "cannot encode a message")?;
        if text.len() <= MAX_INLINE_BYTES {
            return Ok(Self(Content::Inline(text)));
        }
        bucket.put(Folder::Messages, || Ok(text.into_bytes().into())).await.map(Content::InBucket).map(Self)
    }

    pub(super) async fn open<T: DeserializeOwned>(&self, bucket: &Bucket) -> Result<T, TransferError> {
        let message = match &self.0 {
            Content::Inline(text) => serde_json::from_str(text),
            Content::InBucket(id) => serde_json::from_slice(&bucket.get(Folder::Messages, *id).await?),
        };
        Ok(message.or_failed(|| "cannot read a message of the cluster")?)
    }

    pub(super) async fn discard(&self, bucket: &Bucket) {
        if let Content::InBucket(id) = &self.0 {
            bucket.discard_message(*id).await;
        }
    }
}
