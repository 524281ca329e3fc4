"""The figures of a run, and what is wrong with them."""

from collections.abc import Iterator

from .gauges import Gauge, floors
from .testbed import limit_mib
from .workload import Workload

# A workload may have this share of its calls fail, and a few more for the loss of the leader.
ERROR_SHARE = 0.01
FEW_ERRORS = 10
# From the third quarter of a run to the fourth, a floor may rise by this share, and by a little more.
DRIFT_SHARE = 0.1
LITTLE_MIB = 48
FEW_FILES = 100
# In a shorter run the caches are still filling at the end.
SECONDS_TO_JUDGE_DRIFT = 600


def show(workloads: list[Workload], gauges: list[Gauge]) -> None:
    print(f"\n{'workload':<12}{'calls':>9}{'errors':>9}{'p50 ms':>9}{'p99 ms':>9}")
    for workload in workloads:
        tally = workload.tally
        figures = tally.calls, tally.errors.total(), tally.percentile_ms(50), tally.percentile_ms(99)
        print(f"{workload.name:<12}" + "".join(f"{figure:>9.0f}" for figure in figures))

    print(f"\n{'process':<12}{'limit MiB':>11}{'peak MiB':>11}{'floor MiB':>15}{'open files':>15}")
    for gauge in gauges:
        rises = ("{:.0f} to {:.0f}".format(*floors(series)) for series in (gauge.resident_mib, gauge.open_files))
        start = f"{gauge.server.name:<12}{limit_mib(gauge.server):>11}{gauge.peak_mib:>11.0f}"
        print(start + "".join(f"{rise:>15}" for rise in rises))
    print("Floors are those of the third quarter of the run, and of the fourth.\n")

    for workload in workloads:
        for why, count in workload.tally.errors.most_common(2):
            print(f"{workload.name}, {count} times: {why}")


def failures(workloads: list[Workload], gauges: list[Gauge]) -> Iterator[str]:
    for workload in workloads:
        errors = workload.tally.errors.total()
        if errors > FEW_ERRORS + ERROR_SHARE * workload.tally.calls:
            yield f"{workload.name} had {errors} errors in {workload.tally.calls} calls"
    for gauge in gauges:
        if gauge.peak_mib > limit_mib(gauge.server):
            yield f"{gauge.server.name} took {gauge.peak_mib:.0f} MiB, and may take {limit_mib(gauge.server)}"
        if "panicked at" in gauge.server.log():
            yield f"{gauge.server.name} panicked"


def drifts(gauges: list[Gauge]) -> Iterator[str]:
    for gauge in gauges:
        for unit, series, slack in ("MiB", gauge.resident_mib, LITTLE_MIB), ("open files", gauge.open_files, FEW_FILES):
            before, after = floors(series)
            if after > before * (1 + DRIFT_SHARE) + slack:
                yield f"{gauge.server.name} drifted from {before:.0f} to {after:.0f} {unit}"
