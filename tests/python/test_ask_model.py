"""An environment's own model, which answers its questions in place of the agent's."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import forkflush
import pytest
from scripted import Clerk, Shop, command


class Customer:
    price = (1000, 0)

    def reply(self, request):
        number = int(request.messages[-1]["content"]) + 100
        return forkflush.model.Reply(str(number), input_tokens=20, output_tokens=1)


class PricedClerk(Clerk):
    price = (1, 0)


def shop_with(model, **options):
    shop = Shop()
    shop.ask_model, shop.ask_options = model, options
    return shop


def questions(run):
    return [row for row in run.table("turns", texts=True) if row["kind"] == "question"]


def stopped_half_way(shop):
    with pytest.warns(match="before the episode's end"):
        return forkflush.run(shop, model=PricedClerk(), policy="single", budget="2turns")


@contextmanager
def server_that_says(text):
    """Gives a chat server's address, and the requests that it gets."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
            body = json.dumps({"choices": [choice], "usage": {"prompt_tokens": 30, "completion_tokens": 1}}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", requests
        finally:
            server.shutdown()


def test_an_object_answers_at_its_own_price_and_takes_no_turn():
    run = forkflush.run(shop_with(Customer()), model=PricedClerk(), policy="single", budget="4turns")
    assert [(row["model"], row["reply"], row["turn_usd"]) for row in questions(run)] == [
        ("python/Customer", str(number), 0.02) for number in (100, 200, 300, 400)
    ]
    spent = run.summary()["spent"]
    assert (run.best.score, spent["turns"], spent["usd"]) == (4, 4, pytest.approx(4 * 0.02 + 4 * 0.0001))
    assert run.replay(environment=Shop()).confirmed


def test_its_price_can_use_up_a_budget_that_the_agent_alone_would_not():
    customer = Customer()
    customer.price, customer.max_output_tokens = (0, 10_000), 1
    with pytest.warns(match="before the episode's end"):
        run = forkflush.run(shop_with(customer), model=PricedClerk(), policy="single", budget=["0.025usd", "4turns"])
    assert run.best.score == 2 and run.summary()["spent"]["usd"] <= 0.025


@pytest.mark.filterwarnings("ignore:it was unpacked")
def test_a_model_at_a_server_may_move_before_a_run_or_its_pack_is_resumed():
    price = "input=1000,output=0"
    with server_that_says("8") as (first_url, requests):
        run = stopped_half_way(shop_with("shopper", base_url=first_url, price=price))
    assert [(it["model"], it["messages"][-1]["content"]) for it in requests] == [("shopper", "0"), ("shopper", "8")]
    assert command("pack", "last", "--out", "run.pack").returncode == 0
    assert command("unpack", "run.pack", "--store", "received").returncode == 0

    for stored in (run, forkflush.Run(store="received")):
        with server_that_says("9") as (url, _):
            shop = shop_with("shopper", base_url=url, price=price)
            resumed = forkflush.resume(stored, environment=shop, model=PricedClerk(), budget="+2turns")
        assert [(row["reply"], row["turn_usd"]) for row in questions(resumed)] == [(it, 0.03) for it in "8899"]


def test_it_cannot_be_changed_for_resuming():
    run, renamed = stopped_half_way(shop_with(Customer())), Customer()
    renamed.name = "Another"
    for shop in (Shop(), shop_with(renamed), shop_with(Customer(), price="input=1,output=1")):
        with pytest.raises(forkflush.InvalidError, match="ask_model must stay `python/Customer`"):
            forkflush.resume(run, environment=shop, model=PricedClerk(), budget="+2turns")
    run = stopped_half_way(Shop())
    with pytest.raises(forkflush.InvalidError, match="had no ask_model"):
        forkflush.resume(run, environment=shop_with(Customer()), model=PricedClerk(), budget="+2turns")


@pytest.mark.parametrize(
    ("model", "options", "complaint"),
    [
        (Clerk(), {}, "ask_model: python/Clerk has no known price"),
        (Customer(), {"base_url": "http://127.0.0.1:1"}, "is an object, and so has no base_url"),
        (Customer(), {"temperature": 0}, "a key of Shop.ask_options must be one of 'base_url'"),
        (None, {"price": "input=1,output=1"}, "but no ask_model"),
        ("shopper", {}, "ask_model: it is not clear where `shopper` is served"),
        (7, {}, "Shop.ask_model must be a str or an object"),
    ],
)
def test_a_wrong_one_is_refused_before_any_call(model, options, complaint):
    with pytest.raises((TypeError, forkflush.InvalidError), match=complaint):
        forkflush.run(shop_with(model, **options), model=PricedClerk(), policy="single", budget="1usd")
    assert forkflush.Run.all() == []
