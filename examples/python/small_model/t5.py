"""flan-t5-small on a CPU: fine-tuning it, and using it as a model object."""

import random
import statistics
import threading
import time
from pathlib import Path
from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]
import transformers  # type: ignore[import-not-found, unused-ignore]
from forkflush.model import Reply, Request
from plain_text import to_json

PRETRAINED = "google/flan-t5-small"
BATCH_SIZE = 8
LEARNING_RATE = 5e-4
MAX_REPLY_TOKENS = 32
IGNORED_LABEL = -100

Example = tuple[str, str]
"""A prompt and its reply."""


def load(source: str | Path) -> tuple[Any, Any]:
    """The tokenizer and the network, from a model's name or a folder."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    # Each example is seen once, so dropout would only cost time. The activation is T5's own, in a faster form.
    network = transformers.T5ForConditionalGeneration.from_pretrained(
        source, dropout_rate=0.0, dense_act_fn="gelu_pytorch_tanh"
    )
    return tokenizer, network


def fine_tune(examples: list[Example], folder: Path, seed: int) -> None:
    """Makes one pass over the examples, and saves the result. All but the two embedding matrices is trained."""
    tokenizer, network = load(PRETRAINED)
    network.shared.requires_grad_(False)
    network.lm_head.requires_grad_(False)
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    batches = batches_by_length(examples, random.Random(seed))
    optimizer = torch.optim.AdamW(weights, lr=LEARNING_RATE, weight_decay=0.0, fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, len(batches) // 20, len(batches))

    network.train()
    started, losses = time.process_time(), []
    for step, batch in enumerate(batches, start=1):
        prompts = tokenizer([prompt for prompt, _ in batch], padding=True, return_tensors="pt")
        replies = tokenizer([reply for _, reply in batch], padding=True, return_tensors="pt")
        labels = replies.input_ids.masked_fill(replies.attention_mask == 0, IGNORED_LABEL)
        loss = network(**prompts, labels=labels, use_cache=False).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        if step % 20 == 0 or step in (1, len(batches)):
            minutes = (time.process_time() - started) / 60
            print(f"step {step} of {len(batches)}: loss {statistics.mean(losses):.4f}, {minutes:.1f} CPU-minutes")
            losses.clear()
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def batches_by_length(examples: list[Example], rng: random.Random) -> list[list[Example]]:
    """Batches in a random order, each of prompts of about one length, so that little time goes on padding."""
    shuffled = rng.sample(examples, len(examples))
    batches = []
    # Sorting all at once would fill a batch with one kind of turn.
    pool_size = 16 * BATCH_SIZE
    for start in range(0, len(shuffled), pool_size):
        pool = sorted(shuffled[start : start + pool_size], key=lambda example: len(example[0]))
        batches += [pool[at : at + BATCH_SIZE] for at in range(0, len(pool), BATCH_SIZE)]
    rng.shuffle(batches)
    return batches


class T5Model:
    """A model object that decodes greedily.

    A batch costs a CPU far less than its prompts do one by one. So `runs` runs share the object, each on its own
    thread, and a call waits until all have made theirs. They must all take the same number of turns.
    """

    def __init__(self, name: str, source: str | Path, runs: int = 1) -> None:
        self.name = name
        self.tokenizer, self.network = load(source)
        self.prompts: list[str] = []
        self.replies: dict[str, Reply] = {}
        self.barrier = threading.Barrier(runs, action=self.generate)

    def reply(self, request: Request) -> Reply:
        prompt = request.messages[-1]["content"]
        self.prompts.append(prompt)
        self.barrier.wait()
        return self.replies[prompt]

    def generate(self) -> None:
        # The prompts are sorted, so that the order in which the threads came cannot change the arithmetic.
        prompts, self.prompts = sorted(self.prompts), []
        inputs = self.tokenizer(prompts, padding=True, return_tensors="pt")
        outputs = self.network.generate(**inputs, max_new_tokens=MAX_REPLY_TOKENS, do_sample=False)
        self.replies = {}
        for prompt, mask, tokens in zip(prompts, inputs.attention_mask, outputs, strict=True):
            self.replies[prompt] = Reply(
                to_json(self.tokenizer.decode(tokens, skip_special_tokens=True)),
                input_tokens=int(mask.sum()),
                output_tokens=int((tokens != self.tokenizer.pad_token_id).sum()),
            )
