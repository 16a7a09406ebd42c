import pytest

from slatewise.demo.district import write_district
from slatewise.workflows.night import run_night

pytestmark = pytest.mark.integration


def test_from_the_district_to_the_answer_behind_a_figure(browser, settings, tmp_path):
    drop, _ = write_district(tmp_path)
    run_night(drop, tmp_path / "out", settings)
    browser.get((tmp_path / "out/report/index.html").as_uri())
    assert [row.text for row in browser.find_elements("css selector", ".heat tbody th")] == ["4A", "4B", "4C"]

    browser.find_element("link text", "4B").click()
    cell = browser.find_element("css selector", ".heat td a")
    figure = cell.text
    cell.click()
    claim = browser.find_element("css selector", "tr:target")
    assert figure in claim.text
    claim.find_element("tag name", "a").click()
    assert "Feedback." in browser.find_element("css selector", "article:target").text
    assert "Student" not in browser.current_url

    browser.find_element("link text", "4B").click()
    browser.find_element("xpath", "//tr[contains(., 'could not be read')]//a").click()
    scan = browser.find_element("css selector", "article:target img")
    assert browser.execute_script("return arguments[0].decode().then(() => arguments[0].naturalWidth)", scan) > 500
    assert browser.get_log("browser") == []
