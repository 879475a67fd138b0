//! Calls one model, which is either behind a server or an object of the caller's, such as a Python object.

use std::sync::Arc;
use std::time::Instant;

use super::object_client::ObjectClient;
use super::server_client::ServerClient;
use super::{CallError, ModelSpec, Prompt, Reply, VariableLookup};
use crate::common::{Cancel, Object, Result, Slots};

pub(crate) struct Client(Kind);

enum Kind {
    Server(Box<ServerClient>),
    Object(ObjectClient),
}

impl Client {
    /// Returns a client for the model's server. `requests` caps how many calls are in flight.
    pub fn new(spec: &ModelSpec, variables: &VariableLookup, requests: Arc<Slots>, cancel: Cancel) -> Result<Self> {
        Ok(Self(Kind::Server(Box::new(ServerClient::new(spec, variables, requests, cancel)?))))
    }

    pub fn of_object(object: Object, requests: Arc<Slots>, cancel: Cancel) -> Self {
        Self(Kind::Object(ObjectClient::new(object, requests, cancel)))
    }

    /// Returns the cap on output that a request will have. It is lower than `wanted` if the server has refused so high
    /// a cap.
    pub fn output_cap(&self, wanted: u64) -> u64 {
        match &self.0 {
            Kind::Server(server) => server.output_cap(wanted),
            Kind::Object(_) => wanted,
        }
    }

    /// Whether a call that began after `moment` has recently got a reply.
    pub fn has_worked_since(&self, moment: Instant) -> bool {
        match &self.0 {
            Kind::Server(server) => server.has_worked_since(moment),
            // An object's failure stops the run, however its other calls fare.
            Kind::Object(_) => false,
        }
    }

    /// Whether any call has got a reply.
    pub fn has_answered(&self) -> bool {
        match &self.0 {
            Kind::Server(server) => server.has_answered(),
            Kind::Object(object) => object.has_answered(),
        }
    }

    /// Makes one request, and never repeats it.
    pub fn call(&self, prompt: &Prompt, seed: u64) -> Result<Reply, CallError> {
        match &self.0 {
            Kind::Server(server) => server.call(prompt, seed),
            Kind::Object(object) => object.call(prompt, seed),
        }
    }

    /// Guesses at the cause of an unexplained refusal, by giving up one more of the request's features.
    pub fn simplify(&self, prompt: &Prompt, failure: CallError) -> CallError {
        match &self.0 {
            Kind::Server(server) => server.simplify(prompt, failure),
            Kind::Object(_) => failure,
        }
    }
}
