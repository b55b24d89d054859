import pytest

from redraft.documents.text import exact_encoding, read_text

CZECH = "Zboží přišlo pozdě a účet ještě není uhrazen"


@pytest.fixture
def saved(tmp_path):
    def save(data):
        (tmp_path / "file.txt").write_bytes(data)
        return tmp_path / "file.txt"

    return save


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_unicode_is_read_without_a_warning_and_can_be_written_back_exactly(saved, encoding, mark):
    data = f"{mark}The café opens at nine.\r\n".encode(encoding)
    assert read_text(saved(data)) == read_text(saved(data), "cp1250") == "The café opens at nine.\n"
    assert exact_encoding(data, "file") == encoding


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("text", ["", "MZ is a", "\x1b[31mFailed\x1b[0m", "é\x1b[0m", "one\ftwo"])
def test_short_text_and_control_codes_are_utf_8(saved, text):
    assert read_text(saved(text.encode())) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Die Größe ändert sich: “20 €” für Müller.", "cp1252"),
        ("¿Qué pasó en São Paulo? It cost £5.", "cp1252"),
        pytest.param("plain line\n" * 50_000 + "Meet me at the café.\n", "cp1252", id="late accent"),
        ("Товар пришёл поздно", "cp1251"),
        ("商品の到着が遅れました", "cp932"),
    ],
)
def test_a_code_page_is_read_and_named_in_a_warning(saved, text, encoding):
    with pytest.warns(UserWarning, match=f"read as {encoding}.*--encoding"):
        assert read_text(saved(text.encode(encoding))) == text


@pytest.mark.parametrize(("text", "encoding"), [(CZECH, "cp1250"), ("äöüß ÄÖÜ àéîõü ¿Qué? “ação” € 20 °C", "cp1252")])
def test_a_wrong_guess_is_never_silent_and_can_be_overridden(saved, text, encoding):
    with pytest.warns(UserWarning, match="read as cp125.*--encoding"):
        read_text(saved(text.encode(encoding)))
    assert read_text(saved(text.encode(encoding)), encoding) == text


@pytest.mark.parametrize("encoding", ["klingon", "hex"])
def test_an_unknown_encoding_is_refused(saved, encoding):
    with pytest.raises(ValueError, match="no encoding"):
        read_text(saved(b"text"), encoding)
