"""The thresholds of the segment rules and of the estimate."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from mileage.core.errors import MileageError
from mileage.core.messages import Message

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Factors = tuple[tuple[int, Positive], ...]
"""Instants in order, each with what multiplies the odometer's rises from then on."""

LEAST_FACTOR = 0.0005
MOST_FACTOR = 20
"""Between these lie the factors of counters in metres, tenths, miles and tens of km, but no percentage such as 105."""


@dataclass(frozen=True, slots=True)
class SegmentRules:
    """The thresholds behind the JT808 table. A segment is the step between two points in a row."""

    max_gap_ms: int = 300_000
    """A longer segment is a long gap, and adds no distance."""
    max_speed_kmh: float = 200
    """A faster segment is a bad jump, and adds no distance."""
    short_gap_ms: int = 10_000
    short_gap_jump_m: float = 300
    """So is one that goes further than this within `short_gap_ms`."""
    max_bad_jumps: int = 10
    max_long_gaps: int = 10
    """A day with more than these of either is not good."""


class Thresholds(BaseModel):
    """Each field is the setting `MILEAGE_ESTIMATE_<NAME>`. A stored day keeps the values that made it."""

    model_config = ConfigDict(frozen=True, extra="forbid", validate_default=True)

    max_gap_s: Positive = 300
    """Past this, nothing is known of the road between two fixes."""
    max_speed_kmh: Positive = 200
    """No road vehicle in a fleet goes faster between two reports."""
    max_sustained_kmh: Positive = 130
    """Nor does one average more across a gap."""
    drift_speed_kmh: Positive = 2
    """A receiver at rest reports speeds up to about this."""
    parked_radius_m: Positive = 100
    """A parked receiver wanders about this far."""
    detour_factor: Annotated[float, Field(ge=1, le=3)] = 1.3
    """Roads are about this much longer than the straight line."""
    odometer_step_km: Positive = 1
    """The coarsest odometers count whole kilometres, so a difference this small proves nothing."""
    odometer_leg_km: Positive = 10
    """The odometer is compared with GPS over legs this long: enough for its steps not to matter."""
    odometer_tolerance: Annotated[float, Field(gt=0, lt=1)] = 0.25
    """Where it differs from close fixes by more than this share, they overrule it even with no speeds."""
    odometer_flag_above: Annotated[float, Field(gt=0, lt=1)] = 0.07
    """Where it steadily differs by more than this share from positions and speeds that agree, they overrule it."""
    odometer_settle_s: Positive = 300
    """Readings that do not fit for this long are a new count rather than a spike."""


class EstimateRules(Thresholds):
    """All that measures one day: the thresholds, and its vehicle's calibration, which is no setting."""

    odometer_factors: Factors = ()

    def odometer_factor(self, time_ms: int) -> float:
        """What multiplies a rise of the odometer that ends at this instant."""
        found = 1.0
        for from_ms, factor in self.odometer_factors:
            if from_ms < time_ms:
                found = factor
        return found


def checked_factor(factor: object) -> float:
    """Return an odometer factor that a person gave. One that is no number, or that no odometer needs, is refused."""
    if isinstance(factor, bool) or not (isinstance(factor, int | float) and LEAST_FACTOR <= factor <= MOST_FACTOR):
        message = Message(
            "the odometer factor must be a number from {least} to {most}, and not {given}: "
            "give 1.05 for an odometer that counts 105 km as 100, 1.609344 for miles, or 0.1 for tenths of a km",
            least=LEAST_FACTOR,
            most=MOST_FACTOR,
            given=repr(factor)[:70],
        )
        raise MileageError(message)
    return float(factor)
