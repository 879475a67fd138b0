//! `compare`.

use serde_json::json;

use crate::support::model::{Answer, Call, ModelServer, act, error, submit, write};
use crate::support::{Folder, assert_has};

/// Does far better with a history than without.
fn likes_history(call: &Call) -> Answer {
    act(json!([write("answer", 1000 * call.messages().len() as u64 + call.seed() % 100), submit()]))
}

#[test]
fn it_says_what_is_noise_and_goes_on_where_it_stopped() {
    let folder = Folder::with_number_task();
    let server = ModelServer::start(|call| if call.number == 10 { error(401, "no") } else { likes_history(call) });
    let line =
        format!("compare task --policy single --context state --context history --budget 2turns {}", server.flags());
    folder.cli(&line).fails(1, "run the same command again");

    let few = folder.output(&format!("{line} --seeds 3"));
    assert_has(&few, "history leads state by");
    assert_has(&few, "): within noise");
    let report = folder.json(&format!("{line} --seeds 6"));
    assert_eq!(server.calls().len(), 6 * 2 * 2 + 1);
    assert_eq!(
        (&report["differences"][0]["better"], &report["differences"][0]["within_noise"]),
        (&json!("history"), &json!(false))
    );

    let runs = report["runs"].as_array().unwrap().iter().filter(|run| run["arm"] == "state");
    let mean = runs.map(|run| run["score"].as_f64().unwrap()).sum::<f64>() / 6.0;
    assert_eq!(report["rows"][0]["raw"]["mean"], mean);
    let csv = folder.output(&format!("{line} --seeds 6 --csv"));
    assert!(csv.lines().nth(1).unwrap().starts_with(&format!("task,state,6,0,{mean},")), "{csv}");
    assert_eq!(server.calls().len(), 25);
}

#[test]
fn it_states_the_most_that_it_can_cost_before_any_call() {
    let (folder, server) = (Folder::with_number_task(), ModelServer::playing(Vec::new()));
    let line = format!(
        "compare task circle-packing --policy single --policy best-of-4 --seeds 3 --dry-run {}",
        server.flags()
    );
    let costs = [
        ("--budget 5usd --price input=1,output=4", "at most $60.00"),
        ("--budget 1Mtokens --price input=1,output=4", "at most $48.00"),
        ("--budget 2h --price input=1,output=4", "any amount"),
        ("--budget 100turns", "an unknown amount"),
    ];
    for (flags, cost) in costs {
        assert_has(&folder.cli(&format!("{line} {flags}")).fails(0, cost).stderr, "12 of 12 runs to do");
    }
    assert!(server.calls().is_empty());
    folder.cli("compare circle-packing --policy single").fails(2, "nothing to compare");
    folder.cli("compare circle-packing --policy single --policy single").fails(2, "twice");
    folder
        .cli("compare circle-packing --policy single --policy wide --budget 60turns")
        .fails(2, "wide: a branch would get");
}
