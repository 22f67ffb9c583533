"""The simulated fleets behind the demos."""

from datetime import date

from reportgen.fleet.history import Fleet
from reportgen.fleet.simulator import (
    Airline,
    AirlineEngine,
    EnginePlan,
    Fault,
    SensorFault,
    Swap,
    simulate_airline,
    simulate_fleet,
)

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

AIRLINE_QUIET_UNTIL = date(2026, 5, 15)  # no fault of the demo airline begins before this

_AIRLINE_ENGINES = (
    AirlineEngine("SIM-201", "SIM-A1", 1, 3301, 5300, 48, (Fault("gas_path", 5287, 5),)),
    AirlineEngine("SIM-202", "SIM-A1", 2, 2501, 4500, 57),
    AirlineEngine("SIM-203", "SIM-A2", 1, 5401, 7400, 44, (Fault("bleed_leak", 7383, 4),)),
    AirlineEngine("SIM-204", "SIM-A2", 2, 1, 1200, 82),
    AirlineEngine("SIM-205", "SIM-A3", 1, 1701, 3700, 63, (Fault("fan_vibration", 3692, 12),)),
    AirlineEngine("SIM-206", "SIM-A3", 2, 10801, 12800, 2.5),
    AirlineEngine("SIM-207", "SIM-A4", 1, 4601, 6600, 52, (Fault("oil_leak", 6573, 9, ramp=25),)),
    AirlineEngine("SIM-208", "SIM-A4", 2, 9001, 11000, 9),
    AirlineEngine("SIM-209", "SIM-A5", 1, 6201, 8200, 41, (Fault("egt_probe", 8186, 7),)),
    AirlineEngine("SIM-210", "SIM-A5", 2, 8301, 10300, 74, shop_visit=9750),
    AirlineEngine("SIM-211", "SIM-A6", 1, 3101, 5100, 55, swap=Swap(20, "SIM-A7", 2)),
    AirlineEngine("SIM-212", "SIM-A6", 2, 11501, 13500, -3, washes=(11850, 12420, 13050)),
    AirlineEngine("SIM-213", "SIM-A7", 1, 1101, 3100, 66, (Fault("core_vibration", 3010, 8, repaired=3022),)),
    AirlineEngine("SIM-214", "SIM-A7", 2, 7501, 9500, 16, swap=Swap(20, "SIM-A6", 1)),
    AirlineEngine("SIM-215", "SIM-A8", 1, 4001, 6000, 50),
    AirlineEngine("SIM-216", "SIM-A8", 2, 1, 4, 94),
)


def demo_training_fleet() -> Fleet:
    """Engines run to failure, a third of them by fan wear."""
    return simulate_fleet(90, seed=1, to_failure=True, conditions=_CONDITIONS, wear=("hpc", "hpc", "fan"))


def demo_fleet() -> Fleet:
    """Engines in service, planned so that the demo detector gives every status."""
    return simulate_fleet(_DEMO_ENGINES, seed=2, conditions=_CONDITIONS, as_of=date(2026, 6, 30))


def demo_airline() -> Airline:
    """Eight aircraft whose engines show every status and kind of event. Train on it up to `AIRLINE_QUIET_UNTIL`."""
    return simulate_airline(_AIRLINE_ENGINES, seed=3, missing=0.2, mark_washes=True)
