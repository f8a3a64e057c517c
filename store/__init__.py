"""The SQLite catalog, the HDF5 segments and the stored KD-trees."""
