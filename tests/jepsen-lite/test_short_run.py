"""One seed with every kind of fault, on real processes. `make jepsen` runs a hundred."""

from jepsen import machine_faults, outside_faults
from jepsen.history import READS, Kind
from jepsen.schedule import kind_of
from jepsen.seed import Load, run_seed


def test_every_kind_of_fault_leaves_the_promises_kept(tmp_path):
    result = run_seed(5, tmp_path, Load(faults_a_lane=len(machine_faults.ALL), rate=300, min_operations=5000))
    assert not result.violations, str(result)
    assert set(result.faults) == set(
        map(kind_of, machine_faults.ALL + outside_faults.ALL + outside_faults.OF_THE_STORE)
    )
    assert set(result.changes) == set(Kind) - READS
    assert result.shared["batch"] > 0
