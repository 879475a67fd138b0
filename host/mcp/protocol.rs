//! Speaks MCP, and hands each tool call to ordinary threads.

use std::collections::BTreeMap;
use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::oneshot;

use crate::agent::longest_command;
use crate::common::{Cancel, Context, Result, text};
use crate::sandbox::Limits;

const READ_ONLY: [&str; 4] = ["read", "fork", "diff", "task"];

pub(crate) struct Call {
    pub tool: String,
    pub arguments: Map<String, Value>,
    /// Switched when the client no longer wants the answer.
    pub cancel: Cancel,
    reply: oneshot::Sender<Answer>,
}

pub(crate) struct Answer {
    pub text: String,
    pub is_error: bool,
    /// The same for a program to read.
    pub data: Option<Value>,
}

#[derive(Clone)]
pub(crate) struct Server {
    tools: Arc<[Tool]>,
    instructions: Option<String>,
    deliver: Arc<dyn Fn(Call) + Send + Sync>,
    cancel: Cancel,
}

/// An entry of `tools.json`.
#[derive(Deserialize)]
struct Description {
    description: String,
    #[serde(default)]
    required: Map<String, Value>,
    #[serde(default)]
    optional: Map<String, Value>,
}

pub(crate) fn runtime() -> Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build().or_failed(|| "cannot start the MCP server")
}

impl Call {
    pub fn answer(self, answer: Answer) {
        // The client may have gone.
        let _ = self.reply.send(answer);
    }
}

impl Server {
    /// The tools of these names, each with `shared` as further optional arguments.
    pub fn tools(names: &[&str], shared: &Map<String, Value>, limits: Limits) -> Arc<[Tool]> {
        let [time, longest] = [limits.time, longest_command(limits)].map(|time| time.to_string());
        let catalogue = include_str!("tools.json").replace("{time}", &time).replace("{longest_time}", &longest);
        let catalogue: BTreeMap<String, Description> = serde_json::from_str(&catalogue).expect("tools.json is valid");
        let tool = |name: &&str| {
            let Description { description, required, optional } = &catalogue[*name];
            let properties = Map::from_iter([required, optional, shared].into_iter().flat_map(Map::clone));
            let schema = [
                ("type", json!("object")),
                ("properties", properties.into()),
                ("required", required.keys().cloned().collect()),
                ("additionalProperties", json!(false)),
            ];
            let hints = ToolAnnotations::new().read_only(READ_ONLY.contains(name)).destructive(false).open_world(false);
            Tool::new(name.to_string(), description.clone(), Map::from_iter(schema.map(|(key, it)| (key.into(), it))))
                .with_annotations(hints)
        };
        names.iter().map(tool).collect()
    }

    /// `deliver` must not block.
    pub fn new(
        tools: Arc<[Tool]>,
        instructions: Option<String>,
        cancel: Cancel,
        deliver: impl Fn(Call) + Send + Sync + 'static,
    ) -> Self {
        Self { tools, instructions, deliver: Arc::new(deliver), cancel }
    }

    /// Serves one client until it hangs up.
    pub async fn converse(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<()> {
        match self.serve((input, output)).await {
            Ok(running) => running.waiting().await.map(drop).or_failed(|| "the MCP server failed"),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(text::one_line(&error.to_string(), 300)).or_failed(|| "the client does not speak MCP"),
        }
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let mut config = ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("forkflush", env!("CARGO_PKG_VERSION")));
        config.instructions.clone_from(&self.instructions);
        config
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.to_vec()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let ((reply, answered), cancel) = (oneshot::channel(), self.cancel.child());
        let arguments = request.arguments.unwrap_or_default();
        (self.deliver)(Call { tool: request.name.into(), arguments, cancel: cancel.clone(), reply });
        let Some(Ok(Answer { text, is_error, data })) = context.ct.run_until_cancelled(answered).await else {
            cancel.cancel();
            return Err(ErrorData::internal_error("the call was stopped", None));
        };
        let content = vec![ContentBlock::text(text)];
        let mut result = if is_error { CallToolResult::error(content) } else { CallToolResult::success(content) };
        result.structured_content = data;
        Ok(result.into())
    }
}
