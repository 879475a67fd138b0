//! `worker`, and the cluster that `--cluster` names.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::args::{ClusterArgs, CoordinatorArgs, WorkerArgs};
use super::session::Session;
use super::terminal;
use crate::cluster::{self, Bucket, Cluster, ClusterOptions, Server, Tls};
use crate::common::{Error, Result, settings, text};
use crate::executor::{Execute, Executor};
use crate::store::Store;

/// Returns the options that the flags and the environment give, or `None` without `--cluster`.
fn options(args: &ClusterArgs) -> Result<Option<ClusterOptions>> {
    let (Some(address), Some(objects)) = (&args.cluster, &args.objects) else { return Ok(None) };
    let read = |path: &Option<PathBuf>| path.as_deref().map(read_pem).transpose();
    let authority = read(&args.cluster_ca)?;
    let certificate = read(&args.cluster_cert)?;
    let key = read(&args.cluster_key)?;
    let api_key = env::var("TEMPORAL_API_KEY").ok().map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
    let uses_tls = args.cluster_tls || api_key.is_some() || authority.is_some() || certificate.is_some();
    let tls = uses_tls.then(|| Tls { authority, certificate_and_key: certificate.zip(key) });
    let variables = env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let variables =
        BTreeMap::from_iter(variables.filter(|(name, value)| name.starts_with("AWS_") && !value.is_empty()));
    Ok(Some(ClusterOptions {
        server: Server::new(address, &args.cluster_namespace, tls, api_key)?,
        bucket: Bucket::open(objects, &variables)?,
        warn: Arc::new(terminal::warn),
    }))
}

fn read_pem(path: &std::path::Path) -> Result<Vec<u8>> {
    let pem = text::decode("", &settings::read(path)?).ok().filter(|pem| pem.contains("-----BEGIN "));
    pem.map(String::into_bytes).ok_or_else(|| Error::invalid(format!("{} is not in the PEM format", path.display())))
}

pub(super) fn open(args: &CoordinatorArgs, store: &Store, executor: &Executor) -> Result<Option<Arc<Cluster>>> {
    let patience = args.cluster_wait.map(|time| Duration::from_secs_f64(time.seconds()));
    let open = |options| Cluster::new(options, store, executor.versions(), patience).map(Arc::new);
    options(&args.connection)?.map(open).transpose()
}

pub(super) fn worker(session: &Session, args: &WorkerArgs) -> Result<()> {
    let options = options(&args.connection)?.ok_or_else(|| Error::invalid("a worker needs --cluster and --objects"))?;
    let name = args.name.clone().unwrap_or_else(|| gethostname::gethostname().to_string_lossy().into());
    let store = session.store()?;
    let executor = session.executor(&store)?;
    session.catch_interrupts()?;
    let jobs = text::counted(executor.jobs(), "job");
    let queue = cluster::queue_name(&executor.versions());
    terminal::note(&format!("worker {name}: {jobs} at a time, from the queue {queue}"));
    cluster::work(options, &store, executor, text::one_line(&name, 80), &session.cancel)
}
