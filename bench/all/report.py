"""Printing the table."""

from all.measure import Result
from all.native import ISAS
from timing import duration

WAYS = (*ISAS, "python", "cli", "floor", "peer")


def _ratio(above: float | None, below: float | None) -> str:
    if not above or not below:
        return ""
    return f"{above / below:.1f}x" if above < 100 * below else f"{above / below:.0f}x"


def _cells(result: Result, ways: list[str]) -> list[str]:
    first = next(iter(result.judged().values()), None)
    times = [duration(result.ns[way]) if way in result.ns else "" for way in ways]
    ratios = [_ratio(first, result.ns.get("floor")), _ratio(result.ns.get("peer"), first)]
    misses = " ".join(aim for aim, factor in result.shortfalls().items() if factor > 1)
    notes = "".join(f"{growth:.1f}x the {what}  " for what, growth in result.growth.items())
    return [result.name, str(result.envs), *times, *ratios, result.peer, notes + misses]


def _worst(result: Result) -> float:
    return max(result.shortfalls().values(), default=0)


def report(results: list[Result], misses_only: bool) -> None:
    ways = [way for way in WAYS if any(way in result.ns for result in results)]
    missed = [result for result in results if _worst(result) > 1]
    lines = [["", "envs", *ways, "/floor", "gain", "over", "misses"]]
    lines += [_cells(result, ways) for result in sorted(missed if misses_only else results, key=_worst, reverse=True)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    for name, *cells, misses in lines:
        print("  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), misses]).rstrip())
    print(f"\n{len(missed)} of {len(results)} rows miss an aim.")
    for result in results:
        for failure in result.failures:
            print(f"FAILED {result.name}, {result.envs} envs, {failure}")
