from random import Random

import pytest
from selenium.webdriver.support.select import Select

from benchmarks.service import data_uri
from kg_store import Student
from slatewise.demo.scans import printed_page
from tests.support.files import picture
from tests.support.servers import wait_until

pytestmark = pytest.mark.integration


def test_marking_an_answer_on_the_page(browser, tenant, tmp_path):
    def find(selector):
        wait_until(lambda: any(e.is_displayed() for e in browser.find_elements("css selector", selector)), 30)
        return browser.find_element("css selector", selector)

    tenant.store.save_students([Student("007", "<b>Name</b>", ("4A",))])
    item = {"student_id": "008", "answer": "", "reference_answer": "The sum is 12.", "concepts": "<i>sums</i>"}
    tenant.post("feedback", item_id="sum", question="Add <b>5</b> and 7.", **item)
    tenant.post("diagnosis", item_id="picture", question="What is it?", picture=data_uri(picture(0)), **item)
    browser.get(tenant.url)
    find("#key").send_keys(tenant.client("teacher", "4A").secret, "\n")
    assert find("#shown img").get_attribute("alt") == "The question's picture"
    find("#student").send_keys("007\t")
    Select(find("#item")).select_by_value("sum")
    find("#answer").send_keys("<b>So</b> 5 + 7 = 13.")
    find("#mark").click()
    assert "13" in find("#result mark").text
    assert find("#result blockquote").text.startswith("<b>So</b>")
    assert "<i>sums</i>" in find("#standing .estimate").text
    assert "Add <b>5</b> and 7." in find("#standing").text

    printed_page("5 + 7 = 14.", Random(0)).save(tmp_path / "scan.png")
    find("#answer").clear()
    find("#scan").send_keys(str(tmp_path / "scan.png"))
    find("#mark").click()
    assert find("#result .boxed i").size["width"] > 10

    browser.get(f"{tenant.url}/docs")
    assert "/v1/embeddings" in find(".opblock").text
    loaded = browser.execute_script("return performance.getEntriesByType('resource').map((each) => each.name)")
    assert all(each.startswith(tenant.url) for each in loaded)
    assert [each for each in browser.get_log("browser") if each["level"] == "SEVERE"] == []
