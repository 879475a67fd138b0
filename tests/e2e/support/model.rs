//! A scripted stand-in for a model, served on loopback.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

pub const TOKENS_PER_CALL: u64 = 1100;
const FRESH: &str = "You are starting afresh";

#[derive(Clone)]
pub struct Call {
    /// How many came before it.
    pub number: usize,
    pub body: Value,
    pub path: String,
    /// By their names in lower case.
    pub headers: HashMap<String, String>,
}

impl Call {
    pub fn system(&self) -> &str {
        self.messages()[0]
    }

    pub fn turn(&self) -> &str {
        self.messages().last().unwrap()
    }

    pub fn messages(&self) -> Vec<&str> {
        let contents = self.body["messages"].as_array().unwrap().iter().map(|message| &message["content"]);
        contents.map(|content| content.as_str().or(content[0]["text"].as_str()).unwrap()).collect()
    }

    pub fn asks_for_summary(&self) -> bool {
        self.turn().contains("go on from a summary")
    }

    pub fn observation(&self) -> &str {
        self.turn().split_once("# Last observation\n\n").unwrap().1
    }

    pub fn state(&self) -> Value {
        serde_json::from_str(self.turn().split_once("# State record\n\n").unwrap().1.lines().next().unwrap()).unwrap()
    }

    pub fn is_fresh(&self) -> bool {
        self.observation().starts_with(FRESH)
    }

    pub fn output_cap(&self) -> u64 {
        self.body["max_tokens"].as_u64().or(self.body["max_completion_tokens"].as_u64()).unwrap()
    }

    pub fn offers_tools(&self) -> bool {
        self.body["tools"].is_array()
    }

    pub fn seed(&self) -> u64 {
        self.body["seed"].as_u64().unwrap()
    }
}

pub struct Answer {
    pub status: u16,
    pub body: Value,
}

pub fn text(content: &str) -> Answer {
    let choice = json!({"message": {"role": "assistant", "content": content}, "finish_reason": "stop"});
    let usage = json!({"prompt_tokens": TOKENS_PER_CALL - 100, "completion_tokens": 100});
    Answer { status: 200, body: json!({"choices": [choice], "usage": usage}) }
}

pub fn reply(patch: Value, action: Value) -> Answer {
    text(&json!({"reasoning": "private thoughts", "state_patch": patch, "action": action}).to_string())
}

pub fn act(action: Value) -> Answer {
    reply(json!({}), action)
}

/// A reply that is of use, by the breaker's measure, and changes no score.
pub fn busywork() -> Answer {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    act(json!([write("/scratch/busywork", COUNT.fetch_add(1, Ordering::Relaxed))]))
}

/// Native tool calls, each a name and its arguments.
pub fn tool_calls(calls: &[(&str, Value)]) -> Answer {
    let call =
        |(name, arguments): &(&str, Value)| json!({"function": {"name": name, "arguments": arguments.to_string()}});
    let mut answer = text("");
    answer.body["choices"][0] = json!({"message": {"content": null, "tool_calls": Value::from_iter(calls.iter().map(call))}, "finish_reason": "tool_calls"});
    answer
}

pub fn refusal() -> Answer {
    let mut answer = text("");
    answer.body["choices"][0]["message"]["refusal"] = "I cannot help with that.".into();
    answer
}

/// A reply that has used all the output that the call allowed.
pub fn cut_off(call: &Call) -> Answer {
    let mut answer = text("Let me think");
    answer.body["choices"][0]["finish_reason"] = "length".into();
    answer.body["usage"]["completion_tokens"] = call.output_cap().into();
    answer
}

pub fn error(status: u16, message: &str) -> Answer {
    Answer { status, body: json!({"error": {"message": message}}) }
}

pub fn shell(command: &str) -> Value {
    json!({"tool": "shell", "command": command})
}

pub fn python(code: &str) -> Value {
    json!({"tool": "python", "code": code})
}

pub fn write(path: &str, content: impl ToString) -> Value {
    json!({"tool": "write", "path": path, "content": content.to_string()})
}

pub fn submit() -> Value {
    json!({"tool": "submit"})
}

pub struct ModelServer {
    server: Arc<Server>,
    calls: Arc<Mutex<Vec<Option<Call>>>>,
}

impl ModelServer {
    pub fn start(script: impl Fn(&Call) -> Answer + Send + Sync + 'static) -> Self {
        Self::new(script, true)
    }

    pub fn new(script: impl Fn(&Call) -> Answer + Send + Sync + 'static, keeps_calls: bool) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let calls = Arc::<Mutex<Vec<_>>>::default();
        let (listener, seen, script) = (server.clone(), calls.clone(), Arc::new(script));
        thread::spawn(move || {
            for mut request in listener.incoming_requests() {
                let header = |it: &Header| (it.field.to_string().to_lowercase(), it.value.to_string());
                let (path, headers) = (request.url().to_owned(), request.headers().iter().map(header).collect());
                let Ok(body) = serde_json::from_reader(request.as_reader()) else { continue };
                let mut seen = seen.lock().unwrap();
                let call = Call { number: seen.len(), body, path, headers };
                seen.push(keeps_calls.then(|| call.clone()));
                let script = script.clone();
                thread::spawn(move || {
                    let Answer { status, body } = script(&call);
                    let mut response = Response::from_string(body.to_string()).with_status_code(status);
                    for (name, value) in [("retry-after-ms", "1"), ("content-type", "application/json")] {
                        response.add_header(Header::from_bytes(name, value).unwrap());
                    }
                    // The program may have been stopped meanwhile.
                    let _ = request.respond(response);
                });
            }
        });
        Self { server, calls }
    }

    /// Gives these answers in order, and then busywork.
    pub fn playing(answers: Vec<Answer>) -> Self {
        let answers = Mutex::new(answers.into_iter());
        Self::start(move |_| answers.lock().unwrap().next().unwrap_or_else(busywork))
    }

    pub fn flags(&self) -> String {
        format!("--model scripted --base-url {}/v1", self.address())
    }

    pub fn address(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls.lock().unwrap().iter().flatten().cloned().collect()
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

impl super::Folder {
    /// Runs `task/` in one branch. Returns the run, and the call that followed each answer.
    pub fn converse(&self, answers: Vec<Answer>) -> (Value, Vec<Call>) {
        let turns = answers.len() + 1;
        let server = ModelServer::playing(answers);
        let ran = self.cli(&format!("run task --policy single --budget {turns}turns --json {}", server.flags()));
        (ran.json(), server.calls().split_off(1))
    }
}
