"""Print a row's figures, and judge its targets."""

from benchmarks.races import Result
from benchmarks.rows import Results, Target

COLUMNS = "  {:<10} {:>9} {:>16} {:>10} {:>6} {:>8} {:>11}"


def table(results: dict[str, Result]) -> str:
    lines = [COLUMNS.format("", "median s", "range s", "ours/this", "calls", "tree MB", "largest MB")]
    for name, result in results.items():
        spread = f"{min(result.times):.2f} to {max(result.times):.2f}" if len(result.times) > 1 else "one run"
        ratio = f"{results['ours'].seconds / result.seconds:.2f}" if "ours" in results and name != "ours" else ""
        memory = (f"{result.memory.tree:.0f}", f"{result.memory.largest:.0f}") if result.memory else ("-", "-")
        lines.append(COLUMNS.format(name, f"{result.seconds:.2f}", spread, ratio, f"{result.calls:g}", *memory))
    return "\n".join(lines)


def judge(target: Target, results: Results, row: str) -> tuple[bool, str]:
    """Whether the target was missed, and a line that says so."""
    try:
        figure = target.figure(results, row)
    except KeyError as missing:
        return False, f"  unjudged {target.label}: {missing} was not measured"
    missed = figure > target.limit
    return missed, f"  {'MISSED' if missed else 'met':<8} {target.label}: {figure:.2f}, at most {target.limit:g}"
