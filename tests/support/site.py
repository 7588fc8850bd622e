"""The review site in this process, without a login of its own."""

import csv
import io
import re
from html import unescape

from fastapi.testclient import TestClient

from psi_jobs.site.access import Visitor
from psi_jobs.site.app import create_app


def words(html):
    """What a page says, on one line."""
    visible = re.sub(r"(?s)<style>.*?</style>", "", html)
    visible = re.sub(r"</?(a|b|span)\b[^>]*>", "", visible)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", visible)).split())


def links_in(html):
    return [unescape(link).partition("#")[0] for link in re.findall(r'href="(/[^"]*)"', html)]


class Site:
    def __init__(self, bank, login="amara", may_write=True):
        bank.write()
        self.client = TestClient(create_app(bank.config, lambda: Visitor(login, may_write)))

    def get(self, path, status=200, **query):
        answer = self.client.get(path, params=query or None)
        assert answer.status_code == status, words(answer.text)
        return answer

    def says(self, path, status=200, **query):
        return words(self.get(path, status, **query).text)

    def table(self, path, **query):
        text = self.get(path, **query).content.decode("utf-8-sig")
        return list(csv.DictReader(io.StringIO(text, newline="")))

    def post(self, path, status=200, **form):
        answer = self.client.post(path, data=form)
        assert answer.status_code == status, words(answer.text)
        return answer.text

    def every_page(self):
        """Follow every link, and give each address with its text."""
        pages, waiting = {}, ["/"]
        while waiting:
            if (path := waiting.pop()) not in pages:
                pages[path] = self.get(path).text
                waiting += links_in(pages[path])
        return pages
