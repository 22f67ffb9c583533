"""Tasks on joblib or Dask. It knows nothing of engines."""
