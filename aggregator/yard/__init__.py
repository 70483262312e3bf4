"""The state of the yard, read from the store. The API and the pages both ask here."""
