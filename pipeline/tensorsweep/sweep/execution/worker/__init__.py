"""What a Dask worker does: keep its fitting processes busy and within their limits."""
