from psi_jobs.config.load import load_valid_sections
from psi_jobs.jobs.notify.folder import ReportsFolder
from tests.support.bank import day


def test_what_the_folder_remembers_while_history_is_away(tmp_path):
    settings, _ = load_valid_sections(tmp_path / "psi.yml")
    folder = ReportsFolder(settings)
    assert not folder.has_any_report()
    folder.write_outage_note(day(2), "History is away.")
    for name in (f"psi-{day(2)}-outage.html", "psi-pack-2026-12.html"):
        (folder.path / name).touch()
    assert [folder.has_report_after(day(number)) for number in (1, 2)] == [True, False]
    assert folder.outage_notes() == {day(2): "History is away."}
    folder.remove_outage_note(day(2))
    assert not folder.has_outage_note(day(2))
