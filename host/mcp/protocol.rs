//! Speaks MCP, and hands each tool call to ordinary threads.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Map, Value};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::oneshot;

use crate::common::{Cancel, Context, Result, text};
use crate::model::ToolSpec;

/// A client's call to a tool, which is waiting for [`Call::answer`].
pub(crate) struct Call {
    pub tool: String,
    pub arguments: Map<String, Value>,
    /// Cancelled when the client no longer wants the answer.
    pub cancel: Cancel,
    reply: oneshot::Sender<Answer>,
}

/// The result of a call, as the client gets it.
pub(crate) struct Answer {
    pub text: String,
    pub is_error: bool,
    /// The same result as JSON, for a program to read.
    pub data: Option<Value>,
}

/// An MCP server that lists a set of tools, and leaves each call for its owner to answer.
#[derive(Clone)]
pub(crate) struct Server {
    tools: Arc<[Tool]>,
    instructions: Option<String>,
    deliver: Arc<dyn Fn(Call) + Send + Sync>,
    cancel: Cancel,
}

/// An async runtime on which to run [`Server::serve_client`].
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
    /// `deliver` gets each call. It runs on the async runtime, so it must not block.
    pub fn new(
        tools: &[ToolSpec],
        instructions: Option<String>,
        cancel: Cancel,
        deliver: impl Fn(Call) + Send + Sync + 'static,
    ) -> Self {
        Self { tools: tools.iter().map(listing).collect(), instructions, deliver: Arc::new(deliver), cancel }
    }

    /// Serves one client until it hangs up.
    pub async fn serve_client(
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

fn listing(tool: &ToolSpec) -> Tool {
    let hints = ToolAnnotations::new().read_only(tool.is_read_only).destructive(false).open_world(false);
    let schema = tool.parameters.as_object().cloned().unwrap_or_default();
    Tool::new(tool.name, tool.description.clone(), schema).with_annotations(hints)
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
        let (reply, answered) = oneshot::channel();
        let cancel = self.cancel.child();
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
