import pytest
from hypothesis import given
from hypothesis import strategies as st

from hittable.formats.model_text import floats_in

DECIMAL = st.from_regex(r"-?([0-9]{1,8}(\.[0-9]{0,9})?|\.[0-9]{1,9})", fullmatch=True)


@given(st.lists(DECIMAL, min_size=1, max_size=6))
def test_decimals_have_the_bits_that_python_gives_them(words):
    assert floats_in("  ".join(words).encode()).tolist() == list(map(float, words))


@pytest.mark.parametrize("text", ["1.5 .", "1.5 -", "-.", "1.2.3 4", "1-2", "--1", "1,5", "1\x1c2"])
def test_what_is_not_a_number_is_refused(text):
    with pytest.raises(ValueError):
        floats_in(text.encode())
