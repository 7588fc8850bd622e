"""With no configuration, nothing that identifies a person or an account leaves the warehouse."""

import re
from hashlib import sha256

import numpy as np
import pytest
from faker import Faker
from faker.providers.date_time import Provider as Countries

from tests.support.bank import counts, day

ROWS = 2_000


def people(locale, count):
    made = Faker(locale)
    made.seed_instance(1)
    return list(dict.fromkeys(made.name() for _ in range(count)))


def card_numbers(count):
    made = Faker()
    made.seed_instance(1)
    return [int(made.credit_card_number("visa16")) for _ in range(count)]


def accounts(count):
    return np.random.default_rng(1).integers(40_000_000, 90_000_000, count).tolist()


def load(bank, column, values, days=range(-7, 1), busy=3):
    """The first few values hold a tenth of the rows each."""
    weights = np.full(len(values), (1 - 0.1 * busy) / len(values))
    weights[:busy] += 0.1
    usual = bank.generate

    def generate(random, rows):
        return usual(random, rows) | {column: random.choice(values, rows, p=weights)}

    bank.generate = generate
    bank.load(days, rows=ROWS)
    bank.generate = usual


def everything_shown(bank, *done):
    """History, the reports, the pack, the mail, and what each command printed."""
    more = [bank.cli("report", "--month", "2026-02"), bank.cli("check")]
    more.append(bank.cli("baseline", "show", "txn"))
    mail = [f"{m.text} {m.html} {m.attachment.decode()}" for m in bank.postbox.mail]
    printed = [f"{one.out} {one.err}" for one in (*done, *more)]
    printed += [str(one.json) for one in done]
    return " ".join([bank.everything_stored(), *mail, *printed])


def leaked(values, text):
    text = text + re.sub(r"(?<=\d),(?=\d)", "", text)
    spellings = ((str(value), sha256(str(value).encode()).hexdigest()[:12]) for value in values)
    return [value for value, hashed in spellings if value in text or hashed in text]


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("acct_num", accounts(3_000)),
        ("card_pan", card_numbers(500)),
        ("Kontonummer", accounts(3_000)),
        ("c7", card_numbers(500)),
        ("customer", list(map(float, accounts(3_000)))),
    ],
    ids=range(5),
)
def test_account_numbers_are_not_monitored_and_are_listed(empty, column, values):
    load(empty, column, values, range(-7, 2))
    done = empty.run()
    assert (list(done.statuses), done.problems) == (["score", "amount", "country"], set())
    (mail,) = empty.postbox.mail
    assert f"{column} (numbers that look like accounts or people)" in mail.text
    assert "show_values" in mail.text
    assert leaked(map(int, values), everything_shown(empty, done)) == []


@pytest.mark.parametrize(
    ("column", "settings"),
    [
        ("acct_num", {"features": ["acct_num"]}),
        ("acct_num", {"overrides": {"acct_num": {"kind": "categorical"}}}),
        ("c7", {}),
    ],
)
def test_numbers_that_are_named_or_in_doubt_are_monitored_unseen(empty, column, settings):
    values = accounts(3_000)
    empty.model |= settings
    load(empty, column, values)
    load(empty, column, values[::-1], [1])
    done = empty.run()
    assert done.statuses[column] == "critical"
    assert leaked(values, everything_shown(empty, done)) == []


TEXTS = {
    "msisdn": [f"+4477009{number:05}" for number in range(3, 3_000, 7)],
    "beneficiary": ["Zorblax Quux", "Ymirr Vanth", "Okko Lurien", "Thessaly Brun"],
    "c1": people("de_DE", 200),
    "c2": people("zh_CN", 200),
    "c3": people("ru_RU", 200),
    "c4": people("ar_SA", 200),
    "c5": people("ko_KR", 200),
    "c6": [f"person{number}@mail.example" for number in range(100)],
    "c7": [f"GB29 NWBK 6016 1331 {number:04} 19" for number in range(100)],
    "c8": [f"ᚠᚢ{chr(0x16A0 + n % 70)}{chr(0x16A0 + n // 70)}ᚱᚲ" for n in range(4_000)],
}


@pytest.mark.parametrize("column", TEXTS)
def test_a_busy_customer_is_seen_but_never_named(empty, column):
    values = TEXTS[column]
    load(empty, column, values)
    load(empty, column, values[::-1], [1], busy=1)
    done = empty.run()
    assert done.statuses[column] in ("critical", "warning")
    (mail,) = empty.postbox.mail
    assert f"Values withheld, as they look like people or accounts: {column}." in mail.text
    assert leaked(values, everything_shown(empty, done)) == []


@pytest.mark.parametrize("column", ["beneficiary", "c1", "c6"])
def test_a_segment_is_not_named_either(empty, column):
    values = TEXTS[column][:4]
    empty.model |= {"segments": [column], "exclude": [column]}
    load(empty, column, values, range(-7, 2))
    done = empty.run()
    assert len(done.segments("amount")) == len(values)
    assert leaked(values, everything_shown(empty, done)) == []


def test_the_long_layout_withholds_too(empty):
    values = TEXTS["c1"][:20]
    for number in (0, 1):
        log = {"feature": ["f1"] * 400, "value": [None] * 400, "label": values * 20}
        empty.store({"day": [day(number)] * 400} | log)
    empty.model["long"] = {
        "feature_column": "feature",
        "value_column": "value",
        "text_column": "label",
    }
    done = empty.run()
    assert done.statuses == {"f1": "stable"}
    assert leaked(values, everything_shown(empty, done)) == []


@pytest.mark.parametrize("arrivals", [["Hans Müller"], TEXTS["msisdn"][:2], TEXTS["c2"][:9]])
def test_people_who_turn_up_in_an_ordinary_column_are_not_named(bank, arrivals):
    bank.load(1, country=lambda usual: np.resize([*arrivals, "GB", "Hong Kong"], len(usual)))
    done = bank.run()
    assert done.statuses["country"] == "critical"
    assert {"GB", "Hong Kong"} <= counts(done.results["country"]).keys()
    assert leaked(arrivals, everything_shown(bank, done)) == []


TRADES = ["Grocery", "Book", "Jewelry", "Hardware", "Music", "Shoe", "Pet", "Auto", "Fuel", "Toy"]
PLACES = ["Stores", "Shops", "Services", "Dealers", "Repair", "Supplies", "Wholesale", "Rental"]


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("c1", [country.name for country in Countries.countries]),
        ("country_name", [country.alpha_2_code for country in Countries.countries]),
        (
            "c2",
            ["中国", "美国", "英国", "日本", "德国", "法国", "韩国", "新加坡", "马来西亚", "巴西"],
        ),
        ("c3", [f"{trade} {place}" for trade in TRADES for place in PLACES]),
        ("merchant_category_name", [f"Category {number}" for number in range(900)]),
        ("mcc", [str(code) for code in range(4_000, 7_000, 5)]),
        ("customer", ["retail", "corporate", "private", "sme"]),
        ("band", ["0-999", "1000-99999", "100000-9999999", "10000000+"]),
    ],
    ids=range(8),
)
def test_ordinary_levels_keep_their_names(empty, column, values):
    load(empty, column, values, range(-7, 2))
    done = empty.run()
    assert set(values[:3]) <= counts(done.results[column]).keys()
    assert "withheld" not in empty.postbox.mail[0].text


@pytest.mark.parametrize("column", ["amount_idr", "account_balance", "x"])
def test_large_amounts_are_monitored_on_their_exact_edges(empty, column):
    values = np.random.default_rng(2).lognormal(20, 1.5, 5_000).astype(int)
    load(empty, column, values, range(-7, 2), busy=0)
    result = empty.run().results[column]
    assert [round(row["baseline_share"], 2) for row in result["bins"]] == [0.1] * 10
    assert "withheld" not in empty.postbox.mail[0].text


def test_a_model_can_allow_values_to_be_shown(empty):
    load(empty, "beneficiary", TEXTS["beneficiary"], range(-7, 3))
    empty.run(1)
    empty.model["show_values"] = ["beneficiary"]
    assert counts(empty.run(2).results["beneficiary"]).keys() == set(TEXTS["beneficiary"])


def test_a_mistyped_exclusion_is_refused_after_the_first_night_too(empty):
    load(empty, "customer_name", TEXTS["c1"], range(-7, 3))
    empty.run(1)
    empty.model["exclude"] = ["custmer_name"]
    assert "Did you mean 'customer_name'?" in empty.run(2, exits=2).message("configuration")
    assert "Did you mean 'customer_name'?" in empty.cli("check", exits=2).out


def test_values_are_no_longer_shown_once_that_is_revoked_even_if_the_rows_are_gone(empty):
    def generate(random, rows):
        numbers = 447_700_900_000 + random.zipf(1.5, rows) % 900
        return {"score": random.random(rows), "msisdn": numbers.astype(str)}

    empty.generate = generate
    empty.model["show_values"] = ["msisdn"]
    empty.load(range(-6, 3))
    assert "447700900001" in empty.run(1).out
    del empty.model["show_values"]
    empty.sql(f"DELETE FROM {{table}} WHERE day <= '{day(0)}'")
    done = empty.run(2)
    assert ("4477009" in done.out, ("baseline_changed", None) in done.problems) == (False, True)
