//! The flags for a cluster. A build without that feature has them too, so that it can say what is missing.

use std::path::PathBuf;

use clap::Args;

use crate::common::units::Fuel;

const HEADING: &str = "Cluster options";

#[derive(Args)]
pub(in crate::cli) struct ClusterArgs {
    /// A Temporal server, whose workers run the executions; TEMPORAL_API_KEY gives its key, if it has one
    #[arg(long, value_name = "HOST:PORT", requires = "objects", help_heading = HEADING)]
    pub cluster: Option<String>,
    /// Where files pass between the machines: s3://BUCKET/PREFIX or a shared folder
    #[arg(long, value_name = "URL|DIR", requires = "cluster", help_heading = HEADING)]
    pub objects: Option<String>,
    /// Temporal's namespace
    #[arg(long, value_name = "NAME", env = "TEMPORAL_NAMESPACE", default_value = "default", help_heading = HEADING)]
    pub cluster_namespace: String,
    /// Connect with TLS; an API key, --cluster-ca, --cluster-cert or --cluster-key implies this
    #[arg(long, requires = "cluster", help_heading = HEADING)]
    pub cluster_tls: bool,
    /// The authority that signed the server's certificate [default: the system's]
    #[arg(long, value_name = "FILE.pem", requires = "cluster", help_heading = HEADING)]
    pub cluster_ca: Option<PathBuf>,
    /// This machine's certificate, for mutual TLS
    #[arg(long, value_name = "FILE.pem", requires_all = ["cluster", "cluster_key"], help_heading = HEADING)]
    pub cluster_cert: Option<PathBuf>,
    /// The private key of --cluster-cert
    #[arg(long, value_name = "FILE.pem", requires = "cluster_cert", help_heading = HEADING)]
    pub cluster_key: Option<PathBuf>,
}

#[derive(Args)]
pub(in crate::cli) struct CoordinatorArgs {
    #[command(flatten)]
    pub connection: ClusterArgs,
    /// How long to wait for the server or a worker before stopping [default: 30s, or 10min once a worker was seen]
    #[arg(long, value_name = "TIME", requires = "cluster", help_heading = HEADING)]
    pub cluster_wait: Option<Fuel>,
}

#[derive(Args)]
#[command(mut_arg("cluster", |cluster| cluster.required(true)))]
pub(in crate::cli) struct WorkerArgs {
    /// The worker's name in `show` and the dashboard [default: the machine's name]
    #[arg(long)]
    pub name: Option<String>,
    #[command(flatten)]
    pub connection: ClusterArgs,
}
