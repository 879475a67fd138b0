"""What each kind of object is shown, and what it may return."""

import json
import threading

import forkflush
import pytest
from forkflush.environment import Step
from forkflush.model import Reply, ToolCall
from forkflush.strategy import Ask, Extend, Start, Stop
from scripted import Clerk, Climber, Explorer, Shop, write_task


def made_of(**members):
    """An object with these attributes, of which the functions take no `self`."""
    made = type("Made", (), {})()
    vars(made).update(members)
    return made


def test_a_strategy_asks_starts_extends_stops_and_forks_a_workspace():
    views = []

    def decide(view):
        views.append(view)
        if view.under_way:
            return []
        if not view.questions:
            return [Ask("What now?", program=view.best)]
        if not view.branches:
            return [Start(brief=view.questions[0].answer, turns=turns, labels={"turns": turns}) for turns in (1, 3)]
        short, long, *rest = view.branches
        if short.can_extend:
            return [Stop(short), Extend(long, turns=2)]
        return [] if rest else [Start(workspace_of=long, keep_context=True, second_parent=short.best, turns=1)]

    strategy = made_of(next=decide, branches=2, branch_turns=1)
    run = forkflush.run(write_task(), policy=strategy, model=Climber(), context="history", budget="50turns")
    last = views[-1]
    assert [(it.name, it.turns, it.labels, it.brief) for it in last.branches] == [
        ("1.1", 1, {"turns": "1"}, "Aim higher."),
        ("1.2", 5, {"turns": "3"}, "Aim higher."),
        ("2.1", 1, {}, None),
    ]
    assert last.branches[2].parent is last.branches[1].best
    assert last.best.files["solve.sh"] == f"echo {run.best.score:g}\n".encode()
    assert last.free_budget["turns"] == 50 - 8 == 50 - run.summary()["spent"]["turns"]
    assert len(run.table("turns", texts=True)[-1]["prompt"]) == 2 + 2 * 5
    assert all(it.turns in (0, 1, 3) for view in views for it in view.branches if it.under_way)


@pytest.mark.parametrize(
    ("decide", "kind", "complaint"),
    [
        (lambda view: None, TypeError, "the result of Made.next must be a list, not NoneType"),
        (lambda view: ["start"], TypeError, "must be a Start, Extend, Stop or Ask, not str"),
        (lambda view: [Start(parent=0)], TypeError, "Start.parent must be a Program"),
        (lambda view: [Start(turns=0)], forkflush.InvalidError, "Start.turns must be at least 1"),
        (lambda view: [Start()] * 5, forkflush.InvalidError, "5 jobs, but `view.vacancies` is 4"),
        (lambda view: [Start(model=1)], forkflush.InvalidError, "`Made` has made a wrong decision: .* no model at"),
        (lambda view: [Extend(view.branches[0]) if view.branches else Start()], forkflush.InvalidError, "can_extend"),
        (lambda view: [Stop(view.branches[0]) if view.branches else Start()], forkflush.InvalidError, "under way"),
    ],
)
def test_a_wrong_decision_is_explained_and_the_mended_strategy_goes_on(decide, kind, complaint):
    with pytest.raises(kind, match=complaint):
        forkflush.run(write_task(), policy=made_of(next=decide), model=Climber(), budget="12turns")
    mended = made_of(next=lambda view: [Start(view.best)])
    assert forkflush.resume(policy=mended, model=Climber()).summary()["spent"]["turns"] == 12


def test_a_context_that_returns_its_bases_messages_is_that_base():
    def prompts(context):
        run = forkflush.run(write_task(), model=Climber(), context=context, policy="single", budget="10turns")
        return [row["prompt"] for row in run.table("turns", texts=True)]

    turns = []

    def keep(turn):
        turns.append(turn)
        return turn.messages

    for base in ("window", "state"):
        assert prompts(made_of(prompt=keep, base=base)) == prompts(base)
    last = turns[-1]
    assert (len(turns), len(last.messages), len(last.history), last.number) == (20, 2, 9, 10)
    assert "Submission 9 scored" in last.observation and "Submission 7 scored" in last.history[-2].observation
    assert json.loads(last.history[0].reply)["action"] and last.state["active_files"] == ["solve.sh"]


def test_a_context_over_history_gets_all_of_it_however_small_the_window():
    lengths = []

    def shorten(turn):
        lengths.append(len(turn.messages))
        return [turn.messages[0], turn.messages[-1]]

    options = {"policy": "single", "budget": "4turns", "context_window": 1000}
    run = forkflush.run(write_task(), model=Climber(), context=made_of(prompt=shorten), **options)
    assert lengths == [2, 4, 6, 8]
    assert [len(row["prompt"]) for row in run.table("turns", texts=True)] == [2] * 4


@pytest.mark.parametrize(
    ("prompt", "complaint"),
    [
        (lambda turn: "hello", "must be a list, not str"),
        (lambda turn: turn.messages[1:], "the role of message 0 .* must be one of 'system'"),
        (lambda turn: turn.messages[:1], "end with a user's"),
        (lambda turn: [turn.messages[0], {"role": "user", "content": " "}], "message 1 .* is empty"),
    ],
)
def test_a_wrong_prompt_is_explained(prompt, complaint):
    with pytest.raises((TypeError, forkflush.InvalidError), match=complaint):
        forkflush.run(write_task(), model=Climber(), context=made_of(prompt=prompt), policy="single")


def test_a_models_usage_and_price_count_against_the_budget():
    model = Climber()
    model.price, model.max_output_tokens = (1000, 10_000), 10
    spent = forkflush.run(write_task(), model=model, policy="single", budget="3turns").summary()["spent"]
    assert (spent["tokens"], spent["usd"], spent["tokens_estimated"]) == (330, 0.6, False)
    with pytest.raises(forkflush.InvalidError, match="no known price"):
        forkflush.run("number", model=Climber(), budget="5usd")


def test_a_models_replies_are_read_and_validated_as_any_others():
    submit = ToolCall("submit", {"note": "as it is"})
    replies = [Reply(tool_calls=[submit], usd=0.25), "no JSON", Reply("{", ending="cut_off")]
    requests = []

    def reply(request):
        requests.append(request)
        return replies[len(requests) - 1]

    model = made_of(reply=reply, reply_form="tools")
    with pytest.warns(match="was cut off"):
        rows = forkflush.run(write_task(), model=model, policy="single", budget="3turns").table("turns")
    assert [(row["wasted"], row["note"]) for row in rows] == [(None, "as it is"), ("syntax", None), ("cut_off", None)]
    assert all(row["tokens_estimated"] for row in rows)
    assert requests[0].schema is None and "submit" in [tool["name"] for tool in requests[0].tools]


@pytest.mark.parametrize(
    ("reply", "complaint"),
    [
        (None, "must be a Reply or a str, not NoneType"),
        (Reply("{}", input_tokens=-1), "Reply.input_tokens must be at least 0"),
        (Reply("{}", usd=float("nan")), "Reply.usd must be a finite number"),
        ("\ud800", "surrogates not allowed"),
    ],
)
def test_a_wrong_reply_is_explained(reply, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        forkflush.run(write_task(), model=made_of(reply=lambda request: reply), policy="single")


def test_objects_are_called_on_the_callers_thread_unless_they_are_thread_safe():
    both = threading.Barrier(2, timeout=60)
    threads = set()

    class Watched(Climber):
        def reply(self, request):
            threads.add(threading.current_thread())
            # Until a model has given one useful reply, branches take turns to call it.
            if self.thread_safe and self.counts.get("model") == 1:
                both.wait()
            return super().reply(request)

    model = Watched()
    model.thread_safe = False
    forkflush.run(write_task(), model=model, policy=Explorer(), budget="4turns")
    assert threads == {threading.current_thread()}
    model = Watched()
    model.thread_safe = True
    assert forkflush.run("number", model=model, policy=Explorer(), budget="4turns").status == "finished"


def test_an_environments_questions_count_against_the_budget():
    run = forkflush.run(Shop(), model=Clerk(), policy="single", seed=5)
    summary = run.summary()
    assert (run.best.score, run.best.metrics, summary["task"]) == (4, {"served": 4}, "Shop")
    assert (summary["spent"]["turns"], summary["spent"]["tokens"]) == (4, 4 * 110 + 4 * 21)
    assert [row["reply"] for row in run.table("turns", texts=True) if row["kind"] == "question"][-1] == "33"

    with pytest.warns(match="the budget ran out before the episode's end"):
        short = forkflush.run(Shop(), model=Clerk(), policy="single", budget="3turns")
    assert (short.best.score, short.summary()["spent"]["turns"]) == (3, 3)
    assert forkflush.resume(short, environment=Shop(), model=Clerk(), budget="+20turns").best.score == 4


@pytest.mark.parametrize("thread_safe", [False, True])
def test_an_environments_state_forks_with_its_branches(thread_safe):
    def decide(view):
        if view.under_way or len(view.branches) > 1:
            return []
        return [Start(view.best, turns=1) for _ in range(3 if view.branches else 1)]

    shop = Shop()
    shop.thread_safe = thread_safe
    with pytest.warns(match="before the episode's end"):
        run = forkflush.run(shop, model=Clerk(), policy=made_of(next=decide), seed=5)
    assert [(row["score"], row["note"]) for row in run.table()[1:]] == [(1, "5"), (2, "12"), (2, "12"), (2, "12")]


@pytest.mark.parametrize(
    ("step", "complaint"),
    [
        (Step({1, 2}, "", 0), "Step.state must be JSON data"),
        (Step({}, "", float("inf")), "Step.score must be a finite number"),
        (({}, "", 0), "must be a Step or a Refusal, not tuple"),
    ],
)
def test_a_wrong_step_is_explained(step, complaint):
    environment = made_of(statement="Act.", start=Shop().start, step=lambda state, action: step)
    model = made_of(reply=lambda request: '{"action": [{"tool": "act", "command": "go"}]}')
    with pytest.raises((TypeError, forkflush.InvalidError), match=complaint):
        forkflush.run(environment, model=model, policy="single")


def test_what_is_no_object_of_its_kind_is_refused():
    with pytest.raises(TypeError, match=r"give Climber\(\)"):
        forkflush.run(write_task(), model=Climber)
    with pytest.raises(TypeError, match="policy must be a str or an object with the method `next`, not Climber"):
        forkflush.run("number", policy=Climber())
    with pytest.raises(forkflush.InvalidError, match="Shop needs a model"):
        forkflush.run(Shop())
