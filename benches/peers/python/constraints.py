"""Many short-lived objects of several classes: networks of constraints that are built, planned and solved."""

NETWORKS = 60
LENGTH = 300
EDITS = 20


class Variable:
    def __init__(self, value: int = 0) -> None:
        self.value = value
        self.readers: list[Constraint] = []
        self.is_known = False


class Constraint:
    def __init__(self, inputs: list[Variable]) -> None:
        self.inputs = inputs
        self.output = Variable()
        for variable in inputs:
            variable.readers.append(self)

    def can_run(self) -> bool:
        return not self.output.is_known and all(variable.is_known for variable in self.inputs)

    def compute(self) -> int:
        raise NotImplementedError

    def enforce(self) -> None:
        self.output.value = self.compute()


class Equal(Constraint):
    def compute(self) -> int:
        return self.inputs[0].value


class Scale(Constraint):
    def __init__(self, source: Variable, factor: int, offset: int) -> None:
        super().__init__([source])
        self.factor = factor
        self.offset = offset

    def compute(self) -> int:
        return (self.inputs[0].value * self.factor + self.offset) % 10_007


class Difference(Constraint):
    def compute(self) -> int:
        left, right = self.inputs
        return abs(left.value - right.value)


def build(seed: int) -> list[Variable]:
    variables = [Variable()]
    for place in range(LENGTH):
        constraint: Constraint
        kind = (place + seed) % 3
        if kind == 0:
            constraint = Equal([variables[-1]])
        elif kind == 1:
            constraint = Scale(variables[-1], factor=place + 2, offset=seed)
        else:
            constraint = Difference([variables[-1], variables[place // 2]])
        variables.append(constraint.output)
    return variables


def plan(edited: Variable) -> list[Constraint]:
    edited.is_known = True
    steps = []
    changed = [edited]
    while changed:
        for constraint in changed.pop().readers:
            if constraint.can_run():
                constraint.output.is_known = True
                steps.append(constraint)
                changed.append(constraint.output)
    return steps


def main() -> None:
    total = 0
    for seed in range(NETWORKS):
        variables = build(seed)
        steps = plan(variables[0])
        for value in range(EDITS):
            variables[0].value = value
            for step in steps:
                step.enforce()
            total += variables[-1].value
    print(total)


main()
