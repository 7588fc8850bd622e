"""The views that give back, in plain SQL, what format 0002 stores compactly."""

from typing import NamedTuple

from alembic import op


class Spelling(NamedTuple):
    """The pieces of SQL that differ between the two databases."""

    create_view: str
    least: str
    quote: str  # turns text into a JSON string
    parse: str  # turns text into JSON
    member: str  # one member of a JSON object, as JSON
    each_member: str  # a table with the `key` and `value` of each member of a JSON object
    join_members: str  # joins an expression over that table with commas, in the members' order
    bins: str  # a table with a row for each bin of the result `r`, whose bin set is `s`
    bin_columns: str


SQLITE = Spelling(
    create_view="CREATE VIEW",
    least="min",
    quote="json_quote({})",
    parse="{}",
    member="json_extract({}, '$.{}')",
    each_member="json_each({json}) AS {alias}",
    join_members="group_concat({text}, ',')",
    bins="json_each(r.bin_counts) AS bin",
    bin_columns="""
        bin.key AS position,
        json_extract(s.labels, bin.fullkey) AS label,
        json_extract(s.kinds, bin.fullkey) AS kind,
        json_extract(s.baseline_counts, bin.fullkey) AS baseline_count,
        bin.value AS current_count""",
)
POSTGRESQL = Spelling(
    create_view="CREATE OR REPLACE VIEW",
    least="least",
    quote="CAST(to_json({}) AS TEXT)",
    parse="CAST({} AS JSON)",
    member="({} -> '{}')",
    each_member="json_each({json}) WITH ORDINALITY AS {alias}(key, value, place)",
    join_members="string_agg({text}, ',' ORDER BY {alias}.place)",
    bins="""ROWS FROM (
        json_array_elements_text(CAST(s.labels AS JSON)),
        json_array_elements_text(CAST(s.kinds AS JSON)),
        json_array_elements_text(CAST(s.baseline_counts AS JSON)),
        json_array_elements_text(CAST(CASE WHEN r.bin_set > 0 THEN r.bin_counts END AS JSON))
    ) WITH ORDINALITY AS bin(label, kind, baseline_count, current_count, place)""",
    bin_columns="""
        bin.place - 1 AS position, bin.label, bin.kind,
        CAST(bin.baseline_count AS BIGINT) AS baseline_count,
        CAST(bin.current_count AS BIGINT) AS current_count""",
)
_WORKING = (
    "position, label, kind, baseline_count, current_count, "
    "baseline_share, current_share, log_ratio, contribution"
)


def create_views(sql: Spelling) -> None:
    op.execute(f"{sql.create_view} psi_result_bins AS {_result_bins(sql)}")
    op.execute(f"""
        {sql.create_view} psi_bin_history AS
        SELECT model, feature, segment, period_start, period_end, baseline_version, {_WORKING},
            measurement_id
        FROM psi_result_bins WHERE superseded_at IS NULL
    """)
    for name, which in (("psi_day_counts", "NOT"), ("psi_baseline_day_counts", "")):
        op.execute(f"""
            {sql.create_view} {name} AS
            SELECT d.id, d.baseline_id, d.model, d.day, d.row_count, d.digest, d.counted_at,
                d.superseded_at,
                CASE WHEN d.is_packed THEN {_unpacked(sql)} ELSE d.counts END AS counts
            FROM psi_days d WHERE {which} d.is_baseline
        """)
    op.execute(f"""
        {sql.create_view} psi_history AS
        SELECT m.model, r.feature, r.segment, m.period_start, m.period_end,
            r.psi, r.status, r.baseline_rows, r.current_rows,
            b.version AS baseline_version, r.noise_bound, r.warning_threshold, r.critical_threshold,
            r.empty_bins, r.epsilon, r.significance, r.note, r.likely_cause, r.what_moved,
            m.product_version, m.measured_at, r.measurement_id, r.signal, r.signal_working
        FROM psi_results r
        JOIN psi_measurements m ON m.id = r.measurement_id
        LEFT JOIN psi_baselines b ON b.id = m.baseline_id
        WHERE m.superseded_at IS NULL
    """)


def _result_bins(sql: Spelling) -> str:
    """Select the working of every result, by the formula in domain/bin_table.py."""

    def divided(count: str, rows: str) -> str:
        return f"CAST({count} AS DOUBLE PRECISION) / {rows}"

    def share(side: str, other: str) -> str:
        half_a_row = divided("0.5", f"{side}_rows")
        return f"""CASE
            WHEN {side}_count > 0 OR empty_bins = 'additive'
                THEN {divided(f"{side}_count", f"{side}_rows")}
            WHEN empty_bins = 'floor' THEN epsilon
            ELSE {sql.least}({half_a_row}, {divided(f"{other}_count", f"{other}_rows")})
        END"""

    counted = f"""
        SELECT m.model, r.feature, r.segment, m.period_start, m.period_end,
            b.version AS baseline_version, r.measurement_id, m.superseded_at,
            r.empty_bins, r.epsilon, r.baseline_rows, r.current_rows, {sql.bin_columns}
        FROM psi_measurements m
        JOIN psi_baselines b ON b.id = m.baseline_id
        JOIN psi_results r ON r.measurement_id = m.id
        JOIN psi_bin_sets s ON s.baseline_id = m.baseline_id AND s.number = r.bin_set
        CROSS JOIN {sql.bins}"""
    shares = f"""
        SELECT counted.*,
            {share("baseline", "current")} AS baseline_share,
            {share("current", "baseline")} AS current_share,
            CASE WHEN empty_bins = 'additive' THEN epsilon ELSE 0 END AS added
        FROM ({counted}) counted"""
    ratios = f"""
        SELECT shares.*, ln((current_share + added) / (baseline_share + added)) AS log_ratio
        FROM ({shares}) shares"""
    return f"""
        SELECT model, feature, segment, period_start, period_end, baseline_version,
            position, label, kind, baseline_count, current_count, baseline_share, current_share,
            log_ratio, (current_share - baseline_share) * log_ratio AS contribution,
            measurement_id, superseded_at
        FROM ({ratios}) ratios"""


def _unpacked(sql: Spelling) -> str:
    """Spell the JSON of the day `d` with its levels written out, as `unpack_counts` does."""

    def rebuilt(json: str, alias: str, key: str, value: str, joined: str = "") -> str:
        """Spell a JSON object that has a member for each of those in `json`."""
        member = f"{sql.quote.format(key)} || ':' || {value}"
        members = sql.join_members.format(text=member, alias=alias)
        source = sql.each_member.format(json=json, alias=alias)
        return f"(SELECT '{{' || coalesce({members}, '') || '}}' FROM {source} {joined})"

    def of_feature(name: str) -> str:
        return sql.member.format("f.value", name)

    level = """CROSS JOIN psi_levels l
        WHERE l.baseline_id = d.baseline_id AND l.number = CAST(c.key AS INTEGER)"""
    counts = rebuilt(of_feature("counts"), "c", "l.fingerprint", "c.value", level)
    # A level with no name makes its member NULL, which is left out.
    name = f"CASE WHEN l.name IS NOT NULL THEN {sql.quote.format('l.name')} END"
    names = rebuilt(of_feature("counts"), "c", "l.fingerprint", name, level)
    feature = f"""CASE WHEN CAST(f.value AS TEXT) LIKE '[%' THEN CAST(f.value AS TEXT) ELSE
        '{{"counts":' || {counts} || ',"names":' || {names}
        || ',"other":' || {of_feature("other")} || ',"missing":' || {of_feature("missing")} || '}}'
    END"""
    features = rebuilt(sql.member.format("s.value", "features"), "f", "f.key", feature)
    rows = sql.member.format("s.value", "rows")
    segment = f"""'{{"rows":' || {rows} || ',"features":' || {features} || '}}'"""
    return rebuilt(sql.parse.format("d.counts"), "s", "s.key", segment)
