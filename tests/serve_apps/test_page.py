from random import Random

import pytest
from selenium.webdriver.support.expected_conditions import staleness_of
from selenium.webdriver.support.select import Select

from benchmarks.service import data_uri
from kg_store import Student
from slatewise.demo.scans import printed_page, scribbled_page
from tests.support.files import picture, read_csv
from tests.support.paper import Paper
from tests.support.servers import wait_until

pytestmark = pytest.mark.integration


@pytest.fixture
def find(browser):
    def shown(selector):
        wait_until(lambda: any(e.is_displayed() for e in browser.find_elements("css selector", selector)), 30)
        return browser.find_element("css selector", selector)

    return shown


def test_marking_an_answer_on_the_page(browser, find, tenant, tmp_path):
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

    printed_page("The sum is 25 + 17 = 32 in all", Random(0)).save(tmp_path / "scan.png")
    find("#answer").clear()
    find("#scan").send_keys(str(tmp_path / "scan.png"))
    find("#mark").click()
    assert find("#result .boxed i").size["width"] > 10

    browser.get(f"{tenant.url}/docs")
    assert "/v1/embeddings" in find(".opblock").text
    loaded = browser.execute_script("return performance.getEntriesByType('resource').map((each) => each.name)")
    assert all(each.startswith(tenant.url) for each in loaded)
    assert [each for each in browser.get_log("browser") if each["level"] == "SEVERE"] == []


def test_a_teacher_reviews_a_stack(browser, find, tenant, tmp_path):
    def save(card, button):
        card.find_element("name", button).click()
        wait_until(lambda: staleness_of(card)(browser), 30)

    roster = [["a", "<b>A</b>", "4A", ""], ["b", "B", "4A", ""], ["c", "C", "4A", ""], ["d", "D", "4B", ""]]
    paper = Paper(tmp_path, roster, tenant.store, tenant.python.settings)
    scribbled = paper.filled("a", "", "Roots take in water.")
    scribbled.paste(scribbled_page(Random(0)).crop((100, 130, 900, 215)), (220, 450))
    paper.scan("4A.pdf", scribbled, paper.filled("b", "It melts into water.", torn=True))
    paper.scan("4B.pdf", paper.filled("d", "Secret words."), paper.filled("d", "More.", torn=True))
    tenant.python.run(paper.drop, tmp_path / "out")
    teacher = tenant.client("teacher", "4A")
    (other,) = (each["page_id"] for each in tenant.get("review")["pages"] if "4B" in each["file"])
    assert teacher.get("review/page", params={"page_id": other}).status_code == 404
    assert teacher.post("review/page", json={"page_id": other, "student_id": "a"}).status_code == 404
    assert tenant.client("app").get("review").status_code == 403

    browser.get(f"{tenant.url}/review")
    find("#key").send_keys(teacher.secret, "\n")
    assert find("#answers img").size["width"] > 300
    assert "<b>A</b>" in find("#answers article").text
    assert len(browser.find_elements("css selector", "article.page")) == 1
    Select(find(".page [name=owner]")).select_by_value("b")
    wait_until(lambda: len(Select(find("[name=what]")).options) == 2)
    Select(find("[name=what]")).select_by_index(1)
    save(find("article.page"), "assign")
    assert "Correct" in find("#pages .answer").text

    find("#answers [name=transcript]").clear()
    find("#answers [name=transcript]").send_keys("It melts into water.")
    save(find("#answers article"), "save")
    assert "Correct" in find("#answers .tag").text
    save(find("#answers article"), "approve")
    find("#answers [name=score]").clear()
    find("#answers [name=score]").send_keys("50")
    find("#answers [name=feedback]").send_keys(" <i>Say why.</i>")
    Select(find("#answers [name=owner]")).select_by_value("c")
    save(find("#answers article"), "save")

    tenant.python.run(paper.drop, tmp_path / "out")
    (row,) = (e for e in read_csv(tmp_path / "out/results.csv") if (e["student_id"], e["item_id"]) == ("c", "Q1"))
    assert (row["score"], row["transcript"], row["feedback"][-15:]) == (
        "0.5",
        "It melts into water.",
        "<i>Say why.</i>",
    )
    assert [len(tenant.get("mastery", student_id=each)["mastery"]) for each in "abc"] == [0, 1, 3]
    assert [each for each in browser.get_log("browser") if each["level"] == "SEVERE"] == []
