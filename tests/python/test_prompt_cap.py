"""`prompt_cap` with a context that is an object."""

import json

import forkflush
import pytest


class Waiter:
    def __init__(self):
        self.prompts = []

    def reply(self, request):
        self.prompts.append(request.messages)
        return json.dumps({"action": [{"tool": "act", "command": "wait"}]})


class Padded:
    """Fills the room that is left, and in the second turn adds `excess` words more."""

    def __init__(self, excess):
        self.excess = excess

    def prompt(self, turn):
        system, *_, present = turn.messages
        assert turn.cap.tokens == 1800
        words = turn.cap.tokens_left([system, present]) + (self.excess if turn.number == 2 else 0)
        return [system, {"role": "user", "content": "word " * words + present["content"]}]


@pytest.mark.parametrize("reply_form", ["json", "tools"])
def test_a_context_may_fill_the_cap_and_is_told_when_it_is_over(reply_form):
    model = Waiter()
    options = {"policy": "single", "budget": "3turns", "prompt_cap": 1800, "reply_form": reply_form}
    with pytest.raises(forkflush.InvalidError, match="Padded: the prompt of turn 2 is 1 token over"):
        forkflush.run("warehouse", model=model, context=Padded(1), **options)
    assert len(model.prompts) == 1

    with pytest.warns(UserWarning, match="before the episode's end"):
        summary = forkflush.resume(model=model, context=Padded(0)).summary()
    assert (len(model.prompts), summary["prompt_cap"], summary["largest_prompt"]) == (3, 1800, None)
