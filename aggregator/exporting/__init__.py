"""Lists as spreadsheets, in CSV or xlsx, written a part at a time."""
