"""What one count is asked for."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple, Self

from psi_jobs.domain.baseline import Baseline, Feature
from psi_jobs.domain.counts import Counts
from psi_jobs.domain.privacy import PrivacyByColumn


class Counting(NamedTuple):
    """What to count. The keys of `features` are their names in the counts, not in the source."""

    features: Mapping[str, Feature]
    segments: Sequence[str] = ()
    privacy: PrivacyByColumn = MappingProxyType({})
    baseline: Counts | None = None  # its levels are told apart, however rare they now are

    @classmethod
    def on(cls, baseline: Baseline, features: Mapping[str, Feature]) -> Self:
        return cls(features, baseline.segments, baseline.privacy, baseline.counts)
