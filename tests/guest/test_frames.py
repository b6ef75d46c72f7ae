"""pandas in a jail, with only the libraries that a plain install has."""

from importlib.util import find_spec

import pytest
from harness import cell

READING = """
    frame = pd.DataFrame({"team": ["web", "ops"], 'unit "cost"': [1.5, None], "day": pd.Timestamp("2026-01-02")})
    (FILES / "parts/year=2026").mkdir(parents=True)
    (FILES / "parts/_SUCCESS").touch()
    frame.set_index("team").to_parquet(parquet := FILES / "parts/year=2026/a.parquet")
    frame.to_excel(FILES / "a.xlsx", sheet_name="costs", index=False)
    frame.to_csv(FILES / "a.csv.gz", index=False)
    final_answer({
        "parquet": pd.read_parquet(parquet, engine="pyarrow"),
        "stream": pd.read_parquet(BytesIO(parquet.read_bytes())),
        "excel": pd.read_excel(FILES / "a.xlsx", sheet_name=None)["costs"],
        "csv": pd.concat(pd.read_csv(FILES / "a.csv.gz", parse_dates=["day"], chunksize=1)),
        "folder": pd.read_parquet(FILES / "parts", columns=["year", 'unit "cost"']),
    })
"""


@pytest.mark.skipif(bool(find_spec("pyarrow")), reason="pandas then reads Parquet by itself")
def test_the_readers_work_and_what_they_cannot_do_is_left_to_sql(ask):
    filtered = cell("pd.read_parquet('a.parquet', filters=[('a', '>', 1)])")

    result = ask(filtered, cell("pd.read_parquet('gone.parquet')"), cell(READING))

    found, day = result.value, "2026-01-02T00:00:00"
    rows = [{"team": "web", 'unit "cost"': 1.5, "day": day}, {"team": "ops", 'unit "cost"': None, "day": day}]
    assert found.pop("folder") == [{"year": 2026, 'unit "cost"': 1.5}, {"year": 2026, 'unit "cost"': None}]
    assert found == dict.fromkeys(["parquet", "stream", "excel", "csv"], rows)
    assert "Read it with sql" in result.seen(1)
    assert "FileNotFoundError" in result.seen(2)
