//! The optional parts of a request. Each helps where it is understood, and is given up if a server refuses it.

use super::endpoint::Endpoint;
use super::family::Family;
use super::provider::Wire;
use super::server_error::ServerError;
use super::{Effort, ExpectedReply, ModelSpec, Prompt};

/// No refusal takes the cap on output below this.
const LOWEST_OUTPUT_CAP: u64 = 512;
/// The words by which an error names the cap on output.
const OUTPUT_CAP_WORDS: [&str; 6] =
    ["max_tokens", "max_completion_tokens", "max_output_tokens", "maxoutputtokens", "output tokens", "completion"];
/// The words by which an error names the effort.
const EFFORT_WORDS: [&str; 3] = ["effort", "think", "reasoning"];

/// What the requests to one server hold, as far as the server's refusals have shown what it accepts.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Features {
    pub wire: Wire,
    pub streams: bool,
    pub asks_for_stream_usage: bool,
    pub sends_schema: bool,
    pub sends_seed: bool,
    pub marks_cache: bool,
    pub requires_tool_call: bool,
    /// Whether the cap on output is sent as `max_completion_tokens`. Newer OpenAI models insist on that name, and many
    /// other servers ignore it.
    pub uses_new_cap_name: bool,
    pub effort: Option<Effort>,
    refused_efforts: Vec<Effort>,
    /// The features that were given up in turn for errors that named no feature. Only the last is known to have
    /// mattered.
    guesses: Vec<Switch>,
    /// The most output that the server has shown that it allows.
    output_ceiling: u64,
}

/// A feature that is simply on or off.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Switch {
    RequiredToolCall,
    Schema,
    Seed,
    StreamUsage,
    CacheMarks,
    Streaming,
}

impl Switch {
    /// All switches, in the order in which they are given up for an error that names no feature.
    const ALL: [Self; 6] =
        [Self::RequiredToolCall, Self::Schema, Self::Seed, Self::StreamUsage, Self::CacheMarks, Self::Streaming];

    /// Returns the words by which an error names the feature.
    fn names(self) -> &'static [&'static str] {
        match self {
            Self::RequiredToolCall => &["tool_choice", "tool choice", "parallel_tool_calls"],
            Self::Schema => {
                &["schema", "response_format", "response format", ".format", "structured output", "grammar"]
            }
            Self::Seed => &["seed"],
            Self::StreamUsage => &["stream_options", "include_usage"],
            Self::CacheMarks => &["cache_control", "prompt_cache"],
            Self::Streaming => &["to stream", "streaming", "'stream'", "`stream`", "\"stream\"", " stream "],
        }
    }

    fn description(self) -> &'static str {
        match self {
            Self::RequiredToolCall => "requiring a tool call",
            Self::Schema => "a schema for the reply",
            Self::Seed => "a seed",
            Self::StreamUsage => "asking for the usage of a stream",
            Self::CacheMarks => "marks for the prompt cache",
            Self::Streaming => "streaming",
        }
    }
}

impl Features {
    pub fn new(spec: &ModelSpec, endpoint: &Endpoint) -> Self {
        let family = spec.family();
        let is_openai = spec.provider().prefix == "openai";
        // OpenAI's newer models take tools only through Responses. Another server may have only Chat Completions.
        let needs_responses =
            is_openai && spec.base_url.is_none() && matches!(family, Family::Gpt(version) if version >= (5, 4));
        let wire = if needs_responses { Wire::Responses } else { endpoint.wire };
        let is_claude = matches!(family, Family::Claude(_));
        let marks_cache = match wire {
            Wire::Anthropic => true,
            Wire::ChatCompletions => family.needs_cache_marks(),
            Wire::Responses => family.needs_cache_marks() && !is_claude,
            Wire::Gemini | Wire::Ollama => false,
        };
        Self {
            wire,
            streams: true,
            asks_for_stream_usage: true,
            sends_schema: true,
            sends_seed: true,
            marks_cache,
            // Claude refuses a required tool call while it thinks.
            requires_tool_call: !is_claude,
            uses_new_cap_name: is_openai,
            effort: spec.usable_effort(),
            refused_efforts: Vec::new(),
            guesses: Vec::new(),
            output_ceiling: u64::MAX,
        }
    }

    pub fn output_cap(&self, wanted: u64) -> u64 {
        wanted.min(self.output_ceiling)
    }

    /// Changes the feature that an error names, if it names one. Returns the change, in words for the user.
    pub fn adapt_to(&mut self, error: &ServerError, prompt: &Prompt) -> Option<String> {
        if self.wire == Wire::ChatCompletions && error.mentions(&["v1/responses"]) {
            self.wire = Wire::Responses;
            return Some("going on through the Responses interface".into());
        }
        if let Some(change) = self.rename_cap(error) {
            return Some(change);
        }
        for switch in Switch::ALL {
            if self.is_sent(switch, prompt) && error.mentions(switch.names()) {
                return Some(self.give_up(switch));
            }
        }
        if let Some(change) = self.change_effort(error) {
            return Some(change);
        }
        self.lower_cap(error, prompt)
    }

    /// Gives up the next feature that an error with no known cause could be about.
    pub fn give_up_any(&mut self, prompt: &Prompt) -> Option<String> {
        let switch = Switch::ALL.into_iter().find(|switch| self.is_sent(*switch, prompt))?;
        self.guesses.push(switch);
        Some(self.give_up(switch))
    }

    /// After the first reply, turns back on every feature that was given up on a guess, except the last, which led to
    /// the reply.
    pub fn take_back_guesses(&mut self) {
        self.guesses.pop();
        for switch in self.guesses.clone() {
            *self.flag(switch) = true;
        }
    }

    /// Gives up for good a feature that was turned back on, in case that feature is why requests are refused again.
    pub fn repeat_guess(&mut self) -> Option<String> {
        self.guesses.pop().map(|switch| self.give_up(switch))
    }

    /// Whether a request for this prompt has `tool_choice`, and so could be refused for that parameter and not for its
    /// tools.
    pub fn has_tool_choice(&self, prompt: &Prompt) -> bool {
        let is_openai_format = matches!(self.wire, Wire::ChatCompletions | Wire::Responses);
        self.requires_tool_call && is_openai_format && !prompt.tools().is_empty()
    }

    /// Halves the cap on output if the cap, more than the prompt, is why a request does not fit the window.
    pub fn make_room(&mut self, error: &ServerError, prompt: &Prompt) -> Option<String> {
        let cap = self.output_cap(prompt.max_output_tokens);
        let counts_output = error.mentions(&OUTPUT_CAP_WORDS) || error.mentions(&["in the output", "tokens per min"]);
        if counts_output && cap > prompt.estimated_tokens() { self.set_ceiling(cap / 2) } else { None }
    }

    fn give_up(&mut self, switch: Switch) -> String {
        *self.flag(switch) = false;
        format!("going on without {}", switch.description())
    }

    fn flag(&mut self, switch: Switch) -> &mut bool {
        match switch {
            Switch::RequiredToolCall => &mut self.requires_tool_call,
            Switch::Schema => &mut self.sends_schema,
            Switch::Seed => &mut self.sends_seed,
            Switch::StreamUsage => &mut self.asks_for_stream_usage,
            Switch::CacheMarks => &mut self.marks_cache,
            Switch::Streaming => &mut self.streams,
        }
    }

    /// Whether a request for this prompt would hold the feature.
    fn is_sent(&self, switch: Switch, prompt: &Prompt) -> bool {
        match switch {
            Switch::RequiredToolCall => self.has_tool_choice(prompt),
            Switch::Schema => self.sends_schema && matches!(prompt.expected, ExpectedReply::Json(_)),
            Switch::Seed => self.sends_seed && !matches!(self.wire, Wire::Responses | Wire::Anthropic),
            Switch::StreamUsage => self.streams && self.asks_for_stream_usage && self.wire == Wire::ChatCompletions,
            Switch::CacheMarks => self.marks_cache,
            Switch::Streaming => self.streams,
        }
    }

    fn rename_cap(&mut self, error: &ServerError) -> Option<String> {
        let wants_new_name = error.mentions(&["max_completion_tokens"]) && !error.mentions(&["too large"]);
        if self.wire != Wire::ChatCompletions || self.uses_new_cap_name || !wants_new_name {
            return None;
        }
        self.uses_new_cap_name = true;
        Some("going on with `max_completion_tokens`".into())
    }

    /// If an error is about the effort, moves to the nearest level that has not been refused, or sends no effort at
    /// all.
    fn change_effort(&mut self, error: &ServerError) -> Option<String> {
        let refused = self.effort?;
        if !error.mentions(&EFFORT_WORDS) {
            return None;
        }
        self.refused_efforts.push(refused);
        let is_named = |effort: &Effort| error.terms().any(|term| term == effort.name());
        let mut untried =
            Vec::from_iter(Effort::ALL.into_iter().filter(|effort| !self.refused_efforts.contains(effort)));
        let lists_levels = untried.iter().any(is_named);
        if lists_levels {
            untried.retain(is_named);
        }
        // An error that names no level refuses the whole parameter.
        let is_about_level = lists_levels || is_named(&refused) || error.mentions(&["disabled"]);
        self.effort = if is_about_level { refused.nearest(untried) } else { None };
        Some(match self.effort {
            Some(nearest) => format!("going on with the effort `{nearest}` in place of `{refused}`"),
            None => "going on without an effort".into(),
        })
    }

    /// If an error is about the cap on output, lowers the cap to the number that the error states.
    fn lower_cap(&mut self, error: &ServerError, prompt: &Prompt) -> Option<String> {
        if !error.mentions(&OUTPUT_CAP_WORDS) {
            return None;
        }
        let cap = self.output_cap(prompt.max_output_tokens);
        let numbers = error.terms().filter_map(|term| term.parse::<u64>().ok());
        let stated = numbers.filter(|number| (LOWEST_OUTPUT_CAP..cap).contains(number)).max()?;
        // Gemini states the first value that it refuses.
        self.set_ceiling(if error.mentions(&["exclusive"]) { stated - 1 } else { stated })
    }

    fn set_ceiling(&mut self, tokens: u64) -> Option<String> {
        if tokens < LOWEST_OUTPUT_CAP {
            return None;
        }
        self.output_ceiling = tokens;
        Some(format!("going on with replies of at most {tokens} tokens"))
    }
}
