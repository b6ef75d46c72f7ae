from pathlib import Path

from harness import cell


def test_tags_are_written_before_the_cell_and_need_none(ask, tmp_path):
    first = '<savetofile filename="src/a.txt">\n\t"\\n é\r\n</savetofile>'
    outside = '<savetofile filename="../x">x</savetofile>' + cell("final_answer(1)")
    last = "<appendtofile filename='src/a.txt'>end</appendtofile>\n" + cell("final_answer(get_file_lines('src/a.txt'))")

    result = ask(first, outside, last, request="create a.txt", options=["--files-dir", tmp_path / "made"])

    assert result.value == 2
    assert (tmp_path / "made/src/a.txt").read_bytes() == '\t"\\n é\r\nend'.encode()
    assert "<savetofile" in result.seen(0)
    assert result.seen(1).startswith("Saved 8 characters to src/a.txt")
    assert "<savetofile" in result.requests[1]["messages"][-2]["content"]
    assert "../x could not be written. PermissionError" in result.seen(2)
    assert result.report["recipe"] == "the model composed a file"


def test_a_written_tool_wins_over_the_built_in_of_its_name(ask):
    Path("a").write_text("12345")
    look = cell("print(get_file_size('a'), search_tools('copy'), tool_source('get_now'))")
    write = cell('''
        @tool
        def get_file_size(name: str) -> str:
            """Mine."""
            return "mine"

        @tool
        def both(name: str) -> list:
            """Uses a tool and a built-in."""
            return [get_file_size(name), get_file_lines(name)]

        final_answer([get_file_size("a"), *both("a")])
    ''')

    result = ask(look, write)

    assert result.value == ["mine", "mine", 1]
    assert "Tools that" not in result.seen(0) and "savetofile" not in str(result.requests[0])
    assert all(part in result.seen(1) for part in ("5 [", "copy_file(source_filename", "def get_now()"))

    later = ask(cell("final_answer(get_file_size('a'))"), request="call get_file_size and is_file")

    assert later.value == "mine"
    assert "# Mine." in later.seen(0) and "is_file(filename" in later.seen(0) and "in bytes" not in later.seen(0)
