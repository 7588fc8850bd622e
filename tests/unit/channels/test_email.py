from psi_jobs.channels import configured_channels
from psi_jobs.config.project import RuntimeSettings
from psi_jobs.domain.measurement import PROJECT
from tests.support.builders import model


def test_a_models_readers_replace_the_projects_and_case_makes_no_second_reader():
    email = {"from": "psi@x.example", "to": "Risk <risk@x.example>", "smtp": {"host": "mail"}}
    (channel,) = configured_channels(
        RuntimeSettings(email=email | {"critical_to": "cro@x.example"})
    )
    audience = channel.audience(
        [
            model(name="txn"),
            model(name="cards", email={"to": "cards@x.example"}),
            model(name="kyc", email={"to": "RISK@x.example"}),
        ]
    )
    assert {to: set(names) for to, names in audience.regular.items()} == {
        "risk@x.example": {PROJECT, "txn", "kyc"},
        "cards@x.example": {PROJECT, "cards"},
    }
    assert audience.critical == {"cro@x.example": ["txn", "cards", "kyc"]}


def test_there_is_no_channel_without_an_email_section():
    assert configured_channels(RuntimeSettings()) == []
