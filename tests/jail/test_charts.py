from pathlib import Path

from harness import cell

CHARTS = cell("""
    plt.plot([1, 2])
    plt.savefig("by day/line.png")
    plt.show()
    plt.bar(["a"], [1])
    plt.show()
    figure, axes = plt.subplots()
    final_answer(figure)
""")


def test_each_chart_leaves_one_file_that_the_answer_links(scripted, command, backend):
    scripted.replies.append(CHARTS)
    result = command("-s", "generic", "--jail", backend, "-o", "reports/answer.md", "draw three charts")
    assert result.status == 0, result.err
    [folder] = Path("outputs").iterdir()
    made = sorted(folder.rglob("*.png"))
    assert [path.read_bytes()[:4] for path in made] == [b"\x89PNG"] * 3
    assert all(f"Made {path.resolve()}" in result.err for path in made)
    assert Path("reports/answer.md").read_text().split("\n\n") == [
        f"![line](../{folder}/by%20day/line.png)",
        f"![chart 2](../{folder}/chart-2.png)",
        f"![chart](../{folder}/chart.png)\n",
    ]
