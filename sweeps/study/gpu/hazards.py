"""Stalls that a program lacks, and stalls that it does not need."""

import logging
from functools import cache

from ...base.errors import InputError
from .commands import AnyWait, Program, Signal, Wait, Work


def needless_stalls(program: Program) -> list[str]:
    """Advice on each stall that nothing needs. Refuses indirect arguments read without one."""
    direct, compute = program.queues
    from_compute = {each.fence for each in compute if isinstance(each, Signal)}
    guard, needed = None, set()
    for index, command in enumerate(direct):
        if isinstance(command, Wait) and command.fence in from_compute and command.stalls == {"pfp", "ce"}:
            guard = index
        elif isinstance(command, Work) and command.indirect_args:
            if guard is None:
                raise InputError(
                    f"{program.name(0, index)} reads indirect arguments that the PFP and CE may already have "
                    "fetched. Before it, wait for the compute queue's fence with wait, or with wait_x and "
                    'engines = ["pfp", "ce"].'
                )
            needed.add((0, guard))
    return [
        f"{program.name(queue, index)} stalls the {' and '.join(map(str.upper, sorted(command.stalls)))}, "
        "which is needless: no work with indirect_args relies on it. A wait on the ME alone would do."
        for queue, index, command in program
        if isinstance(command, AnyWait) and command.stalls and (queue, index) not in needed
    ]


@cache
def check_stalls(program: Program) -> None:
    """Logs the advice, once for each program however often its study is validated."""
    for advice in needless_stalls(program):
        logging.getLogger("framepace").warning("Note: %s", advice)
