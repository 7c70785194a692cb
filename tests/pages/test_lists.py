"""Uploading the lists that an office keeps."""

from playwright.sync_api import expect

from tests.pages.browsing import answer, outcome, press, visit


def test_master_data_and_jobs_are_uploaded_with_a_date_order_and_undone(clerk, site, office, tmp_path):
    (tmp_path / "staff.csv").write_text("name,card,nation\nAnna,A1,A")
    (tmp_path / "tours.csv").write_text("job,vehicle,start,lat,lon\nJ-1,van,02/06/2026 08:00,30,120")
    visit(clerk, f"{site}#/import")

    answer(clerk, "Upload jobs", {"file": tmp_path / "tours.csv", "date_order": "dmy"})
    expect(outcome(clerk)).to_contain_text("Saved. No points have come yet from 'van'.")
    assert [job["started_at"][:10] for job in office.jobs.find()] == ["2026-06-02"]
    press(outcome(clerk), "Undo")
    expect(outcome(clerk)).to_contain_text("Undone")
    assert office.jobs.find() == []

    answer(clerk, "Upload master data", {"file": tmp_path / "staff.csv"})
    expect(outcome(clerk)).to_contain_text("Saved.")
    assert [row["cards"] for row in office.events.drivers()] == ["AT:A1"]
