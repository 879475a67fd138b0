"""`AsyncSandbox`."""

import asyncio
import inspect

import forkflush
import pytest
from forkflush import AsyncSandbox, Sandbox


def test_it_has_every_method_of_a_sandbox_with_the_same_parameters():
    def parameters(function):
        return [(it.name, it.kind, it.default) for it in inspect.signature(function).parameters.values()]

    for name, method in inspect.getmembers(Sandbox, inspect.isfunction):
        if not name.startswith("_"):
            assert inspect.iscoroutinefunction(getattr(AsyncSandbox, name)), name
            assert parameters(getattr(AsyncSandbox, name)) == parameters(method), name
    assert parameters(AsyncSandbox) == parameters(AsyncSandbox.create) == parameters(Sandbox)


def test_calls_run_in_the_order_in_which_they_were_begun_in_one_loop_after_another():
    box = AsyncSandbox()

    async def append(numbers):
        await asyncio.gather(*(box.run(f"echo {number} >> log") for number in numbers))

    asyncio.run(append(range(10)))
    asyncio.run(append(range(10, 20)))
    assert [int(word) for word in box.sync.read("log").split()] == list(range(20))


def test_forks_run_together_and_errors_come_through():
    async def main():
        async with await AsyncSandbox.create(files={"n": "20"}) as box:
            await box.python("n = int(open('n').read())")
            results = await forkflush.run_all_async(await box.forks(2), python=["n + 1", "n + 2"])
            assert [done.stdout for done in results] == ["21\n", "22\n"]
            with pytest.raises(FileNotFoundError):
                await box.read("missing")
        assert box.closed

    asyncio.run(main())


@pytest.mark.parametrize("together", [False, True])
def test_cancelling_a_task_stops_its_call_and_changes_nothing(together):
    async def main():
        box = AsyncSandbox(time="1h")
        await box.python("x = 1")
        spin = "x = 2\nopen('made', 'w').close()\nwhile True: pass"
        call = forkflush.run_all_async([box], python=spin) if together else box.python(spin)
        # This also shows that the loop, and so the GIL, is free meanwhile.
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(call, 0.3)
        assert (await box.python("x")).stdout == "1\n"
        assert await box.diff() == []

    asyncio.run(main())
