"""The stored results of each measurement."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

import sqlalchemy as sa
from pydantic_core import from_json

from psi_jobs.domain.bin_table import NO_BINS, BinTable
from psi_jobs.domain.causes import CAUSES_BY_NAME, LikelyCause
from psi_jobs.domain.counts import WHOLE
from psi_jobs.domain.method import EmptyBins, Rules
from psi_jobs.domain.results import BREACHES, Result, ResultColumns, Status, Verdict
from psi_jobs.domain.signals import Signal, SignalLevel, SignalRule
from psi_jobs.history import codec, tables
from psi_jobs.history.bin_sets import number_bin_sets
from psi_jobs.history.database import History, select_record
from psi_jobs.history.tables import results

Condition = sa.ColumnElement[bool]
_STATUSES = {str(status): status for status in Status}


class _ResultRow(NamedTuple):
    position: int
    feature: str
    segment: str | None
    warning_threshold: float
    critical_threshold: float
    empty_bins: EmptyBins
    epsilon: float | None
    significance: float | None
    status: str
    psi: float | None
    noise_bound: float | None
    baseline_rows: int
    current_rows: int
    note: str | None
    likely_cause: str | None
    what_moved: str | None
    signal: str | None
    signal_working: str | None


class _BinColumns(NamedTuple):
    """Each is a JSON list with an entry for every bin."""

    position: int
    labels: str
    kinds: str
    baseline_counts: str
    bin_counts: str


class NightlyPsi(NamedTuple):
    """A result's status and PSI, which is all that a chart over many nights needs."""

    day: date
    feature: str
    segment: str
    status: Status
    psi: float | None


def of_whole_population() -> Condition:
    return results.c.segment.is_(None)


def of_features(names: Collection[str]) -> Condition:
    return results.c.feature.in_(list(names))


def of_feature_in_any_case(name: str) -> Condition:
    return sa.func.lower(results.c.feature) == sa.func.lower(name)


def with_status(*statuses: Status) -> Condition:
    return results.c.status.in_(list(map(str, statuses)))


def with_signal(*levels: SignalLevel) -> Condition:
    return results.c.signal.is_not(None) & results.c.signal.in_(list(map(str, levels)))


def worth_a_remark() -> Condition:
    """Any breach or signal, and a whole population that is anything but stable."""
    is_unstable = of_whole_population() & ~with_status(Status.STABLE)
    return is_unstable | with_status(*BREACHES) | results.c.signal.is_not(None)


def raising_alerts() -> Condition:
    return with_signal(SignalLevel.CRITICAL, SignalLevel.WARNING)


def add(history: History, measurement_id: int, baseline_id: int, judged: Sequence[Result]) -> None:
    rules, verdicts = [r.rules for r in judged], [r.verdict for r in judged]
    history.insert_columns(
        results,
        measurement_id=[measurement_id] * len(judged),
        position=range(len(judged)),
        feature=[result.feature for result in judged],
        segment=[result.segment or None for result in judged],
        warning_threshold=[used.warning for used in rules],
        critical_threshold=[used.critical for used in rules],
        empty_bins=[used.empty_bins for used in rules],
        epsilon=[used.epsilon for used in rules],
        significance=[used.significance for used in rules],
        status=[str(verdict.status) for verdict in verdicts],
        psi=[verdict.psi for verdict in verdicts],
        noise_bound=[verdict.bound for verdict in verdicts],
        baseline_rows=[verdict.baseline_rows for verdict in verdicts],
        current_rows=[verdict.current_rows for verdict in verdicts],
        note=[verdict.note for verdict in verdicts],
        likely_cause=[result.lead and str(result.lead.cause) for result in judged],
        what_moved=[result.lead and result.lead.sentence for result in judged],
        signal=[v.signal and v.signal.level and str(v.signal.level) for v in verdicts],
        signal_working=[verdict.signal and _working(verdict.signal) for verdict in verdicts],
        bin_counts=[codec.json_text(verdict.bins.current_counts) for verdict in verdicts],
        bin_set=number_bin_sets(history, baseline_id, [verdict.bins for verdict in verdicts]),
    )


def load(
    history: History,
    measurement_id: int,
    baseline_id: int | None,
    only: Condition | None,
    with_bins: bool,
) -> list[Result]:
    wanted = results.c.measurement_id == measurement_id
    wanted = wanted if only is None else wanted & only
    query = select_record(_ResultRow, results).where(wanted).order_by(results.c.position)
    rows = history.records(_ResultRow, query)
    bins: dict[int, _BinColumns] = {}
    if with_bins and rows:
        sets = tables.bin_sets
        is_its_set = (sets.c.baseline_id == baseline_id) & (sets.c.number == results.c.bin_set)
        query = select_record(_BinColumns, results, sets).join_from(results, sets, is_its_set)
        bins = {
            found.position: found for found in history.records(_BinColumns, query.where(wanted))
        }
    return [_result(row, bins.get(row.position)) for row in rows]


def nightly_psi(history: History, days: Mapping[int, date], only: Condition) -> list[NightlyPsi]:
    """`days` has the id of each measurement to read, and its last day."""
    names = "measurement_id", "feature", "segment", "status", "psi"
    query = sa.select(*(results.c[name] for name in names))
    query = query.where(results.c.measurement_id.in_(days), only)
    rows = history.rows(query.order_by(results.c.measurement_id, results.c.position))
    return [
        NightlyPsi(days[measurement_id], feature, segment or WHOLE, _STATUSES[status], psi)
        for measurement_id, feature, segment, status, psi in rows
    ]


def count_features(history: History, measurement_id: int) -> int:
    its_own = (results.c.measurement_id == measurement_id) & of_whole_population()
    return int(history.scalar(sa.select(sa.func.count()).where(its_own)))


def having(history: History, measurement_ids: Collection[int], only: Condition) -> set[int]:
    """Return those of the measurements that have such a result."""
    query = sa.select(results.c.measurement_id).distinct()
    query = query.where(results.c.measurement_id.in_(measurement_ids), only)
    return {row.measurement_id for row in history.rows(query)}


def worst_first(history: History, models: Mapping[int, str]) -> Iterator[ResultColumns]:
    """Yield every result of some measurements. `models` has the model's name for each of their ids.

    The database sorts them, so that they are never all in memory.
    """
    listed = sa.values(
        sa.column("id", sa.Integer), sa.column("model", sa.Text), sa.column("place", sa.Integer)
    )
    listed = listed.data([(id_, model, at) for at, (id_, model) in enumerate(models.items())])
    chosen = listed.cte("chosen")
    computed = {
        "model": chosen.c.model,
        "segment": sa.func.coalesce(results.c.segment, WHOLE),
        "message": sa.func.coalesce(results.c.what_moved, results.c.note, ""),
    }
    columns = {**dict(results.c.items()), **computed}
    rank = sa.case({str(status): status.rank for status in Status}, value=results.c.status)
    query = (
        sa.select(*(columns[name] for name in ResultColumns._fields))
        .join_from(chosen, results, results.c.measurement_id == chosen.c.id)
        .order_by(
            rank, sa.func.coalesce(results.c.psi, 0).desc(), chosen.c.place, results.c.position
        )
    )
    return history.stream_columns(ResultColumns, query)


def _result(row: _ResultRow, bins: _BinColumns | None) -> Result:
    rules = Rules(
        warning=row.warning_threshold,
        critical=row.critical_threshold,
        empty_bins=row.empty_bins,
        epsilon=row.epsilon,
        significance=row.significance,
    )
    verdict = Verdict(
        status=_STATUSES[row.status],
        psi=row.psi,
        bound=row.noise_bound,
        baseline_rows=row.baseline_rows,
        current_rows=row.current_rows,
        note=row.note,
        bins=_bin_table(bins, rules) if bins else NO_BINS,
        signal=_signal(row) if row.signal or row.signal_working else None,
    )
    lead = None
    if row.likely_cause:
        lead = LikelyCause(CAUSES_BY_NAME[row.likely_cause], row.what_moved or "")
    return Result(row.feature, row.segment or WHOLE, rules, verdict, lead)


def _working(signal: Signal) -> str | None:
    """Under `alert_on: breach` the status is all the working that there is."""
    if signal.rule is SignalRule.BREACH:
        return None
    return codec.json_text({name: getattr(signal, name) for name in Signal._fields[1:]})


def _signal(row: _ResultRow) -> Signal:
    level = SignalLevel(row.signal) if row.signal else None
    if row.signal_working is None:
        return Signal(level, SignalRule.BREACH)
    working = from_json(row.signal_working)
    return Signal(level, **working | {"rule": SignalRule(working["rule"])})


def _bin_table(stored: _BinColumns, rules: Rules) -> BinTable:
    return BinTable(
        labels=from_json(stored.labels),
        kinds=from_json(stored.kinds),
        baseline_counts=from_json(stored.baseline_counts),
        current_counts=from_json(stored.bin_counts),
        rules=rules,
    )
