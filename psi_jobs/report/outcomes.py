"""What the email and the pack say about outcomes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from psi_jobs.domain.outcomes import OutcomeReview, Performance, ScoreBand
from psi_jobs.domain.periods import Period
from psi_jobs.domain.usual import LearntFrom
from psi_jobs.phrases import percent, plural, short_day

NO_FIGURE = "–"


class TableRow(NamedTuple):
    """One figure, in each column of the table of outcomes."""

    label: str
    cells: list[str]
    is_band: bool = False


@dataclass(frozen=True)
class OutcomeView:
    """One model's last matured days, beside the baseline and, in a pack, each recent month."""

    review: OutcomeReview
    months: Mapping[Period, Performance] = field(default_factory=dict)  # by their matured days

    @property
    def summary(self) -> str:
        now, before = self.review.current, self.review.baseline
        if not now.whole.investigated:
            return f"No case of {self.review.period} has an outcome."
        sides = [now, before] if before else [now]

        def compared(figures: Iterable[str]) -> str:
            new, *old = figures
            return f"{new} ({old[0]})" if old else new

        by_cutoff = zip(*(side.cutoffs or [side.whole] for side in sides), strict=True)
        parts = []
        for bands in by_cutoff:
            where = f" {bands[0].label}" if now.cutoffs else ""
            parts.append(f"conversion {compared(map(_conversion, bands))}{where}")
        parts.append(f"Gini {compared(_index(side.gini) for side in sides)}")
        parts.append(f"KS {compared(_index(side.ks) for side in sides)}")
        legend = f", with the {self.baseline_name.lower()} in brackets" if before else ""
        return f"Cases of {self.review.period}{legend}: {', '.join(parts)}."

    @property
    def caveat(self) -> str:
        review = self.review
        whole, share = review.current.whole, review.current.not_investigated
        sentences = []
        if review.baseline is None:
            sentences.append("The baseline has too few, so the first to mature will stand in.")
        elif not review.is_judged:
            sentences.append("There are too few cases to judge.")
        elif review.falls:
            sentences.append("That is a fall by more than is usual.")
        if sum(bool(band.investigated) for band in review.current.bands) == 1:
            sentences.append("Gini and KS need more than one band: give the score more `edges`.")
        if share is not None:
            sentences.append(
                f"The figures cover only the {plural(whole.investigated, 'investigated case')}; "
                f"{percent(share)} of all cases were not investigated."
            )
        return " ".join(sentences)

    @property
    def baseline_name(self) -> str:
        is_own = self.review.baseline_source is LearntFrom.BASELINE
        return "Baseline" if is_own else "First matured days"

    @property
    def columns(self) -> dict[str, Performance]:
        """The table's headings, and the figures under each."""
        review = self.review
        columns = {self.baseline_name: review.baseline} if review.baseline else {}
        for days, of_month in self.months.items():
            is_whole = days == Period.month_of(days.start)
            columns[f"{days.start:%b %Y}{'' if is_whole else ', in part'}"] = of_month
        if review.period not in self.months:
            columns[" to ".join(map(short_day, review.period))] = review.current
        return columns

    @property
    def rows(self) -> list[TableRow]:
        sides = list(self.columns.values())

        def conversions(bands: tuple[ScoreBand, ...]) -> list[str]:
            return list(map(_conversion, bands))

        rows = [
            TableRow(bands[0].label, conversions(bands), is_band=True)
            for bands in zip(*(side.bands for side in sides), strict=True)
            if any(band.investigated for band in bands)
        ]
        rows += [
            TableRow(bands[0].label.capitalize(), conversions(bands))
            for bands in zip(*([*side.cutoffs, side.whole] for side in sides), strict=True)
        ]
        return [
            *rows,
            TableRow("Gini", [_index(side.gini) for side in sides]),
            TableRow("KS", [_index(side.ks) for side in sides]),
            TableRow("Investigated", [f"{side.whole.investigated:,}" for side in sides]),
            TableRow("Not investigated", [_share(side.not_investigated) for side in sides]),
        ]


def _conversion(band: ScoreBand) -> str:
    return _share(band.conversion)


def _share(share: float | None) -> str:
    return NO_FIGURE if share is None else percent(share)


def _index(value: float | None) -> str:
    return NO_FIGURE if value is None else f"{value:z.2f}"
