from psi_jobs import errors


def test_a_short_password_is_masked_without_garbling_the_message(monkeypatch):
    monkeypatch.setattr(errors, "_secrets", set())
    errors.conceal("x")
    errors.conceal("hunter2")
    error = ValueError("psi:x@db does not exist; pwd=myhunter2s")
    assert errors.summarise(error) == "psi:***@db does not exist; pwd=my***s."
