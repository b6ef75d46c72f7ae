import pytest
from playwright.sync_api import expect

from auto_tool_agent.core.options import SHIPPED

MARKUP = "</textarea><script>document.title = 'ran'</script>"


def test_saving_a_shipped_prompt_makes_an_own_copy(page, data_dir):
    shipped = (SHIPPED / "system_prompts/aws.md").read_text()
    page.goto("/prompts")
    expect(page.get_by_role("row", name="aws.md")).to_contain_text("shipped")
    page.get_by_role("link", name="aws.md").press("Enter")

    page.get_by_label("Text").fill(f"Be brief.\n{MARKUP}")
    page.submit()

    expect(page.get_by_role("status")).to_contain_text("are not replayed")
    expect(page.get_by_label("Text")).to_have_value(f"Be brief.\n{MARKUP}")
    expect(page.locator(".heading")).to_contain_text("own copy")
    assert (data_dir / "system_prompts/aws.md").read_bytes() == f"Be brief.\n{MARKUP}\n".encode()
    assert (SHIPPED / "system_prompts/aws.md").read_text() == shipped


def test_a_new_prompt_opens_in_the_editor_and_a_stale_edit_asks_first(page, data_dir):
    page.goto("/prompts")
    page.get_by_label("Name of a new prompt").fill("costs")
    page.keyboard.press("Enter")
    page.get_by_label("Text").fill("Mine.")
    (file := data_dir / "system_prompts/costs.md").write_text("Theirs.")

    page.expected_statuses.add(409)
    page.submit()

    expect(page.locator("pre")).to_have_text("Theirs.")
    assert file.read_text() == "Theirs."
    page.get_by_role("button", name="Replace the newer text").press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Saved costs.md")
    assert file.read_text() == "Mine.\n"


@pytest.fixture
def files(tmp_path):
    return lambda: sorted(path.name for path in tmp_path.rglob("*.md"))


def test_bad_names_and_long_texts_are_refused_with_what_was_typed(client, files, tmp_path):
    (tmp_path / "work/notes.md").write_text("private")
    for name in ["../up", str(tmp_path / "up"), ".hidden", "a\0b", "n" * 300, "aws"]:
        reply = client.post("/prompts", data={"name": name})
        assert (reply.status_code, f'value="{name}"' in reply.text) == (400, True)
    assert client.get("/prompts/notes.md").status_code == 404
    assert client.post("/prompts/..%2Fup", data={"text": "x"}).status_code == 404
    assert client.post("/prompts/..up", data={"text": "x"}).status_code == 400

    reply = client.post("/prompts/long.md", data={"text": "x" * 50_001})

    assert (reply.status_code, "may have 50,000 characters" in reply.text, "x" * 50_001 in reply.text) == (
        400,
        True,
        True,
    )
    assert files() == ["notes.md"]


def test_a_prompt_that_is_not_text_does_not_spoil_the_list(client, data_dir):
    (data_dir / "system_prompts").mkdir(parents=True, exist_ok=True)
    (data_dir / "system_prompts/odd one.md").write_bytes(b"\xff\xfe")

    listed = client.get("/prompts")

    assert (listed.status_code, "Save it as UTF-8" in listed.text, "/prompts/odd%20one.md" in listed.text) == (
        200,
        True,
        True,
    )
