"""The simulated fleets behind the demo: one that trains its detector, and one to report on."""

from datetime import date

from reportgen.fleet.history import Fleet
from reportgen.fleet.simulator import EnginePlan, SensorFault, simulate_fleet

_CONDITIONS = 3

_DEMO_ENGINES = (
    EnginePlan("SIM-101", life=230, last_cycle=96),
    EnginePlan("SIM-102", life=196, last_cycle=190),
    EnginePlan("SIM-103", life=250, last_cycle=71, wear="fan"),
    EnginePlan("SIM-104", life=240, last_cycle=104, faults=(SensorFault("step", "sensor4", 93, size=14),)),
    EnginePlan("SIM-105", life=210, last_cycle=172),
    EnginePlan("SIM-106", life=220, last_cycle=88, faults=(SensorFault("missing", None, 40, 43),)),
    EnginePlan("SIM-107", life=224, last_cycle=212, wear="fan"),
    EnginePlan("SIM-108", life=200, last_cycle=6),
    EnginePlan("SIM-109", life=260, last_cycle=110, faults=(SensorFault("stuck", "sensor9", 72),)),
    EnginePlan("SIM-110", life=270, last_cycle=124, first_cycle=70),
    EnginePlan("SIM-111", life=180, last_cycle=58),
    EnginePlan("SIM-112", life=245, last_cycle=102, wear="fan"),
)


def demo_training_fleet() -> Fleet:
    """Engines run to failure, a third of them by fan wear."""
    return simulate_fleet(90, seed=1, to_failure=True, conditions=_CONDITIONS, wear=("hpc", "hpc", "fan"))


def demo_fleet() -> Fleet:
    """Engines in service, planned so that the demo detector gives every status."""
    return simulate_fleet(_DEMO_ENGINES, seed=2, conditions=_CONDITIONS, as_of=date(2026, 6, 30))
