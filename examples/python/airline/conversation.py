"""One conversation, which tau2's orchestrator conducts and which waits whenever it is the agent's turn."""

import functools
import inspect
import textwrap
from collections.abc import Callable
from typing import Any

import forkflush
from forkflush.model import Message
from tau2_copy import Tau2

Ask = Callable[[list[Message]], str]
# What the agent does: {"say": TEXT}, {"tool": NAME, "arguments": {…}}, or {} to take the call.
Move = dict[str, Any]

CALCULATOR_MAIN = """
try:
    print(calculate(None, {expression!r}))
except Exception as error:
    print(error)
    raise SystemExit(1)
"""


class Conversation:
    def __init__(self, tau2: Tau2, task: Any, store: str | None) -> None:
        self.tau2 = tau2
        self.task = task
        environment = tau2.airline.get_environment()
        environment.tools.calculate = sandboxed(environment.tools.calculate, store)
        self.agent = Agent()
        self.customer = Customer(tau2, tau2.build.build_user("user_simulator", environment, task, llm="unused"))
        self.orchestrator = tau2.orchestrator.Orchestrator(
            domain="airline",
            agent=self.agent,
            user=self.customer,
            environment=environment,
            task=task,
            max_steps=tau2.config.DEFAULT_MAX_STEPS,
            max_errors=tau2.config.DEFAULT_MAX_ERRORS,
        )
        self.orchestrator.initialize()

    def play(self, move: Move, ask: Ask) -> str:
        """Makes a move, and returns what the customer or the tool answers."""
        orchestrator, messages = self.orchestrator, self.tau2.messages
        self.customer.ask = ask
        if "say" in move:
            self.agent.next_message = messages.AssistantMessage(role="assistant", content=move["say"])
        elif "tool" in move:
            call = messages.ToolCall(id=str(orchestrator.step_count), name=move["tool"], arguments=move["arguments"])
            self.agent.next_message = messages.AssistantMessage(role="assistant", tool_calls=[call])
        while True:
            orchestrator.step()
            orchestrator._check_termination()
            if orchestrator.done or orchestrator.to_role == self.tau2.orchestrator.Role.AGENT:
                return str(orchestrator.message.content)

    def evaluate(self) -> Any:
        """tau2's `RewardInfo` for a conversation that has ended."""
        simulation = self.tau2.simulation.SimulationRun(
            id="",
            task_id=self.task.id,
            start_time="",
            end_time="",
            duration=0,
            termination_reason=self.orchestrator.termination_reason,
            messages=self.orchestrator.trajectory,
        )
        evaluator = self.tau2.evaluator
        kind = evaluator.EvaluationType.ALL
        return evaluator.evaluate_simulation(simulation, self.task, kind, solo_mode=False, domain="airline")


class Agent:
    """Stands for the run's agent in the orchestrator."""

    next_message: Any = None

    def get_init_state(self, message_history: object = None) -> None:
        return None

    def generate_next_message(self, message: object, state: None) -> tuple[Any, None]:
        return self.next_message, None

    def is_stop(self, message: object) -> bool:
        """As with tau2's own agent, only the customer can hang up."""
        return False


class Customer:
    """Builds its prompts with tau2's simulator, but sends them to `ask`."""

    ask: Ask

    def __init__(self, tau2: Tau2, simulator: Any) -> None:
        self.tau2 = tau2
        self.get_init_state = simulator.get_init_state

    def generate_next_message(self, heard: Any, memory: Any) -> tuple[Any, Any]:
        memory.messages.append(heard)
        prompt = [*memory.system_messages, *memory.flip_roles()]
        text = self.ask([{"role": message.role, "content": message.content} for message in prompt])
        said = self.tau2.messages.UserMessage(role="user", content=text)
        memory.messages.append(said)
        return said, memory


def sandboxed(calculate: Callable[[str], str], store: str | None) -> Callable[[str], str]:
    """tau2's calculator, run in a sandbox: it gives the agent's text to `eval`, where `9**9**9` would not return."""
    source = textwrap.dedent(inspect.getsource(calculate))
    without_decorator = source[source.index("def ") :]

    @functools.wraps(calculate)
    def in_sandbox(expression: str) -> str:
        program = without_decorator + CALCULATOR_MAIN.format(expression=expression)
        try:
            done = forkflush.Sandbox(files={"main.py": program}, store=store).run("python main.py", time=2)
        except forkflush.Error as error:
            raise MachineFault(f"the calculator's sandbox has failed: {error}") from error
        if done.exit_code != 0:
            raise ValueError(done.stdout.strip() or "that is too large to calculate")
        return done.stdout.strip()

    return in_sandbox


class MachineFault(BaseException):
    """Stops the run. tau2 would catch an `Exception` in a tool, and count it as the agent's error."""
