"""Writing a listing as text."""

import csv
import io

from sitespider.reports.core.formats import as_csv
from sitespider.reports.core.listing import Listing, ValueList


def test_a_list_too_long_for_a_spreadsheet_is_cut_and_counted():
    urls = ValueList(f"https://b.example/y/{n}" for n in range(5000))
    _, [cell] = csv.reader(io.StringIO("".join(as_csv(Listing(["urls"], [{"urls": urls}])))))
    kept, _, rest = cell.partition(" and ")
    assert len(cell) < 32_767 and rest == f"{5000 - len(kept.split()):,} more"
