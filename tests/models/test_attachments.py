from pathlib import Path

import pytest
from harness import cell

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.models.base import MAX_MEGABYTES, read_attachments


def attach(*names):
    for name in names:
        Path(name).write_bytes(b"ABC")
    return ["-s", "generic", *(word for name in names for word in ("--attach", name))]


def test_attachments_reach_the_model_and_leave_recipes_alone(ask):
    request = "total of bill.pdf"
    assert (
        ask(cell("final_answer(6 * len(os.listdir()))"), request=request, options=attach()).report["recipe"] == "kept"
    )
    result = ask("It is 12 euros.", request=request, options=attach("a.JPG", "bill.pdf", "a.mp3", "a.mp4"))
    assert (result.value, result.report["recipe"]) == ("It is 12 euros.", "the request has an attachment")
    assert result.seen() == [
        {"type": "image_url", "image_url": {"url": "data:image/jpeg;base64,QUJD"}},
        {"type": "file", "file": {"filename": "bill.pdf", "file_data": "data:application/pdf;base64,QUJD"}},
        {"type": "input_audio", "input_audio": {"data": "QUJD", "format": "mp3"}},
        {"type": "video_url", "video_url": {"url": "data:video/mp4;base64,QUJD"}},
        {"type": "text", "text": f"Request: {request}"},
    ]
    assert "not known whether openai/scripted takes attachments" in result.err
    assert ask(request=request, options=attach()).report["replayed"]


@pytest.mark.parametrize(("model", "takes"), [("openai/gpt-4o", "text, image, pdf"), ("local", "only text")])
def test_a_model_that_cannot_take_one_is_not_asked(ask, model, takes):
    result = ask(options=["--model", model, *attach("talk.wav")])
    assert (result.status, result.requests) == (2, [])
    assert f"{model} takes no audio input, so talk.wav cannot be attached. It takes {takes}." in result.err


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [
        ("a.csv", 1, "Name any other file in the request"),
        ("a.png", None, "No such file"),
        ("a.png", 0, "it is empty"),
        ("a.png", MAX_MEGABYTES * 2**19 + 1, "exceed 20 MB"),
    ],
)
def test_a_file_that_cannot_be_attached_is_refused(name, size, message):
    if size is not None:
        Path(name).write_bytes(bytes(size))
    with pytest.raises(UsageError, match=message):
        read_attachments([Path(name)] * 2)
