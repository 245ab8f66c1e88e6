"""A plan as a pull request comment.

Whatever a user or AWS wrote is inside a code block, where no markup, HTML or mention has an effect.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from ..._common.masking import without_passwords
from ..._common.text import counted, printable
from .summary import Mark, PlanSummary

# GitHub takes 65,536 characters. The rest is for what a pipeline adds around the plan.
LIMIT = 60_000
# In a diff block, a line's first character gives its colour. No line starts with a backtick, so none ends the block.
_SIGNS = {
    Mark.WAIT: "#",
    Mark.ADD: "+",
    Mark.CHANGE: "!",
    Mark.REPLACE: "-/+",
    Mark.DELETE: "-",
    Mark.POSSIBLE: "?",
}
_WARNING = "*"
_FENCE = "```"
_SHORT_LINE = 160
_CUT = "... (cut: the run's output has the rest)"
_LEFT_OUT = re.compile(r"\.\.\. (\d+) more lines? did not fit.*")
# The lines that give way together, first to last.
_GIVING_WAY = (("#", "+"), ("!",), (_WARNING,), ("-/+", "?"), ("-",))


def as_markdown(summary: PlanSummary, command: str, warnings: Sequence[str]) -> str:
    target = summary.target
    lines = [
        f"### Plan to {command} `{target.name}` (account `{target.account}`, `{target.region}`)",
        "",
        f"**{summary.verdict[0].upper()}{summary.verdict[1:]}**",
    ]
    if summary.rows:
        # The gravest come first, as a comment is read from the top.
        rows = sorted(summary.rows, key=lambda row: (row.mark is not Mark.DELETE, row.mark is not Mark.REPLACE))
        lines += ["", f"{_FENCE}diff", *(f"{_SIGNS[row.mark]:<3} {row.label}   {row.text}" for row in rows), _FENCE]
    if warnings:
        told = (f"{_WARNING} {printable(without_passwords(warning))}" for warning in warnings)
        lines += ["", f"{counted(len(warnings), 'warning')}:", "", f"{_FENCE}text", *told, _FENCE]
    return within_limit("".join(f"{line}\n" for line in lines))


def within_limit(text: str, limit: int = LIMIT) -> str:
    """Shorten the Markdown of one cluster or of many. Counts always stay, and deletions give way last."""
    excess = _size(text) - limit
    if excess <= 0:
        return text
    lines = text.split("\n")[:-1]
    blocks = _blocks(lines)
    places = [place for signs in _GIVING_WAY for place in reversed(blocks) if lines[place].split(" ")[0] in signs]
    for place in places:
        if excess > 0 and len(line := lines[place]) > _SHORT_LINE:
            lines[place] = line[: _SHORT_LINE - len(_CUT)] + _CUT
            excess -= _size(line) - _size(lines[place])
    # By the place of a block's closing fence, how many of its lines are left out.
    counts: Counter[int] = Counter()
    dropped = set()
    for place, end in blocks.items():
        if earlier := _LEFT_OUT.fullmatch(lines[place]):
            counts[end] = int(earlier[1])
            dropped.add(place)
    for place in places:
        if excess > 0:
            end = blocks[place]
            excess -= _size(lines[place]) + 1 + _size(_left_out(counts[end])) - _size(_left_out(counts[end] + 1))
            counts[end] += 1
            dropped.add(place)
    return "".join(f"{_left_out(counts[place])}{line}\n" for place, line in enumerate(lines) if place not in dropped)


def _blocks(lines: list[str]) -> dict[int, int]:
    """For each line inside a code block, the place of the block's closing fence."""
    fences = [place for place, line in enumerate(lines) if line.startswith(_FENCE)]
    pairs = zip(fences[::2], fences[1::2], strict=False)
    return {place: end for start, end in pairs for place in range(start + 1, end)}


def _left_out(count: int) -> str:
    return f"... {counted(count, 'more line')} did not fit. The run's output has all.\n" if count else ""


def _size(text: str) -> int:
    return len(text.encode())
