from sitespider.reports.core.caching import SizedCache


def test_a_cache_is_emptied_once_its_entries_are_too_large():
    cache = SizedCache(str.upper, lambda key, value: len(key), max_size=5)
    assert [cache["abc"], cache["abc"], cache["def"]] == ["ABC", "ABC", "DEF"]
    assert list(cache) == ["abc", "def"]
    assert cache["g"] == "G"
    assert list(cache) == ["g"]
