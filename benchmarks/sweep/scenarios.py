"""Synthetic populations with unusual columns. Every call of a scenario draws an independent sample of one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

TARGET = "y"
SMALL_ROW_COUNTS = (15, 20, 30, 40, 50)


class Scenario(NamedTuple):
    name: str
    draw_sample: Callable[[Generator, int], pd.DataFrame]
    row_counts: tuple[int, ...]
    """The gates of a scenario cycle through these sample sizes."""


def format_levels(prefix: str, codes: np.ndarray) -> list[str]:
    return [f"{prefix}{code}" for code in codes]


def draw_zipf_codes(random: Generator, row_count: int, level_count: int, exponent: float = 1.1) -> np.ndarray:
    weights = np.arange(1, level_count + 1) ** -exponent
    return random.choice(level_count, row_count, p=weights / weights.sum())


def draw_flag(random: Generator, row_count: int, rate: float | np.ndarray) -> np.ndarray:
    return (random.random(row_count) < rate).astype(int)


def draw_zero_inflated(random: Generator, row_count: int, nonzero_rate: float | np.ndarray) -> np.ndarray:
    return draw_flag(random, row_count, nonzero_rate) * random.lognormal(3, 1.2, row_count).round(2)


def draw_mostly_null(random: Generator, row_count: int, null_rate: float) -> np.ndarray:
    return np.where(random.random(row_count) < null_rate, np.nan, random.normal(50, 10, row_count))


def draw_high_cardinality(random: Generator, row_count: int) -> pd.DataFrame:
    postcode = random.integers(0, 1_500, row_count)
    merchant = draw_zipf_codes(random, row_count, 5_000)
    signal = random.standard_normal(row_count)
    return pd.DataFrame(
        {
            "postcode": format_levels("P", postcode),
            "district": format_levels("D", postcode // 8),
            "merchant": format_levels("M", merchant),
            "product": format_levels("S", random.integers(0, 4_000, row_count)),
            "store_code": draw_zipf_codes(random, row_count, 2_000) + 10_000,
            "income": np.exp(10 + signal / 2).round(),
            TARGET: signal + 0.6 * np.sin(postcode) + 0.4 * np.cos(merchant) + random.standard_normal(row_count),
        }
    )


def draw_zero_inflated_table(random: Generator, row_count: int) -> pd.DataFrame:
    activity = random.lognormal(0, 0.8, row_count)
    refund = draw_zero_inflated(random, row_count, 0.01 * activity)
    return pd.DataFrame(
        {
            "refund": refund,
            "refund_count": (refund > 0) * (1 + random.poisson(0.5, row_count)),
            "fee": draw_zero_inflated(random, row_count, 0.1 * activity),
            "penalty": draw_zero_inflated(random, row_count, 0.002),
            "adjustment": draw_zero_inflated(random, row_count, 0.03) * random.choice([-1, 1], row_count),
            "complaints": random.poisson(0.05 * activity),
            "survey_score": draw_mostly_null(random, row_count, 0.97),
            "visits": random.poisson(3 * activity),
            TARGET: draw_zero_inflated(random, row_count, 0.05 * activity),
        }
    )


def draw_rare_flags(random: Generator, row_count: int) -> pd.DataFrame:
    rates = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02)
    flags = {f"flag_{index}": draw_flag(random, row_count, rate) for index, rate in enumerate(rates)}
    fuel = random.choice(["Diesel", "Petrol", "CNG"], row_count, p=[0.5, 0.4995, 0.0005])
    signal = random.standard_normal(row_count)
    logit = signal - 1 + 2 * flags["flag_3"] + 2 * flags["flag_5"] - 2 * (fuel == "Petrol")
    return pd.DataFrame(
        {
            **flags,
            "flag_reviewed": flags["flag_2"] * draw_flag(random, row_count, 0.7),
            "is_blocked": np.where(draw_flag(random, row_count, 0.001), "yes", "no"),
            "fuel": fuel,
            "score": signal,
            TARGET: draw_flag(random, row_count, 1 / (1 + np.exp(-logit))),
        }
    )


def draw_rare_class(random: Generator, row_count: int) -> pd.DataFrame:
    """The target has 0.1% positives, whose rate depends on `risk` alone."""
    risk = random.standard_normal(row_count)
    return pd.DataFrame(
        {
            "merchant": format_levels("M", draw_zipf_codes(random, row_count, 300, exponent=1.5)),
            "device": format_levels("D", draw_zipf_codes(random, row_count, 3_000)),
            "channel": random.choice(["web", "app", "phone", "mail"], row_count, p=[0.6, 0.39, 0.0095, 0.0005]),
            "chargeback": draw_zero_inflated(random, row_count, 0.002),
            "is_flagged": draw_flag(random, row_count, 0.001),
            "review_score": draw_mostly_null(random, row_count, 0.998),
            "risk": risk,
            TARGET: draw_flag(random, row_count, 0.001 * np.exp(risk - 0.5)),
        }
    )


def draw_rare_third_class(random: Generator, row_count: int) -> pd.DataFrame:
    """The target has two frequent classes, and a third with 0.1% of the rows."""
    signal = random.standard_normal(row_count)
    outcome = np.where(signal + random.standard_normal(row_count) > 0, "paid", "late")
    return pd.DataFrame(
        {
            "branch": format_levels("B", draw_zipf_codes(random, row_count, 400, exponent=1.4)),
            "plan": random.choice(["basic", "plus", "legacy"], row_count, p=[0.7, 0.299, 0.001]),
            "fee": draw_zero_inflated(random, row_count, 0.01),
            "score": signal,
            TARGET: np.where(draw_flag(random, row_count, 0.001), "fraud", outcome),
        }
    )


def draw_small_numeric(random: Generator, row_count: int) -> pd.DataFrame:
    signal = random.standard_normal(row_count)
    return pd.DataFrame(
        {
            "area": (100 + 20 * signal + random.normal(0, 10, row_count)).round(1),
            "rooms": np.clip(3 + signal + random.normal(0, 0.6, row_count), 1, 6).round().astype(int),
            "discount": draw_zero_inflated(random, row_count, 0.1),
            "repairs": random.poisson(0.15, row_count),
            "has_pool": draw_flag(random, row_count, 0.08),
            "rating": draw_mostly_null(random, row_count, 0.6),
            TARGET: np.exp(12 + signal / 3 + random.normal(0, 0.3, row_count)).round(),
        }
    )


def draw_small_text(random: Generator, row_count: int) -> pd.DataFrame:
    """Its text columns have nearly as many levels as rows, so their inferred types differ between samples."""
    signal = random.standard_normal(row_count)
    page = random.integers(0, 3 * row_count, row_count)
    has_image = draw_flag(random, row_count, 0.5)
    return pd.DataFrame(
        {
            "title": format_levels("Notes on topic ", page),
            "image": np.where(has_image, format_levels("https://example.com/image/", page), None),
            "author": format_levels("Author ", draw_zipf_codes(random, row_count, 300, exponent=0.8)),
            "url": format_levels("https://example.com/page/", page),
            "referrer": format_levels("https://example.org/", random.integers(0, 2 * row_count, row_count)),
            "city": format_levels("City ", random.integers(0, row_count, row_count)),
            "language": random.choice(["en", "de", "fr"], row_count, p=[0.7, 0.24, 0.06]),
            "word_count": (900 + 200 * signal).round().astype(int),
            TARGET: signal + random.standard_normal(row_count),
        }
    )


def draw_small_mixture(random: Generator, row_count: int) -> pd.DataFrame:
    numeric = draw_small_numeric(random, row_count).drop(columns=TARGET)
    text = draw_small_text(random, row_count)[["author", "referrer", "language"]]
    target = numeric["area"] + random.normal(0, 30, row_count) > 100
    return numeric.join(text).assign(**{TARGET: target.astype(int)})


def draw_large_mixture(random: Generator, row_count: int) -> pd.DataFrame:
    levels = draw_high_cardinality(random, row_count)[["postcode", "merchant", "store_code"]]
    sparse = draw_zero_inflated_table(random, row_count)[["refund", "refund_count", "survey_score"]]
    flags = draw_rare_flags(random, row_count)[["flag_0", "flag_2", "flag_reviewed", "fuel"]]
    outcome = draw_rare_class(random, row_count)[["risk", TARGET]]
    return pd.concat([levels, sparse, flags, outcome], axis=1)


SCENARIOS = (
    Scenario("thousands of levels", draw_high_cardinality, (2_000, 5_000)),
    Scenario("zero-inflated", draw_zero_inflated_table, (500, 2_000, 5_000)),
    Scenario("rare flags", draw_rare_flags, (1_000, 2_000, 4_000)),
    Scenario("0.1% positives", draw_rare_class, (10_000, 20_000)),
    Scenario("a 0.1% third class", draw_rare_third_class, (10_000,)),
    Scenario("15 to 50 rows of numbers", draw_small_numeric, SMALL_ROW_COUNTS),
    Scenario("15 to 50 rows of text", draw_small_text, SMALL_ROW_COUNTS),
    Scenario("15 to 50 rows, mixed", draw_small_mixture, SMALL_ROW_COUNTS),
    Scenario("large, mixed", draw_large_mixture, (10_000,)),
)
