//! What `state` and `history` cost, in bytes and in dollars. These tests print the figures that are in
//! `docs/internals/measurements.md`.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::Folder;
use crate::support::model::{Call, ModelServer, error, shell, text, write};

const BYTES_PER_TOKEN: f64 = 4.0;
const LEAST_CACHED_TOKENS: f64 = 1024.0;
/// Each model, and whether it caches only what a request marks.
const MODELS: [(&str, bool); 3] =
    [("anthropic/claude-sonnet-5-5", true), ("openai/gpt-6.1-sol", true), ("gemini/gemini-3.1-pro-preview", false)];

/// One request and its reply, in tokens.
struct Sizes {
    input: f64,
    output: f64,
    /// The longest run of whole messages, up to the last mark, that an earlier request had marked.
    marked_before: f64,
    /// Up to the last mark.
    marked: f64,
    /// The start that it shares with the request before.
    shared: f64,
    is_summary: bool,
}

/// Measures requests as a provider's cache would see them. Nothing expires.
#[derive(Default)]
struct Meter {
    marked_prefixes: HashSet<u64>,
    last_prompt: String,
    calls: Vec<Sizes>,
}

fn cacheable(bytes: usize) -> f64 {
    let tokens = bytes as f64 / BYTES_PER_TOKEN;
    if tokens >= LEAST_CACHED_TOKENS { tokens } else { 0.0 }
}

impl Meter {
    fn note(&mut self, call: &Call, reply: &str) {
        let (mut hasher, mut length) = (DefaultHasher::new(), 0);
        let (mut longest_known, mut marked_before, mut marked) = (0, 0, 0);
        for (place, message) in call.messages().into_iter().enumerate() {
            message.hash(&mut hasher);
            length += message.len();
            if self.marked_prefixes.contains(&hasher.finish()) {
                longest_known = length;
            }
            if call.body["messages"][place]["content"][0]["cache_control"].is_object() {
                (marked_before, marked) = (longest_known, length);
                self.marked_prefixes.insert(hasher.finish());
            }
        }
        let prompt = call.messages().concat();
        let blocks = prompt.as_bytes().chunks(64).zip(self.last_prompt.as_bytes().chunks(64));
        let shared = blocks.take_while(|(new, old)| new == old).map(|(new, _)| new.len()).sum();
        self.calls.push(Sizes {
            input: prompt.len() as f64 / BYTES_PER_TOKEN,
            output: reply.len() as f64 / BYTES_PER_TOKEN,
            marked_before: cacheable(marked_before),
            marked: cacheable(marked),
            shared: cacheable(shared),
            is_summary: call.asks_for_summary(),
        });
        self.last_prompt = prompt;
    }
}

impl Sizes {
    fn dollars(&self, rates: &Value, needs_marks: bool) -> f64 {
        let (read, written) =
            if needs_marks { (self.marked_before, self.marked - self.marked_before) } else { (self.shared, 0.0) };
        let parts = [
            ("cache_read", read),
            ("cache_write", written),
            ("input", self.input - read - written),
            ("output", self.output),
        ];
        parts.iter().map(|(kind, tokens)| tokens * rates[kind].as_f64().unwrap() / 1e6).sum()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Workload {
    /// Writes 100 bytes, and keeps a few words in its record.
    Small,
    /// The same turns, with a patch of 400 bytes and a record that grows to 4 KB.
    SmallWithLargeRecord,
    /// Has that record, writes 1.5 KB and reads 2 KB. The middle of an active file of 8 KB changes in every third turn.
    Large,
}

fn lines(number: usize, count: usize) -> String {
    format!("{number:04} {}\n", "x".repeat(44)).repeat(count)
}

impl Workload {
    fn actions(self, number: usize) -> Vec<Value> {
        if self != Self::Large {
            return vec![write("/scratch/note", format!("turn {number:04} {}", "x".repeat(100)))];
        }
        let mut actions = vec![write("/scratch/try", lines(number, 30)), shell("head -c 2000 NOTES.md")];
        if number.is_multiple_of(3) {
            actions.push(json!({"tool": "edit", "path": "NOTES.md", "old": "version ", "new": "version A"}));
        }
        actions
    }

    fn patch(self, number: usize) -> Value {
        if self == Self::Small {
            return json!({"plan": format!("plan {number:04}")});
        }
        json!({"tested_hypotheses": {format!("idea {}", number % 10): lines(number, 7)}})
    }
}

fn measure(workload: Workload, context: &'static str, turns: usize, window: usize) -> Vec<Sizes> {
    let meter = Arc::new(Mutex::new(Meter::default()));
    let servers_meter = meter.clone();
    let script = move |call: &Call| {
        let (actions, patch) = (workload.actions(call.number), workload.patch(call.number));
        let reply = if call.asks_for_summary() {
            "word ".repeat(500)
        } else if context == "state" {
            json!({"state_patch": patch, "action": actions}).to_string()
        } else {
            json!({"action": actions}).to_string()
        };
        servers_meter.lock().unwrap().note(call, &reply);
        text(&reply)
    };
    let server = ModelServer::new(script, false);
    // The name makes the requests carry cache marks.
    let model = format!("--model claude-scripted-5 --base-url {}/v1 --context-window {window}", server.address());
    let folder = Folder::with_number_task();
    if workload == Workload::Large {
        folder.write("task/start/NOTES.md", format!("{0}version A\n{0}", lines(0, 80)));
    }
    folder.json(&format!("run task --policy single --budget {turns}turns --context {context} {model}"));
    std::mem::take(&mut meter.lock().unwrap().calls)
}

/// Those of a short prompt, as a run pins them.
fn bundled_rates(model: &str) -> Value {
    let server = ModelServer::start(|_| error(401, "enough"));
    let line =
        format!("run task --policy single --budget 1turns --json --model {model} --base-url {}", server.address());
    Folder::with_number_task().cli(&line).expect(1).json()["prices"][model][0].take()
}

/// The sum after each turn, from 0 turns on.
fn totals(calls: &[Sizes], amount: impl Fn(&Sizes) -> f64) -> Vec<f64> {
    let mut sums = vec![0.0];
    for call in calls {
        sums.push(sums[sums.len() - 1] + amount(call));
    }
    sums
}

/// Prints the figures at these lengths, and checks that the cache takes much of what `state` saves in bytes.
fn report(state: &[Sizes], history: &[Sizes], lengths: &[usize]) {
    let at_lengths = |sums: &[f64]| Vec::from_iter(lengths.iter().map(|turns| sums[*turns]));
    let megabytes = [state, history].map(|calls| totals(calls, |call| call.input * BYTES_PER_TOKEN / 1e6));
    println!("{lengths:?} turns; first summary at {:?}", history.iter().position(|call| call.is_summary));
    for (name, calls, sums) in [("state", state, &megabytes[0]), ("history", history, &megabytes[1])] {
        let share = |part: fn(&Sizes) -> f64| {
            let (part, whole) = (totals(calls, part), totals(calls, |call| call.input));
            Vec::from_iter(lengths.iter().map(|turns| 100.0 * part[*turns] / whole[*turns]))
        };
        let (by_marks, by_prefix) = (share(|call| call.marked_before), share(|call| call.shared));
        println!("{name}: {:.2?} MB; read {by_marks:.0?}% by marks, {by_prefix:.0?}% by prefix", at_lengths(sums));
    }
    if let Some(summary) = history.iter().find(|call| call.is_summary) {
        println!("that summary read {} of {} tokens by marks", summary.marked_before, summary.input);
    }
    for (model, needs_marks) in MODELS {
        let rates = bundled_rates(model);
        let [of_state, of_history] =
            [state, history].map(|calls| totals(calls, |call| call.dollars(&rates, needs_marks)));
        let last_loss = (0..of_state.len()).rfind(|turns| of_state[*turns] >= of_history[*turns]).unwrap();
        println!("{model} {rates}\n  state ${:.2?}, history ${:.2?}", at_lengths(&of_state), at_lengths(&of_history));
        println!("  state has cost less after every turn beyond {last_loss}, of {}", state.len());
        assert!(of_history[100] / of_state[100] < megabytes[1][100] / megabytes[0][100], "{model}");
    }
}

#[test]
fn state_grows_linearly_and_history_quadratically_until_it_is_summarised() {
    let [state, history] = ["state", "history"].map(|context| measure(Workload::Small, context, 2000, 32_000));
    report(&state, &history, &[25, 100, 200, 2000]);
    report(&measure(Workload::SmallWithLargeRecord, "state", 200, 32_000), &history, &[25, 100, 200]);
    let sums = totals(&state, |call| call.input);
    assert!((sums[200] / sums[100] - 2.0).abs() < 0.01 && (sums[2000] / sums[100] - 20.0).abs() < 0.1);
    assert!(!state.iter().any(|call| call.is_summary));

    let (sums, first) = (totals(&history, |call| call.input), history[0].input);
    let growth = (sums[200] - 200.0 * first) / (sums[100] - 100.0 * first);
    assert!((growth - 4.0).abs() < 0.1, "{growth}");
    assert!(history.iter().position(|call| call.is_summary) > Some(200));
    assert!(history.iter().all(|call| call.input * BYTES_PER_TOKEN <= 3.0 * 24_000.0));
    assert!(totals(&history, |call| call.marked_before)[200] > 0.9 * sums[200]);
}

#[test]
fn large_turns_keep_most_of_a_history_in_the_cache() {
    let [state, history] = ["state", "history"].map(|context| measure(Workload::Large, context, 200, 200_000));
    report(&state, &history, &[25, 100, 200]);
    assert!(totals(&history, |call| call.marked_before)[100] > 0.85 * totals(&history, |call| call.input)[100]);
}
