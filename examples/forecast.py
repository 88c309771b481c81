"""Fit a sales trend for each shop, and forecast a month. Needs a running `pente serve`."""

from pathlib import Path

from pente import Client

with Client() as client:
    job = client.fit_file(
        Path(__file__).with_name("shops.csv"), x="month", y="sales", group_by="shop"
    )
    for item in client.predict(job, ["2026-03-01"])["items"]:
        [sales], [[low, high]] = item["predictions"], item["prediction_intervals"]
        print(f"{item['key']}: {sales:.0f}, with 95% between {low:.0f} and {high:.0f}")
