import pytest

from feataudit.text import credentials, hiding


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("postgresql://me:a@b/c@host:5432/db?sslmode=require", "postgresql://me:***@host:5432/db?sslmode=require"),
        ("postgresql://me:${PASSWORD}@host/db", "postgresql://me:${PASSWORD}@host/db"),
        ("me:word@account/db?privateKey=abc&role=r", "me:***@account/db?privateKey=***&role=r"),
        ("password='a b' host=h", "password=*** host=h"),
        ("https://host:8443/a@b.csv?any=thing", "https://host:8443/a@b.csv?***"),
        ("az://box/t.csv?sv=1&sig=abc", "az://box/t.csv?sv=1&sig=***"),
    ],
)
def test_a_secret_is_found_by_its_place(address, shown):
    assert credentials.redacted(address) == shown


@pytest.mark.parametrize(
    "address",
    [
        "abfss://box@account.example/t",
        "s3://lake/key=1/part-?.parquet",
        "postgresql://me@[::1]:5432/db",
        "design=a/key=1/t.parquet",
        r"C:\data\me@work\t.csv",
    ],
)
def test_an_address_with_none_is_shown_whole(address):
    assert credentials.redacted(address) == address


def test_a_variable_that_only_looks_like_a_setting_is_repeated():
    assert hiding.in_variable("a > 1 AND key = 5") == "a > 1 AND key = 5"


def test_a_librarys_words_lose_the_addresses_that_it_was_given():
    said = "503 for url: /t.csv?X-Sig=abc&b=1 (from 'postgresql://me:word@host/db')"
    assert credentials.redacted_in(said) == "503 for url: /t.csv?*** (from 'postgresql://me:***@host/db')"
