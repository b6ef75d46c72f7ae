from harness import cell
from playwright.sync_api import expect

from auto_tool_agent.history.chats import ChatMessage, SavedChats

NAME = "<b>sizes</b> / 2"
SAID = [
    ChatMessage("user", "list the sizes"),
    ChatMessage("assistant", cell("sizes = [3, 4]\nfinal_answer(sizes)"), "<i>3</i>"),
    ChatMessage("user", "an aside"),
]


def test_a_saved_chat_is_loaded_edited_and_saved_and_runs_nothing(page, server, scripted, data_dir):
    chats = SavedChats(data_dir)
    chats.write(NAME, SAID)
    page.goto("/chats")
    page.get_by_role("button", name="Load").click()
    expect(page.get_by_role("status")).to_contain_text("variables are gone")
    expect(page.get_by_role("heading", level=1)).to_have_text(NAME)

    page.get_by_role("link", name="Save or edit").click()
    reply = page.get_by_role("article", name="Message 2")
    reply.get_by_text("Edit", exact=True).click()
    reply.get_by_label("Text of message 2").fill("two\nlines </textarea>")
    reply.get_by_role("button", name="Change").click()
    reply.get_by_role("button", name="Keep results").click()
    expect(reply).to_contain_text("results kept")
    page.get_by_role("article", name="Message 3").get_by_role("button", name="Delete").click()
    expect(page.get_by_role("article")).to_have_count(2)
    page.get_by_label("Save this chat as").fill("mended")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text('Saved as "mended".')
    assert chats.read("mended") == (SAID[0], ChatMessage("assistant", "two\nlines </textarea>", "<i>3</i>", kept=True))

    old = page.get_by_role("form", name=NAME)
    old.get_by_text("Remove", exact=True).click()
    old.get_by_role("button", name="Remove for good").click()
    expect(old).to_have_count(0)
    assert [chat.name for chat in chats.list()] == ["mended"]
    assert scripted.requests == [] and server.app_state.jobs == {}


def test_a_stale_page_changes_no_other_message_and_loses_no_text(server, client, data_dir):
    SavedChats(data_dir).write("old", SAID)
    client.post("/chats/load", data={"name": "old"})
    seen = client.get("/chats").text.split('name="seen" value="')[1].split('"')[0]
    statuses = [client.post("/chats/messages/1/delete", data={"seen": seen}).status_code for _ in range(2)]
    assert statuses == [200, 400] and server.app_state.conversation.chat.messages == tuple(SAID[1:])
    for number in (1, 9):
        refused = client.post(f"/chats/messages/{number}/edit", data={"seen": seen, "text": "my new text"})
        assert refused.status_code == 400 and "my new text</textarea>" in refused.text


def test_a_wrong_name_is_explained(client, data_dir):
    assert "nothing to save" in client.post("/chats/save", data={"name": "a"}).text
    for action in ("load", "remove"):
        assert "There is no saved chat" in client.post(f"/chats/{action}", data={"name": "none"}).text
    SavedChats(data_dir).write("old", SAID)
    client.post("/chats/load", data={"name": "old"})
    refused = client.post("/chats/save", data={"name": "x" * 101})
    assert refused.status_code == 400 and f'value="{"x" * 101}"' in refused.text
