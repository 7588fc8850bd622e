"""Which writes the review site refuses."""

import pytest
from fastapi import HTTPException, Request

from psi_jobs.site.access import Visitor, check_write

WRITER = Visitor("ana", may_write=True)


def post(**headers):
    sent = {"host": "airflow.internal:8080", **headers}
    pairs = [(name.replace("_", "-").encode(), value.encode()) for name, value in sent.items()]
    return Request({"type": "http", "method": "POST", "headers": pairs})


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"origin": "http://airflow.internal:8080"},
        {"origin": "https://airflow.bank.example", "sec_fetch_site": "same-origin"},
        {"origin": "http://airflow.bank.example", "x_forwarded_host": "airflow.bank.example, lb"},
    ],
)
def test_only_a_writer_may_post_from_the_site_itself_or_a_program(headers):
    check_write(post(**headers), WRITER)
    with pytest.raises(HTTPException, match=r"403: .* may read these pages, but not write"):
        check_write(post(**headers), Visitor("vic", may_write=False))


@pytest.mark.parametrize(
    "headers",
    [
        {"sec_fetch_site": "cross-site"},
        {"sec_fetch_site": "same-site", "origin": "http://airflow.internal:8080"},
        {"origin": "http://airflow.internal:8081"},
        {"origin": "http://airflow.internal:8080.other.example"},
        {"origin": "http://other.example", "x_forwarded_host": "airflow.bank.example"},
        {"origin": "null"},
        {"origin": ""},
    ],
)
def test_a_post_from_another_origin_is_refused(headers):
    with pytest.raises(HTTPException, match=r"403: .* this site's own pages"):
        check_write(post(**headers), WRITER)
