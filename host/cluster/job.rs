//! What a coordinator and a worker say to each other. They have the same version, so it is no lasting format.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::bucket::{Bucket, Fault, Shelf};
use crate::common::{Context, Result, encoded};
use crate::executor::{Data, Execute, Execution, Mount, Request, Versions};
use crate::sandbox::{IsolatedReport, Outcome};
use crate::store::{Entry, Link, ObjectId, TreeId};

/// Temporal keeps each payload in its database, and refuses one of 2 MB.
const MAX_INLINE_BYTES: usize = 64 << 10;

#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    /// Also that of its activity. It keeps two messages from having one name in the bucket.
    pub id: String,
    pub versions: Versions,
    pub works: Vec<Work>,
    /// An earlier try met a missing or corrupt object.
    pub after_flaw: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Work {
    Execute(Box<Request>),
    Converse(Box<[Request; 2]>),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Reply {
    pub job: String,
    pub worker: String,
    /// For each work, its result or the fault of the machine that it met. Or else, the flaw that kept all from running.
    pub results: Result<Vec<Result<Done, String>>, String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Done {
    pub sides: Vec<Side>,
    pub first_to_end: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Side(#[serde(with = "ExecutionFields")] pub Execution);

/// `Execution` is public, and its encoding is no promise.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Execution")]
struct ExecutionFields {
    exit_code: i32,
    outcome: Outcome,
    notice: Option<String>,
    was_told: bool,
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

impl Work {
    pub fn requests(&self) -> &[Request] {
        match self {
            Self::Execute(request) => std::slice::from_ref(request),
            Self::Converse(requests) => &requests[..],
        }
    }

    pub fn with_each(&self, change: impl Fn(&Request) -> Request) -> Self {
        match self {
            Self::Execute(request) => Self::Execute(change(request).into()),
            Self::Converse(requests) => Self::Converse(requests.each_ref().map(change).into()),
        }
    }

    pub fn run(&self, executor: &dyn Execute) -> Result<Done> {
        Ok(match self {
            Self::Execute(request) => Done { sides: vec![Side(executor.execute(request)?)], first_to_end: None },
            Self::Converse(requests) => {
                let dialogue = executor.converse(requests.each_ref())?;
                Done { sides: dialogue.sides.map(Side).into(), first_to_end: dialogue.first_to_end }
            }
        })
    }
}

impl Done {
    pub fn fuel(&self) -> u64 {
        self.sides.iter().map(|side| side.0.fuel + side.0.isolated.fuel).sum()
    }
}

impl Job {
    pub fn inputs(&self) -> Vec<Link> {
        let stored = |data: &Data| if let Data::Stored(blob) = data { Some(Entry::file(*blob)) } else { None };
        let of_request = |request: &Request| {
            let mounts = request.mounts.iter().filter_map(|(_, mount)| match mount {
                Mount::File(data) => stored(data),
                Mount::ReadOnly(tree) | Mount::Writable(tree) => Some(Entry::Dir(*tree)),
            });
            let data = request.module.iter().chain([&request.stdin]).filter_map(stored);
            let interpreter = request.python.as_ref().and_then(|call| call.interpreter);
            let trees = request.times.into_iter().chain(interpreter).chain([request.workspace]).map(Entry::Dir);
            Vec::from_iter(mounts.chain(data).chain(trees).filter_map(|entry| entry.link()))
        };
        let requests = self.works.iter().flat_map(Work::requests);
        requests
            .flat_map(|request| request.isolated.as_deref().into_iter().chain([request]))
            .flat_map(of_request)
            .collect()
    }
}

pub(super) fn outputs(results: &[Result<Done, String>]) -> Vec<Link> {
    let executions = results.iter().flatten().flat_map(|done| &done.sides).map(|side| &side.0);
    executions
        .flat_map(|it| it.mounts.iter().chain(&it.times).chain(&it.interpreter).chain([&it.snapshot]))
        .filter_map(|tree| Entry::Dir(*tree).link())
        .collect()
}

/// An activity's input or result.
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
        bucket.put(Shelf::Messages, || Ok(text.into_bytes().into())).await.map(Content::InBucket).map(Self)
    }

    pub(super) async fn open<T: DeserializeOwned>(&self, bucket: &Bucket) -> Result<T, Fault> {
        let message = match &self.0 {
            Content::Inline(text) => serde_json::from_str(text),
            Content::InBucket(id) => serde_json::from_slice(&bucket.get(Shelf::Messages, *id).await?),
        };
        Ok(message.or_failed(|| "cannot read a message of the cluster")?)
    }

    pub(super) async fn discard(&self, bucket: &Bucket) {
        if let Content::InBucket(id) = &self.0 {
            bucket.discard_message(*id).await;
        }
    }
}
